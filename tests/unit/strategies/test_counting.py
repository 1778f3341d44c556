"""New pods count before their RC reports them, and are then as safe as any. Through the real reconciler."""

import pytest

from apis import names
from apis.core import Phase
from apis.meta import find_condition
from controller.rollouts.caches import JUST_READY_SECONDS
from tests.unit.controller.rollouts import model, rig
from tests.unit.controller.rollouts.test_guard import Guarded


def with_a_ready_pod(prepare=lambda cluster: None, **options):
    """`web-2` has one Ready pod beside the three of `web-1`. The caches know, but its status does not."""
    cluster, controller = rig.deployed(**options)
    prepare(cluster)
    model.push(cluster)
    controller.restart()
    controller.run()
    cluster.sync_rcs()
    cluster.sync_rcs()
    cluster.start_pods()
    catch_up(controller)
    assert model.revisions(cluster)[-1].status.ready_replicas == 0
    return cluster, controller


def catch_up(controller, kinds=model.KINDS):
    for kind in kinds:
        controller.catch_up(kind)


def sizes(cluster):
    return [size for _, size in model.state(cluster)]


def test_an_old_pod_goes_as_soon_as_a_new_one_is_ready():
    cluster, controller = with_a_ready_pod()
    controller.run()
    assert sizes(cluster) == [2, 2]
    assert ("GET", "pod", "") not in controller.requests


def test_the_config_stays_available_while_only_the_old_rc_has_reported():
    cluster, controller = with_a_ready_pod()
    controller.run()
    cluster.edit("rc", "web-1", lambda rc: rc["status"].update(readyReplicas=2, availableReplicas=2))
    cluster.now += 1.5
    catch_up(controller)
    controller.run()
    status = model.view(cluster, "dc").status
    assert (status.available_replicas, find_condition(status.conditions, "Available").status) == (3, "True")


def test_min_ready_seconds_are_left_to_kubernetes():
    cluster, controller = with_a_ready_pod(lambda cluster: model.edit_spec(cluster, minReadySeconds=5))
    controller.run()
    assert sizes(cluster) == [3, 1]


def test_a_pod_that_has_restarted_waits_for_its_rc():
    cluster, controller = with_a_ready_pod()
    restarted = [{"name": "app", "restartCount": 1, "state": {}}]
    name = cluster.pods_of("web-2")[0]["metadata"]["name"]
    cluster.edit("pod", name, lambda pod: pod["status"].update(containerStatuses=restarted))
    catch_up(controller)
    controller.run()
    assert sizes(cluster) == [3, 1]


@pytest.mark.parametrize("evidence", ["the RC reports the loss", "the pod watch is silent"])
def test_a_stale_pod_cache_keeps_no_crashed_pod_counting(evidence):
    cluster, controller = with_a_ready_pod()
    if evidence == "the RC reports the loss":
        cluster.sync_rcs()
    else:
        cluster.now += JUST_READY_SECONDS
    cluster.crash(cluster.pods_of("web-2")[0])
    cluster.sync_rcs()
    catch_up(controller, ["rc"])
    controller.run()
    assert sizes(cluster) == [3, 1]


def cancel(cluster):
    model.annotate(cluster, "web-2", {names.CANCELLED: "true"})


@pytest.mark.parametrize("restart", [False, True], ids=["same process", "after a restart"])
@pytest.mark.parametrize("interruption", [cancel, model.push], ids=["cancelled", "superseded"])
def test_a_counted_pod_stays_until_its_rc_has_reported_it(interruption, restart):
    cluster, controller = with_a_ready_pod()
    controller.run()
    interruption(cluster)
    controller.restart() if restart else catch_up(controller)
    assert controller.run().message == "waiting for web-2 to report its ready pods"
    assert model.state(cluster)[:2] == [(Phase.COMPLETE, 2), (Phase.FAILED, 2)]

    def keeps_the_floor(*_):
        assert sum(map(cluster.available, cluster["rc"].values())) >= 3

    cluster.on_change = keeps_the_floor
    model.run_until_quiet(cluster, controller)
    assert sorted(sizes(cluster))[-2:] == [0, 3]


def test_a_stale_pod_cache_does_not_hold_up_the_way_back():
    cluster, controller = with_a_ready_pod()
    cluster.crash(cluster.pods_of("web-2")[0])
    cancel(cluster)
    catch_up(controller, ["rc"])
    controller.run()
    assert sizes(cluster) == [3, 0]


def test_a_new_leader_whose_pod_cache_is_behind_keeps_a_counted_pod():
    cluster, leader = rig.deployed()
    model.push(cluster)
    leader.restart()
    leader.run()
    cluster.sync_rcs()
    cluster.sync_rcs()
    standby = rig.Controller(cluster)
    cluster.start_pods()
    catch_up(leader)
    leader.run()
    cancel(cluster)
    catch_up(standby, [kind for kind in model.KINDS if kind != "pod"])
    standby.run()
    assert sizes(cluster) == [2, 2]


def test_a_long_hold_does_not_time_out_on_a_report_that_is_late():
    world = Guarded({"steps": [{"percent": 50, "approval": True}]}, replicas=10)
    world.push()
    world.after(3600)
    cluster = world.cluster
    name = cluster.pods_of("web-2")[0]["metadata"]["name"]

    def report(conditions):
        cluster.edit("pod", name, lambda pod: pod["status"].update(conditions=conditions))

    report([])
    cluster.sync_rcs()
    model.edit_spec(cluster, replicas=4)
    report([{"type": "Ready", "status": "True"}])
    catch_up(world.controller)
    assert world.controller.run().message == "waiting for web-2 to report its ready pods"
    assert model.state(cluster)[1][0] is Phase.RUNNING
