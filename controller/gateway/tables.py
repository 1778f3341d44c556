"""The tables of `oc get is` and `oc get istag`, which a CRD's columns cannot express."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from apis.loose import Json, mappings
from apis.meta import parse_time
from controller.gateway.calls import Call

_TAGS_WIDTH = 40
_UNITS = ((365 * 86400, "year"), (30 * 86400, "month"), (86400, "day"), (3600, "hour"), (60, "minute"))


@dataclass(frozen=True)
class Layout:
    columns: tuple[str, ...]
    wide_columns: tuple[str, ...]
    cells: Callable[[Json, float], list[str]]

    def as_asked(self, call: Call, shown: Json) -> Json:
        """Its table if the request wants one, or else `shown` itself."""
        if wants_table(call.request.headers.get("Accept", "")):
            return self.table(shown, call.request.query.get("includeObject", ""), time.time())
        return shown

    def table(self, shown: Json, include: str, now: float) -> Json:
        """The table of one object or of a list. `include` is the request's `includeObject`."""
        is_list = shown["kind"].endswith("List")
        paging = ("resourceVersion", "continue", "remainingItemCount")
        return {
            "kind": "Table",
            "apiVersion": "meta.k8s.io/v1",
            "metadata": {key: value for key, value in shown["metadata"].items() if key in paging},
            "columnDefinitions": [
                {
                    "name": name,
                    "type": "string",
                    "format": "name" if name == "Name" else "",
                    "description": "",
                    "priority": int(name in self.wide_columns),
                }
                for name in (*self.columns, *self.wide_columns)
            ],
            "rows": [
                {
                    "cells": [obj["metadata"].get("name", ""), *self.cells(obj, now)],
                    "object": _row_object(obj, include),
                }
                for obj in (shown["items"] if is_list else [shown])
            ],
        }


def json_accept(header: str) -> str:
    """The JSON choices of an Accept header, in order. The gateway speaks nothing else."""
    choices = (choice.strip() for choice in header.split(","))
    return ",".join(
        [*(choice for choice in choices if choice.startswith("application/json")), "application/json"]
    )


def wants_table(header: str) -> bool:
    return "as=Table" in json_accept(header).partition(",")[0]


def _row_object(obj: Json, include: str) -> Json | None:
    if include in ("Object", "None"):
        return obj if include == "Object" else None
    return {"kind": "PartialObjectMetadata", "apiVersion": "meta.k8s.io/v1", "metadata": obj["metadata"]}


def _ago(timestamp: str | None, now: float) -> str:
    if not timestamp:
        return ""
    seconds = max(now - parse_time(timestamp), 0)
    size, unit = next((pair for pair in _UNITS if seconds >= pair[0]), (1, "second"))
    count = int(seconds // size)
    return f"{count} {unit}{'' if count == 1 else 's'} ago"


def _stream_cells(stream: Json, now: float) -> list[str]:
    status = stream["status"]
    moved = {
        tag.get("tag", ""): tag["items"][0].get("created", "") if tag.get("items") else ""
        for tag in mappings(status.get("tags"))
        if tag.get("items") or tag.get("conditions")
    }
    tags = sorted(moved, key=moved.__getitem__, reverse=True)
    count = 1
    while count < len(tags) and len(",".join(tags[: count + 1])) <= _TAGS_WIDTH:
        count += 1
    more = f" + {len(tags) - count} more..." if len(tags) > count else ""
    repository = (
        status.get("publicDockerImageRepository")
        or stream["spec"].get("dockerImageRepository")
        or status["dockerImageRepository"]
    )
    return [repository, ",".join(tags[:count]) + more, _ago(max(moved.values(), default=""), now)]


def _tag_cells(tag: Json, now: float) -> list[str]:
    image = tag["image"]
    updated = _ago(tag["metadata"].get("creationTimestamp"), now)
    return [image["dockerImageReference"], updated, image["metadata"]["name"]]


STREAMS = Layout(("Name", "Image Repository", "Tags", "Updated"), (), _stream_cells)
TAGS = Layout(("Name", "Image Reference", "Updated"), ("Image Name",), _tag_cells)
