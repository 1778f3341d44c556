"""Signatures that the real cosign has put into a real registry. A scripted one in front adds other habits."""

import hashlib
import json
from dataclasses import replace
from types import SimpleNamespace

import pytest
import urllib3
from cryptography.hazmat.primitives.asymmetric import ec, rsa

from controller.images import signatures
from controller.images.lookups import RegistryLookups
from controller.images.registry import Registry
from controller.kube.access import Access
from controller.kube.client import Client
from controller.kube.connection import connect
from controller.settings import RegistrySettings
from rollkeeper.sandbox import images
from tests.e2e.harness import cosign
from tests.e2e.images.registries import Distribution, basic, docker_config, pull_secret
from triggers.hosts import Hosts
from triggers.signatures import SignatureCheck

VERIFIED = (True, "")
UNSIGNED = (False, "is not signed")
OTHER_KEY = (False, "is signed, but with none of the rule's keys")
UNREADABLE = "has signatures that cannot be read: "
INDEX = {"schemaVersion": 2, "mediaType": "application/vnd.oci.image.index.v1+json"}
MANIFEST = "application/vnd.oci.image.manifest.v1+json"

both_formats = pytest.mark.parametrize("legacy", [False, True], ids=["bundle", "legacy"])


@pytest.fixture(scope="module")
def signed(tmp_path_factory):
    """One run of cosign signs all the images of a format. Tests only read them."""
    directory = tmp_path_factory.mktemp("signatures")
    server = Distribution(directory).start()
    try:
        key, other = cosign.key_pair(directory), cosign.key_pair(directory)
        formats = {legacy: sign_images(server.host, key, legacy) for legacy in (False, True)}
        yield SimpleNamespace(host=server.host, key=key.public, other=other.public, formats=formats)
    finally:
        server.stop()


def sign_images(host, key, legacy):
    made = {name: images.push(host, "team/app", name) for name in ("image", "child", "copied", "attested")}
    child = made["child"]
    size = len(json.dumps(cosign.manifest(child, child.digest)))
    index = {**INDEX, "manifests": [{"mediaType": MANIFEST, "digest": child.digest, "size": size}]}
    made["index"] = replace(child, tag="index", digest=cosign.put_manifest(child, "index", index))
    cosign.sign([made["image"], made["index"]], key, legacy=legacy)
    cosign.attest(made["attested"], key, legacy=legacy)
    cosign.copy_signature(made["image"], made["copied"], legacy=legacy)
    return SimpleNamespace(**made)


@pytest.fixture
def stand_in(scripted):
    return scripted()


@pytest.fixture
async def check(bare_ns, signed, stand_in):
    settings = RegistrySettings(allowed_registries=(signed.host, stand_in.host))

    async def run(image, *keys, via=None):
        image = replace(image, registry=via.host) if via else image
        # New each time, so that no list of pull secrets is remembered.
        lookups = RegistryLookups(settings, Hosts(), registry, client, Access(client, ()))
        wanted = SignatureCheck(bare_ns.name, image.reference, keys or (signed.key,), insecure=True)
        return await signatures.check(lookups, wanted)

    async with Client(connect(str(bare_ns.kubeconfig))) as client, Registry(settings) as registry:
        yield run


@pytest.fixture
def front(stand_in, signed):
    """Passes on to the real registry what `script(request)` does not answer."""

    def forward(request):
        headers = {"Accept": request.headers["Accept"]}
        reply = urllib3.request("GET", f"http://{signed.host}{request.path}", headers=headers, timeout=60)
        return reply.status, {}, reply.data

    def start(script):
        stand_in.script = lambda request: script(request) or forward(request)
        return stand_in

    return start


def junk(count):
    digests = (hashlib.sha256(b"%d" % number).hexdigest() for number in range(count))
    return [{"mediaType": MANIFEST, "digest": f"sha256:{digest}", "size": 9} for digest in digests]


@both_formats
async def test_only_a_signature_of_this_digest_by_one_of_the_keys_counts(check, signed, legacy):
    made = signed.formats[legacy]
    assert await check(made.image) == VERIFIED
    assert await check(made.image, signed.other, signed.key) == VERIFIED
    assert await check(made.image, signed.other) == OTHER_KEY
    assert await check(made.copied) == (False, "has a signature that is for another digest")
    assert await check(made.attested) == UNSIGNED
    assert await check(made.index) == VERIFIED
    assert await check(made.child) == UNSIGNED


async def test_other_types_of_key_each_count_beside_a_signature_in_the_other_format(check, signed, tmp_path):
    image = images.push(signed.host, "team/other")
    curve = cosign.key_pair(tmp_path, ec.generate_private_key(ec.SECP384R1()))
    primes = cosign.key_pair(tmp_path, rsa.generate_private_key(65537, 2048))
    cosign.sign(image, curve)
    cosign.sign(image, primes, legacy=True)
    results = [await check(image, key) for key in (curve.public, primes.public, signed.key)]
    assert results == [VERIFIED, VERIFIED, OTHER_KEY]


