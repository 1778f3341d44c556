"""Which projects a user sees: the namespaces that the user may `get`.

Asking that for every namespace would take seconds in a large cluster. So a cache of RoleBindings gives the
candidates, and the API server has the last word on each. A stale cache can hide a project, never show one.
"""

import asyncio
import contextlib
from collections.abc import Callable, Iterable, Iterator

from apis.meta import Object
from controller.gateway.calls import Target
from controller.gateway.identity import User
from controller.gateway.project import rules
from controller.gateway.refusals import Refusal
from controller.gateway.upstream import Upstream
from controller.kube.informer import Informers
from controller.kube.resources import NAMESPACES, ROLE_BINDINGS

REVIEWS_AT_ONCE = 32
_SYNC_SECONDS = 5
_WATCH_SECONDS = 45


class Visibility:
    def __init__(self, upstream: Upstream) -> None:
        self._upstream = upstream
        self._informers = Informers(
            upstream.client, namespaces=(), shard_selector="", timeout_seconds=_WATCH_SECONDS
        )
        self._listeners: set[Callable[[str], None]] = set()
        bindings = self._informers.add(ROLE_BINDINGS, rules.RoleBinding)
        self._by_subject = bindings.index(rules.bound)
        bindings.listen(self._changed)
        self._informers.add(NAMESPACES, Object).listen(self._changed)

    async def run(self) -> None:
        await self._informers.run()

    async def sees(self, user: User, name: str) -> bool:
        """With no name, whether the user sees every project."""
        return await self._upstream.allows(user, "get", Target("", NAMESPACES.plural, name, name))

    async def among(self, user: User, names: Iterable[str]) -> set[str]:
        if await self.sees(user, ""):
            return set(names)
        await self._synced()
        unasked, seen = list(self.candidates(user).intersection(names)), set()

        async def ask() -> None:
            while unasked:
                if await self.sees(user, name := unasked.pop()):
                    seen.add(name)

        try:
            await asyncio.gather(*(ask() for _ in unasked[:REVIEWS_AT_ONCE]))
        finally:
            unasked.clear()
        return seen

    def candidates(self, user: User) -> set[str]:
        return {key[0] for identity in rules.identities(user) for key in self._by_subject.keys(identity)}

    @contextlib.contextmanager
    def listening(self, listener: Callable[[str], None]) -> Iterator[None]:
        """It is called with the name of each namespace that changes, or whose bindings do."""
        self._listeners.add(listener)
        try:
            yield
        finally:
            self._listeners.remove(listener)

    def _changed(self, old: Object | None, new: Object | None) -> None:
        if obj := new or old:
            for listener in self._listeners:
                listener(obj.metadata.namespace or obj.metadata.name)

    async def _synced(self) -> None:
        try:
            await asyncio.wait_for(self._informers.synced.wait(), _SYNC_SECONDS)
        except TimeoutError:
            raise Refusal(
                503, "the gateway has not read the RoleBindings yet; try again, or check its log and rights"
            ) from None
