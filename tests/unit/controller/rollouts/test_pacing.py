from collections import Counter

import msgspec
import pytest

from apis import names
from apis.core import Revision
from apis.deploymentconfig import StoredConfig
from controller.kube.store import Store
from controller.rollouts.pacing import BREATH_SECONDS, MOVING_SECONDS, UNSEEN_SECONDS, Pacing
from controller.rollouts.reconciler import WRITES_BEFORE_GIVING_WAY
from tests.unit.controller.rollouts import model
from tests.unit.controller.rollouts.rig import deployed

WORKERS = 32


class Cluster:
    def __init__(self):
        self.now, self.version, self.waiting, self.revisions = 0.0, 0, Counter(), Store()
        self.configs = Store()
        self.pacing = Pacing(
            self.configs, self.revisions, WORKERS, self.waiting.__getitem__, lambda: self.now
        )

    def rc(self, namespace, name="web-2", *, seen=True, phase="Running", ours=True, deleted=False):
        self.version += 1
        meta = {
            "namespace": namespace,
            "name": name,
            "uid": f"{namespace}/{name}",
            "resourceVersion": str(self.version),
            "generation": 2,
            "labels": {names.CONFIG_NAME: name[:-2]} if ours else {},
            "annotations": {names.PHASE: phase},
        }
        rc = {"metadata": meta, "status": {"observedGeneration": 2 if seen else 1}}
        self.revisions.watched(
            "", msgspec.json.decode(msgspec.json.encode(rc), type=Revision), deleted=deleted
        )

    def unseen(self, count, **options):
        for number in range(count):
            self.rc("big", f"app{number}-2", **{"seen": False} | options)

    def dc(self, namespace, generation, observed, **spec):
        self.version += 1
        meta = {"namespace": namespace, "name": "web", "uid": "u", "generation": generation}
        meta["resourceVersion"] = str(self.version)
        dc = {"metadata": meta, "spec": spec, "status": {"observedGeneration": observed}}
        self.configs.watched("", msgspec.json.decode(msgspec.json.encode(dc), type=StoredConfig))

    def workers(self, namespace="big", *, urgent=False, held=0):
        """How many it holds once it has taken all that it may."""
        while held < WORKERS and self.pacing.admits(namespace, held, urgent):
            held += 1
        return held


def beside_a_neighbour(waiting=400):
    cluster = Cluster()
    cluster.waiting["big"] = waiting
    cluster.rc("small")
    return cluster


@pytest.mark.parametrize(("unseen", "workers"), [(0, 17), (10, 7), (15, 2), (16, 0), (100, 0)])
def test_a_lone_namespace_starts_as_much_as_the_rc_controller_takes(unseen, workers):
    cluster = Cluster()
    cluster.waiting["big"] = 400
    cluster.unseen(unseen)
    assert cluster.workers() == workers
    assert cluster.workers(urgent=True) == WORKERS


def test_a_lone_namespace_whose_workers_are_slow_gets_them_all():
    cluster = Cluster()
    held = [cluster.workers()]
    while held[-1] < WORKERS and len(held) < WORKERS:
        cluster.now += BREATH_SECONDS
        held.append(cluster.workers(held=held[-1]))
    assert held == list(range(17, WORKERS + 1))


@pytest.mark.parametrize("change", [{"seen": True}, {"deleted": True}, {"ours": False}])
def test_only_our_rcs_that_still_wait_count(change):
    cluster = Cluster()
    cluster.unseen(16)
    cluster.unseen(16, **change)
    assert cluster.workers() == 17


def test_an_rc_controller_that_is_down_only_slows_us():
    cluster = Cluster()
    cluster.unseen(16)
    cluster.now += UNSEEN_SECONDS
    assert cluster.workers() == 17


def test_one_backlog_is_not_held_against_another_namespace():
    cluster = beside_a_neighbour()
    cluster.unseen(100)
    assert cluster.workers("small") == 17


@pytest.mark.parametrize("urgent", [False, True])
def test_a_namespace_goes_in_single_file_while_a_small_neighbour_moves(urgent):
    cluster = beside_a_neighbour()
    assert cluster.workers(urgent=urgent) == 1
    cluster.now += MOVING_SECONDS
    assert cluster.workers(urgent=urgent) > 16


