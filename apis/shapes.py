"""The type of every field of a DeploymentConfig and an ImageStream, pod template included.

A shape is a scalar's name, `[]shape` for a list, `{}shape` for a map, or a key of `STRUCTS`.
The CRDs keep pod fields unchecked, so this is what stops `value: 5` before it reaches a snapshot
that no Go client can read.
"""

import dataclasses
import json
from collections.abc import Callable
from dataclasses import dataclass
from importlib import resources
from typing import Any

from apis import nesting, quantity


@dataclass(frozen=True, slots=True)
class FieldError:
    """One thing wrong with one field. The message gives the cause, then the fix."""

    field: str
    message: str
    needs_unquoting: bool = dataclasses.field(default=False, compare=False)
    """It is text where a number or a boolean belongs."""
    wrong_type: bool = dataclasses.field(default=False, compare=False)

    def __str__(self) -> str:
        return f"{self.field}: {self.message}" if self.field else self.message


_OBJECT = {"apiVersion": "string", "kind": "string", "metadata": "ObjectMeta", "status": "any"}
_HOOKS = {"timeoutSeconds": "int64", "pre": "Hook", "post": "Hook"}

STRUCTS: dict[str, dict[str, str]] = {
    # Written by hack/generate_pod_shapes.py.
    **json.loads(resources.files("apis").joinpath("podshapes.json").read_bytes()),
    "ObjectReference": dict.fromkeys(
        ("kind", "name", "namespace", "apiVersion", "fieldPath", "resourceVersion", "uid"), "string"
    ),
    "DeploymentConfig": {**_OBJECT, "spec": "ConfigSpec"},
    "ConfigSpec": {
        "replicas": "int32",
        "selector": "{}string",
        "minReadySeconds": "int32",
        "revisionHistoryLimit": "int32",
        "paused": "boolean",
        "test": "boolean",
        "rolloutRequest": "RolloutRequest",
        "triggers": "[]Trigger",
        "strategy": "Strategy",
        "template": "PodTemplateSpec",
    },
    "RolloutRequest": {"uid": "string", "version": "int64", "latest": "boolean", "rollback": "Rollback"},
    "Rollback": {"to": "int64", "version": "int64"},
    "Trigger": {"type": "string", "imageChangeParams": "ImageChangeParams"},
    "ImageChangeParams": {
        "automatic": "boolean",
        "containerNames": "[]string",
        "from": "ObjectReference",
        "lastTriggeredImage": "string",
    },
    "Strategy": {
        "type": "string",
        "activeDeadlineSeconds": "int64",
        "labels": "{}string",
        "annotations": "{}string",
        "resources": "ResourceRequirements",
        "customParams": "CustomParams",
        "recreateParams": "RecreateParams",
        "rollingParams": "RollingParams",
    },
    "CustomParams": {"image": "string", "command": "[]string", "environment": "[]EnvVar"},
    "RecreateParams": {**_HOOKS, "mid": "Hook"},
    "RollingParams": {
        **_HOOKS,
        "intervalSeconds": "int64",
        "updatePeriodSeconds": "int64",
        "maxSurge": "int-or-string",
        "maxUnavailable": "int-or-string",
    },
    "Hook": {"failurePolicy": "string", "execNewPod": "ExecNewPod", "tagImages": "[]TagImage"},
    "ExecNewPod": {
        "command": "[]string",
        "containerName": "string",
        "env": "[]EnvVar",
        "volumes": "[]string",
    },
    "TagImage": {"containerName": "string", "to": "ObjectReference"},
    "ImageStream": {**_OBJECT, "spec": "StreamSpec"},
    "StreamSpec": {"lookupPolicy": "LookupPolicy", "dockerImageRepository": "string", "tags": "[]SpecTag"},
    "LookupPolicy": {"local": "boolean"},
    "SpecTag": {
        "name": "string",
        "annotations": "{}string",
        "from": "ObjectReference",
        "reference": "boolean",
        "generation": "int64",
        "importPolicy": "ImportPolicy",
        "referencePolicy": "ReferencePolicy",
    },
    "ImportPolicy": {"insecure": "boolean", "scheduled": "boolean", "importMode": "string"},
    "ReferencePolicy": {"type": "string"},
    "ImageStreamTag": {
        **dict.fromkeys(("apiVersion", "kind", "metadata", "generation", "conditions", "image"), "any"),
        "tag": "SpecTag",
        "lookupPolicy": "LookupPolicy",
    },
    "StatusTag": {"tag": "string", "items": "[]TagItem"},
    "TagItem": dict.fromkeys(("created", "dockerImageReference", "image"), "string"),
    # Only the fields that Templates fill in.
    "ServiceSpec": {"selector": "{}string", "ports": "[]ServicePort"},
    "ServicePort": {"name": "string", "port": "int32", "nodePort": "int32", "targetPort": "int-or-string"},
}


