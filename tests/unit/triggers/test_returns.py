"""Going back, on the model cluster: what is rejected, what is held, and what nothing may delay."""

import pytest

from apis import names, snapshot
from apis.core import Phase
from rollkeeper.errors import UserError
from tests.unit.controller.rollouts import model
from tests.unit.controller.rollouts.model import pinned, progressing, revisions, run_until_quiet, state, view
from tests.unit.controller.rollouts.rig import deployed
from triggers import requests

COMPLETE, RUNNING, FAILED = Phase.COMPLETE, Phase.RUNNING, Phase.FAILED
HOOK = {"failurePolicy": "Abort", "execNewPod": {"command": ["migrate"]}}
APPROVAL = {"steps": [{"percent": 30, "approval": True}]}
CUTOVER = {"cutover": {"services": ["live"], "keepOldSeconds": 100}}


def two_releases(**options):
    cluster, controller = deployed(**options)
    model.push(cluster)
    run_until_quiet(cluster, controller)
    return cluster, controller


def image(cluster, version):
    return model.image_of(cluster["rc"][f"web-{version}"])


def holds(cluster):
    return list(requests.rejected_images(view(cluster, "dc").metadata).values())


def guard(cluster, spec):
    cluster.create("service", {"metadata": {"name": "live"}, "spec": {"selector": {"app": "web"}}})
    cluster.create("policy", {"metadata": {"name": "web"}, "spec": spec})


def request(cluster, **fields):
    """As a merge patch, which keeps the other fields of an earlier request."""
    body = requests.request_body(view(cluster, "dc"), latest=False) | fields
    model.edit_spec(cluster, rolloutRequest=cluster["dc"]["web"]["spec"].get("rolloutRequest", {}) | body)


@pytest.mark.parametrize("strategy", ["Rolling", "Recreate"])
def test_a_push_that_fails_during_a_rollback_returns_to_what_the_rollback_wanted(strategy):
    cluster, controller = two_releases(strategy=strategy, pre=HOOK)
    model.roll_back(cluster)
    run_until_quiet(cluster, controller, jobs=False)
    model.push(cluster, "broken")
    run_until_quiet(cluster, controller)
    cluster.now += 600
    run_until_quiet(cluster, controller)
    assert state(cluster) == [(COMPLETE, 3), (COMPLETE, 0), (FAILED, 0), (FAILED, 0)]
    assert holds(cluster) == [image(cluster, 2)]
    model.roll_back(cluster)
    run_until_quiet(cluster, controller)
    assert image(cluster, 5) == image(cluster, 1)
    assert holds(cluster) == [image(cluster, 4), image(cluster, 2)]


def test_a_hold_lasts_until_a_newer_image_completes():
    cluster, controller = two_releases()
    bad = image(cluster, 2)
    model.roll_back(cluster)
    model.push(cluster, "broken")
    run_until_quiet(cluster, controller)
    assert image(cluster, 3) == image(cluster, 1)
    model.push(cluster, image=bad)
    run_until_quiet(cluster, controller)
    assert (revisions(cluster)[-1].version, holds(cluster)) == (4, [bad])
    model.push(cluster)
    run_until_quiet(cluster, controller)
    assert (state(cluster)[-1], holds(cluster)) == ((COMPLETE, 3), [])


def test_a_rollback_of_a_setting_is_remembered_without_any_hold():
    cluster, controller = deployed()
    model.edit_container(cluster, env=[{"name": "BUG", "value": "1"}])
    run_until_quiet(cluster, controller)
    request(cluster)
    run_until_quiet(cluster, controller)
    model.roll_back(cluster, to=1)
    run_until_quiet(cluster, controller)
    assert [revision.rejected for revision in revisions(cluster)] == [False, True, True, False]


def test_oc_rollout_undo_rejects_what_it_leaves():
    cluster, controller = two_releases()
    model.edit_spec(cluster, template=snapshot.template_of(revisions(cluster)[0]), triggers=[])
    request(cluster)
    run_until_quiet(cluster, controller)
    assert [revision.good for revision in revisions(cluster)] == [True, False, True]


def test_a_later_request_does_not_inherit_a_rollback():
    cluster, controller = two_releases()
    model.roll_back(cluster)
    run_until_quiet(cluster, controller)
    model.push(cluster)
    run_until_quiet(cluster, controller)
    request(cluster)
    run_until_quiet(cluster, controller)
    assert [revision.good for revision in revisions(cluster)][-2:] == [True, True]


