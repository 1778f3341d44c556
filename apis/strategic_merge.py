"""Strategic merge patch and JSON merge patch. Neither changes its arguments."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from apis.loose import Json, items, mapping, text, without_nulls

_DIRECTIVE = "$patch"
_RETAIN = "$retainKeys"
_ORDER = "$setElementOrder/"
_REMOVE = "$deleteFromPrimitiveList/"


class InvalidPatch(ValueError):
    """The patch breaks the format's rules. The message names the field."""


@dataclass(frozen=True)
class Schema:
    """How one field merges. A list that does not merge is replaced whole."""

    fields: Mapping[str, "Schema"] = field(default_factory=dict)
    """Of the object, or of each object in the list."""
    merges: bool = False
    key: str = ""
    """What identifies an object in a list that merges. Without one, the list is a set of scalars."""


_PLAIN = Schema()


def from_openapi(definitions: Json, name: str) -> Schema:
    """The schema of one of an OpenAPI v3 document's `components.schemas`."""

    def build(node: Json, parents: frozenset[str]) -> Schema:
        merges = "merge" in text(node.get("x-kubernetes-patch-strategy")).split(",")
        element = mapping(node.get("items")) or node
        reference = text(mapping(next(iter(items(element.get("allOf"))), element)).get("$ref"))
        target = reference.rpartition("/")[2]
        properties = {} if target in parents else mapping(definitions.get(target, element).get("properties"))
        children = {key: build(child, parents | {target} - {""}) for key, child in properties.items()}
        return Schema(
            {key: child for key, child in children.items() if child != _PLAIN},
            merges,
            text(node.get("x-kubernetes-patch-merge-key")),
        )

    return build(definitions[name], frozenset({name}))


def merge_patch(original: Any, patch: Any) -> Any:
    """RFC 7386."""
    if not isinstance(patch, dict):
        return patch
    merged = dict(mapping(original))
    for key, value in patch.items():
        if value is None:
            merged.pop(key, None)
        else:
            merged[key] = merge_patch(merged.get(key), value)
    return merged


def merge_diff(before: Json, after: Json) -> Json:
    """The RFC 7386 patch that turns `before` into `after`, which must hold no nulls.

    A null in `before` counts as absent, so that it alone causes no write.
    """
    patch: Json = {key: None for key, old in before.items() if key not in after and old is not None}
    for key, value in after.items():
        old = before.get(key)
        if isinstance(old, dict) and isinstance(value, dict):
            if old != value and (inner := merge_diff(old, value)):
                patch[key] = inner
        elif value != old and value != without_nulls(old):
            patch[key] = value
    return patch


def apply(original: Json, patch: Json, schema: Schema) -> Json:
    return _merge_object(original, patch, schema, "")


def _merge_object(original: Json, patch: Json, schema: Schema, path: str) -> Json:
    directive = patch.get(_DIRECTIVE, "merge")
    if directive == "delete":
        return {}
    if directive not in ("merge", "replace"):
        raise InvalidPatch(f"{path}{_DIRECTIVE} is unknown; use merge, replace or delete")
    merged = dict(original) if directive == "merge" else {}
    retained: set[str] | None = None
    if _RETAIN in patch:
        retained = {key for key in _list(patch[_RETAIN], path + _RETAIN) if isinstance(key, str)}
        merged = {key: value for key, value in merged.items() if key in retained}

    for key, value in patch.items():
        if key in (_DIRECTIVE, _RETAIN) or key.startswith((_ORDER, _REMOVE)):
            continue
        child = schema.fields.get(key, _PLAIN)
        if value is None:
            merged.pop(key, None)
        elif retained is not None and key not in retained:
            raise InvalidPatch(f"{path}{key} is set but missing from {_RETAIN}; add it there")
        elif isinstance(value, dict):
            merged[key] = _merge_object(mapping(merged.get(key)), value, child, f"{path}{key}.")
        elif isinstance(value, list) and child.merges:
            merged[key] = _merge_list(items(merged.get(key)), value, child, path + key)
        else:
            merged[key] = value

    for key, value in patch.items():
        name = key.partition("/")[2]
        if not isinstance(merged.get(name), list):
            continue
        if key.startswith(_REMOVE):
            removed = {_name(item, "") for item in _list(value, path + key)}
            merged[name] = [item for item in merged[name] if _name(item, "") not in removed]
        elif key.startswith(_ORDER):
            merge_key = schema.fields.get(name, _PLAIN).key
            wanted = [_identity(item, merge_key, path + key) for item in _list(value, path + key)]
            merged[name] = _arrange(merged[name], wanted, items(original.get(name)), merge_key)
    return merged


def _merge_list(original: list[Any], patch: list[Any], schema: Schema, path: str) -> list[Any]:
    if {_DIRECTIVE: "replace"} in patch:
        return [item for item in patch if item != {_DIRECTIVE: "replace"}]
    changes = [(_identity(item, schema.key, path), item) for item in patch]
    deleted = {name for name, item in changes if mapping(item).get(_DIRECTIVE) == "delete"}
    changes = [(name, item) for name, item in changes if mapping(item).get(_DIRECTIVE) != "delete"]
    merged = [item for item in original if _name(item, schema.key) not in deleted]
    positions = {_name(item, schema.key): index for index, item in reversed(list(enumerate(merged)))}
    for name, item in changes:
        if name not in positions:
            positions[name] = len(merged)
            merged.append({} if schema.key else item)
        if schema.key:
            index = positions[name]
            merged[index] = _merge_object(merged[index], item, schema, f"{path}[{name}].")
    return _arrange(merged, list(dict.fromkeys(name for name, _ in changes)), original, schema.key)


def _arrange(merged: list[Any], wanted: list[str], original: list[Any], key: str) -> list[Any]:
    """The patch's items in its order, and each of the others before those that it used to precede.

    So, as in Kubernetes, adding `c` to `[a, b]` with no stated order gives `[c, a, b]`.
    """
    rank = {slot: index for index, slot in enumerate(_slots(wanted))}
    was_at = {slot: index for index, slot in enumerate(_slots([_name(item, key) for item in original]))}
    by_slot = dict(zip(_slots([_name(item, key) for item in merged]), merged, strict=True))
    others = sorted(by_slot.keys() - rank.keys(), key=lambda slot: (was_at.get(slot, -1), slot), reverse=True)
    arranged = []
    for slot in sorted(by_slot.keys() & rank.keys(), key=rank.__getitem__):
        while others and was_at.get(others[-1], -1) < was_at.get(slot, -1):
            arranged.append(others.pop())
        arranged.append(slot)
    return [by_slot[slot] for slot in (*arranged, *reversed(others))]


def _slots(names: list[str]) -> list[tuple[str, int]]:
    """Each name with the count of its earlier repeats: real manifests repeat names in `env`."""
    seen: Counter[str] = Counter()
    slots = []
    for name in names:
        slots.append((name, seen[name]))
        seen[name] += 1
    return slots


def _name(item: Any, key: str) -> str:
    return repr(mapping(item).get(key) if key else item)


def _identity(item: Any, key: str, path: str) -> str:
    if key and mapping(item).get(key) is None:
        raise InvalidPatch(f"an item of {path} has no {key!r}; add it, since that list merges by it")
    return _name(item, key)


def _list(value: Any, path: str) -> list[Any]:
    if not isinstance(value, list):
        raise InvalidPatch(f"{path} is not a list; write one")
    return value
