"""The orders in which tags rank. Each gives a text's sort key, or None for a text that has no place in it."""

import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any

VersionKey = tuple[int, int, int, bool, tuple[tuple[bool, int | str], ...]]
"""Major, minor, patch, whether it is a release, and a pre-release's parts, with numbers below words."""

_VERSION = re.compile(r"v?([0-9]+)\.([0-9]+)\.([0-9]+)(?:-([0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*))?")
_NUMBER = re.compile(r"[0-9]+(?:\.[0-9]+)?")


def version(text: str) -> VersionKey | None:
    """Unlike node-semver, this takes `2025.02.03` without also taking `1.2`, and its keys compare in C."""
    if not (match := _VERSION.fullmatch(text)):
        return None
    major, minor, patch, suffix = match.groups()
    parts = tuple((False, int(p)) if p.isdigit() else (True, p) for p in suffix.split(".")) if suffix else ()
    return int(major), int(minor), int(patch), not suffix, parts


def is_release(key: VersionKey) -> bool:
    return key[3]


def number(text: str) -> Decimal | None:
    """A float would make two timestamps of 17 digits equal."""
    return Decimal(text) if _NUMBER.fullmatch(text) else None


KEYS: dict[str, Callable[[str], Any]] = {"semver": version, "numerical": number, "alphabetical": str}
