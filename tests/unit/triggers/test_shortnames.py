import msgspec
import pytest

from apis import names, snapshot
from apis.core import Revision
from apis.deploymentconfig import StoredConfig, images
from apis.meta import ObjectMeta
from apis.snapshot import ResolvedName
from tests.e2e.harness.builders import container, dc
from triggers import shortnames
from triggers.tags import TagRef

IMAGE = "registry.example/shop/web@sha256:" + "a" * 64


def stored(config):
    return StoredConfig(ObjectMeta("web", "shop"), msgspec.Raw(msgspec.json.encode(config["spec"])))


def read_back(encoded):
    return snapshot.of(Revision(ObjectMeta(annotations={names.SNAPSHOT: encoded})))


@pytest.mark.parametrize(
    ("image", "tag"),
    [
        ("web", "web:latest"),
        (" web:1.2 ", "web:1.2"),
        ("my.app:5000", "my.app:5000"),
        ("shop/web", None),
        ("registry.example/web:1", None),
        ("web@sha256:" + "a" * 64, None),
        ("my_app", None),
        ("web:", None),
        ("web:a:b", None),
        ("..", None),
        (" ", None),
    ],
)
def test_which_names_are_short(image, tag):
    found = shortnames.tag_of(image, "shop")
    assert (found and found.name) == tag


@pytest.mark.parametrize(
    ("own", "of_pods", "requested"), [("*", None, True), (None, "*", True), ("true", "", False)]
)
def test_the_annotation_counts_in_either_place(own, of_pods, requested):
    template = {"metadata": {"annotations": {shortnames.ANNOTATION: of_pods}}}
    assert shortnames.is_requested({shortnames.ANNOTATION: own}, template) is requested


def test_a_placeholder_is_no_name_but_an_init_containers_and_a_deployers_are():
    config = stored(
        dc(
            tag="web:prod",
            image="web",
            strategy="Custom",
            params={"image": "deployer"},
            pod_spec={"initContainers": [container("init", "tools:2")]},
        )
    )
    found = shortnames.of_config(snapshot.read_config(config))
    assert found == {
        "init": TagRef("shop", "tools", "2"),
        "customParams": TagRef("shop", "deployer", "latest"),
    }
    assert set(found.values()) <= set(shortnames.mentioned(config))


@pytest.mark.parametrize(("now", "compared"), [("web", IMAGE), ("web:latest", IMAGE), ("web:2", "web:2")])
def test_a_name_is_compared_as_the_image_that_it_stood_for(now, compared):
    past = read_back(snapshot.encode(stored(dc(image="web")), {"app": ResolvedName("web", IMAGE)}))
    assert images(past.spec.template) == {"app": IMAGE}
    assert images(shortnames.as_written(past)) == {"app": "web"}
    assert images(shortnames.as_run(dc(image=now)["spec"]["template"], past)) == {"app": compared}


@pytest.mark.parametrize("damage", [7, ["web"], {"app": 7}])
def test_a_damaged_record_of_names_leaves_the_snapshot_readable(damage):
    encoded = msgspec.json.decode(snapshot.encode(stored(dc(image=IMAGE)))) | {"resolvedNames": damage}
    assert read_back(msgspec.json.encode(encoded).decode()).resolved_names == {}