async def test_the_referrers_api_is_paged_through_and_its_attestations_are_not_fetched(check, signed, front):
    image = signed.formats[False].image
    scan = {"annotations": {"dev.sigstore.bundle.predicateType": "https://example.com/scan"}}
    scans = [entry | scan for entry in junk(2000)]
    good = cosign.manifest(image, cosign.tag_for(image))["manifests"]

    def script(request):
        if "/referrers/" not in request.path:
            return None
        if request.query:
            return 200, {}, {**INDEX, "manifests": good + scans[1000:]}
        return 200, {"Link": f'<{request.path}?page=2>; rel="next"'}, {**INDEX, "manifests": scans[:1000]}

    server = front(script)
    assert await check(image, via=server) == VERIFIED
    assert [r.path.split("/")[-2] for r in server.requests] == ["referrers"] * 2 + ["manifests", "blobs"]


@both_formats
async def test_junk_hides_a_signature_only_from_both_sides(check, signed, front, monkeypatch, legacy):
    monkeypatch.setattr(signatures, "MAX_CANDIDATES", 10)
    image = signed.formats[legacy].image
    tag, field = cosign.tag_for(image, ".sig" if legacy else ""), "layers" if legacy else "manifests"
    real = cosign.manifest(image, tag)
    (good,) = real[field]
    forged = [good | {"annotations": {"dev.cosignproject.cosign/signature": f"{n:04}"}} for n in range(100)]
    others = forged if legacy else junk(100)

    async def with_good_at(position):
        listed = {**real, field: [*others[:position], good, *others[position:]]}
        return await check(image, via=front(lambda r: r.path.endswith(tag) and (200, {}, listed)))

    assert [await with_good_at(position) for position in (0, 3, 100)] == [VERIFIED] * 3
    assert await with_good_at(50) == (False, "has too many signatures and attestations to read them all")


@both_formats
async def test_a_fault_in_one_format_leaves_the_other_but_is_not_taken_for_unsigned(
    check, signed, front, legacy
):
    made = signed.formats[legacy]
    own = ".sig" if legacy else ""

    def script(request):
        is_ours = request.path.endswith((cosign.tag_for(made.image, own), cosign.tag_for(made.child, own)))
        is_list = "/referrers/" in request.path or "/sha256-" in request.path
        return is_list and not is_ours and (500, {}, b"a body")

    server = front(script)
    assert await check(made.image, via=server) == VERIFIED
    fault = f"{server.host} answered 500 for {server.host}/team/app@{made.child.digest}"
    assert await check(made.child, via=server) == (False, UNREADABLE + fault)


async def test_a_list_that_hangs_leaves_time_for_the_next(check, signed, front, monkeypatch):
    monkeypatch.setattr(signatures, "LIST_SECONDS", 1)
    server = front(lambda request: "/referrers/" in request.path and server.stall(request))
    assert await check(signed.formats[True].image, via=server) == VERIFIED


@both_formats
async def test_a_blob_must_match_its_digest(check, signed, front, legacy):
    server = front(lambda request: "/blobs/" in request.path and (200, {}, b"{}"))
    verified, why_not = await check(signed.formats[legacy].image, via=server)
    assert not verified and why_not.startswith(f"{UNREADABLE}what {server.host} sent does not match sha256:")


async def test_an_account_that_is_told_404_gives_way_to_the_next(bare_ns, check, signed, front):
    def script(request):
        sent = request.headers["Authorization"]
        if not sent:
            return 401, {"WWW-Authenticate": 'Basic realm="test"'}, b""
        return sent != basic() and (404, {}, b"")

    made, server = signed.formats[False], front(script)
    refusal = f"{server.host}/team/app is absent or unreadable (401)"
    assert await check(made.image, via=server) == (False, UNREADABLE + refusal)
    bare_ns.create(pull_secret(server.host, name="a", user="stranger"))
    missing = f"{server.host}/team/app@{made.image.digest} does not exist"
    assert await check(made.image, via=server) == (False, UNREADABLE + missing)
    bare_ns.create(pull_secret(server.host, name="b"))
    assert await check(made.image, via=server) == VERIFIED
    assert await check(made.child, via=server) == UNSIGNED


async def test_our_own_credential_reaches_the_referrers_of_the_cluster_registry(
    bare_ns, signed, scripted, tmp_path
):
    def script(request):
        if request.headers["Authorization"] != basic():
            return 401, {"WWW-Authenticate": 'Basic realm="test"'}, b""
        return None

    server, auth_file = scripted(), tmp_path / "config.json"
    server.script = script
    digest = server.push()
    server.manifests[digest] = server.manifests["latest"]
    auth_file.write_text(json.dumps(docker_config(server.host)))
    settings = RegistrySettings(
        registry=server.host, insecure_registries=(server.host,), registry_auth_file=str(auth_file)
    )
    wanted = SignatureCheck(bare_ns.name, f"{server.host}/{bare_ns.name}/web@{digest}", (signed.key,))
    async with Client(connect(str(bare_ns.kubeconfig))) as client, Registry(settings) as registry:
        lookups = RegistryLookups(settings, Hosts(), registry, client, Access(client, ()))
        assert await signatures.check(lookups, wanted) == UNSIGNED
