"""Runs the queries of metric checks against the operator's Prometheus.

They run in the background, so that a slow Prometheus holds no worker.
"""

import asyncio
import ssl
from collections.abc import Callable
from pathlib import Path
from typing import Any

import aiohttp
import msgspec
from yarl import URL

from controller.kube import proxies, transports, trust
from controller.kube.store import Key
from controller.serving import StartupError
from controller.settings import Settings
from strategies.checks import Measure, Sample

TIMEOUT_SECONDS = 10
MAX_ANSWER_BYTES = 1 << 20
MAX_CONNECTIONS = 16
# An answer waits this long for the reconcile that records it.
ANSWER_SECONDS = 15


class Prometheus:
    def __init__(self, settings: Settings, enqueue: Callable[[Key], None]) -> None:
        self._enqueue = enqueue
        self._url = _query_url(settings.prometheus_url) if settings.prometheus_url else None
        self._token_file = settings.prometheus_token_file
        self._proxy = _proxy(self._url) if self._url else None
        # Tenants read our errors, so those do not name the proxy.
        self._route = " through the proxy; check NO_PROXY" if self._proxy else ""
        try:
            self._tls = trust.like_go(ssl.create_default_context(cafile=settings.prometheus_ca_file or None))
        except OSError as error:
            raise StartupError(f"--prometheus-ca-file is not a readable PEM file: {error}") from None
        self._session: aiohttp.ClientSession | None = None
        self._queries: dict[tuple[Key, Measure], asyncio.Task[Sample]] = {}

    def sample(self, key: Key, measure: Measure) -> Sample | None:
        """The answer, or None while it is on its way; `key` is queued when it comes."""
        task = self._queries.get((key, measure))
        if task is None:
            task = self._queries[key, measure] = asyncio.create_task(self._query(measure.query))
            task.add_done_callback(lambda _: self._answered(key, measure))
        return task.result() if task.done() else None

    async def close(self) -> None:
        for task in self._queries.values():
            task.cancel()
        if self._session:
            await self._session.close()

    def _answered(self, key: Key, measure: Measure) -> None:
        asyncio.get_running_loop().call_later(ANSWER_SECONDS, self._queries.pop, (key, measure))
        self._enqueue(key)

    async def _query(self, query: str) -> Sample:
        try:
            return await self._ask(query)
        except (*transports.FAILURES, OSError, ValueError) as error:
            # The error's own text may hold the URL, and so a password.
            return Sample(error=f"Prometheus cannot be reached{self._route} ({type(error).__name__})")

    async def _ask(self, query: str) -> Sample:
        if self._url is None:
            return Sample(error="the controller has no --prometheus-url")
        if self._session is None:
            timeout = aiohttp.ClientTimeout(total=TIMEOUT_SECONDS)
            self._session = transports.session(self._proxy, limit=MAX_CONNECTIONS, timeout=timeout)
        headers = {}
        if self._token_file:
            token = await asyncio.to_thread(Path(self._token_file).read_text)
            headers["Authorization"] = f"Bearer {token.strip()}"
        # By default Thanos answers from the stores that are up. Prometheus ignores the parameter.
        form = {"query": query, "timeout": f"{TIMEOUT_SECONDS}s", "partial_response": "false"}
        async with self._session.post(
            self._url, data=form, headers=headers, allow_redirects=False, ssl=self._tls
        ) as response:
            body = bytearray()
            async for chunk in response.content.iter_any():
                body += chunk
                if len(body) > MAX_ANSWER_BYTES:
                    return Sample(error="the answer is over 1 MiB; aggregate it with sum() or max()")
            return parse_answer(response.status, bytes(body))


def parse_answer(status: int, body: bytes) -> Sample:
    try:
        answer: Any = msgspec.json.decode(body)
        if answer["status"] != "success":
            return Sample(error=f"Prometheus refused the query: {answer['error']}")
        # Some releases of Prometheus list their advice on a query among the warnings.
        if warnings := [str(w) for w in answer.get("warnings") or () if not str(w).startswith("PromQL info")]:
            return Sample(error=f"the answer may be incomplete: {warnings[0]}")
        kind, result = answer["data"]["resultType"], answer["data"]["result"]
        if kind == "scalar":
            return Sample((float(result[1]),))
        if kind == "vector":
            return Sample(tuple(float(series["value"][1]) for series in result))
        return Sample(error=f"the query gives a {kind}; make it an instant vector or a scalar")
    except (ValueError, LookupError, TypeError, RecursionError, msgspec.DecodeError):
        return Sample(error=f"Prometheus answered {status} with no usable result")


def _proxy(url: URL) -> str | None:
    proxy = proxies.proxy_for(str(url))
    if proxy and (fault := transports.proxy_fault(proxy)):
        raise StartupError(f"{url.scheme.upper()}_PROXY {fault}")
    return proxy


def _query_url(text: str) -> URL:
    try:
        url = URL(text)
    except ValueError:
        url = URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise StartupError("--prometheus-url is not an HTTP URL; write one such as http://prometheus:9090")
    return url.with_path(f"{url.path.rstrip('/')}/api/v1/query", keep_query=True)
