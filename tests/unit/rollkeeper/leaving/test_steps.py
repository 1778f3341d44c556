from dataclasses import replace

import pytest

from apis import names
from rollkeeper.leaving import steps
from rollkeeper.leaving.deployments import HASH_LABEL, PAUSED_BEFORE
from tests.unit.rollkeeper.leaving.scenes import (
    FROZEN,
    LABELS,
    around,
    autoscaler,
    draft,
    pods,
    rc,
    recorded,
    stored,
    thing,
)

PLAN = draft(around(autoscalers=(autoscaler(),)))
HASHED = {HASH_LABEL: PLAN.template_hash}
SET = thing(PLAN.replica_set_name) | {"status": {"observedGeneration": 1}}
NUMBERED = {"deployment.kubernetes.io/revision": "1"}
HOOK = thing("web-2-hook-pre", finalizers=[names.OUTCOME_FINALIZER])


def frozen(**fields):
    return recorded(around(stored(**FROZEN), **fields), PLAN)


def gone(**fields):
    return replace(frozen(), seen=None, **fields)


def adopted(spec=None, annotations=NUMBERED, **fields):
    deployment = thing("web", spec or {"paused": True}, annotations=annotations)
    return gone(**{"controllers": (), "deployments": (deployment,)} | fields)


def selecting(**selector):
    return (thing("web", {"selector": selector}),)


def test_the_whole_way():
    scene = around(
        autoscalers=(autoscaler(),), services=selecting(**LABELS), policy=thing("web"), job_pods=(HOOK,)
    )
    writes = [stage.calls[0] for stage in steps.remaining(scene, PLAN) if stage.calls]
    assert [f"{call.method} {call.resource.kind}" for call in writes] == [
        *("PATCH DeploymentConfig", "POST ConfigMap", "PATCH HorizontalPodAutoscaler"),
        *("DELETE DeploymentConfig", "PATCH Service", "DELETE RolloutPolicy", "PATCH Pod"),
        *("DELETE ReplicationController", "POST ReplicaSet", "POST Deployment", "PATCH Pod", "DELETE Pod"),
        *("DELETE ReplicationController", "PATCH Deployment", "DELETE ConfigMap"),
    ]
    assert [writes[index].body["propagationPolicy"] for index in (3, 7)] == ["Orphan", "Orphan"]
    assert writes[3].body["preconditions"] == {"uid": "u", "resourceVersion": "7"}


@pytest.mark.parametrize(
    ("scene", "what"),
    [
        pytest.param(recorded(around(), PLAN), "pause dc/web", id="resumed by its user"),
        pytest.param(recorded(frozen(), draft()), "save the plan", id="a record that is out of date"),
        pytest.param(
            recorded(around(stored(meta={"deletionTimestamp": "x"})), PLAN), "dc/web to go", id="orphaning"
        ),
        pytest.param(gone(autoscalers=(autoscaler(),)), "point hpa/web", id="a late autoscaler"),
        pytest.param(gone(services=selecting(deployment="web-2")), "unpin", id="a Service on its pods"),
        pytest.param(gone(services=selecting(deployment="web-1")), "label 2 pods", id="one on no pods"),
        pytest.param(
            gone(policy=thing("web", deletionTimestamp="x", finalizers=[names.UNPIN_FINALIZER])),
            "let rolloutpolicy/web go",
            id="no controller to release the policy",
        ),
        pytest.param(gone(pods=pods(**HASHED)), "delete rc/web-2", id="labelled"),
        pytest.param(gone(pods=pods(owner="other")), "delete rc/web-2", id="pods of another owner"),
        pytest.param(gone(controllers=(), pods=pods("")), "label 2 pods", id="pods made after the labelling"),
        pytest.param(gone(controllers=(), pods=pods("", **HASHED)), "create replicaset", id="ownerless"),
        pytest.param(
            gone(controllers=(), pods=pods("", **HASHED), replica_sets=(SET,)),
            "adopt the pods",
            id="adopting",
        ),
        pytest.param(
            gone(controllers=(), pods=pods(PLAN.replica_set_name, **HASHED), replica_sets=(SET,)),
            "create deployment/web, paused",
            id="adopted",
        ),
        pytest.param(adopted(annotations={}), "to adopt replicaset", id="not yet the Deployment's own"),
        pytest.param(adopted(controllers=(rc(1),)), "delete rc/web-1", id="history"),
        pytest.param(
            adopted(pods=(pods("")[0] | {"status": {"phase": "Failed"}},)), "delete pod/a", id="evicted"
        ),
        pytest.param(adopted(), "resume and add the image triggers", id="ready"),
        pytest.param(
            adopted({"replicas": 2}, PLAN.deployment["metadata"]["annotations"]),
            "delete configmap",
            id="done",
        ),
    ],
)
def test_the_next_stage(scene, what):
    assert what in steps.remaining(scene, PLAN)[0].what


def test_a_config_that_its_user_paused_gives_a_paused_deployment():
    scene = around(stored(paused=True))
    plan = draft(scene)
    stages = steps.remaining(scene, plan)
    assert stages[0].calls[0].body["metadata"]["annotations"] == {PAUSED_BEFORE: "true"}
    assert "spec" not in stages[-2].calls[0].body


@pytest.mark.parametrize(
    ("scene", "expected"),
    [
        pytest.param(around(stored(paused=True)), [], id="not begun"),
        pytest.param(around(stored(**FROZEN)), ["let dc/web go"], id="only paused"),
        pytest.param(
            frozen(autoscalers=(autoscaler("Deployment"),)),
            ["point hpa/web back", "delete configmap/web-to-deployment", "let dc/web go"],
            id="all",
        ),
    ],
)
def test_undoing(scene, expected):
    assert [stage.what for stage in steps.undo(scene)] == expected


@pytest.mark.parametrize(("before", "paused"), [("true", True), ("false", None)])
def test_undoing_restores_the_pause(before, paused):
    [stage] = steps.undo(around(stored(paused=True, meta={"annotations": {PAUSED_BEFORE: before}})))
    assert stage.calls[0].body["spec"] == {"paused": paused}
