"""A queue of keys with workers. A key waits at most once, and only one worker has it at a time."""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable, Hashable
from typing import Generic, TypeVar

import structlog

from controller.kube import metrics
from controller.kube.client import HAS_WRITTEN
from controller.kube.errors import ApiError, Unavailable

K = TypeVar("K", bound=Hashable)
log = structlog.get_logger()

FIRST_BACKOFF_SECONDS = 0.05
MAX_BACKOFF_SECONDS = 30.0
# A rollout is many writes in a row. If a flaky server lets one through at each try, the pause stays at
# 0.4 s, where it would otherwise grow to 30 s for each of them.
MAX_FAILURES_WITH_PROGRESS = 4


def backoff_seconds(failures: int) -> float:
    return min(MAX_BACKOFF_SECONDS, FIRST_BACKOFF_SECONDS * 2.0 ** min(failures - 1, 20))


class WorkQueue(Generic[K]):
    def __init__(self, name: str) -> None:
        self.name = name
        self._ready: asyncio.Queue[K] = asyncio.Queue()
        self._waiting_since: dict[K, float] = {}
        self._active: set[K] = set()
        self._timers: dict[K, tuple[float, asyncio.TimerHandle]] = {}
        self._failures: dict[K, int] = {}
        self._throttled: set[K] = set()
        self._progressed: set[K] = set()
        metrics.QUEUE_DEPTH.labels(name).set_function(self._ready.qsize)
        metrics.QUEUE_WAIT_SECONDS.labels(name)
        metrics.RECONCILE_SECONDS.labels(name)
        for result in ("ok", "retry", "error"):
            metrics.RECONCILES.labels(name, result)

    def add(self, key: K) -> None:
        if key in self._waiting_since or key in self._throttled:
            return
        self._waiting_since[key] = time.monotonic()
        if key not in self._active:
            self._ready.put_nowait(key)

    def caught_up(self, key: K) -> None:
        """The worker that has `key` is looking at everything that has happened, its own writes included."""
        if key in self._active:
            self._waiting_since.pop(key, None)

    def progressed(self, key: K) -> None:
        """A write has landed in the reconcile of `key`, so a failure after it is no standstill."""
        if key in self._active:
            self._progressed.add(key)

    def add_after(self, key: K, seconds: float) -> None:
        """Of two timers for one key, the earlier stands."""
        due = time.monotonic() + seconds
        if key in self._timers and self._timers[key][0] <= due:
            return
        self._cancel_timer(key)
        self._timers[key] = due, asyncio.get_running_loop().call_later(max(seconds, 0), self._fire, key)

    async def run(self, reconcile: Callable[[K], Awaitable[float | None]], *, workers: int) -> None:
        """Serve keys until cancelled.

        `reconcile` returns the seconds until it wants the key again, or None. That replaces any earlier
        timer. If it raises, that key alone is retried with backoff.
        """
        # Time spent as a standby was no wait for a worker.
        self._waiting_since = dict.fromkeys(self._waiting_since, time.monotonic())
        async with asyncio.TaskGroup() as group:
            for _ in range(workers):
                group.create_task(self._work(reconcile))

    async def _work(self, reconcile: Callable[[K], Awaitable[float | None]]) -> None:
        while True:
            key = await self._ready.get()
            started = time.monotonic()
            metrics.QUEUE_WAIT_SECONDS.labels(self.name).observe(started - self._waiting_since.pop(key))
            self._active.add(key)
            self._cancel_timer(key)
            HAS_WRITTEN.set(False)
            try:
                delay, result = await reconcile(key), "ok"
                self._failures.pop(key, None)
            except ApiError as error:
                log.warning("reconcile will be retried", queue=self.name, key=_show(key), cause=error.message)
                delay, result = self._back_off(key, flaky=isinstance(error, Unavailable)), "retry"
                if isinstance(error, Unavailable) and error.retry_after_seconds:
                    # The server asked for a pause, so new events do not bring the key forward.
                    delay = max(delay, error.retry_after_seconds)
                    self._waiting_since.pop(key, None)
                    self._throttled.add(key)
            except Exception:
                log.exception("reconcile failed", queue=self.name, key=_show(key))
                delay, result = self._back_off(key), "error"
            metrics.RECONCILES.labels(self.name, result).inc()
            metrics.RECONCILE_SECONDS.labels(self.name).observe(time.monotonic() - started)
            self._active.discard(key)
            self._progressed.discard(key)
            if key in self._waiting_since:
                self._ready.put_nowait(key)
            if delay is not None:
                self.add_after(key, delay)
            # A reconcile with nothing to write never yields, and a long run of them would starve the lease.
            await asyncio.sleep(0)

    def _back_off(self, key: K, *, flaky: bool = False) -> float:
        self._failures[key] = self._failures.get(key, 0) + 1
        if flaky and (key in self._progressed or HAS_WRITTEN.get()):
            self._failures[key] = min(self._failures[key], MAX_FAILURES_WITH_PROGRESS)
        return backoff_seconds(self._failures[key]) * random.uniform(0.75, 1)

    def _fire(self, key: K) -> None:
        del self._timers[key]
        self._throttled.discard(key)
        self.add(key)

    def _cancel_timer(self, key: K) -> None:
        if timer := self._timers.pop(key, None):
            timer[1].cancel()


def _show(key: Hashable) -> str:
    return "/".join(map(str, key)) if isinstance(key, tuple) else str(key)
