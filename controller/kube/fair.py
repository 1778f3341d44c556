"""Shares a limited number of places between tenants. A tenant is a namespace.

A lone tenant gets every place. A place that comes free goes to the waiting tenant that holds the fewest.
And since places may be held for long, a tenant that holds none gets a spare one at once: with 8 places and
8 spares, A hangs on 8, B starts on a spare, and only a tenth tenant would have to wait.
"""

import asyncio
import contextlib
from collections import Counter, deque
from collections.abc import AsyncIterator, Callable
from typing import Generic, TypeVar

T = TypeVar("T")

Admits = Callable[[str, int, bool], bool]
"""Takes a tenant, the places that it holds, and whether its next item is urgent. False passes it over."""


class Turns(Generic[T]):
    """Who is next. It never waits; `Slots` and the work queue do."""

    def __init__(self, places: int, spares: int | None = None) -> None:
        """By default there are as many spares as places."""
        self.places = places
        self.spares = places if spares is None else spares
        # In the order of their turns. Each has its urgent items, and then the others.
        self._waiting: dict[str, tuple[deque[T], deque[T]]] = {}
        self._held: Counter[str] = Counter()
        self._taken = 0
        self._length = 0

    def __len__(self) -> int:
        return self._length

    def waiting(self, tenant: str) -> int:
        return sum(map(len, self._waiting.get(tenant, ())))

    def put(self, tenant: str, item: T, *, urgent: bool = False) -> None:
        """An `urgent` item goes before the other items of its own tenant, and before nobody else's."""
        self._waiting.setdefault(tenant, (deque(), deque()))[not urgent].append(item)
        self._length += 1

    def hurry(self, tenant: str, item: T) -> None:
        """Make urgent an item that was put as not urgent."""
        urgent, others = self._waiting[tenant]
        others.remove(item)
        urgent.append(item)

    def take(self, admits: Admits | None = None) -> tuple[str, T] | None:
        """The next item that may start, with its tenant, who then holds a place until `release`."""
        tenant = self._next_tenant(admits)
        if tenant is None:
            return None
        urgent, others = lanes = self._waiting.pop(tenant)
        item = (urgent or others).popleft()
        if urgent or others:
            self._waiting[tenant] = lanes
        self._length -= 1
        self._taken += 1
        self._held[tenant] += 1
        return tenant, item

    def release(self, tenant: str) -> None:
        self._taken -= 1
        self._held[tenant] -= 1
        if not self._held[tenant]:
            del self._held[tenant]

    def _next_tenant(self, admits: Admits | None) -> str | None:
        if self._taken >= self.places + self.spares:
            return None
        # Few tenants can hold a place at once, so the search is short, however many are waiting.
        holders = []
        for tenant, (urgent, _) in self._waiting.items():
            if tenant in self._held and self._taken >= self.places:
                continue
            if admits is None or admits(tenant, self._held[tenant], bool(urgent)):
                if tenant not in self._held:
                    return tenant
                holders.append(tenant)
        return min(holders, key=self._held.__getitem__, default=None)


class Slots:
    """A semaphore that is fair by tenant."""

    def __init__(self, places: int, spares: int | None = None) -> None:
        self._turns: Turns[asyncio.Future[None]] = Turns(places, spares)

    @contextlib.asynccontextmanager
    async def held_by(self, tenant: str, *, urgent: bool = False) -> AsyncIterator[None]:
        turn: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._turns.put(tenant, turn, urgent=urgent)
        self._hand_out()
        try:
            await turn
            yield
        finally:
            if not turn.cancelled():
                self._turns.release(tenant)
                self._hand_out()

    def _hand_out(self) -> None:
        while taken := self._turns.take():
            tenant, turn = taken
            if turn.cancelled():
                self._turns.release(tenant)
            else:
                turn.set_result(None)
