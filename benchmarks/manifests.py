"""The workloads under test. Every contestant runs the same pod template."""

from apis.meta import Json

IMAGE = "registry.invalid/shop/web:1"


def template(name: str, image: str = IMAGE) -> Json:
    container = {
        "name": "app",
        "image": image,
        "ports": [{"containerPort": 8080}],
        "env": [{"name": f"SETTING_{number}", "value": f"value-{number}"} for number in range(5)],
        "resources": {"requests": {"cpu": "10m", "memory": "64Mi"}, "limits": {"memory": "128Mi"}},
        "readinessProbe": {"httpGet": {"path": "/healthz", "port": 8080}},
    }
    return {"metadata": {"labels": {"app": name}}, "spec": {"containers": [container]}}


def config(
    name: str, replicas: int, *, strategy: str = "Rolling", paced: bool = False, tag: str = ""
) -> Json:
    """With `paced`, the strategy keeps its defaults. Otherwise `updatePeriodSeconds` is 0."""
    triggers: list[Json] = [{"type": "ConfigChange"}]
    if tag:
        params = {
            "automatic": True,
            "containerNames": ["app"],
            "from": {"kind": "ImageStreamTag", "name": tag},
        }
        triggers.append({"type": "ImageChange", "imageChangeParams": params})
    pacing = {} if paced or strategy != "Rolling" else {"rollingParams": {"updatePeriodSeconds": 0}}
    spec = {
        "replicas": replicas,
        "selector": {"app": name},
        "strategy": {"type": strategy, **pacing},
        "triggers": triggers,
        "template": template(name, " " if tag else IMAGE),
    }
    return {"metadata": {"name": name, "labels": {"app": name}}, "spec": spec}


def deployment(name: str, replicas: int) -> Json:
    spec = {"replicas": replicas, "selector": {"matchLabels": {"app": name}}, "template": template(name)}
    return {"metadata": {"name": name, "labels": {"app": name}}, "spec": spec}


def change(mark: object) -> Json:
    """A merge patch that starts a rollout of either kind."""
    return {"spec": {"template": {"metadata": {"annotations": {"change": str(mark)}}}}}


def new_image(mark: object) -> Json:
    """A merge patch that starts a rollout, which Recreate rehearses."""
    return {"spec": {"template": {"spec": template("", f"{IMAGE}.{mark}")["spec"]}}}
