"""The connection pool for users' requests.

It is apart from `kube.client` because a user's groups are repeated headers, and because every watch
holds a connection: in a pool with a limit, they would starve all other calls.
"""

from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from typing import Any

import aiohttp

from controller.kube.connection import Connection, Pool
from controller.kube.errors import Unavailable

STREAMING = aiohttp.ClientTimeout(total=None, connect=30)
BOUNDED = aiohttp.ClientTimeout(total=60)


class Relay:
    def __init__(self, connection: Connection) -> None:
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
        except (aiohttp.ClientError, TimeoutError) as error:
            raise Unavailable(0, f"no answer from the API server: {type(error).__name__}") from None
