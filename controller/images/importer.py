"""Keeps each ImageStream's status in step with its sources.

A reconcile never waits for a registry. Look-ups run as tasks of their own, on the stream's `Schedule`, and
a reconcile writes the answers that have arrived. So a slow registry holds no worker, and delays not even
the other tags of its stream.

A reconcile goes through the whole stream, so there must not be one for each tag. An answer without news
asks for none, and the news of a large stream is gathered for a time that grows with the stream: 2,000
imports are written in as few steps as 200.
"""

import random
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

import structlog
from msgspec.structs import replace

from apis import imageref, patches
from apis.imagestream import ImageStream, StreamStatus
from controller.images import handover, metrics, notes
from controller.images.agenda import UNASKED as UNASKED
from controller.images.agenda import Agenda, is_large, size_of
from controller.images.answers import Answers
from controller.images.errors import RegistryError
from controller.images.followers import Follower, Followers
from controller.images.handover import Handover
from controller.images.lookups import RegistryLookups
from controller.images.probes import Lane, Probe
from controller.images.schedule import Schedule, Starter
from controller.images.statuses import Statuses, StatusTooLarge
from controller.kube import resources
from controller.kube.aside import Aside
from controller.kube.converge import converge
from controller.kube.errors import ApiError
from controller.kube.store import Key, key_of
from controller.kube.workqueue import WorkQueue
from controller.runtime import Runtime
from triggers import history, imports, limits, sources
from triggers.history import Failure
from triggers.imports import Answer, ImportQuestion, Need

T = TypeVar("T")
log = structlog.get_logger()

WORKERS = 16
STARTS_PER_SECOND = 200
GATHER_SECONDS_PER_TAG = 0.0005
FULL_SECONDS = 300
"""How long a status that was too large is not offered again, unless the stream is edited."""


@dataclass(slots=True)
class _Tracker:
    uid: str
    schedule: Schedule
    notes: dict[str, tuple[str, list[ImportQuestion]]] = field(default_factory=dict)
    """The hint annotations that we have acted on, each with its value and its questions."""
    handover: Handover = field(default_factory=Handover)
    at_rest: Agenda | None = None
    """The agenda under which only an answer can change the status."""
    full_at: tuple[int, int] = (0, 0)
    """The generation and the number of tags with which the status was last too large."""
    full_until: float = 0


