"""Plans a stream's imports: what to ask registries and other streams, and the status that answers lead to.

A tag has up to two sources, its spec tag and the cluster registry. Status remembers what each last said,
and the head moves only when one of them says something new. So neither undoes the other. A tag with a
rule has only the one source: a push of `latest` must not take a tag of that name out of its range.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

from msgspec.structs import replace

from apis import imageref
from apis.imagestream import (
    IMPORT_INTERVAL,
    ImageStream,
    ObservedRepository,
    ObservedTag,
    StatusTag,
    StreamStatus,
    TagCondition,
    TagRule,
)
from triggers import history, limits, sources
from triggers.history import Failure, Found
from triggers.sources import Source
from triggers.tagrules.rule import ranking_of


@dataclass(frozen=True)
class ImportSettings:
    registry: str = ""
    poll_seconds: float = 60
    import_seconds: float = 900
    min_import_seconds: float = 1
    history: int = 20
    poll_all_tags: bool = False

    def repository(self, namespace: str, name: str) -> str:
        """A stream's repository in the cluster registry, if it can have one."""
        try:
            return str(imageref.parse(f"{self.registry}/{namespace}/{name}")) if self.registry else ""
        except imageref.InvalidReference:
            return ""


class ImportQuestion(NamedTuple):
    """`push` looks in the cluster registry; `image`, `rule` and `copy` follow a spec tag; `listing` lists.

    A question holds all that its answer depends on, so an answer to an older spec matches nothing.
    """

    kind: Literal["push", "image", "copy", "listing", "rule"]
    name: str
    tag: str = ""
    generation: int | None = None
    insecure: bool = False
    rule: TagRule | None = None


class Need(NamedTuple):
    required: bool
    """Status lacks a good answer, so ask until there is one."""
    interval_seconds: float | None = None


class Answer(NamedTuple):
    outcome: Found | Failure | tuple[str, ...]
    asked_at: float
    announced: bool = False
    """A webhook reported this very push after earlier looks had failed, so it is no first sighting."""


def push_question(repository: str, tag: str) -> ImportQuestion:
    return ImportQuestion("push", f"{repository}:{tag}", tag)


def spec_question(tag: str, source: Source) -> ImportQuestion:
    if source.kind == "rule":
        return ImportQuestion("rule", source.name, tag, source.generation, source.insecure, source.rule)
    kind: Literal["image", "copy"] = "image" if source.kind == "image" else "copy"
    return ImportQuestion(kind, source.name, tag, source.generation, source.insecure)


def _listing_question(stream: ImageStream) -> ImportQuestion | None:
    name, listing = stream.spec.docker_image_repository, stream.status.observed_repository
    if not name or (listing and listing.name == name):
        return None
    return ImportQuestion("listing", name, insecure=sources.is_insecure(stream))


def polled_tags(found: Mapping[str, Source], followed: Collection[str]) -> set[str]:
    """The tags that triggers name, and those that aliases follow."""
    return {*followed, *(source.name for source in found.values() if source.kind == "alias")}


def _admitted(stream: ImageStream, refusal: Failure | None) -> tuple[dict[str, Source], set[str]]:
    """The sources to act on, and the tags that are withheld because the stream is past a limit."""
    found = sources.sources(stream)
    if not refusal:
        return found, set()
    withheld = limits.new_tags(stream)
    return {tag: source for tag, source in found.items() if tag not in withheld}, withheld


