"""The gateway's two connection pools. In each, tenants take turns.

`Relay` is apart from `kube.client` because a user's groups are repeated headers, and because every watch
holds a connection: in a pool with a limit, they would starve all other calls.
"""

from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any

import aiohttp

from controller.gateway import tenants
from controller.kube import transports
from controller.kube.client import MAX_CONNECTIONS, Client
from controller.kube.connection import Connection, Pool
from controller.kube.errors import ConnectionSettingsError, NoCredentials, Unavailable
from controller.kube.fair import Slots

STREAMING = aiohttp.ClientTimeout(total=None, connect=30)
BOUNDED = aiohttp.ClientTimeout(total=60)
# With as many spares, so that whoever has a place also has a connection.
CALLS_AT_ONCE = MAX_CONNECTIONS // 2


class FairClient(Client):
    """For calls under the gateway's own account: reads, dry runs, reviews and tag writes."""

    def __init__(self, connection: Connection, *, manager: str) -> None:
        super().__init__(connection, manager=manager)
        self._slots = Slots(CALLS_AT_ONCE)

    @asynccontextmanager
    async def open(self, method: str, path: str, **options: Any) -> AsyncIterator[aiohttp.ClientResponse]:
        # An answer would be inflated on the event loop.
        options["headers"] = {"Accept-Encoding": "identity", **(options.get("headers") or {})}
        async with (
            self._slots.held_by(tenants.current().tenant),
            super().open(method, path, **options) as response,
        ):
            yield response


class Relay:
    def __init__(self, connection: Connection) -> None:
        if connection.impersonation:
            # A request can impersonate once. Dropping `as` would use rights that it was meant to give up.
            raise ConnectionSettingsError(
                "the gateway cannot use a kubeconfig with `as`, since it impersonates each caller itself; "
                "give it its own account's token"
            )
        self._pool = Pool(connection, limit=0, compress=False)
        self._slots = Slots(CALLS_AT_ONCE)

    async def aclose(self) -> None:
        await self._pool.aclose()

    @asynccontextmanager
    async def open(
        self,
        method: str,
        path: str,
        *,
        params: Mapping[str, str],
        headers: Sequence[tuple[str, str]] = (),
        body: Any = None,
        timeout: aiohttp.ClientTimeout = BOUNDED,
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """With no total `timeout` it is a stream, which holds a place only until its headers arrive."""
        try:
            async with AsyncExitStack() as place:
                await place.enter_async_context(self._slots.held_by(tenants.current().tenant))
                async with self._pool.request(
                    method, path, params=params, headers=headers, body=body, timeout=timeout
                ) as response:
                    if timeout.total is None:
                        await place.aclose()
                    yield response
        except NoCredentials:
            # The user hears this, so it names none of our files. The next refresh logs the cause.
            raise Unavailable(0, "the gateway cannot log in to the API server; see its log") from None
        except transports.FAILURES as error:
            raise Unavailable(0, f"no answer from the API server: {type(error).__name__}") from None
