"""One push gives exactly one rollout."""

import pytest

from tests.e2e.harness import (
    annotation,
    config_trigger,
    container,
    dc,
    eventually,
    image_of,
    image_trigger,
    stream,
)

DIGEST = "sha256:" + "ab" * 32


def deployed(ns, **options):
    ns.create(stream("web"))
    image = ns.push("web:latest")
    ns.create(dc("web", tag="web:latest", **options))
    ns.wait_complete("web", 1)
    return image


def set_image(ns, image):
    return ns.patch(
        "dc", "web", [{"op": "add", "path": "/spec/template/spec/containers/0/image", "value": image}]
    )


def request_rollout(ns, *, latest=True, uid=None):
    config = ns.get("dc", "web")
    version = config.get("status", {}).get("latestVersion", 0) + 1
    request = {"uid": uid or config["metadata"]["uid"], "version": version, "latest": latest}
    return ns.patch("dc", "web", {"spec": {"rolloutRequest": request}})


def test_nothing_rolls_out_until_the_push_and_then_once(ns):
    """Field case 1."""
    ns.create(stream("web"))
    ns.create(dc("web", replicas=2, tag="web:latest", image="org/app"))
    ns.wait_condition("web", "Progressing", reason="WaitingForImage", containing=f"{ns.name}/web:latest")
    ns.settle("web")
    assert ns.revisions("web") == []

    first = ns.crane_push("web:latest")
    assert image_of(ns.wait_complete("web", 1)) == first.reference
    second = ns.crane_push("web:latest")
    rc = ns.wait_complete("web", 2)
    assert image_of(rc) == second.reference
    assert annotation(rc, "openshift.io/deployment.status-reason") == "image change"

    status = ns.settle("web")["status"]
    assert ns.sizes("web") == {1: 0, 2: 2}
    source = {"kind": "DockerImage", "name": second.reference}
    assert status["details"]["causes"] == [{"type": "ImageChange", "imageTrigger": {"from": source}}]
    assert status["lastTriggeredImages"] == [
        {"namespace": ns.name, "name": "web:latest", "image": second.reference}
    ]
    eventually(lambda: len(ns.events("web", reason="ImageTriggered")), equals=2)


def test_a_new_name_for_the_registry_is_no_new_image(bare_ns):
    """Field case 2, for a digest and, through --registry-alias, for a tag."""
    ns = bare_ns
    ns.start_controller("--registry-alias=172.30.1.1:5000=registry.invalid:5000")

    def point_at(host):
        tags = [
            {
                "name": name,
                "from": {"kind": "DockerImage", "name": f"{host}/shop/web{suffix}"},
                "reference": True,
            }
            for name, suffix in (("digest", f"@{DIGEST}"), ("tag", ":1"))
        ]
        ns.apply(stream("web", tags=tags))

    point_at("172.30.1.1:5000")
    triggers = [config_trigger(), image_trigger("web:digest", ["a"]), image_trigger("web:tag", ["b"])]
    ns.create(dc("web", containers=[container("a", " "), container("b", " ")], triggers=triggers))
    ns.wait_complete("web", 1)
    point_at("registry.invalid:5000")
    eventually(lambda: image_of(ns.get("dc", "web"), "b"), equals="registry.invalid:5000/shop/web:1")
    assert ns.settle("web")["status"]["latestVersion"] == 1


@pytest.mark.parametrize("automatic", [True, False], ids=["automatic", "manual"])
def test_reapplying_a_placeholder_rolls_nothing_out(ns, automatic):
    """Field case 5."""
    image = deployed(ns)
    for placeholder in ("org/app", " ", "", None, "absent"):
        manifest = dc("web", triggers=[config_trigger(), image_trigger("web:latest", automatic=automatic)])
        manifest["spec"]["template"]["spec"]["containers"][0]["image"] = placeholder
        if placeholder == "absent":
            del manifest["spec"]["template"]["spec"]["containers"][0]["image"]
        ns.patch("dc", "web", {"spec": manifest["spec"]})
        eventually(lambda: image_of(ns.get("dc", "web")), equals=image.reference)
    assert ns.settle("web")["status"]["latestVersion"] == 1
    assert [image_of(pod) for pod in ns.pods("web")] == [image.reference]


def test_a_placeholder_with_a_real_change_rolls_out_once(ns):
    image = deployed(ns)
    ns.kubectl("apply", "--server-side", "--force-conflicts", "-f", "-", input=_direct(env={"A": "1"}))
    assert image_of(ns.wait_complete("web", 2)) == image.reference
    assert ns.settle("web")["status"]["latestVersion"] == 2


def _direct(**options):
    return dc("web", tag="web:latest", image="org/app", **options) | {
        "apiVersion": "apps.openshift.io/direct"
    }


def test_blanking_the_image_fifty_times_leaves_one_rc(ns):
    """Upstream scenario 26."""
    image = deployed(ns)
    for _ in range(50):
        set_image(ns, "")
    assert image_of(ns.settle("web")) == image.reference
    assert [image_of(rc) for rc in ns.revisions("web")] == [image.reference]