def questions(
    stream: ImageStream, followed: Collection[str], policy: ImportSettings
) -> dict[ImportQuestion, Need]:
    """All that should be asked for a stream. `followed` holds the tags that triggers name."""
    found, withheld = _admitted(stream, limits.too_many_tags(stream))
    observed = {entry.tag: entry for entry in stream.status.observed_tags}
    entries = {entry.tag: entry for entry in stream.status.tags}
    own_interval = sources.interval_seconds(stream)
    interval = max(own_interval, policy.min_import_seconds) if own_interval else policy.import_seconds
    asked = {}
    ruled = set()
    for tag, source in found.items():
        if source.rule:
            ruled.add(tag)
        if source.kind in ("image", "copy", "rule"):
            seen = observed.get(tag, ObservedTag())
            required = sources.is_due(source, seen, in_status=tag in entries) or not seen.imported
            if source.rule and not own_interval and source.name.startswith(f"{policy.registry}/"):
                asked[spec_question(tag, source)] = Need(required, policy.poll_seconds)
            elif required or source.scheduled:
                asked[spec_question(tag, source)] = Need(required, interval if source.scheduled else None)
    if listing := _listing_question(stream):
        asked[listing] = Need(True)
    if repository := policy.repository(stream.metadata.namespace, stream.metadata.name):
        for tag, source in found.items():
            # Only a push made after a spec tag was written overrides it, so note what is there already.
            if imageref.is_tag(tag) and observed.get(tag, ObservedTag()).baseline != source.writing:
                asked[push_question(repository, tag)] = Need(True)
        for tag, entry in entries.items():
            if entry.conditions and tag not in found and tag not in withheld and imageref.is_tag(tag):
                asked[push_question(repository, tag)] = Need(True)
        for tag in polled_tags(found, followed) - withheld:
            question = push_question(repository, tag)
            asked[question] = Need(question in asked, policy.poll_seconds)
        for tag in ruled:
            asked.pop(push_question(repository, tag), None)
        if policy.poll_all_tags:
            asked.setdefault(ImportQuestion("listing", repository), Need(False, policy.poll_seconds))
    return asked


def advance(
    stream: ImageStream,
    answers: Mapping[ImportQuestion, Answer],
    followed: Collection[str],
    policy: ImportSettings,
    now: float,
    refusal: Failure | None = None,
) -> StreamStatus:
    """The status once `answers` are taken in. It equals the old one if they bring no news.

    `refusal` says that the stream is past a limit which its spec does not show.
    """
    listing, conditions, listed = _repository(stream, answers, now)
    if refusal := refusal or limits.too_many_tags(stream):
        conditions = history.failed(stream.status.conditions, refusal, stream.metadata.generation, now)
    own = policy.repository(stream.metadata.namespace, stream.metadata.name)
    repository = own or stream.spec.docker_image_repository
    status = replace(stream.status, observed_repository=listing, docker_image_repository=repository)
    stream = replace(stream, status=status)
    draft = _Draft(stream, now, refusal)
    for question, answer in answers.items():
        if question.kind == "push":
            draft.sight(question.tag, answer)
    for tag, source in draft.sources.items():
        if source.kind == "reference":
            draft.take(tag, Found(source.name, imageref.digest_of(source.name)), now)
        elif source.kind == "invalid":
            draft.take(tag, Failure("Invalid", f"spec.tags[{tag}]: {source.name}"), now)
        elif source.kind != "alias" and (given := answers.get(spec_question(tag, source))):
            assert not isinstance(given.outcome, tuple)
            draft.take(tag, given.outcome, given.asked_at)
    draft.follow_aliases()
    tags = history.capped(draft.tags, policy.history, {*draft.sources, *draft.withheld, *followed})
    tag_names, updated = history.summary(tags)
    settled = listed and not any(map(draft.is_due, draft.sources))
    return StreamStatus(
        docker_image_repository=repository,
        tags=tags,
        conditions=conditions,
        tag_names=tag_names,
        updated=updated,
        observed_generation=stream.metadata.generation if settled else stream.status.observed_generation,
        observed_tags=draft.remembered({entry.tag for entry in tags}, followed),
        observed_repository=listing,
    )


def _repository(
    stream: ImageStream, answers: Mapping[ImportQuestion, Answer], now: float
) -> tuple[ObservedRepository | None, tuple[TagCondition, ...], bool]:
    """The listing of `spec.dockerImageRepository`, the stream's conditions, and whether they are current."""
    status, generation = stream.status, stream.metadata.generation
    listing = status.observed_repository if stream.spec.docker_image_repository else None
    if question := _listing_question(stream):
        if question not in answers:
            return None, status.conditions, any(c.generation == generation for c in status.conditions)
        outcome = answers[question].outcome
        if isinstance(outcome, Failure):
            failure = Failure(outcome.reason, f"spec.dockerImageRepository: {outcome.message}")
            return None, history.failed(status.conditions, failure, generation, now), True
        assert isinstance(outcome, tuple)
        listing = ObservedRepository(question.name, outcome)
    if IMPORT_INTERVAL in stream.metadata.annotations and not sources.interval_seconds(stream):
        message = f'{IMPORT_INTERVAL} must be a number of seconds, such as "300"; the default applies'
        return listing, history.failed(status.conditions, Failure("Invalid", message), generation, now), True
    return listing, (), True