class Importer:
    def __init__(self, runtime: Runtime, lookups: RegistryLookups, followers: Followers) -> None:
        settings = runtime.settings
        self.leading = False
        self.policy = imports.ImportSettings(
            registry=settings.registry,
            poll_seconds=settings.poll_seconds,
            import_seconds=settings.import_seconds,
            min_import_seconds=settings.min_import_seconds,
            history=settings.tag_history,
            poll_all_tags=settings.poll_all_tags or not settings.webhook_token_file,
        )
        self._runtime = runtime
        self._streams = runtime.streams
        self._followers = followers
        self._answers = Answers(runtime, lookups, followers)
        self._aside = Aside()
        self._statuses = Statuses(runtime, self._aside)
        self._starter = Starter()
        self._queue: WorkQueue[Key] = WorkQueue("imagestreams")
        self._trackers: dict[Key, _Tracker] = {}
        self._copiers = runtime.streams.index(_copied_streams)
        runtime.streams.listen(self._stream_changed)
        followers.listen(self._followed)
        followers.listen_for_losses(self._unfollowed)

    async def lead(self) -> None:
        self.leading = True
        # Every polled tag is looked at once now, for the pushes that no leader heard of.
        spread_seconds = len(self._streams) / STARTS_PER_SECOND
        for stream in self._streams:
            current = stream.status.observed_generation == stream.metadata.generation
            delay = random.uniform(0, spread_seconds) if current and not notes.recorded(stream) else 0
            self._queue.add_after(key_of(stream), delay)
        try:
            await self._queue.run(self._reconcile, workers=WORKERS)
        finally:
            self.leading = False
            for key in list(self._trackers):
                self._forget(key)

    async def agenda(self, stream: ImageStream) -> Agenda:
        return self._current_agenda(stream) or await self._compute(stream, self._agenda_maker(stream))

    def concerned(self, stream: ImageStream, note: str) -> dict[ImportQuestion, Need]:
        """The questions that a push gives us reason to ask again. For many pushes, use `agenda`."""
        return (self._current_agenda(stream) or self._agenda_maker(stream)()).concerned(note)

    def hint(self, stream: ImageStream, questions: Iterable[ImportQuestion], note: str = "") -> None:
        """Ask again at once. `note` is given when the reason is a webhook."""
        key = key_of(stream)
        tracker = self._tracked(stream) or self._track(self._agenda_maker(stream)())
        tracker.schedule.hint(questions, imageref.digest_of(note) if note else None, self._tag_of(note))
        if tracker.at_rest is None:
            self._queue.add(key)

    def _tag_of(self, note: str) -> str:
        return notes.split(self._runtime.hosts, note)[1] if note else ""

    def _current_agenda(self, stream: ImageStream) -> Agenda | None:
        tracker = self._tracked(stream)
        if tracker and tracker.schedule.agenda.is_for(stream, self._followers.tags(key_of(stream))):
            return tracker.schedule.agenda
        return None

    def _agenda_maker(self, stream: ImageStream) -> Callable[[], Agenda]:
        return partial(Agenda, stream, self._followers.tags(key_of(stream)), self.policy, self._runtime.hosts)

    async def _compute(self, stream: ImageStream, work: Callable[[], T]) -> T:
        return await self._aside.run(stream.metadata.namespace, work, is_large=is_large(stream))

    def _stream_changed(self, old: ImageStream | None, new: ImageStream | None) -> None:
        if not self.leading or not (stream := new or old):
            return
        if old and new and old.status != new.status and old.metadata.generation == new.metadata.generation:
            self._gather(new)
        else:
            self._queue.add(key_of(stream))
        if new and (old is None or old.status.tags != new.status.tags):
            # Copies that found nothing in this stream need not sit out their backoff.
            for copier in self._copiers.get(key_of(new)):
                if tracker := self._tracked(copier):
                    copies = [question for question in tracker.schedule.probes if question.kind == "copy"]
                    tracker.schedule.hint(q for q in copies if sources.split_copy(q.name)[:2] == key_of(new))

    def _gather(self, stream: ImageStream) -> None:
        if is_large(stream):
            self._queue.add_after(key_of(stream), size_of(stream) * GATHER_SECONDS_PER_TAG)
        else:
            self._queue.add(key_of(stream))

    def _followed(self, key: Key, follower: Follower) -> None:
        if self.leading and (stream := self._streams.get(*key)):
            # A new DeploymentConfig should start from what the registry has now, not at the last poll.
            if follower.waiting and (tracker := self._tracked(stream)):
                tracker.schedule.ask_afresh(imports.push_question(self.policy.repository(*key), follower.tag))
            self._queue.add(key)

    def _unfollowed(self, key: Key) -> None:
        if self.leading and (stream := self._streams.get(*key)):
            self._gather(stream)

    def _tracked(self, stream: ImageStream) -> _Tracker | None:
        tracker = self._trackers.get(key_of(stream))
        return tracker if tracker and tracker.uid == stream.metadata.uid else None

    def _track(self, agenda: Agenda) -> _Tracker:
        stream = agenda.stream
        self._forget(key_of(stream))
        schedule = Schedule(agenda, self._starter, self._look)
        if not stream.status.observed_generation and agenda.own:
            # A new stream picks up what was pushed before it existed.
            schedule.hint([ImportQuestion("listing", agenda.own)])
        tracker = self._trackers[key_of(stream)] = _Tracker(stream.metadata.uid, schedule)
        return tracker

    def _forget(self, key: Key) -> None:
        if tracker := self._trackers.pop(key, None):
            tracker.schedule.close()

    async def _reconcile(self, key: Key) -> float | None:
        return await converge(
            lambda: self._sync(key),
            lambda: self._streams.reread(self._runtime.client, *key),
            resource=resources.STREAMS.plural,
        )

    async def _sync(self, key: Key) -> float | None:
        stream = self._streams.get(*key)
        if stream is None or stream.metadata.deletion_timestamp:
            self._forget(key)
            return None
        if patch := sources.generation_patch(stream):
            stream = await self._streams.patch(self._runtime.writer, stream, patch)
            self._queue.progressed(key)
        agenda = await self.agenda(stream)
        tracker = self._tracked(stream) or self._track(agenda)
        if tracker.schedule.agenda is not agenda:
            tracker.schedule.follow(agenda)
        self._take_notes(tracker, agenda)
        answers = tracker.schedule.answers()
        if answers or tracker.at_rest is not agenda or tracker.full_until or tracker.handover.ready_at:
            try:
                recorded = await self._record(tracker, agenda, answers)
            except StatusTooLarge:
                tracker.full_at, tracker.full_until = _extent(stream), time.monotonic() + FULL_SECONDS
                self._statuses.warn(stream, [limits.too_large(stream).message])
                recorded = await self._record_what_fits(tracker, agenda, answers)
            if recorded is None:
                return max(handover.LOOK_AGAIN_SECONDS, size_of(stream) * GATHER_SECONDS_PER_TAG / 10)
            stream = recorded
        await self._remove_notes(stream, tracker)
        due_at = tracker.full_until or tracker.handover.ready_at
        return max(0, due_at - time.monotonic()) if due_at else None

    async def _record(
        self, tracker: _Tracker, agenda: Agenda, answers: dict[ImportQuestion, Answer]
    ) -> ImageStream | None:
        """The stream with the answers in its status, or None if its followers must hear of them first."""
        stream = agenda.stream
        if tracker.full_at == _extent(stream) and time.monotonic() < tracker.full_until:
            return await self._record_what_fits(tracker, agenda, answers)
        status = await self._advance(agenda, answers)
        names, namespace = self._followers.configs(key_of(stream)), stream.metadata.namespace
        configs = [config for name in names if (config := self._runtime.configs.get(namespace, name))]
        if status != stream.status and tracker.handover.waits(stream, agenda.followed, configs):
            return None
        status = tracker.handover.paced(stream, status, agenda.followed, configs, time.monotonic())
        written = await self._write(tracker, stream, status, answers)
        tracker.at_rest, tracker.full_until = agenda, 0
        return written

    async def _record_what_fits(
        self, tracker: _Tracker, agenda: Agenda, answers: dict[ImportQuestion, Answer]
    ) -> ImageStream:
        """The moves of tags that have an image, or else only the condition. The other answers wait."""
        stream, refusal = agenda.stream, limits.too_large(agenda.stream)
        movable = agenda.with_head - limits.new_tags(stream)
        moves = {question: answer for question, answer in answers.items() if question.tag in movable}
        conditions = history.failed(
            stream.status.conditions, refusal, stream.metadata.generation, time.time()
        )
        for status, taken in (
            (await self._advance(agenda, moves, refusal), moves),
            (replace(stream.status, conditions=conditions), {}),
        ):
            try:
                return await self._write(tracker, stream, status, taken)
            except StatusTooLarge:
                self._statuses.warn(stream, [refusal.message])
        return stream

    async def _advance(
        self, agenda: Agenda, answers: dict[ImportQuestion, Answer], refusal: Failure | None = None
    ) -> StreamStatus:
        stream = agenda.stream
        work = partial(imports.advance, stream, answers, agenda.followed, self.policy, time.time(), refusal)
        return await self._compute(stream, work)

    async def _write(
        self,
        tracker: _Tracker,
        stream: ImageStream,
        status: StreamStatus,
        answers: dict[ImportQuestion, Answer],
    ) -> ImageStream:
        written = await self._statuses.write(stream, status)
        if written is not stream:
            self._queue.progressed(key_of(stream))
        tracker.schedule.taken(answers, written=written is not stream)
        return written

    async def _look(self, schedule: Schedule, question: ImportQuestion, probe: Probe, since: float) -> None:
        key, asked_at, not_before = key_of(schedule.agenda.stream), time.time(), 0.0
        need = schedule.agenda.asked.get(question, UNASKED)
        answer, failed, polled = None, True, not (probe.hinted_at or probe.echoes or need.required)
        awaited = None
        try:
            try:
                urgent, first = probe.lane is not Lane.POLL, probe.lane is Lane.PUSH
                floor = schedule.agenda.news.floor(question.tag) if question.rule else ""
                outcome = await self._answers.ask(
                    key[0], question, since=since, urgent=urgent, first=first, floor=floor
                )
            except RegistryError as error:
                outcome, not_before = Failure(error.reason, error.message, error.hidden_from), error.retry_at
            if question.rule:
                pushes = dict(probe.reported or {})
                awaited = bool(pushes) and await self._answers.rules.awaits(key[0], question, pushes, outcome)
            result = outcome.reason if isinstance(outcome, Failure) else "Success"
            metrics.LOOKUPS.labels(question.kind, result).inc()
            discovery = question.kind == "listing" and not need.required
            failed = result != "Success" and not (question.kind == "push" and result == "NotFound")
            if discovery:
                failed = False
                if isinstance(outcome, tuple):
                    schedule.hint(imports.push_question(question.name, tag) for tag in outcome)
            else:
                given = Answer(outcome, asked_at, probe.is_announced(outcome))
                if not polled or await self._may_take_poll(schedule.agenda, question, given):
                    answer = given
        except ApiError as error:
            log.warning("look-up will be retried", namespace=key[0], name=key[1], cause=error.message)
        except Exception:
            log.exception("look-up failed", namespace=key[0], name=key[1])
        was_pushed, is_unwritten = bool(probe.echoes), probe.answer is not None
        probe.finish(answer, failed=failed, now=time.monotonic(), not_before=not_before, awaited=awaited)
        if probe.answer and not (is_unwritten or self._is_news(schedule.agenda, question, probe.answer)):
            probe.answer = None
        schedule.finish(question)
        is_last_import = probe.lane is not Lane.POLL and schedule.is_idle and not failed
        if (probe.answer and was_pushed and not failed) or (is_last_import and need.required):
            self._queue.add(key)
        elif probe.answer or self._trackers[key].notes:
            self._gather(schedule.agenda.stream)

    def _is_news(self, agenda: Agenda, question: ImportQuestion, answer: Answer) -> bool:
        is_current = agenda.stream is self._streams.get(*key_of(agenda.stream))
        return not is_current or agenda.news.is_in(question, answer)

    async def _may_take_poll(self, agenda: Agenda, question: ImportQuestion, answer: Answer) -> bool:
        if question.kind != "push" or question.tag in agenda.alias_targets:
            return True
        if not agenda.news.is_in(question, answer):
            return True
        return await self._answers.may_take_poll(agenda.stream, question.tag, answer.outcome)

    def _take_notes(self, tracker: _Tracker, agenda: Agenda) -> None:
        for name, value in notes.recorded(agenda.stream).items():
            if name not in tracker.notes or tracker.notes[name][0] != value:
                note = notes.note_of(value)
                questions = list(agenda.concerned(note))
                # The next leader polls a rule anyway, and one that keeps failing would collect a note a push.
                tracker.notes[name] = value, [question for question in questions if not question.rule]
                tracker.schedule.hint(questions, imageref.digest_of(note), self._tag_of(note))

    async def _remove_notes(self, stream: ImageStream, tracker: _Tracker) -> None:
        recorded, probes = notes.recorded(stream), tracker.schedule.probes
        tracker.notes = {name: note for name, note in tracker.notes.items() if name in recorded}
        answered = [
            name
            for name, (value, questions) in tracker.notes.items()
            if value == recorded[name] and not any(q in probes and probes[q].owed for q in questions)
        ]
        if answered:
            changes = {"metadata": {"annotations": dict.fromkeys(answered)}}
            patch = patches.merge_at_version(stream.metadata.resource_version, changes)
            await self._streams.patch(self._runtime.writer, stream, patch)


def _extent(stream: ImageStream) -> tuple[int, int]:
    return stream.metadata.generation, len(stream.status.tags)


def _copied_streams(stream: ImageStream) -> Iterator[Key]:
    for source in sources.sources(stream).values():
        if source.kind == "copy":
            yield sources.split_copy(source.name)[:2]
