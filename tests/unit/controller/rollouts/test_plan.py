"""The planner's order of writes, and its corners, on the model cluster."""

from apis import names, snapshot
from apis.core import Phase
from apis.meta import find_condition, format_time
from strategies.actions import Wait
from tests.unit.controller.rollouts import model
from tests.unit.controller.rollouts.model import revisions, run_until_quiet, state, view
from tests.unit.controller.rollouts.rig import Controller, deployed
from triggers import requests


def test_a_push_writes_the_spec_then_the_version_then_the_rc():
    cluster, controller = deployed()
    model.push(cluster)
    controller.restart()
    controller.requests.clear()
    while len(controller.writes) < 2:
        controller.step()
    assert find_condition(view(cluster, "dc").status.conditions, "Progressing").status == "Unknown"
    controller.run()
    assert controller.writes[:3] == [
        ("PATCH", "dc", "web"),
        ("PATCH", "dc", "web/status"),
        ("POST", "rc", "web-2"),
    ]


def test_a_restart_at_rest_asks_and_writes_nothing():
    cluster, controller = deployed()
    cluster.now += 86400
    controller.restart()
    controller.requests.clear()
    assert (controller.run(), controller.requests) == (Wait(), [])


def test_a_stale_stream_never_turns_the_image_back():
    cluster, controller = deployed()
    stale = view(cluster, "stream")
    model.push(cluster)
    run_until_quiet(cluster, controller)
    controller.caches["stream"].listed("", [stale], int(stale.metadata.resource_version))
    controller.requests.clear()
    controller.run()
    assert controller.requests == [("GET", "stream", "web")]


def test_a_config_that_lost_its_status_catches_up_and_rolls_nothing_out():
    cluster, controller = deployed()
    for _ in range(2):
        model.push(cluster)
        run_until_quiet(cluster, controller)
    cluster.edit("dc", "web", lambda dc: dc.update(status={}))
    run_until_quiet(cluster, controller)
    assert view(cluster, "dc").status.latest_version == len(revisions(cluster)) == 3


def test_with_no_good_revision_the_available_pods_stay():
    cluster = model.Cluster()
    cluster.create("dc", model.config(replicas=3))
    model.push(cluster)
    controller = Controller(cluster)
    controller.run()
    cluster.sync_rcs()
    cluster.start_pods(2)
    cluster.sync_rcs()
    cluster.now += 601
    controller.restart()
    controller.run()
    assert state(cluster) == [(Phase.FAILED, 2)]


def test_update_period_is_the_least_time_between_scale_downs():
    cluster, controller = deployed(updatePeriodSeconds=700)
    model.push(cluster)
    assert run_until_quiet(cluster, controller).until == cluster.now + 700
    assert state(cluster) == [(Phase.COMPLETE, 2), (Phase.RUNNING, 2)]
    cluster.now += 699
    run_until_quiet(cluster, controller)
    assert state(cluster) == [(Phase.COMPLETE, 2), (Phase.RUNNING, 2)]
    cluster.now += 1
    run_until_quiet(cluster, controller)
    assert state(cluster) == [(Phase.COMPLETE, 1), (Phase.RUNNING, 3)]


def test_a_damaged_snapshot_is_replaced_by_one_new_revision():
    cluster, controller = deployed()
    model.annotate(cluster, "web-1", {names.SNAPSHOT: "{not json"})
    run_until_quiet(cluster, controller)
    assert state(cluster) == [(Phase.COMPLETE, 0), (Phase.COMPLETE, 3)]


def test_a_rollback_from_a_version_whose_rc_was_refused_rolls_out_once():
    cluster, controller = deployed()
    model.push(cluster)
    controller.restart()
    while view(cluster, "dc").status.latest_version == 1:
        controller.step()
    stored, good = view(cluster, "dc"), snapshot.of(revisions(cluster)[0])
    cluster.patch("dc", "web", requests.rollback_patch(stored, snapshot.read_config(stored), good))
    run_until_quiet(cluster, controller)
    assert [(r.version, r.spec.replicas) for r in revisions(cluster)] == [(1, 0), (3, 3)]


