"""Small objects for the tests of defaults, validation and conversion."""

import copy
import re


def config(**changes):
    """A valid DC. See `changed` for the keywords; `container` and `pod` stand for their long paths."""
    base = {
        "apiVersion": "apps.openshift.io/v1",
        "kind": "DeploymentConfig",
        "metadata": {"name": "web"},
        "spec": {
            "template": {
                "metadata": {"labels": {"app": "web"}},
                "spec": {"containers": [{"name": "app", "image": "reg.example/app:1"}]},
            }
        },
    }
    return changed(base, changes)


def changed(obj, changes):
    """A copy with values set at paths such as `spec__strategy__type`."""
    obj = copy.deepcopy(obj)
    for path, value in changes.items():
        path = re.sub("^pod", "spec__template__spec", re.sub("^container", "pod__containers__0", path))
        *parents, last = (int(part) if part.isdigit() else part for part in path.split("__"))
        holder = obj
        for part in parents:
            holder = holder[part] if isinstance(part, int) else holder.setdefault(part, {})
        holder[last] = copy.deepcopy(value)
    return obj


def follows(*containers, automatic=True, **source):
    source = {"kind": "ImageStreamTag", "name": "web:latest", **source}
    params = {"automatic": automatic, "containerNames": list(containers), "from": source}
    return [{"type": "ImageChange", "imageChangeParams": params}]


def stream(*tags, **spec):
    return {
        "apiVersion": "image.openshift.io/v1",
        "kind": "ImageStream",
        "metadata": {"name": "web"},
        "spec": {"tags": list(tags), **spec},
    }


def paths(value, prefix=()):
    """The path of every value inside, in the form that `changed` takes."""
    children = (
        value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    )
    for key, child in children:
        yield "__".join((*prefix, str(key)))
        yield from paths(child, (*prefix, str(key)))


FULL_CONFIG = config(
    metadata__namespace="team",
    metadata__labels={"app": "web"},
    spec__replicas=2,
    spec__selector={"app": "web"},
    spec__triggers=follows("app"),
    spec__rolloutRequest={"uid": "u", "version": 2},
    spec__strategy={
        "type": "Rolling",
        "labels": {"a": "b"},
        "resources": {"limits": {"cpu": "1"}},
        "customParams": {"command": ["x"], "environment": [{"name": "A", "value": "b"}]},
        "rollingParams": {
            "maxSurge": 1,
            "timeoutSeconds": 60,
            "pre": {
                "failurePolicy": "Abort",
                "execNewPod": {"command": ["x"], "env": [{"name": "A"}], "volumes": ["v"]},
            },
            "post": {
                "failurePolicy": "Abort",
                "tagImages": [{"to": {"kind": "ImageStreamTag", "name": "a:b"}}],
            },
        },
    },
    pod__serviceAccount="web",
    pod__volumes=[{"name": "v", "projected": {"sources": [{"serviceAccountToken": {"path": "t"}}]}}],
    container__env=[{"name": "A", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}],
    container__ports=[{"containerPort": 80}],
    container__volumeMounts=[{"name": "v", "mountPath": "/v"}],
    container__resources={"requests": {"cpu": "1"}, "limits": {"cpu": 2}},
    container__readinessProbe={"httpGet": {"port": 80}},
)
WRONG_VALUES = (None, "", "x", -1, 2**70, 1.5, True, [], [1], [[]], [{}], {}, {"a": []})


def route(name="web", **changes):
    spec = {"host": "shop.example.com", "to": {"name": "web"}}
    base = {"apiVersion": "route.openshift.io/v1", "kind": "Route", "metadata": {"name": name}, "spec": spec}
    return changed(base, changes)


def service(name="web", **changes):
    spec = {"selector": {"app": "web"}, "ports": [{"name": "http", "port": 80, "targetPort": 8080}]}
    return changed({"apiVersion": "v1", "kind": "Service", "metadata": {"name": name}, "spec": spec}, changes)
