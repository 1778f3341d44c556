"""Decodes the API server's answers, so that no object in one can keep us from the others."""

import contextlib
from collections.abc import Callable
from typing import TypeVar

import msgspec
import structlog

from apis import nesting
from apis.meta import Object

T = TypeVar("T")
log = structlog.get_logger()

Complain = Callable[[str, str, str], None]
"""Takes an object's resource, its `namespace/name`, and what is wrong with it."""


class _PageMeta(msgspec.Struct, rename="camel"):
    resource_version: str = ""
    next: str = msgspec.field(name="continue", default="")


class Page(msgspec.Struct):
    metadata: _PageMeta
    items: list[msgspec.Raw] | None = None


def log_complaint(resource: str, name: str, problem: str) -> None:
    log.warning("an object cannot be read whole", resource=resource, name=name, cause=problem)


def decode(data: bytes, view: type[T]) -> T:
    """`view` is a struct or `dict`. What nests too deep is left out."""
    # A struct passes over the fields that it lacks, so it rarely needs the scan.
    if view is not dict:
        with contextlib.suppress(RecursionError, UnicodeDecodeError):
            return msgspec.json.decode(data, type=view)
    # The server passes the bytes of a built-in object's `managedFields` on as it got them.
    return msgspec.json.decode(nesting.cut(data).decode(errors="replace"), type=view)


def item(data: bytes, view: type[T], resource: str, complain: Complain, *, deep: bool) -> T | None:
    """One of many objects, or None if it does not fit `view`. `deep` says that it may have been cut."""
    if deep and nesting.too_deep(data):
        complain(resource, _name(data), f"it {nesting.TOO_DEEP}; remove that field, or delete it")
    try:
        return decode(data, view)
    except msgspec.ValidationError as error:
        complain(resource, _name(data), f"it is skipped: {error}; correct that field, or delete it")
        return None


def page(data: bytes, view: type[T], resource: str, complain: Complain) -> tuple[list[T], Page]:
    """The readable objects in one page of a list, and the page."""
    shallow = nesting.cut(data)
    found = msgspec.json.decode(shallow, type=Page)
    objects = (
        item(bytes(raw), view, resource, complain, deep=shallow is not data) for raw in found.items or ()
    )
    return [obj for obj in objects if obj is not None], found


def _name(data: bytes) -> str:
    meta = decode(data, Object).metadata
    return f"{meta.namespace}/{meta.name}".removeprefix("/")
