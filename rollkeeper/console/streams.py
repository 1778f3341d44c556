"""ImageStreams as the pages show them: their tags, what is wrong with them, and who follows them."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from apis.deploymentconfig import StoredConfig
from apis.imagestream import ImageStream, StatusTag
from apis.meta import parse_time
from controller.images.workloads import Workload
from controller.summary.observation import Observation
from rollkeeper.console import listing, shown
from rollkeeper.console.listing import Leaf, Search
from rollkeeper.console.shown import ShownImage
from triggers import shortnames, sources, tags
from triggers.sources import Source
from triggers.tags import Head, TagRef

MAX_EARLIER = 5
_VERBS = {"image": "imported from", "reference": "points at", "alias": "alias of", "copy": "copied from"}


@dataclass(frozen=True, slots=True)
class TagFollower:
    tag: str
    kind: str
    namespace: str
    name: str
    mode: str


@dataclass(frozen=True, slots=True)
class TagRow:
    name: str
    source: str
    images: tuple[tuple[ShownImage, float], ...]
    """The current one and some earlier ones, each with the time when the tag got it."""
    error: str
    followers: tuple[TagFollower, ...]


def errors(stream: ImageStream) -> list[tuple[str, str]]:
    """By tag. Those of the whole stream come first, with no tag."""
    whole = [("", c.message or c.reason) for c in stream.status.conditions if c.status == "False"]
    return whole + [(entry.tag, error) for entry in stream.status.tags if (error := _error(entry))]


def _error(entry: StatusTag) -> str:
    return next((c.message or c.reason for c in entry.conditions if c.status == "False"), "")


def select(found: Iterable[ImageStream], search: Search) -> tuple[Leaf[ImageStream], int, int]:
    """The page to show, those with errors first; how many the search finds; and how many of those fail."""
    matching = [
        (not errors(stream), meta.namespace, meta.name, stream)
        for stream in found
        if search.finds((meta := stream.metadata).namespace, f"{meta.namespace}/{meta.name}")
    ]
    matching.sort(key=lambda each: each[:3])
    failing = [stream for is_sound, _, _, stream in matching if not is_sound]
    wanted = failing if search.show == "errors" else [each[3] for each in matching]
    return listing.leaf(wanted, search.page), len(matching), len(failing)


def followers(
    stream: ImageStream, configs: Iterable[StoredConfig], workloads: Iterable[tuple[str, Workload]] = ()
) -> list[TagFollower]:
    """`workloads` come with their kinds."""
    found: list[tuple[TagRef, str, str, str, str]] = []
    for stored in configs:
        seen, meta = Observation(stored), stored.metadata
        who, config = ("DeploymentConfig", meta.namespace, meta.name), seen.config
        for tag, trigger in zip(seen.tags, config.spec.image_triggers, strict=True):
            found.append((tag, *who, "automatic" if trigger.automatic else "manual"))
        if stream.spec.lookup_policy.local or shortnames.is_requested(meta.annotations, config.spec.template):
            found += [(tag, *who, "short name") for tag in shortnames.of_config(config).values()]
    for kind, workload in workloads:
        who = (kind, workload.metadata.namespace, workload.metadata.name)
        found += [(tag, *who, "automatic") for tag in workload.triggers().tags.values()]
    own = (stream.metadata.namespace, stream.metadata.name)
    ours = {(tag.tag, *rest) for tag, *rest in found if (tag.namespace, tag.stream) == own}
    return [TagFollower(*each) for each in sorted(ours)]


def tag_rows(stream: ImageStream, following: Sequence[TagFollower], search: Search) -> Leaf[TagRow]:
    """Tags with errors first, then those that are followed, even if they do not exist yet."""
    entries, written = {entry.tag: entry for entry in stream.status.tags}, sources.sources(stream)
    followed: dict[str, list[TagFollower]] = {}
    for follower in following:
        followed.setdefault(follower.tag, []).append(follower)
    rows = [
        TagRow(
            name,
            _source(written.get(name), stream, name),
            _images(stream, entry := entries.get(name) or StatusTag(name)),
            _error(entry),
            tuple(followed.get(name, ())),
        )
        for name in {*entries, *written, *followed}
        if search.finds(search.namespace, name.casefold())
    ]
    rows.sort(key=lambda row: (not row.error, not row.followers, _in_natural_order(row.name)))
    return listing.leaf(rows, search.page)


def _in_natural_order(name: str) -> str:
    """v2 before v10."""
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), name)


def _images(stream: ImageStream, entry: StatusTag) -> tuple[tuple[ShownImage, float], ...]:
    tag = TagRef(stream.metadata.namespace, stream.metadata.name, entry.tag)
    return tuple(
        (shown.of_tag(tag, item.docker_image_reference.strip(), item.chosen_tag), parse_time(item.created))
        for item in entry.items[: 1 + MAX_EARLIER]
    )


def head_of(tag: TagRef, stream: ImageStream) -> Head:
    return tags.resolve(tag, stream, tag.namespace)


def source_of(stream: ImageStream, tag: str) -> str:
    return _source(sources.sources(stream).get(tag), stream, tag)


def _source(source: Source | None, stream: ImageStream, tag: str) -> str:
    if source is None:
        repository = stream.status.docker_image_repository
        return f"takes pushes to {repository}:{tag}" if repository else ""
    if source.kind == "invalid":
        return "invalid source"
    if rule := source.rule:
        wanted = " and ".join(filter(None, (rule.semver, rule.pattern)))
        return f"highest tag of {source.name}" + (f" that matches {wanted}" if wanted else "")
    return f"{_VERBS[source.kind]} {source.name}" + (", on a schedule" if source.scheduled else "")
