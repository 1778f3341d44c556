"""JSON calls to the API server. Bodies are plain dicts, so no generated model drops a field."""

import copy
import time
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from contextvars import ContextVar
from typing import Any, Self, TypeVar
from urllib.parse import urlencode

import aiohttp
import msgspec
from kubernetes.aio.client import Configuration
from kubernetes.aio.client.rest import RESTClientObject
from kubernetes.client.rest import should_bypass_proxies

from apis import names
from apis.meta import Json
from controller.kube import metrics
from controller.kube.connection import Connection
from controller.kube.errors import ApiError, Conflict, NotFound, NotLeading, Unavailable
from controller.kube.resources import Resource

T = TypeVar("T")

JSON = "application/json"
JSON_PATCH = "application/json-patch+json"
MERGE_PATCH = "application/merge-patch+json"
APPLY_PATCH = "application/apply-patch+yaml"
PAGE_SIZE = 500

HAS_WRITTEN = ContextVar("has_written", default=False)
"""Set in the calling task when a write lands, so that a queue can tell progress from a standstill."""

_TLS_SETTINGS = ("ssl_ca_cert", "cert_file", "key_file", "verify_ssl", "tls_server_name", "proxy")


class _PageMeta(msgspec.Struct, rename="camel"):
    resource_version: str = ""
    next: str = msgspec.field(name="continue", default="")


class Page(msgspec.Struct):
    metadata: _PageMeta
    items: list[msgspec.Raw] | None = None