@pytest.mark.parametrize("strategy", ["Rolling", "Recreate"])
def test_a_rejected_revision_serves_when_the_good_one_cannot_run(strategy):
    limits = {"maxSurge": 0, "maxUnavailable": "100%"} if strategy == "Rolling" else {}
    cluster, controller = deployed(strategy=strategy, **limits)
    model.edit_container(cluster, envFrom=[{"configMapRef": {"name": "old"}}])
    run_until_quiet(cluster, controller)
    model.edit_container(cluster, envFrom=[])
    run_until_quiet(cluster, controller)
    cluster.vanished = {"old"}
    model.roll_back(cluster)
    for _ in range(2):
        run_until_quiet(cluster, controller)
        cluster.now += 600
    assert state(cluster)[1:] == [(COMPLETE, 0), (COMPLETE, 3), (FAILED, 0)]
    assert revisions(cluster)[2].rejected and view(cluster, "dc").status.available_replicas == 3


def test_scaling_during_a_rollback_never_grows_the_rejected_revision():
    cluster, controller = two_releases(pre=HOOK)
    model.roll_back(cluster)
    run_until_quiet(cluster, controller, jobs=False)
    model.edit_spec(cluster, replicas=5)
    run_until_quiet(cluster, controller, jobs=False)
    assert state(cluster) == [(COMPLETE, 2), (COMPLETE, 3), (RUNNING, 0)]


def test_a_rejected_revision_keeps_its_service_until_the_rollback_switches():
    cluster, controller = two_releases()
    guard(cluster, CUTOVER)
    run_until_quiet(cluster, controller)
    pins = []
    cluster.on_change = lambda kind, *_: kind == "service" and pins.append(pinned(cluster, "live"))
    model.roll_back(cluster)
    run_until_quiet(cluster, controller)
    assert (state(cluster), pins) == ([(COMPLETE, 0), (COMPLETE, 3), (RUNNING, 3)], ["web-3"])


@pytest.mark.parametrize("paused", [False, True])
@pytest.mark.parametrize("policy", [APPROVAL, CUTOVER], ids=["canary", "cut-over"])
def test_the_good_template_applied_again_cancels_at_once(policy, paused):
    cluster, controller = deployed(pre=HOOK)
    guard(cluster, policy)
    model.edit_container(cluster, env=[{"name": "BUG", "value": "1"}])
    run_until_quiet(cluster, controller)
    model.edit_container(cluster, env=[])
    model.edit_spec(cluster, paused=paused)
    run_until_quiet(cluster, controller, jobs=False)
    assert state(cluster)[:2] == [(COMPLETE, 3), (FAILED, 0)]
    assert pinned(cluster, "live") == ("web-1" if policy is CUTOVER else None)
    model.edit_spec(cluster, paused=False)
    for _ in range(2):
        run_until_quiet(cluster, controller)
        cluster.now += 100
    assert state(cluster) == [(COMPLETE, 0), (FAILED, 0), (COMPLETE, 3)]


def test_the_running_template_again_passes_the_gates():
    cluster, controller = deployed()
    guard(cluster, APPROVAL)
    request(cluster)
    run_until_quiet(cluster, controller)
    assert "waiting for approval" in progressing(cluster).message


OBSTACLES = {
    "a pause": lambda cluster: model.edit_spec(cluster, paused=True),
    "an invalid policy": lambda cluster: guard(cluster, {"stepz": []}),
}


@pytest.mark.parametrize("obstacle", OBSTACLES.values(), ids=OBSTACLES)
def test_a_rollback_runs_and_ships_no_waiting_image(obstacle):
    cluster, controller = two_releases()
    obstacle(cluster)
    waiting = model.push(cluster)
    run_until_quiet(cluster, controller)
    model.roll_back(cluster)
    # Nor one that arrives before the controller has seen the rollback.
    model.push(cluster)
    run_until_quiet(cluster, controller)
    assert state(cluster) == [(COMPLETE, 0), (COMPLETE, 0), (COMPLETE, 3)]
    assert (image(cluster, 3), holds(cluster)) == (image(cluster, 1), [waiting, image(cluster, 2)])


