"""Writes apis/podshapes.json, the field types of a pod template, from the `kubernetes` package.

Run it after upgrading that package: `.venv/bin/python hack/generate_pod_shapes.py`.
"""

import json
import re
from pathlib import Path

from kubernetes import client

TARGET = Path(__file__).parent.parent / "apis" / "podshapes.json"

# The generated models call every integer `int` and every quantity `str`.
INT64_FIELDS = {
    *("activeDeadlineSeconds", "terminationGracePeriodSeconds", "tolerationSeconds", "expirationSeconds"),
    *("runAsUser", "runAsGroup", "fsGroup", "supplementalGroups", "generation", "deletionGracePeriodSeconds"),
}
QUANTITY_FIELDS = {"limits", "requests", "overhead", "sizeLimit", "divisor"}


def shape_of(field: str, python_type: str, shapes: dict[str, dict[str, str]]) -> str:
    if match := re.fullmatch(r"[Ll]ist\[(.+)\]", python_type):
        return "[]" + shape_of(field, match[1], shapes)
    if match := re.fullmatch(r"[Dd]ict[\[(]str, (.+)[\])]", python_type):
        return "{}" + shape_of(field, match[1], shapes)
    scalars = {
        "str": "quantity" if field in QUANTITY_FIELDS else "string",
        "int": "int64" if field in INT64_FIELDS else "int32",
        "bool": "boolean",
        "datetime": "string",
        "object": "int-or-string" if field == "port" else "any",
    }
    if python_type in scalars:
        return scalars[python_type]
    name = python_type.removeprefix("V1")
    if name not in shapes:
        shapes[name] = {}
        model = getattr(client, python_type)
        for attribute, key in model.attribute_map.items():
            shapes[name][key] = shape_of(key, model.openapi_types[attribute], shapes)
    return name


def render() -> str:
    shapes: dict[str, dict[str, str]] = {}
    shape_of("template", "V1PodTemplateSpec", shapes)
    lines = [f"{json.dumps(name)}: {json.dumps(shapes[name], sort_keys=True)}" for name in sorted(shapes)]
    return "{\n" + ",\n".join(lines) + "\n}\n"


if __name__ == "__main__":
    TARGET.write_text(render())
