"""Ranks a repository's tags by a rule."""

import heapq
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

import re2

from apis.imagestream import SEMVER, TAG_ORDER, TAG_PATTERN, TagRule
from triggers.tagrules import orders
from triggers.tagrules.ranges import VersionRange
from triggers.tagrules.rule import InvalidRule, check, is_attachment

MAX_PROGRAM_SIZE = 1000
"""RE2's time for a tag grows with this, and `(a?){999}` is short to write. `[0-9a-f]{40}` takes about 85."""
_MAX_PATTERN_BYTES = 256 * 1024


class Ranking:
    def __init__(self, rule: TagRule) -> None:
        """Raises `InvalidRule`."""
        check(rule)
        self._rule = rule
        self._pattern = _compile(rule.pattern) if rule.pattern else None
        self._group = 1 if self._pattern and self._pattern.groups else 0
        self._range = VersionRange(rule.semver) if rule.semver else None
        self._key = orders.KEYS[rule.order or "semver"]

    def best(self, tags: Iterable[str], count: int = 1) -> list[str]:
        """The best first. Of two that rank the same, such as `1.2.3` and `v1.2.3`, the later name wins."""
        ranked = {(key, tag) for tag in tags if (key := self._rank(tag)) is not None}
        return [tag for _, tag in heapq.nlargest(count, ranked)]

    def is_below(self, tag: str, other: str) -> bool:
        return tag != other and self.best([tag, other]) == [other]

    def awaits(self, pushes: Mapping[str, str], chosen: str, digest: str) -> bool:
        """Whether one of `pushes`, from tag to any digest, should have displaced the image that was found."""
        best = self.best(filter(None, [*pushes, chosen]))
        return bool(best) and (best != [chosen] or pushes.get(chosen, digest) != digest)

    def why_none(self, repository: str) -> str:
        """It holds no count, so that a push of yet another tag does not rewrite the condition."""
        rule, wanted = self._rule, []
        if rule.pattern:
            wanted.append(f"matches {TAG_PATTERN} `{rule.pattern}`")
        has = "has in group 1" if self._group else "is"
        if rule.semver:
            wanted.append(f"{has} a three-part version in {SEMVER} `{rule.semver}`")
        elif rule.order != "alphabetical":
            what = "a number" if rule.order == "numerical" else "a three-part version"
            wanted.append(f"{has} {what}, as {TAG_ORDER} asks")
        return f"{repository} has no tag that {' and '.join(wanted)}; push one, or correct the rule"

    def _rank(self, tag: str) -> Any:
        if is_attachment(tag):
            return None
        if self._pattern:
            match = self._pattern.search(tag.encode())
            if not match or (part := match.group(1) if self._group else tag.encode()) is None:
                return None
            tag = part.decode()
        key = self._key(tag)
        return None if key is None or (self._range and not self._range.admits(key)) else key


@lru_cache(maxsize=128)
def ranking(rule: TagRule) -> Ranking:
    """Raises `InvalidRule`."""
    return Ranking(rule)


def _compile(pattern: str) -> Any:
    options = re2.Options()
    options.log_errors = False
    options.max_mem = _MAX_PATTERN_BYTES
    # Tags are ASCII. As bytes, `.` is one instruction and a match needs no conversion of offsets.
    options.encoding = re2.Options.Encoding.LATIN1
    try:
        compiled = re2.compile(pattern.encode(errors="replace"), options)
    except re2.error as error:
        cause = error.args[0].decode(errors="replace")
        raise InvalidRule(
            f"{TAG_PATTERN} does not compile ({cause}); use RE2's syntax, which has no look-around"
        ) from None
    if compiled.programsize > MAX_PROGRAM_SIZE:
        raise InvalidRule(
            f"{TAG_PATTERN} is too complex; use + or * in place of large counts such as {{500}}"
        )
    return compiled