def test_a_rollback_does_not_wait_for_a_tag_that_has_no_image():
    cluster, controller = two_releases()
    params = {"automatic": True, "containerNames": ["app"], "from": {"name": "web:absent"}}
    model.edit_spec(cluster, triggers=[{"type": "ImageChange", "imageChangeParams": params}])
    run_until_quiet(cluster, controller)
    model.roll_back(cluster)
    run_until_quiet(cluster, controller)
    assert (state(cluster)[-1], image(cluster, 3)) == ((COMPLETE, 3), image(cluster, 1))
    assert cluster["rc"]["web-2"]["metadata"]["annotations"][names.REJECTED_BY] == "3"


def test_a_rollback_rejects_every_revision_that_it_passes_over():
    cluster, controller = two_releases(pre=HOOK)
    model.edit_container(cluster, env=[{"name": "A", "value": "1"}])
    run_until_quiet(cluster, controller)
    model.roll_back(cluster, to=1)
    run_until_quiet(cluster, controller, jobs=False)
    model.annotate(cluster, "web-4", {names.CANCELLED: "true"})
    run_until_quiet(cluster, controller)
    assert state(cluster) == [(COMPLETE, 3), (COMPLETE, 0), (COMPLETE, 0), (FAILED, 0)]


def test_a_rollback_to_a_failed_revision_leaves_the_good_one_good():
    cluster, controller = two_releases()
    for act in (model.push, model.push, lambda *_: model.roll_back(cluster, to=3)):
        act(cluster, "broken")
        for _ in range(2):
            run_until_quiet(cluster, controller)
            cluster.now += 600
    assert state(cluster)[:2] == [(COMPLETE, 0), (COMPLETE, 3)]


def test_an_earlier_manifest_during_a_repeat_rejects_nothing():
    cluster, controller = deployed(pre=HOOK)
    model.edit_container(cluster, env=[{"name": "A", "value": "1"}])
    run_until_quiet(cluster, controller)
    request(cluster)
    run_until_quiet(cluster, controller, jobs=False)
    model.edit_container(cluster, env=[])
    run_until_quiet(cluster, controller, jobs=False)
    assert [revision.rejected for revision in revisions(cluster)] == [False] * 4


def test_under_recreate_the_good_revision_serves_during_the_hook_of_a_rollback():
    cluster, controller = deployed(strategy="Recreate", pre=HOOK)
    model.push(cluster, "broken")
    run_until_quiet(cluster, controller)
    model.roll_back(cluster)
    run_until_quiet(cluster, controller, jobs=False)
    assert state(cluster) == [(COMPLETE, 3), (FAILED, 0), (RUNNING, 0)]


def replace_the_manifest(cluster, controller):
    cluster.edit("dc", "web", lambda dc: dc["metadata"].pop("annotations"))
    model.edit_container(cluster, image=" ")


def push_one_that_fails_its_probation(cluster, controller):
    model.push(cluster, "flaky")
    run_until_quiet(cluster, controller)
    for pod in cluster.pods_of("web-4"):
        cluster.crash(pod)


@pytest.mark.parametrize("mishap", [replace_the_manifest, push_one_that_fails_its_probation])
def test_a_hold_that_the_dc_has_lost_is_put_back(mishap):
    cluster, controller = two_releases()
    bad = image(cluster, 2)
    model.roll_back(cluster)
    run_until_quiet(cluster, controller)
    mishap(cluster, controller)
    run_until_quiet(cluster, controller)
    model.push(cluster, image=bad)
    run_until_quiet(cluster, controller)
    assert (holds(cluster), [image(cluster, r.version) for r in revisions(cluster)].count(bad)) == ([bad], 1)


def test_a_hold_that_has_ended_stays_ended():
    cluster, controller = two_releases()
    bad = image(cluster, 2)
    model.roll_back(cluster)
    for pushed in (None, bad):
        model.push(cluster, image=pushed)
        run_until_quiet(cluster, controller)
    assert (holds(cluster), image(cluster, 5)) == ([], bad)


def test_a_rollback_whose_revision_would_not_fit_is_refused():
    cluster, _ = two_releases()
    cluster.edit("dc", "web", lambda dc: dc["metadata"].update(annotations={"notes": "x" * 250_000}))
    with pytest.raises(UserError, match=r"cannot roll back: .* bytes"):
        model.roll_back(cluster)
