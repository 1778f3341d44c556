"""When a namespace may have another worker.

Fair turns at our workers are not enough, because what we start then waits in queues that are not ours, and
that serve in order of arrival: the RC controller's first of all. So a namespace starts no more while many
of its RCs are still waiting there, and it nearly stops while a small neighbour's rollout is moving.
"""

import time
from collections.abc import Callable

from cachetools import TTLCache

from apis import names
from apis.core import Revision
from controller.kube.store import Key, Store, key_of

# With 32 workers, a namespace keeps at most 8 RCs waiting for the RC controller.
WORKERS_PER_UNSEEN = 4
WORKERS_BESIDE_A_NEIGHBOUR = 2
# Longer than the gap between two steps of a rollout whose pods are ready at once.
MOVING_SECONDS = 0.3
# An RC controller that is down must not stop us as well.
UNSEEN_SECONDS = 5
MAX_REMEMBERED = 1000


class Pacing:
    def __init__(
        self,
        revisions: Store[Revision],
        workers: int,
        waiting_in: Callable[[str], int],
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        """`waiting_in` counts the DCs of a namespace that wait for a worker."""
        self._workers = workers
        self._waiting_in = waiting_in
        self._unseen: TTLCache[Key, None] = TTLCache(MAX_REMEMBERED, UNSEEN_SECONDS, clock)
        self._moving: TTLCache[str, None] = TTLCache(MAX_REMEMBERED, MOVING_SECONDS, clock)
        revisions.listen(self._changed)

    def admits(self, namespace: str, held: int, urgent: bool) -> bool:
        """What is `urgent` is under way already, or cannot wait, so only the workers count against it."""
        unseen = 0 if urgent else sum(key[0] == namespace for key in self._unseen)
        if any(other != namespace and self._is_small(other) for other in self._moving):
            return held + unseen < WORKERS_BESIDE_A_NEIGHBOUR
        return held + WORKERS_PER_UNSEEN * unseen < self._workers

    def _is_small(self, namespace: str) -> bool:
        """Two namespaces that both have a backlog share all the workers, and neither gives way."""
        return self._waiting_in(namespace) <= WORKERS_BESIDE_A_NEIGHBOUR

    def _changed(self, old: Revision | None, new: Revision | None) -> None:
        if old:
            self._unseen.pop(key_of(old), None)
        if new is None or names.CONFIG_NAME not in new.metadata.labels:
            return
        if new.status.observed_generation < new.metadata.generation:
            self._unseen[key_of(new)] = None
        if not new.phase.terminal:
            self._moving[new.metadata.namespace] = None
