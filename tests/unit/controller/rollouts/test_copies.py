"""Tracked configuration, through the real reconciler."""

import pytest

from apis import names, snapshot
from apis.meta import find_condition
from tests.unit.controller.rollouts import model, rig
from tests.unit.controller.rollouts.model import content, progressing, put, revisions, view
from triggers import requests, tracking

HOOK = {
    "failurePolicy": "Abort",
    "execNewPod": {
        "command": ["migrate"],
        "env": [{"name": "A", "valueFrom": {"configMapKeyRef": {"name": "settings", "key": "key"}}}],
    },
}


class Scene:
    """`web-1` is complete, with a copy of the ConfigMap `settings`."""

    def __init__(self, policy=None, reference=None, value="a", **options):
        self.cluster = cluster = model.Cluster()
        cluster.create("dc", model.config(**options))
        model.edit_container(cluster, envFrom=[{"configMapRef": {"name": "settings", **(reference or {})}}])
        put(cluster, "policy", "web", spec={"trackConfig": True, **(policy or {})})
        model.push(cluster)
        self.controller = rig.Controller(cluster, track_config=True)
        if value:
            self.write(value)
        self.run()

    def write(self, value, **more):
        put(self.cluster, "configmap", "settings", data={"key": value, **more})

    def edit(self, value, **more):
        self.write(value, **more)
        self.run()

    def run(self, seconds=0):
        self.cluster.now += seconds
        while (wait := model.run_until_quiet(self.cluster, self.controller)).gathering:
            self.cluster.now = wait.until
            self.controller.run()

    def values(self):
        return "".join(
            (content(self.cluster, r.name) or {"key": "-"})["key"] for r in revisions(self.cluster)
        )

    def serving(self):
        return [content(self.cluster, r.name)["key"] for r in revisions(self.cluster) if r.spec.replicas]

    def copies(self):
        return sorted(
            obj["data"]["key"] for name, obj in self.cluster["configmap"].items() if name != "settings"
        )

    def current(self):
        return find_condition(view(self.cluster, "dc").status.conditions, "ConfigCurrent")


def test_an_edit_rolls_out_and_names_its_keys_while_the_dc_stays_as_written():
    scene = Scene(pre=HOOK)
    written = scene.cluster["dc"]["web"]["spec"]
    scene.edit("b", added="1")
    assert (scene.values(), scene.serving()) == ("ab", ["b"])
    [entry] = snapshot.of(revisions(scene.cluster)[-1]).tracked_config
    assert entry.changed == ("added", "key")
    [hook] = [pod for pod, _ in scene.cluster.events["job"] if pod["metadata"]["name"] == "web-2-hook-pre"][
        :1
    ]
    [container] = hook["spec"]["containers"]
    assert container["envFrom"][0]["configMapRef"]["name"] == entry.copy
    assert container["env"][0]["valueFrom"]["configMapKeyRef"]["name"] == entry.copy
    assert scene.cluster["dc"]["web"]["spec"] == written


def test_a_change_of_metadata_a_replacement_and_a_restart_start_nothing():
    scene = Scene()
    scene.cluster.edit("configmap", "settings", lambda obj: obj["metadata"].update(labels={"a": "b"}))
    scene.run()
    scene.cluster.delete("configmap", "settings")
    scene.run()
    scene.edit("a")
    model.push(scene.cluster)
    scene.run()
    assert (scene.values(), scene.copies()) == ("aa", ["a"])


def test_a_restart_at_rest_reads_nothing():
    scene = Scene()
    scene.controller.requests.clear()
    scene.run()
    assert scene.controller.requests == []


@pytest.mark.parametrize("config_first", [True, False])
def test_an_edit_that_arrives_with_a_template_change_makes_one_revision(config_first):
    scene = Scene()
    writes = [lambda: scene.write("b"), lambda: model.edit_container(scene.cluster, args=["new"])]
    for write in writes if config_first else reversed(writes):
        write()
        for kind in model.KINDS:
            scene.controller.catch_up(kind)
        scene.controller.run()
        scene.cluster.now += 0.9
    scene.run()
    assert scene.values() == "ab"


def test_an_edit_stops_at_the_gates_and_undoing_it_is_a_cancel():
    scene = Scene({"steps": [{"percent": 20, "approval": True}]})
    scene.edit("b")
    assert (scene.serving(), view(scene.cluster, "dc").status.rollout.hold) == (["a", "b"], "approval")
    scene.edit("a")
    assert (scene.values(), scene.serving(), scene.copies()) == ("aba", ["a"], ["a", "b"])


@pytest.mark.parametrize("limit", [3, 0])
def test_a_rollback_restores_the_content_and_holds_what_it_rejects(limit):
    scene = Scene()
    scene.edit("b")
    model.roll_back(scene.cluster)
    scene.run()
    model.edit_spec(scene.cluster, revisionHistoryLimit=limit)
    scene.cluster.edit("configmap", "settings", lambda obj: obj["metadata"].update(labels={"a": "b"}))
    model.push(scene.cluster)
    scene.run(100)
    scene.run(100)
    assert (scene.serving(), scene.current().reason) == (["a"], "RolledBack")
    assert view(scene.cluster, "dc").status.latest_version == 4
    scene.edit("c")
    assert (scene.serving(), scene.current()) == (["c"], None)
    scene.run(100)
    scene.edit("b")
    assert scene.serving() == ["b"]


def rolled_back(**options):
    scene = Scene(**options)
    scene.edit("b")
    model.roll_back(scene.cluster)
    scene.run()
    return scene


