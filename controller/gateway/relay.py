"""The connection pool for users' requests.

It is apart from `kube.client` because a user's groups are repeated headers, and because every watch
holds a connection: in a pool with a limit, they would starve all other calls.
"""

from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from typing import Any

import aiohttp

from controller.kube import transports
from controller.kube.connection import Connection, Pool
from controller.kube.errors import ConnectionSettingsError, NoCredentials, Unavailable

STREAMING = aiohttp.ClientTimeout(total=None, connect=30)
BOUNDED = aiohttp.ClientTimeout(total=60)


class Relay:
    def __init__(self, connection: Connection) -> None:
        if connection.impersonation:
            # A request can impersonate once. Dropping `as` would use rights that it was meant to give up.
            raise ConnectionSettingsError(
                "the gateway cannot use a kubeconfig with `as`, since it impersonates each caller itself; "
                "give it its own account's token"
            )
        self._pool = Pool(connection, limit=0, compress=False)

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
        try:
            async with self._pool.request(
                method, path, params=params, headers=headers, body=body, timeout=timeout
            ) as response:
                yield response
        except NoCredentials:
            # The user hears this, so it names none of our files. The next refresh logs the cause.
            raise Unavailable(0, "the gateway cannot log in to the API server; see its log") from None
        except transports.FAILURES as error:
            raise Unavailable(0, f"no answer from the API server: {type(error).__name__}") from None
