"""The ConfigMaps and Secrets that DCs track. Only their metadata is watched and cached.

Content is read to compare or copy it, and is dropped again at once.
"""

from collections.abc import Callable, Iterable
from functools import partial

import msgspec
from cachetools import LRUCache

from apis import configsources, names
from apis.configsources import ConfigSource, SourceRef
from apis.meta import Object
from controller.kube import resources
from controller.kube.client import Client
from controller.kube.errors import Conflict
from controller.kube.informer import Informer, Informers
from controller.kube.store import Key
from strategies.steps import Copy
from triggers import tracking
from triggers.tracking import Differences, Pair

MAX_COMPARISONS = 20_000
_RESOURCES = {configsources.CONFIG_MAP: resources.CONFIG_MAPS, configsources.SECRET: resources.SECRETS}


class _Whole(Object, frozen=True):
    data: dict[str, str | None] | None = None
    binary_data: dict[str, str | None] | None = None

    @property
    def content(self) -> set[tuple[str, bool, str | None]]:
        parts = ((False, self.data), (True, self.binary_data))
        return {(key, is_binary, value) for is_binary, part in parts for key, value in (part or {}).items()}


class SourceCaches:
    def __init__(self, informers: Informers, enqueue: Callable[[Key], None]) -> None:
        self._enqueue = enqueue
        self.by_kind = {
            kind: informers.add(resource, ConfigSource, label=f"tracked{resource.plural}", metadata_only=True)
            for kind, resource in _RESOURCES.items()
        }
        self._copies = {kind: cache.index(_config_of_copy) for kind, cache in self.by_kind.items()}
        self._wanted: dict[Key, set[SourceRef]] = {}
        self._readers: dict[tuple[str, SourceRef], set[Key]] = {}
        self._compared: LRUCache[tuple[str, Pair], tuple[str, ...]] = LRUCache(MAX_COMPARISONS)
        for kind, cache in self.by_kind.items():
            cache.listen(partial(self._changed, kind))

    def of(self, key: Key, wanted: Iterable[SourceRef]) -> dict[SourceRef, ConfigSource]:
        """Those `wanted` that exist, and the DC's copies. From now on a change of any queues that DC."""
        namespace, refs = key[0], set(wanted)
        for ref in self._wanted.pop(key, set()) - refs:
            self._readers[namespace, ref].discard(key)
            if not self._readers[namespace, ref]:
                del self._readers[namespace, ref]
        if refs:
            self._wanted[key] = refs
        found = {}
        for ref in refs:
            self._readers.setdefault((namespace, ref), set()).add(key)
            if source := self.by_kind[ref.kind].get(namespace, ref.name):
                found[ref] = source
        for kind, index in self._copies.items():
            found |= {SourceRef(kind, copy.metadata.name): copy for copy in index.get(key)}
        return found

    async def reread(self, client: Client, namespace: str, refs: Iterable[SourceRef]) -> None:
        for ref in refs:
            await self.by_kind[ref.kind].reread(client, namespace, ref.name)

    async def compare(self, client: Client, namespace: str, pairs: Iterable[Pair]) -> Differences:
        """A pair whose first object has changed gets no answer. The cache has its new version by then."""
        found: dict[Pair, tuple[str, ...] | None] = {}
        for pair in pairs:
            if (namespace, pair) in self._compared:
                found[pair] = self._compared[namespace, pair]
                continue
            cache = self.by_kind[pair.kind]
            one, other = [await _read(client, cache, namespace, name) for name in (pair.name, pair.other)]
            if not (one and other):
                found[pair] = None
            elif pair.version == tracking.version_of(ConfigSource(one.metadata)):
                keys = tuple(sorted({key for key, _, _ in one.content ^ other.content}))
                found[pair] = self._compared[namespace, pair] = keys
        return found

    def _changed(self, kind: str, old: ConfigSource | None, new: ConfigSource | None) -> None:
        if source := new or old:
            meta = source.metadata
            for key in (
                *self._readers.get((meta.namespace, SourceRef(kind, meta.name)), ()),
                *_config_of_copy(source),
            ):
                self._enqueue(key)


async def copy(client: Client, cache: Informer[ConfigSource], request: Copy) -> None:
    """A Secret's copy is Opaque, since its pods cannot tell and other controllers act on the other types."""
    meta = request.original.metadata
    whole = await _read(client, cache, meta.namespace, meta.name)
    if whole is None or (whole.metadata.uid, whole.metadata.resource_version) != (
        meta.uid,
        meta.resource_version,
    ):
        raise Conflict(409, f"{cache.resource.kind} {meta.name} has changed")
    body = msgspec.to_builtins(_Whole(data=whole.data, binary_data=whole.binary_data))
    await cache.create(client, meta.namespace, body | {"metadata": request.metadata, "immutable": True})


async def _read(client: Client, cache: Informer[ConfigSource], namespace: str, name: str) -> _Whole | None:
    cached = cache.get(namespace, name)
    whole = await client.get(cache.resource, namespace, name, _Whole)
    if whole:
        cache.take(ConfigSource(whole.metadata))
    elif cached:
        cache.forget(cached)
    return whole


def _config_of_copy(source: ConfigSource) -> list[Key]:
    name = source.metadata.labels.get(names.COPY_FOR)
    return [(source.metadata.namespace, name)] if name else []