def test_rejected_content_that_comes_back_during_a_newer_edits_rollout_gives_the_restored_content():
    scene = rolled_back()
    put(
        scene.cluster,
        "policy",
        "web",
        spec={"trackConfig": True, "steps": [{"percent": 20, "approval": True}]},
    )
    scene.edit("c")
    scene.edit("b")
    assert (scene.serving(), scene.current().reason) == (["a"], "RolledBack")


def test_content_may_land_again_once_its_revert_has_been_part_of_a_good_revision():
    scene = rolled_back()
    scene.write("a")
    model.push(scene.cluster)
    scene.run()
    scene.edit("b")
    assert scene.serving() == ["b"]


def test_a_deleted_copy_that_cannot_be_made_again_is_named():
    scene = rolled_back()
    [entry] = tracking.entries_of(revisions(scene.cluster)[-1]).values()
    scene.cluster.delete("configmap", entry.copy)
    scene.run()
    assert scene.current().reason == "CopyMissing" and entry.copy in scene.current().message


def test_a_controller_that_no_longer_tracks_prunes_no_owner_of_a_copy():
    scene = Scene()
    scene.edit("b")
    scene.controller = rig.Controller(scene.cluster)
    model.roll_back(scene.cluster)
    model.edit_spec(scene.cluster, revisionHistoryLimit=0)
    scene.run()
    scene.run(100)
    assert scene.serving() == ["a"]


def test_a_manual_rollout_of_the_latest_takes_rejected_content():
    scene = Scene()
    scene.edit("b")
    model.roll_back(scene.cluster)
    scene.run()
    for latest, serving in ((False, "a"), (True, "b")):
        model.edit_spec(
            scene.cluster, rolloutRequest=requests.request_body(view(scene.cluster, "dc"), latest=latest)
        )
        scene.run()
        assert scene.serving() == [serving]
    assert scene.current() is None


def test_a_failed_probation_restores_the_content_and_does_not_try_again():
    scene = Scene()
    scene.edit("b")
    for pod in scene.cluster.pods_of("web-2"):
        scene.cluster.crash(pod)
    scene.cluster.sync_rcs()
    scene.controller.restart()
    scene.controller.run()
    scene.run()
    assert (scene.values(), scene.serving()) == ("ab", ["a"])


def test_a_new_leader_whose_cache_lags_neither_cancels_the_rollout_nor_starts_another():
    scene = Scene({"steps": [{"percent": 20, "approval": True}]})
    standby = rig.Controller(scene.cluster, track_config=True)
    scene.edit("b")
    for kind in set(model.KINDS) - {"configmap"}:
        standby.catch_up(kind)
    standby.run()
    assert [revision.phase for revision in revisions(scene.cluster)] == ["Complete", "Running"]
    assert view(scene.cluster, "dc").status.latest_version == 2


def test_a_rollback_to_a_revision_from_before_tracking_gets_the_first_copy():
    scene = Scene({"trackConfig": False})
    put(scene.cluster, "policy", "web", spec={"trackConfig": True})
    scene.run()
    scene.edit("b")
    model.roll_back(scene.cluster, to=1)
    scene.run()
    assert (len(revisions(scene.cluster)), scene.serving(), scene.current().reason) == (
        4,
        ["a"],
        "RolledBack",
    )


def test_copies_go_with_their_last_rc():
    scene = Scene()
    model.edit_spec(scene.cluster, revisionHistoryLimit=1)
    for value in "bcd":
        scene.edit(value)
        scene.run(100)
    assert (scene.values(), scene.copies()) == ("cd", ["c", "d"])


def test_a_deleted_copy_is_made_again():
    scene = Scene()
    [entry] = tracking.entries_of(revisions(scene.cluster)[0]).values()
    scene.cluster.delete("configmap", entry.copy)
    scene.run()
    assert scene.values() == "a"


def test_a_refused_copy_is_named_and_the_old_pods_serve():
    scene = Scene()
    scene.controller.refused = {"configmap"}
    scene.write("b")
    for _ in range(2):
        scene.controller.catch_up("configmap")
        scene.controller.reconcile()
        scene.cluster.now += 5
    assert progressing(scene.cluster).message == "cannot copy ConfigMap settings: denied"
    assert scene.serving() == ["a"]


def test_an_object_that_opts_out_stays_live_even_in_a_rollback():
    scene = Scene()
    scene.cluster.edit(
        "configmap", "settings", lambda obj: obj["metadata"].update(annotations={names.TRACK: "false"})
    )
    scene.run()
    scene.edit("b")
    assert scene.values() == "ab"
    model.roll_back(scene.cluster, to=1)
    scene.run()
    assert (scene.values(), scene.serving()) == ("abb", ["b"])


def test_old_pods_never_see_an_optional_object_that_came_later():
    scene = Scene(reference={"optional": True}, value=None)
    scene.edit("a")
    assert scene.values() == "-a"


@pytest.mark.parametrize(("spec", "values"), [({}, "ab"), ({"trackConfig": True, "stepz": []}, "a")])
def test_tracking_ends_with_a_rollout_but_not_by_a_typing_error(spec, values):
    scene = Scene()
    put(scene.cluster, "policy", "web", spec=spec)
    scene.edit("b")
    assert scene.values() == values


def test_with_no_automatic_trigger_an_edit_waits_for_a_person():
    scene = Scene()
    model.edit_spec(scene.cluster, triggers=[])
    scene.edit("b")
    assert (scene.values(), scene.current().reason) == ("a", "NoTrigger")


def test_the_policy_is_invalid_where_the_controller_does_not_track():
    cluster, controller = rig.deployed()
    put(cluster, "policy", "web", spec={"trackConfig": True})
    model.run_until_quiet(cluster, controller)
    assert (
        "trackConfig.enabled" in find_condition(view(cluster, "dc").status.conditions, "PolicyValid").message
    )
