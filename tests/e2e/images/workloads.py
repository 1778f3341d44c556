"""Built-in workloads with the trigger annotation. None of them starts a pod."""

import json

from tests.e2e.harness import container

ANNOTATION = "image.openshift.io/triggers"


def trigger(tag, name="app", *, path="spec.template", paused=False, **source):
    field_path = f'{path}.spec.containers[?(@.name=="{name}")].image'
    return {
        "from": {"kind": "ImageStreamTag", "name": tag, **source},
        "fieldPath": field_path,
        "paused": paused,
    }


def workload(kind, triggers, name="web"):
    labels = {"workload": f"{kind.lower()}-{name}"}
    pod = {"containers": [container(), container("side")], "initContainers": [container("init")]}
    template = {"metadata": {"labels": labels}, "spec": pod}
    spec = {"selector": {"matchLabels": labels}, "template": template}
    if kind == "CronJob":
        pod["restartPolicy"] = "Never"
        spec = {"schedule": "0 0 1 1 *", "suspend": True, "jobTemplate": {"spec": {"template": template}}}
    elif kind == "DaemonSet":
        pod["nodeSelector"] = {"no-such": "node"}
    else:
        spec["replicas"] = 0
    annotations = {ANNOTATION: triggers if isinstance(triggers, str) else json.dumps(triggers)}
    return {
        "apiVersion": "batch/v1" if kind == "CronJob" else "apps/v1",
        "kind": kind,
        "metadata": {"name": name, "annotations": annotations},
        "spec": spec,
    }
