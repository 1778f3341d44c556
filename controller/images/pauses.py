"""What a 429 costs, and whom. Times are monotonic.

The long wait falls on the namespace that was refused, for that host and credential. Many namespaces call a
host anonymously or with the same credential, so the others are only held up for a moment.
"""

import random

from cachetools import LRUCache

from controller.images.repository import Credential, Repository

MAX_PAUSE_SECONDS = 300
HOST_PAUSE_SECONDS = 0.5
MAX_PAUSES = 20_000


class Pauses:
    def __init__(self) -> None:
        self._refused: LRUCache[tuple[str, str, Credential | None], tuple[float, int]] = LRUCache(MAX_PAUSES)
        self._slowed: LRUCache[str, float] = LRUCache(MAX_PAUSES)

    def refused_until(self, repository: Repository) -> float:
        return self._refused.get(_key(repository), (0.0, 0))[0]

    def delay_seconds(self, repository: Repository, now: float) -> float:
        """How long a call waits because of any 429 from its host."""
        return max(self._slowed.get(repository.host, 0.0) - now, 0)

    def refuse(self, repository: Repository, retry_after_seconds: float, now: float) -> None:
        until, refusals = self._refused.get(_key(repository), (0.0, 0))
        # Requests that were under way together count as one refusal.
        refusals += now >= until
        backoff = min(2.0 ** min(refusals - 1, 20), MAX_PAUSE_SECONDS)
        pause_seconds = max(retry_after_seconds, backoff) * random.uniform(1, 1.1)
        self._refused[_key(repository)] = max(until, now + pause_seconds), refusals
        self._slowed[repository.host] = now + HOST_PAUSE_SECONDS

    def accept(self, repository: Repository, now: float) -> None:
        if now >= self.refused_until(repository):
            self._refused.pop(_key(repository), None)


def _key(repository: Repository) -> tuple[str, str, Credential | None]:
    return repository.host, repository.tenant, repository.credential
