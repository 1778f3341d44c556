"""Gives a scalar the type that its field has, where its meaning is plain. Pure.

Files are read with each number and boolean still `Spelt`, so that `1.10` can become the text "1.10".
Whatever is not plain keeps its type, and validation then names it.
"""

import contextlib
import json
import re
from collections.abc import Mapping
from typing import Any

from msgspec import inspect

from apis import jsontext, route, shapes
from apis.kubeyaml import Spelt
from apis.loose import Json, mapping, mappings, text
from apis.processing import JSON_REFERENCE
from rollkeeper.manifests import kinds

# A shape of `apis.shapes`, a map of fields to shapes, or a list with its items' shape.
Shape = str | Mapping[str, "Shape"] | list["Shape"]

# A leading zero may mean octal or padding, so `010` is not plain.
_WHOLE_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,18}")
_BOOLEANS = {"true": True, "false": False, "yes": True, "no": False}
# For a file mode it is the other way round: "0644" is octal, and "400" may be either.
_MODE_FIELDS = (".mode", ".defaultMode")
_OCTAL_MODE = re.compile(r"0[0-7]{3}")


def _all(shape: Shape, keys: str) -> dict[str, Shape]:
    return dict.fromkeys(keys.split(), shape)


def _of_view(view: inspect.Type) -> Shape:
    if isinstance(view, inspect.StructType):
        return {field.encode_name: _of_view(field.type) for field in view.fields}
    if isinstance(view, inspect.VarTupleType):
        return [_of_view(view.item_type)]
    if isinstance(view, inspect.UnionType):
        return _of_view(view.types[0]) if view.includes_none else "int-or-string"
    return "int32" if isinstance(view, inspect.IntType) else "string"


ROUTE_SPEC = _of_view(inspect.type_info(route.RouteSpec))
_PACE = _all("int-or-string", "maxSurge maxUnavailable") | {"partition": "int32"}
_WORKLOAD: Shape = {
    **_all("int32", "replicas minReadySeconds revisionHistoryLimit progressDeadlineSeconds"),
    **_all({"rollingUpdate": _PACE}, "strategy updateStrategy"),
    "paused": "boolean",
    "selector": "LabelSelector",
    "template": "PodTemplateSpec",
    "volumeClaimTemplates": "[]PersistentVolumeClaimTemplate",
}
_JOB: Shape = {
    **_all("int32", "parallelism completions backoffLimit backoffLimitPerIndex ttlSecondsAfterFinished"),
    **_all("boolean", "suspend manualSelector"),
    "activeDeadlineSeconds": "int64",
    "selector": "LabelSelector",
    "template": "PodTemplateSpec",
}
_BACKEND: Shape = {"servicePort": "int-or-string", "service": {"port": {"number": "int32"}}}
_PEERS: Shape = {
    **_all([_all("LabelSelector", "podSelector namespaceSelector")], "from to"),
    "ports": [{"port": "int-or-string", "endPort": "int32"}],
}
_METRIC: Shape = {"targetAverageUtilization": "int32", "target": {"averageUtilization": "int32"}}
_SCALING: Shape = {"stabilizationWindowSeconds": "int32", "policies": [_all("int32", "value periodSeconds")]}
_SPECS: dict[str, Shape] = {
    **dict.fromkeys(kinds.WORKLOADS, _WORKLOAD),
    "DeploymentConfig": "ConfigSpec",
    "ImageStream": "StreamSpec",
    route.KIND: ROUTE_SPEC,
    "Pod": "PodSpec",
    "PersistentVolumeClaim": "PersistentVolumeClaimSpec",
    "ReplicationController": {
        **_all("int32", "replicas minReadySeconds"),
        "selector": "{}string",
        "template": "PodTemplateSpec",
    },
    "Job": _JOB,
    "CronJob": {
        **_all("int32", "successfulJobsHistoryLimit failedJobsHistoryLimit"),
        "startingDeadlineSeconds": "int64",
        "suspend": "boolean",
        "jobTemplate": {"metadata": "ObjectMeta", "spec": _JOB},
    },
    "Service": {
        **_all("boolean", "publishNotReadyAddresses allocateLoadBalancerNodePorts"),
        "selector": "{}string",
        "ports": "[]ServicePort",
        "healthCheckNodePort": "int32",
        "sessionAffinityConfig": {"clientIP": {"timeoutSeconds": "int32"}},
    },
    "HorizontalPodAutoscaler": {
        **_all("int32", "minReplicas maxReplicas targetCPUUtilizationPercentage"),
        "scaleTargetRef": "ObjectReference",
        "cpuUtilization": {"targetPercentage": "int32"},
        "metrics": [_all(_METRIC, "resource containerResource")],
        "behavior": _all(_SCALING, "scaleUp scaleDown"),
    },
    "PodDisruptionBudget": _all("int-or-string", "minAvailable maxUnavailable")
    | {"selector": "LabelSelector"},
    "Ingress": _all(_BACKEND, "backend defaultBackend")
    | {"rules": [{"http": {"paths": [{"backend": _BACKEND}]}}]},
    "NetworkPolicy": _all([_PEERS], "ingress egress") | {"podSelector": "LabelSelector"},
    "RolloutPolicy": {
        **_all("boolean", "failFast rehearse trackConfig"),
        "probationSeconds": "int32",
        "steps": [_all("int32", "percent holdSeconds") | {"approval": "boolean"}],
        "checks": [_all("int32", "intervalSeconds failureLimit") | {"name": "string"}],
        "cutover": {"approval": "boolean", "keepOldSeconds": "int32"},
    },
    "ReleaseRule": {
        **_all("LabelSelector", "selector namespaceSelector"),
        "description": "string",
        "minImageAgeSeconds": "int32",
        "windows": [{"allowManual": "boolean"}],
    },
    "Notifier": _all("LabelSelector", "selector namespaceSelector") | {"secret": "string"},
}
# A Secret's `data` is absent: `1234` there may be base64 or a PIN that someone forgot to encode.
_OUTSIDE_SPEC: dict[str, dict[str, Shape]] = {
    "ConfigMap": {"data": "{}string", "immutable": "boolean"},
    "Secret": {"stringData": "{}string", "immutable": "boolean"},
    "ServiceAccount": _all("[]ObjectReference", "secrets imagePullSecrets")
    | {"automountServiceAccountToken": "boolean"},
    "Endpoints": {"subsets": [{"ports": [{"name": "string", "port": "int32"}]}]},
    **{kind: {"subjects": "[]ObjectReference", "roleRef": "ObjectReference"} for kind in kinds.BINDINGS},
    **{kind: {"rules": [{"resourceNames": "[]string"}]} for kind in kinds.ROLES},
}
_KNOWN_GROUPS = (
    *("", "apps", "batch", "autoscaling", "policy", "extensions", "networking.k8s.io"),
    *("rbac.authorization.k8s.io", "apps.openshift.io", "image.openshift.io", "rollkeeper.io"),
    route.GROUP,
)
_TEMPLATE: Shape = {
    "metadata": {"name": "string"},
    "labels": "{}string",
    "parameters": [_all("string", "name value from") | {"required": "boolean"}],
}


