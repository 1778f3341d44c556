import base64
import json

import pytest
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from triggers import signatures
from triggers.signatures import SignatureFinding

UNSIGNED, OTHER_DIGEST, OTHER_KEY, _, VERIFIED = SignatureFinding
OURS, THEIRS = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
KEYS = ("no key", OURS.public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo).decode())
SCAN = "https://cosign.sigstore.dev/attestation/vuln/v1"
JUNK = {
    "empty": b"",
    "not UTF-8": b'{"\xff": 1}',
    "a list": b"[]",
    "deep": b'{"a":' * 20_000,
    "wrong types": b'{"critical": [], "dsseEnvelope": {"payload": 1, "signatures": [1, {"sig": "!"}]}}',
}


def digest(number):
    return f"sha256:{number:064x}"


IMAGE = digest(1)


def sign(key, data):
    return key.sign(data, ec.ECDSA(hashes.SHA256()))


def b64(data):
    return base64.b64encode(data).decode()


def legacy(key=OURS, image=IMAGE, kind=signatures.LEGACY_TYPE, **more):
    critical = {"type": kind, "image": {"docker-manifest-digest": image}}
    payload = json.dumps({"critical": critical, **more}).encode()
    return payload, sign(key, payload)


def bundle(keys=(OURS,), images=(IMAGE,), predicate=signatures.SIGNATURE_PREDICATE, **envelope):
    subjects = [{"digest": dict([image.split(":")])} for image in images]
    payload = json.dumps({"predicateType": predicate, "subject": subjects}).encode()
    signed = b" ".join([b"DSSEv1 28 application/vnd.in-toto+json", str(len(payload)).encode(), payload])
    sigs = [{"sig": b64(sign(key, signed))} for key in keys]
    whole = {"payloadType": signatures.STATEMENT, "payload": b64(payload), "signatures": sigs, **envelope}
    return json.dumps({"dsseEnvelope": whole}).encode()


LEGACY = {
    "ours": (legacy(), VERIFIED),
    "theirs": (legacy(THEIRS), OTHER_KEY),
    "another image": (legacy(image=digest(2)), OTHER_DIGEST),
    "the digest swapped in": ((legacy()[0], legacy(image=digest(2))[1]), OTHER_KEY),
    "another statement": (legacy(kind="something else"), UNSIGNED),
    "too large": (legacy(optional="x" * signatures.MAX_BLOB_BYTES), UNSIGNED),
    **{name: ((junk, sign(OURS, junk)), UNSIGNED) for name, junk in JUNK.items()},
}
PAYLOAD = json.loads(bundle())["dsseEnvelope"]["payload"]
BUNDLES = {
    "ours": (bundle(), VERIFIED),
    "the second signer": (bundle([THEIRS, OURS]), VERIFIED),
    "the second subject": (bundle(images=[digest(2), IMAGE]), VERIFIED),
    "theirs": (bundle([THEIRS]), OTHER_KEY),
    "past the limit of signers": (bundle([THEIRS] * signatures.MAX_ENVELOPE_SIGNATURES + [OURS]), OTHER_KEY),
    "another image": (bundle(images=[digest(2)]), OTHER_DIGEST),
    "another algorithm": (bundle(images=[IMAGE.replace("sha256", "blake3")]), OTHER_DIGEST),
    "the digest swapped in": (bundle(images=[digest(2)], payload=PAYLOAD), OTHER_KEY),
    "an attestation": (bundle(predicate=SCAN), UNSIGNED),
    "an attestation relabelled": (bundle(predicate=SCAN, payload=PAYLOAD), OTHER_KEY),
    "another payload type": (bundle(payloadType="text/plain"), UNSIGNED),
    "no signer": (bundle([]), UNSIGNED),
    **{name: (junk, UNSIGNED) for name, junk in JUNK.items()},
}


@pytest.mark.parametrize(("signed", "finding"), LEGACY.values(), ids=LEGACY)
def test_a_legacy_signature(signed, finding):
    assert signatures.judge_legacy(*signed, IMAGE, KEYS) is finding


@pytest.mark.parametrize(("blob", "finding"), BUNDLES.values(), ids=BUNDLES)
def test_a_bundle(blob, finding):
    assert signatures.judge_bundle(blob, IMAGE, KEYS) is finding


def test_no_keys_verify_nothing():
    assert signatures.judge_bundle(bundle(), IMAGE, ()) is OTHER_KEY


def layer(number, signature="c2ln", **fields):
    described = {"mediaType": signatures.LEGACY_LAYER, "digest": digest(number), "size": 200}
    return {**described, "annotations": {signatures.LEGACY_ANNOTATION: signature}, **fields}


def test_legacy_layers_are_tried_once_each_from_both_ends_and_without_junk():
    junk = [
        None,
        layer(9, "not base64"),
        layer(9, annotations=None),
        layer(9, digest="../../other"),
        layer(9, size=signatures.MAX_BLOB_BYTES + 1),
        layer(9, size="1"),
        layer(9, mediaType="application/vnd.dsse.envelope.v1+json"),
    ]
    found = signatures.legacy_signatures({"layers": [*junk, *map(layer, (1, 2, 2, 3, 4, 5))]})
    assert found == [(digest(number), b"sig") for number in (5, 1, 4, 2, 3)]


def predicate(name):
    return {"annotations": {signatures.PREDICATE_ANNOTATION: name}}


def test_the_likeliest_referrers_come_first_and_declared_attestations_never():
    entries = [
        {"digest": digest(1), "artifactType": "application/spdx+json"},
        {"digest": digest(2), "artifactType": "application/vnd.oci.empty.v1+json"},
        {"digest": digest(3), **predicate(signatures.SIGNATURE_PREDICATE)},
        {"digest": digest(4), "artifactType": signatures.BUNDLE, **predicate(SCAN)},
        {"digest": digest(5), "artifactType": []},
        {"digest": digest(5)},
        {"digest": "latest"},
    ]
    assert signatures.bundle_candidates(entries) == [digest(number) for number in (3, 5, 2, 1)]


@pytest.mark.parametrize(
    ("manifest", "blob"),
    [
        pytest.param({"layers": [layer(1, mediaType=signatures.BUNDLE)]}, digest(1), id="a bundle"),
        pytest.param({"layers": [layer(1, mediaType=signatures.BUNDLE)], **predicate(SCAN)}, "", id="a scan"),
        pytest.param({"layers": [layer(1, mediaType="application/spdx+json")]}, "", id="an SBOM"),
        pytest.param({"layers": 1}, "", id="junk"),
    ],
)
def test_only_what_may_be_a_signature_is_worth_its_blob(manifest, blob):
    assert signatures.bundle_blob(manifest) == blob


def test_only_one_finding_verifies_and_each_other_says_why_not():
    results = [finding.result() for finding in SignatureFinding]
    assert [result for result in results if result.verified or not result.why_not] == [(True, "")]


def test_a_registry_error_loses_its_fix():
    result = signatures.unreadable("a/b does not exist; push it")
    assert result == (False, "has signatures that cannot be read: a/b does not exist")
