"""Rolling and Recreate on a real control plane."""

import json
import random
import threading

from tests.e2e.harness import annotation, condition, dc, eventually, is_ready, phase


def test_a_new_config_gets_an_rc_as_on_openshift(ns):
    manifest = dc("web", replicas=2)
    manifest["metadata"]["labels"] = {"team": "shop"}
    created = ns.create(manifest)
    rc = ns.wait_complete("web", 1)

    assert rc["metadata"]["labels"] == {"team": "shop", "openshift.io/deployment-config.name": "web"}
    assert rc["metadata"]["ownerReferences"] == [
        {
            "apiVersion": "apps.openshift.io/v1",
            "kind": "DeploymentConfig",
            "name": "web",
            "uid": created["metadata"]["uid"],
            "controller": True,
            "blockOwnerDeletion": True,
        }
    ]
    assert rc["spec"]["selector"].items() >= {"deploymentconfig": "web", "deployment": "web-1"}.items()
    assert annotation(rc, "openshift.io/deployment-config.latest-version") == "1"
    assert annotation(rc, "openshift.io/deployment.status-reason") == "config change"
    assert annotation(rc, "openshift.io/deployment.replicas") == "2"
    assert "kubectl.kubernetes.io/desired-replicas" not in rc["metadata"]["annotations"]
    snapshot = json.loads(annotation(rc, "openshift.io/encoded-deployment-config"))
    assert snapshot["apiVersion"] == "apps.openshift.io/v1"
    assert snapshot["spec"]["strategy"]["rollingParams"]["timeoutSeconds"] == 600
    assert annotation(ns.pods("web")[0], "openshift.io/deployment.name") == "web-1"

    config = ns.settle("web")
    counters = ("replicas", "updatedReplicas", "availableReplicas", "unavailableReplicas", "latestVersion")
    assert [config["status"][name] for name in counters] == [2, 2, 2, 0, 1]
    assert config["status"]["details"] == {"message": "config change", "causes": [{"type": "ConfigChange"}]}
    assert condition(config, "Available")["status"] == "True"
    assert (
        condition(config, "Progressing")["message"]
        == 'replication controller "web-1" successfully rolled out'
    )
    eventually(
        lambda: {e["reason"] for e in ns.events("web")}, equals={"DeploymentCreated", "RolloutComplete"}
    )


def test_rolling_replaces_pods_one_at_a_time(ns):
    ns.create(dc("web", replicas=3))
    ns.wait_complete("web", 1)
    ns.set_env("web", A="1")
    ns.wait_complete("web", 2)
    assert resizes(ns) == [(1, 3), (2, 1), (1, 2), (2, 2), (1, 1), (2, 3), (1, 0)]


def resizes(ns):
    sizes, steps = {}, []
    for change in ns.recorder.history().changes:
        if change.kind == "rc":
            version, size = (
                int(change.obj["metadata"]["name"].rpartition("-")[2]),
                change.obj["spec"]["replicas"],
            )
            if sizes.get(version, 0) != size:
                steps.append((version, size))
            sizes[version] = size
    return steps


def test_recreate_tries_one_pod_before_the_rest(ns):
    ns.create(dc("web", replicas=3, strategy="Recreate"))
    ns.wait_complete("web", 1)
    ns.set_env("web", A="1")
    ns.wait_complete("web", 2)
    assert resizes(ns) == [(1, 3), (1, 0), (2, 1), (2, 3)]


def test_edits_to_an_rc_being_scaled_are_kept(ns):
    """Field case 3."""
    ns.create(dc("web", replicas=6, params={"maxSurge": 1}))
    ns.wait_complete("web", 1)
    done, edits = threading.Event(), []

    def keep_editing():
        while not done.is_set():
            for rc in ns.revisions("web"):
                edits.append((rc["metadata"]["name"], f"example.com/edit-{len(edits)}"))
                ns.annotate("rc", edits[-1][0], {edits[-1][1]: "x"})

    editor = threading.Thread(target=keep_editing)
    editor.start()
    try:
        ns.set_env("web", A="1")
        ns.wait_complete("web", 2)
    finally:
        done.set()
        editor.join()
    kept = {
        (rc["metadata"]["name"], key) for rc in ns.revisions("web") for key in rc["metadata"]["annotations"]
    }
    assert {name for name, _ in edits} == {"web-1", "web-2"}
    assert set(edits) <= kept


