"""Reads a DC as stored, or as copied onto an RC, into its defaulted and typed form."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import msgspec

from apis import configsources, defaults, names, nesting, records, shapes, validation
from apis.core import Revision
from apis.deploymentconfig import (
    API_VERSION,
    DEPLOYER_IMAGE,
    KIND,
    ConfigSpec,
    DeploymentConfig,
    StoredConfig,
    TrackedConfig,
    containers,
)
from apis.loose import mapping, without_nulls
from apis.meta import Json, ObjectMeta, View

# Enough for the rollouts that run at once. An idle DC is parsed again when it is next looked at.
CACHE_SIZE = 512
MAX_ERRORS_SHOWN = 3
# The API server's limit for all the annotations of one object.
MAX_ANNOTATION_BYTES = 256 * 1024
# The rest is for the records of the rollout.
MAX_BYTES = 240 * 1024
_RECORDS = ("resolvedNames", "trackedConfig", "chosenTags")


@dataclass(frozen=True)
class Invalid:
    message: str


class ResolvedName(NamedTuple):
    """A short image name, and the image that it stands for in one revision."""

    name: str
    image: str


class _Records(View, frozen=True):
    """What a snapshot has beside the DC."""

    resolved_names: dict[str, str] = {}
    tracked_config: tuple[TrackedConfig, ...] = ()
    chosen_tags: dict[str, str] = {}


def read_config(stored: StoredConfig) -> DeploymentConfig | Invalid:
    meta = stored.metadata
    spec = _read_spec(meta.namespace, meta.name, bytes(stored.spec))
    return spec if isinstance(spec, Invalid) else DeploymentConfig(meta, spec, stored.status)


@lru_cache(CACHE_SIZE)
def _read_spec(namespace: str, name: str, spec: bytes) -> ConfigSpec | Invalid:
    config = _defaulted(namespace, name, spec)
    if errors := validation.validate_config(config):
        more = len(errors) - MAX_ERRORS_SHOWN
        shown = ". ".join(str(error) for error in errors[:MAX_ERRORS_SHOWN])
        return Invalid(shown + (f" (and {more} more)" if more > 0 else ""))
    try:
        return msgspec.convert(config["spec"], ConfigSpec)
    except msgspec.ValidationError as error:
        return Invalid(str(error).replace("$", "spec"))


def _defaulted(namespace: str, name: str, spec: bytes) -> Json:
    metadata = {"namespace": namespace, "name": name}
    return defaults.default_config({"metadata": metadata, "spec": msgspec.json.decode(spec)})


def encode(
    stored: StoredConfig,
    resolved: Mapping[str, ResolvedName] | None = None,
    tracked: Sequence[TrackedConfig] = (),
    chosen_tags: Mapping[str, str] | None = None,
) -> str:
    """The snapshot for a new RC. It is fully defaulted, because OpenShift's deployer applies no defaults."""
    meta, status = stored.metadata, stored.status
    config = _defaulted(meta.namespace, meta.name, bytes(stored.spec))
    config["spec"].pop("rolloutRequest", None)
    config["metadata"] |= {
        "uid": meta.uid,
        "generation": meta.generation,
        "creationTimestamp": meta.creation_timestamp,
        "labels": meta.labels,
        "annotations": {key: value for key, value in meta.annotations.items() if key != names.LAST_APPLIED},
    }
    config["status"] = {"latestVersion": status.latest_version, "details": status.details}
    spec = config["spec"]
    if resolved:
        holders = {container["name"]: container for _, _, container in containers(spec["template"])}
        holders[DEPLOYER_IMAGE] = mapping(spec["strategy"].get("customParams"))
        for key, found in resolved.items():
            holders[key]["image"] = found.image
    if tracked:
        configsources.rename(spec["template"], configsources.to_copies(tracked), spec["strategy"])
    short_names = {key: found.name for key, found in (resolved or {}).items()}
    config |= msgspec.to_builtins(_Records(short_names, tuple(tracked), dict(chosen_tags or {})))
    return msgspec.json.encode({"apiVersion": API_VERSION, "kind": KIND, **config}).decode()


def too_large(encoded: str, limit: int = MAX_BYTES) -> str:
    """Why that snapshot cannot go on an RC, or ""."""
    if (size := len(encoded.encode())) <= limit:
        return ""
    return (
        f"the DeploymentConfig takes {size:,} bytes, and its copy on each revision may take {limit:,}; "
        "move large values from its template and annotations to a ConfigMap"
    )


def size_errors(config: Json) -> list[shapes.FieldError]:
    """For a valid DC as a client would send it."""
    kept = {key: config["metadata"][key] for key in ("labels", "annotations") if key in config["metadata"]}
    meta = msgspec.convert(without_nulls(kept), ObjectMeta)
    stored = StoredConfig(meta, msgspec.Raw(msgspec.json.encode(config["spec"])))
    return [shapes.FieldError("spec.template", why)] if (why := too_large(encode(stored))) else []


def annotation_bytes(annotations: Mapping[str, str]) -> int:
    return sum(len(key.encode()) + len(value.encode()) for key, value in annotations.items())


def template_of(revision: Revision) -> Json:
    """Empty if the snapshot is missing or damaged."""
    past = of(revision)
    return past.spec.template if past else {}


def of(revision: Revision) -> DeploymentConfig | None:
    """The DC as it was when the RC was made, or None if the annotation is missing or damaged."""
    return _decode(revision.metadata.annotations.get(names.SNAPSHOT, ""))


@lru_cache(CACHE_SIZE)
def _decode(text: str) -> DeploymentConfig | None:
    try:
        config = defaults.default_config(msgspec.json.decode(nesting.cut(text.encode()), type=dict))
        if shapes.type_errors(config, KIND) or "template" not in config["spec"]:
            return None
        if written := {key: config.pop(key) for key in _RECORDS if key in config}:
            found = records.read(msgspec.json.encode(written).decode(), _Records)
            whole = [e for e in found.tracked_config if e.kind in configsources.KINDS and e.name and e.copy]
            config |= msgspec.to_builtins(msgspec.structs.replace(found, tracked_config=tuple(whole)))
        return msgspec.convert(config, DeploymentConfig)
    except msgspec.DecodeError:
        return None
