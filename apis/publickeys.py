"""The public keys that cosign's signatures are checked with.

`cryptography` is imported at first use, since every command that validates a manifest imports this module.
"""

import base64
import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.asymmetric import ec, rsa

MAX_CHARACTERS = 8192
RSA_BITS = (2048, 3072, 4096)

_CURVES = ("secp256r1", "secp384r1", "secp521r1")
_BEGIN = re.compile(r"-----BEGIN([A-Z0-9]{1,40})-----")
_BLOCK = re.compile(r"-----BEGIN((?:RSA)?PUBLICKEY)-----([^-]*)-----END\1-----")
_BEGIN_IN_BASE64 = "LS0tLS1CRUdJT"
_PASTE = "paste the whole of cosign.pub, from -----BEGIN PUBLIC KEY----- to -----END PUBLIC KEY-----"
_GENERATE = "sign with a key from `cosign generate-key-pair`"


class _Unusable(Exception):
    """The message has the cause and the fix, and nothing of the text, which may be a secret."""


def problem(pem: str) -> str:
    """Empty for one usable public key. Otherwise a clause that follows the field's name."""
    try:
        _load(pem)
    except _Unusable as error:
        return str(error)
    return ""


def verifies(pem: str, signature: bytes, data: bytes) -> bool:
    """Whether that key's owner signed the data. A key with a `problem` verifies nothing."""
    from cryptography.exceptions import InvalidSignature
    from cryptography.hazmat.primitives import hashes
    from cryptography.hazmat.primitives.asymmetric import ec, padding, rsa

    try:
        key = _load(pem)
    except _Unusable:
        return False
    algorithms: list[hashes.HashAlgorithm] = [hashes.SHA256()]
    # cosign 3 matches the hash to the curve. Earlier ones take SHA-256 for every key.
    if key.key_size in (384, 521):
        algorithms.insert(0, hashes.SHA384() if key.key_size == 384 else hashes.SHA512())
    for algorithm in algorithms:
        try:
            if isinstance(key, rsa.RSAPublicKey):
                key.verify(signature, data, padding.PKCS1v15(), algorithm)
            else:
                key.verify(signature, data, ec.ECDSA(algorithm))
        except InvalidSignature:
            continue
        return True
    return False


def _load(pem: str) -> "ec.EllipticCurvePublicKey | rsa.RSAPublicKey":
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives import serialization
    from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa

    body = _body(pem)
    try:
        key = serialization.load_der_public_key(base64.b64decode(body, validate=True))
    except ValueError:
        raise _Unusable(f"is damaged between its BEGIN and END lines; {_PASTE}") from None
    except UnsupportedAlgorithm:
        key = None
    if isinstance(key, ec.EllipticCurvePublicKey) and key.curve.name in _CURVES:
        return key
    if isinstance(key, rsa.RSAPublicKey):
        if key.key_size in RSA_BITS:
            return key
        raise _Unusable(f"is an RSA key of {key.key_size} bits, not of 2048, 3072 or 4096; {_GENERATE}")
    if isinstance(key, ed25519.Ed25519PublicKey):
        # `cryptography` has only the plain variant, so each signature would look like another key's.
        raise _Unusable(
            f"is an Ed25519 key, whose signatures by cosign 3 (Ed25519ph) cannot be checked here; {_GENERATE}"
        )
    raise _Unusable(f"is neither an RSA key nor an ECDSA key on P-256, P-384 or P-521; {_GENERATE}")


def _body(pem: str) -> str:
    """The base64 of the one key."""
    # YAML folds and indents lines anywhere, and outside double quotes it leaves a `\n` as two characters.
    text = re.sub(r"\s|\\[rn]", "", pem)
    labels = _BEGIN.findall(text)
    if any("PRIVATE" in label for label in labels):
        raise _Unusable(
            "is a private key, which must stay secret; replace it if others could read it here, "
            "and give the public key, which `cosign public-key --key cosign.key` prints"
        )
    if "CERTIFICATE" in labels:
        raise _Unusable("is a certificate; give its public key, which `openssl x509 -pubkey -noout` prints")
    if len(labels) > 1:
        raise _Unusable(f"holds {len(labels)} PEM blocks; give each key an entry of its own")
    if len(pem) > MAX_CHARACTERS:
        raise _Unusable(f"is longer than {MAX_CHARACTERS} characters; {_PASTE}, and nothing else")
    if block := _BLOCK.search(text):
        return block[2]
    if not text:
        raise _Unusable(f"is empty; {_PASTE}")
    if text.startswith(_BEGIN_IN_BASE64):
        raise _Unusable("is encoded in base64 once more, as in a Secret; decode it with `base64 -d`")
    if "://" in text or text.endswith((".pub", ".pem", ".key")):
        raise _Unusable("names a key's place; give the key itself, which `cosign public-key --key` prints")
    if labels in (["PUBLICKEY"], ["RSAPUBLICKEY"]):
        raise _Unusable(f"is cut off before its END line; {_PASTE}")
    raise _Unusable(f"is not a public key in PEM; {_PASTE}")
