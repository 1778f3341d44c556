"""Which pods stand in Recreate's way."""

import pytest

from apis.core import Phase
from tests.unit.controller.rollouts import model
from tests.unit.controller.rollouts.model import progressing, run_until_quiet, state
from tests.unit.controller.rollouts.rig import deployed

CLAIM = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]


def with_volumes(volumes):
    cluster, controller = deployed(strategy="Recreate", replicas=1)
    cluster.edit("dc", "web", lambda dc: dc["spec"]["template"]["spec"].update(volumes=volumes))
    model.push(cluster)
    run_until_quiet(cluster, controller)
    return cluster, controller


@pytest.mark.parametrize("volumes", [[], CLAIM], ids=["no claim", "a claim"])
def test_a_pod_that_is_set_aside_matters_only_for_its_claim(volumes):
    cluster, controller = with_volumes(volumes)
    model.push(cluster, "broken")
    run_until_quiet(cluster, controller)
    [pod] = cluster.pods_of("web-3")
    cluster.set_aside(pod)
    cluster.now += 600
    run_until_quiet(cluster, controller)
    if volumes:
        name = pod["metadata"]["name"]
        assert state(cluster)[1] == (Phase.COMPLETE, 0)
        assert f"pod {name} belongs to no revision, but holds the claim data" in progressing(cluster).message
        cluster.delete("pod", name)
        run_until_quiet(cluster, controller)
    assert state(cluster)[1:] == [(Phase.COMPLETE, 1), (Phase.FAILED, 0)]


def test_serving_pods_stay_while_a_stray_holds_their_successors_claim():
    cluster, controller = with_volumes(CLAIM)
    cluster.set_aside(cluster.pods_of("web-2")[0])
    run_until_quiet(cluster, controller)
    model.push(cluster)
    run_until_quiet(cluster, controller)
    assert state(cluster)[1:] == [(Phase.COMPLETE, 1), (Phase.RUNNING, 0)]
    assert "holds the claim data; delete it" in progressing(cluster).message
