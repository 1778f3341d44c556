"""What is known of images' signatures. No reconcile waits for a registry: it is woken once there is news.

None of this outlives the process. An image is looked at again for as long as a workload asks about it.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Hashable
from dataclasses import dataclass, field

import structlog

from controller.kube.errors import ApiError
from triggers.signatures import SignatureCheck, SignatureResult

log = structlog.get_logger()

VERIFIED_SECONDS = 600
UNASKED_SECONDS = 600

Fetch = Callable[[SignatureCheck, bool], Awaitable[SignatureResult]]
"""The flag says that it is the first look."""


@dataclass(slots=True)
class _Entry:
    since: float
    result: SignatureResult | None = None
    is_due: bool = True
    task: asyncio.Task[None] | None = None
    timer: asyncio.TimerHandle | None = None
    askers: dict[Hashable, Callable[[], None]] = field(default_factory=dict)


def pause_seconds(result: SignatureResult, waited_seconds: float, poll_seconds: float) -> float:
    """A signature usually follows its push at once, so the looks start often and grow rarer."""
    return VERIFIED_SECONDS if result.verified else min(max(1, waited_seconds / 5), poll_seconds)


class SignatureBook:
    def __init__(self, poll_seconds: float) -> None:
        self.fetch: Fetch | None = None
        """Set by the component that has the registry client."""
        self._poll_seconds = poll_seconds
        self._entries: dict[SignatureCheck, _Entry] = {}

    def ask(self, asker: Hashable, wake: Callable[[], None], check: SignatureCheck) -> SignatureResult | None:
        """The last result. `wake` is called when it changes, and when it is time to ask again."""
        entry = self._entries.get(check) or self._entries.setdefault(check, _Entry(time.monotonic()))
        entry.askers[asker] = wake
        if entry.is_due:
            entry.is_due = False
            if entry.timer:
                entry.timer.cancel()
            entry.task = asyncio.create_task(self._look(check, entry))
        return entry.result

    def close(self) -> None:
        for entry in self._entries.values():
            for pending in (entry.task, entry.timer):
                if pending:
                    pending.cancel()
        self._entries.clear()

    async def _look(self, check: SignatureCheck, entry: _Entry) -> None:
        assert self.fetch
        try:
            result = await self.fetch(check, entry.result is None)
        except Exception as error:
            if isinstance(error, ApiError):
                log.warning("signature check will be retried", image=check.image, cause=error.message)
            else:
                log.exception("signature check failed", image=check.image)
            result = SignatureResult(False, "could not be checked, as the controller's log explains")
        before, entry.result, entry.task = entry.result, result, None
        seconds = pause_seconds(result, time.monotonic() - entry.since, self._poll_seconds)
        entry.timer = asyncio.get_running_loop().call_later(seconds, self._outdate, check, entry)
        if result != before:
            _wake(entry)

    def _outdate(self, check: SignatureCheck, entry: _Entry) -> None:
        entry.is_due = True
        entry.timer = asyncio.get_running_loop().call_later(UNASKED_SECONDS, self._entries.pop, check)
        _wake(entry)


def _wake(entry: _Entry) -> None:
    askers, entry.askers = entry.askers, {}
    for wake in askers.values():
        wake()
