"""When to ask each of a stream's questions. Times are monotonic, and none of this outlives the process."""

import asyncio
import math
import zlib
from dataclasses import dataclass
from enum import IntEnum

from triggers.history import Failure, Found
from triggers.imports import Answer, Need

MAX_BACKOFF_SECONDS = 256
MIN_GAP_SECONDS = 0.02
MAX_REPORTED_TAGS = 200
ECHO_SECONDS = (0.005, 0.02, 0.1, 0.4, 1.5, 5)
"""The pauses between further looks after a webhook. CNCF distribution sends its notification before it
moves the tag, and a hosted registry's replicas can lag, so the first look may come too early."""


class Lane(IntEnum):
    """The lower goes first. Polls have places of their own."""

    PUSH = 0
    IMPORT = 1
    POLL = 2


def next_slot(name: str, interval_seconds: float, after: float) -> float:
    """The next time on a grid whose offset comes from the name.

    That is the jitter: different images are spread over the interval, while all the streams that follow
    one image fall due together and share a look-up.
    """
    offset = zlib.crc32(name.encode()) / 2**32 * interval_seconds
    return after + interval_seconds - (after - offset) % interval_seconds


@dataclass(slots=True)
class Probe:
    """One question of one stream. It is asked once at a time, so a burst of hints costs two look-ups."""

    task: asyncio.Task[None] | None = None
    answer: Answer | None = None
    """Received, and not yet written to status."""
    hinted_at: float = 0
    """The newest hint that still lacks an answer."""
    started_at: float = 0
    finished_at: float = 0
    not_before: float = 0
    failures: int = 0
    echoes: tuple[float, ...] = ()
    """The pauses before each look that a webhook still calls for."""
    expected: str = ""
    """The digest that the webhook announced. Seeing it ends the echoes."""
    timer: asyncio.TimerHandle | None = None
    lane: Lane = Lane.POLL
    """That of the look-up under way."""
    reported: dict[str, str] | None = None
    """For a tag rule: the tags that webhooks named since the echoes began, each with any digest."""

    @property
    def owed(self) -> bool:
        """Whether a hint has yet to reach status."""
        return bool(self.answer or self.hinted_at)

    @property
    def busy(self) -> bool:
        return bool(self.task or self.owed or self.echoes)

    def expect(self, digest: str) -> None:
        # With two announcements open, seeing either says nothing of the other.
        self.expected = digest if not self.echoes or digest == self.expected else ""
        self.echoes = (0, *ECHO_SECONDS)

    def report(self, tag: str, digest: str) -> None:
        self.reported = self.reported or {}
        if tag in self.reported or len(self.reported) < MAX_REPORTED_TAGS:
            self.reported[tag] = digest

    def is_announced(self, outcome: object) -> bool:
        """Whether a webhook named this image while we were failing to learn what the registry held."""
        matches = isinstance(outcome, Found) and outcome.digest == self.expected
        return bool(matches and self.failures and self.echoes)

    def next_lane(self, need: Need | None, *, followed: bool, has_head: bool) -> Lane:
        """`need` is None for a question that only a hint raises. Anyone's webhook may name any tag."""
        if self.echoes and (need is not None or has_head):
            return Lane.PUSH
        if need is None:
            return Lane.IMPORT if self.echoes and self.hinted_at > self.started_at else Lane.POLL
        if need.required or not (self.finished_at or has_head):
            return Lane.PUSH if followed else Lane.IMPORT
        return Lane.POLL

    def due_at(self, name: str, need: Need, now: float) -> float:
        """When to ask next. An answer that anyone fetched since then is fresh enough."""
        if self.task:
            return math.inf
        if self.hinted_at > self.started_at:
            return self.hinted_at
        if not self.started_at:
            return now
        if self.echoes:
            return self.finished_at + self.echoes[0]
        if need.required and not self.failures and not self.answer:
            return max(now, self.finished_at + MIN_GAP_SECONDS)
        intervals = [need.interval_seconds] if need.interval_seconds else []
        if self.failures and (need.required or self.hinted_at):
            intervals.append(min(2.0 ** min(self.failures - 1, 20), MAX_BACKOFF_SECONDS))
        if not intervals:
            return math.inf
        return next_slot(name, min(intervals), max(self.finished_at, self.not_before))

    def finish(
        self,
        answer: Answer | None,
        *,
        failed: bool,
        now: float,
        not_before: float = 0,
        awaited: bool | None = None,
    ) -> None:
        """`awaited` is given for a tag rule, where most pushes are never meant to show up in the answer."""
        self.task, self.finished_at, self.not_before = None, now, not_before
        outcome = answer.outcome if answer else None
        reason = outcome.reason if isinstance(outcome, Failure) else ""
        # distribution answers 500 while it rewrites a tag, which is worth no condition.
        if not (reason == "InternalError" and len(self.echoes) > 1):
            self.answer = answer or self.answer
        self.failures = self.failures + 1 if failed else 0
        if self.hinted_at > self.started_at:
            return
        if awaited is not None:
            too_early = awaited
        elif isinstance(outcome, Found):
            too_early = outcome.digest != self.expected
        else:
            too_early = reason in ("NotFound", "InternalError")
        self.echoes = self.echoes[1:] if too_early else ()
        if not self.echoes:
            self.reported = None
        if not failed:
            self.hinted_at = 0
