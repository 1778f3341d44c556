from dataclasses import replace

import pytest

from apis import names, reasons
from apis.deploymentconfig import StoredConfig, TrackedConfig
from rollkeeper.leaving import obstacles
from rollkeeper.leaving.deployments import HANDOVER
from tests.e2e.harness.builders import container, image_trigger, policy
from tests.unit.observations import HOLD, A, B
from tests.unit.rollkeeper.leaving.scenes import FROZEN, LABELS, around, autoscaler, draft, rc, stored, thing

OWNER = {"kind": "Shop", "name": "main", "uid": "s", "controller": True}
MANUAL = [image_trigger("web:latest", automatic=False)]
PLAN = draft()
OURS = {"annotations": {HANDOVER: "u"}}
WAITING = {"releaseHolds": [{"tag": "shop/web:latest", "automatic": True, "message": "too new"}]}
CLOSED = {"releaseHolds": [{"message": "frozen"}]}
DUE = {"conditions": [{"type": "Progressing", "status": "Unknown", "reason": reasons.HELD}]}
COPY = TrackedConfig("Secret", "login", "login-1")
READING = {"containers": [container(image=A) | {"envFrom": [{"secretRef": {"name": "login"}}]}]}


def tracking(copy=COPY, is_on=True, **options):
    revision = rc(tracked=[copy], **READING)
    return around(stored(**READING, **options), [revision], policy=policy(trackConfig=is_on))


@pytest.mark.parametrize(
    ("scene", "cause"),
    [
        pytest.param(around(), "", id="at rest"),
        pytest.param(around(stored(paused=True)), "", id="paused"),
        pytest.param(around(stored(meta={"deletionTimestamp": "x"})), "being deleted", id="deleted"),
        pytest.param(around(stored(replicas=-1)), "invalid", id="invalid"),
        pytest.param(around(stored(meta={"ownerReferences": [OWNER]})), "Shop/main controls", id="operator"),
        pytest.param(around(stored(meta={"finalizers": ["a/b"]})), "finalizer a/b", id="finalizer"),
        pytest.param(around(config_map=thing("web-to-deployment")), "no readable record", id="name taken"),
        pytest.param(around(stored(3), [rc(), rc(3, "Running")]), "web-3 is rolling out", id="mid-rollout"),
        pytest.param(around(stored(0), []), "no good revision", id="never rolled out"),
        pytest.param(around(None, [rc(2, "Failed")]), "no good revision", id="only failed"),
        pytest.param(
            around(None, [rc(annotations={names.REJECTED_BY: "3"})]), "no good revision", id="only rejected"
        ),
        pytest.param(around(stored(3)), "about to start", id="a version without its RC"),
        pytest.param(around(stored(rolloutRequest={"uid": "u", "version": 3})), "about to", id="requested"),
        pytest.param(around(None, [rc(1, size=1), rc()]), "web-1 still has pods", id="leftover"),
        pytest.param(around(None, [rc(annotations={names.SNAPSHOT: "{"})]), "snapshot", id="damaged"),
        pytest.param(around(stored(env={"A": "1"}, triggers=[])), "rollkeeper rollout", id="manual edit"),
        pytest.param(around(stored(env={"A": "1"}, paused=True)), "rollkeeper resume", id="paused edit"),
        pytest.param(
            around(stored(3, image=B), [rc(), rc(3, "Failed", 0, image=B)]), "--to 2", id="a failed image"
        ),
        pytest.param(around(stored(3), [rc(), rc(3, "Failed", 0)]), "", id="a failed retake of what runs"),
        pytest.param(around(head=B), "would take it at once", id="a push not yet taken"),
        pytest.param(around(stored(triggers=MANUAL), head=B), "", id="a push to a manual trigger"),
        pytest.param(around(stored(meta={"annotations": HOLD}), head=B), "", id="a rolled-back image"),
        pytest.param(around(head=""), "", id="a tag that is gone"),
        pytest.param(around(stored(image=B, **FROZEN), head=B), "", id="a push during the handover"),
        pytest.param(around(stored(env={"A": "1"}, **FROZEN)), "a change", id="an edit during the handover"),
        pytest.param(around(stored(status=WAITING), head=B), "is held: too new", id="a held image"),
        pytest.param(around(stored(status=CLOSED | DUE, env={"A": "1"})), "held: frozen", id="a held edit"),
        pytest.param(around(stored(status=CLOSED)), "", id="a freeze that holds nothing"),
        pytest.param(around(stored(status=WAITING, **FROZEN), head=B), "", id="held during the handover"),
        pytest.param(
            around(stored(status=WAITING, meta={"generation": 2}), head=B), "at once", id="a stale hold"
        ),
        pytest.param(tracking(), '"trackConfig":false', id="copies"),
        pytest.param(tracking(is_on=False), "off already", id="copies, with tracking off"),
        pytest.param(tracking(triggers=[]), "--again", id="copies, and no trigger"),
        pytest.param(tracking(paused=True), "rollkeeper resume", id="copies, paused"),
        pytest.param(
            tracking(TrackedConfig("Secret", "login", "login-1", rejected=("login-2",))),
            "check Secret login",
            id="rolled-back content",
        ),
        pytest.param(
            around(stored(**READING), [rc(1, size=0, tracked=[COPY], **READING), rc(**READING)]),
            "",
            id="only an old revision has copies",
        ),
        pytest.param(
            around(stored(**READING), [rc(**READING)], copies=(thing("login") | {"kind": "Secret"},)),
            "name the original",
            id="a template that names a copy",
        ),
    ],
)
def test_the_config(scene, cause):
    found = obstacles.of_config(scene, scene.seen)
    assert cause in found if cause else found == ""


