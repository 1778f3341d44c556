"""What a Notifier has already dealt with, in a record that does not grow with the number of DCs. Pure.

An ending is dealt with if it is no later than the cursor's `through`, or has a mark. `through` stays ten
minutes behind the last write, because endings do not arrive in the order of their times: a write may be slow,
and the next leader's clock may differ. So a write at 12:30 keeps the marks made since 12:20.

A wait has a mark for as long as it lasts. Once it is over the mark goes, and the next one is news again.

Occurrences that the Notifier does not want are marked too, so a later edit or a new label replays nothing.
"""

import math
from collections.abc import Collection, Iterable

import msgspec

from apis.notices import Cursor, NotifierStatus

LAG_SECONDS = 600
# For all the shards together: about 48 kB and 52 kB.
MAX_ENDED = 2000
MAX_WAITING = 4000
MAX_CURSORS = 32


def own(status: NotifierStatus, shard: str) -> Cursor | None:
    return next((cursor for cursor in status.cursors if cursor.shard == shard), None)


def start(status: NotifierStatus, shard: str, since: float) -> Cursor:
    """A new shard goes on from where the others are, and the first from `since`, the Notifier's creation."""
    return own(status, shard) or Cursor(shard, max((c.through for c in status.cursors), default=since))


def marks(status: NotifierStatus) -> set[str]:
    """Those of every shard, since a namespace may have come from another."""
    return {mark for cursor in status.cursors for mark in (*_ended(cursor), *cursor.waiting.split())}


def room_for_waits(status: NotifierStatus, shard: str) -> int:
    return MAX_WAITING // _shares(status, shard)


def advance(
    status: NotifierStatus,
    cursor: Cursor,
    ended: Iterable[tuple[str, float]],
    waiting: Collection[str],
    now: float,
) -> NotifierStatus:
    """With `cursor` past the marks and times in `ended`, and with exactly the marks in `waiting`."""
    known = {mark: math.ceil(max(at, now)) for mark, at in ended} | _ended(cursor)
    through = max(cursor.through, math.floor(now - LAG_SECONDS))
    times = sorted(known.values(), reverse=True)
    if forgotten := times[MAX_ENDED // _shares(status, cursor.shard) :]:
        through = max(through, forgotten[0])
    kept = " ".join(f"{mark}@{at}" for mark, at in sorted(known.items()) if at > through)
    moved = msgspec.structs.replace(cursor, through=through, ended=kept, waiting=" ".join(sorted(waiting)))
    return put(status, moved, now)


def put(status: NotifierStatus, cursor: Cursor, now: float) -> NotifierStatus:
    others = sorted((c for c in status.cursors if c.shard != cursor.shard), key=lambda c: -c.written_at)
    # A shard that has been removed leaves its cursor behind. That must not keep the room that it had.
    share = MAX_WAITING // _shares(status, cursor.shard)
    kept = [_trimmed(other, share, MAX_ENDED * share // MAX_WAITING) for other in others[: MAX_CURSORS - 1]]
    kept.append(msgspec.structs.replace(cursor, written_at=math.floor(now)))
    return msgspec.structs.replace(status, cursors=tuple(sorted(kept, key=lambda c: c.shard)))


def _trimmed(cursor: Cursor, waits: int, endings: int) -> Cursor:
    """Twice its share is left to it, so that one more shard does not make the others repeat themselves."""
    waiting, ended = cursor.waiting.split()[: 2 * waits], cursor.ended.split()[: 2 * endings]
    return msgspec.structs.replace(cursor, waiting=" ".join(waiting), ended=" ".join(ended))


def _shares(status: NotifierStatus, shard: str) -> int:
    return min(MAX_CURSORS, len({shard, *(cursor.shard for cursor in status.cursors)}))


def _ended(cursor: Cursor) -> dict[str, int]:
    pairs = (entry.partition("@") for entry in cursor.ended.split())
    return {mark: int(at) for mark, _, at in pairs if at.isascii() and at.isdigit() and len(at) < 16}
