"""The rows of all apps. A row is worked out again only when something that it shows has changed."""

import asyncio

from apis.core import Service
from apis.route import Route
from controller.kube.store import Key, key_of
from controller.summary.observation import Observation
from controller.summary.routes import RouteIndex
from rollkeeper.console import apps
from rollkeeper.console.apps import AppRow
from rollkeeper.console.mirror import Mirror, config_of
from rollkeeper.rollouts import reading

# Between two turns of the event loop, so that a first list of thousands does not hold other pages up.
ROWS_AT_ONCE = 50


class Board:
    def __init__(self, mirror: Mirror) -> None:
        self._mirror = mirror
        self._rows: dict[Key, AppRow] = {}
        self._stale: set[Key] = set()
        self._hidden: set[str] = set()
        """The namespaces whose RCs may not be listed, as the rows know it."""
        self._refreshing = asyncio.Lock()
        self._route_indexes: dict[str, RouteIndex] = {}
        self._configs = mirror.configs.index(lambda config: [config.metadata.namespace])
        self._routes = mirror.routes.index(lambda route: [route.metadata.namespace])
        self._services = mirror.services.index(lambda service: [service.metadata.namespace])
        mirror.configs.listen(lambda *both: self._stale.update(key_of(each) for each in both if each))
        mirror.revisions.listen(lambda *both: self._stale.update(config_of(each) for each in both if each))
        mirror.routes.listen(self._rerouted)
        mirror.services.listen(self._rerouted)

    async def rows(self) -> list[AppRow]:
        async with self._refreshing:
            if self._hidden != self._mirror.revisions.forbidden:
                self._hidden = set(self._mirror.revisions.forbidden)
                self._stale.update(self._rows)
            for count, key in enumerate(list(self._stale), 1):
                self._stale.discard(key)
                self._refresh(key)
                if not count % ROWS_AT_ONCE:
                    await asyncio.sleep(0)
        return list(self._rows.values())

    def routes_to(self, seen: Observation) -> tuple[Route, ...]:
        namespace = seen.stored.metadata.namespace
        if not self._routes.count(namespace):
            return ()
        if namespace not in self._route_indexes:
            self._route_indexes[namespace] = RouteIndex(
                self._routes.get(namespace), self._services.get(namespace)
            )
        return self._route_indexes[namespace].reaching(seen)

    def _refresh(self, key: Key) -> None:
        self._rows.pop(key, None)
        if stored := self._mirror.configs.get(*key):
            revisions = reading.owned(stored, self._mirror.revisions_by_config.get(key))
            routes = self.routes_to(Observation(stored, revisions))
            self._rows[key] = apps.row(
                Observation(stored, revisions, routes=routes), has_revisions=not self._hidden & {"", key[0]}
            )

    def _rerouted(self, *both: Route | Service | None) -> None:
        for namespace in {each.metadata.namespace for each in both if each}:
            # Without an index, no row of the namespace has a Route yet, or all are stale already.
            had_routes = self._route_indexes.pop(namespace, None) is not None
            if had_routes or self._routes.count(namespace):
                self._stale.update(self._configs.keys(namespace))
