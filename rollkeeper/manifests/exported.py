"""Removes what belonged to the cluster that an object was read from. Each function edits in place."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from apis import imageref, names, podspec
from apis.loose import Json, items, mapping, mappings, text
from rollkeeper.manifests import kinds, routeform, sources
from triggers import annotation, restores

LAST_APPLIED = names.LAST_APPLIED
# Set by `rollkeeper export`. Without it a stream's status is a leftover, and is not restored.
EXPORTED = "rollkeeper.io/exported"

_SERVER_METADATA = (
    *("uid", "resourceVersion", "selfLink", "generation", "creationTimestamp", "managedFields"),
    *("deletionTimestamp", "deletionGracePeriodSeconds"),
)
_SERVER_ANNOTATIONS = (
    *(LAST_APPLIED, "openshift.io/image.dockerRepositoryCheck", "deployment.kubernetes.io/revision"),
    *("pv.kubernetes.io/bind-completed", "pv.kubernetes.io/bound-by-controller"),
    "volume.kubernetes.io/selected-node",
    # The controller would put back the images that this lists, however old the file is by then.
    names.RELEASE,
)
_MADE_BY_OWNER = ("Pod", "ReplicaSet", "Job", "EndpointSlice", "ControllerRevision")
_GENERATED_SECRET = re.compile(r".+-(?:dockercfg|token)-[a-z0-9]{5}")
_INTERNAL_REGISTRY = re.compile(
    r"(?:(?:image-registry\.openshift-image-registry|docker-registry\.default)\.svc[a-z.]*:5000"
    r"|default-route-openshift-image-registry\.[-a-z0-9.]+(?::443)?)(?=/)"
)


def has_marker(obj: Json) -> bool:
    return EXPORTED in mapping(mapping(obj.get("metadata")).get("annotations"))


def is_export(obj: Json) -> bool:
    metadata = mapping(obj.get("metadata"))
    return has_marker(obj) or any(
        metadata.get(key) for key in ("uid", "resourceVersion", "selfLink", "creationTimestamp")
    )


def internal_registry(image: str) -> str:
    """The image's host if that is OpenShift's own registry, or ""."""
    return match[0] if (match := _INTERNAL_REGISTRY.match(image)) else ""


def is_generated_secret(name: str) -> bool:
    """Whether it is named like those that OpenShift makes for each service account."""
    return _GENERATED_SECRET.fullmatch(name) is not None


def is_customised_account(account: Json) -> bool:
    """Whether a service account has more than the cluster gives each one."""
    secrets = (*mappings(account.get("secrets")), *mappings(account.get("imagePullSecrets")))
    annotations = mapping(mapping(account.get("metadata")).get("annotations"))
    return (
        "automountServiceAccountToken" in account
        or not all(is_generated_secret(text(secret.get("name"))) for secret in secrets)
        or any(not key.startswith("openshift.io/") for key in annotations)
    )


def is_made_by_owner(obj: Json) -> bool:
    """Whether this is something like a pod in `oc get all`, which its owner will make again."""
    owners = [owner.get("kind") for owner in mappings(obj["metadata"].get("ownerReferences"))]
    is_routed_ingress = obj["kind"] == "Route" and "Ingress" in owners
    is_made = obj["kind"] in _MADE_BY_OWNER or is_routed_ingress or is_made_from_route(obj)
    return is_made and is_export(obj) and bool(owners)


def is_made_from_route(obj: Json) -> bool:
    return names.MADE_FROM_ROUTE in mapping(mapping(obj.get("metadata")).get("labels"))


def strip(obj: Json, warn: Callable[[str], None]) -> None:
    metadata, spec = obj["metadata"], mapping(obj.get("spec"))
    was_live = is_export(obj) or "status" in obj
    # An owner's UID means nothing in another cluster, whose garbage collector would delete the object.
    if was_live or kinds.config_of_revision(obj):
        metadata.pop("ownerReferences", None)
    status = mapping(obj.pop("status", None))
    if status.get("tags") and kinds.is_stream(obj) and has_marker(obj):
        obj["status"] = {"tags": status["tags"]}
        if seen := [_answers(entry) for entry in mappings(status.get("observedTags"))]:
            obj["status"]["observedTags"] = seen

    annotations = mapping(metadata.get("annotations"))
    if "pv.kubernetes.io/bound-by-controller" in annotations and spec.pop("volumeName", None):
        warn("spec.volumeName named a volume of the old cluster and was dropped; copy the data yourself")
    if kinds.is_route(obj):
        routeform.drop_generated_host(obj, warn)
    for key in _SERVER_METADATA:
        metadata.pop(key, None)
    for key in _SERVER_ANNOTATIONS:
        annotations.pop(key, None)
    if metadata.get("annotations") == {}:
        del metadata["annotations"]
    mapping(kinds.pod_template(obj)[1].get("metadata")).pop("creationTimestamp", None)

    if kinds.is_config(obj):
        spec.pop("rolloutRequest", None)
        # With it, the controller would wait for a backup tool to bring the revisions.
        mapping(metadata.get("labels")).pop(restores.RESTORE_LABEL, None)
        for trigger in mappings(spec.get("triggers")):
            mapping(trigger.get("imageChangeParams")).pop("lastTriggeredImage", None)
    elif kinds.is_stream(obj):
        for tag in mappings(spec.get("tags")):
            tag.pop("generation", None)
    elif kinds.is_policy(obj) and names.UNPIN_FINALIZER in items(metadata.get("finalizers")):
        metadata["finalizers"].remove(names.UNPIN_FINALIZER)
        if not metadata["finalizers"]:
            del metadata["finalizers"]
    elif obj["kind"] == "Service" and was_live and spec.get("clusterIP") != "None":
        spec.pop("clusterIPs", None)
        if spec.pop("clusterIP", None):
            warn("spec.clusterIP belonged to the old cluster and was dropped")
    elif obj["kind"] == "ServiceAccount" and was_live:
        for key in {"secrets", "imagePullSecrets"} & obj.keys():
            obj[key] = [s for s in mappings(obj[key]) if not is_generated_secret(text(s.get("name")))]


def _answers(observed: Json) -> Json:
    """What a tag's sources last said, without the old object's generations."""
    return {key: observed[key] for key in ("tag", "imported", "pushed") if text(observed.get(key))}


def move(obj: Json, namespace: str) -> None:
    """Put an object in another namespace, along with its references to its own."""
    old = obj["metadata"]["namespace"]
    _rename_namespace(obj, old, namespace)
    with _json_annotation(obj, annotation.ANNOTATION) as triggers:
        for source in (mapping(trigger.get("from")) for trigger in mappings(triggers)):
            if source.get("namespace") == old:
                source["namespace"] = namespace
    # A rollback's hold is filed under `namespace/stream:tag`. Losing it would roll the rejected image out.
    with _json_annotation(obj, names.REJECTED_IMAGES) as holds:
        for tag in [tag for tag in mapping(holds) if tag.startswith(f"{old}/")]:
            holds[namespace + tag.removeprefix(old)] = holds.pop(tag)


def parse_prefixes(assignments: Iterable[str]) -> dict[str, str]:
    prefixes = {}
    for assignment in assignments:
        old, _, new = (part.strip().rstrip("/") for part in assignment.partition("="))
        try:
            for prefix in (old, new):
                imageref.parse(f"{prefix}/image")
        except imageref.InvalidReference:
            raise ValueError(
                "each side must be a host or host/path, with no scheme or tag; "
                "write it like old.example.com:5000=registry.example.com"
            ) from None
        prefixes[old] = new
    return prefixes


def rewrite_images(obj: Json, prefixes: Mapping[str, str]) -> set[str]:
    """Move image references to new prefixes. Returns OpenShift's internal registry hosts that remain."""
    remaining: set[str] = set()
    for holder, key in _image_fields(obj):
        image = text(holder.get(key))
        for old in sorted(prefixes, key=len, reverse=True):
            # A host's port must not be mistaken for a tag.
            if (
                image.startswith((f"{old}/", f"{old}@", f"{old}:") if "/" in old else f"{old}/")
                or image == old
            ):
                holder[key] = prefixes[old] + image.removeprefix(old)
                break
        else:
            if host := internal_registry(image):
                remaining.add(host)
    if prefixes:
        with _snapshot(obj) as config:
            if config:
                rewrite_images(config, prefixes)
    return remaining