def test_one_that_gives_way_waits_for_its_resize_to_be_seen_and_then_goes_on():
    cluster = beside_a_neighbour()
    cluster.unseen(1)
    cluster.now += BREATH_SECONDS
    assert cluster.workers(urgent=True) == 0
    cluster.unseen(1, seen=True)
    assert cluster.workers(urgent=True) == 1


def test_one_that_gives_way_pauses_after_a_status_write():
    cluster = beside_a_neighbour()
    cluster.dc("big", 2, 1)
    cluster.dc("big", 2, 2)
    assert cluster.workers() == 0
    cluster.now += BREATH_SECONDS
    assert cluster.workers() == 1


@pytest.mark.parametrize("edit", [{"template": {}}, {"rolloutRequest": {"version": 2}}])
def test_a_neighbour_counts_from_its_edit_but_not_from_a_scale(edit):
    cluster = Cluster()
    cluster.waiting["big"] = 400
    cluster.dc("small", 1, 1)
    cluster.dc("small", 2, 1, replicas=5)
    assert cluster.workers(urgent=True) == WORKERS
    cluster.dc("small", 3, 1, **edit)
    assert cluster.workers(urgent=True) == 1


def test_a_neighbour_that_never_stops_leaves_a_quarter_of_the_time():
    cluster, free = beside_a_neighbour(), 0
    for tick in range(1200):
        cluster.now = (tick + 0.5) / 20
        cluster.rc("small")
        free += cluster.workers(urgent=True) == WORKERS
    assert free == 300


def test_a_neighbour_stops_counting_once_it_is_complete():
    cluster = beside_a_neighbour()
    cluster.rc("small", phase="Complete")
    assert cluster.workers(urgent=True) == WORKERS


def test_pods_that_come_and_go_between_rollouts_hold_nobody_up():
    cluster = Cluster()
    cluster.waiting["big"] = 400
    cluster.rc("small", phase="Complete")
    assert cluster.workers(urgent=True) == WORKERS


@pytest.mark.parametrize(
    ("big", "small", "gives_way"), [(7, 0, False), (8, 0, True), (400, 50, True), (400, 51, False)]
)
def test_only_a_far_smaller_neighbour_is_given_way_to(big, small, gives_way):
    cluster = beside_a_neighbour(big)
    cluster.waiting["small"] = small
    assert cluster.pacing.admits("big", 0, True)
    cluster.unseen(1)
    assert cluster.pacing.admits("big", 0, True) != gives_way


def passes_of_a_rollout(strategy, *, gives_way):
    cluster, controller = deployed(strategy=strategy)
    controller.gives_way = gives_way
    model.push(cluster)
    model.edit_container(cluster, env=[{"name": "MODE", "value": "new"}])
    passes = []
    for _ in range(30):
        for kind in controller.caches:
            controller.catch_up(kind)
        passes.append(controller.reconcile())
        cluster.sync_rcs()
        cluster.start_pods()
        cluster.stop_pods()
    return cluster, passes


@pytest.mark.parametrize("strategy", ["Rolling", "Recreate"])
def test_a_rollout_that_gives_way_takes_short_turns_and_ends_the_same(strategy):
    alone, long_turns = passes_of_a_rollout(strategy, gives_way=False)
    cluster, short_turns = passes_of_a_rollout(strategy, gives_way=True)
    assert max(map(len, long_turns)) > WRITES_BEFORE_GIVING_WAY == max(map(len, short_turns))
    assert model.state(cluster) == model.state(alone)
    assert [revision.phase.value for revision in model.revisions(cluster)] == ["Complete", "Complete"]


def test_a_refusal_is_still_reported_while_giving_way():
    cluster, controller = deployed()
    controller.gives_way, controller.refused, controller.refusal = True, {"rc"}, "over quota"
    model.push(cluster)
    controller.restart()
    controller.run()
    assert "over quota" in model.progressing(cluster).message


def test_many_refusals_end_in_a_back_off_while_giving_way():
    cluster, controller = deployed()
    model.edit_spec(cluster, revisionHistoryLimit=10)
    for _ in range(5):
        model.push(cluster)
        model.run_until_quiet(cluster, controller)
    model.edit_spec(cluster, revisionHistoryLimit=0)
    controller.gives_way, controller.refused = True, {"rc"}
    controller.restart()
    controller.run()
    refused = {name for method, _, name in controller.writes if method == "DELETE"}
    assert len(refused) > WRITES_BEFORE_GIVING_WAY
    assert len(controller.errors) == 1
