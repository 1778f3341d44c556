"""Rewrites an answer of the API server. A long list goes in batches, so only one is ever decoded."""

from collections.abc import Callable, Iterator

import msgspec

from apis import nesting
from apis.loose import Json
from controller.gateway import work

BATCH_BYTES = 256 * 1024

_Parts = dict[str, msgspec.Raw]


async def rewritten(data: bytes, rewrite: Callable[[bytes], Json]) -> bytes:
    """`rewrite` must turn each list or table into one that differs from the others only in its entries."""
    work.weigh(data)
    if len(data) <= BATCH_BYTES:
        return await work.run(lambda: msgspec.json.encode(rewrite(data)))
    whole: Json = {}
    for batch in await work.run(_split, data):
        await work.run(_add, whole, batch, rewrite)
    return await work.run(msgspec.json.encode, whole)


def _split(data: bytes) -> list[Json]:
    try:
        parts = msgspec.json.decode(data, type=_Parts)
    except RecursionError:
        parts = msgspec.json.decode(nesting.cut(data), type=_Parts)
    key = _entries_key(msgspec.json.decode(parts["kind"]))
    entries = msgspec.json.decode(parts[key], type=list[msgspec.Raw] | None) if key in parts else None
    return [{**parts, key: batch} for batch in _batches(entries)] if entries else [parts]


def _batches(entries: list[msgspec.Raw]) -> Iterator[list[msgspec.Raw]]:
    start, size_bytes = 0, 0
    for end, entry in enumerate(entries, 1):
        size_bytes += len(entry)
        if size_bytes >= BATCH_BYTES or end == len(entries):
            yield entries[start:end]
            start, size_bytes = end, 0


def _add(whole: Json, batch: Json, rewrite: Callable[[bytes], Json]) -> None:
    part = rewrite(msgspec.json.encode(batch))
    if key := _entries_key(part["kind"]):
        entries = whole.get(key, [])
        entries += [msgspec.Raw(msgspec.json.encode(entry)) for entry in part.get(key) or ()]
        part[key] = entries
    whole.update(part)


def _entries_key(kind: str) -> str:
    return "rows" if kind == "Table" else "items" if kind.endswith("List") else ""
