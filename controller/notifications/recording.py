"""Turns occurrences into a Notifier's next status: messages in the outbox, and marks in the cursor. Pure."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from apis import selectors
from apis.conditions import with_condition
from apis.meta import Condition, find_condition
from apis.notices import DELIVERING, VALID, DeliveryReason, NotifierEvent, NotifierStatus
from apis.notifier import Notifier, StoredNotifier
from controller.notifications import cursors, occurrences, outbox
from controller.notifications.failures import DeliveryFailure
from controller.notifications.occurrences import Occurrence

Judged = tuple[Occurrence, NotifierEvent | None]
"""An occurrence, and the event that a Notifier reports it as, if it wants it."""


@dataclass(frozen=True)
class NotifierNews:
    shard: str
    since: float
    """When the Notifier was created. It counts only until there is a cursor."""
    endings: Sequence[Judged] = ()
    waits: Sequence[Judged] = ()
    """All that last now."""
    stuck_seconds: float = 0
    earlier_waits: frozenset[str] = frozenset()
    """The marks of those that began before the Notifier was created."""


def judge(
    notifier: Notifier, namespace: str, occurrence: Occurrence, namespace_labels: Mapping[str, str]
) -> Judged:
    """`namespace` is the Notifier's, and the labels are those of the occurrence's."""
    if notifier.namespace_selector is None:
        reaches = occurrence.notice.namespace == namespace
    else:
        reaches = selectors.selects(notifier.namespace_selector, dict(namespace_labels))
    event = notifier.reported_as(NotifierEvent(occurrence.notice.event), completes=occurrence.completes)
    return occurrence, event if reaches and notifier.selects(occurrence.labels) else None


def own_status(stored: StoredNotifier) -> NotifierStatus:
    """One that was restored from a backup would send its old outbox again."""
    return (
        stored.status if stored.status.uid == stored.metadata.uid else NotifierStatus(uid=stored.metadata.uid)
    )


def observed(status: NotifierStatus, generation: int, notifier: Notifier, now: float) -> NotifierStatus:
    """An edit may be the fix, so it ends any pause."""
    if status.observed_generation != generation:
        status = replace(status, observed_generation=generation, failed_attempts=0, retry_at=None)
    invalid = DeliveryReason.INVALID
    valid = (
        Condition(VALID, "False", invalid, notifier.problem) if notifier.problem else Condition(VALID, "True")
    )
    status = replace(status, conditions=with_condition(status.conditions, VALID, valid, now))
    if notifier.problem:
        return outbox.troubled(status, DeliveryFailure(invalid, notifier.problem), now)
    if (find_condition(status.conditions, DELIVERING) or Condition()).reason == invalid:
        return replace(status, conditions=with_condition(status.conditions, DELIVERING, None, now))
    return status


def record(status: NotifierStatus, news: NotifierNews, now: float) -> tuple[NotifierStatus, float]:
    """With the time at which a stuck rollout will have been stuck for long enough."""
    cursor, known = cursors.start(status, news.shard, news.since), cursors.marks(status)
    # Waits come after these. Their times are rounded down, and one that lasts follows its app's endings.
    told = sorted((judged for judged in news.endings if judged[0].mark not in known), key=lambda j: j[0].at)
    waiting: list[str] = []
    untold, due_at, is_first = 0, math.inf, cursor not in status.cursors
    room = cursors.room_for_waits(status, news.shard)
    for occurrence, event in sorted(news.waits, key=lambda j: (j[0].mark not in known, j[0].at)):
        is_old = occurrence.mark in known or (is_first and occurrence.mark in news.earlier_waits)
        is_stuck = occurrence.notice.event == NotifierEvent.STUCK
        # Its time is rounded down to the second.
        ripe_at = occurrence.at + news.stuck_seconds + 1 if is_stuck and news.stuck_seconds else 0
        if not is_old and now < ripe_at:
            due_at = min(due_at, ripe_at)
        elif len(waiting) >= room:
            untold += bool(event and not is_old)
        else:
            waiting.append(occurrence.mark)
            told += [] if is_old else [(occurrence, event)]
    notices = (
        replace(
            o.notice, id=occurrences.notice_id(status.uid, o.mark, o.episode), event=event, shard=news.shard
        )
        for o, event in told
        if event
    )
    status = outbox.add(status, notices, now)
    is_same = (set(waiting), untold) == (set(cursor.waiting.split()), cursor.untold)
    if news.endings or not is_same or is_first:
        ended = ((occurrence.mark, occurrence.at) for occurrence, _ in news.endings)
        status = cursors.advance(status, replace(cursor, untold=untold), ended, waiting, now)
    return status, due_at
