"""Short image names that mean a stream's tag: in DCs from any client, and in what `apply` writes."""

import json

from tests.e2e.harness import container, dc, eventually, image_of, pod, stream
from triggers import shortnames

LOCAL = {"lookupPolicy": {"local": True}}
HOOK = {"failurePolicy": "Abort", "execNewPod": {"command": ["migrate"]}}


def listed(*objects):
    return {"apiVersion": "v1", "kind": "List", "items": list(objects)}


def workloads(image):
    labels = {"app": "api"}
    template = {"metadata": {"labels": labels}, "spec": {"containers": [container(image=image)]}}
    once = {"template": {"spec": template["spec"] | {"restartPolicy": "Never"}}}
    specs = {
        ("apps/v1", "Deployment"): {"selector": {"matchLabels": labels}, "template": template},
        ("batch/v1", "Job"): once,
        ("batch/v1", "CronJob"): {"schedule": "@yearly", "jobTemplate": {"spec": once}},
    }
    made = [{"apiVersion": v, "kind": k, "spec": s} for (v, k), s in specs.items()]
    metadata = {"name": "api", "annotations": {shortnames.ANNOTATION: "*"}}
    return [obj | {"metadata": metadata} for obj in (*made, pod("api", container(image=image)))]


def images_in(ns):
    found = json.loads(
        ns.kubectl("get", "deploy/api", "job/api", "cronjob/api", "pod/api", "-o", "json").stdout
    )
    specs = (item["spec"].get("jobTemplate", item)["spec"] for item in found["items"])
    return [spec.get("template", {"spec": spec})["spec"]["containers"][0]["image"] for spec in specs]


def test_a_config_written_before_its_stream_runs_only_the_streams_images(ns):
    manifests = listed(dc(image="web", strategy="Recreate", params={"pre": HOOK}), stream(**LOCAL))
    ns.kubectl("apply", "-f", "-", input=manifests)
    ns.wait_condition("web", "Progressing", reason="WaitingForImage", containing="web:latest")
    first = ns.push("web:latest")
    assert image_of(ns.wait_complete("web", 1)) == first.reference
    assert eventually(lambda: ns.events("web", reason="ImageNotResolved"))[0]["type"] == "Warning"

    second = ns.push("web:latest")
    ns.wait_tag("web:latest", second)
    assert ns.settle("web")["status"]["latestVersion"] == 1
    ns.oc("rollout", "latest", "web")
    assert image_of(ns.wait_complete("web", 2)) == second.reference
    ns.oc("rollout", "undo", "dc/web")
    assert image_of(ns.wait_complete("web", 3)) == first.reference
    ns.kubectl("apply", "-f", "-", input=manifests)
    assert ns.settle("web")["status"]["latestVersion"] == 3

    pods = [change.obj for change in ns.recorder.history().changes if change.kind == "pod"]
    ran = {(p["metadata"]["name"][:5], p["spec"]["containers"][0]["image"]) for p in pods}
    assert ran == {("web-1", first.reference), ("web-2", second.reference), ("web-3", first.reference)}
    assert {"web-2-hook-pre", "web-2-rehearsal"} <= {p["metadata"]["name"] for p in pods}


def test_apply_waits_for_the_import_of_a_stream_that_it_creates(ns):
    def manifests(image):
        tags = [{"name": "1", "from": {"kind": "DockerImage", "name": image.tagged}}]
        return listed(*workloads("api:1"), stream("api", tags=tags))

    first, second = ns.push("built:a"), ns.push("built:b")
    assert ns.rollkeeper("apply", "--strict", "-f", "-", input=manifests(first)).stderr == ""
    assert images_in(ns) == [first.reference] * 4
    assert ns.rollkeeper("apply", "-f", "-", input=manifests(first)).stdout.count("unchanged") == 5
    ns.rollkeeper("apply", "--strict", "-f", "-", input=manifests(second))
    assert images_in(ns) == [second.reference, first.reference, second.reference, second.reference]


def test_an_empty_tag_stops_a_strict_apply_and_never_means_a_public_image(ns):
    manifests = listed(stream("api"), *workloads("api"))
    stopped = ns.rollkeeper("apply", "--strict", "-f", "-", input=manifests, check=False)
    assert stopped.returncode == 1 and "Deployment/api: api:latest cannot be resolved" in stopped.stderr
    assert ns.find("is", "api") is None
    assert "push one to" in ns.rollkeeper("apply", "-f", "-", input=manifests).stderr
    assert images_in(ns) == [f"{ns.sandbox.registry}/{ns.name}/api:latest"] * 4


def test_oc_hears_how_far_a_lookup_reaches_and_cannot_roll_out_an_empty_tag(ns):
    ns.create(stream())
    assert "only in DeploymentConfigs" in ns.oc("set", "image-lookup", "web").stderr
    ns.create(dc(image="web:next", triggers=[]))
    refused = ns.oc("rollout", "latest", "dc/web", check=False)
    assert refused.returncode and "waiting for an image at" in refused.stderr
    image = ns.push("web:next")
    ns.wait_tag("web:next", image)
    assert ns.settle()["status"].get("latestVersion", 0) == 0
    ns.oc("rollout", "latest", "dc/web")
    assert image_of(ns.wait_complete("web", 1)) == image.reference