class Client:
    """One connection pool. Nothing here retries: the caller's queue owns backoff."""

    def __init__(
        self, connection: Connection, *, manager: str = names.FIELD_MANAGER, timeout_seconds: float = 30
    ) -> None:
        configuration = Configuration()
        for setting in _TLS_SETTINGS:
            setattr(configuration, setting, getattr(connection.configuration, setting))
        # The library's blocking client, which the watches use, heeds NO_PROXY; its asyncio client does not.
        if should_bypass_proxies(connection.host, connection.configuration.no_proxy or ""):
            configuration.proxy = None
        configuration.connection_pool_maxsize = 200
        # With `trust_env`, aiohttp looks for a .netrc in a thread before every request.
        configuration.client_session_kwargs = {"trust_env": False}
        self.connection = connection
        self._rest = RESTClientObject(configuration)
        self._manager = manager
        self._auth: tuple[float, dict[str, str]] = float("-inf"), {}
        self._timeout_seconds = timeout_seconds
        self._fence: Callable[[], float] | None = None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._rest.close()

    def fenced(self, fence: Callable[[], float]) -> Self:
        """A view whose writes first call `fence`, which raises or returns the seconds they may take."""
        view = copy.copy(self)
        view._fence = fence
        return view

    @property
    def may_write(self) -> bool:
        try:
            return self._fence is None or self._fence() > 0
        except NotLeading:
            return False

    def _auth_headers(self) -> dict[str, str]:
        # The library's token refresh rereads all its settings. It renews well ahead of an expiry.
        read_at, headers = self._auth
        if time.monotonic() - read_at > 5:
            self._auth = time.monotonic(), (headers := self.connection.auth_headers())
        return headers

    @asynccontextmanager
    async def open(
        self,
        method: str,
        path: str,
        *,
        body: Any = None,
        params: Mapping[str, str] | None = None,
        headers: Mapping[str, str] | None = None,
        timeout: aiohttp.ClientTimeout | None = None,
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """The response, whatever its status, with its body unread. For streams and for proxying."""
        timeout = timeout or aiohttp.ClientTimeout(total=self._timeout_seconds)
        if self._fence and method != "GET":
            timeout = aiohttp.ClientTimeout(total=min(self._fence(), self._timeout_seconds))
        url = self.connection.host + path + (f"?{urlencode(params)}" if params else "")
        # The server takes the field manager from the User-Agent when a request names none.
        sent = {"Accept": JSON, "User-Agent": self._manager, **self._auth_headers()}
        try:
            reply = await self._rest.request(
                method, url, headers=sent | dict(headers or {}), body=body, _request_timeout=timeout
            )
            async with reply.response as response:
                yield response
        except (aiohttp.ClientError, TimeoutError) as error:
            # Only connection errors are quoted: the others can print the request's headers.
            cause = error if isinstance(error, aiohttp.ClientOSError) else type(error).__name__
            raise Unavailable(0, f"no answer from {self.connection.host}: {cause}") from None

    async def request(
        self,
        method: str,
        path: str,
        *,
        body: Any = None,
        params: Mapping[str, str] | None = None,
        content_type: str = JSON,
        resource: str = "other",
    ) -> bytes:
        """The body of a 2xx answer; any other raises an `ApiError`. `resource` labels the metrics."""
        if self._fence and method != "GET":
            # A write that is never sent says nothing about the server's health, so it is not counted.
            self._fence()
        started, status = time.monotonic(), 0
        try:
            headers = {"Content-Type": content_type}
            async with self.open(method, path, body=body, params=params, headers=headers) as response:
                data = await response.read()
                status = response.status
        finally:
            metrics.API_REQUESTS.labels(method, resource, str(status or "error")).inc()
            metrics.API_SECONDS.labels(method).observe(time.monotonic() - started)
        if status >= 300:
            raise error_for(status, data, content_type, response.headers.get("Retry-After", ""))
        if method != "GET" and not resource.endswith("reviews"):
            HAS_WRITTEN.set(True)
        return data

    async def get(self, resource: Resource, namespace: str, name: str, view: type[T]) -> T | None:
        """The object as `view` (a struct, or `dict`), or None if there is none."""
        try:
            data = await self.request("GET", resource.path(namespace, name), resource=resource.plural)
        except NotFound:
            return None
        return msgspec.json.decode(data, type=view)

    async def list_all(
        self, resource: Resource, namespace: str, view: type[T], *, labels: str = "", fields: str = ""
    ) -> list[T]:
        params = {"limit": str(PAGE_SIZE), "labelSelector": labels, "fieldSelector": fields}
        found: list[T] = []
        while True:
            data = await self.request(
                "GET", resource.path(namespace), params=params, resource=resource.plural
            )
            page = msgspec.json.decode(data, type=Page)
            found += [msgspec.json.decode(item, type=view) for item in page.items or ()]
            if not page.metadata.next:
                return found
            params["continue"] = page.metadata.next

    async def create(self, resource: Resource, namespace: str, body: Json) -> bytes:
        body = {**body, "apiVersion": resource.api_version, "kind": resource.kind}
        return await self.request("POST", resource.path(namespace), body=body, resource=resource.plural)

    async def patch(
        self, resource: Resource, namespace: str, name: str, patch: Json | list[Json], subresource: str = ""
    ) -> bytes:
        """A list is a JSON patch; a dict is a merge patch."""
        return await self.request(
            "PATCH",
            resource.path(namespace, name, subresource),
            body=patch,
            content_type=JSON_PATCH if isinstance(patch, list) else MERGE_PATCH,
            resource=resource.plural,
        )

    async def delete(
        self, resource: Resource, namespace: str, name: str, *, preconditions: Json | None = None
    ) -> bytes:
        options = {"propagationPolicy": "Background", "preconditions": preconditions}
        path = resource.path(namespace, name)
        return await self.request("DELETE", path, body=options, resource=resource.plural)


def error_for(status: int, data: bytes, content_type: str = JSON, retry_after: str = "") -> ApiError:
    try:
        answer = msgspec.json.decode(data, type=dict)
    except msgspec.DecodeError:
        answer = {}
    message = str(answer.get("message") or f"the API server answered {status}")
    reason = str(answer.get("reason") or "")
    # A JSON patch that does not apply, as when a `test` fails, is a 422 that blames no field.
    failed_test = status == 422 and content_type == JSON_PATCH and not answer.get("details")
    if status == 409 or failed_test:
        return Conflict(status, message, reason)
    if status == 404:
        return NotFound(status, message, reason)
    if status in (401, 429) or status >= 500:
        error = Unavailable(status, message, reason)
        if retry_after.isascii() and retry_after.isdigit():
            error.retry_after_seconds = min(int(retry_after), 60)
        return error
    return ApiError(status, message, reason)


def pointer(*parts: str | int) -> str:
    """A JSON pointer. Annotation names contain slashes."""
    return "".join("/" + str(part).replace("~", "~0").replace("/", "~1") for part in parts)
