"""The floor is a limit, not a licence."""

from apis.core import Phase
from tests.unit.controller.rollouts import model
from tests.unit.controller.rollouts.model import run_until_quiet, state
from tests.unit.controller.rollouts.rig import deployed


def test_a_scale_down_to_a_floor_of_0_keeps_the_last_good_pod():
    cluster, controller = deployed(replicas=3, maxSurge=0, maxUnavailable=1)
    model.push(cluster, "missing")
    run_until_quiet(cluster, controller)
    model.edit_spec(cluster, replicas=1)
    run_until_quiet(cluster, controller)
    assert state(cluster) == [(Phase.COMPLETE, 1), (Phase.RUNNING, 1)]


def test_a_floor_of_0_makes_room_for_pods_that_have_shown_no_fault():
    cluster, controller = deployed(replicas=1, maxSurge=0, maxUnavailable=1)
    model.push(cluster)
    run_until_quiet(cluster, controller)
    assert state(cluster) == [(Phase.COMPLETE, 0), (Phase.COMPLETE, 1)]
