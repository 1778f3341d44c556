"""Recreate stops serving pods only for pods that can start."""

import pytest

from apis import names
from tests.e2e.harness import container, dc, eventually, is_ready
from tests.e2e.harness.builders import quota

FROM_SECRET = {"envFrom": [{"secretRef": {"name": "keys"}}]}
MOUNTED = {"volumeMounts": [{"name": "keys", "mountPath": "/keys"}]}
SECRET = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "keys"}}


def recreate(ns, **options):
    """Returns the UIDs of the first revision's pods."""
    ns.create(dc(strategy="Recreate", **options))
    ns.wait_complete("web", 1)
    return uids(ns)


def uids(ns):
    return {pod["metadata"]["uid"] for pod in ns.pods("web", 1) if is_ready(pod)}


def set_pod(ns, *containers, **spec):
    ns.patch(
        "dc", "web", {"spec": {"template": {"spec": {"containers": containers or [container()], **spec}}}}
    )


def test_the_old_pods_never_stop_for_an_image_that_cannot_be_pulled(ns):
    pods = recreate(ns, replicas=2)
    ns.patch("dc", "web", {"spec": {"strategy": {"recreateParams": {"timeoutSeconds": 5}}}})
    set_pod(ns, container(image=f"{ns.sandbox.registry}/{ns.name}/typo:1"))
    ns.wait_failed("web", 2)
    ns.wait_condition("web", "Progressing", containing="rehearsal: ImagePullBackOff")
    eventually(lambda: ns.list("pod", names.REHEARSAL_FOR), equals=[])
    assert uids(ns) == pods
    assert ns.cluster.metrics().total("rollkeeper_rehearsals_total") >= 1


MISSING = {
    "a Secret in env": (container(**FROM_SECRET), {}, SECRET),
    "a mounted Secret": (
        container(**MOUNTED),
        {"volumes": [{"name": "keys", "secret": {"secretName": "keys"}}]},
        SECRET,
    ),
    "an init container's Secret": (
        container(),
        {"initContainers": [container("init", **FROM_SECRET)]},
        SECRET,
    ),
    "an account": (container(), {"serviceAccountName": "keys"}, SECRET | {"kind": "ServiceAccount"}),
}


@pytest.mark.parametrize(("app", "spec", "missing"), MISSING.values(), ids=MISSING)
def test_they_serve_until_what_is_missing_is_there(ns, app, spec, missing):
    pods = recreate(ns)
    set_pod(ns, app, **spec)
    assert '"keys" not found' in ns.wait_condition("web", "Progressing", containing="not found")["message"]
    assert uids(ns) == pods and ns.get("dc", "web")["status"]["rollout"]["stuck"]
    ns.create(missing)
    ns.wait_complete("web", 2)
    assert ns.list("pod", names.REHEARSAL_FOR) == []


def test_a_quota_with_no_room_for_the_rehearsal_does_not_stop_the_rollout(ns):
    recreate(ns)
    ns.create(quota("one", pods="1"))
    eventually(lambda: ns.get("quota", "one")["status"]["used"], equals={"pods": "1"})
    set_pod(ns, container(image="registry.invalid/app:2"))
    ns.wait_complete("web", 2)
    assert "exceeded quota" in eventually(lambda: ns.events("web", reason="RehearsalSkipped"))[0]["message"]


@pytest.mark.parametrize("has_claim", [False, True])
def test_a_crashing_pod_that_is_set_aside_blocks_the_way_back_only_by_its_claim(ns, has_claim):
    volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}] * has_claim
    recreate(ns, pod_spec={"volumes": volumes})
    ns.set_env(SANDBOX_BEHAVIOR="crash")
    ns.wait_condition("web", "Progressing", containing="CrashLoopBackOff")
    name = ns.pods("web", 2)[0]["metadata"]["name"]
    ns.kubectl("label", "pod", name, "app-")
    eventually(lambda: "ownerReferences" not in ns.get("pod", name)["metadata"])
    ns.rollkeeper("cancel", "web")
    if has_claim:
        ns.wait_condition(
            "web", "Progressing", containing=f"pod {name} belongs to no revision, but holds the claim"
        )
        assert ns.sizes() == {1: 0, 2: 0} and "(set aside)" in ns.rollkeeper("status", "web").stdout
        ns.delete("pod", name)
    eventually(lambda: uids(ns), "the first revision to return")


@pytest.mark.parametrize("end", ["cancel", "timeout"])
def test_a_rollout_ends_though_an_unrelated_field_has_become_invalid(ns, end):
    recreate(ns, params={"timeoutSeconds": 600})
    ns.patch(
        "dc",
        "web",
        {"spec": {"strategy": {"recreateParams": {"timeoutSeconds": 600 if end == "cancel" else 10}}}},
    )
    ns.set_env(SANDBOX_BEHAVIOR="crash")
    eventually(lambda: ns.pods("web", 2))
    ns.patch("dc", "web", {"spec": {"minReadySeconds": -1}})
    ns.wait_condition("web", "Progressing", reason="InvalidConfig")
    if end == "cancel":
        ns.rollkeeper("cancel", "web")
    ns.wait_phase("web", 2, "Failed")
    eventually(lambda: uids(ns), "the first revision to return")
