import pytest

from rollkeeper.leaving import losses
from tests.e2e.harness.builders import config_trigger, container, image_trigger, notifier
from tests.unit.rollkeeper.leaving.scenes import around, config, draft, stored

HOOK = {"failurePolicy": "Abort", "execNewPod": {"command": ["true"]}}
TAGGING = {"failurePolicy": "Abort", "tagImages": [{"to": {"kind": "ImageStreamTag", "name": "web:done"}}]}


def reading(path):
    variable = {"name": "X", "valueFrom": {"fieldRef": {"fieldPath": path}}}
    return {"containers": [container() | {"env": [variable]}]}


def mounting(path):
    source = {"downwardAPI": {"items": [{"path": "x", "fieldRef": {"fieldPath": path}}]}}
    return {"pod_spec": {"volumes": [{"name": "v", "projected": {"sources": [source]}}]}}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        pytest.param({}, [], id="nothing"),
        pytest.param({"params": {"pre": HOOK, "post": TAGGING}}, ["pre hook", "oc tag"], id="hooks"),
        pytest.param({"strategy": "Recreate", "params": {"mid": HOOK}}, ["mid hook"], id="mid hook"),
        pytest.param({"strategy": "Custom", "params": {"image": "x"}}, ["custom deployer"], id="custom"),
        pytest.param({"test": True}, ["test:"], id="test"),
        pytest.param({"triggers": []}, ["no ConfigChange"], id="no trigger"),
        pytest.param(
            {"triggers": [config_trigger(), image_trigger("web:1", automatic=False)]},
            ["non-automatic trigger on web:1"],
            id="manual",
        ),
        pytest.param(
            {"triggers": [config_trigger(), image_trigger("web:1"), image_trigger("web:2")]},
            ["can follow only web:2"],
            id="two tags for a container",
        ),
        pytest.param(reading("metadata.labels['deployment']"), ["the pods read"], id="the revision's label"),
        pytest.param(reading("metadata.labels['deploymentconfig']"), [], id="a label that stays"),
        pytest.param(
            mounting("metadata.annotations['openshift.io/deployment.name']"), ["pods read"], id="in a volume"
        ),
    ],
)
def test_what_is_lost(options, expected):
    found = losses.of(config(**options).spec, has_policy=False)
    assert all(part in loss for part, loss in zip(expected, found, strict=True))


def test_a_policy_is_lost():
    [loss] = losses.of(config().spec, has_policy=True)
    assert "RolloutPolicy" in loss


REFUSED = {"status": {"conditions": [{"type": "Valid", "status": "False"}]}}


@pytest.mark.parametrize(
    ("found", "is_lost"),
    [
        pytest.param(notifier(), True, id="for every DC"),
        pytest.param(notifier(selector={"matchLabels": {"tier": "prod"}}), True, id="selected"),
        pytest.param(notifier(selector={"matchLabels": {"tier": "db"}}), False, id="not selected"),
        pytest.param(notifier(selctor={}), False, id="invalid"),
        pytest.param(notifier(namespaceSelector={}), True, id="in the controller's namespace"),
        pytest.param(notifier(namespaceSelector={}) | REFUSED, False, id="a tenant's namespaceSelector"),
    ],
)
def test_messages_are_lost_if_a_notifier_covers_the_dc(found, is_lost):
    plan = draft(around(stored(meta={"labels": {"tier": "prod"}}), notifiers=(found,)))
    assert ["Notifier team" in loss for loss in plan.losses] == [True] * is_lost
