"""What the simulated node reports, on an injected clock."""

import pytest

from rollkeeper.sandbox.node import pods
from rollkeeper.sandbox.node.containers import BANNER, BEHAVIOR_ANNOTATION, Pulled, timestamp
from tests.e2e.harness import condition, container, pod

START = 1_800_000_000
NO_FACTS = pods.Facts()
PROBE = {"httpGet": {"port": 80}}
MOUNT = [{"name": "data", "mountPath": "/data"}]


def new_pod(*containers, **spec):
    manifest = pod("p", *containers, **spec)
    manifest["metadata"] |= {"namespace": "team", "uid": "u1"}
    return manifest | {"status": {"phase": "Pending"}}


def step(obj, seconds=0, facts=NO_FACTS):
    """Plan, store the result as the API server would, and check that a second look writes nothing."""
    plan = pods.plan(obj, facts, START + seconds)
    if plan.bind:
        obj["spec"]["nodeName"] = pods.NODE_NAME
        obj["status"]["conditions"] = [{"type": "PodScheduled", "status": "True"}]
    if plan.status:
        merged = {c["type"]: c for c in obj["status"].get("conditions", []) + plan.status["conditions"]}
        obj["status"] |= plan.status | {"conditions": list(merged.values())}
    assert pods.plan(obj, facts, START + seconds).status is None
    return plan


def summary(obj, name="app"):
    [(state, detail)] = pods.container_statuses(obj)[name]["state"].items()
    return obj["status"]["phase"], condition(obj, "Ready")["status"], detail.get("reason", state)


def delete(obj, grace_seconds):
    obj["metadata"]["deletionTimestamp"] = timestamp(START + grace_seconds)
    obj["metadata"]["deletionGracePeriodSeconds"] = grace_seconds


@pytest.mark.parametrize(
    ("behavior", "policy", "expected"),
    [
        pytest.param(None, "Always", ("Running", "True", "running"), id="ready at once"),
        pytest.param(None, "Never", ("Succeeded", "False", "Completed"), id="run-once succeeds"),
        pytest.param("crash", "Always", ("Running", "False", "CrashLoopBackOff"), id="crash loops"),
        pytest.param("crash", "OnFailure", ("Running", "False", "CrashLoopBackOff"), id="run-once retries"),
        pytest.param("crash", "Never", ("Failed", "False", "Error"), id="run-once fails"),
        pytest.param("oom", "Never", ("Failed", "False", "OOMKilled"), id="out of memory"),
        pytest.param("never-ready", "Always", ("Running", "False", "running"), id="never ready"),
        pytest.param("never-ready", "Never", ("Running", "False", "running"), id="run-once keeps running"),
        pytest.param("slow-stop", "Never", ("Succeeded", "False", "Completed"), id="slow-stop hook ends"),
        pytest.param(
            "carsh", "Always", ("Pending", "False", "CreateContainerConfigError"), id="a typo shows"
        ),
    ],
)
def test_behaviors(behavior, policy, expected):
    obj = new_pod(container(behavior=behavior), restartPolicy=policy)
    assert step(obj).bind
    assert summary(obj) == expected


def test_the_annotation_beats_the_env_which_beats_the_image():
    facts = pods.Facts(images={"app": Pulled("id", {"SANDBOX_BEHAVIOR": "crash"})})
    from_image, obj = new_pod(), new_pod(container(behavior="never-ready"))
    step(from_image, facts=facts)
    step(obj, facts=facts)
    assert (summary(from_image)[2], summary(obj)[1:]) == ("CrashLoopBackOff", ("False", "running"))
    obj["metadata"]["annotations"] = {BEHAVIOR_ANNOTATION: "ok"}
    step(obj, 7, facts)
    ready = condition(obj, "Ready")
    assert (ready["status"], ready["reason"], ready["lastTransitionTime"]) == (
        "True",
        None,
        timestamp(START + 7),
    )


def test_restarts_back_off():
    obj = new_pod(container(behavior="crash"))
    assert [step(obj, seconds).recheck_at - START for seconds in (0, 9, 10, 30)] == [10, 10, 30, 70]
    assert pods.container_statuses(obj)["app"]["restartCount"] == 3


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        pytest.param({}, None, id="none by default"),
        pytest.param({"terminationMessagePolicy": "FallbackToLogsOnError"}, BANNER, id="from the log"),
        pytest.param({"env": {"SANDBOX_OUTPUT": "no table"}}, "no table", id="the given output"),
    ],
)
def test_termination_message(fields, message):
    obj = new_pod(container(behavior="crash", **fields), restartPolicy="Never")
    step(obj)
    ended = pods.container_statuses(obj)["app"]["state"]["terminated"]
    assert (ended["exitCode"], ended.get("message")) == (1, message)


