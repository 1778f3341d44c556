"""Certificates like those of an old cluster: they have no key identifiers, and no key usage."""

import datetime
from dataclasses import dataclass

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import NameOID

_PEM = serialization.Encoding.PEM


@dataclass(frozen=True)
class Pair:
    certificate: str
    key: str

    @classmethod
    def of(cls, sandbox, name):
        return cls(sandbox.secret(f"{name}.crt").read_text(), sandbox.secret(f"{name}.key").read_text())

    def write(self, stem):
        """To `<stem>.crt` and `<stem>.key`, whose paths it returns."""
        paths = f"{stem}.crt", f"{stem}.key"
        for path, text in zip(paths, (self.certificate, self.key), strict=True):
            with open(path, "w") as file:
                file.write(text)
        return paths


def issue(name, issuer=None, *, authority=False):
    """`name` is both the common name and the host. Without an issuer it is a root."""
    key = signer = ec.generate_private_key(ec.SECP256R1())
    subject = parent = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, name)])
    if issuer:
        signer = serialization.load_pem_private_key(issuer.key.encode(), None)
        parent = x509.load_pem_x509_certificate(issuer.certificate.encode()).subject
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    certificate = (
        x509.CertificateBuilder(parent, subject, key.public_key(), x509.random_serial_number())
        .not_valid_before(now - day)
        .not_valid_after(now + day)
        .add_extension(x509.BasicConstraints(ca=authority or not issuer, path_length=None), critical=True)
        .add_extension(x509.SubjectAlternativeName([x509.DNSName(name)]), critical=False)
        .sign(signer, hashes.SHA256())
    )
    private = key.private_bytes(_PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return Pair(certificate.public_bytes(_PEM).decode(), private.decode())


def intermediate(name):
    """An authority whose root nobody keeps."""
    return issue(name, issue(f"{name}-root"), authority=True)
