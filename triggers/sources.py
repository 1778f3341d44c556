"""Reads a stream's spec: where each tag comes from, and whether the importer has acted on it yet."""

import re
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from apis import imageref, patches
from apis.imagestream import (
    IMPORT_INTERVAL,
    INSECURE_REPOSITORY,
    ImageStream,
    ObservedRepository,
    ObservedTag,
    SpecTag,
    StreamSpec,
    TagRule,
)
from apis.meta import Json
from triggers.tagrules import rule as rules

MAX_REPOSITORY_TAGS = 50
MAX_INTERVAL_SECONDS = 366 * 86400
MANY_TAGS = 100
"""From here on, a pass over a stream takes long enough to be worth avoiding."""

_BAD_NAME = "a tag's name is 1 to 128 letters, digits, '_', '.' or '-'; rename it"
_OBJECT_NAME = re.compile(r"[a-z0-9](?:[a-z0-9.-]{0,251}[a-z0-9])?")
_DIGEST_PREFIX = re.compile(r"(?:sha(?:256|384|512):)?[0-9a-f]{1,128}")
_VERSION = re.compile(r"v?([0-9]+)\.([0-9]+)(?:\.([0-9]+)(-.+)?)?")


@dataclass(frozen=True, slots=True)
class Source:
    """`name` is an image reference, a rule's repository, an alias's tag, a copy's `namespace/stream:tag` or
    `namespace/stream@digest`, or for an invalid source the reason."""

    kind: Literal["image", "reference", "alias", "copy", "invalid", "rule"]
    name: str
    scheduled: bool = False
    insecure: bool = False
    generation: int | None = None
    implied: bool = False
    """It comes from `spec.dockerImageRepository`, not from a spec tag."""
    rule: TagRule | None = None
    """An invalid source keeps its rule, so that nothing else moves the tag meanwhile."""

    @property
    def identity(self) -> str:
        """Changing this imports the tag again. Changing a policy does not."""
        if self.rule:
            return f"{self.kind} {self.name} {rules.mark(self.rule)}"
        return f"{self.kind} {self.name}"

    @property
    def writing(self) -> str:
        """A short mark that changes whenever someone points the tag somewhere, even at the same source."""
        return f"{zlib.crc32(f'{self.identity} {self.generation}'.encode()):08x}"


def is_object_name(text: str) -> bool:
    return _OBJECT_NAME.fullmatch(text) is not None


def sources(stream: ImageStream) -> dict[str, Source]:
    """The source of each tag that has one."""
    meta = stream.metadata
    read = _read_remembered if len(stream.spec.tags) >= MANY_TAGS else _read
    own, scheduled = (meta.namespace, meta.name), IMPORT_INTERVAL in meta.annotations
    return dict(read(own, stream.spec, stream.status.observed_repository, is_insecure(stream), scheduled))


def _read(
    own: tuple[str, str],
    spec: StreamSpec,
    listing: ObservedRepository | None,
    insecure: bool,
    scheduled: bool,
) -> dict[str, Source]:
    found = {}
    if listing and listing.name == spec.docker_image_repository:
        for name in (*listing.tags, *(tag.name for tag in spec.tags if imageref.is_tag(tag.name))):
            found[name] = Source("image", f"{listing.name}:{name}", scheduled, insecure, implied=True)
    for tag in spec.tags:
        if tag.annotations and (rule := tag.rule):
            found[tag.name] = _rule_source(tag, rule, insecure)
        elif tag.source and (tag.source.kind or tag.source.name):
            try:
                found[tag.name] = _source(own, tag, insecure)
            except ValueError as error:
                found[tag.name] = Source("invalid", str(error), generation=tag.generation)
    return found


# Each write of a status has the indexes, the importer and every follower read the same spec again.
_read_remembered = lru_cache(maxsize=16)(_read)


def is_insecure(stream: ImageStream) -> bool:
    return stream.metadata.annotations.get(INSECURE_REPOSITORY) == "true"


def _rule_source(tag: SpecTag, rule: TagRule, insecure: bool) -> Source:
    """A pattern or a range that does not compile is found by the look-up, which has a thread for that."""
    try:
        if not imageref.is_tag(tag.name):
            raise rules.InvalidRule(_BAD_NAME)
        repository = rules.repository_of(tag)
        rules.check(rule)
    except rules.InvalidRule as error:
        return Source("invalid", str(error), generation=tag.generation, rule=rule)
    return Source("rule", repository, True, tag.import_policy.insecure or insecure, tag.generation, rule=rule)


