"""The `image.openshift.io/triggers` annotation on built-in workloads."""

import json

from apis.deploymentconfig import images
from tests.e2e.harness import eventually, stream
from tests.e2e.harness.builders import IMAGE
from tests.e2e.images.registries import docker_tag
from tests.e2e.images.workloads import ANNOTATION, trigger, workload

PATHS = dict.fromkeys(("Deployment", "StatefulSet", "DaemonSet"), "spec.template")
PATHS["CronJob"] = "spec.jobTemplate.spec.template"


def wait_images(ns, kind, name="web", **expected):
    def current():
        obj = ns.get(kind.lower(), name)
        for key in PATHS[kind].split("."):
            obj = obj[key]
        return images(obj)

    eventually(current, kind, equals={"app": IMAGE, "init": IMAGE, "side": IMAGE} | expected)


def test_each_kind_follows_its_tag_with_one_write_a_push(ns):
    first = ns.push("web:latest")
    ns.create(stream("web"))
    for kind, path in PATHS.items():
        entries = [
            trigger("web:latest", name, path=path, paused=name == "side") for name in ("app", "init", "side")
        ]
        ns.create(workload(kind, entries))
    for kind in PATHS:
        wait_images(ns, kind, app=first.reference, init=first.reference)
    second = ns.push("web:latest")
    for kind in PATHS:
        wait_images(ns, kind, app=second.reference, init=second.reference)
    assert ns.get("statefulset", "web")["metadata"]["generation"] == 3

    ns.kubectl("set", "image", "statefulset/web", "app=registry.invalid/by-hand:1")
    wait_images(ns, "StatefulSet", app=second.reference, init=second.reference)
    assert eventually(lambda: ns.events(reason="ImageTriggered"))[0]["type"] == "Normal"


def test_a_malformed_annotation_gets_a_warning_and_works_once_mended(ns):
    ns.create(stream("web", tags=[docker_tag("latest", "registry.invalid/app:2") | {"reference": True}]))
    ns.create(workload("Deployment", '[{"from": '))
    event = eventually(lambda: ns.events("web", reason="InvalidImageTrigger"))[0]
    assert (event["type"], event["involvedObject"]["kind"]) == ("Warning", "Deployment")
    assert "must be a JSON list" in event["message"]
    wait_images(ns, "Deployment")
    ns.annotate("deployment", "web", {ANNOTATION: json.dumps([trigger("web:latest")])})
    wait_images(ns, "Deployment", app="registry.invalid/app:2")
