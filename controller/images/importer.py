"""Keeps each ImageStream's status in step with its sources.

A reconcile never waits for a registry. It starts the look-ups that are due as tasks of their own, and
writes the answers that have arrived; each finished look-up queues the stream again. So a slow registry
holds no worker, and delays not even the other tags of its stream.
"""

import asyncio
import math
import random
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import structlog

from apis import imageref, patches
from apis.deploymentconfig import to_json
from apis.imagestream import ImageStream, StreamStatus
from controller.images import handover, metrics, notes
from controller.images.answers import Answers
from controller.images.errors import RegistryError
from controller.images.followers import Follower, Followers
from controller.images.handover import Handover
from controller.images.lookups import RegistryLookups
from controller.images.probes import Probe
from controller.kube import resources
from controller.kube.converge import converge
from controller.kube.errors import ApiError
from controller.kube.store import Key, key_of
from controller.kube.workqueue import WorkQueue
from controller.runtime import Runtime
from triggers import imports, sources
from triggers.history import Failure
from triggers.imports import Answer, ImportQuestion, Need

log = structlog.get_logger()

WORKERS = 16
STARTS_PER_SECOND = 200
UNASKED = Need(required=False)


@dataclass(slots=True)
class _Tracker:
    uid: str
    probes: dict[ImportQuestion, Probe] = field(default_factory=dict)
    notes: dict[str, tuple[str, list[ImportQuestion]]] = field(default_factory=dict)
    """The hint annotations that we have acted on, each with its value and its questions."""
    handover: Handover = field(default_factory=Handover)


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
        self._queue: WorkQueue[Key] = WorkQueue("imagestreams")
        self._trackers: dict[Key, _Tracker] = {}
        self._copiers = runtime.streams.index(_copied_streams)
        runtime.streams.listen(self._stream_changed)
        followers.listen(self._followed)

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

    def concerned(self, stream: ImageStream, note: str) -> dict[ImportQuestion, Need]:
        """The questions that a push gives us reason to ask again."""
        hosts = self._runtime.hosts
        repository, tag = notes.split(hosts, note)
        asked = imports.questions(stream, self._followers.tags(key_of(stream)), self.policy)
        own = self.policy.repository(*key_of(stream))
        if own and tag and notes.split(hosts, own)[0] == repository:
            asked.setdefault(imports.push_question(own, tag), UNASKED)
        return {
            question: need
            for question, need in asked.items()
            if question.kind in ("push", "image")
            and (name := notes.split(hosts, question.name))[0] == repository
            and tag in ("", name[1] or "latest")
        }

    def hint(self, stream: ImageStream, questions: Iterable[ImportQuestion], note: str = "") -> None:
        """Ask again at once. `note` is given when the reason is a webhook."""
        probes, now = self._tracker(stream).probes, time.monotonic()
        for question in questions:
            probes.setdefault(question, Probe()).hinted_at = now
            if note:
                probes[question].expect(imageref.digest_of(note))
        self._queue.add(key_of(stream))

    def _stream_changed(self, old: ImageStream | None, new: ImageStream | None) -> None:
        if not self.leading or not (stream := new or old):
            return
        self._queue.add(key_of(stream))
        if new and (old is None or old.status.tags != new.status.tags):
            # Copies that found nothing in this stream need not sit out their backoff.
            for copier in self._copiers.get(key_of(new)):
                probes = self._tracker(copier).probes
                if waiting := [question for question in probes if question.kind == "copy"]:
                    self.hint(copier, [q for q in waiting if sources.split_copy(q.name)[:2] == key_of(new)])

    def _followed(self, key: Key, follower: Follower) -> None:
        if self.leading and (stream := self._streams.get(*key)):
            probes = self._tracker(stream).probes
            question = imports.push_question(self.policy.repository(*key), follower.tag)
            # A new DeploymentConfig should start from what the registry has now, not at the last poll.
            if follower.waiting and question in probes and not probes[question].busy:
                del probes[question]
            self._queue.add(key)

    def _tracker(self, stream: ImageStream) -> _Tracker:
        key = key_of(stream)
        if key not in self._trackers or self._trackers[key].uid != stream.metadata.uid:
            self._forget(key)
            self._trackers[key] = _Tracker(stream.metadata.uid)
            if not stream.status.observed_generation and (own := self.policy.repository(*key)):
                # A new stream picks up what was pushed before it existed.
                self._trackers[key].probes[ImportQuestion("listing", own)] = Probe(hinted_at=time.monotonic())
        return self._trackers[key]

    def _forget(self, key: Key) -> None:
        if tracker := self._trackers.pop(key, None):
            for probe in tracker.probes.values():
                if probe.task:
                    probe.task.cancel()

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
        tracker, followed = self._tracker(stream), self._followers.tags(key)
        for name, value in notes.recorded(stream).items():
            if name not in tracker.notes or tracker.notes[name][0] != value:
                note = notes.note_of(value)
                tracker.notes[name] = value, list(self.concerned(stream, note))
                self.hint(stream, tracker.notes[name][1], note)
        due_at = self._start_probes(stream, tracker, imports.questions(stream, followed, self.policy))
        answers = {question: probe.answer for question, probe in tracker.probes.items() if probe.answer}
        status = imports.advance(stream, answers, followed, self.policy, time.time())
        if status != stream.status and tracker.handover.waits(stream, followed, self._runtime.configs):
            return handover.LOOK_AGAIN_SECONDS
        stream = await self._write(stream, status)
        for question, answer in answers.items():
            if (probe := tracker.probes.get(question)) and probe.answer is answer:
                probe.answer = None
        await self._remove_notes(stream, tracker)
        # Timers are rounded to milliseconds, and one that fires early finds nothing due.
        return None if due_at == math.inf else due_at - time.monotonic() + 0.002

    def _start_probes(
        self, stream: ImageStream, tracker: _Tracker, asked: dict[ImportQuestion, Need]
    ) -> float:
        """Start what is due, and return when the next will be."""
        own = self.policy.repository(*key_of(stream))
        for question, probe in list(tracker.probes.items()):
            pushed = question.kind == "push" or question == ImportQuestion("listing", own)
            if question not in asked and not (pushed and probe.busy):
                del tracker.probes[question]
                if probe.task:
                    probe.task.cancel()
        for question in asked:
            tracker.probes.setdefault(question, Probe())
        now, earliest = time.monotonic(), math.inf
        for question, probe in tracker.probes.items():
            need = asked.get(question, UNASKED)
            due_at = probe.due_at(question.name, need, now)
            if due_at <= now:
                urgent = bool(probe.busy or need.required or not stream.head(question.tag))
                probe.started_at = now
                probe.task = asyncio.create_task(self._probe(stream, question, need, probe, due_at, urgent))
            else:
                earliest = min(earliest, due_at)
        return earliest

    async def _probe(
        self,
        stream: ImageStream,
        question: ImportQuestion,
        need: Need,
        probe: Probe,
        since: float,
        urgent: bool,
    ) -> None:
        key, asked_at, not_before = key_of(stream), time.time(), 0.0
        answer, failed, polled = None, True, not (probe.hinted_at or probe.echoes or need.required)
        try:
            try:
                since = max(since, probe.hinted_at)
                outcome = await self._answers.ask(key[0], question, since=since, urgent=urgent)
            except RegistryError as error:
                outcome, not_before = Failure(error.reason, error.message, error.hidden_from), error.retry_at
            result = outcome.reason if isinstance(outcome, Failure) else "Success"
            metrics.LOOKUPS.labels(question.kind, result).inc()
            discovery = question.kind == "listing" and not need.required
            failed = result != "Success" and not (question.kind == "push" and result == "NotFound")
            if discovery:
                failed = False
                if isinstance(outcome, tuple):
                    self.hint(stream, [imports.push_question(question.name, tag) for tag in outcome])
            elif not (question.kind == "push" and polled) or await self._answers.may_take_poll(
                stream, question.tag, outcome
            ):
                answer = Answer(outcome, asked_at, probe.is_announced(outcome))
        except ApiError as error:
            log.warning("look-up will be retried", namespace=key[0], name=key[1], cause=error.message)
        except Exception:
            log.exception("look-up failed", namespace=key[0], name=key[1])
        probe.finish(answer, failed=failed, now=time.monotonic(), not_before=not_before)
        self._queue.add(key)

    async def _write(self, stream: ImageStream, status: StreamStatus) -> ImageStream:
        if status == stream.status:
            return stream
        patch = patches.set_status(stream, to_json(stream.status), to_json(status))
        written = await self._streams.patch(self._runtime.writer, stream, patch, "status")
        self._queue.progressed(key_of(stream))
        self._report(stream, written)
        return written

    def _report(self, old: ImageStream, new: ImageStream) -> None:
        meta = new.metadata
        before = {entry.tag: entry for entry in old.status.tags}
        failures = set(new.status.conditions) - set(old.status.conditions)
        for entry in new.status.tags:
            was = before.get(entry.tag)
            failures |= set(entry.conditions) - set(was.conditions if was else ())
            image = entry.items[0].docker_image_reference if entry.items else ""
            if image and not (was and was.items and was.items[0].docker_image_reference == image):
                metrics.TAG_MOVES.inc()
                log.info("tag moved", namespace=meta.namespace, name=meta.name, tag=entry.tag, image=image)
        for failure in failures:
            self._runtime.recorder.record(
                resources.STREAMS,
                meta,
                "ImportFailed",
                failure.message,
                warning=True,
                component="imagestream-controller",
            )

    async def _remove_notes(self, stream: ImageStream, tracker: _Tracker) -> None:
        recorded = notes.recorded(stream)
        tracker.notes = {name: note for name, note in tracker.notes.items() if name in recorded}
        answered = [
            name
            for name, (value, questions) in tracker.notes.items()
            if value == recorded[name] and not any(tracker.probes.get(q, Probe()).owed for q in questions)
        ]
        if answered:
            changes = {"metadata": {"annotations": dict.fromkeys(answered)}}
            patch = patches.merge_at_version(stream.metadata.resource_version, changes)
            await self._streams.patch(self._runtime.writer, stream, patch)


def _copied_streams(stream: ImageStream) -> Iterator[Key]:
    for source in sources.sources(stream).values():
        if source.kind == "copy":
            yield sources.split_copy(source.name)[:2]