@pytest.mark.parametrize(
    ("init", "policy", "expected"),
    [
        pytest.param({}, "Always", ("Running", "True", "running"), id="succeeds"),
        pytest.param({"restartPolicy": "Always"}, "Always", ("Running", "True", "running"), id="sidecar"),
        pytest.param({"behavior": "crash"}, "Always", ("Pending", "False", "PodInitializing"), id="loops"),
        pytest.param(
            {"behavior": "never-ready"}, "Always", ("Pending", "False", "PodInitializing"), id="hangs"
        ),
        pytest.param({"behavior": "crash"}, "Never", ("Failed", "False", "PodInitializing"), id="fails"),
    ],
)
def test_init_containers(init, policy, expected):
    obj = new_pod(initContainers=[container("setup", **init)], restartPolicy=policy)
    step(obj)
    assert summary(obj) == expected
    assert condition(obj, "Initialized")["status"] == expected[1]


@pytest.mark.parametrize(
    ("behavior", "ready", "events"), [("ok", "True", []), ("never-ready", "False", ["Unhealthy"])]
)
def test_no_probe_runs_before_its_initial_delay(behavior, ready, events):
    obj = new_pod(container(behavior=behavior, readinessProbe=PROBE | {"initialDelaySeconds": 5}))
    early = step(obj)
    assert (early.recheck_at, early.events, summary(obj)[1]) == (START + 5, (), "False")
    assert [event.reason for event in step(obj, 5).events] == events
    assert summary(obj)[1] == ready


@pytest.mark.parametrize(
    ("obj", "reason", "message"),
    [
        pytest.param(
            new_pod(container(envFrom=[{"configMapRef": {"name": "c"}}])),
            "CreateContainerConfigError",
            'configmap "c" not found',
            id="envFrom",
        ),
        pytest.param(
            new_pod(
                container()
                | {"env": [{"name": "A", "valueFrom": {"secretKeyRef": {"name": "s", "key": "k"}}}]}
            ),
            "CreateContainerConfigError",
            "couldn't find key k in Secret team/s",
            id="a key",
        ),
        pytest.param(
            new_pod(container(volumeMounts=MOUNT), volumes=[{"name": "data", "configMap": {"name": "c"}}]),
            "ContainerCreating",
            'volume "data" : configmap "c" not found',
            id="volume",
        ),
    ],
)
def test_a_missing_reference_holds_a_pod_until_it_exists(obj, reason, message):
    plan = step(obj, facts=pods.Facts(found={("Secret", "s"): frozenset()}))
    assert summary(obj) == ("Pending", "False", reason)
    assert message in plan.events[0].message and plan.recheck_at
    step(obj, 1, pods.Facts(found=dict.fromkeys(pods.pending_references(obj), frozenset("k"))))
    assert summary(obj)[1] == "True"
    assert pods.pending_references(obj) == set()


def test_optional_and_unmounted_references_are_not_needed():
    optional = container(envFrom=[{"secretRef": {"name": "s", "optional": True}}])
    obj = new_pod(optional, volumes=[{"name": "data", "secret": {"secretName": "s"}}])
    assert pods.pending_references(obj) == set()


def test_a_pod_is_bound_only_once_its_selector_matches():
    obj = new_pod(nodeSelector={"disk": "ssd"})
    assert not step(obj).bind
    assert condition(obj, "PodScheduled")["reason"] == "Unschedulable"
    assert step(obj, 1, pods.Facts(node_labels={"disk": "ssd"})).bind


def test_the_active_deadline_fails_a_pod_for_good():
    obj = new_pod(container(behavior="never-ready"), activeDeadlineSeconds=30)
    assert step(obj).recheck_at == START + 30
    step(obj, 30)
    assert (obj["status"]["reason"], summary(obj)[0]) == ("DeadlineExceeded", "Failed")
    obj["metadata"]["annotations"] = {BEHAVIOR_ANNOTATION: "ok"}
    assert step(obj, 31) == pods.Plan()


def test_a_slow_pod_uses_its_whole_grace_period():
    obj = new_pod(container(behavior="slow-stop"))
    step(obj)
    delete(obj, 30)
    assert step(obj, 29) == pods.Plan(recheck_at=START + 30)
    assert step(obj, 30) == pods.Plan(delete=True)


@pytest.mark.parametrize(("policy", "phase"), [("Always", "Failed"), ("Never", "Succeeded")])
def test_a_pod_with_a_finalizer_ends_in_a_terminal_phase(policy, phase):
    obj = new_pod(restartPolicy=policy)
    obj["metadata"]["finalizers"] = ["example.com/hold"]
    step(obj)
    delete(obj, 30)
    assert step(obj, 1).delete
    assert obj["status"]["phase"] == phase
    delete(obj, 0)
    assert step(obj, 2) == pods.Plan()
