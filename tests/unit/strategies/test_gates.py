import pytest

from apis.core import Phase
from strategies import rolling
from strategies.gates import Gate
from tests.unit.controller.rollouts import model
from tests.unit.controller.rollouts.model import progressing, run_until_quiet, state
from tests.unit.controller.rollouts.rig import deployed


@pytest.mark.parametrize(
    ("percent", "desired", "surge", "share"),
    [
        (20, 4, 1, 1),
        (60, 2, 1, 1),
        (99, 10, 0, 9),
        (100, 2, 0, 2),
        (10, 1, 1, 1),
        (10, 1, 0, 0),
        (10, 0, 1, 0),
    ],
)
def test_share(percent, desired, surge, share):
    assert Gate("", percent).share(rolling.limits(desired, surge, 1)) == share


@pytest.mark.parametrize(
    ("before", "after", "surge", "sizes"),
    [
        (1, 1, 1, (1, 1)),
        (1, 1, 0, (1, 0)),
        (2, 2, 1, (1, 1)),
        (10, 5, 1, (2, 3)),
        (10, 2, 0, (1, 1)),
        (4, 1, 0, (1, 0)),
    ],
)
def test_the_old_revision_keeps_a_pod_until_approval_whatever_the_size(before, after, surge, sizes):
    cluster, controller = deployed(replicas=before, maxSurge=surge, maxUnavailable=1 - surge)
    steps = [{"percent": 60, "approval": True}]
    cluster.create("policy", {"metadata": {"name": "web"}, "spec": {"steps": steps}})
    model.push(cluster)
    run_until_quiet(cluster, controller)
    model.edit_spec(cluster, replicas=after)
    run_until_quiet(cluster, controller)
    assert state(cluster) == list(zip((Phase.COMPLETE, Phase.RUNNING), sizes, strict=True))
    assert "waiting for approval" in progressing(cluster).message
