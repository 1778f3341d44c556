"""`status`, `doctor` and the metrics give one verdict."""

import pytest

from controller.rollouts.collector import StateCollector
from controller.summary import report
from controller.summary.observation import Observation
from rollkeeper.doctor import workloads
from rollkeeper.rollouts import rendering
from tests.unit.controller.rollouts import model
from tests.unit.controller.rollouts.rig import deployed

CREATING = {"containerStatuses": [{"name": "app", "state": {"waiting": {"reason": "ContainerCreating"}}}]}
INITIALISING = {"initContainerStatuses": [{"name": "db", "state": {"running": {}}}]}
CRASHING = {"containerStatuses": [{"name": "app", "lastState": {"terminated": {"exitCode": 1}}}]}


def pod_is(status, seconds):
    def stage(cluster, controller):
        model.push(cluster, "broken")
        model.run_until_quiet(cluster, controller)
        [pod] = cluster.pods_of("web-2")
        cluster.edit("pod", pod["metadata"]["name"], lambda pod: pod.update(status=status))
        cluster.now += seconds

    return stage


def tag_is_empty(cluster, _):
    def follow(dc):
        dc["spec"]["triggers"][1]["imageChangeParams"]["from"]["name"] = "web:next"

    cluster.edit("dc", "web", follow)


def rc_is_refused(cluster, controller):
    controller.refused = {"rc"}
    model.push(cluster)


CASES = {
    "creating for 6 s": (pod_is(CREATING, 6), "Running", "rolling", None),
    "an init container for 300 s": (pod_is(INITIALISING, 300), "Running", "stuck", "init_container"),
    "crashing": (pod_is(CRASHING, 6), "Running", "stuck", "crash_loop"),
    "crashing for too long": (pod_is(CRASHING, 600), "Failed", "failed", "crash_loop"),
    "deferred": (tag_is_empty, "Waiting", "deferred", "no_image"),
    "its RC is refused": (rc_is_refused, "Failed", "stuck", "refused"),
}


@pytest.mark.parametrize(("stage", "state", "label", "cause"), CASES.values(), ids=CASES)
def test_one_verdict(stage, state, label, cause):
    cluster, controller = deployed()
    stage(cluster, controller)
    model.run_until_quiet(cluster, controller)
    stored, stuck = model.view(cluster, "dc"), label == "stuck"

    shown = report.of(Observation(stored, tuple(model.revisions(cluster))), cluster.now)
    assert (shown.state, shown.stuck, shown.cause) == (state, stuck, cause)
    for lines in (rendering.status(shown, 0), rendering.overview([shown], with_namespace=False)):
        assert any("stuck" in line.plain.lower() for line in lines) == stuck

    finding = workloads.config(stored)
    assert f" {label}: " in finding.message if cause else finding is None

    # A new process, with no memory of the rollout.
    controller.restart()
    families = StateCollector(controller.caches["dc"], controller.caches["rc"], lambda: True).collect()
    [sample] = next(
        family for family in families if family.name == "rollkeeper_deploymentconfig_state"
    ).samples
    assert (sample.labels["state"], sample.labels["cause"]) == (label, cause or "")
