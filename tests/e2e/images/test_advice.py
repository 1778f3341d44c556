"""Doing what a waiting DeploymentConfig or a failed copy says ends the wait."""

import re
import shlex

from rollkeeper.sandbox import images
from tests.e2e.harness import config_trigger, dc, eventually, image_of, image_trigger, stream
from tests.e2e.images.registries import stream_tag, wait_failure


def advice(ns, containing):
    ns.settle("web")
    return ns.wait_condition("web", "Progressing", containing=containing)["message"]


def follow(ns, message, image=""):
    commands = re.findall(r"`oc ([^`]+)`", message)
    assert commands, message
    for command in commands:
        ns.oc(*shlex.split(command.replace("IMAGE", image)))


def push_as_advised(message):
    host, repository, tag = re.search(r"push one to ([^/]+)/(\S+):([\w.-]+),", message).groups()
    return images.push(host, repository, tag)


def follower(namespace):
    triggers = [config_trigger(), image_trigger("base:v1", namespace=namespace)]
    return dc("web", image=" ", triggers=triggers, replicas=0)


def test_a_stream_in_a_shared_namespace_that_does_not_exist(bare_ns):
    ns, shared = bare_ns, f"{bare_ns.name}-shared"
    ns.start_controller(f"--namespaces={ns.name},{shared}", f"--shared-image-namespaces={shared}")
    ns.create(follower(shared))
    message = advice(ns, "there is no ImageStream base")
    assert "push" not in message
    follow(ns, message)
    eventually(lambda: ns.kubectl("-n", shared, "get", "is", "-ojsonpath={..dockerImageRepository}").stdout)
    image = push_as_advised(advice(ns, "has no image yet"))
    assert image_of(ns.wait_complete("web", 1)) == image.reference


def test_a_stream_in_another_tenants_namespace_that_does_not_exist(ns):
    name = f"{ns.name}-builds"
    ns.create(follower(name))
    assert f"system:image-puller in namespace {name}, creating that first" in advice(ns, "may not read")
    builds = ns.cluster.namespace(name)
    builds.grant("default", cluster_role="system:image-puller", account_namespace=ns.name)
    follow(ns, advice(ns, "there is no ImageStream base").rpartition("then")[2])
    image = builds.push("source:v1")
    follow(ns, advice(ns, "has no image yet"), image.tagged)
    assert image_of(ns.wait_complete("web", 1)) == image.reference


def test_without_a_cluster_registry_no_push_is_advised(bare_ns):
    ns = bare_ns
    ns.start_controller("--registry=")
    ns.create(dc("web", tag="web:latest", replicas=0))
    missing = advice(ns, "there is no ImageStream web")
    follow(ns, missing)
    eventually(lambda: ns.get("is", "web")["status"]["observedGeneration"])
    empty, image = advice(ns, "has no image yet"), ns.push("elsewhere:v1")
    assert "push" not in missing + empty and "spec.tags" in empty
    source = {"kind": "DockerImage", "name": image.tagged}
    ns.patch("is", "web", {"spec": {"tags": [{"name": "latest", "from": source}]}})
    assert image_of(ns.wait_complete("web", 1)) == image.reference


def test_an_alias_and_a_copy_of_an_empty_tag(bare_ns):
    ns = bare_ns
    ns.start_controller("--webhook-token-file=")
    ns.create(stream("source"))
    eventually(lambda: ns.get("is", "source")["status"]["observedGeneration"])
    ns.create(stream("web", tags=[stream_tag("alias", "edge"), stream_tag("copy", "source:v1")]))
    pushed = {tag: push_as_advised(wait_failure(ns, tag, "NotFound")) for tag in ("web:alias", "web:copy")}
    for tag, image in pushed.items():
        ns.wait_tag(tag, image)
