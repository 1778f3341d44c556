import pytest
from multidict import CIMultiDict

from apis.strategic_merge import Schema
from controller.gateway import authorities, bodies, calls, tables, upstream
from controller.gateway.calls import Target
from controller.gateway.identity import FrontProxy
from controller.gateway.refusals import Refusal
from controller.kube.client import APPLY_PATCH, JSON, JSON_PATCH

HEADERS = CIMultiDict(
    [
        ("X-Remote-User", "dev"),
        ("X-Remote-Group", "a"),
        ("X-Remote-Group", "b"),
        ("X-Remote-Uid", "1"),
        ("X-Remote-Extra-Example.test%2fscope", "read"),
    ]
)


def certificate(name):
    return {"subject": ((("commonName", name),),)}


def test_the_front_proxy_names_the_user():
    user = FrontProxy("", ("proxy",)).authenticate(certificate("proxy"), HEADERS)
    extra = {"example.test/scope": ["read"]}
    assert user.review_subject() == {"user": "dev", "groups": ["a", "b"], "uid": "", "extra": extra}
    assert FrontProxy(sends_uid=True).authenticate(certificate("any"), HEADERS).uid == "1"


@pytest.mark.parametrize(
    ("allowed", "peer", "headers"),
    [
        ((), None, HEADERS),
        (("proxy",), certificate("other"), HEADERS),
        ((), certificate("proxy"), CIMultiDict()),
    ],
    ids=["no certificate", "another name", "no user"],
)
def test_nobody_else_does(allowed, peer, headers):
    with pytest.raises(Refusal) as refusal:
        FrontProxy("", allowed).authenticate(peer, headers)
    assert refusal.value.code == 401


@pytest.mark.parametrize(
    ("path", "target"),
    [
        ("/apis/g/v1/things", Target("g", "things")),
        ("/apis/g/v1/namespaces/n/things/a:b/log", Target("g", "things", "n", "a:b", "log")),
        ("/apis/g/v1/namespaces/n/things/a/log/more", None),
        ("/apis/g/v1/namespaces/n/things/..", None),
        ("/apis/g/direct/things", None),
    ],
)
def test_paths(path, target):
    assert calls.parse_target(path) == target


BACKEND = {
    "the object is missing": (404, b'{"kind":"Status","details":{"name":"web"}}', 404),
    "the CRD is missing": (404, b"404 page not found", 503),
    "the version is not served": (404, b'{"kind":"Status","details":{}}', 503),
    "our token is refused": (401, b'{"kind":"Status"}', 503),
    "the user is refused": (403, b'{"kind":"Status"}', 403),
}


@pytest.mark.parametrize(("code", "data", "answered"), BACKEND.values(), ids=BACKEND)
def test_a_backend_failure_is_never_a_404(code, data, answered):
    assert upstream.refusal_for(code, data).status["code"] == answered


def multiplied(line):
    return ("a0: &a0 {k: 1}\n" + "".join(line.format(n=n + 1, p=n) for n in range(40))).encode()


BODIES = {
    "broken JSON": (b"{", JSON, 400),
    "broken YAML": (b"a: [", APPLY_PATCH, 400),
    "protobuf": (b"k8s", "application/vnd.kubernetes.protobuf", 415),
    "deep": (b"[" * 100 + b"]" * 100, JSON, 400),
    "very deep": (b"[" * 100_000, JSON, 400),
    "multiplied aliases": (multiplied("a{n}: &a{n} [*a{p}, *a{p}]\n"), APPLY_PATCH, 413),
    "circular": (b"&a [*a]", APPLY_PATCH, 400),
}


@pytest.mark.parametrize(("data", "content_type", "code"), BODIES.values(), ids=BODIES)
def test_unreadable_bodies(data, content_type, code):
    with pytest.raises(Refusal) as refusal:
        bodies.decode(data, content_type)
    assert refusal.value.code == code


def test_yaml_keeps_dates_as_text():
    assert bodies.decode(b"day: 2024-01-02\n80: x", APPLY_PATCH) == {"day": "2024-01-02", "80": "x"}


def test_a_json_patch_may_replace_a_missing_key():
    patch = [{"op": "replace", "path": "/spec/paused", "value": True}]
    assert bodies.patched({"spec": {}}, patch, JSON_PATCH, Schema()) == {"spec": {"paused": True}}


@pytest.mark.parametrize(
    ("patch", "code"),
    [
        ([{"op": "test", "path": "/a", "value": 2}], 422),
        ([{"op": "replace", "path": "/a/1", "value": 2}], 422),
        ([{"op": "jump", "path": 1}], 422),
        ({}, 400),
        ([{"op": "copy", "from": "/a", "path": "/a/-"}] * 40, 413),
    ],
)
def test_json_patches_that_do_not_apply(patch, code):
    with pytest.raises(Refusal) as refusal:
        bodies.patched({"a": [1]}, patch, JSON_PATCH, Schema())
    assert refusal.value.code == code


def test_a_streams_row_lists_its_newest_tags_first():
    tags = [{"tag": f"release-{n}", "items": [{"created": f"1970-01-01T00:0{n}:00Z"}]} for n in range(6)]
    stream = {"spec": {}, "status": {"dockerImageRepository": "r/web", "tags": tags}}
    listed = "release-5,release-4,release-3,release-2 + 2 more..."
    assert tables.STREAMS.cells(stream, 420) == ["r/web", listed, "2 minutes ago"]


def test_an_authority_is_trusted_well_before_it_signs_and_until_it_has_stopped():
    start, stored, first_seen, signers = 2_000_000_000, b"", {}, []
    for now in range(start, start + 300):
        current = authorities.renewed(authorities.decode(stored), now, 80)
        stored = authorities.encode(current)
        for authority in current:
            first_seen.setdefault(authority.certificate, now)
        signer = authorities.signer(current, now)
        signers.append(signer.certificate)
        assert len(current) <= 2
        assert signer.expires_at - now >= 30
        assert signer.certificate == signers[0] or now - first_seen[signer.certificate] >= 10
    assert len(set(signers)) == 8


def test_a_damaged_authority_is_left_out():
    good = authorities.encode(authorities.renewed([], 2_000_000_000, 80))
    assert len(authorities.decode(good.replace(b"MII", b"!", 1) + good)) == 1
