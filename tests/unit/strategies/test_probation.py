"""Probation, on the model cluster."""

import pytest

from apis import names
from apis.core import Phase
from apis.meta import format_time
from strategies.progress import Progress
from tests.unit.controller.rollouts import model
from tests.unit.controller.rollouts.model import progressing, revisions, run_until_quiet, state, view
from tests.unit.controller.rollouts.rig import deployed

COMPLETE, FAILED = Phase.COMPLETE, Phase.FAILED
HOOK = {"failurePolicy": "Abort", "execNewPod": {"command": ["migrate"]}}


def on_probation(policy=None, jobs=True, **options):
    cluster, controller = deployed(replicas=4, **options)
    if policy:
        cluster.create("policy", {"metadata": {"name": "web"}, "spec": policy})
    model.push(cluster, "flaky")
    run_until_quiet(cluster, controller, jobs=jobs)
    return cluster, controller


def crash(cluster, controller, count=4, name="web-2", reason="Error", jobs=True):
    for pod in cluster.pods_of(name)[:count]:
        cluster.crash(pod, reason)
    run_until_quiet(cluster, controller, jobs=jobs)
    return state(cluster)


BACK, STAYS = [(COMPLETE, 4), (FAILED, 0)], [(COMPLETE, 0), (COMPLETE, 4)]
CASES = {
    "all crash": ({}, 4, "Error", BACK),
    "below the floor of 3": ({}, 2, "Error", BACK),
    "at the floor": ({}, 1, "Error", STAYS),
    "a floor of 0, and a pod left": ({"maxUnavailable": "100%"}, 3, "Error", STAYS),
    "a floor of 0, and no pod": ({"maxUnavailable": "100%"}, 4, "Error", BACK),
    "Recreate, and a pod left": ({"strategy": "Recreate"}, 3, "Error", STAYS),
    "Recreate, and no pod": ({"strategy": "Recreate"}, 4, "Error", BACK),
    "a node restarted": ({}, 4, "Unknown", STAYS),
    "off by the flag": ({"flags": {"probation_seconds": 0}}, 4, "Error", STAYS),
    "off by a policy": ({"policy": {"probationSeconds": 0}}, 4, "Error", STAYS),
    "on by a policy": (
        {"policy": {"probationSeconds": 90}, "flags": {"probation_seconds": 0}},
        4,
        "Error",
        BACK,
    ),
}


@pytest.mark.parametrize(("options", "count", "reason", "expected"), CASES.values(), ids=CASES)
def test_verdict(options, count, reason, expected):
    cluster, controller = on_probation(**options)
    cluster.now += 59
    assert crash(cluster, controller, count, reason=reason) == expected


def test_a_failure_has_its_cause_and_leaves_the_spec_alone():
    cluster, controller = on_probation()
    spec = cluster["dc"]["web"]["spec"]
    crash(cluster, controller, reason="OOMKilled")
    assert progressing(cluster).message.endswith("crashed on probation: 4 of 4 pods: OOMKilled, exit code 1")
    assert (view(cluster, "dc").status.rollout.cause, cluster["dc"]["web"]["spec"]) == ("out_of_memory", spec)


def test_once_passed_a_crash_is_the_applications_own_affair():
    cluster, controller = on_probation()
    assert run_until_quiet(cluster, controller).until == cluster.now + 60
    cluster.now += 60
    assert run_until_quiet(cluster, controller).until is None
    assert (crash(cluster, controller), Progress.of(revisions(cluster)[1]).probation) == (STAYS, "Passed")


def test_a_probation_that_no_controller_watched_is_judged_late():
    cluster, controller = on_probation()
    cluster.now += 3600
    assert crash(cluster, controller) == BACK


def test_pods_that_are_deleted_or_set_aside_do_not_count():
    cluster, controller = on_probation()
    for index, pod in enumerate(cluster.pods_of("web-2")):
        cluster.crash(pod)
        cluster.set_aside(pod) if index % 2 else cluster.delete("pod", pod["metadata"]["name"])
    run_until_quiet(cluster, controller)
    assert state(cluster) == STAYS


def test_a_crash_counts_though_the_pod_is_ready_again():
    cluster, controller = on_probation()
    for pod in cluster.pods_of("web-2"):
        running = {"running": {"startedAt": format_time(cluster.now)}}
        restarted = {"name": "app", "state": running, "lastState": {"terminated": {"exitCode": 1}}}
        cluster.edit(
            "pod", pod["metadata"]["name"], lambda p, c=restarted: p["status"].update(containerStatuses=[c])
        )
    run_until_quiet(cluster, controller)
    assert state(cluster) == BACK


def test_a_first_revision_has_none():
    cluster, controller = deployed(replicas=4)
    assert names.PROBATION not in cluster["rc"]["web-1"]["metadata"]["annotations"]
    assert crash(cluster, controller, name="web-1") == [(COMPLETE, 4)]


def test_the_history_limit_spares_the_way_back_until_it_has_passed():
    cluster, controller = deployed()
    model.edit_spec(cluster, revisionHistoryLimit=0)
    model.push(cluster)
    run_until_quiet(cluster, controller)
    assert list(cluster["rc"]) == ["web-1", "web-2"]
    cluster.now += 60
    run_until_quiet(cluster, controller)
    assert list(cluster["rc"]) == ["web-2"]


def test_a_probation_that_a_newer_release_cut_short_goes_on_when_its_revision_returns():
    cluster, controller = on_probation()
    model.push(cluster, "flaky")
    run_until_quiet(cluster, controller)
    cluster.now += 59
    assert crash(cluster, controller, name="web-3") == [(COMPLETE, 0), (COMPLETE, 4), (FAILED, 0)]
    cluster.now += 59
    run_until_quiet(cluster, controller)
    assert crash(cluster, controller) == [*BACK, (FAILED, 0)]


@pytest.mark.parametrize("strategy", ["Rolling", "Recreate"])
def test_a_crash_just_before_completion_does_not_wait_for_the_timeout(strategy):
    cluster, controller = on_probation(strategy=strategy, post=HOOK, jobs=False)
    assert state(cluster) == [(COMPLETE, 0), (Phase.RUNNING, 4)]
    assert crash(cluster, controller, jobs=False) == BACK


def test_a_crash_after_a_cut_over_switches_back_at_once():
    cluster, controller = deployed(replicas=4)
    cluster.create("service", {"metadata": {"name": "live"}, "spec": {"selector": {"app": "web"}}})
    cluster.create("policy", {"metadata": {"name": "web"}, "spec": {"cutover": {"services": ["live"]}}})
    model.push(cluster, "flaky")
    run_until_quiet(cluster, controller)
    assert (crash(cluster, controller), model.pinned(cluster, "live")) == (BACK, "web-1")
