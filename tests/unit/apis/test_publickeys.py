import base64
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, padding, rsa, x25519
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, PublicFormat

from apis import publickeys

P256, P384, P521 = (ec.generate_private_key(c) for c in (ec.SECP256R1(), ec.SECP384R1(), ec.SECP521R1()))
RSA = rsa.generate_private_key(65537, 2048)


def public(key, form=PublicFormat.SubjectPublicKeyInfo, encoding=Encoding.PEM):
    return key.public_key().public_bytes(encoding, form).decode()


PEM = public(P256)
PRIVATE = P256.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()).decode()
PASTED = {
    "as written": PEM,
    "CRLF": PEM.replace("\n", "\r\n"),
    "indented": textwrap.indent(PEM, "    "),
    "folded by YAML": PEM.replace("\n", " "),
    "no line ends": PEM.replace("\n", ""),
    "escaped line ends": PEM.replace("\n", "\\n"),
    "a byte order mark": "\ufeff" + PEM,
    "a comment": "# from https://ci.example/cosign.pub\n" + PEM,
}
REFUSED = {
    "blank": (" \n", "is empty"),
    "private": (PRIVATE, "is a private key"),
    "cosign.key": (PRIVATE.replace("PRIVATE", "ENCRYPTED SIGSTORE PRIVATE"), "is a private key"),
    "both halves": (PEM + PRIVATE, "is a private key"),
    "a certificate": (PEM.replace("PUBLIC KEY", "CERTIFICATE"), "is a certificate"),
    "two keys": (PEM + public(P384), "holds 2 PEM blocks"),
    "from a Secret": (base64.b64encode(PEM.encode()).decode(), "in base64 once more"),
    "a file": ("keys/release.pub", "names a key's place"),
    "a KMS key": ("awskms:///alias/release", "names a key's place"),
    "cut off": (PEM[:100], "is cut off"),
    "a line lost": (PEM.replace(PEM.splitlines()[1], ""), "is damaged"),
    "not ASCII": (PEM.replace("MFkw", "MFk…"), "is damaged"),
    "private, relabelled": (PRIVATE.replace("PRIVATE", "PUBLIC"), "is damaged"),
    "no BEGIN or END": ("".join(PEM.splitlines()[1:-1]), "is not a public key in PEM"),
    "SSH": (public(P256, PublicFormat.OpenSSH, Encoding.OpenSSH), "is not a public key in PEM"),
    "huge": (PEM + "#" * publickeys.MAX_CHARACTERS, "is longer than"),
    "short RSA": (public(rsa.generate_private_key(65537, 1024)), "of 1024 bits"),
    "Ed25519": (public(ed25519.Ed25519PrivateKey.generate()), "is an Ed25519 key"),
    "another curve": (public(ec.generate_private_key(ec.SECP256K1())), "is neither"),
    "not for signing": (public(x25519.X25519PrivateKey.generate()), "is neither"),
}
SIGNERS = {
    "P-256": (P256, [ec.ECDSA(hashes.SHA256())], True),
    "P-384": (P384, [ec.ECDSA(hashes.SHA384())], True),
    "P-384 with SHA-256": (P384, [ec.ECDSA(hashes.SHA256())], True),
    "P-521": (P521, [ec.ECDSA(hashes.SHA512())], True),
    "RSA": (RSA, [padding.PKCS1v15(), hashes.SHA256()], True),
    "SHA-1": (P256, [ec.ECDSA(hashes.SHA1())], False),
}


@pytest.mark.parametrize("text", PASTED.values(), ids=PASTED)
def test_a_key_works_as_people_paste_it(text):
    assert publickeys.problem(text) == ""
    assert publickeys.verifies(text, P256.sign(b"data", ec.ECDSA(hashes.SHA256())), b"data")


def test_an_rsa_key_may_be_in_its_older_form():
    assert publickeys.problem(public(RSA, PublicFormat.PKCS1)) == ""


@pytest.mark.parametrize(("text", "cause"), REFUSED.values(), ids=REFUSED)
def test_a_refusal_has_a_cause_and_a_fix_and_quotes_nothing(text, cause):
    message = publickeys.problem(text)
    assert cause in message and "; " in message
    assert [word for word in text.split() if len(word) > 15 and word[:16] in message] == []
    assert not publickeys.verifies(text, P256.sign(b"data", ec.ECDSA(hashes.SHA256())), b"data")


@pytest.mark.parametrize(("key", "scheme", "accepted"), SIGNERS.values(), ids=SIGNERS)
def test_a_signature_holds_only_for_its_key_and_its_data(key, scheme, accepted):
    signature = key.sign(b"data", *scheme)
    assert publickeys.verifies(public(key), signature, b"data") == accepted
    assert not publickeys.verifies(public(key), signature, b"other")
    assert not any(publickeys.verifies(public(key), junk, b"data") for junk in (b"", signature[:-1]))
    others = [public(other) for other in (P256, P384, P521, RSA) if other is not key]
    assert not any(publickeys.verifies(other, signature, b"data") for other in others)


def test_importing_it_loads_no_cryptography():
    code = "import sys, apis.publickeys; print('cryptography' in sys.modules)"
    root = Path(publickeys.__file__).parents[1]
    assert subprocess.check_output([sys.executable, "-c", code], cwd=root, text=True) == "False\n"
