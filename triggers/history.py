"""Tag histories and conditions: how one is moved, failed, searched and capped."""

from collections.abc import Container
from dataclasses import dataclass, field
from datetime import UTC, datetime

from msgspec.structs import replace

from apis.imagestream import IMPORT_SUCCESS, ImageStream, StatusTag, TagCondition, TagItem
from apis.meta import format_time, parse_time

# Together these keep a stream well below the API server's limit of 1.5 MiB.
MAX_TAGS = 500
MAX_ITEMS = 2500
SUMMARY_TAGS = 4


@dataclass(frozen=True, slots=True)
class Found:
    reference: str
    digest: str
    account: str = field(default="", compare=False)
    """A mark of the registry account that saw it."""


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
        item = TagItem(head.created, image.reference, image.digest, generation)
        return StatusTag(entry.tag, (item, *entry.items[1:]))
    # With milliseconds, because push-to-rollout latency is measured from here.
    created = datetime.fromtimestamp(now, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
    return StatusTag(entry.tag, (TagItem(created, image.reference, image.digest, generation), *entry.items))


def failed(
    conditions: tuple[TagCondition, ...], failure: Failure, generation: int, now: float
) -> tuple[TagCondition, ...]:
    """The conditions after a failure. The same failure again changes nothing."""
    since = conditions[0].last_transition_time if conditions else format_time(now)
    return (TagCondition(IMPORT_SUCCESS, "False", failure.reason, failure.message, generation, since),)


def how_to_fill(stream: ImageStream, tag: str) -> str:
    """Advice for an empty tag. Only with a cluster registry does a push move one."""
    meta, repository = stream.metadata, stream.status.docker_image_repository
    command = f"oc tag --source=docker IMAGE {meta.name}:{tag} -n {meta.namespace}"
    by_spec = f"give it a source in spec.tags, as `{command}` does"
    if repository in ("", stream.spec.docker_image_repository):
        return by_spec
    return f"push one to {repository}:{tag}, or {by_spec}"


def find(stream: ImageStream | None, name: str, part: str) -> Found | Failure:
    """The image that `part` (`:tag`, or `@digest` or a prefix of one) names in the stream called `name`."""
    if stream is None:
        return Failure(
            "NotFound",
            f"ImageStream {name} does not exist; create it, or correct from.name and from.namespace",
        )
    if part.startswith(":"):
        if head := stream.head(part[1:]):
            return Found(head.docker_image_reference, head.image)
        return Failure("NotFound", f"{name}{part} has no image yet; {how_to_fill(stream, part[1:])}")
    matches: dict[str, str] = {}
    for entry in stream.status.tags:
        for item in entry.items:
            if item.image.startswith(part[1:]) or item.image.partition(":")[2].startswith(part[1:]):
                matches.setdefault(item.image, item.docker_image_reference)
    if len(matches) > 1:
        return Failure("Invalid", f"{name}{part} matches {len(matches)} images; give more of the digest")
    if not matches:
        return Failure("NotFound", f"{name}{part} is in no tag's history; check the digest")
    digest, reference = matches.popitem()
    return Found(reference, digest)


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