def test_a_rollback_sticks_when_a_later_trigger_on_the_tag_has_nothing_to_restore():
    cluster, controller = deployed()
    good = model.image_of(cluster["dc"]["web"])

    def add_worker(dc):
        dc["spec"]["template"]["spec"]["containers"].append({"name": "worker", "image": " "})
        params = {"automatic": True, "containerNames": ["worker"], "from": {"name": model.TAG.name}}
        dc["spec"]["triggers"].append({"type": "ImageChange", "imageChangeParams": params})

    cluster.edit("dc", "web", add_worker)
    model.push(cluster)
    run_until_quiet(cluster, controller)
    stored, past = view(cluster, "dc"), snapshot.of(revisions(cluster)[0])
    cluster.patch("dc", "web", requests.rollback_patch(stored, snapshot.read_config(stored), past))
    run_until_quiet(cluster, controller)
    assert model.image_of(cluster["rc"]["web-3"]) == good


def test_recreate_names_the_pod_that_keeps_the_good_revision_from_returning():
    cluster, controller = deployed(strategy="Recreate")
    model.push(cluster, "broken")
    run_until_quiet(cluster, controller)
    cluster.stop_pods = lambda: None
    for seconds in (601, 10):
        cluster.now += seconds
        run_until_quiet(cluster, controller)
    assert state(cluster) == [(Phase.COMPLETE, 0), (Phase.FAILED, 0)]
    message = find_condition(view(cluster, "dc").status.conditions, "Progressing").message
    assert '"web-1" cannot return yet, waiting for old pods to stop: web-2-' in message
    del cluster.stop_pods
    run_until_quiet(cluster, controller)
    assert state(cluster) == [(Phase.COMPLETE, 3), (Phase.FAILED, 0)]
    assert "cannot return" not in find_condition(view(cluster, "dc").status.conditions, "Progressing").message


def test_a_webhook_that_rewrites_the_host_is_not_fought():
    cluster, controller = deployed()

    def to_mirror(config):
        app = config["spec"]["template"]["spec"]["containers"][0]
        app["image"] = app["image"].replace("registry.example", "mirror.example")

    cluster.on_change = lambda kind, _old, _new: kind == "dc" and cluster.edit("dc", "web", to_mirror)
    image = model.push(cluster)
    run_until_quiet(cluster, controller)
    assert state(cluster) == [(Phase.COMPLETE, 0), (Phase.COMPLETE, 3)]
    assert model.image_of(cluster["rc"]["web-2"]) == image.replace("registry.example", "mirror.example")


def test_a_pod_that_is_ready_between_crashes_takes_no_old_pod_down():
    cluster, controller = deployed()
    model.push(cluster)
    controller.restart()
    controller.run()
    cluster.sync_rcs()
    (pod,) = cluster.pods_of("web-2")
    restarted = {
        "state": {"running": {"startedAt": format_time(cluster.now)}},
        "lastState": {"terminated": {"exitCode": 1}},
    }
    cluster.edit(
        "pod", pod["metadata"]["name"], lambda obj: obj["status"].update(containerStatuses=[restarted])
    )
    run_until_quiet(cluster, controller)
    assert state(cluster) == [(Phase.COMPLETE, 3), (Phase.RUNNING, 1)]
    cluster.now += 10
    run_until_quiet(cluster, controller)
    assert state(cluster) == [(Phase.COMPLETE, 0), (Phase.COMPLETE, 3)]


def test_status_writes_keep_what_a_later_release_added():
    cluster, controller = deployed()
    theirs = {"type": "Stalled", "status": "False", "observedGeneration": 1}

    def add(dc):
        dc["status"]["conditions"].append(theirs)
        dc["status"]["probation"] = {"until": "soon"}

    cluster.edit("dc", "web", add)
    model.push(cluster)
    run_until_quiet(cluster, controller)
    status = cluster["dc"]["web"]["status"]
    assert (status["latestVersion"], status["probation"]) == (2, {"until": "soon"})
    assert theirs in status["conditions"] and "rollout" not in status


def test_a_crd_that_drops_part_of_the_status_stops_no_rollout_and_causes_no_loop():
    cluster, controller = deployed()
    store = cluster._store

    def pruning(kind, old, new):
        new.get("status", {}).pop("rollout", None)
        return store(kind, old, new)

    cluster._store = pruning
    model.push(cluster, "broken")
    run_until_quiet(cluster, controller)
    controller.requests.clear()
    controller.run()
    assert len(controller.writes) == 1 and "apply this release's CRDs" in controller.errors[-1].message
    model.push(cluster)
    run_until_quiet(cluster, controller)
    assert state(cluster)[-1] == (Phase.COMPLETE, 3)
