"""Sends a response that may never end."""

import asyncio
import contextlib
from collections.abc import AsyncGenerator, AsyncIterable, AsyncIterator

from aiohttp import web

from controller.gateway import metrics
from controller.gateway.refusals import Refusal
from controller.gateway.upstream import Relayed
from controller.kube.errors import ApiError

_HANG_UP_CHECK_SECONDS = 2


async def send(
    request: web.Request, chunks: AsyncGenerator[bytes, None], content_type: str
) -> web.StreamResponse:
    """A failure before the first chunk is an ordinary error, so yield b"" to send the headers."""
    response = web.StreamResponse(headers={"Content-Type": content_type})

    async def pump() -> None:
        async with contextlib.aclosing(chunks):
            async for chunk in chunks:
                await response.prepare(request)
                await response.write(chunk)

    task = asyncio.create_task(pump())
    try:
        with metrics.OPEN_STREAMS.track_inprogress():
            # aiohttp tells a handler of a hang-up only when it writes, and a watch can be quiet for hours.
            while not task.done() and request.transport and not request.transport.is_closing():
                await asyncio.wait([task], timeout=_HANG_UP_CHECK_SECONDS)
        if task.done():
            task.result()
    except (ApiError, Refusal, Relayed, ConnectionError):
        if not response.prepared:
            raise
        # An orderly end would pass for a complete answer.
        if request.transport:
            request.transport.close()
    finally:
        task.cancel()
    return response


async def lines(chunks: AsyncIterable[bytes]) -> AsyncIterator[bytes]:
    """Those that are whole and not blank. Each byte is searched once, however long its line."""
    begun: list[bytes] = []
    async for chunk in chunks:
        *ends, rest = chunk.split(b"\n")
        for end in ends:
            line, begun = b"".join([*begun, end]), []
            if line.strip():
                yield line
        begun.append(rest)
