"""The OpenAPI v2 document of what the gateway serves, with the merge keys that a CRD cannot state.

The API server merges it with its own, which has the types of a pod and the CRDs' version of our kinds. It
keeps only the paths of the APIService that it came by, so all are under `GROUP`. Clients find a kind's
path and definition by its marks, not by their names. Of two paths kubectl takes the first by name, and of
two definitions the last: `api.` is before `apps.`, and `io.rollkeeper` after `io.openshift`.
"""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

from apis.loose import Json
from controller.gateway import schemas
from controller.gateway.bodies import STRATEGIC_PATCH
from controller.kube.client import APPLY_PATCH, JSON_PATCH, MERGE_PATCH

GROUP = "api.rollkeeper.io"

_IDENTITY = "x-kubernetes-group-version-kind"
_CORE = "io.k8s.api.core.v1"
_BUILT_IN = {
    "metadata": schemas.METADATA,
    "template": schemas.TEMPLATE,
    "resources": f"{_CORE}.ResourceRequirements",
    "env[]": f"{_CORE}.EnvVar",
    "environment[]": f"{_CORE}.EnvVar",
}
_INT_OR_STRING = "io.k8s.apimachinery.pkg.util.intstr.IntOrString"
_ONLY_IN_V3 = ("nullable", "default")

# A client takes a group with no resource for a broken one, and passes over a resource with no verb.
RESOURCES = [
    {"name": "schemas", "singularName": "schema", "namespaced": False, "kind": "Schema", "verbs": []}
]


def document(kinds: Mapping[str, Json], served: Iterable[tuple[str, str, str, Collection[str]]]) -> Json:
    """`kinds` are schemas as a CRD has them. `served` gives each resource's group, name, kind and verbs."""
    paths, definitions = {}, {}
    for group, resource, kind, verbs in served:
        name = f"io.rollkeeper.{group.partition('.')[0]}.v1.{kind}"
        if kind not in kinds or name in definitions:
            continue
        identity = {"group": group, "version": "v1", "kind": kind}
        definitions[name] = _converted(kinds[kind], kind) | {_IDENTITY: [identity]}
        method = "patch" if "patch" in verbs else "post" if "create" in verbs else "get"
        operation = {
            "description": f"Describes {resource} in /apis/{group}/v1. Nothing is served at this path.",
            "operationId": f"{method}Rollkeeper{kind}",
            "responses": {"200": {"description": "OK", "schema": _reference(name)}},
            _IDENTITY: identity,
            **(_patching(is_stored=kind in schemas.MERGE_KEYS) if method == "patch" else {}),
        }
        paths[f"/apis/{GROUP}/v1/schemas/{kind}"] = {method: operation}
    info = {"title": "Rollkeeper", "version": "v1"}
    return {"swagger": "2.0", "info": info, "paths": paths, "definitions": definitions}


def _patching(*, is_stored: bool) -> Json:
    return {
        "consumes": [JSON_PATCH, MERGE_PATCH, STRATEGIC_PATCH, *([APPLY_PATCH] if is_stored else [])],
        "parameters": [
            {"name": name, "in": "query", "type": "string"} for name in ("dryRun", "fieldValidation")
        ],
    }


def _converted(schema: Json, path: str) -> Json:
    """`path` is like `DeploymentConfig.spec.triggers[].type`."""
    described = {"description": schema["description"]} if "description" in schema else {}
    if built_in := _BUILT_IN.get(path.rpartition(".")[2]):
        return described | _reference(built_in)
    if schema.get("x-kubernetes-int-or-string"):
        return described | _reference(_INT_OR_STRING)
    if schema.get("x-kubernetes-preserve-unknown-fields"):
        # In v2, to list any field is to forbid the others.
        return described | {"type": "object"}
    result: dict[str, Any] = {key: value for key, value in schema.items() if key not in _ONLY_IN_V3}
    if "properties" in schema:
        result["properties"] = {k: _converted(v, f"{path}.{k}") for k, v in schema["properties"].items()}
    if "items" in schema:
        result["items"] = _converted(schema["items"], f"{path}[]")
    kind, _, field = path.partition(".")
    if key := schemas.MERGE_KEYS.get(kind, {}).get(field):
        result |= {"x-kubernetes-patch-strategy": "merge", "x-kubernetes-patch-merge-key": key}
    return result


def _reference(name: str) -> Json:
    return {"$ref": f"#/definitions/{name}"}