class News:
    """Tells whether one answer would change a stream's status, without a pass over the stream."""

    def __init__(self, stream: ImageStream) -> None:
        self._draft = _Draft(stream, 0, limits.too_many_tags(stream))

    def is_in(self, question: ImportQuestion, answer: Answer) -> bool:
        return isinstance(answer.outcome, tuple) or self._draft.would_change(question, answer)

    def floor(self, tag: str) -> str:
        """The registry's tag below which this tag's rule does not go, or ""."""
        return self._draft.floor(tag)


class _Draft:
    def __init__(self, stream: ImageStream, now: float, refusal: Failure | None) -> None:
        self.sources, self.withheld = _admitted(stream, refusal)
        self.tags = {entry.tag: entry for entry in stream.status.tags}
        self._observed = {entry.tag: entry for entry in stream.status.observed_tags}
        self._generation = stream.metadata.generation
        self._stream = stream
        self._now = now
        self._was_pushed_to = any(seen.pushed for seen in self._observed.values())
        for tag, seen in self._observed.items():
            # A restored stream gets its status first, with the generation that its spec is about to have.
            current = seen.generation <= self._generation
            if (
                (seen.source or seen.baseline)
                and tag not in self.sources
                and tag not in self.withheld
                and current
            ):
                # The spec tag is gone. Its history stays, and adding it back imports again.
                self._observed[tag] = ObservedTag(tag, pushed=seen.pushed)
                self._clear(tag)

    def is_due(self, tag: str) -> bool:
        return sources.is_due(self.sources[tag], self._observed.get(tag), in_status=tag in self.tags)

    def floor(self, tag: str) -> str:
        return sources.floor(self.sources[tag], self._observed.get(tag)) if tag in self.sources else ""

    def would_change(self, question: ImportQuestion, answer: Answer) -> bool:
        """Takes the answer in, and out again."""
        tag = question.tag
        entry, seen = self.tags.get(tag), self._observed.get(tag)
        if question.kind == "push":
            self.sight(tag, answer)
        elif tag in self.sources and not isinstance(answer.outcome, tuple):
            self.take(tag, answer.outcome, answer.asked_at)
        else:
            return True
        blank = ObservedTag(tag)
        after = self.tags.pop(tag, None), self._observed.pop(tag, blank)
        if entry is not None:
            self.tags[tag] = entry
        if seen is not None:
            self._observed[tag] = seen
        return after != (entry, seen or blank)

    def sight(self, tag: str, answer: Answer) -> None:
        """Take in what the cluster registry said."""
        if tag in self.withheld:
            return
        outcome, seen = answer.outcome, self._observed.get(tag, ObservedTag(tag))
        source = self.sources.get(tag)
        if source and source.rule:
            return
        if isinstance(outcome, Failure) and outcome.reason != "NotFound":
            if not source:
                self._fail(tag, outcome, 0)
            elif outcome.hidden_from and seen.baseline != source.writing and not self._was_pushed_to:
                # Quay and Harbor refuse a repository that does not exist. If one of these accounts finds
                # an image later, it has been pushed since. One that another account finds may be old.
                self._observed[tag] = replace(seen, baseline=" ".join([source.writing, *outcome.hidden_from]))
            return
        if not source:
            self._clear(tag)
        pushed = outcome.digest if isinstance(outcome, Found) else seen.pushed
        baseline = source.writing if source else ""
        noted_for, *accounts = seen.baseline.split(" ")
        is_comparable = not accounts or (isinstance(outcome, Found) and outcome.account in accounts)
        after_writing = (baseline == noted_for and is_comparable) or answer.announced
        if isinstance(outcome, Found) and pushed != seen.pushed and after_writing:
            self._move(tag, outcome, self._generation, answer.asked_at)
        self._observed[tag] = replace(seen, pushed=pushed, baseline=baseline)

    def take(self, tag: str, outcome: Found | Failure, at: float) -> None:
        """Take in what the tag's spec source said."""
        source, seen = self.sources[tag], self._observed.get(tag, ObservedTag(tag))
        if source.rule and isinstance(outcome, Found) and _is_below(source.rule, outcome, self.floor(tag)):
            # The look-up began before the higher tag was recorded.
            return
        if self.is_due(tag):
            generation, floor = max(self._generation, source.generation or 0), self.floor(tag)
            seen = replace(seen, source=source.identity, generation=generation, imported="", chosen_tag=floor)
        if isinstance(outcome, Failure):
            self._fail(tag, outcome, seen.generation)
        elif outcome.reference != seen.imported:
            seen = replace(seen, imported=outcome.reference)
            self._move(tag, outcome, seen.generation, at)
        elif self._has_new_name(tag, outcome):
            self._move(tag, outcome, seen.generation, at)
        else:
            self._clear(tag)
        if source.rule and isinstance(outcome, Found):
            seen = replace(seen, chosen_tag=outcome.chosen_tag)
        self._observed[tag] = seen

    def follow_aliases(self) -> None:
        """Targets go before their aliases, so that a chain of any length settles in one write."""
        waiting = {tag: source.name for tag, source in self.sources.items() if source.kind == "alias"}
        aliases_of: dict[str, list[str]] = {}
        for tag, target in waiting.items():
            aliases_of.setdefault(target, []).append(tag)
        ready = [tag for tag, target in waiting.items() if target not in waiting]
        while ready:
            tag = ready.pop()
            target = waiting.pop(tag)
            ready += aliases_of.get(tag, ())
            if items := self.tags.get(target, StatusTag()).items:
                self.take(tag, Found.of(items[0]), self._now)
            elif not (target in self.sources and self.is_due(target)):
                advice = history.how_to_fill(self._stream, target)
                message = f"{self._stream.metadata.name}:{target} has no image yet; {advice}"
                self.take(tag, Failure("NotFound", message), self._now)
        for tag in waiting:
            message = f"spec.tags[{tag}]: its aliases lead round in a circle; point one at an image"
            self.take(tag, Failure("Invalid", message), self._now)

    def remembered(self, present: set[str], followed: Collection[str]) -> tuple[ObservedTag, ...]:
        """Deleted tags are remembered too, up to a limit."""
        seen = [entry for _, entry in sorted(self._observed.items()) if entry != ObservedTag(entry.tag)]
        gone = [e.tag for e in seen if not (e.tag in present or e.tag in self.sources or e.tag in followed)]
        forgotten = set(gone[history.MAX_TAGS :])
        return tuple(entry for entry in seen if entry.tag not in forgotten)

    def _has_new_name(self, tag: str, image: Found) -> bool:
        """Whether the head is this image under another chosen tag, as when 1.3.0-rc.2 becomes 1.3.0."""
        if not (image.chosen_tag and (entry := self.tags.get(tag)) and entry.items):
            return False
        return entry.items[0].image == image.digest and entry.items[0].chosen_tag != image.chosen_tag

    def _move(self, tag: str, image: Found, generation: int, at: float) -> None:
        self.tags[tag] = history.moved(self.tags.get(tag, StatusTag(tag)), image, generation, at)

    def _fail(self, tag: str, failure: Failure, generation: int) -> None:
        entry = self.tags.get(tag, StatusTag(tag))
        conditions = history.failed(entry.conditions, failure, generation, self._now)
        self.tags[tag] = replace(entry, conditions=conditions)

    def _clear(self, tag: str) -> None:
        if entry := self.tags.get(tag):
            if entry.items:
                self.tags[tag] = replace(entry, conditions=())
            else:
                del self.tags[tag]


def _is_below(rule: TagRule, image: Found, floor: str) -> bool:
    return floor not in ("", image.chosen_tag) and ranking_of(rule).is_below(image.chosen_tag, floor)


# Released names.
Policy = ImportSettings
Question = ImportQuestion
