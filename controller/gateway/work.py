"""Runs whatever costs more as an object grows, so that no request waits for another tenant's.

Work on a small object stays on the event loop, where tenants take turns once much is due at once.
Work on a large one goes to a thread. Threads share the interpreter, so more of them would be no faster:
a tenant gets one, and the others are there so that its neighbours need not wait for it.
"""

import asyncio
import contextvars
import gc
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import ParamSpec, TypeVar

from controller.gateway import tenants
from controller.kube.fair import Slots

P = ParamSpec("P")
T = TypeVar("T")

LIGHT_BYTES = 64 * 1024
LIGHT_VALUES = 1000
LARGE_BYTES = 256 * 1024
THREADS = 4
PIECES_IN_A_ROW = 32
# The loop waits this long for a busy thread after each of its system calls. Python's default is 5 ms.
_SWITCH_SECONDS = 0.0005


class _LoopTurns:
    """A pause costs as much as a small piece of work, so a quiet gateway makes few of them."""

    def __init__(self) -> None:
        self._slots = Slots(1, spares=0)
        self._in_a_row = 0
        self._queued = 0

    async def run(self, piece: Callable[[], T]) -> T:
        if self._in_a_row < PIECES_IN_A_ROW:
            self._in_a_row += 1
            return piece()
        self._queued += 1
        try:
            async with self._slots.held_by(tenants.current().tenant):
                # The loop serves its sockets meanwhile, and whoever else has work joins the queue.
                await asyncio.sleep(0)
                return piece()
        finally:
            self._queued -= 1
            if not self._queued:
                self._in_a_row = 0


_loop_turns = _LoopTurns()
_thread_turns = Slots(1, spares=THREADS - 1)
# Not the loop's own executor, which resolves names and renews credentials.
_threads = ThreadPoolExecutor(THREADS, "work")


def tune_interpreter() -> None:
    """Once the process has loaded. A collection stops every thread, so it should not walk the modules."""
    sys.setswitchinterval(_SWITCH_SECONDS)
    gc.collect()
    gc.freeze()


def is_heavy(data: bytes) -> bool:
    """Of JSON, where a comma comes with nearly every value."""
    return len(data) > LIGHT_BYTES or data.count(b",") > LIGHT_VALUES


def weigh(data: bytes) -> bytes:
    """Call it on all JSON that a request reads. After a heavy piece, `run` uses a thread."""
    visit = tenants.current()
    visit.is_heavy |= is_heavy(data)
    visit.is_large |= len(data) > LARGE_BYTES
    return data


def expect_much() -> None:
    """For input whose length says nothing of its cost."""
    visit = tenants.current()
    visit.is_heavy = visit.is_large = True


async def run(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    visit = tenants.current()
    await visit.make_room()
    return await (in_thread if visit.is_heavy else on_loop)(function, *args, **kwargs)


async def on_loop(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    return await _loop_turns.run(partial(function, *args, **kwargs))


async def in_thread(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    job = partial(contextvars.copy_context().run, partial(function, *args, **kwargs))
    async with _thread_turns.held_by(tenants.current().tenant):
        outcome = asyncio.get_running_loop().run_in_executor(_threads, job)
        try:
            return await asyncio.shield(outcome)
        except asyncio.CancelledError:
            # A thread cannot be stopped. If its place came free, hanging up would win a tenant every thread.
            await asyncio.gather(outcome, return_exceptions=True)
            raise
