"""Tells a request when to read an object again, so that waiting costs no reads.

Each object is watched as the user, and the watch's content is ignored. A right to a log or to a tag is
no right to watch what lies behind it, so for a user who is refused the signal comes from a timer.
"""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Awaitable, Callable

import aiohttp

from controller.gateway import tenants
from controller.gateway.identity import User
from controller.gateway.relay import Relay
from controller.kube.errors import ApiError
from controller.kube.resources import Resource

# A connection that dies in silence is noticed only when its watch should have ended.
WATCH_SECONDS = 300
_FIRST_PAUSE_SECONDS = 0.01
_TIMEOUT = aiohttp.ClientTimeout(total=None, connect=30, sock_read=WATCH_SECONDS + 5)

Changed = Callable[[], Awaitable[None]]
"""Returns once an object may differ from any read made before the last return."""


@contextlib.asynccontextmanager
async def of(
    relay: Relay, namespace: str, *objects: tuple[Resource, str], max_pause_seconds: float
) -> AsyncIterator[Changed]:
    """The objects need not exist. Nothing is watched until the first wait."""
    signal = asyncio.Event()
    tasks: list[asyncio.Task[None]] = []

    async def follow(resource: Resource, name: str) -> None:
        user, pause_seconds = tenants.current().user, _FIRST_PAUSE_SECONDS
        while True:
            started = time.monotonic()
            with contextlib.suppress(ApiError):
                if user and await _watch(relay, user, resource.path(namespace), name, signal) == 403:
                    user = None
            if time.monotonic() - started > max_pause_seconds:
                pause_seconds = _FIRST_PAUSE_SECONDS
            await asyncio.sleep(pause_seconds)
            pause_seconds = min(pause_seconds * 1.5, max_pause_seconds)
            signal.set()

    async def changed() -> None:
        if not tasks:
            tasks.extend(asyncio.create_task(follow(*each)) for each in objects)
        await signal.wait()
        signal.clear()

    try:
        yield changed
    finally:
        for task in tasks:
            task.cancel()


async def _watch(relay: Relay, user: User, path: str, name: str, signal: asyncio.Event) -> int:
    """The answer's code, once the watch has ended."""
    params = {
        "watch": "true",
        "fieldSelector": f"metadata.name={name}",
        # From the server's cache, which may lag. What it has yet to see comes as events.
        "resourceVersion": "0",
        "timeoutSeconds": str(WATCH_SECONDS),
    }
    headers = [
        *user.impersonation_headers(),
        ("Accept", "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json"),
    ]
    async with relay.open("GET", path, params=params, headers=headers, timeout=_TIMEOUT) as response:
        if response.status == 200:
            # No event tells of an object that went before the watch began.
            signal.set()
            async for _ in response.content.iter_any():
                signal.set()
        return response.status
