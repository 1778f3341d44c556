"""Reads a DC as stored, or as copied onto an RC, into its defaulted and typed form."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import msgspec

from apis import defaults, names, nesting, shapes, validation
from apis.core import Revision
from apis.deploymentconfig import (
    API_VERSION,
    DEPLOYER_IMAGE,
    KIND,
    ConfigSpec,
    DeploymentConfig,
    StoredConfig,
    containers,
)
from apis.loose import mapping, without_nulls
from apis.meta import Json, ObjectMeta

# Enough for the rollouts that run at once. An idle DC is parsed again when it is next looked at.
CACHE_SIZE = 512
MAX_ERRORS_SHOWN = 3
# The API server's limit for all the annotations of one object.
MAX_ANNOTATION_BYTES = 256 * 1024
# The rest is for the records of the rollout.
MAX_BYTES = 240 * 1024
_RESOLVED_NAMES = "resolvedNames"


@dataclass(frozen=True)
class Invalid:
    message: str


class ResolvedName(NamedTuple):
    """A short image name, and the image that it stands for in one revision."""

    name: str
    image: str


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


def encode(stored: StoredConfig, resolved: Mapping[str, ResolvedName] | None = None) -> str:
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
    if resolved:
        spec = config["spec"]
        holders = {container["name"]: container for _, _, container in containers(spec["template"])}
        holders[DEPLOYER_IMAGE] = mapping(spec["strategy"].get("customParams"))
        for key, found in resolved.items():
            holders[key]["image"] = found.image
        config[_RESOLVED_NAMES] = {key: found.name for key, found in resolved.items()}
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
        written = mapping(config.get(_RESOLVED_NAMES)).items()
        config[_RESOLVED_NAMES] = {key: name for key, name in written if isinstance(name, str)}
        return msgspec.convert(config, DeploymentConfig)
    except msgspec.DecodeError:
        return None
