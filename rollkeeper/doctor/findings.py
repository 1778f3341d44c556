"""What a check reports."""

from collections.abc import Iterable
from enum import StrEnum

import msgspec

MAX_NAMED = 5


class Level(StrEnum):
    OK = "ok"
    WARNING = "warning"
    ERROR = "error"
    SKIPPED = "skipped"


class Finding(msgspec.Struct, frozen=True):
    level: Level
    message: str
    fix: str = ""
    check: str = ""


def ok(message: str) -> Finding:
    return Finding(Level.OK, message)


def warning(message: str, fix: str) -> Finding:
    return Finding(Level.WARNING, message, fix)


def error(message: str, fix: str) -> Finding:
    return Finding(Level.ERROR, message, fix)


def some(names: Iterable[str]) -> str:
    """`a, b, c, d, e and 7 more`."""
    listed = list(names)
    more = len(listed) - MAX_NAMED
    return ", ".join(listed[:MAX_NAMED]) + (f" and {more} more" if more > 0 else "")
