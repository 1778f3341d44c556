"""When a namespace may have another worker.

Fair turns at our workers are not enough, because what we start then waits in queues that are not ours, and
that serve in order of arrival: the RC controller's first of all. So a namespace starts no more while many
of its RCs are still waiting there, and goes in single file while a far smaller neighbour's rollout moves.
"""

import math
import time
from collections import Counter, OrderedDict
from collections.abc import Callable

import msgspec
from cachetools import TTLCache

from apis import names
from apis.core import Revision
from apis.deploymentconfig import StoredConfig
from apis.meta import View
from controller.kube import decoding
from controller.kube.store import Key, Store, key_of

FAR_SMALLER = 8
# Longer than the gap between two steps of a rollout whose pods are ready at once.
MOVING_SECONDS = 1
# Between the writes of a namespace that gives way. The pods of one resize keep the cluster busy that long.
BREATH_SECONDS = 0.2
# Or a neighbour that never stops moving would set everyone's pace.
GIVES_WAY_SECONDS, OUT_OF_SECONDS = 15, 20
_TICKS_PER_SECOND = 10
# An RC controller that is down must not stop us as well.
UNSEEN_SECONDS = 5


class Pacing:
    def __init__(
        self,
        configs: Store[StoredConfig],
        revisions: Store[Revision],
        workers: int,
        waiting_in: Callable[[str], int],
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        """`waiting_in` counts the DCs of a namespace that wait for a worker."""
        # A narrower window spares a neighbour that arrives, but the RC controller then batches less.
        self._window = max(1, workers // 2)
        self._waiting_in = waiting_in
        self._unseen = _Recent(UNSEEN_SECONDS, clock)
        self._moving = _Recent(MOVING_SECONDS, clock)
        self._written = _Recent(BREATH_SECONDS, clock)
        self._widened = _Recent(BREATH_SECONDS, clock)
        self._given: TTLCache[str, set[int]] = TTLCache(math.inf, OUT_OF_SECONDS, clock)
        self._clock = clock
        configs.listen(self._config_changed)
        revisions.listen(self._revision_changed)

    def admits(self, namespace: str, held: int, urgent: bool) -> bool:
        """What is `urgent` is under way already, or cannot wait. An *unseen* RC awaits the RC controller."""
        unseen = self._unseen.by_namespace()[namespace]
        if self.gives_way(namespace, held):
            return not (held or unseen or self._written.by_namespace()[namespace])
        if urgent or held + unseen < self._window:
            return True
        if unseen >= self._window or self._widened.by_namespace()[namespace]:
            return False
        # The workers are what is slow, as with an admission webhook. More of them help, one by one.
        self._widened.add((namespace, ""))
        return True

    def gives_way(self, namespace: str, held: int = 1) -> bool:
        return self._has_a_small_neighbour(namespace, held) and self._may_give_way(namespace)

    def _may_give_way(self, namespace: str) -> bool:
        ticks, now = self._given.setdefault(namespace, set()), int(self._clock() * _TICKS_PER_SECOND)
        if len(ticks) < GIVES_WAY_SECONDS * _TICKS_PER_SECOND:
            ticks.add(now)
        return now in ticks

    def _has_a_small_neighbour(self, namespace: str, held: int) -> bool:
        moving = self._moving.by_namespace()
        small = max(moving[namespace], held + self._waiting_in(namespace)) // FAR_SMALLER
        return small > 0 and any(
            max(count, self._waiting_in(other)) <= small
            for other, count in moving.items()
            if other != namespace
        )

    def _config_changed(self, old: StoredConfig | None, new: StoredConfig | None) -> None:
        if old and new and old.metadata.generation != new.metadata.generation and _wish(old) != _wish(new):
            self._moving.add(key_of(new))
        if old and new and old.status != new.status:
            self._written.add(key_of(new))

    def _revision_changed(self, old: Revision | None, new: Revision | None) -> None:
        if old:
            self._unseen.discard(key_of(old))
        if new is None or not (config := new.metadata.labels.get(names.CONFIG_NAME)):
            return
        if new.status.observed_generation < new.metadata.generation:
            self._unseen.add(key_of(new))
            self._written.add(key_of(new))
        if not new.phase.terminal:
            self._moving.add((new.metadata.namespace, config))
        elif old and not old.phase.terminal:
            self._moving.discard((new.metadata.namespace, config))


class _Wish(View, frozen=True):
    template: msgspec.Raw = msgspec.Raw()
    rollout_request: msgspec.Raw = msgspec.Raw()


def _wish(config: StoredConfig) -> _Wish:
    """What starts a rollout when it changes. An autoscaler's writes do not."""
    return decoding.decode(bytes(config.spec), _Wish)


class _Recent:
    """The keys that were added in the last so many seconds."""

    def __init__(self, seconds: float, clock: Callable[[], float]) -> None:
        self._seconds, self._clock = seconds, clock
        self._until: OrderedDict[Key, float] = OrderedDict()
        self._counts: Counter[str] = Counter()

    def add(self, key: Key) -> None:
        self.discard(key)
        self.by_namespace()[key[0]] += 1
        self._until[key] = self._clock() + self._seconds

    def discard(self, key: Key) -> None:
        if self._until.pop(key, None) is not None:
            self._counts[key[0]] -= 1
            if not self._counts[key[0]]:
                del self._counts[key[0]]

    def by_namespace(self) -> Counter[str]:
        now = self._clock()
        while self._until and self._until[oldest := next(iter(self._until))] <= now:
            self.discard(oldest)
        return self._counts
