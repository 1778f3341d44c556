"""Reads JSON that has not been validated: a value of the wrong type reads as empty."""

from typing import Any

Json = dict[str, Any]


def mapping(value: Any) -> Json:
    """The value itself if it is an object, otherwise a throwaway empty one."""
    return value if isinstance(value, dict) else {}


def items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def mappings(value: Any) -> list[Json]:
    """The objects in a list."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def text(value: Any) -> str:
    return value if isinstance(value, str) else ""


def without_nulls(value: Any) -> Any:
    """A deep copy with no nulls. In a command line a null is "", as in Go, so no argument shifts."""
    if isinstance(value, dict):
        copy: Json = {}
        for key, item in value.items():
            if isinstance(item, str):
                copy[key] = item
            elif key in ("command", "args") and isinstance(item, list):
                copy[key] = ["" if word is None else without_nulls(word) for word in item]
            elif item is not None:
                copy[key] = without_nulls(item)
        return copy
    if isinstance(value, list):
        return [without_nulls(item) for item in value if item is not None]
    return value


def fill(target: Json, defaults: Json) -> None:
    """Set scalar fields for which Go cannot tell "" or 0 from absent."""
    for key, default in defaults.items():
        value = target.get(key)
        if value is None or (not value and type(value) is type(default)):
            target[key] = default
