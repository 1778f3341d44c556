"""Rollbacks, reverts and probation, through the commands that people use."""

import json

import pytest

from apis import names
from tests.e2e.harness import annotation, dc, eventually, image_of, is_ready, stream
from tests.e2e.harness.builders import policy, service

HELD_HOOK = {
    "failurePolicy": "Abort",
    "execNewPod": {"command": ["wait"], "env": [{"name": "SANDBOX_BEHAVIOR", "value": "never-ready"}]},
}
APPROVAL = [{"percent": 10, "approval": True}]


def status(ns):
    return json.loads(ns.rollkeeper("status", "web", "-o", "json").stdout)


def serving(ns):
    return sorted(image_of(pod) for pod in ns.pods() if is_ready(pod))


def two_releases(ns, **options):
    ns.create(stream("web"))
    ns.create(dc(replicas=2, tag="web:latest", **options))
    images = []
    for version in (1, 2):
        images.append(ns.push().reference)
        ns.wait_complete("web", version)
    return images


def set_params(ns, **params):
    ns.patch("dc", "web", {"spec": {"strategy": {"rollingParams": params}}})


def test_a_push_that_crashes_during_a_rollback_does_not_bring_the_rejected_release_back(ns):
    good, bad = two_releases(ns)
    set_params(ns, pre=HELD_HOOK)
    ns.rollkeeper("rollback", "web")
    ns.wait_condition("web", "Progressing", containing="the pre hook")
    assert "Rejected: web-2 was rolled back, but still has pods" in ns.rollkeeper("status", "web").stdout
    set_params(ns, pre=None, timeoutSeconds=3)
    ns.push(behavior="crash")
    ns.wait_failed("web", 4)
    eventually(lambda: serving(ns), equals=[good] * 2)
    assert status(ns)["triggers"][0]["rejected"] == bad
    assert "web-2 was rejected by a rollback" in ns.rollkeeper("history", "web").stdout

    set_params(ns, timeoutSeconds=600)
    assert "to revision 1" in ns.rollkeeper("rollback", "web").stdout
    assert image_of(ns.wait_complete("web", 5)) == good


@pytest.mark.parametrize("command", [("rollout", "undo", "dc/web"), ("rollback", "web")], ids=" ".join)
def test_oc_goes_back_past_a_failed_revision_and_rejects_the_one_that_it_leaves(ns, command):
    ns.create(dc(env={"RELEASE": "1"}))
    ns.wait_complete("web", 1)
    ns.set_env(RELEASE="2", SANDBOX_BEHAVIOR="never-ready")
    ns.wait_phase("web", 2, "Running")
    ns.set_env(RELEASE="3", SANDBOX_BEHAVIOR="ok")
    ns.wait_complete("web", 3)
    ns.oc(*command)
    [app] = ns.wait_complete("web", 4)["spec"]["template"]["spec"]["containers"]
    assert app["env"] == [{"name": "RELEASE", "value": "1"}]
    assert annotation(ns.get("rc", "web-3"), names.REJECTED_BY) == "4"


def test_a_hold_outlasts_oc_replace(ns):
    _, bad = two_releases(ns)
    ns.rollkeeper("rollback", "web")
    ns.wait_complete("web", 3)
    ns.oc("replace", "-f", "-", input=dc(replicas=2, tag="web:latest"))
    assert ns.settle()["status"]["latestVersion"] == 3
    assert status(ns)["triggers"][0]["rejected"] == bad


def test_a_server_side_apply_after_a_rollback_needs_no_force(ns):
    def release(version, setting):
        ns.kubectl("apply", "--server-side", "-f", "-", input=dc(env={"RELEASE": setting}))
        ns.wait_complete("web", version)

    release(1, "good")
    release(2, "bad")
    ns.rollkeeper("rollback", "web")
    ns.wait_complete("web", 3)
    release(4, "fixed")