def _is_int32(value: Any) -> bool:
    return type(value) is int and -(2**31) <= value < 2**31


_SCALARS: dict[str, tuple[Callable[[Any], bool], str]] = {
    "string": (lambda value: isinstance(value, str), "text"),
    "boolean": (lambda value: isinstance(value, bool), "true or false"),
    "int32": (_is_int32, "a 32-bit whole number"),
    "int64": (lambda value: type(value) is int and -(2**63) <= value < 2**63, "a 64-bit whole number"),
    "int-or-string": (
        lambda value: isinstance(value, str) or _is_int32(value),
        "a 32-bit whole number or text",
    ),
    "quantity": (lambda value: quantity.parse(value) is not None, "a quantity such as 500m, 2 or 256Mi"),
    "any": (lambda value: True, ""),
}


def type_errors(value: Any, shape: str, path: str = "") -> list[FieldError]:
    """Every known field whose value has the wrong type. Nulls and unknown fields pass."""
    errors: list[FieldError] = []
    _check(value, shape, path, errors)
    return errors


def depth_errors(value: Any) -> list[FieldError]:
    """The first field that nests too deep, if any does."""
    field = nesting.deep_field(value)
    return [FieldError(field, f"{nesting.TOO_DEEP}; remove it")] if field else []


def without_unknown(value: Any, shape: str, dropped: list[str], path: str = "") -> Any:
    """The value without the fields that its shape lacks, whose paths are added to `dropped`."""
    if shape.startswith("[]") and isinstance(value, list):
        return [without_unknown(item, shape[2:], dropped, f"{path}[{i}]") for i, item in enumerate(value)]
    if shape not in STRUCTS or not isinstance(value, dict):
        return value
    kept = {}
    for key, item in value.items():
        if key in STRUCTS[shape]:
            kept[key] = without_unknown(item, STRUCTS[shape][key], dropped, _join(path, key))
        else:
            dropped.append(_join(path, key))
    return kept


def _check(value: Any, shape: str, path: str, errors: list[FieldError]) -> None:
    if shape in _SCALARS:
        accepts, expected = _SCALARS[shape]
        if not accepts(value):
            errors.append(_mismatch(path, value, shape, expected))
    elif shape.startswith("[]"):
        if not isinstance(value, list):
            errors.append(_mismatch(path, value, shape, "a list, such as []"))
            return
        for index, item in enumerate(value):
            if item is not None:
                _check(item, shape[2:], f"{path}[{index}]", errors)
    elif not isinstance(value, dict):
        errors.append(_mismatch(path, value, shape, "a map of keys and values"))
    elif (fields := STRUCTS.get(shape)) is not None:
        for key, item in value.items():
            field_shape = fields.get(key)
            if field_shape and item is not None and not (field_shape == "string" and type(item) is str):
                _check(item, field_shape, _join(path, key), errors)
    else:
        for key, item in value.items():
            if item is not None:
                _check(item, shape[2:], f"{path}[{key}]", errors)


def _join(path: str, key: str) -> str:
    return f"{path}.{key}" if path else key


def _mismatch(path: str, value: Any, shape: str, expected: str) -> FieldError:
    return dataclasses.replace(_describe(path, value, shape, expected), wrong_type=True)


def _describe(path: str, value: Any, shape: str, expected: str) -> FieldError:
    # Values are not echoed: an environment variable may hold a password.
    kinds = {
        dict: "a map",
        list: "a list",
        str: "text",
        bool: "true or false",
        int: "a number",
        float: "a number",
    }
    found = kinds.get(type(value), "null")
    if shape == "quantity":
        return FieldError(path, f"is not a quantity; write {expected}")
    if shape == "string" and isinstance(value, int | float):
        return FieldError(path, f"is {found}, not text; put it in quotes")
    if isinstance(value, str) and shape in ("int32", "int64", "boolean"):
        return FieldError(path, f"is text; write {expected}, without quotes", needs_unquoting=True)
    if found == "a number" and shape.startswith("int"):
        return FieldError(path, f"is out of range or has a fraction; write {expected}")
    return FieldError(path, f"is {found}; write {expected}")
