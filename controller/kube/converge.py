"""Reread and converge: the one answer to a write conflict."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

from controller.kube import metrics
from controller.kube.errors import Conflict

T = TypeVar("T")
ROUNDS = 5


async def converge(
    attempt: Callable[[], Awaitable[T]],
    reread: Callable[[], Awaitable[object]] | None = None,
    *,
    resource: str,
    rounds: int = ROUNDS,
) -> T:
    """Run `attempt`, which decides and writes. After a conflict, `reread` at once and decide again.

    An attempt that starts with its own read needs no `reread`. The last conflict is raised, for the
    caller's queue to back off.
    """
    while True:
        try:
            return await attempt()
        except Conflict:
            metrics.CONFLICTS.labels(resource).inc()
            rounds -= 1
            if rounds <= 0:
                raise
        if reread:
            await reread()
