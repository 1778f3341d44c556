"""The gateway's certificate authorities and when each is made, used and dropped.

With a lifetime of 12 months, A gets a successor B at month 6. Both are then in the bundle that the API
server trusts. B signs from month 7.5, long after every API server has it, and A leaves at month 12.
"""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import pairwise

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

CLOCK_SKEW_SECONDS = 3600
_PEM = serialization.Encoding.PEM
_PAIR = re.compile(rb"-----BEGIN CERTIFICATE-----.*?-----END PRIVATE KEY-----\n", re.DOTALL)


@dataclass(frozen=True)
class KeyPair:
    certificate: x509.Certificate
    key: ec.EllipticCurvePrivateKey

    @property
    def issued_at(self) -> float:
        return self.certificate.not_valid_before_utc.timestamp() + CLOCK_SKEW_SECONDS

    @property
    def expires_at(self) -> float:
        return self.certificate.not_valid_after_utc.timestamp()

    @property
    def pem(self) -> bytes:
        key = self.key.private_bytes(_PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        return self.certificate.public_bytes(_PEM) + key


def decode(pem: bytes) -> list[KeyPair]:
    """The pairs that can be read. A damaged one is left out, and so replaced."""
    pairs = []
    for block in _PAIR.findall(pem):
        try:
            certificate = x509.load_pem_x509_certificate(block)
            key = serialization.load_pem_private_key(block, None)
        except ValueError:
            continue
        if isinstance(key, ec.EllipticCurvePrivateKey) and key.public_key() == certificate.public_key():
            pairs.append(KeyPair(certificate, key))
    return pairs


def encode(authorities: list[KeyPair]) -> bytes:
    return b"".join(authority.pem for authority in authorities)


def bundle(authorities: list[KeyPair]) -> bytes:
    return b"".join(authority.certificate.public_bytes(_PEM) for authority in authorities)


def renewed(authorities: list[KeyPair], now: float, lifetime_seconds: int) -> list[KeyPair]:
    """The authorities to keep at `now`, oldest first, with a new one if it is due."""
    kept = [authority for authority in authorities if authority.expires_at > now]
    if not kept or now >= (kept[-1].issued_at + kept[-1].expires_at) / 2:
        kept.append(_issue(f"rollkeeper-gateway-ca@{int(now)}", None, now, now + lifetime_seconds))
    return kept


def signer(authorities: list[KeyPair], now: float) -> KeyPair:
    """The authority that issues serving certificates at `now`."""
    for authority, successor in pairwise(authorities):
        # A successor waits a quarter of the time that was left, even if a long stop made it late.
        if now < successor.issued_at + (authority.expires_at - successor.issued_at) / 4:
            return authority
    return authorities[-1]


def serving_pair(authority: KeyPair, host: str, now: float) -> KeyPair:
    return _issue(host, authority, now, authority.expires_at)


def _issue(name: str, issuer: KeyPair | None, now: float, expires_at: float) -> KeyPair:
    key = ec.generate_private_key(ec.SECP256R1())
    subject = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, "rollkeeper-gateway" if issuer else name)])
    signing_key = issuer.key if issuer else key
    builder = (
        x509.CertificateBuilder()
        .subject_name(subject)
        .issuer_name(issuer.certificate.subject if issuer else subject)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(datetime.fromtimestamp(int(now) - CLOCK_SKEW_SECONDS, UTC))
        .not_valid_after(datetime.fromtimestamp(int(expires_at), UTC))
        .add_extension(x509.BasicConstraints(ca=not issuer, path_length=None), critical=True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(signing_key.public_key()), False)
    )
    if issuer:
        builder = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName(name)]), critical=False)
        builder = builder.add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), False)
    else:
        signs_certificates = x509.KeyUsage(False, False, False, False, False, True, False, False, False)
        builder = builder.add_extension(signs_certificates, critical=True)
    return KeyPair(builder.sign(signing_key, hashes.SHA256()), key)