def _source(own: tuple[str, str], tag: SpecTag, insecure: bool) -> Source:
    assert tag.source
    kind, name, policy = tag.source.kind or "ImageStreamTag", tag.source.name.strip(), tag.import_policy
    if not imageref.is_tag(tag.name):
        raise ValueError(_BAD_NAME)
    if kind == "DockerImage":
        pinned = bool(imageref.parse(name).digest)
        if tag.reference:
            return Source("reference", name, generation=tag.generation)
        return Source(
            "image", name, policy.scheduled and not pinned, policy.insecure or insecure, tag.generation
        )
    if kind not in ("ImageStreamTag", "ImageStreamImage"):
        raise ValueError("from.kind must be DockerImage, ImageStreamTag or ImageStreamImage")
    separator = ":" if kind == "ImageStreamTag" else "@"
    other, _, part = name.rpartition(separator)
    namespace, other = tag.source.namespace or own[0], other or own[1]
    valid = imageref.is_tag(part) if separator == ":" else _DIGEST_PREFIX.fullmatch(part)
    if not (valid and is_object_name(other) and is_object_name(namespace)):
        form = "[STREAM:]TAG" if separator == ":" else "[STREAM@]DIGEST"
        raise ValueError(f"from.name of an {kind} must be {form}, with any namespace in from.namespace")
    if separator == ":" and (namespace, other) == own:
        return Source("alias", part, generation=tag.generation)
    return Source("copy", f"{namespace}/{other}{separator}{part}", generation=tag.generation)


def split_copy(name: str) -> tuple[str, str, str]:
    """The namespace, the stream, and `:tag` or `@digest`, of a copy's name."""
    namespace, _, rest = name.partition("/")
    at = rest.index("@" if "@" in rest else ":")
    return namespace, rest[:at], rest[at:]


def is_due(source: Source, observed: ObservedTag | None, *, in_status: bool) -> bool:
    """Whether a source has yet to get its first answer, be that an image or a failure."""
    if observed is None or observed.source != source.identity or not (in_status or source.implied):
        return True
    return source.generation == 0 or (source.generation or 0) > observed.generation


def floor(source: Source, observed: ObservedTag | None) -> str:
    """The registry's tag below which a rule does not go. Only an edit of the rule or of `from` lifts it."""
    return observed.chosen_tag if observed and observed.source == source.identity else ""


def is_settled(stream: ImageStream, tag: str) -> bool:
    """Whether the tag's head or condition answers its spec tag as it now stands."""
    return not unsettled(stream, [tag])


def unsettled(stream: ImageStream, tags: Iterable[str]) -> set[str]:
    """Those of `tags` that are not settled, in one pass however their aliases are chained."""
    found = sources(stream)
    observed = {entry.tag: entry for entry in stream.status.observed_tags}
    present = {entry.tag for entry in stream.status.tags}
    verdicts: dict[str, bool] = {}
    behind = set()
    for start in tags:
        tag, chain = start, []
        while tag in found and tag not in verdicts:
            chain.append(tag)
            verdicts[tag] = is_due(found[tag], observed.get(tag), in_status=tag in present)
            if not verdicts[tag] and found[tag].kind == "alias":
                tag = found[tag].name
        if verdicts.get(tag):
            verdicts.update(dict.fromkeys(chain, True))
            behind.add(start)
    return behind


def generation_patch(stream: ImageStream) -> list[Json]:
    """Replaces each `generation: 0`, so that writing 0 once more is a change that we can see."""
    zeros = [index for index, tag in enumerate(stream.spec.tags) if tag.generation == 0]
    if not zeros:
        return []
    newest = max([stream.metadata.generation, *(entry.generation for entry in stream.status.observed_tags)])
    return [
        patches.at_version(stream.metadata),
        *({"op": "replace", "path": f"/spec/tags/{i}/generation", "value": newest + 1} for i in zeros),
    ]


def interval_seconds(stream: ImageStream) -> float | None:
    """The stream's own polling interval, if it sets a valid one."""
    try:
        seconds = float(stream.metadata.annotations.get(IMPORT_INTERVAL, ""))
    except ValueError:
        return None
    return seconds if 0 < seconds <= MAX_INTERVAL_SECONDS else None


def choose_tags(tags: Iterable[str], limit: int = MAX_REPOSITORY_TAGS) -> tuple[str, ...]:
    """`latest`, then X.Y versions and full versions, newest first, then the rest by name."""

    def rank(tag: str) -> tuple[int, tuple[int, ...], str]:
        if version := _VERSION.fullmatch(tag):
            numbers = tuple(-int(number or 0) for number in version.groups()[:3])
            return 1 if version[3] is None else 2, (*numbers, bool(version[4])), tag
        return 0 if tag == "latest" else 3, (), tag

    # Signatures and attestations are filed under tags named after a digest.
    usable = {tag for tag in tags if imageref.is_tag(tag) and not re.match(r"sha256-[0-9a-f]{64}", tag)}
    return tuple(sorted(usable, key=rank)[:limit])
