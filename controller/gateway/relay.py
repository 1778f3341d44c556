"""The connection pool for users' requests.

It is apart from `kube.client` because a user's groups are repeated headers, and because every watch
holds a connection: in a pool with a limit, they would starve all other calls.
"""

import ssl
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from typing import Any
from urllib.parse import urlencode

import aiohttp
import msgspec

from controller.kube.connection import Connection
from controller.kube.errors import Unavailable

STREAMING = aiohttp.ClientTimeout(total=None, connect=30)
BOUNDED = aiohttp.ClientTimeout(total=60)


class Relay:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        configuration = connection.configuration
        tls = ssl.create_default_context(cafile=configuration.ssl_ca_cert)
        if configuration.cert_file:
            tls.load_cert_chain(configuration.cert_file, configuration.key_file)
        if not configuration.verify_ssl:
            tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, ssl=tls),
            cookie_jar=aiohttp.DummyCookieJar(),
            proxy=configuration.proxy or None,
            skip_auto_headers=["Accept-Encoding"],
        )

    async def aclose(self) -> None:
        await self._session.close()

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
            async with self._session.request(
                method,
                self._connection.host + path + (f"?{urlencode(list(params.items()))}" if params else ""),
                headers=[*self._connection.auth_headers().items(), *headers],
                data=None if body is None else msgspec.json.encode(body),
                timeout=timeout,
                allow_redirects=False,
                server_hostname=self._connection.configuration.tls_server_name,
            ) as response:
                yield response
        except (aiohttp.ClientError, TimeoutError) as error:
            raise Unavailable(0, f"no answer from the API server: {type(error).__name__}") from None