def test_pods_that_crash_after_completion_give_way_and_a_wait_hears_of_it(bare_ns):
    ns, controller = bare_ns, bare_ns.start_controller("--probation-seconds=600")
    good, _ = two_releases(ns)
    waiting = ns.rollkeeper("status", "web", "--wait", "--through-probation", background=True)
    assert any("Probation: web-2" in line for line in waiting.stdout)
    assert status(ns)["probation"]["fallback"] == 1
    assert "web-2 is on probation" in ns.rollkeeper("history", "web").stdout
    assert controller.metrics().total("rollkeeper_revisions_on_probation") == 1

    for pod in ns.pods("web", 2):
        ns.set_behavior(pod, "crash")
    # The wait may see the crashed pods before the controller's verdict on them.
    assert waiting.wait() == 3 and "CrashLoopBackOff" in waiting.stderr.read()
    ns.wait_condition("web", "Stalled", containing="crashed on probation")
    eventually(lambda: serving(ns), equals=[good] * 2)
    assert ns.rollkeeper("status", "web", "--wait", check=False).returncode == 3
    assert (status(ns)["cause"], ns.phases()) == ("crash_loop", {1: "Complete", 2: "Failed"})
    eventually(lambda: ns.events("web", reason="ProbationFailed"))
    assert controller.metrics().total("rollkeeper_probations_total", event="failed") == 1

    ns.create(policy("web", probationSeconds=1))
    ns.push()
    ns.rollkeeper("status", "web", "--wait", "--through-probation", "--revision=3")
    assert status(ns)["revisions"][-1]["probation"] == "Passed"
    eventually(lambda: ns.events("web", reason="ProbationPassed"))


def test_a_wait_does_not_succeed_while_no_pod_is_available(ns):
    ns.create(dc())
    ns.wait_complete("web", 1)
    ns.set_behavior(ns.pods()[0], "crash")
    ns.wait_condition("web", "Available", status="False")
    waited = ns.rollkeeper("status", "web", "--wait", check=False)
    assert waited.returncode == 3 and "none of its 1 pods is available: CrashLoopBackOff" in waited.stderr


def test_the_previous_manifest_takes_a_cut_over_back_at_once(ns):
    ns.create(service("web"))
    ns.create(policy("web", cutover={"services": ["web"], "keepOldSeconds": 600, "approval": True}))
    ns.oc("apply", "-f", "-", input=dc(replicas=2))
    ns.wait_complete("web", 1)
    good_pods = {pod["metadata"]["uid"] for pod in ns.pods()}
    ns.oc("apply", "-f", "-", input=dc(replicas=2, env={"BUG": "1"}))
    ns.wait_condition("web", "Progressing", containing="approval")
    ns.rollkeeper("promote", "web")
    eventually(lambda: ns.get("service", "web")["spec"]["selector"]["deployment"], equals="web-2")

    ns.oc("apply", "-f", "-", input=dc(replicas=2))
    eventually(lambda: ns.get("service", "web")["spec"]["selector"]["deployment"], equals="web-3")
    assert ns.phases() == {1: "Complete", 2: "Failed", 3: "Running"}
    assert good_pods == {pod["metadata"]["uid"] for pod in ns.pods("web", 1)}
    pins = eventually(lambda: [event["message"] for event in ns.events("web", reason="ServiceSwitched")])
    assert 'Pointed Service web at "web-1"' in pins


def test_a_rollback_runs_under_an_invalid_policy_which_every_tool_shows(ns):
    good, _ = two_releases(ns)
    ns.create(policy("web", stepz=[]))
    ns.wait_condition("web", "PolicyValid", status="False")
    assert "stepz" in ns.rollkeeper("status", "web").stdout
    assert "stepz" in ns.rollkeeper("doctor", "-n", ns.name, check=False).stdout
    for refused in (
        ns.rollkeeper("rollout", "web", check=False),
        ns.oc("rollout", "latest", "web", check=False),
    ):
        assert refused.returncode == 1 and "stepz" in refused.stderr
    ns.rollkeeper("rollback", "web")
    assert image_of(ns.wait_complete("web", 3)) == good


def test_a_paused_dc_rolls_back_stays_paused_and_ships_no_waiting_push(ns):
    good, _ = two_releases(ns)
    ns.rollkeeper("pause", "web")
    ns.push()
    ns.wait_condition("web", "Progressing", reason="DeploymentConfigPaused")
    ns.rollkeeper("rollback", "web")
    assert image_of(ns.wait_complete("web", 3)) == good
    assert ns.settle()["spec"]["paused"]
    ns.rollkeeper("resume", "web")
    assert ns.settle()["status"]["latestVersion"] == 3


@pytest.mark.parametrize(("surge", "sizes"), [(1, {1: 1, 2: 1}), (0, {1: 1, 2: 0})])
def test_the_same_template_again_passes_the_gates_and_leaves_the_only_pod(ns, surge, sizes):
    ns.create(policy("web", steps=APPROVAL))
    ns.create(dc(params={"maxSurge": surge, "maxUnavailable": 1 - surge}))
    ns.wait_complete("web", 1)
    ns.rollkeeper("rollout", "web", "--again")
    ns.wait_condition("web", "Progressing", containing="waiting for approval")
    assert ns.sizes() == sizes
    ns.rollkeeper("promote", "web")
    ns.wait_complete("web", 2)
