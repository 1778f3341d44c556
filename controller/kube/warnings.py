"""The `Warning` headers of the API server's answers."""

import re
from collections.abc import Iterable

_HEADER = re.compile(r'299 \S+ "((?:[^"\\]|\\.)*)"')
_UNKNOWN_FIELD = re.compile(r'unknown field "(.*)"')


def texts(headers: Iterable[str]) -> list[str]:
    return [re.sub(r"\\(.)", r"\1", quoted) for header in headers for quoted in _HEADER.findall(header)]


def unknown_field(warning: str) -> str:
    """The path of the field that the server dropped, or "" for any other warning."""
    return found[1] if (found := _UNKNOWN_FIELD.fullmatch(warning)) else ""
