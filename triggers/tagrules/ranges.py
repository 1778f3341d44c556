"""Version ranges. node-semver says which bounds a term such as `^0.2` stands for.

It never sees a tenant's text as written: its expressions backtrack on runs of spaces, and it reads some
nonsense, such as `1.2.3*`, as a version. It gets one well-formed term at a time.
"""

import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import nodesemver

from apis.imagestream import SEMVER
from triggers.tagrules import orders
from triggers.tagrules.orders import VersionKey
from triggers.tagrules.rule import InvalidRule

MAX_TERMS = 20
"""Every tag of a listing is compared with each."""

_PART = r"(?:[0-9]+|[xX*])"
_VERSION = rf"v?({_PART}(?:\.{_PART}){{0,2}})(-[0-9A-Za-z.-]+)?"
_OPERATOR = r"<=|>=|!=|~>|[<>=~^]"
_TERM = re.compile(rf"({_OPERATOR})?{_VERSION}")
_SPACE_AFTER_OPERATOR = re.compile(rf"({_OPERATOR}) ")
_COMPARE = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}

_Bounds = tuple[tuple[Callable[[VersionKey, VersionKey], bool], VersionKey], ...]


class _Term(NamedTuple):
    bounds: _Bounds
    excludes: bool
    names_prerelease: bool


@dataclass(frozen=True, slots=True)
class _Alternative:
    bounds: _Bounds
    excluded: tuple[_Bounds, ...]
    has_prereleases: bool
    """As in Flux, one bound with a pre-release lets in all that are in range. npm takes only that patch's."""

    def admits(self, version: VersionKey) -> bool:
        if not (self.has_prereleases or orders.is_release(version)):
            return False
        return _within(self.bounds, version) and not any(_within(gap, version) for gap in self.excluded)


class VersionRange:
    def __init__(self, text: str) -> None:
        """Raises `InvalidRule`."""
        alternatives = [_words(part) for part in text.split("||")]
        if sum(map(len, alternatives)) > MAX_TERMS:
            raise InvalidRule(f"{SEMVER} names more than {MAX_TERMS} versions; join some into wider ranges")
        self._alternatives = [_alternative(words) for words in alternatives]

    def admits(self, version: VersionKey) -> bool:
        return any(alternative.admits(version) for alternative in self._alternatives)


def _within(bounds: _Bounds, version: VersionKey) -> bool:
    return all(compare(version, bound) for compare, bound in bounds)


def _words(text: str) -> list[str]:
    """One for each term, with `A - B` as two."""
    words = _SPACE_AFTER_OPERATOR.sub(r"\1", " ".join(text.replace(",", " ").split())).split()
    if not words:
        raise InvalidRule(f"{SEMVER} has an empty alternative; write a range on each side of ||")
    while "-" in words[1:-1]:
        at = words.index("-", 1)
        low, high = words[at - 1], words[at + 1]
        if not all(re.fullmatch(_VERSION, end) for end in (low, high)):
            raise _unreadable(f"{low} - {high}")
        words[at - 1 : at + 2] = f">={low}", f"<={high}"
    return words


def _alternative(words: list[str]) -> _Alternative:
    terms = [_term(word) for word in words]
    return _Alternative(
        tuple(bound for term in terms if not term.excludes for bound in term.bounds),
        tuple(term.bounds for term in terms if term.excludes),
        any(term.names_prerelease and not term.excludes for term in terms),
    )


def _term(word: str) -> _Term:
    if not (match := _TERM.fullmatch(word)):
        raise _unreadable(word)
    sign, numbers, suffix = match.groups("")
    parts = [str(int(part)) if part.isdigit() else part for part in numbers.split(".")]
    is_full = len(parts) == 3 and all(map(str.isdigit, parts))
    if suffix and not is_full:
        raise _unreadable(word)
    try:
        expanded = nodesemver.make_range(f"{'' if sign == '!=' else sign}{'.'.join(parts)}{suffix}", False)
    except ValueError:
        raise _unreadable(word) from None
    bounds = []
    for comparator in expanded.set[0]:
        if comparator.value:
            # `^1.2.3-0` becomes `<2.0.0`, which by itself would let 2.0.0-rc.1 in.
            is_implied_end = comparator.operator == "<" and not (sign == "<" and is_full)
            bound = orders.version(comparator.semver.version + ("-0" if is_implied_end else ""))
            assert bound
            bounds.append((_COMPARE.get(comparator.operator, operator.eq), bound))
    return _Term(tuple(bounds), excludes=sign == "!=", names_prerelease=bool(suffix))


def _unreadable(word: str) -> InvalidRule:
    return InvalidRule(f"{SEMVER} has {word!r}, which is no range; write one like ^1.2, 1.x or >=1.2.0 <2")
