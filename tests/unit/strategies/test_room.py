"""RCs whose snapshot leaves their annotations little room."""

import pytest

from apis import names, reasons, snapshot
from apis.core import Phase
from strategies.progress import Progress
from tests.unit.controller.rollouts import model
from tests.unit.controller.rollouts.model import progressing, revisions, run_until_quiet, state
from tests.unit.controller.rollouts.rig import deployed


def fill(cluster, name, leaving):
    annotations = cluster["rc"][name]["metadata"]["annotations"]
    room = snapshot.MAX_ANNOTATION_BYTES - snapshot.annotation_bytes(annotations)
    model.annotate(cluster, name, {names.SNAPSHOT: annotations[names.SNAPSHOT] + " " * (room - leaving)})


def test_a_template_past_the_limit_is_refused_and_the_next_one_rolls_out():
    cluster, controller = deployed()
    model.edit_container(cluster, env=[{"name": "BIG", "value": "x" * 250_000}])
    model.edit_spec(cluster, replicas=4)
    run_until_quiet(cluster, controller)
    assert state(cluster) == [(Phase.COMPLETE, 4)]
    assert progressing(cluster).reason == reasons.CREATE_ERROR and "ConfigMap" in progressing(cluster).message
    model.edit_container(cluster, env=[{"name": "BIG", "value": "x" * 240_000}])
    run_until_quiet(cluster, controller)
    assert state(cluster) == [(Phase.COMPLETE, 0), (Phase.COMPLETE, 4)]


@pytest.mark.parametrize("leaving", [0, 1, 60, 300, 600, 2000])
def test_a_rollout_with_no_room_ends_and_the_good_revision_follows_a_scale(leaving):
    cluster, controller = deployed()
    model.push(cluster, "broken")
    run_until_quiet(cluster, controller)
    fill(cluster, "web-2", leaving)
    model.edit_spec(cluster, replicas=5)
    for _ in range(2):
        run_until_quiet(cluster, controller)
        cluster.now += 600
    assert (state(cluster), controller.errors) == ([(Phase.COMPLETE, 5), (Phase.FAILED, 0)], [])
    assert Progress.of(revisions(cluster)[1]).failure


@pytest.mark.parametrize("leaving", [0, 60])
def test_a_complete_rc_with_no_room_can_be_replaced_and_rejected(leaving):
    cluster, controller = deployed()
    fill(cluster, "web-1", leaving)
    model.push(cluster)
    run_until_quiet(cluster, controller)
    fill(cluster, "web-2", leaving)
    model.roll_back(cluster)
    run_until_quiet(cluster, controller)
    assert state(cluster) == [(Phase.COMPLETE, 0), (Phase.COMPLETE, 0), (Phase.COMPLETE, 3)]
    assert revisions(cluster)[1].rejected and not controller.errors
