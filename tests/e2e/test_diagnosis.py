"""A stuck rollout says why, in its condition and in an event."""

import pytest

from tests.e2e.harness import container, dc, eventually
from tests.e2e.harness.builders import quota

PROBE = {"readinessProbe": {"httpGet": {"path": "/", "port": 8080}}}
SECRET_ENV = {"envFrom": [{"secretRef": {"name": "db"}}]}
CONFIG_MOUNT = {"volumeMounts": [{"name": "conf", "mountPath": "/conf"}]}
CONFIG_VOLUME = {"volumes": [{"name": "conf", "configMap": {"name": "settings"}}]}


def test_each_kind_of_fault_is_named(ns):
    missing = f"{ns.sandbox.registry}/{ns.name}/absent:1"
    cases = {
        "pull": ({"image": missing}, f"ImagePullBackOff, cannot pull {missing}"),
        "crash": ({"behavior": "crash"}, "CrashLoopBackOff, exit code 1"),
        "oom": ({"behavior": "oom"}, "OOMKilled, exit code 137"),
        "unschedulable": ({"pod_spec": {"nodeSelector": {"disk": "none"}}}, "Unschedulable, 0/1 nodes"),
        "secret": (
            {"containers": [container(**SECRET_ENV)]},
            'CreateContainerConfigError, secret "db" not found',
        ),
        "volume": (
            {"containers": [container(**CONFIG_MOUNT)], "pod_spec": CONFIG_VOLUME},
            'ContainerCreating (MountVolume.SetUp failed for volume "conf" : configmap "settings" not found)',
        ),
        "probe": (
            {"containers": [container(behavior="never-ready", **PROBE)]},
            "readiness probe failing (Readiness probe failed",
        ),
    }
    for name, (options, _) in cases.items():
        ns.create(dc(name, replicas=2, **options))
    for name, (_, cause) in cases.items():
        ns.wait_condition(name, "Progressing", status="True", containing=f"2 of 2 pods: {cause}")
        eventually(
            lambda n=name, c=cause: any(c in e["message"] for e in ns.events(n, reason="RolloutStuck"))
        )


def test_quota_is_named_and_the_rollout_goes_on_once_it_is_raised(ns):
    ns.create(quota("small", pods="1"))
    eventually(lambda: ns.get("quota", "small")["status"]["used"])
    ns.create(dc("web", replicas=3))
    ns.wait_condition(
        "web", "Progressing", containing="2 of 3 pods: cannot be created, exceeded quota: small"
    )
    ns.delete("quota", "small")
    ns.wait_complete("web", 1)


@pytest.mark.parametrize("strategy", ["Rolling", "Recreate"])
def test_a_probes_initial_delay_extends_the_timeout(ns, strategy):
    probe = {"readinessProbe": PROBE["readinessProbe"] | {"initialDelaySeconds": 2}}
    slow = container(behavior="never-ready", **probe)
    ns.create(dc("web", strategy=strategy, containers=[slow], params={"timeoutSeconds": 1}))
    ns.wait_condition("web", "Progressing", status="False", containing="no progress in 3s")
