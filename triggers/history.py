"""Tag histories and conditions: how one is moved, failed, searched and capped."""

from bisect import bisect_left
from collections.abc import Container
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property

from msgspec.structs import replace

from apis.imagestream import IMPORT_SUCCESS, ImageStream, StatusTag, TagCondition, TagItem
from apis.meta import format_time, parse_time

# These keep pushed tags and history from filling a stream. `apis/streamlimits.py` bounds its spec tags.
MAX_TAGS = 500
MAX_ITEMS = 2500
SUMMARY_TAGS = 4


@dataclass(frozen=True, slots=True)
class Found:
    reference: str
    digest: str
    account: str = field(default="", compare=False)
    """A mark of the registry account that saw it."""
    chosen_tag: str = ""
    """The registry's tag that a tag rule picked."""

    @classmethod
    def of(cls, item: TagItem) -> "Found":
        return cls(item.docker_image_reference, item.image, chosen_tag=item.chosen_tag)


@dataclass(frozen=True, slots=True)
class Failure:
    reason: str
    message: str
    hidden_from: tuple[str, ...] = ()
    """The marks of the accounts for which this refusal may only mean that nothing has been pushed yet."""


def moved(entry: StatusTag, image: Found, generation: int, now: float) -> StatusTag:
    """The tag with `image` at its head. Another name for the same digest is no new history."""
    head = entry.items[0] if entry.items else None
    if head and (head.docker_image_reference == image.reference or "" != head.image == image.digest):
        item = TagItem(head.created, image.reference, image.digest, generation, image.chosen_tag)
        return StatusTag(entry.tag, (item, *entry.items[1:]))
    # With milliseconds, because push-to-rollout latency is measured from here.
    created = datetime.fromtimestamp(now, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
    item = TagItem(created, image.reference, image.digest, generation, image.chosen_tag)
    return StatusTag(entry.tag, (item, *entry.items))


def failed(
    conditions: tuple[TagCondition, ...], failure: Failure, generation: int, now: float
) -> tuple[TagCondition, ...]:
    """The conditions after a failure. The same failure again changes nothing."""
    since = conditions[0].last_transition_time if conditions else format_time(now)
    return (TagCondition(IMPORT_SUCCESS, "False", failure.reason, failure.message, generation, since),)


def how_to_fill(stream: ImageStream, tag: str) -> str:
    """Advice for an empty tag. Only with a cluster registry does a push move one."""
    if limit := stream.past_limit:
        return limit.message
    meta, repository = stream.metadata, stream.status.docker_image_repository
    command = f"oc tag --source=docker IMAGE {meta.name}:{tag} -n {meta.namespace}"
    by_spec = f"give it a source in spec.tags, as `{command}` does"
    if repository in ("", stream.spec.docker_image_repository):
        return by_spec
    return f"push one to {repository}:{tag}, or {by_spec}"


def find(stream: ImageStream | None, name: str, part: str) -> Found | Failure:
    """The image that `part` (`:tag`, or `@digest` or a prefix of one) names in the stream called `name`."""
    return Finder(stream, name).find(part)


class Finder:
    """`find` for many parts of one stream, which is read through only once."""

    def __init__(self, stream: ImageStream | None, name: str) -> None:
        self._stream = stream
        self._name = name
        self._entries = stream.status.tags if stream else ()

    @cached_property
    def _histories(self) -> dict[str, tuple[TagItem, ...]]:
        return {entry.tag: entry.items for entry in reversed(self._entries)}

    @cached_property
    def _images(self) -> list[tuple[str, str, str]]:
        """Each digest, with and without its algorithm, sorted; then the digest and its first reference."""
        references: dict[str, str] = {}
        for entry in self._entries:
            for item in entry.items:
                references.setdefault(item.image, item.docker_image_reference)
        return sorted(
            (spelling, digest, reference)
            for digest, reference in references.items()
            for spelling in (digest, digest.partition(":")[2])
        )

    @cached_property
    def _chosen_tags(self) -> dict[str, str]:
        """By digest, since that is how `oc tag` copies a tag."""
        items = (item for entry in self._entries for item in reversed(entry.items))
        return {item.image: item.chosen_tag for item in items if item.chosen_tag}

    def find(self, part: str) -> Found | Failure:
        name, wanted = self._name, part[1:]
        if self._stream is None:
            return Failure(
                "NotFound",
                f"ImageStream {name} does not exist; create it, or correct from.name and from.namespace",
            )
        if part.startswith(":"):
            if items := self._histories.get(wanted):
                return Found.of(items[0])
            return Failure("NotFound", f"{name}{part} has no image yet; {how_to_fill(self._stream, wanted)}")
        start, end = (bisect_left(self._images, (bound,)) for bound in (wanted, wanted + "\U0010ffff"))
        matches = {digest: reference for _, digest, reference in self._images[start:end]}
        if len(matches) > 1:
            return Failure("Invalid", f"{name}{part} matches {len(matches)} images; give more of the digest")
        if not matches:
            return Failure("NotFound", f"{name}{part} is in no tag's history; check the digest")
        digest, reference = matches.popitem()
        return Found(reference, digest, chosen_tag=self._chosen_tags.get(digest, ""))


def capped(tags: dict[str, StatusTag], history: int, keep: Container[str]) -> tuple[StatusTag, ...]:
    """The tags by name, with short histories. Past `MAX_TAGS`, the oldest that are not in `keep` go."""
    dropped: set[str] = set()
    if len(tags) > MAX_TAGS:
        spare = [entry for entry in tags.values() if entry.tag not in keep]
        spare.sort(key=lambda entry: parse_time(entry.items[0].created) if entry.items else 0)
        dropped = {entry.tag for entry in spare[: len(tags) - MAX_TAGS]}
    kept = [tags[name] for name in sorted(tags) if name not in dropped]
    while history > 1 and sum(min(len(entry.items), history) for entry in kept) > MAX_ITEMS:
        history -= 1
    return tuple(replace(entry, items=entry.items[:history]) for entry in kept)


def summary(tags: tuple[StatusTag, ...]) -> tuple[str, str | None]:
    """The newest tags' names and the time of the last move. A CRD's column can show only one value."""
    newest = sorted((e for e in tags if e.items), key=lambda entry: -parse_time(entry.items[0].created))
    names = ",".join(entry.tag for entry in newest[:SUMMARY_TAGS])
    if len(newest) > SUMMARY_TAGS:
        names += f" + {len(newest) - SUMMARY_TAGS} more"
    return names, newest[0].items[0].created if newest else None
