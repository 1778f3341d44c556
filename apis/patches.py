"""Patches, and the guards that make a write conditional."""

from collections.abc import Iterator, Mapping
from difflib import SequenceMatcher
from typing import Any

import msgspec
from jsonpointer import JsonPointer

from apis.meta import Json, Object, ObjectMeta

# The API server takes 10,000 operations in all, and each costs it a pass over the list.
_MAX_LIST_OPERATIONS = 200
# What names an entry in a list of conditions or of tags.
_ENTRY_KEYS = ("type", "tag")


def pointer(*parts: str | int) -> str:
    """A JSON pointer. Annotation names contain slashes."""
    return str(JsonPointer.from_parts(parts).path)


def annotation(key: str) -> str:
    return pointer("metadata", "annotations", key)


def add(path: str, value: object) -> Json:
    return {"op": "add", "path": path, "value": value}


def remove(path: str) -> Json:
    return {"op": "remove", "path": path}


def expect(path: str, value: object) -> Json:
    """None passes when the key is absent."""
    return {"op": "test", "path": path, "value": value}


def same_object(meta: ObjectMeta) -> Json:
    return expect("/metadata/uid", meta.uid)


def same_spec(meta: ObjectMeta) -> list[Json]:
    """For an object whose status moves its resourceVersion all the time."""
    return [same_object(meta), expect("/metadata/generation", meta.generation)]


def at_version(meta: ObjectMeta) -> Json:
    return {"op": "replace", "path": "/metadata/resourceVersion", "value": meta.resource_version}


def merge_at_version(resource_version: str, changes: Json) -> Json:
    """A merge patch that applies only to that version."""
    return {**changes, "metadata": {**changes.get("metadata", {}), "resourceVersion": resource_version}}


def annotate(meta: ObjectMeta, changes: Mapping[str, str | None]) -> list[Json]:
    """None removes a key. The object must have annotations already."""
    return [
        remove(annotation(key)) if value is None else add(annotation(key), value)
        for key, value in changes.items()
        if value is not None or key in meta.annotations
    ]


def set_owner(meta: ObjectMeta, owner: Json | None) -> list[Json]:
    """Add an owner reference, or with None remove the controller's."""
    path = "/metadata/ownerReferences"
    if owner is None:
        index = next(i for i, reference in enumerate(meta.owner_references) if reference.controller)
        return [at_version(meta), remove(f"{path}/{index}")]
    return [at_version(meta), add(f"{path}/-", owner) if meta.owner_references else add(path, [owner])]


def set_status(obj: Object, before: Json, after: Json) -> list[Json]:
    """Touches only what differs, so that fields which our view of the status lacks are kept."""
    changes = _changes("/status", before, after) if obj.has_status else [add("/status", after)]
    return [at_version(obj.metadata), *changes]


def _changes(path: str, before: Any, after: Any) -> Iterator[Json]:
    if before == after:
        return
    if isinstance(before, dict) and isinstance(after, dict):
        yield from (remove(path + pointer(key)) for key in before if key not in after)
        for key, value in after.items():
            if value != before.get(key):
                yield from _changes(path + pointer(key), before.get(key), value)
    elif isinstance(before, list) and isinstance(after, list):
        edits = list(_list_changes(path, before, after))
        yield from edits if len(edits) <= _MAX_LIST_OPERATIONS else [add(path, after)]
    else:
        yield add(path, after)


def _list_changes(path: str, before: list[Any], after: list[Any]) -> Iterator[Json]:
    """From the end, so that no edit moves the entries that the next one counts on."""
    spellings = ([msgspec.json.encode(entry) for entry in entries] for entries in (before, after))
    matcher = SequenceMatcher(None, next(spellings), next(spellings))
    for kind, start, end, new_start, new_end in reversed(matcher.get_opcodes()):
        if kind == "equal":
            continue
        old, new = before[start:end], after[new_start:new_end]
        if all(map(_name, old)) and [*map(_name, old)] == [*map(_name, new)]:
            for index, pair in enumerate(zip(old, new, strict=True), start):
                yield from _changes(f"{path}/{index}", *pair)
        else:
            yield from (remove(f"{path}/{start}") for _ in old)
            yield from (add(f"{path}/{index}", entry) for index, entry in enumerate(new, start))


def _name(entry: Any) -> Any:
    return (
        next((entry[key] for key in _ENTRY_KEYS if key in entry), None) if isinstance(entry, dict) else None
    )
