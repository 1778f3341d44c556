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
from controller.images.creator import Creator
from controller.images.importer import Importer
from controller.images.lookups import RegistryLookups
from controller.images.probes import ECHO_SECONDS
from controller.kube import resources
from controller.kube.errors import ApiError, NotFound, Unavailable
from controller.kube.store import Key
from controller.runtime import Runtime
from triggers import sources

log = structlog.get_logger()

WRITERS = 8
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
        self._slots = asyncio.Semaphore(WRITERS)
        self._unsent: dict[Key, tuple[list[str], asyncio.Task[bool]]] = {}
        self._sending: dict[Key, asyncio.Task[bool]] = {}

    def _repositories(self, stream: ImageStream) -> Iterator[str]:
        for source in sources.sources(stream).values():
            if source.kind == "image":
                yield notes.split(self._runtime.hosts, source.name)[0]

    async def deliver(self, pushes: list[ImageRef]) -> int:
        """How many streams were told. Raises `Unavailable` if the sender should try again."""
        told: set[Key] = set()
        writes: dict[asyncio.Task[bool], Key] = {}
        for push in pushes:
            note = notes.text(self._runtime.hosts, push)
            keys = set(self._by_repository.keys(notes.split(self._runtime.hosts, note)[0]))
            if own := self._lookups.cluster.stream(self._runtime.hosts, push):
                keys.add(own)
            for key in keys:
                if stream := self._runtime.streams.get(*key):
                    concerned = self._importer.concerned(stream, note)
                    if not concerned:
                        continue
                    if self._importer.leading and all(need.interval_seconds for need in concerned.values()):
                        self._importer.hint(stream, concerned, note)
                        told.add(key)
                    else:
                        writes[self._record(key, note)] = key
                elif self._creator.may_create(key) or not self._runtime.streams.covers(key[0]):
                    # It is to be created, or another shard may serve it.
                    writes[self._record(key, note)] = key
        await asyncio.shield(asyncio.gather(*writes))
        return len(told | {key for write, key in writes.items() if write.result()})

    def _record(self, key: Key, note: str) -> asyncio.Task[bool]:
        """Hints that arrive while a stream is being written all go into its next write."""
        if key not in self._unsent:
            self._unsent[key] = [], asyncio.create_task(self._send(key))
        self._unsent[key][0].append(note)
        return self._unsent[key][1]

    async def _send(self, key: Key) -> bool:
        """Whether the stream got the hints."""
        if key in self._sending:
            await asyncio.wait([self._sending[key]])
        async with self._slots:
            batch, self._sending[key] = self._unsent.pop(key)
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
            tags = {notes.split(self._runtime.hosts, note)[1] for note in batch} - {""}
            for pause_seconds in (0, *ECHO_SECONDS[:CREATE_ECHOES]):
                await asyncio.sleep(pause_seconds)
                if await self._creator.create(self._runtime.client, key, tags):
                    await self._runtime.client.patch(resources.STREAMS, *key, patch)
                    return True
            return False
        return True
