"""The messages that a Notifier has yet to send: what goes in, which is next, and what is given up. Pure."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence

import msgspec
from msgspec.structs import replace

from apis.conditions import with_condition
from apis.meta import Condition, find_condition, format_time, parse_time
from apis.notices import (
    DELIVERING,
    DeliveryReason,
    DroppedNotice,
    Notice,
    NotifierEvent,
    NotifierStatus,
    TrialOutcome,
)
from controller.notifications import cursors
from controller.notifications.failures import DeliveryFailure

MAX_NOTICES = 500
# With the cursors, well under the 1.5 MB that etcd takes.
MAX_BYTES = 512 * 1024
MAX_DROPPED_SHOWN = 10
MAX_REJECTIONS = 3
MAX_BACKOFF_SECONDS = 60
KEEP_SECONDS = 24 * 3600
ADOPT_AFTER_SECONDS = 900

_FULL = "the outbox was full; mend the receiver, or select fewer apps or events"


def add(status: NotifierStatus, notices: Iterable[Notice], now: float) -> NotifierStatus:
    """When full, the namespace with the most messages loses one: its oldest `completed`, or its oldest."""
    known = {notice.id for notice in status.outbox}
    new = [replace(notice, queued_at=format_time(now)) for notice in notices if notice.id not in known]
    if not new:
        return status
    everything = (*status.outbox, *new)
    lost: list[Notice] = []
    lines: dict[str, list[Notice]] = {}
    for notice in sorted(everything, key=lambda notice: notice.event != NotifierEvent.COMPLETED):
        lines.setdefault(notice.namespace, []).append(notice)
    weight = sum(map(_weight, everything))
    while len(everything) - len(lost) > MAX_NOTICES or weight > MAX_BYTES:
        lost.append(max(lines.values(), key=len).pop(0))
        weight -= _weight(lost[-1])
    return _drop(_holding(status, everything), lost, DeliveryReason.OVERFLOW, _FULL, now)


def missed(status: NotifierStatus, count: int, now: float) -> NotifierStatus:
    """With `count` occurrences that were given up before they could be written down."""
    why = f"{count} came while the status could not be written; see the controller's log"
    entry = DroppedNotice(dropped_at=format_time(now), reason=DeliveryReason.OVERFLOW, message=why)
    return _counted(status, count, [entry]) if count else status


def next_of(status: NotifierStatus, shard: str) -> Notice | None:
    """An app's messages go in order. Among apps, one that has failed less often goes first, so that a message
    which the receiver chokes on holds up only its own app; then one from a namespace with fewer messages.
    """
    firsts: dict[tuple[str, str], Notice] = {}
    for notice in status.outbox:
        firsts.setdefault((notice.namespace, notice.name), notice)
    lengths = Counter(notice.namespace for notice in status.outbox)
    ours = (notice for notice in firsts.values() if notice.shard == shard)
    return min(ours, key=lambda notice: (notice.attempts, lengths[notice.namespace]), default=None)


def delivered(status: NotifierStatus, notice_id: str, now: float) -> NotifierStatus:
    rest = [notice for notice in status.outbox if notice.id != notice_id]
    if len(rest) == len(status.outbox):
        return status
    counted = replace(status, delivered=status.delivered + 1, last_delivered_at=format_time(now))
    return working(_holding(counted, rest), now)


def failed(status: NotifierStatus, sent: Notice, failure: DeliveryFailure, now: float) -> NotifierStatus:
    """The pause doubles from 1 s to a minute, unless the receiver asks for a longer one."""
    if sent not in status.outbox:
        # This attempt has been written down already, though the answer to that write was lost.
        return status
    is_rejection = failure.reason is DeliveryReason.REJECTED
    outbox = [
        replace(n, attempts=n.attempts + 1, rejections=n.rejections + is_rejection) if n == sent else n
        for n in status.outbox
    ]
    # A receiver that rejects a message is up, so the others need not wait long.
    backoff = 1 if is_rejection else min(MAX_BACKOFF_SECONDS, 2 ** max(0, min(status.failed_attempts, 10)))
    retry_at = format_time(max(round(now + backoff), math.ceil(now + failure.retry_after_seconds)))
    status = replace(_holding(status, outbox), failed_attempts=status.failed_attempts + 1, retry_at=retry_at)
    hopeless = [notice for notice in outbox if notice.rejections >= MAX_REJECTIONS]
    return _drop(troubled(status, failure, now), hopeless, failure.reason, failure.message, now)


def tested(
    status: NotifierStatus, claim: TrialOutcome, failure: DeliveryFailure | None, now: float
) -> NotifierStatus:
    """A receiver that takes the test is ready for what has been waiting. A failed test starts no pause."""
    outcome = replace(claim, finished_at=format_time(now))
    if failure is None:
        return replace(working(status, now), test=outcome)
    outcome = replace(outcome, reason=failure.reason.value, message=failure.message)
    return replace(troubled(status, failure, now), test=outcome)


def working(status: NotifierStatus, now: float) -> NotifierStatus:
    conditions = with_condition(status.conditions, DELIVERING, Condition(DELIVERING, "True"), now)
    return replace(status, conditions=conditions, failed_attempts=0, retry_at=None)


def troubled(status: NotifierStatus, failure: DeliveryFailure, now: float) -> NotifierStatus:
    condition = Condition(DELIVERING, "False", failure.reason.value, failure.message)
    return replace(status, conditions=with_condition(status.conditions, DELIVERING, condition, now))


def tidied(status: NotifierStatus, shard: str, now: float) -> NotifierStatus:
    """Without what has waited for a day, and with the messages of shards that have gone silent as ours."""
    last = find_condition(status.conditions, DELIVERING) or Condition()
    why = "it could not be delivered for 24 hours" + (f": {last.message}" if last.message else "")
    old = [notice for notice in status.outbox if now >= _expires_at(notice)]
    status = _drop(status, old, DeliveryReason.EXPIRED, why, now)
    outbox = [replace(n, shard=shard) if now >= _abandoned_at(status, n, shard) else n for n in status.outbox]
    return _holding(status, outbox)


def untidy_at(status: NotifierStatus, shard: str) -> float:
    """When `tidied` will next change something."""
    times = (min(_expires_at(notice), _abandoned_at(status, notice, shard)) for notice in status.outbox)
    return min(times, default=math.inf)


def _expires_at(notice: Notice) -> float:
    return parse_time(notice.queued_at) + KEEP_SECONDS


def _abandoned_at(status: NotifierStatus, notice: Notice, shard: str) -> float:
    """A shard writes its cursor at each attempt. During a long pause, one may take over from another that
    lives; that does no harm, since the write which takes a message also tells its former owner.
    """
    if notice.shard == shard:
        return math.inf
    cursor = cursors.own(status, notice.shard)
    return (cursor.written_at if cursor else 0) + ADOPT_AFTER_SECONDS


def _holding(status: NotifierStatus, outbox: Sequence[Notice]) -> NotifierStatus:
    return replace(status, outbox=tuple(outbox), pending=len(outbox))


def _drop(
    status: NotifierStatus, lost: Sequence[Notice], reason: DeliveryReason, message: str, now: float
) -> NotifierStatus:
    ids, at = {notice.id for notice in lost}, format_time(now)
    entries = [
        DroppedNotice(n.id, n.event, n.namespace, n.name, n.revision, at, reason, message) for n in lost
    ]
    return _counted(_holding(status, [n for n in status.outbox if n.id not in ids]), len(lost), entries)


def _counted(status: NotifierStatus, count: int, entries: Sequence[DroppedNotice]) -> NotifierStatus:
    shown = (*status.last_dropped, *entries)[-MAX_DROPPED_SHOWN:]
    return replace(status, dropped=status.dropped + count, last_dropped=shown)


def _weight(notice: Notice) -> int:
    """The API server stores each of `<`, `>` and `&` as six bytes."""
    encoded = msgspec.json.encode(notice)
    return len(encoded) + 5 * sum(map(encoded.count, b"<>&"))
