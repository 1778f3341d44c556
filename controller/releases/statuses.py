"""Keeps each ReleaseRule's status: whether it is valid, and whether its own windows are open."""

import math
import time

from apis import conditions, patches, releaserule
from apis.deploymentconfig import to_json
from apis.meta import Condition
from apis.releaseholds import HoldReason
from apis.releaserule import Rule, RuleStatus, StoredRule
from controller.kube import resources
from controller.kube.client import Client
from controller.kube.converge import converge
from controller.kube.store import Key, key_of
from controller.kube.workqueue import WorkQueue
from controller.releases.rulebook import Rulebook
from triggers import closures

WORKERS = 4


def status_of(stored: StoredRule, rule: Rule, now: float) -> tuple[RuleStatus, float]:
    """With the time at which it may change."""
    closed, changes_at = closures.closure((rule,), now)
    valid = (
        Condition("Valid", "False", HoldReason.INVALID, rule.problem)
        if rule.problem
        else Condition("Valid", "True")
    )
    is_open = (
        Condition(releaserule.OPEN, "False", closed.reason, closed.message)
        if closed
        else Condition(releaserule.OPEN, "True")
    )
    found = stored.status.conditions
    for condition in (valid, is_open):
        found = conditions.with_condition(found, condition.type, condition, now)
    return RuleStatus(stored.metadata.generation, found), changes_at


class RuleStatuses:
    def __init__(self, book: Rulebook, writer: Client) -> None:
        self._book = book
        self._writer = writer
        self._queue: WorkQueue[Key] = WorkQueue("releaserules")
        for cache in {book.rules, book.home_rules}:
            cache.listen(self._changed)

    async def lead(self) -> None:
        await self._queue.run(self._reconcile, workers=WORKERS)

    def _changed(self, old: StoredRule | None, new: StoredRule | None) -> None:
        # Not for a status: every shard writes those of our own namespace, and their clocks may differ.
        if new and not (
            old and old.metadata.uid == new.metadata.uid and old.spec == new.spec and old is not new
        ):
            self._queue.add(key_of(new))

    async def _reconcile(self, key: Key) -> float | None:
        cache = self._book.home_rules if key[0] == self._book.home else self._book.rules

        async def sync() -> float | None:
            if (stored := cache.get(*key)) is None:
                return None
            status, changes_at = status_of(stored, releaserule.read(stored, self._book.home), time.time())
            if status != stored.status:
                patch = patches.set_status(stored, to_json(stored.status), to_json(status))
                await cache.patch(self._writer, stored, patch, "status")
            return max(0.001, changes_at - time.time()) if changes_at < math.inf else None

        return await converge(sync, lambda: cache.reread(self._writer, *key), resource=resources.RULES.plural)