def test_several_triggers_wait_for_each_other_and_fill_init_containers(ns):
    """Upstream scenarios 8 and 9."""
    for name in ("web", "tools"):
        ns.create(stream(name))
    triggers = [image_trigger("web:latest", ["a", "b"]), image_trigger("tools:latest", ["setup"])]
    containers, init = [container("a", ""), container("b", " ")], {"initContainers": [container("setup", "")]}
    ns.create(dc("web", containers=containers, pod_spec=init, triggers=triggers))
    web = ns.push("web:latest")
    ns.wait_tag("web:latest", web)
    ns.settle("web")
    assert "web:latest" not in ns.wait_condition("web", "Progressing", containing="tools:latest")["message"]
    assert ns.revisions("web") == []

    ns.push("tools:latest")
    rc = ns.wait_complete("web", 1)
    assert (image_of(rc, "a"), image_of(rc, "b")) == (web.reference, web.reference)
    tools = ns.push("tools:latest")
    pod_spec = ns.wait_complete("web", 2)["spec"]["template"]["spec"]
    assert pod_spec["initContainers"][0]["image"] == tools.reference


def test_a_retargeted_trigger_waits_for_its_new_tag(ns):
    """Upstream scenario 5."""
    deployed(ns, triggers=[image_trigger("web:latest")])
    ns.patch("dc", "web", {"spec": {"triggers": [image_trigger("web:next")]}})
    ns.wait_condition("web", "Progressing", reason="WaitingForImage", containing="web:next")
    ns.scale("web", 2)
    eventually(lambda: ns.sizes("web"), equals={1: 2})
    image = ns.push("web:next")
    assert image_of(ns.wait_complete("web", 2)) == image.reference
    assert ns.settle("web")["status"]["latestVersion"] == 2


def test_reference_policy_local_means_source(ns):
    """Upstream scenario 3, where a plain registry has no pull-through."""
    image = ns.push("origin:1")
    source = {"kind": "DockerImage", "name": image.tagged}
    tags = [
        {"name": kind.lower(), "from": source, "referencePolicy": {"type": kind}}
        for kind in ("Local", "Source")
    ]
    ns.create(stream("web", tags=tags))
    triggers = [image_trigger("web:local", ["a"]), image_trigger("web:source", ["b"])]
    ns.create(dc("web", containers=[container("a", ""), container("b", " ")], triggers=triggers))
    rc = ns.wait_complete("web", 1)
    assert (image_of(rc, "a"), image_of(rc, "b")) == (image.reference, image.reference)


def test_a_manual_trigger_moves_only_on_request(ns):
    ns.create(stream("web"))
    first = ns.push("web:latest")
    ns.create(dc("web", image=" ", triggers=[config_trigger(), image_trigger("web:latest", automatic=False)]))
    ns.wait_condition("web", "Progressing", reason="WaitingForImage", containing="not automatic")
    request_rollout(ns)
    assert image_of(ns.wait_complete("web", 1)) == first.reference

    second = ns.push("web:latest")
    ns.wait_tag("web:latest", second)
    ns.set_env("web", A="1")
    assert image_of(ns.wait_complete("web", 2)) == first.reference
    request_rollout(ns)
    rc = ns.wait_complete("web", 3)
    assert image_of(rc) == second.reference
    assert annotation(rc, "openshift.io/deployment.status-reason") == "manual change"
    assert ns.settle("web")["status"]["latestVersion"] == 3


def test_generations_count_spec_writes_and_requests(ns):
    """Upstream scenario 13. A request made for another object does not count."""
    ns.create(dc("web"))
    ns.wait_complete("web", 1)
    assert ns.get("dc", "web")["metadata"]["generation"] == 1
    ns.scale("web", 2)
    request_rollout(ns)
    ns.wait_complete("web", 2)
    config = ns.get("dc", "web")
    assert (config["metadata"]["generation"], config["status"]["observedGeneration"]) == (3, 3)
    request_rollout(ns, uid="an-exported-copy")
    assert ns.settle("web")["status"]["latestVersion"] == 2


def test_no_triggers_means_no_rollout_and_deleting_a_stream_changes_nothing(ns):
    ns.create(dc("idle", triggers=[]))
    image = deployed(ns)
    ns.delete("is", "web")
    set_image(ns, "org/app")
    assert image_of(ns.settle("web")) == image.reference
    assert ns.phases("web") == {1: "Complete"}
    assert ns.settle("idle")["status"]["latestVersion"] == 0


@pytest.mark.parametrize("order", [1, -1], ids=["the stream first", "the DC first"])
def test_one_apply_that_moves_a_spec_tag_and_edits_the_dc_is_one_rollout(ns, order):
    def release(number):
        image = ns.push(f"builds:v{number}")
        tag = {"name": "live", "from": {"kind": "DockerImage", "name": image.tagged}}
        objects = [stream("web", tags=[tag]), dc(tag="web:live", env={"RELEASE": str(number)})][::order]
        ns.oc("apply", "-f", "-", input={"apiVersion": "v1", "kind": "List", "items": objects})
        return image.reference

    release(1)
    ns.wait_complete("web", 1)
    image = release(2)
    ns.rollkeeper("status", "web", "--wait")
    [app] = ns.get("rc", "web-2")["spec"]["template"]["spec"]["containers"]
    assert (app["image"], app["env"][0]["value"], ns.settle()["status"]["latestVersion"]) == (image, "2", 2)


def test_a_wait_fails_if_the_image_of_a_release_cannot_be_imported(ns):
    def point_at(name):
        ns.apply(stream("web", tags=[{"name": "live", "from": {"kind": "DockerImage", "name": name}}]))

    first = ns.push("builds:v1").tagged
    point_at(first)
    ns.create(dc(tag="web:live"))
    ns.wait_complete("web", 1)
    point_at(f"{first}-typo")
    waited = ns.rollkeeper("status", "web", "--wait", check=False)
    assert waited.returncode == 3 and "web:live still has its earlier image" in waited.stderr
    point_at(first)
    ns.rollkeeper("status", "web", "--wait")
