"""The ConfigMaps and Secrets that a DC names: finding them, renaming them, and what we cache of them."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from msgspec.structs import force_setattr

from apis import names, podspec
from apis.deploymentconfig import TrackedConfig
from apis.loose import Json, mapping, mappings, text
from apis.meta import Object, ObjectMeta

CONFIG_MAP = "ConfigMap"
SECRET = "Secret"
KINDS = (CONFIG_MAP, SECRET)
CONFIG_CURRENT = "ConfigCurrent"
"""The type of a DC's condition."""

# Kubernetes rotates these, and no rollback should undo that.
_CLUSTER_CA = "kube-root-ca.crt"
_TOKEN_OF = "kubernetes.io/service-account.name"
_KIND_OF = {
    **dict.fromkeys(("configMap", "configMapRef", "configMapKeyRef"), CONFIG_MAP),
    **dict.fromkeys(("secret", "secretRef", "secretKeyRef"), SECRET),
}


class SourceRef(NamedTuple):
    kind: str
    name: str

    def __str__(self) -> str:
        return f"{self.kind} {self.name}"


class ConfigSource(Object, frozen=True):
    """A ConfigMap or Secret without its content, which `kubectl apply` leaves in an annotation too."""

    def __post_init__(self) -> None:
        meta = self.metadata
        stays_live = (
            meta.annotations.get(names.TRACK, "").strip().lower() == "false"
            or _TOKEN_OF in meta.annotations
            or meta.name == _CLUSTER_CA
        )
        copy_for = meta.labels.get(names.COPY_FOR)
        slim = ObjectMeta(
            meta.name,
            meta.namespace,
            meta.uid,
            meta.resource_version,
            deletion_timestamp=meta.deletion_timestamp,
            labels={names.COPY_FOR: copy_for} if copy_for else _NOTHING,
            annotations=_LIVE if stays_live else _NOTHING,
            owner_references=meta.owner_references if copy_for else (),
        )
        force_setattr(self, "metadata", slim)

    @property
    def stays_live(self) -> bool:
        return names.TRACK in self.metadata.annotations


# Every ConfigMap and Secret has a place in the cache, so they share these.
_NOTHING: dict[str, str] = {}
_LIVE = {names.TRACK: "false"}


def named_by(template: Json) -> dict[SourceRef, bool]:
    """Those in volumes and variables, each with whether it is optional everywhere. Pull secrets are not."""
    found: dict[SourceRef, bool] = {}
    for ref, reference, _ in _references(_holders(template)):
        found[ref] = found.get(ref, True) and reference.get("optional") is True
    return found


def to_copies(tracked: Iterable[TrackedConfig]) -> dict[SourceRef, str]:
    return {SourceRef(entry.kind, entry.name): entry.copy for entry in tracked}


def to_originals(tracked: Iterable[TrackedConfig]) -> dict[SourceRef, str]:
    return {SourceRef(entry.kind, entry.copy): entry.name for entry in tracked}


def rename(template: Json, new_names: Mapping[SourceRef, str], strategy: Json | None = None) -> None:
    """In place. A `strategy` may name them too, in the variables of its hooks and its deployer."""
    holders = list(_holders(template))
    for params in map(mapping, (strategy or {}).values()):
        hooks = (mapping(mapping(params.get(point)).get("execNewPod")) for point in ("pre", "mid", "post"))
        for variables in (params.get("environment"), *(hook.get("env") for hook in hooks)):
            holders += _value_sources(variables)
    for ref, reference, key in _references(holders):
        reference[key] = new_names.get(ref, ref.name)


def _holders(template: Json) -> Iterator[Json]:
    for volume in mappings(mapping(template.get("spec")).get("volumes")):
        yield volume
        yield from mappings(mapping(volume.get("projected")).get("sources"))
    for container in podspec.containers_of(template):
        yield from mappings(container.get("envFrom"))
        yield from _value_sources(container.get("env"))


def _value_sources(variables: object) -> list[Json]:
    return [mapping(variable.get("valueFrom")) for variable in mappings(variables)]


def _references(holders: Iterable[Json]) -> Iterator[tuple[SourceRef, Json, str]]:
    """Each with the object and the key that hold its name."""
    for holder in holders:
        for field, value in holder.items():
            reference = mapping(value)
            key = "secretName" if "secretName" in reference else "name"
            if field in _KIND_OF and (name := text(reference.get(key))):
                yield SourceRef(_KIND_OF[field], name), reference, key