@pytest.mark.parametrize(
    ("options", "size", "waits"),
    [
        pytest.param({}, 2, False, id="settled"),
        pytest.param({"replicas": 5}, 2, True, id="scaling"),
        pytest.param({"test": True}, 0, False, id="a test at rest"),
    ],
)
def test_scaling(options, size, waits):
    assert bool(obstacles.scaling(around(stored(**options), [rc(size=size)]).seen)) == waits


def workload(name, expression=None, meta=None, **labels):
    selector = {"matchLabels": labels, "matchExpressions": [expression] if expression else []}
    return (thing(name, {"selector": selector}, **meta or {}),)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        pytest.param({"deployments": workload("db", app="db")}, "", id="another application"),
        pytest.param({"deployments": workload("web", app="x")}, "deployment/web exists", id="name"),
        pytest.param({"deployments": workload("web", meta=OURS, app="web")}, "", id="our own"),
        pytest.param({"replica_sets": workload(PLAN.replica_set_name, app="x")}, "exists", id="set's name"),
        pytest.param({"deployments": workload("next", app="web")}, "deployment/next selects", id="overlap"),
        pytest.param({"replica_sets": workload("bare", app="web")}, "replicaset/bare selects", id="a set"),
        pytest.param(
            {"daemon_sets": workload("all", {"key": "app", "operator": "Exists"})}, "daemonset", id="exists"
        ),
        pytest.param(
            {"deployments": workload("rest", {"key": "app", "operator": "NotIn", "values": ["web"]})},
            "",
            id="not in",
        ),
        pytest.param(
            {"controllers": (rc(), thing("old", {"selector": {"app": "web"}}))}, "rc/old", id="another RC"
        ),
        pytest.param(
            {"replica_sets": workload("orphan", meta={"labels": LABELS}, hash="1")},
            "the Deployment would take it over",
            id="a set that would be adopted",
        ),
    ],
)
def test_neighbours(fields, cause):
    found = obstacles.of_neighbours(replace(around(), **fields), PLAN)
    assert [cause in problem for problem in found] == ([True] if cause else [])


@pytest.mark.parametrize(
    ("fields", "fix"),
    [
        pytest.param({}, "--cascade=orphan`", id="it would adopt the RC"),
        pytest.param({"replica_sets": workload(PLAN.replica_set_name)}, "-n shop`", id="the pods are safe"),
        pytest.param({"controllers": (), "pods": ()}, "configmap/web-to-deployment", id="a stale record"),
    ],
)
def test_a_config_that_was_created_again(fields, fix):
    scene = replace(around(), **fields)
    again = replace(scene.seen, stored=StoredConfig())
    [problem] = obstacles.of_resuming(replace(scene, seen=again), PLAN)
    assert problem.endswith(fix)


def test_an_autoscaler_that_something_else_controls():
    others = (autoscaler(), autoscaler(name="db", owner="keda"))
    assert obstacles.of_autoscalers(around(autoscalers=others)) == []
    [problem] = obstacles.of_autoscalers(around(autoscalers=(autoscaler(owner="keda"),)))
    assert "Owner/keda controls hpa/web" in problem
