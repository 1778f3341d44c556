"""Which ReleaseRules apply to a workload: those of its namespace, and those that reach it from ours."""

import asyncio
from collections.abc import Callable, Mapping

import structlog

from apis import releaserule, selectors
from apis.meta import Object
from apis.releaserule import Rule, StoredRule
from controller.kube import resources
from controller.kube.client import Client
from controller.kube.errors import ApiError
from controller.kube.informer import Informer

log = structlog.get_logger()

RELABEL_SECONDS = 10


class Rulebook:
    def __init__(
        self,
        client: Client,
        rules: Informer[StoredRule],
        home_rules: Informer[StoredRule],
        home: str,
        *,
        may_list_namespaces: bool = True,
    ) -> None:
        """`home_rules` holds those of `home`, the controller's namespace. It may be `rules` itself."""
        self.home = home
        self.rules = rules
        self.home_rules = home_rules
        self._client = client
        self._may_list_namespaces = may_list_namespaces
        self._local = rules.index(lambda stored: [] if self._reaches(stored) else [stored.metadata.namespace])
        self._reaching = home_rules.index(lambda stored: [home] if self._reaches(stored) else [])
        self._listeners: list[Callable[[str], None]] = []
        # Read only once a rule selects by them, so that no other cluster pays for a cache of namespaces.
        self._namespace_labels: dict[str, dict[str, str]] = {}
        for cache in {rules, home_rules}:
            cache.listen(self._rule_changed)

    def listen(self, listener: Callable[[str], None]) -> None:
        """Call `listener` with a namespace whose rules have changed, or with "" for every namespace."""
        self._listeners.append(listener)

    async def applying(self, namespace: str, labels: Mapping[str, str]) -> tuple[Rule, ...]:
        if not (self._local.count(namespace) or self._reaching.count(self.home)):
            return ()
        if namespace not in self._namespace_labels and self._selects_namespaces():
            self._namespace_labels[namespace] = await self._labels_of(namespace)
        stored = (*self._local.get(namespace), *self._reaching.get(self.home))
        around = self._namespace_labels.get(namespace, {})
        found = (
            rule
            for rule in (releaserule.read(each, self.home) for each in stored)
            if rule.selects(labels) and selectors.selects(rule.namespace_selector or {}, around)
        )
        return tuple(sorted(found, key=lambda rule: rule.name))

    async def follow_labels(self) -> None:
        while True:
            await asyncio.sleep(RELABEL_SECONDS)
            try:
                await self._refresh_labels()
            except ApiError as error:
                log.warning("namespace labels will be read again", cause=error.message)

    async def _refresh_labels(self) -> None:
        if not self._selects_namespaces():
            self._namespace_labels.clear()
        if not (known := dict(self._namespace_labels)):
            return
        if self._may_list_namespaces:
            listed = await self._client.list_all(resources.NAMESPACES, "", Object)
            live = {found.metadata.name: found.metadata.labels for found in listed}
        else:
            live = {name: await self._labels_of(name) for name in known}
        for name, labels in known.items():
            if live.get(name) != labels:
                del self._namespace_labels[name]
                self._tell(name)

    async def _labels_of(self, namespace: str) -> dict[str, str]:
        found = await self._client.get(resources.NAMESPACES, "", namespace, Object)
        return found.metadata.labels if found else {}

    def _selects_namespaces(self) -> bool:
        return any(
            releaserule.read(each, self.home).namespace_selector for each in self._reaching.get(self.home)
        )

    def _reaches(self, stored: StoredRule) -> bool:
        return releaserule.read(stored, self.home).namespace_selector is not None

    def _rule_changed(self, old: StoredRule | None, new: StoredRule | None) -> None:
        if old and new and (old.spec, old.status) == (new.spec, new.status):
            return
        versions = [stored for stored in (old, new) if stored]
        if any(map(self._reaches, versions)):
            self._namespace_labels.clear()
            self._tell("")
        else:
            self._tell(versions[0].metadata.namespace)

    def _tell(self, namespace: str) -> None:
        for listener in self._listeners:
            listener(namespace)
