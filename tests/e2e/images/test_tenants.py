"""A tenant reads and moves only what its own service accounts may, and steers us to no other host."""

import json

from tests.e2e.harness import config_trigger, dc, eventually, image_of, image_trigger, stream
from tests.e2e.images.registries import (
    digests,
    docker_tag,
    stream_tag,
    tag_status,
    wait_failure,
    wait_lookups,
)
from tests.e2e.images.workloads import trigger, workload


def follower(tag, namespace):
    triggers = [config_trigger(), image_trigger(tag, namespace=namespace)]
    return dc("web", image=" ", triggers=triggers, replicas=0)


def test_no_route_reads_another_namespaces_tag_until_it_is_granted(ns):
    owner = ns.cluster.namespace()
    image = owner.push("app:prod")
    owner.create(stream("app"))
    owner.wait_tag("app:prod", image)
    tags = [
        stream_tag("copy", "app:prod", namespace=owner.name),
        stream_tag("prefix", f"app@{image.digest[7:9]}", kind="ImageStreamImage", namespace=owner.name),
        docker_tag("registry", image.tagged),
        stream_tag("absent", "absent:prod", namespace=owner.name),
    ]
    ns.create(stream("mine", tags=tags))
    ns.create(stream("whole", dockerImageRepository=image.tagged.removesuffix(":prod")))
    ns.create(follower("app:prod", owner.name))
    ns.create(workload("Deployment", [trigger("app:prod", namespace=owner.name)]))

    for tag in tags:
        assert "system:image-puller" in wait_failure(ns, f"mine:{tag['name']}", "Forbidden")
    ns.wait_condition("whole", "ImportSuccess", kind="is", reason="Forbidden")
    eventually(lambda: "system:image-puller" in json.dumps(ns.get("dc", "web")["status"]))
    eventually(lambda: ns.events(reason="ImageTriggerForbidden"))
    visible = [ns.list(kind) for kind in ("is", "dc", "rc", "deployment", "event")]
    assert image.digest[7:] not in json.dumps(visible)

    owner.grant("default", cluster_role="system:image-puller", account_namespace=ns.name)
    for name in ("mine:copy", "mine:prefix", "mine:registry", "whole:prod"):
        ns.wait_tag(name, image)
    assert image_of(ns.wait_complete("web", 1)) == image.reference
    eventually(lambda: image_of(ns.get("deployment", "web")), equals=image.reference)


def test_a_hook_moves_another_namespaces_tag_only_once_that_is_granted(ns):
    owner = ns.cluster.namespace()
    kept, image = owner.push("app:prod"), ns.push("web:latest")
    owner.create(stream("app"))
    owner.wait_tag("app:prod", kept)
    # Reading is not writing.
    owner.grant("default", cluster_role="system:image-puller", account_namespace=ns.name)
    target = {"kind": "ImageStreamTag", "name": "app:prod", "namespace": owner.name}
    hook = {"failurePolicy": "Abort", "tagImages": [{"containerName": "app", "to": target}]}
    ns.create(stream("web"))
    ns.create(dc("web", tag="web:latest", params={"pre": hook}))
    ns.wait_failed("web", 1)
    assert not owner.get("is", "app")["spec"].get("tags")
    assert digests(owner, "app:prod") == [kept.digest]

    rule = {"apiGroups": ["image.openshift.io"], "resources": ["imagestreamtags"], "verbs": ["update"]}
    owner.grant("builder", rules=[rule], account_namespace=ns.name)
    ns.as_account("builder")
    ns.create(
        dc("granted", tag="web:latest", params={"pre": hook}, pod_spec={"serviceAccountName": "builder"})
    )
    owner.wait_tag("app:prod", image)


def test_a_strangers_trigger_or_annotation_moves_no_tag(bare_ns):
    ns, owner = bare_ns, bare_ns.cluster.namespace()
    controller = ns.cluster.start_controller("--poll-seconds=0.1")
    owner.create(stream("app"))
    eventually(lambda: controller.metrics().total("rollkeeper_image_lookups_total", source="listing"))
    image = owner.push("app:prod")
    ns.create(follower("app:prod", owner.name))
    ns.create(stream("app"))
    ns.annotate("is", "app", {"push.rollkeeper.io/forged": f"{image.tagged} 1"})
    eventually(lambda: not ns.get("is", "app")["metadata"].get("annotations"))
    wait_lookups(controller, "push", 5)
    assert not tag_status(owner, "app:prod")
    assert not tag_status(ns, "app:prod")
    owner.grant("default", cluster_role="system:image-puller", account_namespace=ns.name)
    owner.wait_tag("app:prod", image)


def test_no_spec_redirect_or_token_realm_makes_us_call_a_host_off_the_list(bare_ns, scripted):
    ns, listed, unlisted = bare_ns, scripted(), scripted()
    unlisted.push()
    answers = {
        "redirect": (307, {"Location": f"http://{unlisted.host}/v2/app/manifests/latest"}, b""),
        "realm": (401, {"WWW-Authenticate": f'Bearer realm="http://{unlisted.host}/token"'}, b""),
    }
    listed.script = lambda request: answers[request.path.split("/")[2]]
    ns.start_controller(f"--allowed-registries={listed.host}")
    tags = [docker_tag(name, f"{listed.host}/{name}", insecure=True) for name in answers]
    tags.append(docker_tag("direct", f"{unlisted.host}/app", insecure=True))
    ns.create(stream("web", tags=tags, dockerImageRepository=f"{unlisted.host}/app"))
    for tag in tags:
        message = wait_failure(ns, f"web:{tag['name']}", "Forbidden")
        assert unlisted.host in message and "--allowed-registries" in message
    ns.wait_condition("web", "ImportSuccess", kind="is", reason="Forbidden")
    assert unlisted.requests == []
