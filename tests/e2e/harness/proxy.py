"""A proxy before the real API server that records requests and injects faults."""

import asyncio
import contextlib
import json
import re
import ssl
import threading
from collections.abc import Callable
from dataclasses import dataclass

import aiohttp
from aiohttp import web
from yarl import URL

from rollkeeper.sandbox.ports import free_port

_HOP_HEADERS = {"host", "connection", "content-length", "transfer-encoding", "accept-encoding"}
_BOOKKEEPING = re.compile(r"/(leases|events|\w+reviews)(/|$)")


@dataclass
class Request:
    method: str
    path: str
    query: dict
    body: bytes
    status: int | None = None  # Also set when the reply was lost.

    @property
    def is_watch(self):
        return self.query.get("watch", "").lower() in ("true", "1")

    @property
    def is_write(self):
        """Leases, events and access reviews do not count: their number and timing vary."""
        return self.method != "GET" and not _BOOKKEEPING.search(self.path)

    def json(self):
        return json.loads(self.body)


@dataclass
class Rule:
    action: str
    argument: object
    method: str | None = None
    path: str = ""  # A regular expression to search for.
    write: bool | None = None
    watch: bool | None = None
    where: Callable[[Request], bool] | None = None
    nth: int = 1
    times: int | None = 1  # None means until removed.
    seen: int = 0
    hits: int = 0

    def remove(self):
        self.times = 0

    def takes(self, request):
        if not (
            (self.times is None or self.hits < self.times)
            and self.method in (None, request.method)
            and self.write in (None, request.is_write)
            and self.watch in (None, request.is_watch)
            and re.search(self.path, request.path)
            and (self.where is None or self.where(request))
        ):
            return False
        self.seen += 1
        self.hits += self.seen >= self.nth
        return self.seen >= self.nth


@dataclass(eq=False)
class _Stream:
    request: Request
    transport: asyncio.Transport
    stalled: bool = False


