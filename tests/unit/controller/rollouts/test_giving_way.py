"""A reconcile that already holds a worker lets go of it when its namespace has to give way."""

import pytest

from controller.rollouts.reconciler import WRITES_BEFORE_GIVING_WAY
from tests.unit.controller.rollouts import model
from tests.unit.controller.rollouts.rig import deployed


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