def test_pods_that_never_become_ready_leave_the_old_ones_serving(ns):
    """Field case 4."""
    ns.create(dc("web", replicas=4))
    ns.wait_complete("web", 1)
    ns.patch(
        "dc", "web", {"spec": dc("web", replicas=4, behavior="crash", params={"timeoutSeconds": 8})["spec"]}
    )
    ns.wait_failed("web", 2)
    assert condition(ns.get("dc", "web"), "Progressing")["message"] == (
        'replication controller "web-2" has failed progressing: '
        "no progress in 8s: 2 of 2 pods: CrashLoopBackOff, exit code 1"
    )
    eventually(lambda: ns.sizes("web"), equals={1: 4, 2: 0})
    eventually(lambda: [is_ready(pod) for pod in ns.pods("web")], equals=[True] * 4)
    assert "CrashLoopBackOff" in eventually(lambda: ns.events("web", reason="RolloutFailed"))[0]["message"]
    assert ns.settle("web")["status"]["latestVersion"] == 2


def test_a_first_rollout_that_is_never_ready_fails(ns):
    """Upstream scenario 18."""
    ns.create(dc("web", behavior="never-ready", params={"timeoutSeconds": 1}))
    ns.wait_failed("web", 1)
    ns.wait_condition(
        "web", "Progressing", reason="ProgressDeadlineExceeded", containing="has failed progressing"
    )
    assert ns.sizes("web") == {1: 0}


def test_recreate_waits_for_a_pod_that_is_slow_to_stop(ns):
    """Field case 16."""
    mid = {"failurePolicy": "Abort", "execNewPod": {"command": ["migrate"]}}
    slow = {"behavior": "slow-stop", "pod_spec": {"terminationGracePeriodSeconds": 3600}}
    ns.create(dc("web", strategy="Recreate", params={"mid": mid}, **slow))
    ns.wait_complete("web", 1)
    (old,) = ns.pods("web")
    ns.set_env("web", SANDBOX_BEHAVIOR="ok")
    ns.wait_condition("web", "Progressing", containing=f"old pods to stop: {old['metadata']['name']}")
    ns.settle("web")
    assert ns.find("pod", "web-2-hook-mid") is None
    assert ns.pods("web", 2) == []

    ns.delete("pod", old["metadata"]["name"], gracePeriodSeconds=0)
    ns.wait_complete("web", 2)
    assert ns.get("pod", "web-2-hook-mid")["status"]["phase"] == "Succeeded"


def test_recreate_times_out_rather_than_overlap(ns):
    slow = {"behavior": "slow-stop", "pod_spec": {"terminationGracePeriodSeconds": 3600}}
    ns.create(dc("web", strategy="Recreate", **slow))
    ns.wait_complete("web", 1)
    (old,) = ns.pods("web")
    ns.patch("dc", "web", {"spec": dc("web", strategy="Recreate", params={"timeoutSeconds": 4})["spec"]})
    ns.wait_failed("web", 2)
    ns.wait_condition("web", "Progressing", containing=old["metadata"]["name"])
    eventually(lambda: ns.sizes("web"), equals={1: 1, 2: 0})


def test_a_failed_recreate_removes_the_new_pods_before_the_old_return(ns):
    ns.create(dc("web", replicas=2, strategy="Recreate"))
    ns.wait_complete("web", 1)
    bad = dc("web", replicas=2, strategy="Recreate", behavior="crash", params={"timeoutSeconds": 6})
    ns.patch("dc", "web", {"spec": bad["spec"]})
    ns.wait_failed("web", 2)
    eventually(lambda: resizes(ns), equals=[(1, 2), (1, 0), (2, 1), (2, 0), (1, 2)])


