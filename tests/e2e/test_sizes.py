"""A dropped `replicas`, a quota with no room, and a template that is too large."""

import copy

import pytest

from apis import names, snapshot
from tests.e2e.harness import ApiError, annotation, dc, eventually
from tests.e2e.harness.builders import quota


def without_replicas(config):
    config = copy.deepcopy(config)
    del config["spec"]["replicas"]
    return config


def size(ns):
    return ns.client.request("GET", ns.path("dc", "web", "scale"))["spec"].get("replicas", 0)


@pytest.mark.parametrize("flags", [(), ("--server-side",)], ids=["client-side", "server-side"])
@pytest.mark.parametrize("version", ["v1", "direct"])
def test_a_manifest_that_drops_replicas_keeps_the_size_and_may_set_it_again(ns, version, flags):
    def apply(config):
        ns.kubectl("apply", "-f", "-", *flags, input=config | {"apiVersion": f"apps.openshift.io/{version}"})

    apply(dc(replicas=3))
    ns.wait_complete("web", 1)
    pods = {pod["metadata"]["uid"] for pod in ns.pods()}
    apply(without_replicas(dc()))
    eventually(lambda: ns.get("dc", "web")["spec"]["replicas"], equals=3)
    ns.settle()
    assert (size(ns), {pod["metadata"]["uid"] for pod in ns.pods()}) == (3, pods)
    apply(dc(replicas=0))
    eventually(ns.sizes, equals={1: 0})


def test_a_new_dc_without_replicas_has_none_and_each_way_in_says_so(ns):
    ns.create(without_replicas(dc()))
    ns.wait_complete("web", 1)
    assert size(ns) == 0
    eventually(lambda: ns.events("web", reason="NoReplicas"))
    assert "replicas: is not set" in ns.oc("create", "-f", "-", input=without_replicas(dc("b"))).stderr
    assert "replicas: is not set" in ns.rollkeeper("apply", "-f", "-", input=without_replicas(dc("c"))).stderr
    assert ns.get("dc", "b")["spec"]["replicas"] == 0


def test_a_pod_is_made_once_a_slow_shutdown_has_made_room_in_the_quota(ns):
    """Left alone, Kubernetes tries after 41 s and then after 82 s, which is past the timeout."""
    ns.create(quota("one", pods="1"))
    params = {"maxSurge": 0, "maxUnavailable": 1, "timeoutSeconds": 75}
    ns.create(dc(params=params, behavior="slow-stop", pod_spec={"terminationGracePeriodSeconds": 45}))
    ns.wait_complete("web", 1)
    ns.set_env(SANDBOX_BEHAVIOR="ok")
    assert annotation(ns.wait_complete("web", 2), names.NUDGE)


def test_a_template_too_large_for_its_rc_is_refused_at_the_start(ns):
    ns.create(dc())
    ns.wait_complete("web", 1)
    large = dc(env={"BIG": "x" * 260_000})
    with pytest.raises(ApiError, match="move large values"):
        ns.v1.set_env(BIG="x" * 260_000)
    with pytest.raises(ApiError, match="move large values"):
        ns.v1.annotate("dc", "web", {"notes": "x" * 250_000})
    assert "move large values" in ns.rollkeeper("convert", "-f", "-", input=large, check=False).stderr
    ns.set_env(BIG="x" * 260_000)
    ns.wait_condition("web", "Progressing", reason="ReplicationControllerCreateError", containing="ConfigMap")
    assert "move large values" in ns.oc("rollout", "latest", "web", check=False).stderr
    ns.scale("web", 2)
    eventually(ns.sizes, equals={1: 2})
    ns.set_env(BIG="x" * 240_000)
    ns.wait_complete("web", 2)


def test_an_rc_that_is_already_full_fails_and_the_good_revision_follows_a_scale(ns):
    ns.create(dc())
    ns.wait_complete("web", 1)
    ns.set_env(SANDBOX_BEHAVIOR="crash")
    ns.wait_condition("web", "Progressing", containing="CrashLoopBackOff")

    def fill(rc):
        annotations = rc["metadata"]["annotations"]
        annotations[names.SNAPSHOT] += " " * (256 * 1024 - snapshot.annotation_bytes(annotations))

    ns.edit("rc", "web-2", fill)
    ns.scale("web", 2)
    ns.wait_failed("web", 2)
    ns.wait_condition("web", "Progressing", containing="no room")
    eventually(ns.sizes, equals={1: 2, 2: 0})