def settle(obj: Json, converted: list[str]) -> Json:
    """A copy that holds only JSON values. The fields whose type changed are added to `converted`."""
    shape: dict[str, Shape] = {"metadata": "ObjectMeta"}
    if kinds.todays_version(obj).rpartition("/")[0] in _KNOWN_GROUPS:
        shape |= {"spec": _SPECS.get(obj["kind"], "any"), **_OUTSIDE_SPEC.get(obj["kind"], {})}
    return mapping(_settle(obj, shape, "", converted))


def settle_template(template: Json, given: Mapping[str, str], converted: list[str]) -> Json:
    """The same for a Template's own fields. Its objects stay `Spelt` until their parameters are in."""
    objects = template.get("objects")
    has_objects = isinstance(objects, list)
    settled = mapping(
        _settle({**template, "objects": []} if has_objects else template, _TEMPLATE, "", converted)
    )
    if has_objects:
        # The Template engine reads `${{VERSION}}` as JSON, and would make 1.1 of 1.10.
        spelt: dict[str, Spelt] = {}
        for parameter in mappings(settled.get("parameters")):
            name = text(parameter.get("name"))
            written = given.get(name, text(parameter.get("value")))
            spelt.pop(name, None)
            with contextlib.suppress(json.JSONDecodeError):
                if re.fullmatch(r"true|false|[-0-9][-+.0-9eE]{0,400}", written):
                    spelt[name] = Spelt(jsontext.json_value(written), written)
        settled["objects"] = _with_spelt_parameters(objects, spelt)
    return settled


def _with_spelt_parameters(value: Any, spelt: Mapping[str, Spelt]) -> Any:
    if isinstance(value, dict):
        return {key: _with_spelt_parameters(item, spelt) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_spelt_parameters(item, spelt) for item in value]
    reference = JSON_REFERENCE.fullmatch(value) if isinstance(value, str) else None
    return spelt.get(reference[1], value) if reference else value


def _settle(value: Any, shape: Shape, path: str, converted: list[str]) -> Any:
    if isinstance(value, list):
        item_shape = shape[0] if isinstance(shape, list) else _inside(shape, "[]")
        return [_settle(item, item_shape, f"{path}[{i}]", converted) for i, item in enumerate(value)]
    if isinstance(value, dict):
        fields = shapes.STRUCTS.get(shape) if isinstance(shape, str) else shape
        if not isinstance(fields, Mapping):
            item_shape = _inside(shape, "{}")
            return {
                key: _settle(item, item_shape, f"{path}[{key}]", converted) for key, item in value.items()
            }
        return {
            key: _settle(item, fields.get(key, "any"), f"{path}.{key}" if path else key, converted)
            for key, item in value.items()
        }
    typed = _retyped(value, shape, path)
    if typed is None:
        return value.value if isinstance(value, Spelt) else value
    converted.append(path)
    return typed


def _inside(shape: Shape, brackets: str) -> Shape:
    return shape[2:] if isinstance(shape, str) and shape.startswith(brackets) else "any"


def _retyped(value: Any, shape: Shape, path: str) -> str | int | bool | None:
    """None if the value has its field's type already, or has no plain meaning in it."""
    if isinstance(value, Spelt):
        return value.text if shape == "string" else None
    if not isinstance(value, str):
        return None
    if shape == "boolean":
        return _BOOLEANS.get(value.lower())
    if shape not in ("int32", "int64", "int-or-string"):
        return None
    if path.endswith(_MODE_FIELDS):
        return int(value, 8) if _OCTAL_MODE.fullmatch(value) else None
    # Neither a port's name nor a percentage can be all digits.
    return int(value) if _WHOLE_NUMBER.fullmatch(value) else None
