"""Checks a Route's PEM texts and writes them out clean. No message repeats any part of them."""

import base64
from dataclasses import dataclass, field

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.serialization import (
    Encoding,
    NoEncryption,
    PrivateFormat,
    load_pem_private_key,
)
from cryptography.x509.oid import NameOID

from apis.loose import Json
from apis.route import RouteReason, RouteTls
from controller.routes.outcomes import Refused

_UNREADABLE = (ValueError, UnsupportedAlgorithm, x509.InvalidVersion, x509.DuplicateExtension)


@dataclass(frozen=True)
class HostCertificate:
    chain: str
    key: str = field(repr=False)
    names: frozenset[str]

    def covers(self, host: str) -> bool:
        return not self.names.isdisjoint({host, f"*.{host.partition('.')[2]}"})

    def secret_data(self) -> Json:
        texts = {"tls.crt": self.chain, "tls.key": self.key}
        return {name: base64.b64encode(value.encode()).decode() for name, value in texts.items()}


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
        raise _invalid(f"{certificate_field} is damaged; have it issued again") from None
    if not is_its_key:
        raise _invalid(
            f"{key_field} is not the key of the first certificate in {certificate_field}; pair them"
        )
    written = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    return HostCertificate(_pem(chain), written.decode(), names)


def destination_ca(tls: RouteTls) -> str:
    """Certificates only, since it goes into a ConfigMap and people paste keys along with them."""
    return _pem(_certificates(tls.destination_ca, "spec.tls.destinationCACertificate"))


def _certificates(pem: str, where: str) -> list[x509.Certificate]:
    try:
        return x509.load_pem_x509_certificates(pem.encode())
    except _UNREADABLE:
        raise _invalid(f"{where} holds no certificate; give it in PEM form, with its line breaks") from None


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
