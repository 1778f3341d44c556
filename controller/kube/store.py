"""The cache of one kind of object. It takes watch events and our own reads and writes, and never goes back.

Everything here runs on the event loop.
"""

from collections.abc import Callable, Container, Hashable, Iterable, Iterator
from typing import Generic, TypeVar

import structlog

from apis.meta import Object

T = TypeVar("T", bound=Object)
Key = tuple[str, str]
"""Namespace and name."""

log = structlog.get_logger()


def key_of(obj: Object) -> Key:
    return obj.metadata.namespace, obj.metadata.name


def _version(obj: Object) -> int:
    return int(obj.metadata.resource_version or 0)


class Index(Generic[T]):
    """Objects by values computed from them."""

    def __init__(self, values: Callable[[T], Iterable[Hashable]], objects: dict[Key, T]) -> None:
        self._values = values
        self._objects = objects
        self._keys: dict[Hashable, dict[Key, None]] = {}

    def keys(self, value: Hashable) -> list[Key]:
        return list(self._keys.get(value, ()))

    def get(self, value: Hashable) -> list[T]:
        return [self._objects[key] for key in self._keys.get(value, ())]

    def count(self, value: Hashable) -> int:
        return len(self._keys.get(value, ()))

    def update(self, key: Key, old: T | None, new: T | None) -> None:
        before, after = self._values_of(old), self._values_of(new)
        for value in before - after:
            self._keys[value].pop(key, None)
            if not self._keys[value]:
                del self._keys[value]
        for value in after - before:
            self._keys.setdefault(value, {})[key] = None

    def _values_of(self, obj: T | None) -> set[Hashable]:
        try:
            return set(self._values(obj)) if obj else set()
        except Exception:
            _log_fault(obj)
            return set()


class Store(Generic[T]):
    def __init__(self) -> None:
        self._objects: dict[Key, T] = {}
        self._indexes: list[Index[T]] = []
        self._listeners: list[Callable[[T | None, T | None], None]] = []
        # How far each watch has come, by its namespace ("" for the whole cluster).
        self._watched: dict[str, int] = {}
        # UIDs that we know to be gone while the watch may still report their past.
        self._gone: dict[Key, str] = {}

    def __len__(self) -> int:
        return len(self._objects)

    def __iter__(self) -> Iterator[T]:
        return iter(list(self._objects.values()))

    def get(self, namespace: str, name: str) -> T | None:
        return self._objects.get((namespace, name))

    def index(self, values: Callable[[T], Iterable[Hashable]]) -> Index[T]:
        index = Index(values, self._objects)
        for key, obj in self._objects.items():
            index.update(key, None, obj)
        self._indexes.append(index)
        return index

    def listen(self, listener: Callable[[T | None, T | None], None]) -> None:
        """Call `listener(old, new)` after each change. Deletions during a gap are reported by the relist."""
        self._listeners.append(listener)

    def watched(self, scope: str, obj: T, *, deleted: bool = False) -> None:
        """Take an event from the watch on the namespace `scope`."""
        key = key_of(obj)
        self._watched[scope] = _version(obj)
        if self._gone.get(key) == obj.metadata.uid:
            if deleted:
                del self._gone[key]
            return
        cached = self._objects.get(key)
        if deleted:
            if cached and _version(cached) <= _version(obj):
                self._set(key, None)
        elif cached is None or _version(cached) < _version(obj):
            self._set(key, obj)

    def listed(self, scope: str, objects: list[T], resource_version: int) -> None:
        """Swap in a whole list, but keep what we have written since it was taken."""
        # Versions go back only when etcd is restored; nothing that we hold counts then.
        restored = resource_version < self._watched.get(scope, 0)
        self._watched[scope] = resource_version
        fresh = {key_of(obj): obj for obj in objects}
        for key, uid in list(self._gone.items()):
            if scope in ("", key[0]):
                if key in fresh and fresh[key].metadata.uid == uid and not restored:
                    del fresh[key]
                else:
                    del self._gone[key]
        for key in {key: None for key in self._objects if scope in ("", key[0])} | fresh:
            cached, new = self._objects.get(key), fresh.get(key)
            if cached and new and _version(cached) == _version(new):
                continue
            if cached is None or restored or _version(cached) <= resource_version:
                self._set(key, new)

    def put(self, obj: T) -> None:
        """Take the answer to one of our own reads or writes."""
        key = key_of(obj)
        if self._gone.get(key) == obj.metadata.uid:
            return
        if cached := self._objects.get(key):
            # An equal version counts: removing a last finalizer answers with the change but stores nothing.
            if _version(obj) >= _version(cached) and obj != cached:
                self._set(key, obj)
        elif _version(obj) > self._watched.get(key[0], self._watched.get("", 0)):
            # Otherwise the watch has passed this version, so the object has been deleted since.
            self._set(key, obj)

    def forget(self, obj: T) -> None:
        """Drop an object that the server no longer has."""
        key = key_of(obj)
        cached = self._objects.get(key)
        if cached and cached.metadata.uid == obj.metadata.uid:
            self._gone[key] = obj.metadata.uid
            self._set(key, None)

    def evict(self, namespace: str) -> None:
        """Drop a namespace that we no longer follow."""
        self._gone = {key: uid for key, uid in self._gone.items() if key[0] != namespace}
        for key in [key for key in self._objects if key[0] == namespace]:
            self._set(key, None)

    def announce(self, namespaces: Container[str]) -> None:
        """Tell the listeners of every object in these namespaces, as a change that changes nothing."""
        for obj in self:
            if obj.metadata.namespace in namespaces:
                self._tell(obj, obj)

    def _set(self, key: Key, new: T | None) -> None:
        old = self._objects.get(key)
        if new is None:
            del self._objects[key]
        else:
            self._objects[key] = new
        for index in self._indexes:
            index.update(key, old, new)
        self._tell(old, new)

    def _tell(self, old: T | None, new: T | None) -> None:
        for listener in self._listeners:
            try:
                listener(old, new)
            except Exception:
                _log_fault(new or old)


def _log_fault(obj: Object | None) -> None:
    """A bug that one tenant's object sets off must not keep the rest of a list from the cache."""
    log.exception(
        "an object could not be indexed", view=type(obj).__name__, name=obj and "/".join(key_of(obj))
    )
