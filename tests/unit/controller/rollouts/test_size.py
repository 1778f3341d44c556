"""Dropped sizes and invalid specs, on the model cluster."""

import pytest

from apis import names, reasons
from apis.core import Phase
from tests.unit.controller.rollouts import model
from tests.unit.controller.rollouts.model import progressing, run_until_quiet, state
from tests.unit.controller.rollouts.rig import Controller, deployed


def drop(cluster, controller):
    cluster.edit("dc", "web", lambda dc: dc["spec"].pop("replicas"))
    run_until_quiet(cluster, controller)
    return cluster["dc"]["web"]["spec"]["replicas"]


@pytest.mark.parametrize("format_1", [False, True])
@pytest.mark.parametrize("rolling_out", [False, True])
@pytest.mark.parametrize("size", [0, 5])
def test_a_dropped_size_is_put_back(size, rolling_out, format_1):
    cluster, controller = deployed()
    model.edit_spec(cluster, replicas=size)
    if rolling_out:
        model.push(cluster, "broken")
    run_until_quiet(cluster, controller)
    if format_1:
        cluster.edit("dc", "web", lambda dc: dc["status"].pop("desiredReplicas"))
    before = state(cluster)
    assert (drop(cluster, controller), state(cluster)) == (size, before)


def test_the_claim_to_the_field_is_given_up_also_after_a_restart():
    cluster, controller = deployed()
    cluster.edit("dc", "web", lambda dc: dc["spec"].pop("replicas"))
    controller.restart()
    controller.step()
    ours = {"manager": names.FIELD_MANAGER, "fieldsV1": {"f:spec": {"f:replicas": {}}}}
    cluster.edit("dc", "web", lambda dc: dc["metadata"].update(managedFields=[ours]))
    run_until_quiet(cluster, controller)
    metadata = cluster["dc"]["web"]["metadata"]
    assert (metadata["managedFields"][0]["fieldsV1"], metadata["annotations"]) == ({"f:spec": {}}, {})


def test_also_before_the_first_image():
    cluster = model.Cluster()
    cluster.create("dc", model.config(replicas=2))
    run_until_quiet(cluster, controller := Controller(cluster))
    assert drop(cluster, controller) == 2


@pytest.mark.parametrize("invalid", [{"minReadySeconds": -1}, {"replicas": -1}], ids=str)
@pytest.mark.parametrize("end", ["timeout", "cancel"])
def test_a_rollout_ends_though_its_dc_has_become_invalid(end, invalid):
    cluster, controller = deployed(strategy="Recreate")
    model.push(cluster, "broken")
    run_until_quiet(cluster, controller)
    model.edit_spec(cluster, **invalid)
    if end == "cancel":
        model.annotate(cluster, "web-2", {names.CANCELLED: "true"})
    else:
        cluster.now += 600
    run_until_quiet(cluster, controller)
    assert state(cluster) == [(Phase.COMPLETE, 3), (Phase.FAILED, 0)]
    assert progressing(cluster).reason == reasons.INVALID


def test_an_invalid_dc_follows_a_scale_and_starts_nothing():
    cluster, controller = deployed()
    model.edit_spec(cluster, minReadySeconds=-1, replicas=5)
    model.push(cluster)
    run_until_quiet(cluster, controller)
    assert state(cluster) == [(Phase.COMPLETE, 5)]
