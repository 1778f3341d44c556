"""Whose request is being served, and how much each tenant may have open.

The tenant is a context variable, so that code which knows nothing of requests still takes its turn.
"""

from collections import Counter
from collections.abc import Iterator
from contextlib import AsyncExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from controller.gateway.identity import User
from controller.gateway.refusals import Refusal
from controller.kube.fair import Slots

LARGE_AT_ONCE = 8

_large_places = Slots(LARGE_AT_ONCE)


@dataclass
class Visit:
    """One request."""

    tenant: str
    user: User | None = None
    is_heavy: bool = False
    """It has met an object too large to work on in the event loop."""
    is_large: bool = False
    """It has met one so large that few requests may hold theirs decoded at once."""
    until_answered: AsyncExitStack | None = None
    """Where it would keep its place among those few. A stream has none, since it may never end."""

    async def make_room(self) -> None:
        if self.is_large and (stack := self.until_answered):
            self.until_answered = None
            await stack.enter_async_context(_large_places.held_by(self.tenant))


_VISIT: ContextVar[Visit] = ContextVar("visit")


@contextmanager
def visit(namespace: str, user: User) -> Iterator[Visit]:
    """A request across all namespaces counts against its user."""
    token = _VISIT.set(Visit(namespace or f"user/{user.name}", user))
    try:
        yield _VISIT.get()
    finally:
        _VISIT.reset(token)


def current() -> Visit:
    """Outside a request, the gateway is a tenant of its own."""
    return _VISIT.get(None) or Visit("")


class Allowance:
    """Bounds what is open at once. One tenant may use all of `shared`, and each still has `assured`."""

    def __init__(self, what: str, *, shared: int, assured: int) -> None:
        self._what = what
        self._shared = shared
        self._assured = assured
        self._open: Counter[str] = Counter()
        self._total = 0

    @contextmanager
    def used_by(self, tenant: str) -> Iterator[None]:
        if self._total >= self._shared and self._open[tenant] >= self._assured:
            raise Refusal(
                429,
                f"the gateway is full, and {tenant} has {self._open[tenant]} {self._what} open; "
                "end some, or try again",
                details={"retryAfterSeconds": 1},
            )
        self._open[tenant] += 1
        self._total += 1
        try:
            yield
        finally:
            self._total -= 1
            self._open[tenant] -= 1
            if not self._open[tenant]:
                del self._open[tenant]
