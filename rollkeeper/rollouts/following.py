"""Rereads whenever something changes.

A watch event is only a signal to read again. Merging two watches would give no order between a DC and
its RCs, and a verdict depends on that order.
"""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

import aiohttp

from apis import names
from controller.kube.client import Client
from controller.kube.errors import Unavailable
from controller.kube.resources import CONFIGS, REVISIONS
from rollkeeper.rollouts import display

T = TypeVar("T")

MIN_PAUSE_SECONDS = 0.1
# Bounds what a watch that has gone silent can cost.
REREAD_SECONDS = 5
RETRY_SECONDS = 1
MAX_OUTAGE_SECONDS = 120
WATCH_SECONDS = 300


async def follow(
    client: Client,
    namespace: str,
    name: str,
    read: Callable[[], Awaitable[T]],
    done: Callable[[T], bool],
    patience_seconds: Callable[[], float | None] = lambda: None,
) -> T:
    """Pass each result of `read` to `done`, until it says True. An empty `name` follows every DC.

    `patience_seconds` says when to read again even if nothing changes.
    """
    # Not retried: a cluster that never answered is more likely the wrong one than a restarting one.
    if done(value := await read()):
        return value
    changed = asyncio.Event()
    selectors = {
        CONFIGS: {"fieldSelector": f"metadata.name={name}" if name else ""},
        REVISIONS: {"labelSelector": f"{names.CONFIG_NAME}={name}" if name else names.CONFIG_NAME},
    }
    watches = [
        asyncio.create_task(_signal_changes(client, resource.path(namespace), selector, changed))
        for resource, selector in selectors.items()
    ]
    try:
        while True:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(patience_seconds() or REREAD_SECONDS):
                    await changed.wait()
            changed.clear()
            value, took_seconds = await _read_through_outage(read)
            if done(value):
                return value
            # The larger the cluster, the slower the read and the rarer the next.
            await asyncio.sleep(max(MIN_PAUSE_SECONDS, 2 * took_seconds))
    finally:
        for watch in watches:
            watch.cancel()
        await asyncio.gather(*watches, return_exceptions=True)


async def _read_through_outage(read: Callable[[], Awaitable[T]]) -> tuple[T, float]:
    give_up_at = None
    while True:
        started = time.monotonic()
        try:
            return await read(), time.monotonic() - started
        except Unavailable as error:
            if error.status == 401 or (give_up_at and time.monotonic() > give_up_at):
                raise
            if not give_up_at:
                give_up_at = started + MAX_OUTAGE_SECONDS
                display.warn(f"{error.message}; trying again for up to {MAX_OUTAGE_SECONDS}s")
            await asyncio.sleep(max(RETRY_SECONDS, error.retry_after_seconds))


async def _signal_changes(
    client: Client, path: str, selector: dict[str, str], changed: asyncio.Event
) -> None:
    """A refused watch signals too, with its error's body, so without the right to watch this polls."""
    params = {**selector, "watch": "true", "timeoutSeconds": str(WATCH_SECONDS)}
    timeout = aiohttp.ClientTimeout(total=WATCH_SECONDS + 10)
    while True:
        with contextlib.suppress(Unavailable):
            async with client.open("GET", path, params=params, timeout=timeout) as response:
                async for _ in response.content.iter_any():
                    changed.set()
        changed.set()
        await asyncio.sleep(RETRY_SECONDS)
