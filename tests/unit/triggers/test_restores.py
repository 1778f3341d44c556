"""A backup tool's restore, one object at a time, with the real reconciler on the model cluster."""

import copy
import itertools

import pytest

from apis import names, reasons
from apis.core import Phase
from rollkeeper.manifests import exported
from tests.unit.controller.rollouts import model
from tests.unit.controller.rollouts.model import progressing, run_until_quiet, state, view
from tests.unit.controller.rollouts.rig import Controller, deployed
from tests.unit.sample_manifests import config
from triggers import requests, restores

HOOK = {"failurePolicy": "Abort", "execNewPod": {"containerName": "app", "command": ["migrate"]}}


def release(cluster, controller, quality="good"):
    model.push(cluster, quality)
    run_until_quiet(cluster, controller)
    cluster.now += 601
    run_until_quiet(cluster, controller)


def three_releases(cluster, controller):
    release(cluster, controller)
    release(cluster, controller)


def a_rollback(cluster, controller):
    release(cluster, controller)
    model.roll_back(cluster)
    run_until_quiet(cluster, controller)


def a_failure(cluster, controller):
    release(cluster, controller)
    release(cluster, controller, "broken")


def paused_with_an_edit(cluster, controller):
    three_releases(cluster, controller)
    model.edit_spec(cluster, paused=True)
    model.edit_container(cluster, workingDir="/new")
    run_until_quiet(cluster, controller)


def scaled_to_zero(cluster, controller):
    three_releases(cluster, controller)
    model.edit_spec(cluster, replicas=0)
    run_until_quiet(cluster, controller)


class Target:
    """An empty cluster, in which the controller has its turn after each object."""

    def __init__(self, history):
        self.source, controller = deployed(pre=HOOK)
        history(self.source, controller)
        self.cluster = model.Cluster()
        self.cluster.now = self.source.now + 86400
        for _ in range(1000):  # No UID of the source's.
            self.cluster.version()
        self.controller = Controller(self.cluster)

    def restore(self, kind, name, *, status=False):
        obj = copy.deepcopy(self.source[kind][name])
        obj["metadata"].pop("ownerReferences", None)
        obj["metadata"].setdefault("labels", {})[restores.RESTORE_LABEL] = "monday"
        self.cluster.create(kind, {key: value for key, value in obj.items() if status or key != "status"})
        return self.after(restores.QUIET_SECONDS - 1)

    def restore_all(self, order=(1, 2, 3), *, status=False):
        self.restore("dc", "web", status=status)
        # Until its status is restored, a stream's sources may say anything.
        model.push(self.cluster, "unpromoted")
        self.after(3600)
        self.cluster.edit(
            "stream", "web", lambda it: it.update(status=self.source["stream"]["web"]["status"])
        )
        for version in order:
            self.restore("rc", f"web-{version}")

    def after(self, seconds):
        run_until_quiet(self.cluster, self.controller)
        self.cluster.now += seconds
        return run_until_quiet(self.cluster, self.controller)


@pytest.mark.parametrize("status", [False, True], ids=["without status", "with status"])
@pytest.mark.parametrize(
    "history", [three_releases, a_rollback, a_failure, paused_with_an_edit, scaled_to_zero]
)
def test_in_whatever_order_the_revisions_arrive_nothing_starts(history, status):
    for order in itertools.permutations((1, 2, 3)):
        target = Target(history)
        target.restore_all(order, status=status)
        target.after(3600)
        source, cluster = target.source, target.cluster
        assert state(cluster) == state(source)
        assert progressing(cluster).reason == progressing(source).reason
        assert cluster["dc"]["web"]["spec"] == source["dc"]["web"]["spec"]
        assert [write for write in target.controller.writes if write[0] != "PATCH"] == []
        serving = {name for name, rc in source["rc"].items() if rc["spec"]["replicas"]}
        assert {model.owner_of(pod) for pod, _ in cluster.events["pod"]} == serving


def test_a_rollout_at_a_gate_stays_there_if_it_arrives_before_the_good_revision():
    def at_a_gate(cluster, controller):
        release(cluster, controller)
        spec = {"steps": [{"percent": 30, "approval": True}]}
        cluster.create("policy", {"metadata": {"name": "web", "namespace": "shop"}, "spec": spec})
        release(cluster, controller)

    target = Target(at_a_gate)
    target.cluster.now = target.source.now
    target.restore("dc", "web")
    target.restore("stream", "web", status=True)
    for version in (3, 1, 2):
        target.restore("rc", f"web-{version}")
    target.after(60)
    assert state(target.cluster) == state(target.source)
    assert view(target.cluster, "dc").status.rollout.hold == "approval"


def test_a_push_during_the_restore_rolls_out_when_that_is_over():
    target = Target(three_releases)
    target.restore_all()
    image = model.push(target.cluster)
    assert target.after(0).until == target.cluster.now + 1
    assert "being restored" in progressing(target.cluster).message
    target.after(1)
    assert model.image_of(target.cluster["rc"]["web-4"]) == image


def test_the_release_stays_if_its_tag_is_not_restored():
    target = Target(a_rollback)
    target.restore("dc", "web")
    target.restore("stream", "web")
    for version in (1, 2, 3):
        target.restore("rc", f"web-{version}")
    target.after(3600)
    assert (state(target.cluster), progressing(target.cluster).reason) == (
        state(target.source),
        reasons.COMPLETE,
    )


def remove_the_label(cluster):
    cluster.edit("dc", "web", lambda dc: dc["metadata"]["labels"].clear())


def ask_for_a_rollout(cluster):
    model.edit_spec(cluster, rolloutRequest=requests.request_body(view(cluster, "dc"), latest=True))


@pytest.mark.parametrize("way_out", [remove_the_label, ask_for_a_rollout])
def test_with_no_revision_to_come_it_says_so_and_a_person_decides(way_out):
    target = Target(three_releases)
    target.restore("dc", "web")
    target.restore("stream", "web", status=True)
    target.after(86400)
    waiting = progressing(target.cluster)
    assert (waiting.reason, "remove that label" in waiting.message) == (reasons.RESTORING, True)
    way_out(target.cluster)
    target.after(0)
    model.push(target.cluster)
    target.after(0)
    assert state(target.cluster) == [(Phase.COMPLETE, 0), (Phase.COMPLETE, 3)]


def test_a_hold_follows_a_restore_into_another_namespace():
    target = Target(a_rollback)
    for obj in (*target.source["dc"].values(), *target.source["rc"].values()):
        annotations = obj["metadata"]["annotations"]
        for key in annotations.keys() & {names.SNAPSHOT, names.REJECTED_IMAGES}:
            moved = annotations[key].replace('"shop/web:', '"old/web:')
            annotations[key] = moved.replace('"namespace":"shop"', '"namespace":"old"')
    target.restore_all()
    target.after(3600)
    assert state(target.cluster) == state(target.source)
    assert list(requests.rejected_images(view(target.cluster, "dc").metadata)) == [str(model.TAG)]


def test_a_manifest_made_from_a_restored_config_starts_afresh():
    manifest = config(metadata__labels={restores.RESTORE_LABEL: "monday", "app": "web"})
    exported.strip(manifest, pytest.fail)
    assert manifest["metadata"]["labels"] == {"app": "web"}
