"""Caches that the watchers keep current, and the set of them that one process runs."""

import asyncio
import re
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from apis.meta import Json, Object
from controller.kube import decoding, metrics, resources
from controller.kube.client import Client
from controller.kube.errors import NotFound
from controller.kube.resources import Resource
from controller.kube.store import Store, key_of
from controller.kube.watcher import Subscription, Watcher

T = TypeVar("T", bound=Object)

# Namespaces often come in batches, and a relist is dear. It also gives the shard that had them time to stop.
JOIN_DELAY_SECONDS = 1
NEVER = float("-inf")
_LABEL_KEY = re.compile(r"[-\w./]+")


class Informer(Store[T]):
    """A store with calls to the server whose answers it takes in, so that we read our own writes."""

    def __init__(self, resource: Resource, view: type[T], scope: "Informers", selector: str = "") -> None:
        """`selector` is the key of a label that every cached object has."""
        super().__init__()
        self._selector = selector
        self.resource = resource
        self.view = view
        self.covers = scope.covers
        self._follows = scope.follows

    async def reread(self, client: Client, namespace: str, name: str) -> T | None:
        """The server's copy. Outside the namespaces that we follow it is not cached."""
        cached = self.get(namespace, name)
        live = await client.get(self.resource, namespace, name, self.view)
        if live:
            self.take(live)
        elif cached:
            self.forget(cached)
        return live

    async def create(self, client: Client, namespace: str, body: Json) -> T:
        data = await client.create(self.resource, namespace, body)
        return self.take(decoding.decode(data, self.view))

    async def patch(self, client: Client, obj: T, patch: Json | list[Json], subresource: str = "") -> T:
        data = await client.patch(
            self.resource, obj.metadata.namespace, obj.metadata.name, patch, subresource
        )
        return self.take(decoding.decode(data, self.view))

    async def delete(self, client: Client, obj: T, *, unchanged: bool = False) -> None:
        """Delete this very object; with `unchanged`, only at this version."""
        meta = obj.metadata
        preconditions = {"uid": meta.uid} | ({"resourceVersion": meta.resource_version} if unchanged else {})
        try:
            data = await client.delete(self.resource, meta.namespace, meta.name, preconditions=preconditions)
        except NotFound:
            data = b"{}"
        # The answer is the object while it lingers, and may be a Status once it is gone.
        if decoding.decode(data, Object).metadata.deletion_timestamp:
            self.take(decoding.decode(data, self.view))
        else:
            self.forget(obj)

    def selects(self, obj: T) -> bool:
        """Whether the watch reports this object."""
        return not self._selector or self._selector in obj.metadata.labels

    def take(self, obj: T) -> T:
        # The watch would never report the end of one that it has not seen.
        if self._follows(obj.metadata.namespace) and (self.selects(obj) or self.get(*key_of(obj))):
            self.put(obj)
        return obj


@dataclass
class _Feed:
    watcher: Watcher[Any]
    namespace: str
    listed: asyncio.Event
    listed_at: float = NEVER
    """When its last complete list was asked for."""
    was_forbidden: bool = False


def _report_contact(label: str, feeds: list[_Feed]) -> None:
    """The oldest counts, so that healthy namespaces do not hide a silent one."""
    metrics.WATCH_CONTACT.labels(label).set_function(lambda: min(feed.watcher.heard_at for feed in feeds))


