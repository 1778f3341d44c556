"""Small manifests as plain dicts, to use as they are or to edit first."""

# Not in the sandbox registry, so the simulated node takes it as present and never calls the host.
IMAGE = "registry.invalid/app:1"


def container(name="app", image=IMAGE, *, behavior=None, env=None, **fields):
    variables = {**(env or {}), **({"SANDBOX_BEHAVIOR": behavior} if behavior else {})}
    entries = [{"name": key, "value": value} for key, value in variables.items()]
    return {"name": name, "image": image, **({"env": entries} if entries else {}), **fields}


def pod(name="app", *containers, **spec):
    spec = {"containers": list(containers) or [container()], **spec}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": spec}


def config_trigger():
    return {"type": "ConfigChange"}


def image_trigger(tag, containers=("app",), *, automatic=True, namespace=None):
    source = {"kind": "ImageStreamTag", "name": tag, **({"namespace": namespace} if namespace else {})}
    params = {"automatic": automatic, "containerNames": list(containers), "from": source}
    return {"type": "ImageChange", "imageChangeParams": params}


def dc(
    name="web",
    *,
    replicas=1,
    tag=None,
    image=None,
    strategy="Rolling",
    params=None,
    triggers=None,
    behavior=None,
    env=None,
    containers=None,
    pod_spec=None,
    **spec,
):
    """A DC with one container, `app`, and a ConfigChange trigger.

    With `tag` ("web:latest") it also has an image trigger, and its image is blank.
    `params` go into rollingParams, recreateParams or customParams; other keywords go into `spec`.
    """
    if triggers is None:
        triggers = [config_trigger(), *([image_trigger(tag)] if tag else [])]
    if image is None:
        image = " " if tag else IMAGE
    params = {**({"updatePeriodSeconds": 0} if strategy == "Rolling" else {}), **(params or {})}
    containers = containers or [container(image=image, behavior=behavior, env=env)]
    return {
        "apiVersion": "apps.openshift.io/v1",
        "kind": "DeploymentConfig",
        "metadata": {"name": name},
        "spec": {
            "replicas": replicas,
            "selector": {"app": name},
            "strategy": {"type": strategy, f"{strategy.lower()}Params": params},
            "triggers": triggers,
            "template": {
                "metadata": {"labels": {"app": name}},
                "spec": {"containers": containers, **(pod_spec or {})},
            },
            **spec,
        },
    }


def stream(name="web", **spec):
    return {
        "apiVersion": "image.openshift.io/v1",
        "kind": "ImageStream",
        "metadata": {"name": name},
        "spec": spec,
    }


def policy(name="web", **spec):
    return {
        "apiVersion": "rollkeeper.io/v1",
        "kind": "RolloutPolicy",
        "metadata": {"name": name},
        "spec": spec,
    }


def rule(name="rule", **spec):
    return {"apiVersion": "rollkeeper.io/v1", "kind": "ReleaseRule", "metadata": {"name": name}, "spec": spec}


def notifier(name="team", **spec):
    spec = {"secret": name, "format": "json", **spec}
    return {"apiVersion": "rollkeeper.io/v1", "kind": "Notifier", "metadata": {"name": name}, "spec": spec}


def config_map(name="settings", **data):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data}


def secret(name="login", **data):
    return {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": data}


def service(name="web", app=None):
    spec = {"selector": {"app": app or name}, "clusterIP": "None", "ports": [{"port": 80}]}
    return {"apiVersion": "v1", "kind": "Service", "metadata": {"name": name}, "spec": spec}


def quota(name, **hard):
    return {"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": name}, "spec": {"hard": hard}}
