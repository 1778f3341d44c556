"""A record that a later release wrote costs nothing, and a damaged one at most its own rollout."""

import json

import pytest

from apis import names
from apis.core import Phase
from tests.unit.controller.rollouts import model
from tests.unit.controller.rollouts.model import annotate, revisions, run_until_quiet, state
from tests.unit.controller.rollouts.rig import deployed

HOOK = {"failurePolicy": "Abort", "execNewPod": {"command": ["migrate"]}}


def record(cluster, key=names.PROGRESS):
    return json.loads(cluster["rc"]["web-2"]["metadata"]["annotations"][key])


def edit(cluster, key=names.PROGRESS, **changes):
    annotate(cluster, "web-2", {key: json.dumps(record(cluster, key) | changes)})


def holding():
    """`web-2` has run its hook, and is 40 s into a hold of 100 s."""
    cluster, controller = deployed(replicas=4, pre=HOOK)
    cluster.create(
        "policy", {"metadata": {"name": "web"}, "spec": {"steps": [{"percent": 25, "holdSeconds": 100}]}}
    )
    model.push(cluster)
    run_until_quiet(cluster, controller)
    cluster.delete("job", "web-2-hook-pre")
    cluster.now += 40
    controller.requests.clear()
    return cluster, controller


NOVELTIES = {
    "a key": {"novelty": {"a": [1]}},
    "a hook's state": {"hooks": {"pre": {"state": "Waived", "created": True, "by": "x"}}},
    "a check's result": {"checks": {"errors": {"at": 5.0, "result": "Partial"}}},
    "a cause": {"cause": "solar_flare"},
    "a value of another type": {"rescaled": {"at": 5}},
}


@pytest.mark.parametrize("novelty", NOVELTIES.values(), ids=NOVELTIES)
def test_what_is_unknown_is_kept_and_changes_nothing(novelty):
    cluster, controller = holding()
    edit(cluster, **novelty)
    edit(cluster, names.POLICY, soakSeconds=5, steps=[{"percent": 25, "holdSeconds": 100, "new": 1}])
    cluster.now += 59
    run_until_quiet(cluster, controller)
    assert state(cluster) == [(Phase.COMPLETE, 3), (Phase.RUNNING, 1)]
    cluster.now += 1
    run_until_quiet(cluster, controller)
    assert state(cluster) == [(Phase.COMPLETE, 0), (Phase.COMPLETE, 4)]
    assert novelty.items() <= record(cluster).items()
    assert "web-2-hook-pre" not in cluster["job"]


@pytest.mark.parametrize(("succeed", "phase"), [(True, Phase.COMPLETE), (False, Phase.FAILED)])
def test_a_hook_in_an_unknown_state_is_judged_by_its_pod(succeed, phase):
    cluster, controller = deployed(pre=HOOK)
    model.push(cluster)
    run_until_quiet(cluster, controller, jobs=False)
    edit(cluster, hooks={"pre": {"state": "Starting", "created": True}})
    run_until_quiet(cluster, controller, jobs=False)
    assert state(cluster) == [(Phase.COMPLETE, 3), (Phase.RUNNING, 0)]
    cluster.finish_jobs(succeed=succeed)
    run_until_quiet(cluster, controller)
    assert revisions(cluster)[-1].phase is phase


@pytest.mark.parametrize("key", ["startedAt", "progressAt", "holdStartedAt", "releasedAt"])
@pytest.mark.parametrize("value", [1e308, "soon"])
def test_a_damaged_time_runs_no_hook_again_and_ends_no_rollout(key, value):
    cluster, controller = holding()
    edit(cluster, **{key: value})
    for _ in range(2):
        run_until_quiet(cluster, controller)
        cluster.now += 100
    assert state(cluster) == [(Phase.COMPLETE, 0), (Phase.COMPLETE, 4)]
    assert "web-2-hook-pre" not in cluster["job"]


@pytest.mark.parametrize("value", ["inf", "1e308", "nan", "-inf", "yesterday"])
def test_a_damaged_time_of_scale_down_does_not_put_the_timeout_off(value):
    cluster, controller = deployed()
    model.push(cluster, "broken")
    run_until_quiet(cluster, controller)
    annotate(cluster, "web-1", {names.SCALED_DOWN_AT: value})
    cluster.now += 600
    run_until_quiet(cluster, controller)
    assert state(cluster) == [(Phase.COMPLETE, 3), (Phase.FAILED, 0)]


@pytest.mark.parametrize("after_a_failure", [False, True])
@pytest.mark.parametrize("damage", [{names.PHASE: None}, {names.PHASE: "Proven"}, {names.VERSION: None}])
def test_the_good_revision_stays_good_without_its_phase_or_version(damage, after_a_failure):
    cluster, controller = deployed(pre=HOOK)
    if after_a_failure:
        model.push(cluster, "broken")
        run_until_quiet(cluster, controller)
        cluster.now += 600
        run_until_quiet(cluster, controller)
    annotate(cluster, "web-1", damage)
    cluster.edit("dc", "web", lambda dc: dc["spec"].update(replicas=5))
    controller.requests.clear()
    run_until_quiet(cluster, controller)
    assert state(cluster) == [(Phase.COMPLETE, 5), *[(Phase.FAILED, 0)] * after_a_failure]
    assert cluster["rc"]["web-1"]["metadata"]["annotations"][names.PHASE] == (
        damage.get(names.PHASE) or "Complete"
    )
    assert not any(kind == "job" for _, kind, _ in controller.writes)


def test_a_damaged_guard_fails_its_rollout_rather_than_pass_for_none():
    cluster, controller = holding()
    edit(cluster, names.POLICY, steps=[{"percent": 25, "holdSeconds": "long"}])
    run_until_quiet(cluster, controller)
    assert state(cluster) == [(Phase.COMPLETE, 4), (Phase.FAILED, 0)]


@pytest.mark.parametrize("gate", [-1, 2, "last"])
def test_a_damaged_count_of_gates_passes_none(gate):
    cluster, controller = holding()
    edit(cluster, gate=gate)
    run_until_quiet(cluster, controller)
    assert state(cluster) == [(Phase.COMPLETE, 3), (Phase.RUNNING, 1)]


def test_an_rc_that_a_finalizer_keeps_from_being_deleted_fails_in_the_end():
    cluster, controller = holding()
    cluster.edit("rc", "web-2", lambda rc: rc["metadata"].update(finalizers=["example.com/backup"]))
    cluster.delete("rc", "web-2")
    run_until_quiet(cluster, controller)
    assert state(cluster)[1] == (Phase.RUNNING, 1)
    cluster.now += 60
    run_until_quiet(cluster, controller)
    assert state(cluster)[0] == (Phase.COMPLETE, 4) and "example.com/backup" in record(cluster)["failure"]
