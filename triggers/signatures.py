"""Reads and judges cosign's signatures by key.

In the legacy format, a manifest at a tag named after the image's digest has one layer for each signature. In
the bundle format, each signature is a manifest that refers to the image, and attestations look the same from
outside. Only a payload is signed: media types and annotations say where to look, and never that it is good.
"""

import base64
from collections.abc import Sequence
from enum import IntEnum
from typing import Any, NamedTuple, TypeVar

import msgspec

from apis import imageref, loose, publickeys
from apis.meta import Json

T = TypeVar("T")

MAX_BLOB_BYTES = 256 << 10
MAX_ENVELOPE_SIGNATURES = 16

LEGACY_LAYER = "application/vnd.dev.cosign.simplesigning.v1+json"
LEGACY_ANNOTATION = "dev.cosignproject.cosign/signature"
LEGACY_TYPE = "cosign container image signature"
BUNDLE = "application/vnd.dev.sigstore.bundle.v0.3+json"
PREDICATE_ANNOTATION = "dev.sigstore.bundle.predicateType"
SIGNATURE_PREDICATE = "https://sigstore.dev/cosign/sign/v1"
STATEMENT = "application/vnd.in-toto+json"
# For a bundle, cosign's own index at the fallback tag gives this type.
_EMPTY = "application/vnd.oci.empty.v1+json"


class SignatureCheck(NamedTuple):
    namespace: str
    """Whose registry credentials are used."""
    image: str
    """`repository@digest`."""
    keys: tuple[str, ...]
    """In PEM. Any one suffices."""
    insecure: bool = False


class SignatureResult(NamedTuple):
    verified: bool
    why_not: str = ""
    """A clause that follows the image's name, and stays the same while the registry does."""


class SignatureFinding(IntEnum):
    """Of several findings for one image, the highest counts."""

    UNSIGNED = 0
    OTHER_DIGEST = 1
    OTHER_KEY = 2
    TOO_MANY = 3
    VERIFIED = 4

    def result(self) -> SignatureResult:
        return SignatureResult(self is SignatureFinding.VERIFIED, _WHY_NOT.get(self, ""))


_WHY_NOT = {
    SignatureFinding.UNSIGNED: "is not signed",
    SignatureFinding.OTHER_DIGEST: "has a signature that is for another digest",
    SignatureFinding.OTHER_KEY: "is signed, but with none of the rule's keys",
    SignatureFinding.TOO_MANY: "has too many signatures and attestations to read them all",
}


class LegacySignature(NamedTuple):
    blob: str
    """The payload's digest. Signatures by different keys mostly share one."""
    signature: bytes


def unreadable(registry_error: str) -> SignatureResult:
    """A registry error's fix, after its semicolon, is left out: it is worded for an import."""
    return SignatureResult(False, f"has signatures that cannot be read: {registry_error.partition('; ')[0]}")


def legacy_tag(digest: str) -> str:
    return f"{digest.replace(':', '-')}.sig"


def fallback_tag(digest: str) -> str:
    """Where the index of referrers is kept, in a registry without an API for them."""
    algorithm, _, value = digest.partition(":")
    return f"{algorithm}-{value[:64]}"


def legacy_signatures(manifest: Json) -> list[LegacySignature]:
    """In the order in which to try them."""
    found = (
        LegacySignature(layer["digest"], _decoded(_annotation(layer, LEGACY_ANNOTATION)))
        for layer in _layers(manifest, LEGACY_LAYER)
    )
    return _from_both_ends(list(dict.fromkeys(each for each in found if each.signature)))


