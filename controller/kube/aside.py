"""Keeps work that grows with a tenant's input off the event loop."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from controller.kube.fair import Slots

T = TypeVar("T")


class Aside:
    def __init__(self) -> None:
        # More threads would only take the interpreter from the loop more often.
        self._slots = Slots(1)
        # One for the place and one for the spare. The loop's own threads may all be waiting for DNS.
        self._threads = ThreadPoolExecutor(2, "aside")

    async def run(self, tenant: str, work: Callable[[], T], *, is_large: bool) -> T:
        """`work` must touch nothing that the loop changes. Small work is not worth a thread."""
        if not is_large:
            return work()
        async with self._slots.held_by(tenant):
            return await asyncio.get_running_loop().run_in_executor(self._threads, work)
