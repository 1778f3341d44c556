"""Reads a `--param-file`, and tells which of its values `oc process` would read differently."""

import io
import re
from collections.abc import Iterator
from typing import NamedTuple

from dotenv.parser import Binding, parse_stream

from rollkeeper.manifests.limits import BadInput

_COLON = re.compile(r"^([^\S\n]*(?:export[^\S\n]+)?[A-Za-z0-9_]+[^\S\n]*):", re.MULTILINE)
_OC_ESCAPES = {"n": "\n", "r": "\r"}


class Assignment(NamedTuple):
    name: str
    value: str
    line: int
    difference: str
    """How `oc` would read it otherwise, and the fix. It never holds any part of the value."""


def read(text: str) -> Iterator[Assignment]:
    text = io.StringIO(text.removeprefix("\ufeff"), newline=None).read()
    start = 0
    # This pass finds where each assignment ends. It also changes colons inside values of several lines.
    for outline in _parse(_COLON.sub(r"\1=", text)):
        whole = text[start : (start := start + len(outline.original.string))]
        written = whole.lstrip()
        line = outline.original.line + whole[: len(whole) - len(written)].count("\n")
        if outline.error or (outline.key and outline.value is None):
            raise BadInput(f"line {line}: not an assignment; write NAME=VALUE, and close any quotes")
        if outline.key:
            assignment = _COLON.sub(r"\1=", written, count=1) if _COLON.match(written) else written
            value = next(_parse(assignment)).value or ""
            yield Assignment(outline.key, value, line, _difference(assignment.removesuffix("\n"), value))


def oc_value(line: str) -> str:
    """What `oc` reads from one `NAME=VALUE` line."""
    value = _without_comment(line).partition("=")[2].strip(" ")
    if len(value) > 1 and value[0] == value[-1] and value[0] in "'\"":
        return re.sub(r"\\(.)", lambda escape: _OC_ESCAPES.get(escape[1], escape[1]), value[1:-1])
    return value


def _without_comment(line: str) -> str:
    """`oc` cuts a line at each `#`, and takes a piece with a single quotation mark to open or close."""
    kept: list[str] = []
    is_open = False
    for piece in line.split("#"):
        toggles = 1 in (piece.count('"'), piece.count("'"))
        if toggles or is_open or not kept:
            kept.append(piece)
        is_open ^= toggles
    return "#".join(kept)


def _difference(written: str, value: str) -> str:
    if "\n" in written:
        return (
            "oc reads no value of several lines; write it on one, in double quotes, with \\n for each break"
        )
    if oc_value(written) == value:
        return ""
    if "#" in written and oc_value(written.replace("#", "x")) == value.replace("#", "x"):
        return "oc would drop the part from # on; put the value in double quotes, or a space before a comment"
    if "\\" in written:
        return (
            "oc would read its backslashes differently; in double quotes, write \\\\ for a backslash, "
            'and use no escape but \\n, \\r and \\"'
        )
    return (
        "oc would read its quotes, comment or tabs differently; put it in double quotes, with nothing after"
    )


def _parse(text: str) -> Iterator[Binding]:
    return parse_stream(io.StringIO(text))
