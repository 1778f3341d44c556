"""Bounds how deep JSON nests, before anything recurses into it.

The API server stores 10,000 levels, in a custom resource's unknown fields and in any object's
`managedFields`. Python gives up at a few hundred, and no real field has more than about twenty.
"""

import re
from typing import Any

import msgspec

MAX_DEPTH = 100
# Higher by more than a list, a table or a watch event adds, so that what was cut is still too deep.
CUT_DEPTH = MAX_DEPTH + 10
TOO_DEEP = f"nests more than {MAX_DEPTH} levels deep"

_ROUND = bytes.maketrans(b"[]{}", b"()()")
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))
_NEXT_BRACKET = re.compile(rb'(?:[^"\[\]{}]++|"(?:[^"\\]++|\\.)*+"?)*+([\[\]{}]|\Z)', re.DOTALL)
_KEYS_SHOWN = 6


def too_deep(data: bytes, limit: int = MAX_DEPTH) -> bool:
    if data.count(b"[") + data.count(b"{") <= limit:
        return False
    marks = data.replace(b"\\\\", b"").replace(b'\\"', b"").translate(_ROUND, _NOT_STRUCTURE)
    brackets = b"".join(marks.replace(b'""', b"").split(b'"')[::2])
    # Each round takes off the innermost level: `(()(()))` becomes `(())`.
    for levels_left in range(limit, -1, -1):
        if brackets.count(b"(") <= levels_left:
            return False
        brackets = brackets.replace(b"()", b"")
    return True


def cut(data: bytes) -> bytes:
    """The same JSON, with every list and map at `CUT_DEPTH` emptied."""
    if not too_deep(data, CUT_DEPTH):
        return data
    kept, start, depth = [], 0, 0
    for match in _NEXT_BRACKET.finditer(data):
        if match[1] in (b"[", b"{"):
            depth += 1
            if depth == CUT_DEPTH:
                kept.append(data[start : match.end()])
        elif match[1]:
            if depth == CUT_DEPTH:
                start = match.start(1)
            depth -= 1
    return b"".join(kept) + (data[start:] if depth < CUT_DEPTH else b"")


def deep_field(value: Any) -> str:
    """The start of the path to where `value` is too deep, or "" if it is not."""
    if not too_deep(msgspec.json.encode(value)):
        return ""
    level: list[tuple[tuple[str | int, ...], Any]] = [((), value)]
    for _ in range(MAX_DEPTH):
        level = [
            (path if len(path) == _KEYS_SHOWN else (*path, key), child)
            for path, parent in level
            for key, child in (parent.items() if isinstance(parent, dict) else enumerate(parent))
            if isinstance(child, dict | list)
        ]
    shown = "".join(f"[{key}]" if isinstance(key, int) else f".{key[:63]}" for key in level[0][0])
    return re.sub(r"(\[\d+\])+$", "", shown).removeprefix(".") or shown
