"""Rehearsals before Recreate, on the model cluster."""

import pytest

from apis import names
from apis.core import Phase
from strategies import rehearsalpod
from tests.unit.controller.rollouts import model
from tests.unit.controller.rollouts.model import progressing, run_until_quiet, state
from tests.unit.controller.rollouts.rig import deployed

COMPLETE, RUNNING, FAILED = Phase.COMPLETE, Phase.RUNNING, Phase.FAILED
WAITS, DONE = [(COMPLETE, 3), (RUNNING, 0)], [(COMPLETE, 0), (COMPLETE, 3)]
HOOK = {"failurePolicy": "Abort", "execNewPod": {"command": ["migrate"]}}
SETTINGS = [{"configMapRef": {"name": "settings"}}]


def rehearsals(controller):
    return [name for method, kind, name in controller.requests if (method, kind) == ("POST", "rehearsal")]


def test_the_old_pods_serve_and_follow_a_scale_until_the_rollout_fails():
    cluster, controller = deployed(strategy="Recreate")
    pods = set(cluster["pod"])
    image = model.push(cluster, "missing")
    run_until_quiet(cluster, controller)
    assert state(cluster) == WAITS
    assert f"rehearsal: ImagePullBackOff, cannot pull {image}" in progressing(cluster).message
    model.edit_spec(cluster, replicas=4)
    run_until_quiet(cluster, controller)
    assert state(cluster) == [(COMPLETE, 4), (RUNNING, 0)]
    cluster.now += 600
    run_until_quiet(cluster, controller)
    assert state(cluster) == [(COMPLETE, 4), (FAILED, 0)]
    assert pods < set(cluster["pod"]) and not cluster["rehearsal"]


def test_it_goes_on_when_the_config_map_arrives_and_survives_the_loss_of_its_pod():
    cluster, controller = deployed(strategy="Recreate")
    cluster.vanished = {"settings"}
    model.edit_container(cluster, envFrom=SETTINGS)
    run_until_quiet(cluster, controller)
    cluster.delete("rehearsal", "web-2-rehearsal")
    run_until_quiet(cluster, controller)
    assert state(cluster) == WAITS
    cluster.vanished = set()
    run_until_quiet(cluster, controller)
    assert (state(cluster), cluster["rehearsal"]) == (DONE, {})


@pytest.mark.parametrize(("sources", "expected"), [([], []), (SETTINGS, ["web-3-rehearsal"])])
def test_a_new_variable_needs_none_unless_something_may_have_vanished(sources, expected):
    cluster, controller = deployed(strategy="Recreate")
    for value in "12":
        controller.requests.clear()
        model.edit_container(cluster, envFrom=sources, env=[{"name": "A", "value": value}])
        run_until_quiet(cluster, controller)
    assert (state(cluster)[-1], rehearsals(controller)) == ((COMPLETE, 3), expected)


@pytest.mark.parametrize(
    ("flag", "policy", "expected"), [(False, None, False), (True, False, False), (False, True, True)]
)
def test_a_policy_overrides_the_flag(flag, policy, expected):
    cluster, controller = deployed({"rehearse": flag}, strategy="Recreate")
    if policy is not None:
        cluster.create("policy", {"metadata": {"name": "web"}, "spec": {"rehearse": policy}})
    model.push(cluster)
    run_until_quiet(cluster, controller)
    assert (state(cluster), bool(rehearsals(controller))) == (DONE, expected)


REFUSALS = {
    "exceeded quota: pods": DONE,
    "minimum cpu usage per Container is 200m": DONE,
    "a webhook wants probes": DONE,
    'error looking up service account shop/typo: serviceaccount "typo" not found': WAITS,
    'violates PodSecurity "restricted:latest"': WAITS,
}


@pytest.mark.parametrize(("refusal", "expected"), REFUSALS.items())
def test_a_refusal_stops_the_rollout_only_if_the_real_pods_would_get_it_too(refusal, expected):
    cluster, controller = deployed(strategy="Recreate")
    controller.refused, controller.refusal = {"rehearsal"}, refusal
    model.push(cluster)
    run_until_quiet(cluster, controller)
    assert state(cluster) == expected
    reason = "RehearsalSkipped" if expected is DONE else "RolloutStuck"
    assert any(said == reason and refusal in message for said, message in controller.events)


@pytest.mark.parametrize(("selector", "expected"), [({}, DONE), ({"zone": "typo"}, WAITS)])
def test_no_room_on_any_node_counts_only_if_the_placement_is_new(selector, expected):
    cluster, controller = deployed(strategy="Recreate")
    cluster.edit("dc", "web", lambda dc: dc["spec"]["template"]["spec"].update(nodeSelector=selector))
    model.push(cluster)
    controller.restart()
    controller.run()
    status = {"conditions": [{"type": "PodScheduled", "status": "False"}]}
    cluster.edit("rehearsal", "web-2-rehearsal", lambda pod: pod.update(status=status))
    controller.restart()
    controller.run()
    assert (state(cluster)[0] == (COMPLETE, 3)) == (expected is WAITS)


def test_the_way_back_keeps_the_new_pods_while_the_old_ones_cannot_start():
    cluster, controller = deployed(strategy="Recreate", post=HOOK)
    for sources, jobs in ((SETTINGS, True), ([], False)):
        model.edit_container(cluster, envFrom=sources)
        run_until_quiet(cluster, controller, jobs=jobs)
    cluster.vanished = {"settings"}
    model.annotate(cluster, "web-3", {names.CANCELLED: "true"})
    run_until_quiet(cluster, controller)
    assert state(cluster)[1:] == [(COMPLETE, 0), (FAILED, 3)]
    assert '"web-2" cannot return yet, CreateContainerConfigError' in progressing(cluster).message
    model.edit_spec(cluster, replicas=2)
    run_until_quiet(cluster, controller)
    assert state(cluster)[1:] == [(COMPLETE, 0), (FAILED, 2)]
    cluster.vanished = set()
    run_until_quiet(cluster, controller)
    assert (state(cluster)[1:], cluster["rehearsal"]) == ([(COMPLETE, 2), (FAILED, 0)], {})


ERRORS = {
    f"executable file `{rehearsalpod.COMMAND}` not found": False,
    "open executable: Not a directory": False,
    "mount callback failed: no users found": True,
}


@pytest.mark.parametrize(("message", "blocks"), ERRORS.items())
def test_a_container_that_is_not_created_proves_something_only_if_its_command_is_why(message, blocks):
    cluster, controller = deployed(strategy="Recreate")
    model.push(cluster)
    controller.restart()
    controller.run()
    waiting = {"reason": "CreateContainerError", "message": message}
    cluster.report("rehearsal", cluster["rehearsal"]["web-2-rehearsal"], {"waiting": waiting})
    controller.restart()
    controller.run()
    assert (state(cluster) == WAITS) == blocks


def test_the_good_revision_returns_while_the_fix_of_a_broken_release_fails_its_rehearsal():
    cluster, controller = deployed(strategy="Recreate")
    for quality in ("broken", "missing"):
        model.push(cluster, quality)
        run_until_quiet(cluster, controller)
    assert state(cluster) == [(COMPLETE, 3), (FAILED, 0), (RUNNING, 0)]


@pytest.mark.parametrize(("driver", "kept"), [("secrets-store.csi.k8s.io", True), ("disk.example", False)])
def test_it_mounts_the_volume_that_makes_a_secret(driver, kept):
    volumes = [{"name": "keys", "csi": {"driver": driver}}]
    assert bool(rehearsalpod.proof({"spec": {"volumes": volumes}})["volumes"]) == kept
