"""The webhook endpoint: `POST /webhooks/<sender>`."""

import asyncio
import base64
import contextlib
import hashlib
import hmac
import itertools
import zlib
from collections.abc import Awaitable, Callable, Iterator, Mapping
from functools import partial
from pathlib import Path

import structlog
from aiohttp import web

from apis.imageref import ImageRef
from controller.images import metrics
from controller.kube.aside import Aside
from controller.kube.errors import Unavailable
from controller.serving import StartupError
from triggers import pushes

log = structlog.get_logger()

MAX_BODY_BYTES = 1 << 20
LARGE_BODY_BYTES = 16 << 10
TIMEOUT_SECONDS = 10
RESULTS = ("accepted", "ignored", "invalid", "unauthorized", "too_large", "unavailable")
SIGNATURE = "X-Hub-Signature-256"


def _offered(headers: Mapping[str, str], query: Mapping[str, str]) -> Iterator[bytes]:
    """Each place where some sender can put a secret."""
    authorization = headers.get("Authorization", "")
    scheme, _, value = authorization.partition(" ")
    texts = [authorization, query.get("token", "")]
    texts += [headers.get(name, "") for name in ("X-Api-Key", "X-JFrog-Event-Auth")]
    if scheme.lower() == "bearer":
        texts.append(value.strip())
    yield from (text.encode(errors="replace") for text in texts)
    if scheme.lower() == "basic":
        try:
            yield base64.b64decode(value).partition(b":")[2]
        except ValueError:
            return


def _any_equal(offered: list[bytes], expected: list[bytes]) -> bool:
    # Hashing first hides the secret's length as well, and no comparison is skipped.
    left, right = ([hashlib.sha256(value).digest() for value in side] for side in (offered, expected))
    return sum(hmac.compare_digest(a, b) for a in left for b in right) > 0


def has_secret(headers: Mapping[str, str], query: Mapping[str, str], secrets: list[bytes]) -> bool:
    return _any_equal(list(_offered(headers, query)), secrets)


def is_signed(signature: str, body: bytes, secrets: list[bytes]) -> bool:
    expected = [f"sha256={hmac.new(secret, body, 'sha256').hexdigest()}".encode() for secret in secrets]
    return _any_equal([signature.encode(errors="replace")], expected)


def inflate(body: bytes, encoding: str) -> bytes:
    """The body as it was before `Content-Encoding`, cut off one byte past the limit."""
    if encoding in ("", "identity"):
        return body
    if encoding not in ("gzip", "deflate"):
        raise pushes.InvalidPayload("the Content-Encoding is unknown; send gzip, deflate or none")
    # With a gzip or zlib header, or else bare, as some clients send deflate.
    for window in (zlib.MAX_WBITS | 32, -zlib.MAX_WBITS):
        with contextlib.suppress(zlib.error):
            return zlib.decompressobj(window).decompress(body, MAX_BODY_BYTES + 1)
    raise pushes.InvalidPayload(f"the body is not valid {encoding}")


class Receiver:
    def __init__(
        self, token_file: str, cluster_registry: str, deliver: Callable[[list[ImageRef]], Awaitable[int]]
    ) -> None:
        self._token_file = Path(token_file)
        self._cluster_registry = cluster_registry
        self._deliver = deliver
        if not self._secrets():
            raise StartupError(
                f"--webhook-token-file {token_file} is unreadable or empty; put a secret in it"
            )
        # A counter that starts at its first event hides that event from `increase`.
        for sender, result in itertools.product(pushes.SENDERS, RESULTS):
            metrics.WEBHOOKS.labels(sender, result)
        self._aside = Aside()
        # aiohttp would inflate a body as it arrives, before we know who sent it.
        self.app = web.Application(
            client_max_size=MAX_BODY_BYTES + 1, handler_args={"auto_decompress": False}
        )
        self.app.add_routes([web.post("/webhooks/{sender}", self._handle)])

    def _secrets(self) -> list[bytes]:
        # Read for each request, so that secrets rotate without a restart.
        try:
            return [line.strip() for line in self._token_file.read_bytes().splitlines() if line.strip()]
        except OSError as error:
            log.error("cannot read --webhook-token-file", cause=error.strerror)
            return []

    async def _handle(self, request: web.Request) -> web.Response:
        sender = request.match_info["sender"]
        with metrics.WEBHOOK_SECONDS.time():
            status, result, message = await self._receive(request, sender)
        metrics.WEBHOOKS.labels(sender if sender in pushes.SENDERS else "unknown", result).inc()
        headers = {"WWW-Authenticate": 'Basic realm="rollkeeper"'} if status == 401 else {}
        return web.json_response({"result": result, "message": message}, status=status, headers=headers)

    async def _receive(self, request: web.Request, sender: str) -> tuple[int, str, str]:
        unauthorized = 401, "unauthorized", "send a webhook secret as a bearer token, or as ?token="
        too_large = 413, "too_large", "the body is larger than 1 MiB"
        if sender not in pushes.SENDERS:
            return 404, "invalid", f"the path must end in one of: {', '.join(pushes.SENDERS)}"
        secrets = self._secrets()
        authenticated = has_secret(request.headers, request.query, secrets)
        if not authenticated and SIGNATURE not in request.headers:
            return unauthorized
        if (request.content_length or 0) > MAX_BODY_BYTES:
            return too_large
        try:
            body = await asyncio.wait_for(request.read(), TIMEOUT_SECONDS)
        except web.HTTPRequestEntityTooLarge:
            return too_large
        except (TimeoutError, ConnectionError, web.RequestPayloadError):
            return 400, "invalid", "the body did not arrive whole"
        if len(body) > MAX_BODY_BYTES:
            return too_large
        if not (authenticated or is_signed(request.headers[SIGNATURE], body, secrets)):
            return unauthorized
        try:
            body = inflate(body, request.headers.get("Content-Encoding", "").strip().lower())
            if len(body) > MAX_BODY_BYTES:
                return too_large
            parse = partial(pushes.parse, sender, body, self._cluster_registry)
            found = await self._aside.run(sender, parse, is_large=len(body) > LARGE_BODY_BYTES)
            async with asyncio.timeout(TIMEOUT_SECONDS):
                told = await self._deliver(found) if found else 0
        except pushes.InvalidPayload as error:
            return 400, "invalid", str(error)
        except (Unavailable, TimeoutError):
            return 503, "unavailable", "the hint could not be recorded; send it again"
        if told:
            return 202, "accepted", f"{told} ImageStream(s) will look at the registry"
        return 202, "ignored", "no ImageStream follows this" if found else "this reports no push of a tag"
