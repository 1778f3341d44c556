"""Takes a reported push to the streams that it concerns.

The leader hands a hint straight to its importer when the tag is polled anyway, since the next leader would
look at that tag too. Every other hint is written on the stream as an annotation, which the importer removes.
"""

import asyncio
import uuid
from collections.abc import Iterator

import structlog

from apis.imageref import ImageRef
from apis.imagestream import ImageStream
from controller.images import notes
from controller.images.agenda import Agenda
from controller.images.creator import Creator
from controller.images.importer import Importer
from controller.images.lookups import RegistryLookups
from controller.images.probes import ECHO_SECONDS
from controller.kube import resources
from controller.kube.errors import ApiError, NotFound, Unavailable
from controller.kube.fair import Slots
from controller.kube.store import Key, key_of
from controller.runtime import Runtime
from triggers import sources
from triggers.imports import ImportQuestion

log = structlog.get_logger()

WRITERS = 8
MAX_NOTES = 500
"""On one stream, for tags that it neither has nor asks for. Annotations hold 256 KiB in all, and a write
that passed that would lose the hints that matter along with these."""
CREATE_ECHOES = 3
"""The sender is waiting meanwhile, so only the short ones."""


class Hints:
    def __init__(
        self, runtime: Runtime, lookups: RegistryLookups, creator: Creator, importer: Importer
    ) -> None:
        self._runtime = runtime
        self._lookups = lookups
        self._creator = creator
        self._importer = importer
        self._by_repository = runtime.streams.index(self._repositories)
        self._slots = Slots(WRITERS)
        self._unsent: dict[Key, tuple[list[str], asyncio.Task[bool]]] = {}
        self._sending: dict[Key, tuple[list[str], asyncio.Task[bool]]] = {}

    def _repositories(self, stream: ImageStream) -> Iterator[str]:
        images = (
            source.name for source in sources.sources(stream).values() if source.kind in ("image", "rule")
        )
        for repository in set(map(_repository_of, images)):
            yield notes.split(self._runtime.hosts, repository)[0]

    async def deliver(self, pushes: list[ImageRef]) -> int:
        """How many streams were told. Raises `Unavailable` if the sender should try again."""
        told: set[Key] = set()
        writes: dict[asyncio.Task[bool], Key] = {}
        for number, (key, reported) in enumerate(self._by_stream(pushes).items()):
            if number:
                # One repository may have thousands of streams.
                await asyncio.sleep(0)
            if stream := self._runtime.streams.get(*key):
                direct, written = self._sort(await self._importer.agenda(stream), reported)
                if self._importer.leading and (stream := self._runtime.streams.get(*key)):
                    for note, questions in direct.items():
                        self._importer.hint(stream, questions, note)
                        told.add(key)
            elif self._creator.may_create(key) or not self._runtime.streams.covers(key[0]):
                # It is to be created, or another shard may serve it.
                written = reported
            else:
                continue
            writes |= {self._record(key, note): key for note in written}
        await asyncio.shield(asyncio.gather(*writes))
        return len(told | {key for write, key in writes.items() if write.result()})

    def _by_stream(self, pushes: list[ImageRef]) -> dict[Key, list[str]]:
        hosts = self._runtime.hosts
        found: dict[Key, list[str]] = {}
        for push in pushes:
            note = notes.text(hosts, push)
            keys = set(self._by_repository.keys(notes.split(hosts, note)[0]))
            if own := self._lookups.cluster.stream(hosts, push):
                keys.add(own)
            for key in keys:
                found.setdefault(key, []).append(note)
        return found

    def _sort(self, agenda: Agenda, reported: list[str]) -> tuple[dict[str, list[ImportQuestion]], list[str]]:
        """The notes to hand to our importer, with their questions, and those to write on the stream."""
        key, leading = key_of(agenda.stream), self._importer.leading
        under_way = sum(len(batches[key][0]) for batches in (self._unsent, self._sending) if key in batches)
        room = MAX_NOTES - len(notes.recorded(agenda.stream)) - under_way
        direct: dict[str, list[ImportQuestion]] = {}
        written: list[str] = []
        dropped = 0
        for note in reported:
            if not (concerned := agenda.concerned(note)):
                continue
            # Every tag concerns a rule, so that is no reason to go past `MAX_NOTES`.
            is_known = any(
                question in agenda.asked or question.tag in agenda.with_head
                for question in concerned
                if not question.rule
            )
            fits = is_known or len(written) < room
            if leading and (not fits or all(need.interval_seconds for need in concerned.values())):
                direct[note] = list(concerned)
            elif fits:
                written.append(note)
            else:
                dropped += 1
        if dropped:
            log.warning(
                "dropped hints of new tags, as too many wait", namespace=key[0], name=key[1], count=dropped
            )
        return direct, written

    def _record(self, key: Key, note: str) -> asyncio.Task[bool]:
        """Hints that arrive while a stream is being written all go into its next write."""
        if key not in self._unsent:
            self._unsent[key] = [], asyncio.create_task(self._send(key))
        self._unsent[key][0].append(note)
        return self._unsent[key][1]

    async def _send(self, key: Key) -> bool:
        """Whether the stream got the hints."""
        if key in self._sending:
            await asyncio.wait([self._sending[key][1]])
        # A payload can make up any number of namespaces, so those that we do not serve count as one.
        tenant = key[0] if self._runtime.streams.covers(key[0]) else ""
        async with self._slots.held_by(tenant, urgent=self._runtime.streams.get(*key) is not None):
            batch, _ = self._sending[key] = self._unsent.pop(key)
            try:
                return await self._write(key, batch)
            except Unavailable:
                raise
            except ApiError as error:
                # Sending it again would not help, and distribution holds later events behind a refused one.
                log.info("dropped a hint", namespace=key[0], name=key[1], cause=error.message)
                return False
            finally:
                del self._sending[key]

    async def _write(self, key: Key, batch: list[str]) -> bool:
        nonce = uuid.uuid4().hex[:12]
        patch = {"metadata": {"annotations": dict(notes.annotation(note, nonce) for note in batch)}}
        try:
            await self._runtime.client.patch(resources.STREAMS, *key, patch)
        except NotFound:
            if not self._creator.may_create(key):
                return False
            tags = [tag for note in reversed(batch) if (tag := notes.split(self._runtime.hosts, note)[1])]
            for pause_seconds in (0, *ECHO_SECONDS[:CREATE_ECHOES]):
                await asyncio.sleep(pause_seconds)
                if await self._creator.create(self._runtime.client, key, tags):
                    await self._runtime.client.patch(resources.STREAMS, *key, patch)
                    return True
            return False
        return True


def _repository_of(image: str) -> str:
    """Far cheaper than parsing, which counts for a stream with thousands of tags."""
    name = image.partition("@")[0]
    return name.rpartition(":")[0] if name.rfind(":") > name.rfind("/") else name
