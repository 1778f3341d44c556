"""Turns away a caller that has no certificate before any of its request is read.

The front proxy may send 1 MiB of headers in any number of lines. aiohttp can limit each line and their
count, but not their sum, so limits that wide would let anyone fill the gateway's memory.
"""

import asyncio
from collections.abc import Callable

import msgspec

from controller.gateway import identity, metrics
from controller.gateway.refusals import Refusal

MAX_HEADER_BYTES = 1 << 20
LIMITS = {
    "max_line_size": MAX_HEADER_BYTES,
    "max_field_size": MAX_HEADER_BYTES,
    "max_headers": MAX_HEADER_BYTES // len("X-Remote-Group: a\r\n"),
    # aiohttp would inflate a body as it arrives, whoever sent it. See `bodies.inflate`.
    "auto_decompress": False,
}

_BODY = msgspec.json.encode(Refusal(401, identity.NOT_THE_FRONT_PROXY).status)
_REFUSAL = (
    b"HTTP/1.1 401 Unauthorized\r\nContent-Type: application/json\r\nConnection: close\r\n"
    b"Content-Length: %d\r\n\r\n%s" % (len(_BODY), _BODY)
)


class Door(asyncio.Protocol):
    def __init__(self, server: Callable[[], asyncio.Protocol]) -> None:
        self._server = server
        self._stranger: asyncio.Transport | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        if not transport.get_extra_info("peercert"):
            self._stranger = transport
            return
        handler = self._server()
        transport.set_protocol(handler)
        handler.connection_made(transport)

    def data_received(self, data: bytes) -> None:
        if transport := self._stranger:
            self._stranger = None
            metrics.REQUESTS.labels("other", "other", "401").inc()
            transport.write(_REFUSAL)
            transport.close()
