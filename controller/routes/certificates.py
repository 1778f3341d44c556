"""Checks a Route's PEM texts and writes them out clean. No message repeats any part of them."""

import base64
import re
from dataclasses import dataclass, field

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from cryptography.hazmat.primitives.serialization import (
    Encoding,
    NoEncryption,
    PrivateFormat,
    PublicFormat,
    load_pem_private_key,
)
from cryptography.x509.oid import NameOID

from apis.loose import Json
from apis.route import Route, RouteReason, RouteTls
from controller.routes.outcomes import Refused

MIN_RSA_BITS = 2048

_CURVES = (ec.SECP256R1, ec.SECP384R1, ec.SECP521R1)
_NOT_AT_LINE_START = re.compile(r"[^\n]-----BEGIN")
_UNREADABLE = (ValueError, UnsupportedAlgorithm, x509.InvalidVersion, x509.DuplicateExtension)


@dataclass(frozen=True)
class HostCertificate:
    chain: str
    key: str = field(repr=False)
    names: frozenset[str]
    expires_at: float

    def covers(self, host: str) -> bool:
        return not self.names.isdisjoint({host, f"*.{host.partition('.')[2]}"})

    def secret_data(self) -> Json:
        texts = {"tls.crt": self.chain, "tls.key": self.key}
        return {name: base64.b64encode(value.encode()).decode() for name, value in texts.items()}


def source_of(route: Route) -> str:
    """The name of its external certificate or the text of its own, or ""."""
    tls = route.spec.tls or RouteTls()
    return tls.external.name or tls.certificate.strip()


def is_stated(route: Route) -> bool:
    """A key alone counts, so that it is refused."""
    return bool(source_of(route) or (route.spec.tls and route.spec.tls.key.strip()))


def external(name: str, stored: RouteTls | None) -> HostCertificate:
    """The ingress controller reads this Secret as it is, and is less lenient than we are."""
    if stored is None:
        raise _invalid(f"Secret/{name} is no kubernetes.io/tls Secret here; create it")
    if not stored.key.strip() or any(map(_NOT_AT_LINE_START.search, (stored.certificate, stored.key))):
        raise _invalid(f"Secret/{name} has no tls.key, or has text before -----BEGIN on a line; correct it")
    return key_pair(stored, f"tls.crt of Secret/{name}", f"tls.key of Secret/{name}")


def key_pair(
    tls: RouteTls, certificate_field: str = "spec.tls.certificate", key_field: str = "spec.tls.key"
) -> HostCertificate:
    """As on OpenShift, the key may stand in the certificate's field."""
    chain = _certificates(tls.certificate, certificate_field)
    chain += _certificates(tls.ca, "spec.tls.caCertificate") if tls.ca.strip() else []
    try:
        # The full check of an RSA key takes up to a second, and this one never signs anything here.
        pem = (tls.key.strip() or tls.certificate).encode()
        key = load_pem_private_key(pem, None, unsafe_skip_rsa_key_validation=True)
    except (TypeError, *_UNREADABLE):
        raise _invalid(f"{key_field} holds no private key; give it in PEM form, with no password") from None
    try:
        is_its_key, names = chain[0].public_key() == key.public_key(), _names(chain[0])
    except _UNREADABLE:
        raise _invalid(
            f"{certificate_field} is damaged or of an unknown type; have it issued again"
        ) from None
    if not is_its_key:
        raise _invalid(
            f"{key_field} is not the key of the first certificate in {certificate_field}; "
            "give that one's key, and put the host's certificate before its CAs"
        )
    if not _has_common_key(chain[0]):
        raise _invalid(
            f"{certificate_field} has a type of key that servers or browsers refuse; "
            f"have one issued for RSA of {MIN_RSA_BITS} bits or more, or for the named curve P-256"
        )
    written = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    return HostCertificate(_pem(chain), written.decode(), names, chain[0].not_valid_after_utc.timestamp())


def destination_ca(tls: RouteTls) -> str:
    """Certificates only, since it goes into a ConfigMap and people paste keys along with them."""
    if not tls.destination_ca.strip():
        raise Refused(
            RouteReason.TLS,
            "reencrypt would trust OpenShift's service CA, which this cluster lacks; "
            "put the CA of the pods' certificate in spec.tls.destinationCACertificate",
        )
    return _pem(_certificates(tls.destination_ca, "spec.tls.destinationCACertificate"))


def _certificates(pem: str, where: str) -> list[x509.Certificate]:
    try:
        return x509.load_pem_x509_certificates(pem.encode())
    except _UNREADABLE:
        raise _invalid(f"{where} holds no certificate; give it in PEM form, with its line breaks") from None


def _has_common_key(certificate: x509.Certificate) -> bool:
    """Any other would make its listener invalid, and some Gateways with it."""
    key = certificate.public_key()
    # RSA-PSS and spelt-out curves load as their plain forms, which are then not what the certificate holds.
    if (
        key.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)
        not in certificate.tbs_certificate_bytes
    ):
        return False
    if isinstance(key, rsa.RSAPublicKey):
        return key.key_size >= MIN_RSA_BITS
    if isinstance(key, ec.EllipticCurvePublicKey):
        return isinstance(key.curve, _CURVES)
    return isinstance(key, ed25519.Ed25519PublicKey)


def _names(certificate: x509.Certificate) -> frozenset[str]:
    try:
        alternatives = certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
        names = alternatives.get_values_for_type(x509.DNSName)
    except x509.ExtensionNotFound:
        names = [str(part.value) for part in certificate.subject.get_attributes_for_oid(NameOID.COMMON_NAME)]
    return frozenset(name.lower() for name in names)


def _pem(certificates: list[x509.Certificate]) -> str:
    return "".join(each.public_bytes(Encoding.PEM).decode() for each in dict.fromkeys(certificates))


def _invalid(message: str) -> Refused:
    return Refused(RouteReason.INVALID, message)
