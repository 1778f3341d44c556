"""A queue of keys with workers. A key waits at most once, and only one worker has it at a time.

Namespaces share the workers as `controller.kube.fair` describes. A key ends in a namespace and a name.
"""

import asyncio
import contextlib
import random
import time
from collections.abc import Awaitable, Callable, Hashable
from typing import Generic, TypeVar

import structlog

from controller.kube import metrics
from controller.kube.client import HAS_WRITTEN
from controller.kube.errors import ApiError, Unavailable
from controller.kube.fair import Admits, Turns

K = TypeVar("K", bound=Hashable)
log = structlog.get_logger()

FIRST_BACKOFF_SECONDS = 0.05
MAX_BACKOFF_SECONDS = 30.0
# A rollout is many writes in a row. If a flaky server lets one through at each try, the pause stays at
# 0.4 s, where it would otherwise grow to 30 s for each of them.
MAX_FAILURES_WITH_PROGRESS = 4
ASK_AGAIN_SECONDS = 0.05


def backoff_seconds(failures: int) -> float:
    return min(MAX_BACKOFF_SECONDS, FIRST_BACKOFF_SECONDS * 2.0 ** min(failures - 1, 20))


class WorkQueue(Generic[K]):
    def __init__(self, name: str) -> None:
        self.name = name
        self._ready: Turns[K] = Turns(0)
        self._stirred = asyncio.Event()
        self._urgent: set[K] = set()
        self._waiting_since: dict[K, float] = {}
        self._active: set[K] = set()
        self._timers: dict[K, tuple[float, asyncio.TimerHandle]] = {}
        self._failures: dict[K, int] = {}
        self._throttled: set[K] = set()
        self._progressed: set[K] = set()
        # Keys whose retry is urgent, because what failed was urgent or half done.
        self._pressing: set[K] = set()
        metrics.QUEUE_DEPTH.labels(name).set_function(self._ready.__len__)
        metrics.QUEUE_WAIT_SECONDS.labels(name)
        metrics.RECONCILE_SECONDS.labels(name)
        for result in ("ok", "retry", "error"):
            metrics.RECONCILES.labels(name, result)

    def add(self, key: K, *, urgent: bool = False) -> None:
        """An `urgent` key goes before the other keys of its namespace."""
        if key in self._throttled:
            return
        is_new, hurries = key not in self._waiting_since, urgent and key not in self._urgent
        self._waiting_since.setdefault(key, time.monotonic())
        if hurries:
            self._urgent.add(key)
        if key in self._active:
            return
        if is_new:
            self._ready.put(_namespace(key), key, urgent=urgent)
        elif hurries:
            self._ready.hurry(_namespace(key), key)
        self._stirred.set()

    def waiting_in(self, namespace: str) -> int:
        return self._ready.waiting(namespace)

    def caught_up(self, key: K) -> None:
        """The worker that has `key` is looking at everything that has happened, its own writes included."""
        if key in self._active:
            self._drop(key)

    def progressed(self, key: K) -> None:
        """A write has landed in the reconcile of `key`, so a failure after it is no standstill."""
        if key in self._active:
            self._progressed.add(key)
            self._pressing.add(key)

    def add_after(self, key: K, seconds: float) -> None:
        """Of two timers for one key, the earlier stands, unless the server asked for the later."""
        due = time.monotonic() + seconds
        if key in self._timers and (self._timers[key][0] <= due or key in self._throttled):
            return
        self._cancel_timer(key)
        self._timers[key] = due, asyncio.get_running_loop().call_later(max(seconds, 0), self._fire, key)

    async def run(
        self, reconcile: Callable[[K], Awaitable[float | None]], *, workers: int, admits: Admits | None = None
    ) -> None:
        """Serve keys until cancelled.

        `reconcile` returns the seconds until it wants the key again, or None. That replaces any earlier
        timer. If it raises, that key alone is retried with backoff.
        """
        # Time spent as a standby was no wait for a worker.
        self._waiting_since = dict.fromkeys(self._waiting_since, time.monotonic())
        self._ready.places = self._ready.spares = workers
        async with asyncio.TaskGroup() as group:
            while True:
                self._stirred.clear()
                # One at each turn of the loop. A reconcile with nothing to write never yields, and a long
                # run of them would starve the lease and everyone's answers.
                if taken := self._ready.take(admits):
                    self._begin(taken[1])
                    group.create_task(self._work(reconcile, *taken))
                    await asyncio.sleep(0)
                    continue
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(ASK_AGAIN_SECONDS if admits and self._ready else None):
                        await self._stirred.wait()

    async def _work(self, reconcile: Callable[[K], Awaitable[float | None]], namespace: str, key: K) -> None:
        started = time.monotonic()
        HAS_WRITTEN.set(False)
        try:
            delay, result = await reconcile(key), "ok"
            self._failures.pop(key, None)
            self._pressing.discard(key)
        except ApiError as error:
            log.warning("reconcile will be retried", queue=self.name, key=_show(key), cause=error.message)
            delay, result = self._back_off(key, flaky=isinstance(error, Unavailable)), "retry"
            if isinstance(error, Unavailable) and error.retry_after_seconds:
                # The server asked for a pause, so new events do not bring the key forward.
                delay = max(delay, error.retry_after_seconds)
                self._drop(key)
                self._cancel_timer(key)
                self._throttled.add(key)
        except Exception:
            log.exception("reconcile failed", queue=self.name, key=_show(key))
            delay, result = self._back_off(key), "error"
        metrics.RECONCILES.labels(self.name, result).inc()
        metrics.RECONCILE_SECONDS.labels(self.name).observe(time.monotonic() - started)
        self._active.discard(key)
        self._progressed.discard(key)
        self._ready.release(namespace)
        if key in self._waiting_since:
            self._ready.put(namespace, key, urgent=key in self._urgent)
        if delay is not None:
            self.add_after(key, delay)
        self._stirred.set()

    def _begin(self, key: K) -> None:
        metrics.QUEUE_WAIT_SECONDS.labels(self.name).observe(time.monotonic() - self._waiting_since[key])
        if key in self._urgent:
            self._pressing.add(key)
        self._drop(key)
        self._active.add(key)
        self._cancel_timer(key)

    def _drop(self, key: K) -> None:
        self._waiting_since.pop(key, None)
        self._urgent.discard(key)

    def _back_off(self, key: K, *, flaky: bool = False) -> float:
        self._failures[key] = self._failures.get(key, 0) + 1
        if flaky and (key in self._progressed or HAS_WRITTEN.get()):
            self._failures[key] = min(self._failures[key], MAX_FAILURES_WITH_PROGRESS)
        return backoff_seconds(self._failures[key]) * random.uniform(0.75, 1)

    def _fire(self, key: K) -> None:
        del self._timers[key]
        self._throttled.discard(key)
        # A deadline or a pause has ended, unless this is a retry.
        self.add(key, urgent=key in self._pressing or key not in self._failures)

    def _cancel_timer(self, key: K) -> None:
        if timer := self._timers.pop(key, None):
            timer[1].cancel()


def _namespace(key: Hashable) -> str:
    return str(key[-2]) if isinstance(key, tuple) and len(key) > 1 else ""


def _show(key: Hashable) -> str:
    return "/".join(map(str, key)) if isinstance(key, tuple) else str(key)