def _rename_namespace(obj: Json, old: str, new: str) -> None:
    def visit(value: Any) -> None:
        if isinstance(value, dict) and "name" in value and value.get("namespace") == old:
            value["namespace"] = new
        for item in value.values() if isinstance(value, dict) else mappings(value):
            visit(item)

    obj["metadata"]["namespace"] = new
    if kinds.is_config(obj) or kinds.is_stream(obj) or obj["kind"] in kinds.BINDINGS:
        visit({key: value for key, value in obj.items() if key != "metadata"})
    with _snapshot(obj) as config:
        if isinstance(config.get("metadata"), dict):
            _rename_namespace(config, old, new)


@contextmanager
def _json_annotation(obj: Json, key: str) -> Iterator[Any]:
    """An annotation's value, to edit; None if there is no readable one."""
    annotations = mapping(obj["metadata"].get("annotations"))
    try:
        value = sources.json_value(text(annotations.get(key)))
    except json.JSONDecodeError:
        value = None
    before = json.dumps(value)
    yield value
    if json.dumps(value) != before:
        annotations[key] = json.dumps(value, separators=(",", ":"))


@contextmanager
def _snapshot(obj: Json) -> Iterator[Json]:
    """The DeploymentConfig stored on a revision, to edit; empty if there is no readable one."""
    annotations = mapping(mapping(obj.get("metadata")).get("annotations"))
    config: Json = {}
    if kinds.config_of_revision(obj):
        try:
            config = mapping(sources.json_value(text(annotations.get(names.SNAPSHOT))))
        except json.JSONDecodeError:
            config = {}
    if config:
        config["kind"] = "DeploymentConfig"
        config["apiVersion"] = kinds.todays_version({"apiVersion": "v1", "kind": config["kind"]})
    yield config
    if config:
        annotations[names.SNAPSHOT] = json.dumps(config, separators=(",", ":"))


def _image_fields(obj: Json) -> Iterator[tuple[Json, str]]:
    spec, status = mapping(obj.get("spec")), mapping(obj.get("status"))
    for container in podspec.containers_of(kinds.pod_template(obj)[1]):
        yield container, "image"
    if kinds.is_config(obj):
        yield mapping(mapping(spec.get("strategy")).get("customParams")), "image"
        for trigger in mappings(spec.get("triggers")):
            yield mapping(trigger.get("imageChangeParams")), "lastTriggeredImage"
        yield from ((entry, "image") for entry in mappings(status.get("lastTriggeredImages")))
    elif kinds.is_stream(obj):
        yield spec, "dockerImageRepository"
        for tag in mappings(spec.get("tags")):
            if mapping(tag.get("from")).get("kind") == "DockerImage":
                yield tag["from"], "name"
        for tag in mappings(status.get("tags")):
            yield from ((item, "dockerImageReference") for item in mappings(tag.get("items")))
        yield from ((entry, "imported") for entry in mappings(status.get("observedTags")))
