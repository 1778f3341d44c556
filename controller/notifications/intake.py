"""Writes what the lookout has found into each Notifier's status. It never waits for a receiver."""

import math
import time
from collections.abc import Iterable

from cachetools import TTLCache

from apis.meta import Object
from apis.notices import NotifierStatus
from apis.notifier import Notifier, StoredNotifier
from controller.kube import resources
from controller.kube.client import Client
from controller.kube.errors import ApiError
from controller.kube.store import Key
from controller.notifications import cursors, outbox, recording
from controller.notifications.desks import Desk, Desks
from controller.notifications.lookout import Lookout
from controller.notifications.occurrences import Occurrence
from controller.notifications.recording import Judged, NotifierNews

# Marks that come with no message are written at most this often.
QUIET_SECONDS = 2
NAMESPACE_SECONDS = 2
MAX_NAMESPACES = 5000


class Intake:
    def __init__(self, desks: Desks, lookout: Lookout, client: Client, stuck_seconds: float) -> None:
        self._desks = desks
        self._lookout = lookout
        self._client = client
        self._stuck_seconds = stuck_seconds
        self._namespace_labels: TTLCache[str, dict[str, str]] = TTLCache(MAX_NAMESPACES, NAMESPACE_SECONDS)

    async def reconcile(self, key: Key) -> float | None:
        if not ((desk := self._desks.get(key)) and (stored := self._desks.stored(desk))):
            return None
        notifier, known = self._desks.read(stored), cursors.marks(recording.own_status(stored))
        waits = self._lookout.waits_for(desk)
        unjudged = [ending for mark, ending in desk.inbox.items() if mark not in desk.verdicts]
        desk.verdicts |= {j[0].mark: j for j in await self._judge(desk, notifier, unjudged, known)}
        judged_waits = await self._judge(desk, notifier, waits, known)
        endings, missed, due_at = list(desk.verdicts.values()), desk.missed, math.inf
        quiet_until = desk.recorded_at + QUIET_SECONDS
        if endings and time.time() < quiet_until and not any(event for _, event in endings):
            endings, due_at = [], quiet_until
        news = NotifierNews(
            desk.shard, desk.since, endings, judged_waits, self._stuck_seconds, desk.earlier_waits
        )

        def change(status: NotifierStatus, stored: StoredNotifier) -> NotifierStatus:
            nonlocal due_at
            now = time.time()
            status = recording.observed(status, stored.metadata.generation, self._desks.read(stored), now)
            status, ripe_at = recording.record(status, news, now)
            due_at = min(due_at, ripe_at)
            return outbox.missed(status, missed, now)

        await self._desks.write(desk, change)
        desk.missed -= missed
        for ending, _ in endings:
            desk.recorded_at = time.time()
            del desk.inbox[ending.mark], desk.verdicts[ending.mark]
        return max(0.01, due_at - time.time()) if due_at < math.inf else None

    async def _judge(
        self, desk: Desk, notifier: Notifier, found: Iterable[Occurrence], known: set[str]
    ) -> list[Judged]:
        judged: list[Judged] = []
        for occurrence in found:
            if occurrence.mark in known:
                judged.append((occurrence, None))
                continue
            labels = await self._labels_of(occurrence.notice.namespace) if notifier.namespace_selector else {}
            judged.append(recording.judge(notifier, desk.key[0], occurrence, labels))
        return judged

    async def _labels_of(self, namespace: str) -> dict[str, str]:
        if (labels := self._namespace_labels.get(namespace)) is None:
            try:
                found = await self._client.get(resources.NAMESPACES, "", namespace, Object)
            except ApiError as error:
                # It has been deleted, and our Role with it.
                if error.status != 403:
                    raise
                found = None
            labels = self._namespace_labels[namespace] = found.metadata.labels if found else {}
        return labels
