"""The copies of ConfigMaps and Secrets that exported revisions name. Pure, and safe on invalid objects."""

import json
from collections.abc import Collection, Iterable, Iterator

from apis import configsources, names, snapshot
from apis.configsources import SourceRef
from apis.core import Revision
from apis.deploymentconfig import DeploymentConfig, TrackedConfig
from apis.loose import Json, mapping, mappings, text
from apis.meta import ObjectMeta
from rollkeeper.manifests import kinds, uses
from triggers import tracking

# A namespace, a kind and a name.
_Key = tuple[str, str, str]


def entries(obj: Json) -> tuple[TrackedConfig, ...]:
    """What a revision has copies of; nothing for any other object."""
    past = _snapshot_of(obj)
    return past.tracked_config if past else ()


def originals(objects: Iterable[Json]) -> dict[_Key, str]:
    """Each copy that one of these revisions uses or rejects, with the name of its original."""
    found: dict[_Key, str] = {}
    never_made: set[str] = set()
    for obj in objects:
        if not (past := _snapshot_of(obj)):
            continue
        for entry in past.tracked_config:
            # An optional object that did not exist has such a name, so that the pods go without it.
            never_made.add(tracking.copy_name(past.metadata, entry.name, None))
            for copy in filter(None, (entry.copy, entry.restored, *entry.rejected)):
                found[uses.namespace_of(obj), entry.kind, copy] = entry.name
    return {key: name for key, name in found.items() if key[2] not in never_made}


def strays(objects: list[Json]) -> Iterator[Json]:
    """The copies that no revision among the objects names. Nothing would ever own or delete them."""
    if copies := [obj for obj in objects if kinds.config_of_copy(obj)]:
        named = originals(objects)
        yield from (c for c in copies if (uses.namespace_of(c), c["kind"], uses.name_of(c)) not in named)


def made_from(original: Json, name: str, config: str) -> Json:
    """A copy as the controller makes it, but for its owners, which the controller adds."""
    metadata = {
        "name": name,
        "namespace": uses.namespace_of(original),
        "labels": {names.COPY_FOR: config},
        "annotations": {names.COPY_OF: uses.name_of(original)},
    }
    content: Json = {key: original[key] for key in ("data", "binaryData") if key in original}
    return {"apiVersion": "v1", "kind": original["kind"], "metadata": metadata, **content, "immutable": True}


def without(revision: Json, lost: Collection[SourceRef]) -> Json:
    """The revision with the originals in place of the `lost` copies, as if it had never tracked them."""
    dropped = [entry for entry in entries(revision) if SourceRef(entry.kind, entry.copy) in lost]
    if not dropped:
        return revision
    result: Json = json.loads(json.dumps(revision))
    annotations, back = result["metadata"]["annotations"], configsources.to_originals(dropped)
    past = json.loads(annotations[names.SNAPSHOT])
    configsources.rename(kinds.pod_template(result)[1], back)
    configsources.rename(past["spec"]["template"], back, mapping(past["spec"].get("strategy")))
    past["trackedConfig"] = [
        entry
        for entry in mappings(past["trackedConfig"])
        if SourceRef(text(entry.get("kind")), text(entry.get("copy"))) not in back
    ]
    annotations[names.SNAPSHOT] = json.dumps(past, separators=(",", ":"))
    return result


def _snapshot_of(obj: Json) -> DeploymentConfig | None:
    if not kinds.config_of_revision(obj):
        return None
    written = text(mapping(obj["metadata"].get("annotations")).get(names.SNAPSHOT))
    return snapshot.of(Revision(ObjectMeta(annotations={names.SNAPSHOT: written})))
