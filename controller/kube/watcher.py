"""Lists and watches one resource in one scope, on a thread of its own.

The thread only decodes. It hands each list and event to a callback, which must move it to the event loop.
"""

import random
import threading
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, Generic, TypeVar

import msgspec
import structlog
import urllib3
from kubernetes.client.rest import ApiException
from kubernetes.watch import Watch

from apis import names
from apis.meta import Object
from controller.kube import decoding, metrics
from controller.kube.client import JSON, PAGE_SIZE, error_for
from controller.kube.connection import BlockingPool, Connection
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


@dataclass(frozen=True, slots=True)
class _Event:
    type: str
    object: bytes
    was_cut: bool


class _RawWatch(Watch):  # type: ignore[misc]
    """Leaves each object as bytes: the generated models are a hundred times slower and drop fields."""

    def unmarshal_event(self, data: str, return_type: object) -> Any:
        if not data.strip():
            return None
        try:
            event, was_cut = msgspec.json.decode(data, type=_Envelope), False
        except RecursionError:
            event, was_cut = decoding.decode(data.encode(), _Envelope), True
        if event.type == "ERROR":
            status = {"code": 500, "reason": "", "message": ""} | msgspec.json.decode(event.object)
            return {"type": "ERROR", "raw_object": status}
        return _Event(event.type, bytes(event.object), was_cut)


class _Stage(Enum):
    LISTING = auto()
    """The cache may have missed events, deletions among them. Only a whole list ends this."""
    FOLLOWING = auto()
    """Every change up to the version in hand has been passed on. A broken watch resumes from there."""
    RESTARTING = auto()
    """Another thread has asked for a new list, and has cut the watch short to get it."""
    STOPPED = auto()


@dataclass(frozen=True)
class Subscription(Generic[T]):
    connection: Connection
    resource: Resource
    view: type[T]
    label: str
    """Names it in logs and metrics."""
    namespace: str
    selector: str
    timeout_seconds: int
    keep: Callable[[T], bool]
    on_list: Callable[[list[T], int, float], None]
    """Takes the objects, the list's resourceVersion, and the monotonic time at which it was asked for."""
    on_event: Callable[[T, bool], None]
    """Takes the object, and whether it was deleted."""
    on_forbidden: Callable[[], None]
    metadata_only: bool = False