def bundle_candidates(referrers: Sequence[Json]) -> list[str]:
    """The digests of the manifests that may be signatures, in the order in which to try them."""
    ranks: tuple[list[str], ...] = ([], [], [])
    for entry in referrers:
        digest = loose.text(entry.get("digest"))
        if not imageref.is_digest(digest) or _is_attestation(entry):
            continue
        if _annotation(entry, PREDICATE_ANNOTATION):
            ranks[0].append(digest)
        else:
            ranks[1 if loose.text(entry.get("artifactType")) in (BUNDLE, _EMPTY, "") else 2].append(digest)
    return list(dict.fromkeys(digest for rank in ranks for digest in _from_both_ends(rank)))


def bundle_blob(manifest: Json) -> str:
    """The digest of the manifest's bundle, or "" if it has none that may be a signature."""
    layers = [] if _is_attestation(manifest) else _layers(manifest, BUNDLE)
    return layers[0]["digest"] if layers else ""


def judge_legacy(payload: bytes, signature: bytes, digest: str, keys: Sequence[str]) -> SignatureFinding:
    """The repository that the payload names is not compared, so a signature holds in a mirror."""
    critical = loose.mapping(_object(payload).get("critical"))
    if critical.get("type") != LEGACY_TYPE:
        return SignatureFinding.UNSIGNED
    if loose.mapping(critical.get("image")).get("docker-manifest-digest") != digest:
        return SignatureFinding.OTHER_DIGEST
    return _by_key(keys, [signature], payload)


def judge_bundle(bundle: bytes, digest: str, keys: Sequence[str]) -> SignatureFinding:
    envelope = loose.mapping(_object(bundle).get("dsseEnvelope"))
    payload = _decoded(envelope.get("payload"))
    statement = _object(payload)
    entries = loose.mappings(envelope.get("signatures"))[:MAX_ENVELOPE_SIGNATURES]
    signatures = [signature for entry in entries if (signature := _decoded(entry.get("sig")))]
    is_signature = (
        envelope.get("payloadType") == STATEMENT and statement.get("predicateType") == SIGNATURE_PREDICATE
    )
    if not (is_signature and signatures):
        return SignatureFinding.UNSIGNED
    algorithm, _, value = digest.partition(":")
    subjects = loose.mappings(statement.get("subject"))
    if not any(loose.mapping(subject.get("digest")).get(algorithm) == value for subject in subjects):
        return SignatureFinding.OTHER_DIGEST
    signed = b"DSSEv1 %d %b %d %b" % (len(STATEMENT), STATEMENT.encode(), len(payload), payload)
    return _by_key(keys, signatures, signed)


def _by_key(keys: Sequence[str], signatures: Sequence[bytes], data: bytes) -> SignatureFinding:
    is_ours = any(publickeys.verifies(key, signature, data) for key in keys for signature in signatures)
    return SignatureFinding.VERIFIED if is_ours else SignatureFinding.OTHER_KEY


def _from_both_ends(items: list[T]) -> list[T]:
    """Last, first, second to last, and so on. An image is signed when it is built or has just been approved,
    and what piles up in between, such as a scan each night, must not push either past a limit."""
    return [items[i // 2 if i % 2 else -1 - i // 2] for i in range(len(items))]


def _layers(manifest: Json, media_type: str) -> list[Json]:
    return [
        layer
        for layer in loose.mappings(manifest.get("layers"))
        if layer.get("mediaType") == media_type
        and imageref.is_digest(loose.text(layer.get("digest")))
        and isinstance(layer.get("size"), int)
        and layer["size"] <= MAX_BLOB_BYTES
    ]


def _is_attestation(described: Json) -> bool:
    return _annotation(described, PREDICATE_ANNOTATION) not in ("", SIGNATURE_PREDICATE)


def _annotation(described: Json, key: str) -> str:
    return loose.text(loose.mapping(described.get("annotations")).get(key))


def _decoded(text: Any) -> bytes:
    try:
        return base64.b64decode(loose.text(text), validate=True)
    except ValueError:
        return b""


def _object(data: bytes) -> Json:
    if len(data) > MAX_BLOB_BYTES:
        return {}
    try:
        return msgspec.json.decode(data, type=dict)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return {}
