"""Searching a long list, and cutting it into pages."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

T = TypeVar("T")

PAGE_SIZE = 50
MAX_SEARCH_CHARS = 200


@dataclass(frozen=True)
class Search:
    text: str = ""
    namespace: str = ""
    show: str = ""
    page: int = 1

    @classmethod
    def of(cls, query: Mapping[str, str]) -> "Search":
        text = query.get("q", "")[:MAX_SEARCH_CHARS]
        return cls(
            text, query.get("namespace", ""), query.get("show", ""), number(query.get("page", "")) or 1
        )

    def finds(self, namespace: str, words: str) -> bool:
        """`words` is in lower case. Each word of the search must be somewhere in it."""
        return self.namespace in ("", namespace) and all(
            word in words for word in self.text.casefold().split()
        )


@dataclass(frozen=True)
class Leaf(Generic[T]):
    items: Sequence[T]
    number: int
    pages: int
    first: int
    """The place of the first item in the whole list, counted from 1."""
    total: int


def leaf(items: Sequence[T], page: int) -> Leaf[T]:
    """A page past the end, as when the list has shrunk, gives the last one."""
    pages = max(1, -(-len(items) // PAGE_SIZE))
    start = (min(page, pages) - 1) * PAGE_SIZE
    return Leaf(items[start : start + PAGE_SIZE], min(page, pages), pages, start + 1, len(items))


def number(text: str) -> int:
    """0 for anything but a whole number."""
    return int(text) if text.isascii() and text.isdigit() and len(text) < 19 else 0