class Watcher(Generic[T]):
    def __init__(self, source: Subscription[T]) -> None:
        self._subscription = source
        self._pool = BlockingPool(source.connection)
        self._watch = _RawWatch("object")
        self._stage = _Stage.LISTING
        self._stage_changed = threading.Condition()
        self._version = ""
        self.heard_at = time.time()
        """When the server last answered, or else when we began to ask."""
        for reason in ("expired", "silent", "error"):
            metrics.WATCH_RESTARTS.labels(source.label, reason)

    def stop(self) -> None:
        self._move(_Stage, _Stage.STOPPED)
        self._watch.stop()

    def relist(self) -> None:
        self._move((_Stage.LISTING, _Stage.FOLLOWING), _Stage.RESTARTING)
        self._watch.stop()

    def run(self) -> None:
        failures = 0
        while self._stage is not _Stage.STOPPED:
            started = time.monotonic()
            try:
                self._move((_Stage.RESTARTING,), _Stage.LISTING)
                if self._stage is _Stage.LISTING:
                    self._list()
                if self._stage is _Stage.FOLLOWING:
                    self._follow()
                self._heard()
            except (ApiError, ApiException, urllib3.exceptions.HTTPError, msgspec.DecodeError, OSError) as e:
                self._report(e)
            # Judged by duration, so that a server which ends each watch at once is not hammered either.
            failures = 0 if time.monotonic() - started > 1 else failures + 1
            if failures > 1:
                delay = min(MAX_BACKOFF_SECONDS, 0.05 * 2 ** min(failures, 10)) * random.uniform(0.5, 1)
                with self._stage_changed:
                    self._stage_changed.wait_for(lambda: self._stage is _Stage.STOPPED, delay)

    def _move(self, sources: Iterable[_Stage], target: _Stage) -> None:
        """From any other stage it stays put, so that a request to restart or stop is never lost."""
        with self._stage_changed:
            if self._stage in sources:
                self._stage = target
                self._stage_changed.notify_all()

    def _report(self, error: Exception) -> None:
        if self._stage in (_Stage.RESTARTING, _Stage.STOPPED):
            return
        status, label = getattr(error, "status", 0), self._subscription.label
        silent = isinstance(error, urllib3.exceptions.ReadTimeoutError)
        reason = "expired" if status == 410 else "silent" if silent else "error"
        # 504 is "too large resource version", as after a restore of etcd.
        if status in (410, 504):
            self._move((_Stage.FOLLOWING,), _Stage.LISTING)
        metrics.WATCH_RESTARTS.labels(label, reason).inc()
        cause = str(error.reason if isinstance(error, ApiException) else error)
        if status == 404:
            cause += "; install Rollkeeper's CRDs"
        log.warning("watch interrupted", resource=label, reason=reason, cause=cause)
        if status == 404 and self._subscription.resource.may_be_absent and self._stage is _Stage.LISTING:
            self._subscription.on_list([], 0, time.monotonic())
        if status == 403:
            self._subscription.on_forbidden()

    def _list(self) -> None:
        wanted, asked_at = self._subscription, time.monotonic()
        found: list[T] = []
        params = {"limit": str(PAGE_SIZE)}
        while True:
            data = self._get(params, read_seconds=60).data
            objects, page = decoding.page(data, wanted.view, wanted.label, decoding.log_complaint)
            found += filter(wanted.keep, objects)
            if not page.metadata.next:
                break
            params["continue"] = page.metadata.next
        self._version = page.metadata.resource_version
        self._heard()
        self._move((_Stage.LISTING,), _Stage.FOLLOWING)
        wanted.on_list(found, int(self._version), asked_at)

    def _follow(self) -> None:
        # Jittered, so that the watches of one process do not all reconnect together.
        seconds = max(1, round(self._subscription.timeout_seconds * random.uniform(0.8, 1)))
        for event in self._watch.stream(self._open_watch, timeout_seconds=seconds):
            if event is None:
                continue
            self._heard()
            self._version = self._pass_on(event).metadata.resource_version
            if self._stage is not _Stage.FOLLOWING:
                return

    def _pass_on(self, event: _Event) -> Object:
        wanted = self._subscription
        # A bookmark is an empty object, with null for a Deployment's containers.
        if event.type == "BOOKMARK":
            return decoding.decode(event.object, Object)
        read = decoding.item(
            event.object, wanted.view, wanted.label, decoding.log_complaint, deep=event.was_cut
        )
        # One that has become unreadable leaves the cache, as it would at the next list.
        obj = read or wanted.view(decoding.decode(event.object, Object).metadata)
        if wanted.keep(obj):
            wanted.on_event(obj, event.type == "DELETED" or read is None)
        return obj

    def _open_watch(self, timeout_seconds: int, **_: object) -> urllib3.BaseHTTPResponse:
        params = {
            "watch": "true",
            "allowWatchBookmarks": "true",
            "resourceVersion": self._version,
            "timeoutSeconds": str(timeout_seconds),
        }
        response = self._get(params, read_seconds=timeout_seconds + SILENCE_MARGIN_SECONDS)
        if self._stage is not _Stage.FOLLOWING:
            # `Watch.stop` had no connection to close yet.
            response.close()
        return response

    def _get(self, params: dict[str, str], *, read_seconds: int) -> urllib3.BaseHTTPResponse:
        wanted = self._subscription
        query = {**params, "labelSelector": wanted.selector} if wanted.selector else params
        accept = JSON
        if wanted.metadata_only:
            accept += f";as=PartialObjectMetadata{'' if 'watch' in params else 'List'};g=meta.k8s.io;v=v1"
        response = self._pool.get(
            wanted.resource.path(wanted.namespace),
            query,
            {"Accept": accept, "User-Agent": names.FIELD_MANAGER},
            urllib3.Timeout(connect=10, read=read_seconds),
        )
        if response.status != 200:
            error = error_for(response.status, response.data)
            if error.status == 400 and wanted.selector and params.keys() == {"limit"}:
                raise BadSelector(error.message)
            raise error
        return response

    def _heard(self) -> None:
        self.heard_at = time.time()


# Released name.
Source = Subscription
