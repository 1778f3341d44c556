"""Probation, on the model cluster."""

import pytest

from apis import names
from apis.core import Phase
from apis.meta import format_time
from controller.summary import report
from controller.summary.observation import Observation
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
    for seconds, verdict in ((5, ["OnProbation"]), (55, [])):
        assert run_until_quiet(cluster, controller).until == cluster.now + seconds
        assert [c.reason for c in view(cluster, "dc").status.conditions if c.type == "Reconciling"] == verdict
        cluster.now += seconds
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
    cluster.now += 10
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


def available(cluster):
    return [revision.available for revision in revisions(cluster)]


NEXT_ROLLOUTS = {
    "is broken": ({}, None, "broken", 3),
    "is in its hook": ({"pre": HOOK}, None, "good", 4),
    "fails its rehearsal": ({"strategy": "Recreate"}, None, "missing", 4),
    "is in Recreate's hook": ({"strategy": "Recreate", "pre": HOOK}, None, "good", 4),
    "holds at a step": ({}, {"steps": [{"percent": 25, "approval": True}]}, "good", 3),
    "awaits its cut-over": ({}, {"cutover": {"services": ["live"], "approval": True}}, "good", 4),
}


@pytest.mark.parametrize(("options", "policy", "quality", "pods"), NEXT_ROLLOUTS.values(), ids=NEXT_ROLLOUTS)
def test_the_good_revision_returns_during_the_next_rollout(options, policy, quality, pods):
    cluster, controller = on_probation(**options)
    cluster.create("service", {"metadata": {"name": "live"}, "spec": {"selector": {"app": "web"}}})
    if policy:
        cluster.create("policy", {"metadata": {"name": "web"}, "spec": policy})
    model.push(cluster, quality)
    run_until_quiet(cluster, controller, jobs=False)
    phases = [phase for phase, _ in crash(cluster, controller, jobs=False)]
    assert (phases, available(cluster)[:2]) == ([COMPLETE, FAILED, Phase.RUNNING], [pods, 0])
    assert model.pinned(cluster, "live") in (None, "web-1")


SHAPES = {
    "Rolling": {"replicas": 4},
    "one replica": {"replicas": 1},
    "room for one pod": {"replicas": 1, "maxSurge": 0, "maxUnavailable": 1},
    "Recreate": {"replicas": 2, "strategy": "Recreate"},
}


@pytest.mark.parametrize("options", SHAPES.values(), ids=SHAPES)
def test_a_passing_crash_is_no_lasting_outage_when_the_good_revision_cannot_run(options):
    cluster, controller = deployed(**options)
    for name in ("old", "new"):
        cluster.now += 60
        model.edit_container(cluster, envFrom=[{"configMapRef": {"name": name}}])
        run_until_quiet(cluster, controller)
    cluster.vanished = {"old"}
    crash(cluster, controller, name="web-3")
    cluster.now += 86400
    run_until_quiet(cluster, controller)
    assert (state(cluster)[-1][0], available(cluster)) == (FAILED, [0, 0, options["replicas"]])
    facts = report.of(Observation(view(cluster, "dc"), tuple(revisions(cluster))), cluster.now)
    assert facts.warnings[0].startswith('"web-2" cannot return yet')
    cluster.vanished = set()
    run_until_quiet(cluster, controller)
    assert state(cluster)[1:] == [(COMPLETE, options["replicas"]), (FAILED, 0)]


@pytest.mark.parametrize("before", [0, 1])
def test_a_release_that_adds_replicas_may_restart_while_it_has_taken_no_pod_away(before):
    cluster, controller = deployed(replicas=before)
    model.edit_spec(cluster, replicas=3)
    model.push(cluster)
    controller.restart()
    controller.run()
    cluster.sync_rcs()
    assert crash(cluster, controller, 2) == [(COMPLETE, 0), (COMPLETE, 3)]


def scale(cluster, controller, replicas, seconds=0):
    model.edit_spec(cluster, replicas=replicas)
    run_until_quiet(cluster, controller)
    cluster.now += seconds
    run_until_quiet(cluster, controller)
    return state(cluster)


@pytest.mark.parametrize("strategy", ["Rolling", "Recreate"])
def test_a_scale_to_0_does_not_complete_a_stuck_rollout(strategy):
    cluster, controller = deployed(strategy=strategy)
    model.push(cluster, "missing")
    run_until_quiet(cluster, controller)
    scale(cluster, controller, 0)
    assert scale(cluster, controller, 4) == BACK
    assert "scaled to 0 while stuck: ImagePullBackOff" in progressing(cluster).message


def test_a_probation_waits_for_pods():
    cluster, controller = on_probation()
    scale(cluster, controller, 0, 3600)
    scale(cluster, controller, 4, 59)
    assert crash(cluster, controller) == BACK


@pytest.mark.parametrize(("quality", "expected"), [("good", STAYS), ("missing", BACK), ("broken", BACK)])
def test_a_release_at_0_replicas_is_judged_by_its_first_pods(quality, expected):
    cluster, controller = deployed(replicas=0)
    model.push(cluster, quality)
    assert scale(cluster, controller, 0, 3600) == [(COMPLETE, 0), (COMPLETE, 0)]
    assert scale(cluster, controller, 4, 599) == STAYS
    assert scale(cluster, controller, 4, 1) == expected
