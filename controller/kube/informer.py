"""Caches that the watchers keep current, and the set of them that one process runs."""

import asyncio
import threading
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import msgspec

from apis.meta import Json, Object
from controller.kube import metrics, resources
from controller.kube.client import Client
from controller.kube.errors import NotFound
from controller.kube.resources import Resource
from controller.kube.store import Store
from controller.kube.watcher import Source, Watcher

T = TypeVar("T", bound=Object)


class Informer(Store[T]):
    """A store with calls to the server whose answers it takes in, so that we read our own writes."""

    def __init__(self, resource: Resource, view: type[T], covers: Callable[[str], bool]) -> None:
        super().__init__()
        self.resource = resource
        self.view = view
        self.covers = covers
        """Whether this cache follows a namespace."""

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
        return self.take(msgspec.json.decode(data, type=self.view))

    async def patch(self, client: Client, obj: T, patch: Json | list[Json], subresource: str = "") -> T:
        data = await client.patch(
            self.resource, obj.metadata.namespace, obj.metadata.name, patch, subresource
        )
        return self.take(msgspec.json.decode(data, type=self.view))

    async def delete(self, client: Client, obj: T, *, unchanged: bool = False) -> None:
        """Delete this very object; with `unchanged`, only at this version."""
        meta = obj.metadata
        preconditions = {"uid": meta.uid} | ({"resourceVersion": meta.resource_version} if unchanged else {})
        try:
            data = await client.delete(self.resource, meta.namespace, meta.name, preconditions=preconditions)
        except NotFound:
            data = b"{}"
        # The answer is the object while it lingers, and may be a Status once it is gone.
        if msgspec.json.decode(data, type=Object).metadata.deletion_timestamp:
            self.take(msgspec.json.decode(data, type=self.view))
        else:
            self.forget(obj)

    def take(self, obj: T) -> T:
        if self.covers(obj.metadata.namespace):
            self.put(obj)
        return obj


class Informers:
    """Every cache of the process, limited to its namespaces.

    `namespaces` gives each one a watch of its own, which needs no cluster-wide rights. `shard_selector`
    picks namespaces by label: the watches are then cluster-wide, and other shards' objects are dropped.
    """

    def __init__(
        self, client: Client, *, namespaces: tuple[str, ...], shard_selector: str, timeout_seconds: int
    ) -> None:
        self._connection = client.connection
        self._loop = asyncio.get_running_loop()
        self._namespaces = namespaces
        self._timeout_seconds = timeout_seconds
        self._watchers: list[tuple[Watcher[Any], asyncio.Event]] = []
        self._shard_watchers: list[tuple[Watcher[Any], asyncio.Event]] = []
        self._relist_timer: asyncio.TimerHandle | None = None
        self.synced = asyncio.Event()
        self._shard: Store[Object] | None = None
        if shard_selector:
            self._shard = Store()
            self._shard_watchers.append(
                self._watcher(self._shard, resources.NAMESPACES, Object, "namespaces", "", shard_selector)
            )

    def covers(self, namespace: str) -> bool:
        if self._namespaces and namespace not in self._namespaces:
            return False
        return self._shard is None or self._shard.get("", namespace) is not None

    def add(self, resource: Resource, view: type[T], *, selector: str = "", label: str = "") -> Informer[T]:
        """A new cache. Call it before `run`."""
        label = label or resource.plural
        informer = Informer(resource, view, self.covers)
        metrics.CACHED_OBJECTS.labels(label).set_function(informer.__len__)
        for namespace in self._namespaces or ("",):
            self._watchers.append(self._watcher(informer, resource, view, label, namespace, selector))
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
            for group in (self._shard_watchers, self._watchers):
                for watcher, _ in group:
                    threading.Thread(target=run_thread, args=(watcher,), daemon=True).start()
                for _, listed in group:
                    await listed.wait()
                if group is self._shard_watchers and self._shard is not None:
                    self._shard.listen(self._shard_changed)
            self.synced.set()

        starting = asyncio.create_task(start())
        try:
            await crashed
        finally:
            starting.cancel()
            for watcher, _ in self._shard_watchers + self._watchers:
                watcher.stop()

    def _shard_changed(self, old: Object | None, new: Object | None) -> None:
        if (old is None or new is None) and self._relist_timer is None:
            # Namespaces often come in batches, and a relist is dear.
            self._relist_timer = self._loop.call_later(1, self._relist)

    def _relist(self) -> None:
        self._relist_timer = None
        for watcher, _ in self._watchers:
            watcher.relist()

    def _watcher(
        self, store: Store[T], resource: Resource, view: type[T], label: str, namespace: str, selector: str
    ) -> tuple[Watcher[T], asyncio.Event]:
        listed = asyncio.Event()

        def take_list(objects: list[T], version: int) -> None:
            store.listed(namespace, objects, version)
            listed.set()

        def take_event(obj: T, deleted: bool) -> None:
            store.watched(namespace, obj, deleted=deleted)

        source = Source(
            connection=self._connection,
            resource=resource,
            view=view,
            label=label,
            namespace=namespace,
            selector=selector,
            timeout_seconds=self._timeout_seconds,
            keep=lambda obj: not obj.metadata.namespace or self.covers(obj.metadata.namespace),
            on_list=partial(self._post, take_list),
            on_event=partial(self._post, take_event),
        )
        return Watcher(source), listed

    def _post(self, callback: Callable[..., object], *args: object) -> None:
        try:
            self._loop.call_soon_threadsafe(callback, *args)
        except RuntimeError:
            # The loop has closed, so the process is on its way out.
            return
