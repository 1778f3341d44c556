"""Runs the Notifiers that this leader serves.

Writing messages down and sending them have a queue each, so that a receiver which hangs keeps nothing out of
an outbox. Both share their workers fairly between namespaces, and neither is the rollouts' queue.
"""

import asyncio
from collections.abc import Iterable, Sequence

from apis.core import Revision
from apis.notifier import StoredNotifier
from controller.images.lookups import RegistryLookups
from controller.kube.informer import Informer
from controller.kube.store import Key, key_of
from controller.kube.workqueue import WorkQueue
from controller.notifications.collector import NotifierCollector
from controller.notifications.courier import Courier
from controller.notifications.desks import Desks
from controller.notifications.flags import NotifierFlags
from controller.notifications.intake import Intake
from controller.notifications.labels import VersionReader
from controller.notifications.lookout import Lookout
from controller.rollouts.caches import Caches

INTAKE_WORKERS = 4
COURIERS = 32
# A namespace may join or leave our shard with no change to its Notifiers.
REVIEW_SECONDS = 2


class Office:
    def __init__(
        self,
        cache: Informer[StoredNotifier],
        caches: Caches,
        lookups: RegistryLookups,
        flags: NotifierFlags,
        home: str,
        lease: str,
        retried: Sequence[Revision],
    ) -> None:
        runtime = self._runtime = caches.runtime
        self._to_record: WorkQueue[Key] = WorkQueue("notifiers")
        self._to_send: WorkQueue[Key] = WorkQueue("notifications")
        desks = self._desks = Desks(cache, runtime.writer, home, lease)
        self._lookout = Lookout(caches, desks, self._to_record.add, retried)
        self._intake = Intake(desks, self._lookout, runtime.client, runtime.settings.notifier_stuck_seconds)
        self._courier = Courier(desks, runtime.writer, flags, VersionReader(lookups, runtime.streams))
        self._collector = NotifierCollector(
            lambda: filter(None, map(desks.stored, desks)), lambda: runtime.writer.may_write
        )
        self._review(map(key_of, cache))
        cache.listen(self._changed)

    async def run(self) -> None:
        with self._collector.exposed():
            async with asyncio.TaskGroup() as group:
                group.create_task(self._to_record.run(self._record, workers=INTAKE_WORKERS))
                group.create_task(self._to_send.run(self._send, workers=COURIERS))
                while True:
                    await asyncio.sleep(REVIEW_SECONDS)
                    self._review(map(key_of, self._desks.cache))

    async def _record(self, key: Key) -> float | None:
        return await self._intake.reconcile(key) if self._serves(key) else None

    async def _send(self, key: Key) -> float | None:
        return await self._courier.reconcile(key) if self._serves(key) else None

    def _serves(self, key: Key) -> bool:
        return key[0] == self._desks.home or self._runtime.informers.covers(key[0])

    def _changed(self, old: StoredNotifier | None, new: StoredNotifier | None) -> None:
        key = key_of(new or old or StoredNotifier())
        if not (old and new and old.metadata.uid == new.metadata.uid):
            self._review([key])
        elif self._desks.get(key):
            self._to_send.add(key)
            if not new.is_observed:
                self._to_record.add(key)

    def _review(self, keys: Iterable[Key]) -> None:
        """Opens a desk for each of these Notifiers that we serve, and closes those of the others."""
        desks, opened = self._desks, []
        for key in keys:
            stored = desks.cache.get(*key) if self._serves(key) else None
            if (desk := desks.get(key)) and not (stored and stored.metadata.uid == desk.uid):
                desks.close(desk)
            if stored and not desks.get(key):
                opened.append(desks.open(stored))
                self._to_record.add(key)
                self._to_send.add(key)
        if opened:
            self._lookout.catch_up(opened)
