"""The node's connection to the API server."""

import asyncio
from collections.abc import Callable
from typing import Any

import aiohttp
import msgspec
import structlog

from controller.kube import decoding
from rollkeeper.sandbox.node.containers import Json

FAULTS = (aiohttp.ClientError, TimeoutError)
_WATCH_SECONDS = 300
_log = structlog.get_logger()


class Api:
    def __init__(self, session: aiohttp.ClientSession) -> None:
        self._session = session

    async def call(self, method: str, path: str, body: Json | None = None) -> Any:
        """Return the answer, or None for a 404. A PATCH is a strategic merge."""
        content_type = "application/strategic-merge-patch+json" if method == "PATCH" else "application/json"
        data = None if body is None else msgspec.json.encode(body)
        async with self._session.request(
            method, f"/api/v1/{path}", data=data, headers={"Content-Type": content_type}
        ) as response:
            answer = await response.read()
            if response.status == 404:
                return None
            if response.status >= 400:
                message = answer.decode(errors="replace")
                raise aiohttp.ClientResponseError(
                    response.request_info, (), status=response.status, message=message
                )
            return decoding.decode(answer, dict)

    async def follow(
        self, resource: str, replace: Callable[[list[Json]], None], change: Callable[[str, Json], None]
    ) -> None:
        """List and watch for ever. Whenever a watch ends, for whatever reason, list again."""
        while True:
            try:
                listing = await self.call("GET", resource)
                replace(listing["items"])
                await self._watch(resource, listing["metadata"]["resourceVersion"], change)
            except FAULTS as error:
                _log.warning("watch interrupted", resource=resource, error=str(error))
            await asyncio.sleep(0.25)

    async def _watch(self, resource: str, version: str, change: Callable[[str, Json], None]) -> None:
        async with self._session.get(
            f"/api/v1/{resource}",
            params={"watch": "1", "resourceVersion": version, "timeoutSeconds": _WATCH_SECONDS},
            timeout=aiohttp.ClientTimeout(total=_WATCH_SECONDS + 10),
            raise_for_status=True,
        ) as response:
            partial = b""
            async for chunk in response.content.iter_any():
                *lines, partial = (partial + chunk).split(b"\n")
                for event in (decoding.decode(line, dict) for line in lines):
                    if event["type"] == "ERROR":
                        return
                    change(event["type"], event["object"])