def test_a_change_supersedes_a_stuck_rollout(ns):
    """Upstream scenarios 2 and 24."""
    ns.create(dc("web", replicas=4))
    ns.wait_complete("web", 1)
    ns.set_env("web", SANDBOX_BEHAVIOR="never-ready")
    eventually(lambda: ns.sizes("web"), equals={1: 3, 2: 2})
    ns.wait_condition("web", "Progressing", status="True", containing='"web-2"')
    ns.set_env("web", SANDBOX_BEHAVIOR="ok")
    ns.wait_complete("web", 3)

    superseded = ns.get("rc", "web-2")
    assert phase(superseded) == "Failed"
    assert annotation(superseded, "openshift.io/deployment.cancelled") == "true"
    assert (
        annotation(superseded, "openshift.io/deployment.status-reason")
        == "newer deployment was found running"
    )
    assert ns.sizes("web") == {1: 0, 2: 0, 3: 4}
    eventually(lambda: ns.events("web", reason="DeploymentCancelled"))
    seen = [condition(c.obj, "Progressing") for c in ns.recorder.history().changes if c.kind == "dc"]
    assert any(
        c.get("reason") == "NewReplicationControllerCreated" and '"web-2"' in c["message"] for c in seen
    )


def test_churn_ends_on_the_last_change(ns):
    """Upstream scenarios 1, 23 and 25: edits and cancels at any moment."""
    ns.create(dc("web", replicas=2, minReadySeconds=1))
    dice = random.Random(7)
    for step in range(15):
        roll = dice.random()
        if roll < 0.4:
            ns.set_env("web", STEP=str(step))
        elif roll < 0.7:
            latest = eventually(lambda: ns.revisions("web"))[-1]["metadata"]["name"]
            ns.annotate("rc", latest, {"openshift.io/deployment.cancelled": "true"})
        else:
            ns.settle("web")
    ns.set_env("web", STEP="last")
    version = ns.settle("web")["status"]["latestVersion"]
    rc = ns.wait_complete("web", version)
    assert rc["spec"]["template"]["spec"]["containers"][0]["env"] == [{"name": "STEP", "value": "last"}]
    assert sum(ns.sizes("web").values()) == 2


def test_min_ready_seconds_holds_completion_back(ns):
    """Upstream scenario 20."""
    manifest = dc("web", replicas=2, minReadySeconds=3)
    del manifest["spec"]["triggers"]
    ns.create(manifest)
    ns.wait_complete("web", 1)
    states = [
        (c.obj["status"].get("readyReplicas", 0), c.obj["status"].get("availableReplicas", 0), phase(c.obj))
        for c in ns.recorder.history().changes
        if c.kind == "rc"
    ]
    assert ns.get("rc", "web-1")["spec"]["minReadySeconds"] == 3
    assert (2, 2, "Running") in states
    assert all(available == 2 for _, available, state in states if state == "Complete")


def test_an_invalid_config_names_the_field_keeps_its_pods_and_can_be_scaled(ns):
    ns.create(dc("web", replicas=2))
    ns.create(dc("other"))
    ns.wait_complete("web", 1)
    before = {pod["metadata"]["uid"] for pod in ns.pods("web")}
    ns.patch("dc", "web", {"spec": {"strategy": {"rollingParams": {"maxSurge": "many"}}}})
    ns.set_env("web", A="1")
    ns.set_env("other", A="1")
    field = "spec.strategy.rollingParams.maxSurge"
    ns.wait_condition("web", "Progressing", status="False", reason="InvalidConfig", containing=field)
    ns.wait_complete("other", 2)
    ns.settle("web")
    assert ns.sizes("web") == {1: 2}
    assert {pod["metadata"]["uid"] for pod in ns.pods("web")} == before

    ns.patch("dc", "web", {"spec": {"replicas": 3}})
    eventually(ns.sizes, equals={1: 3})
    ns.patch("dc", "web", {"spec": {"strategy": {"rollingParams": {"maxSurge": 1}}}})
    ns.wait_complete("web", 2)


def test_a_template_that_the_server_refuses_is_reported_and_can_be_fixed(ns):
    ns.create(dc("web"))
    ns.wait_complete("web", 1)
    ns.patch("dc", "web", {"spec": {"template": {"spec": {"hostname": "Not_A_Hostname"}}}})
    ns.wait_condition("web", "Progressing", reason="ReplicationControllerCreateError", containing="hostname")
    ns.scale("web", 2)
    eventually(lambda: ns.sizes("web"), equals={1: 2})
    ns.patch("dc", "web", {"spec": {"template": {"spec": {"hostname": "fine"}}}})
    ns.wait_complete("web", 2)
