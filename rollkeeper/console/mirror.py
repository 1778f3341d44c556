"""The console's copy of the cluster, which watches keep current, and how far it can be trusted."""

import asyncio
import contextlib
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, Generic, TypeVar

from apis import names
from apis.core import Revision, Service
from apis.deploymentconfig import StoredConfig
from apis.imagestream import ImageStream
from apis.meta import Object
from apis.route import Route
from controller.kube.client import Client
from controller.kube.errors import ApiError, NotFound
from controller.kube.resources import CONFIGS, REVISIONS, ROUTES, SERVICES, STREAMS, Resource
from controller.kube.store import Key, Store
from controller.kube.watcher import Subscription, Watcher
from triggers import shortnames, tags

T = TypeVar("T", bound=Object)

PROBE_SECONDS = 2
PROBE_TIMEOUT_SECONDS = 5
WATCH_SECONDS = 120


class Watched(Store[T], Generic[T]):
    """One kind of object. Unlike the controller's caches, it works on with whatever rights it has."""

    def __init__(self, resource: Resource, view: type[T], selector: str = "") -> None:
        super().__init__()
        self.resource = resource
        self.view = view
        self.selector = selector
        self.answered: set[str] = set()
        """The namespaces whose first list has come or been refused; "" is the whole cluster."""
        self.forbidden: set[str] = set()


class Mirror:
    def __init__(self, client: Client, namespaces: tuple[str, ...]) -> None:
        """No `namespaces` means all."""
        self.namespaces = namespaces
        self.configs = Watched(CONFIGS, StoredConfig)
        self.revisions = Watched(REVISIONS, Revision, names.CONFIG_NAME)
        self.streams = Watched(STREAMS, ImageStream)
        self.routes = Watched(replace(ROUTES, may_be_absent=True), Route)
        self.services = Watched(SERVICES, Service)
        self.revisions_by_config = self.revisions.index(lambda revision: [config_of(revision)])
        self.followers_by_stream = self.configs.index(_streams_of)
        self.outage = ""
        """Why the cluster cannot be read now."""
        self.outage_since = 0.0
        self.news = asyncio.Event()
        """Set at the next change of anything, and then replaced."""
        self._client = client
        self._loop = asyncio.get_running_loop()
        self._watchers: dict[tuple[str, str], Watcher[Any]] = {}
        self._crashed: asyncio.Future[None] = self._loop.create_future()
        for cache in (self.configs, self.revisions, self.streams, self.routes, self.services):
            cache.listen(lambda *_: self.announce())
        # A cluster without Routes need not pay for a watch of its Services.
        self.routes.listen(lambda *_: self._follow(self.services))

    @property
    def loaded(self) -> bool:
        scopes = len(self.namespaces) or 1
        return all(len(cache.answered) == scopes for cache in (self.configs, self.revisions, self.streams))

    def covers(self, namespace: str) -> bool:
        return not self.namespaces or namespace in self.namespaces

    def announce(self) -> None:
        news, self.news = self.news, asyncio.Event()
        news.set()

    async def run(self) -> None:
        """Runs until it is cancelled, and raises if a watcher's thread dies."""
        for cache in (self.configs, self.revisions, self.streams, self.routes):
            self._follow(cache)
        try:
            while not (await asyncio.wait([self._crashed], timeout=PROBE_SECONDS))[0]:
                self._note(await probe(self._client))
            await self._crashed
        finally:
            for watcher in self._watchers.values():
                watcher.stop()

    def _note(self, outage: str) -> None:
        if outage == self.outage:
            return
        if not self.outage:
            self.outage_since = time.time()
        elif not outage:
            # A watch whose connection died quietly, as when a laptop sleeps, would go on waiting.
            for watcher in self._watchers.values():
                watcher.relist()
        self.outage = outage
        self.announce()

    def _follow(self, cache: Watched[Any]) -> None:
        for scope in self.namespaces or ("",):
            if (key := (cache.resource.plural, scope)) not in self._watchers:
                self._watchers[key] = self._watcher(cache, scope)
                threading.Thread(target=self._watch, args=(self._watchers[key],), daemon=True).start()

    def _watcher(self, cache: Watched[T], scope: str) -> Watcher[T]:
        may_list = False

        def take_list(objects: list[T], version: int, _: float) -> None:
            nonlocal may_list
            may_list = True
            cache.listed(scope, objects, version)
            settle(forbidden=False)

        def take_refusal() -> None:
            nonlocal may_list
            if may_list:
                # It was the watch. For someone who may only list, listing again and again does the job.
                may_list = False
                watcher.relist()
            else:
                cache.listed(scope, [], 0)
                settle(forbidden=True)

        def settle(*, forbidden: bool) -> None:
            if scope not in cache.answered or forbidden != (scope in cache.forbidden):
                cache.answered.add(scope)
                (cache.forbidden.add if forbidden else cache.forbidden.discard)(scope)
                self.announce()

        watcher = Watcher(
            Subscription(
                connection=self._client.connection,
                resource=cache.resource,
                view=cache.view,
                label=cache.resource.plural,
                namespace=scope,
                selector=cache.selector,
                timeout_seconds=WATCH_SECONDS,
                keep=lambda _: True,
                on_list=partial(self._post, take_list),
                on_event=partial(self._post, lambda obj, gone: cache.watched(scope, obj, deleted=gone)),
                on_forbidden=partial(self._post, take_refusal),
            )
        )
        return watcher

    def _watch(self, watcher: Watcher[Any]) -> None:
        try:
            watcher.run()
        except Exception as error:
            self._post(self._crash, error)

    def _crash(self, error: Exception) -> None:
        if not self._crashed.done():
            self._crashed.set_exception(error)

    def _post(self, callback: Callable[..., object], *args: object) -> None:
        # A closed loop means that the process is on its way out.
        with contextlib.suppress(RuntimeError):
            self._loop.call_soon_threadsafe(callback, *args)


async def probe(client: Client) -> str:
    """Why DCs cannot be read at all, with the fix; or ""."""
    try:
        async with asyncio.timeout(PROBE_TIMEOUT_SECONDS):
            await client.request("GET", f"/apis/{CONFIGS.api_version}")
    except TimeoutError:
        return f"no answer from {client.connection.host} within {PROBE_TIMEOUT_SECONDS}s"
    except NotFound:
        return "Rollkeeper's CRDs are not in this cluster; install Rollkeeper, or check --context"
    except ApiError as error:
        return error.message + ("; log in to the cluster again" if error.status == 401 else "")
    return ""


def config_of(revision: Revision) -> Key:
    return revision.metadata.namespace, revision.metadata.labels.get(names.CONFIG_NAME, "")


def _streams_of(config: StoredConfig) -> set[Key]:
    return {(tag.namespace, tag.stream) for tag in (*tags.followed(config)[0], *shortnames.mentioned(config))}
