"""A deliberately broken strategy drives real RCs, and the watcher catches each invariant."""

import json

import pytest

from apis import names
from tests.e2e.harness import container, dc, eventually, pod

AS_CONTROLLER = {"fieldManager": names.FIELD_MANAGER}
ROLLING = {"params": {"maxSurge": 1, "maxUnavailable": 0}}
RECREATE = {"strategy": "Recreate", "behavior": "slow-stop"}


class Driver:
    """Writes as the controller does, in whatever order it is told to. Starts with web-1 serving two pods."""

    def __init__(self, ns, **options):
        self.ns = ns
        self.dc = ns.create(dc(replicas=2, **options))
        self.create(1, 2, "Complete")
        self.wait_available(1, 2)
        status = {"status": {"observedGeneration": 1, "availableReplicas": 2}}
        ns.patch("dc", "web", status, subresource="status")

    def create(self, version, replicas, phase="Running", containers=None):
        labels = {names.CONFIG_LABEL: "web", names.REVISION_LABEL: f"web-{version}"}
        owner = {
            "apiVersion": "apps.openshift.io/v1",
            "kind": "DeploymentConfig",
            "name": "web",
            "controller": True,
        }
        metadata = {
            "name": f"web-{version}",
            "annotations": {
                names.VERSION: str(version),
                names.PHASE: phase,
                names.SNAPSHOT: json.dumps(self.dc),
            },
            "ownerReferences": [owner | {"uid": self.dc["metadata"]["uid"]}],
        }
        pod_spec = {"containers": containers} if containers else self.dc["spec"]["template"]["spec"]
        spec = {"replicas": replicas, "template": {"metadata": {"labels": labels}, "spec": pod_spec}}
        rc = {"apiVersion": "v1", "kind": "ReplicationController", "metadata": metadata, "spec": spec}
        self.ns.create(rc, **AS_CONTROLLER)

    def scale(self, version, replicas):
        self.ns.client.request(
            "PATCH",
            self.ns.path("rc", f"web-{version}"),
            {"spec": {"replicas": replicas}},
            params=AS_CONTROLLER,
            content_type="application/merge-patch+json",
        )

    def wait_available(self, version, count):
        eventually(
            lambda: self.ns.get("rc", f"web-{version}")["status"].get("availableReplicas", 0), equals=count
        )

    def broken(self):
        return {violation.rule for violation in self.ns.cluster.violations()}


def test_a_correct_rollout_and_a_scale_by_someone_else_raise_no_alarm(bare_ns):
    driver = Driver(bare_ns, **ROLLING)
    driver.create(2, 1)
    driver.wait_available(2, 1)
    driver.scale(1, 1)
    driver.scale(2, 2)
    driver.wait_available(2, 2)
    driver.scale(1, 0)
    bare_ns.scale("web-2", 0, kind="rc")
    bare_ns.scale("web-1", 5, kind="rc")
    assert driver.broken() == set()


@pytest.mark.ignore_invariants("one-rollout")
def test_two_rollouts_at_once_are_caught(bare_ns):
    driver = Driver(bare_ns, **ROLLING)
    driver.create(2, 1)
    driver.create(3, 0)
    assert driver.broken() == {"one-rollout"}


@pytest.mark.ignore_invariants("ceiling")
def test_growing_past_the_ceiling_is_caught(bare_ns):
    driver = Driver(bare_ns, **ROLLING)
    driver.create(2, 1)
    driver.scale(2, 2)
    assert driver.broken() == {"ceiling"}


@pytest.mark.ignore_invariants("floor")
def test_shrinking_before_the_new_pod_is_ready_is_caught(bare_ns):
    driver = Driver(bare_ns, **ROLLING)
    driver.create(2, 1, containers=[container(behavior="never-ready")])
    driver.scale(1, 1)
    assert driver.broken() == {"floor"}


@pytest.mark.ignore_invariants("overlap")
def test_recreating_beside_terminating_pods_is_caught(bare_ns):
    driver = Driver(bare_ns, **RECREATE)
    driver.scale(1, 0)
    driver.wait_available(1, 0)
    driver.create(2, 2)
    assert driver.broken() == {"overlap"}


@pytest.mark.ignore_invariants("outage")
def test_stopping_the_last_pod_for_pods_that_cannot_start_is_caught(bare_ns):
    driver = Driver(bare_ns, strategy="Recreate")
    driver.scale(1, 0)
    eventually(lambda: bare_ns.pods(), equals=[])
    driver.create(2, 1, containers=[container(image=f"{bare_ns.sandbox.registry}/absent:1")])
    eventually(driver.broken, equals={"outage"})


@pytest.mark.ignore_invariants("outage")
def test_taking_the_last_pod_for_pods_that_are_known_to_fail_is_caught(bare_ns):
    driver = Driver(bare_ns, params={"maxSurge": 1, "maxUnavailable": "100%"})
    driver.create(2, 1, containers=[container(behavior="crash")])
    eventually(lambda: bare_ns.pods("web", 2)[0]["status"]["containerStatuses"])
    bare_ns.patch("dc", "web", {"status": {"rollout": {"stuck": True}}}, subresource="status")
    driver.scale(1, 0)
    assert driver.broken() == {"outage"}


@pytest.mark.ignore_invariants("rejected")
def test_growing_a_rejected_revision_is_caught(bare_ns):
    driver = Driver(bare_ns, **ROLLING)
    driver.create(2, 0, "Complete")
    bare_ns.annotate("rc", "web-2", {names.REJECTED_BY: "3"})
    driver.scale(2, 1)
    assert driver.broken() == {"rejected"}


@pytest.mark.ignore_invariants("blank-image")
def test_a_blank_image_is_caught(bare_ns):
    driver = Driver(bare_ns, **ROLLING)
    driver.create(2, 1, containers=[container(image=" ")])
    assert driver.broken() == {"blank-image"}


@pytest.mark.ignore_invariants("hook-once")
def test_a_second_hook_pod_is_caught_unless_the_rollout_was_retried(bare_ns):
    def run_hook():
        bare_ns.create(pod("web-2-hook-pre", restartPolicy="Never"), **AS_CONTROLLER)
        bare_ns.delete("pod", "web-2-hook-pre", gracePeriodSeconds=0)

    driver = Driver(bare_ns, **ROLLING)
    driver.create(2, 0)
    run_hook()
    for phase in ("Failed", "New"):
        bare_ns.annotate("rc", "web-2", {names.PHASE: phase})
    run_hook()
    assert driver.broken() == set()
    run_hook()
    assert driver.broken() == {"hook-once"}