class FaultProxy:
    """Each rule takes the matching fields of `Rule` as keywords, and is returned."""

    def __init__(self, sandbox):
        self.requests = []
        self._sandbox = sandbox
        self._port = free_port()
        self.url = f"https://127.0.0.1:{self._port}"
        self._rules = []
        self._streams = set()
        self._errors = []
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)

    @property
    def writes(self):
        return [request for request in self.requests if request.is_write]

    def answer(self, status, *, headers=None, **match):
        """Answer with an error, and do not forward."""
        return self._add("answer", (status, headers), match)

    def lose_reply(self, **match):
        """Forward, then drop the connection."""
        return self._add("lose", None, match)

    def before(self, callback, **match):
        """Call `callback(request)` in a thread, then forward, even if the caller has died meanwhile."""
        return self._add("before", callback, match)

    def after(self, callback, **match):
        """Forward, call `callback(request)` in a thread, and only then reply."""
        return self._add("after", callback, match)

    def refuse(self, **match):
        """Drop the connection of every new request until the rule is removed."""
        return self._add("refuse", None, {"times": None} | match)

    def hang(self, **match):
        """Neither forward nor answer any new request until the rule is removed."""
        return self._add("hang", None, {"times": None} | match)

    def open_watches(self, path=""):
        return [stream for stream in list(self._streams) if re.search(path, stream.request.path)]

    def stall_watches(self, path=""):
        """Silence the watches that are open now, without ever closing them. Return how many."""
        streams = self.open_watches(path)
        for stream in streams:
            stream.stalled = True
        return len(streams)

    def cut_watches(self, path=""):
        """Drop the watches that are open now. Return how many."""
        streams = self.open_watches(path)
        for stream in streams:
            stream.stalled = True
            self._loop.call_soon_threadsafe(stream.transport.abort)
        return len(streams)

    def clear(self):
        for rule in self._rules:
            rule.remove()

    def __enter__(self):
        self._thread.start()
        asyncio.run_coroutine_threadsafe(self._start(), self._loop).result()
        return self

    def __exit__(self, *_):
        asyncio.run_coroutine_threadsafe(self._stop(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
        if self._errors:
            raise AssertionError("a callback of the fault proxy failed") from self._errors[0]

    def _add(self, action, argument, match):
        rule = Rule(action, argument, **match)
        self._rules.append(rule)
        return rule

    async def _start(self):
        connector = aiohttp.TCPConnector(
            ssl=ssl.create_default_context(cafile=self._sandbox.ca_file), limit=0
        )
        self._session = aiohttp.ClientSession(
            connector=connector, timeout=aiohttp.ClientTimeout(), skip_auto_headers=["Accept-Encoding"]
        )
        tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        tls.load_cert_chain(self._sandbox.secret("serving.crt"), self._sandbox.secret("serving.key"))
        self._runner = web.ServerRunner(web.Server(self._handle, access_log=None), shutdown_timeout=0.05)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self._port, ssl_context=tls).start()

    async def _stop(self):
        await self._runner.cleanup()
        handlers = asyncio.all_tasks() - {asyncio.current_task()}
        for task in handlers:
            task.cancel()
        await asyncio.gather(*handlers, return_exceptions=True)
        await self._session.close()

    async def _handle(self, incoming):
        with contextlib.suppress(aiohttp.ClientError, ConnectionError):
            body = await incoming.content.read()
            request = Request(incoming.method, incoming.path, dict(incoming.query), body)
            self.requests.append(request)
            rules = [rule for rule in list(self._rules) if rule.takes(request)]
            if (response := await self._serve(incoming, request, rules)) is not None:
                return response
        if incoming.transport:
            incoming.transport.abort()
        return web.Response()

    async def _serve(self, incoming, request, rules):
        """The response, or None to drop the connection."""
        await self._call_back(rules, "before", request)
        for rule in rules:
            if rule.action == "answer":
                request.status, headers = rule.argument
                status = {
                    "kind": "Status",
                    "status": "Failure",
                    "code": request.status,
                    "message": "injected",
                }
                return web.json_response(status, status=request.status, headers=headers)
            if rule.action in ("hang", "refuse"):
                while rule.action == "hang" and rule.times != 0 and incoming.transport:  # noqa: ASYNC110
                    await asyncio.sleep(0.05)
                return None
        url = URL(self._sandbox.server + incoming.raw_path, encoded=True)
        async with self._session.request(
            request.method, url, headers=_end_to_end(incoming.headers), data=request.body or None
        ) as upstream:
            request.status = upstream.status
            body = None if request.is_watch else await upstream.read()
            await self._call_back(rules, "after", request)
            if any(rule.action == "lose" for rule in rules):
                return None
            if request.is_watch:
                return await self._stream(incoming, request, upstream)
            return web.Response(status=upstream.status, headers=_end_to_end(upstream.headers), body=body)

    async def _stream(self, incoming, request, upstream):
        response = web.StreamResponse(status=upstream.status, headers=_end_to_end(upstream.headers))
        await response.prepare(incoming)
        stream = _Stream(request, incoming.transport)

        async def relay():
            with contextlib.suppress(aiohttp.ClientError, ConnectionError):
                async for chunk in upstream.content.iter_any():
                    if not stream.stalled:
                        await response.write(chunk)
                return response
            return None

        self._streams.add(stream)
        relaying = asyncio.create_task(relay())
        try:
            while incoming.transport and (stream.stalled or not relaying.done()):  # noqa: ASYNC110
                await asyncio.sleep(0.05)
            return relaying.result() if relaying.done() else None
        finally:
            self._streams.discard(stream)
            relaying.cancel()

    async def _call_back(self, rules, action, request):
        for rule in rules:
            if rule.action == action:
                try:
                    await asyncio.to_thread(rule.argument, request)
                except Exception as error:
                    self._errors.append(error)


def _end_to_end(headers):
    return [(name, value) for name, value in headers.items() if name.lower() not in _HOP_HEADERS]
