"""What users see as `v1`, made from what is stored as `direct`.

Defaults are shown and not stored, so no field manager comes to own a field that it never set.
"""

from collections.abc import Iterator

from apis import defaults
from apis.loose import Json, mapping, mappings, text
from controller.kube.resources import CONFIGS, ROUTES, STREAMS, TEMPLATES

_PUBLIC = {
    resource.api_version: resource.public.api_version for resource in (CONFIGS, ROUTES, STREAMS, TEMPLATES)
}
_COUNTERS = ("latestVersion", "replicas", "updatedReplicas", "availableReplicas", "unavailableReplicas")


def show(stored: Json) -> Json:
    """Any answer of the API server: an object, a list, a table, bare metadata or a Status."""
    shown = _public(stored)
    metadata = mapping(stored.get("metadata"))
    if "managedFields" in metadata:
        shown["metadata"] = {**metadata, "managedFields": managed_fields(metadata)}
    kind = stored.get("kind", "")
    if kind == CONFIGS.kind:
        shown["spec"] = _config_spec(stored)
        shown["status"] = {**dict.fromkeys(_COUNTERS, 0), **mapping(stored.get("status"))}
    elif kind == STREAMS.kind:
        shown["spec"] = defaults.default_stream({"spec": stored.get("spec")})["spec"]
        shown["status"] = {"dockerImageRepository": "", **mapping(stored.get("status"))}
    elif kind == ROUTES.kind:
        shown["status"] = mapping(stored.get("status"))
    elif kind == "Table":
        rows = mappings(stored.get("rows"))
        shown["rows"] = [{**row, "object": show(row["object"])} if row.get("object") else row for row in rows]
    elif kind.endswith("List"):
        shown["items"] = [show(item) for item in mappings(stored.get("items"))]
    return shown


def managed_fields(metadata: Json) -> list[Json] | None:
    return [_public(entry) for entry in metadata["managedFields"]] if "managedFields" in metadata else None


def default_spec(spec: object, namespace: str) -> Json:
    return mapping(defaults.default_config({"metadata": {"namespace": namespace}, "spec": spec})["spec"])


def image_triggers(spec: object) -> Iterator[Json]:
    """The `imageChangeParams` of a DeploymentConfig's spec."""
    for trigger in mappings(mapping(spec).get("triggers")):
        if isinstance(trigger.get("imageChangeParams"), dict):
            yield trigger["imageChangeParams"]


def _public(versioned: Json) -> Json:
    version = versioned.get("apiVersion")
    return {**versioned, "apiVersion": _PUBLIC[version]} if version in _PUBLIC else dict(versioned)


def _config_spec(stored: Json) -> Json:
    spec = default_spec(stored.get("spec"), text(stored["metadata"].get("namespace")))
    kept = mapping(stored.get("status")).get("desiredReplicas")
    if kept and "replicas" not in mapping(stored.get("spec")):
        # The controller is about to put it back.
        spec["replicas"] = kept
    records = mappings(mapping(stored.get("status")).get("lastTriggeredImages"))
    images = {(record.get("namespace"), record.get("name")): record.get("image") for record in records}
    for params in image_triggers(spec):
        source = mapping(params.get("from"))
        params.pop("lastTriggeredImage", None)
        if image := images.get((source.get("namespace"), source.get("name"))):
            params["lastTriggeredImage"] = image
    return spec
