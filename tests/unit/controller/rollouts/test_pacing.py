from collections import Counter

import msgspec
import pytest

from apis import names
from apis.core import Revision
from controller.kube.store import Store
from controller.rollouts.pacing import MOVING_SECONDS, UNSEEN_SECONDS, Pacing

WORKERS = 32


class Cluster:
    def __init__(self):
        self.now, self.version, self.waiting, self.revisions = 0.0, 0, Counter(), Store()
        self.pacing = Pacing(self.revisions, WORKERS, self.waiting.__getitem__, lambda: self.now)

    def rc(self, namespace, name="web-2", *, seen=True, phase="Running", ours=True, deleted=False):
        self.version += 1
        meta = {
            "namespace": namespace,
            "name": name,
            "uid": f"{namespace}/{name}",
            "resourceVersion": str(self.version),
            "generation": 2,
            "labels": {names.CONFIG_NAME: "web"} if ours else {},
            "annotations": {names.PHASE: phase},
        }
        rc = {"metadata": meta, "status": {"observedGeneration": 2 if seen else 1}}
        self.revisions.watched(
            "", msgspec.json.decode(msgspec.json.encode(rc), type=Revision), deleted=deleted
        )

    def unseen(self, count, **options):
        for number in range(count):
            self.rc("big", f"app{number}-2", **{"seen": False} | options)

    def workers(self, namespace="big", *, urgent=False):
        return sum(self.pacing.admits(namespace, held, urgent) for held in range(2 * WORKERS))


@pytest.mark.parametrize(("unseen", "workers"), [(0, 32), (1, 28), (7, 4), (8, 0), (100, 0)])
def test_a_lone_namespace_starts_as_much_as_the_rc_controller_takes(unseen, workers):
    cluster = Cluster()
    cluster.rc("big")
    cluster.unseen(unseen)
    assert cluster.workers() == workers
    assert cluster.workers(urgent=True) == WORKERS


@pytest.mark.parametrize("change", [{"seen": True}, {"deleted": True}, {"ours": False}])
def test_only_our_rcs_that_still_wait_count(change):
    cluster = Cluster()
    cluster.unseen(8)
    cluster.unseen(8, **change)
    assert cluster.workers() == WORKERS


def test_an_rc_controller_that_is_down_only_slows_us():
    cluster = Cluster()
    cluster.unseen(8)
    cluster.now += UNSEEN_SECONDS
    assert cluster.workers() == WORKERS


def test_one_backlog_is_not_held_against_another_namespace():
    cluster = Cluster()
    cluster.unseen(100)
    cluster.waiting["big"] = 400
    assert cluster.workers("small") == WORKERS


@pytest.mark.parametrize(("unseen", "starting", "urgent"), [(0, 2, 2), (1, 1, 2), (2, 0, 2)])
def test_a_namespace_gives_way_while_a_small_neighbour_moves(unseen, starting, urgent):
    cluster = Cluster()
    cluster.unseen(unseen)
    cluster.rc("small")
    assert (cluster.workers(), cluster.workers(urgent=True)) == (starting, urgent)
    cluster.now += MOVING_SECONDS
    assert cluster.workers(urgent=True) == WORKERS


def test_pods_that_come_and_go_between_rollouts_hold_nobody_up():
    cluster = Cluster()
    cluster.rc("small", phase="Complete")
    assert cluster.workers() == WORKERS


def test_two_namespaces_with_backlogs_share_every_worker():
    cluster = Cluster()
    for namespace in ("big", "other"):
        cluster.rc(namespace)
        cluster.waiting[namespace] = 50
    assert cluster.workers("big") == cluster.workers("other") == WORKERS
