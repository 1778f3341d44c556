"""How many requests a registry host gets at once, and whose.

A request takes a place of its namespace, which its repositories share, and then one of the host, which
namespaces share. So 48 tags on a repository that hangs hold 16 places. Another repository of that namespace
starts on one of its spares, and another namespace on one of the host's remaining places or spares.
"""

import contextlib
from collections.abc import AsyncIterator
from weakref import WeakValueDictionary

from controller.images.repository import Repository
from controller.kube.fair import Slots

PER_NAMESPACE = 16
SPARES_PER_NAMESPACE = 8
SHARED = 32


class Places:
    def __init__(self) -> None:
        self._own: WeakValueDictionary[tuple[str, str], Slots] = WeakValueDictionary()
        self._shared: WeakValueDictionary[str, Slots] = WeakValueDictionary()

    @contextlib.asynccontextmanager
    async def held_by(
        self, namespace: str, repository: Repository, *, first: bool = False
    ) -> AsyncIterator[None]:
        """`first` goes before what else the namespace has waiting for that repository."""
        if (own := self._own.get((repository.host, namespace))) is None:
            own = self._own[repository.host, namespace] = Slots(PER_NAMESPACE, SPARES_PER_NAMESPACE)
        if (shared := self._shared.get(repository.host)) is None:
            shared = self._shared[repository.host] = Slots(SHARED)
        async with own.held_by(repository.path, urgent=first), shared.held_by(namespace, urgent=first):
            yield
