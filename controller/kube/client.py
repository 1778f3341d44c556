"""JSON calls to the API server. Bodies are plain dicts, so no generated model drops a field."""

import copy
import time
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from contextvars import ContextVar
from typing import Any, Self, TypeVar

import aiohttp
import msgspec

from apis import loose, names
from apis.meta import Json
from apis.patches import pointer as pointer
from controller.kube import decoding, metrics, transports, warnings
from controller.kube.connection import Connection, Pool
from controller.kube.decoding import Page as Page
from controller.kube.errors import ApiError, Conflict, NotFound, NotLeading, Unavailable
from controller.kube.resources import Resource

T = TypeVar("T")

JSON = "application/json"
JSON_PATCH = "application/json-patch+json"
MERGE_PATCH = "application/merge-patch+json"
APPLY_PATCH = "application/apply-patch+yaml"
PAGE_SIZE = 500

MAX_CONNECTIONS = 200

HAS_WRITTEN = ContextVar("has_written", default=False)
"""Setting this in a reconcile is another way to call `WorkQueue.progressed`."""


class Client:
    """One connection pool. Nothing here retries: the caller's queue owns backoff."""

    def __init__(
        self,
        connection: Connection,
        *,
        manager: str = names.FIELD_MANAGER,
        timeout_seconds: float = 30,
        complain: decoding.Complain = decoding.log_complaint,
    ) -> None:
        """`complain` hears of each object in a list that cannot be read whole."""
        self.connection = connection
        self._pool = Pool(connection, limit=MAX_CONNECTIONS)
        self._manager = manager
        self._complain = complain
        self._timeout_seconds = timeout_seconds
        self._fence: Callable[[], float] | None = None
        self._hear: Callable[[list[str]], None] | None = None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._pool.aclose()

    def fenced(self, fence: Callable[[], float]) -> Self:
        """A view whose writes first call `fence`, which raises or returns the seconds they may take."""
        view = copy.copy(self)
        view._fence = fence
        return view

    def hearing(self, hear: Callable[[list[str]], None]) -> Self:
        """A view whose requests call `hear` with the warnings of their answers."""
        view = copy.copy(self)
        view._hear = hear
        return view

    @property
    def may_write(self) -> bool:
        try:
            return self._fence is None or self._fence() > 0
        except NotLeading:
            return False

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
        # The server takes the field manager from the User-Agent when a request names none.
        sent = {"Accept": JSON, "Content-Type": JSON, "User-Agent": self._manager, **(headers or {})}
        if isinstance(body, str) and "json" not in sent["Content-Type"]:
            body = body.encode()
        try:
            async with self._pool.request(
                method,
                path,
                params=params,
                headers=[*sent.items()],
                body=body,
                timeout=timeout,
                redirects=True,
            ) as response:
                yield response
        except transports.FAILURES as error:
            raise self.connection.no_answer(error) from None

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
        if self._hear:
            self._hear(warnings.texts(response.headers.getall("Warning", ())))
        if status >= 300:
            raise error_for(status, data, content_type, response.headers.get("Retry-After", ""))
        return data

    async def get(self, resource: Resource, namespace: str, name: str, view: type[T]) -> T | None:
        """The object as `view` (a struct, or `dict`), or None if there is none."""
        try:
            data = await self.request("GET", resource.path(namespace, name), resource=resource.plural)
        except NotFound:
            return None
        return decoding.decode(data, view)

    async def list_all(
        self, resource: Resource, namespace: str, view: type[T], *, labels: str = "", fields: str = ""
    ) -> list[T]:
        params = {"limit": str(PAGE_SIZE), "labelSelector": labels, "fieldSelector": fields}
        found: list[T] = []
        while True:
            data = await self.request(
                "GET", resource.path(namespace), params=params, resource=resource.plural
            )
            objects, page = decoding.page(data, view, resource.plural, self._complain)
            found += objects
            if not page.metadata.next:
                return found
            params["continue"] = page.metadata.next

    async def discover(self, api_version: str) -> dict[str, Json]:
        """The resources and subresources of an API version by name; none if it is not served."""
        try:
            data = await self.request("GET", f"/{'apis' if '/' in api_version else 'api'}/{api_version}")
        except NotFound:
            return {}
        return {each["name"]: each for each in loose.mappings(decoding.decode(data, dict).get("resources"))}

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

    async def apply(self, resource: Resource, namespace: str, body: Json, *, force: bool) -> bytes:
        """A server-side apply, under this client's manager."""
        return await self.request(
            "PATCH",
            resource.path(namespace, body["metadata"]["name"]),
            body={**body, "apiVersion": resource.api_version, "kind": resource.kind},
            params={"fieldManager": self._manager} | ({"force": "true"} if force else {}),
            content_type=APPLY_PATCH,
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
        answer = decoding.decode(data, dict)
    except msgspec.DecodeError:
        answer = {}
    message = str(answer.get("message") or f"the API server answered {status}")
    reason = str(answer.get("reason") or "")
    # A JSON patch that does not apply, as when a `test` fails, is a 422 that blames no field.
    failed_test = status == 422 and content_type == JSON_PATCH and not answer.get("details")
    details = loose.mapping(answer.get("details"))
    if status == 409 or failed_test:
        return Conflict(status, message, reason, details)
    if status == 404:
        return NotFound(status, message, reason, details)
    if status in (401, 429) or status >= 500:
        error = Unavailable(status, message, reason)
        if retry_after.isascii() and retry_after.isdigit():
            error.retry_after_seconds = min(int(retry_after), 60)
        return error
    return ApiError(status, message, reason, details)
