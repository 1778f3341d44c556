import base64
import json

import pytest

from apis import names
from apis.defaults import default_config
from rollkeeper.manifests import merge
from tests.unit.sample_manifests import changed, config, follows

INJECTED, OTHER = (f"reg.example/app@sha256:{letter * 64}" for letter in "ab")
SECRET = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "db"}}


def reapply(first, drift, second, **options):
    """The live object after applying `first`, someone's edits, and applying `second`."""
    return merge.merged(merge.to_send(second), changed(merge.to_send(first), drift), **options)


def container(obj):
    return obj["spec"]["template"]["spec"]["containers"][0]


@pytest.mark.parametrize(
    ("triggers", "stated", "result"),
    [
        pytest.param(follows("app"), " ", INJECTED, id="blank"),
        pytest.param(follows("app"), None, INJECTED, id="absent"),
        pytest.param(follows("app"), "org/app", INJECTED, id="placeholder"),
        pytest.param(follows("app"), OTHER, INJECTED, id="stale digest from an export"),
        pytest.param(follows("app", automatic=False), "org/app", INJECTED, id="manual placeholder"),
        pytest.param(follows("app", automatic=False), OTHER, OTHER, id="manual pin"),
        pytest.param([], "org/app", "org/app", id="no trigger"),
    ],
)
def test_an_injected_image_stays(triggers, stated, result):
    manifest = config(spec__triggers=triggers, container__image=stated)
    assert container(reapply(manifest, {"container__image": INJECTED}, manifest))["image"] == result


def test_an_image_injected_into_a_deployment_stays():
    source = {"kind": "ImageStreamTag", "name": "web:latest"}
    trigger = [{"from": source, "fieldPath": 'spec.template.spec.containers[?(@.name=="app")].image'}]
    annotations = {"image.openshift.io/triggers": json.dumps(trigger)}
    manifest = config(apiVersion="apps/v1", kind="Deployment", metadata__annotations=annotations)
    assert container(reapply(manifest, {"container__image": INJECTED}, manifest))["image"] == INJECTED


@pytest.mark.parametrize(
    ("stated", "is_autoscaled", "result"),
    [
        pytest.param(2, False, 2, id="stated"),
        pytest.param(None, False, 5, id="no longer stated"),
        pytest.param(2, True, 5, id="autoscaled"),
        pytest.param(0, True, 0, id="autoscaled and switched off"),
    ],
)
def test_size(stated, is_autoscaled, result):
    first, second = config(spec__replicas=2), config(spec__replicas=stated)
    assert (
        reapply(first, {"spec__replicas": 5}, second, is_autoscaled=is_autoscaled)["spec"]["replicas"]
        == result
    )


def test_only_what_the_manifest_dropped_is_removed():
    first = config(
        container__env=[{"name": "OLD"}, {"name": "KEPT", "value": "1"}], metadata__labels={"ours": "1"}
    )
    drift = {
        "container__env": [{"name": "OLD"}, {"name": "KEPT", "valueFrom": {}}, {"name": "THEIRS"}],
        "metadata__labels__theirs": "1",
        "spec__paused": True,
    }
    result = reapply(first, drift, config(container__env=[{"name": "KEPT", "value": "1"}]))
    assert container(result)["env"] == [{"name": "KEPT", "value": "1"}, {"name": "THEIRS"}]
    assert (result["metadata"]["labels"], result["spec"]["paused"]) == ({"theirs": "1"}, True)


def test_stored_defaults_cause_no_write_and_hide_no_change():
    manifest = config(metadata__namespace="a", spec__triggers=follows("app"), pod__serviceAccount="one")
    live = default_config(merge.to_send(manifest))
    assert merge.difference(live, merge.merged(merge.to_send(manifest), live)) == {}
    renamed = merge.merged(merge.to_send(changed(manifest, {"pod__serviceAccount": "two"})), live)
    assert default_config(renamed)["spec"]["template"]["spec"]["serviceAccountName"] == "two"


def test_a_stream_without_a_spec_is_left_alone():
    live = merge.to_send(
        {"apiVersion": "image.openshift.io/v1", "kind": "ImageStream", "metadata": {"name": "a"}}
    )
    assert merge.difference(live, merge.merged(live, live)) == {}


def test_the_record_of_a_secret_holds_no_value():
    sent = merge.to_send({**SECRET, "stringData": {"password": "hunter2"}})
    assert base64.b64decode(sent["data"]["password"]) == b"hunter2"
    assert json.loads(sent["metadata"]["annotations"][merge.LAST_APPLIED])["data"] == {"password": ""}


def test_a_manifest_does_not_release_the_hold_that_an_export_restored():
    restored = merge.to_send(config(metadata__annotations={names.REJECTED_IMAGES: '{"a/web:latest":"x"}'}))
    result = merge.merged(merge.to_send(config()), restored)
    assert result["metadata"]["annotations"][names.REJECTED_IMAGES] == '{"a/web:latest":"x"}'
