"""Lets those who ask the same thing at about the same time share one request."""

import asyncio
import time
from collections.abc import Callable, Coroutine, Hashable
from typing import Any, TypeVar

T = TypeVar("T")

SHARE_SECONDS = 5


class Sharing:
    def __init__(self) -> None:
        self._shared: dict[Hashable, tuple[float, asyncio.Task[Any]]] = {}

    async def get(self, key: Hashable, since: float, start: Callable[[], Coroutine[Any, Any, T]]) -> T:
        """The result of a request begun at or after the monotonic time `since`.

        There is one for a key at a time, so that answers come in the server's order. `start` must not wait
        for a place: everyone who joins would then stand in its tenant's queue.
        """
        while (shared := self._shared.get(key)) and shared[0] < since and not shared[1].done():
            await asyncio.wait([shared[1]])
        if shared is None or shared[0] < since:
            shared = self._shared[key] = time.monotonic(), asyncio.create_task(start())
            shared[1].add_done_callback(lambda task: self._expire(key, task))
        result: T = await asyncio.shield(shared[1])
        return result

    def _expire(self, key: Hashable, task: asyncio.Task[Any]) -> None:
        def forget() -> None:
            if key in self._shared and self._shared[key][1] is task:
                del self._shared[key]

        if not task.cancelled():
            # Its waiters may all be gone, and asyncio logs a failure that no one has read.
            task.exception()
        task.get_loop().call_later(SHARE_SECONDS, forget)