class Informers:
    """Every cache of the process, limited to its namespaces.

    `namespaces` gives each one a watch of its own, which needs no cluster-wide rights. One that is closed to
    us, as when it has been deleted with our Role in it, waits by itself. `shard_selector` picks namespaces
    by label: the watches are then cluster-wide, and other shards' objects are dropped.
    """

    def __init__(
        self, client: Client, *, namespaces: tuple[str, ...], shard_selector: str, timeout_seconds: int
    ) -> None:
        self._connection = client.connection
        self._loop = asyncio.get_running_loop()
        self._namespaces = namespaces
        self._timeout_seconds = timeout_seconds
        self._caches: list[Informer[Any]] = []
        self._feeds: list[_Feed] = []
        self._labels: list[str] = []
        self._shard_feeds: list[_Feed] = []
        self._relist_timer: asyncio.TimerHandle | None = None
        # Namespaces that have become ours, and when, until every cache has listed them since.
        self._joining = dict.fromkeys(namespaces, NEVER)
        self.synced = asyncio.Event()
        self._shard: Store[Object] | None = None
        if shard_selector:
            self._shard = Store()
            self._shard_feeds.append(
                self._feed(self._shard, resources.NAMESPACES, Object, "namespaces", "", shard_selector)
            )
            _report_contact("namespaces", self._shard_feeds)

    def follows(self, namespace: str) -> bool:
        """Whether a namespace's objects belong in the caches."""
        if self._namespaces and namespace not in self._namespaces:
            return False
        return self._shard is None or self._shard.get("", namespace) is not None

    def covers(self, namespace: str) -> bool:
        """Whether every cache holds all of a namespace, so that what is missing does not exist."""
        return self.follows(namespace) and namespace not in self._joining

    def add(
        self,
        resource: Resource,
        view: type[T],
        *,
        selector: str = "",
        label: str = "",
        metadata_only: bool = False,
    ) -> Informer[T]:
        """A new cache. Call it before `run`."""
        label = label or resource.plural
        informer = Informer(resource, view, self, selector if _LABEL_KEY.fullmatch(selector) else "")
        self._caches.append(informer)
        self._labels.append(label)
        metrics.CACHED_OBJECTS.labels(label).set_function(informer.__len__)
        metrics.CONFLICTS.labels(resource.plural)
        scopes = self._namespaces or ("",)
        feeds = [
            self._feed(informer, resource, view, label, scope, selector, metadata_only) for scope in scopes
        ]
        self._feeds += feeds
        _report_contact(label, feeds)
        return informer

    async def run(self) -> None:
        """Runs until it is cancelled, and raises if a watcher's thread dies."""
        crashed: asyncio.Future[None] = self._loop.create_future()

        def run_thread(watcher: Watcher[Any]) -> None:
            try:
                watcher.run()
            except Exception as error:
                self._post(lambda error: None if crashed.done() else crashed.set_exception(error), error)

        async def start() -> None:
            for feed in self._shard_feeds:
                threading.Thread(target=run_thread, args=(feed.watcher,), daemon=True).start()
                await feed.listed.wait()
            if self._shard is not None:
                self._shard.listen(self._shard_changed)
            for feed in self._feeds:
                threading.Thread(target=run_thread, args=(feed.watcher,), daemon=True).start()

        starting = asyncio.create_task(start())
        try:
            await crashed
        finally:
            starting.cancel()
            for feed in self._shard_feeds + self._feeds:
                feed.watcher.stop()
            # A cache that has been given up must not pass for a silent one.
            for label in self._labels:
                metrics.WATCH_CONTACT.remove(label)
                metrics.CACHED_OBJECTS.remove(label)

    def _shard_changed(self, old: Object | None, new: Object | None) -> None:
        if old and not new:
            # All kinds go in one step, so that no reconcile sees a DC without its RCs.
            self._joining.pop(old.metadata.name, None)
            for cache in self._caches:
                cache.evict(old.metadata.name)
        elif new and not old:
            self._joining[new.metadata.name] = time.monotonic()
            if self._relist_timer is None:
                self._relist_timer = self._loop.call_later(JOIN_DELAY_SECONDS, self._relist)

    def _relist(self) -> None:
        self._relist_timer = None
        for feed in self._feeds:
            feed.watcher.relist()

    def _admit(self) -> None:
        """Start on the namespaces that every cache now holds. Sooner, a running hook would look deleted."""
        complete_at = self._complete_at()
        everywhere = complete_at.get("", NEVER)
        ready = {name for name, at in self._joining.items() if at < complete_at.get(name, everywhere)}
        self._joining = {name: at for name, at in self._joining.items() if name not in ready}
        # Until then no queue runs, so no reconcile has passed these namespaces over.
        if ready and self.synced.is_set():
            for cache in self._caches:
                cache.announce(ready)

    def _note_synced(self) -> None:
        """Every first list is in or forbidden, and there is at least one whole namespace to serve."""
        answered = all(feed.listed.is_set() or feed.was_forbidden for feed in self._feeds)
        if answered and any(at > NEVER for at in self._complete_at().values()):
            self.synced.set()

    def _complete_at(self) -> dict[str, float]:
        """The oldest `listed_at` in each watched namespace; "" is the whole cluster."""
        oldest: dict[str, float] = {}
        for feed in self._feeds:
            oldest[feed.namespace] = min(feed.listed_at, oldest.get(feed.namespace, feed.listed_at))
        return oldest

    def _feed(
        self,
        store: Store[T],
        resource: Resource,
        view: type[T],
        label: str,
        namespace: str,
        selector: str,
        metadata_only: bool = False,
    ) -> _Feed:
        # Asked on the thread, to spare memory, and again on the loop, where the shard may have changed.
        def keep(obj: T) -> bool:
            return not obj.metadata.namespace or self.follows(obj.metadata.namespace)

        def take_list(objects: list[T], version: int, asked_at: float) -> None:
            store.listed(namespace, list(filter(keep, objects)), version)
            feed.listed_at = asked_at
            feed.listed.set()
            self._admit()
            self._note_synced()

        def take_event(obj: T, deleted: bool) -> None:
            if keep(obj):
                store.watched(namespace, obj, deleted=deleted)

        def take_refusal() -> None:
            if not feed.was_forbidden:
                feed.was_forbidden = True
                self._note_synced()

        source = Subscription(
            connection=self._connection,
            resource=resource,
            view=view,
            label=label,
            namespace=namespace,
            selector=selector,
            timeout_seconds=self._timeout_seconds,
            keep=keep,
            on_list=partial(self._post, take_list),
            on_event=partial(self._post, take_event),
            on_forbidden=partial(self._post, take_refusal),
            metadata_only=metadata_only,
        )
        feed = _Feed(Watcher(source), namespace, asyncio.Event())
        return feed

    def _post(self, callback: Callable[..., object], *args: object) -> None:
        try:
            self._loop.call_soon_threadsafe(callback, *args)
        except RuntimeError:
            # The loop has closed, so the process is on its way out.
            return
