import gzip
import zlib

import pytest

from apis.strategic_merge import Schema
from controller.gateway import bodies
from controller.gateway.refusals import Refusal
from controller.kube.client import APPLY_PATCH, JSON, JSON_PATCH
from rollkeeper.manifests import sources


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


def test_yaml_is_read_as_kubernetes_and_the_command_line_read_it():
    text = b"time: 1:30\nflag: y\nnumber: 1e3\n"
    expected = {"time": "1:30", "flag": True, "number": 1000}
    assert [bodies.decode(text, APPLY_PATCH)] == sources.parse(text, pytest.fail) == [expected]


def test_copies_count_even_if_each_replaces_the_last():
    patch = [{"op": "copy", "from": "/a", "path": "/b"}] * bodies.MAX_OPERATIONS
    with pytest.raises(Refusal) as refusal:
        bodies.patched({"a": [0] * 1000}, patch, JSON_PATCH, Schema())
    assert refusal.value.code == 413


def test_moves_cannot_nest_an_object_without_end():
    deeper = [
        {"op": "add", "path": "/b", "value": {}},
        {"op": "move", "from": "/a", "path": "/b/a"},
        {"op": "move", "from": "/b", "path": "/a"},
    ]
    with pytest.raises(Refusal, match="nests deeper"):
        bodies.patched({"a": 1}, deeper * 300, JSON_PATCH, Schema())


@pytest.mark.parametrize(("encoding", "compress"), [("gzip", gzip.compress), ("deflate", zlib.compress)])
def test_a_compressed_body_is_inflated(encoding, compress):
    assert bodies.inflate(compress(b"{}"), encoding) == b"{}"


COMPRESSED = {
    "too much": (gzip.compress(b" " * (bodies.MAX_BYTES + 1)), "gzip", 413),
    "cut short": (gzip.compress(b"{}")[:-4], "gzip", 400),
    "not compressed": (b"{}", "gzip", 400),
    "another encoding": (b"{}", "br", 415),
}


@pytest.mark.parametrize(("data", "encoding", "code"), COMPRESSED.values(), ids=COMPRESSED)
def test_bodies_that_are_not_inflated(data, encoding, code):
    with pytest.raises(Refusal) as refusal:
        bodies.inflate(data, encoding)
    assert refusal.value.code == code
