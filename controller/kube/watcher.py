"""Lists and watches one resource in one scope, on a thread of its own.

The thread only decodes. It hands each list and event to a callback, which must move it to the event loop.
"""

import random
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar
from urllib.parse import urlencode

import msgspec
import structlog
import urllib3
from kubernetes.client.rest import ApiException, RESTClientObject
from kubernetes.watch import Watch

from apis import names
from apis.meta import Object
from controller.kube import metrics
from controller.kube.client import JSON, PAGE_SIZE, Page, error_for
from controller.kube.connection import Connection
from controller.kube.errors import ApiError, BadSelector
from controller.kube.resources import Resource

T = TypeVar("T", bound=Object)
log = structlog.get_logger()

# How long after the server should have ended a watch we take the connection for dead.
SILENCE_MARGIN_SECONDS = 5
MAX_BACKOFF_SECONDS = 5


class _Envelope(msgspec.Struct):
    type: str
    object: msgspec.Raw


class _RawWatch(Watch):  # type: ignore[misc]
    """Leaves each object as bytes: the generated models are a hundred times slower and drop fields."""

    def unmarshal_event(self, data: str, return_type: object) -> Any:
        if not data.strip():
            return None
        event = msgspec.json.decode(data, type=_Envelope)
        if event.type == "ERROR":
            status = {"code": 500, "reason": "", "message": ""} | msgspec.json.decode(event.object)
            return {"type": "ERROR", "raw_object": status}
        return event


@dataclass(frozen=True)
class Source(Generic[T]):
    connection: Connection
    resource: Resource
    view: type[T]
    label: str
    """Names this source in logs and metrics."""
    namespace: str
    selector: str
    timeout_seconds: int
    keep: Callable[[T], bool]
    on_list: Callable[[list[T], int, float], None]
    """Takes the objects, the list's resourceVersion, and the monotonic time at which it was asked for."""
    on_event: Callable[[T, bool], None]
    """Takes the object, and whether it was deleted."""
    on_forbidden: Callable[[], None]


class Watcher(Generic[T]):
    def __init__(self, source: Source[T]) -> None:
        self._source = source
        self._rest = RESTClientObject(source.connection.configuration)
        self._decoder = msgspec.json.Decoder(source.view)
        self._watch = _RawWatch("object")
        self._stopped = threading.Event()
        self._relist = threading.Event()
        self._relist.set()
        self._listing = False
        self._version = ""
        self.heard_at = time.time()
        """When the server last answered, or else when we began to ask."""
        for reason in ("expired", "silent", "error"):
            metrics.WATCH_RESTARTS.labels(source.label, reason)

    def stop(self) -> None:
        self._stopped.set()
        self._watch.stop()

    def relist(self) -> None:
        self._relist.set()
        self._watch.stop()

    def run(self) -> None:
        failures = 0
        while not self._stopped.is_set():
            started = time.monotonic()
            try:
                if self._relist.is_set():
                    self._list()
                self._follow()
                self._heard()
            except (ApiError, ApiException, urllib3.exceptions.HTTPError, msgspec.DecodeError, OSError) as e:
                self._report(e)
            # Judged by duration, so that a server which ends each watch at once is not hammered either.
            failures = 0 if time.monotonic() - started > 1 else failures + 1
            if failures > 1:
                delay = min(MAX_BACKOFF_SECONDS, 0.05 * 2 ** min(failures, 10))
                self._stopped.wait(delay * random.uniform(0.5, 1))

    def _report(self, error: Exception) -> None:
        status = getattr(error, "status", 0)
        if self._stopped.is_set() or (self._relist.is_set() and not self._listing):
            return
        silent = isinstance(error, urllib3.exceptions.ReadTimeoutError)
        reason = "expired" if status == 410 else "silent" if silent else "error"
        # 504 is "too large resource version", as after a restore of etcd.
        if self._listing or status in (410, 504):
            self._relist.set()
        self._listing = False
        metrics.WATCH_RESTARTS.labels(self._source.label, reason).inc()
        cause = str(error.reason if isinstance(error, ApiException) else error)
        if status == 404:
            cause += "; install Rollkeeper's CRDs"
        log.warning("watch interrupted", resource=self._source.label, reason=reason, cause=cause)
        if status == 403:
            self._source.on_forbidden()

    def _list(self) -> None:
        self._listing = True
        self._relist.clear()
        asked_at = time.monotonic()
        found: list[T] = []
        params = {"limit": str(PAGE_SIZE)}
        while True:
            response = self._get(params, read_seconds=60)
            page = msgspec.json.decode(response.data, type=Page)
            decoded = (self._decode(item) for item in page.items or ())
            found += [obj for obj in decoded if obj and self._source.keep(obj)]
            if not page.metadata.next:
                break
            params["continue"] = page.metadata.next
        self._listing = False
        self._version = page.metadata.resource_version
        self._heard()
        self._source.on_list(found, int(self._version), asked_at)

    def _follow(self) -> None:
        # Jittered, so that the watches of one process do not all reconnect together.
        seconds = max(1, round(self._source.timeout_seconds * random.uniform(0.8, 1)))
        for event in self._watch.stream(self._open_watch, timeout_seconds=seconds):
            if event is None:
                continue
            self._heard()
            # A bookmark is an empty object, with null for a Deployment's containers.
            obj = None if event.type == "BOOKMARK" else self._decode(event.object)
            self._version = (obj or msgspec.json.decode(event.object, type=Object)).metadata.resource_version
            if obj and self._source.keep(obj):
                self._source.on_event(obj, event.type == "DELETED")
            if self._relist.is_set():
                return

    def _open_watch(self, timeout_seconds: int, **_: object) -> Any:
        params = {
            "watch": "true",
            "allowWatchBookmarks": "true",
            "resourceVersion": self._version,
            "timeoutSeconds": str(timeout_seconds),
        }
        response = self._get(params, read_seconds=timeout_seconds + SILENCE_MARGIN_SECONDS)
        if self._relist.is_set() or self._stopped.is_set():
            # `Watch.stop` had no connection to close yet.
            response.close()
        return response

    def _get(self, params: dict[str, str], *, read_seconds: int) -> Any:
        source = self._source
        query = urlencode({**params, "labelSelector": source.selector} if source.selector else params)
        response = self._rest.request(
            "GET",
            f"{source.connection.host}{source.resource.path(source.namespace)}?{query}",
            headers={"Accept": JSON, "User-Agent": names.FIELD_MANAGER, **source.connection.auth_headers()},
            _request_timeout=(10, read_seconds),
        ).response
        if response.status != 200:
            error = error_for(response.status, response.data)
            if error.status == 400 and source.selector and params.keys() == {"limit"}:
                raise BadSelector(error.message)
            raise error
        return response

    def _decode(self, raw: msgspec.Raw) -> T | None:
        try:
            return self._decoder.decode(raw)
        except msgspec.ValidationError as error:
            meta = msgspec.json.decode(raw, type=Object).metadata
            name = f"{meta.namespace}/{meta.name}"
            log.error(
                "skipped an unreadable object", resource=self._source.label, name=name, cause=str(error)
            )
            return None

    def _heard(self) -> None:
        self.heard_at = time.time()
