import json

import pytest

from apis import names
from apis.meta import ObjectMeta
from triggers import annotation
from triggers.hosts import Hosts
from triggers.tags import TagRef

DIGEST = "sha256:" + "a" * 64
TEMPLATE = {
    "spec": {
        "initContainers": [{"name": "init", "image": "old"}],
        "containers": [{"name": "app", "image": f"old.test/web@{DIGEST}"}],
    }
}


def entry(path="containers[0]", prefix="spec.template.spec.", kind="ImageStreamTag", **fields):
    return {"from": {"kind": kind, "name": "web:v1"}, "fieldPath": f"{prefix}{path}.image", **fields}


def parse(value):
    return annotation.parse(
        value if isinstance(value, str) else json.dumps(value), "shop", TEMPLATE, "spec.template"
    )


@pytest.mark.parametrize(
    ("value", "containers", "problem"),
    [
        pytest.param([entry(), entry("initContainers[0]")], ["app", "init"], None, id="by index"),
        pytest.param(
            [entry('containers[?(@.name=="init")]')], ["init"], None, id="an init container by name"
        ),
        pytest.param([entry(paused=True)], [], None, id="paused"),
        pytest.param([entry(pause="false", paused=None)], ["app"], None, id="unknown keys and nulls"),
        pytest.param([entry(paused=True, pausedFor=["web:2"])], ["app"], None, id="paused for one image"),
        pytest.param([entry(paused=True, pausedFor=[])], [], None, id="paused, naming no image"),
        pytest.param("null", [], None, id="null"),
        pytest.param([entry(), entry(prefix="spec.")], ["app"], "entry 1 is skipped", id="wrong prefix"),
        pytest.param([entry(kind="DockerImage")], [], "ImageStreamTag", id="wrong kind"),
        pytest.param([entry(), entry("containers[1]")], [], "names no container", id="unknown container"),
        pytest.param([entry("containers[*]")], [], "names no container", id="real JSONPath"),
        pytest.param([entry(), entry()], [], "same fieldPath", id="repeated"),
        pytest.param([entry(paused="false")], [], "$[0].paused", id="wrong type"),
        pytest.param("[{", [], "JSON list", id="not JSON"),
        pytest.param('[{"x":' + "[" * 100_000, [], "JSON list", id="deep"),
    ],
)
def test_parsing(value, containers, problem):
    triggers = parse(value)
    assert triggers.tags == dict.fromkeys(containers, TagRef("shop", "web", "v1"))
    assert [problem in text for text in triggers.problems] == ([True] if problem else [])


@pytest.mark.parametrize(
    ("image", "edited"),
    [
        pytest.param("", [], id="unresolved"),
        pytest.param(f"new.test/web@{DIGEST}", ["init"], id="a new name for the same digest"),
        pytest.param("new.test/web:2", ["init", "app"], id="a new image"),
    ],
)
def test_edits(image, edited):
    triggers = parse([entry(), entry("initContainers[0]")])
    edits = annotation.edits(triggers, TEMPLATE, {TagRef("shop", "web", "v1"): image}, Hosts())
    assert [edit.container for edit in edits] == edited


@pytest.mark.parametrize(
    ("paused", "image", "edited"),
    [
        pytest.param(True, f"mirror.test/web@{DIGEST}", False, id="the image, under any name"),
        pytest.param(True, "new.test/web:2", True, id="another image"),
        pytest.param(False, f"mirror.test/web@{DIGEST}", True, id="no longer paused"),
    ],
)
def test_a_trigger_that_is_paused_for_an_image_takes_any_other(paused, image, edited):
    triggers = parse([entry("initContainers[0]", paused=paused, pausedFor=[f"old.test/web@{DIGEST}"])])
    assert bool(annotation.edits(triggers, TEMPLATE, {TagRef("shop", "web", "v1"): image}, Hosts())) == edited


def test_a_hold_outlasts_its_entry_and_ends_when_its_own_tag_brings_another_image():
    holds = {"shop/web:v1": "bad", "shop/web:v1#1": "worse", "shop/db:v1": "other"}
    meta = ObjectMeta(namespace="shop", annotations={names.REJECTED_IMAGES: json.dumps(holds)})
    assert annotation.with_holds(parse([entry()]), meta).paused_for == {"app": ("bad", "worse")}

    by_hand = entry("initContainers[0]", paused=True)
    meta.annotations[annotation.ANNOTATION] = json.dumps([entry(paused=True, pausedFor=["bad"]), by_hand])
    assert annotation.released(meta, [TagRef("shop", "cache", "v1")]) == {}
    changes = annotation.released(meta, [TagRef("shop", "web", "v1")])
    assert {key: json.loads(value) for key, value in changes.items()} == {
        names.REJECTED_IMAGES: {"shop/db:v1": "other"},
        annotation.ANNOTATION: [entry(), by_hand],
    }
