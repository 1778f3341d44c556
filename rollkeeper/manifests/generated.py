"""Finds the values that a Template generated last time, in the objects that it made.

OpenShift makes a new password on every `oc process`, which locks an application out of its database.
"""

import base64
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from apis.loose import Json, items, mapping, text
from rollkeeper.manifests import merge
from rollkeeper.manifests.convert import ParameterKey

# A shorter value could turn up inside other text by chance, so it must be the whole field.
_MIN_EMBEDDED_LENGTH = 6


def recover(fresh: Mapping[ParameterKey, str], pairs: Iterable[tuple[Json, Json]]) -> dict[ParameterKey, str]:
    """Where a manifest holds a fresh value, read what its live object holds in the same place."""
    found: dict[ParameterKey, str] = {}
    for manifest, live in pairs:
        for wanted, stored in _texts(manifest, _with_string_data(live), ""):
            inside = [
                (key, value)
                for key, value in fresh.items()
                if value and (value == wanted or (len(value) >= _MIN_EMBEDDED_LENGTH and value in wanted))
            ]
            found = _read(wanted, stored, inside) | found
    return found


def _read(wanted: str, stored: str, inside: list[tuple[ParameterKey, str]]) -> dict[ParameterKey, str]:
    if len(inside) == 1:
        key, value = inside[0]
        before, _, after = wanted.partition(value)
        if len(stored) > len(before) + len(after) and stored.startswith(before) and stored.endswith(after):
            return {key: stored[len(before) : len(stored) - len(after)]}
    # An expression always gives the same length, so in `user:password@host` each keeps its position.
    found = {key: stored[wanted.index(value) :][: len(value)] for key, value in inside}
    for key, value in inside:
        wanted = wanted.replace(value, found[key])
    return found if wanted == stored else {}


def _texts(wanted: Any, live: Any, field: str) -> Iterator[tuple[str, str]]:
    if isinstance(wanted, str) and text(live):
        yield wanted, live
    elif isinstance(wanted, dict):
        for key, value in wanted.items():
            yield from _texts(value, mapping(live).get(key), key)
    elif isinstance(wanted, list):
        stored = {merge.item_key(field, item) or index: item for index, item in enumerate(items(live))}
        for index, item in enumerate(wanted):
            yield from _texts(item, stored.get(merge.item_key(field, item) or index), field)


def _with_string_data(live: Json) -> Json:
    if (live.get("apiVersion"), live.get("kind")) != ("v1", "Secret"):
        return live
    data = mapping(live.get("data"))
    return {**live, "stringData": {key: base64.b64decode(data[key]).decode(errors="replace") for key in data}}
