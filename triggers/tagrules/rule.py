"""Whether a spec tag's rule is complete and fits its source. Importing this loads no library."""

import zlib
from typing import TYPE_CHECKING

from apis import imageref
from apis.imagestream import SEMVER, TAG_ORDER, TAG_PATTERN, SpecTag, TagRule

if TYPE_CHECKING:
    from triggers.tagrules.choice import Ranking

MAX_LENGTH = 256
"""Of a range, and of a pattern."""
ORDERS = ("numerical", "alphabetical", "semver")
_USE_AN_ORDER = "numerical, alphabetical or semver"


class InvalidRule(ValueError):
    """The message names the cause and the fix."""


def is_attachment(tag: str) -> bool:
    """Signatures and attestations are filed under tags named after a digest."""
    return tag.startswith("sha256-")


def mark(rule: TagRule) -> str:
    """Short, and changed by every edit of the rule."""
    return f"{zlib.crc32(ascii((rule.semver, rule.pattern, rule.order)).encode()):08x}"


def check(rule: TagRule) -> None:
    for name, value in ((SEMVER, rule.semver), (TAG_PATTERN, rule.pattern)):
        if value is not None and len(value) > MAX_LENGTH:
            raise InvalidRule(f"{name} is longer than {MAX_LENGTH} characters; shorten it")
        if value is not None and not value.strip():
            raise InvalidRule(f"{name} is empty; give it a value, or remove it")
    if rule.order is not None and rule.order not in ORDERS:
        raise InvalidRule(f"{TAG_ORDER} is {rule.order[:40]!r}; use {_USE_AN_ORDER}")
    if rule.semver is not None:
        if rule.order not in (None, "semver"):
            raise InvalidRule(f"{TAG_ORDER} is {rule.order}, but {SEMVER} ranks by version; remove one")
    elif rule.pattern is None:
        raise InvalidRule(f"{TAG_ORDER} does not say which tags count; add {TAG_PATTERN}")
    elif rule.order is None:
        raise InvalidRule(f"{TAG_PATTERN} does not say which tag is best; add {TAG_ORDER}: {_USE_AN_ORDER}")


def ranking_of(rule: TagRule) -> "Ranking":
    """Raises `InvalidRule`. A process that meets no rule never loads RE2 and node-semver."""
    from triggers.tagrules import choice

    return choice.ranking(rule)


def repository_of(tag: SpecTag) -> str:
    """The repository from which the tag's rule chooses."""
    if not tag.source or tag.source.kind != "DockerImage":
        raise InvalidRule(
            "a tag rule chooses among a repository's tags; "
            "write from: {kind: DockerImage, name: HOST/REPOSITORY}, or remove the rule's annotations"
        )
    try:
        image = imageref.parse(tag.source.name.strip())
    except imageref.InvalidReference as error:
        raise InvalidRule(f"{error}; write from.name as HOST/REPOSITORY") from None
    if image.tag or image.digest:
        raise InvalidRule(
            f"from.name has a {'digest' if image.digest else 'tag'}, which leaves its tag rule no choice; "
            f"write {image.repository}, or remove the rule's annotations"
        )
    if tag.reference:
        raise InvalidRule("a tag rule has to ask the registry; remove reference: true")
    return image.repository
