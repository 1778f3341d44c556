"""Finds occurrences in the rollouts' caches, and hands them to the desks that they may concern.

It looks at each change as the cache takes it, because the state moves on: a moment later the RC may have been
retried or pruned. What happened while nobody looked is found in the stored state when a desk opens.
"""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace

import msgspec
import structlog

from apis import names
from apis.core import Revision
from apis.deploymentconfig import StoredConfig
from apis.notices import NotifierStatus
from controller.kube.store import Key, key_of
from controller.notifications import cursors, occurrences, recording
from controller.notifications.desks import Desk, Desks
from controller.notifications.occurrences import Occurrence
from controller.rollouts import revisions
from controller.rollouts.caches import Caches
from controller.summary.observation import Observation

log = structlog.get_logger()


class Lookout:
    def __init__(
        self, caches: Caches, desks: Desks, wake: Callable[[Key], None], retried: Sequence[Revision] = ()
    ) -> None:
        """`retried` has RCs as they were when we began to lead, which may since have been started again."""
        self._retried = retried
        self._caches = caches
        self._desks = desks
        self._wake = wake
        self._waits: dict[Key, list[Occurrence]] = {}
        caches.revisions.listen(self._revision_changed)
        caches.configs.listen(self._config_changed)

    def waits_for(self, desk: Desk) -> list[Occurrence]:
        place, is_home = desk.key[0], desk.key[0] == self._desks.home
        return [wait for key, waits in self._waits.items() if is_home or key[0] == place for wait in waits]

    def catch_up(self, opened: Sequence[Desk]) -> None:
        """Gives desks that have just opened the endings that are later than their cursors."""
        starts: dict[str, list[tuple[Desk, float]]] = {}
        for desk in opened:
            starts.setdefault(desk.key[0], []).append((desk, self._through(desk)))
        for config in self._caches.configs:
            places = {config.metadata.namespace, self._desks.home}
            if readers := [reader for place in places for reader in starts.get(place, ())]:
                try:
                    self._scan(config, readers)
                except Exception:
                    # As in a cache's listener: one tenant's object must not stop the process.
                    log.exception("a DeploymentConfig could not be read", name="/".join(key_of(config)))
        for desk in opened:
            desk.earlier_waits = frozenset(wait.mark for wait in self.waits_for(desk) if wait.at < desk.since)

    def _through(self, desk: Desk) -> float:
        stored = self._desks.stored(desk)
        status = recording.own_status(stored) if stored else NotifierStatus()
        return cursors.start(status, desk.shard, desk.since).through

    def _scan(self, config: StoredConfig, readers: Sequence[tuple[Desk, float]]) -> None:
        self._note_waits(key_of(config), config)
        seen, earliest = self._observe(config), min(through for _, through in readers)
        for revision in (*revisions.owned(config.metadata, self._retried), *seen.revisions):
            if occurrences.ended_at(revision) > earliest:
                for ending in occurrences.endings(seen, revision, time.time()):
                    for desk in (desk for desk, through in readers if ending.at > through):
                        desk.take(ending)
                        self._wake(desk.key)

    def _revision_changed(self, old: Revision | None, new: Revision | None) -> None:
        if not (new and new.phase.terminal and (desks := self._listening(new.metadata.namespace))):
            return
        before = old if old and old.metadata.uid == new.metadata.uid else None
        if before and occurrences.ended_at(before) == occurrences.ended_at(new):
            return
        config = self._caches.configs.get(
            new.metadata.namespace, new.metadata.labels.get(names.CONFIG_NAME, "")
        )
        if config and new in (seen := self._observe(config)).revisions:
            for ending in occurrences.endings(seen, new, time.time()):
                # An RC that had already ended when it appeared may come from a backup.
                for desk in (desk for desk in desks if before or ending.at > self._through(desk)):
                    desk.take(ending)
                    self._wake(desk.key)

    def _config_changed(self, old: StoredConfig | None, new: StoredConfig | None) -> None:
        key = key_of(new or old or StoredConfig())
        if new and old is new:
            # Its namespace has come from another shard, which has told of all but the last moments.
            recently = time.time() - cursors.LAG_SECONDS
            if readers := [(desk, max(desk.since, recently)) for desk in self._listening(key[0])]:
                self._scan(new, readers)
        else:
            self._note_waits(key, new if self._listening(key[0]) else None)

    def _note_waits(self, key: Key, config: StoredConfig | None) -> None:
        began = {wait.mark: wait for wait in self._waits.pop(key, ())}
        is_waiting = config is not None and occurrences.is_waiting(config)
        found = occurrences.waits(self._observe(config), time.time()) if config and is_waiting else []
        if found:
            self._waits[key] = [_since(wait, began.get(wait.mark, wait)) for wait in found]
        if began.keys() != {wait.mark for wait in found}:
            for desk in self._desks.reaching(key[0]):
                self._wake(desk.key)

    def _listening(self, namespace: str) -> list[Desk]:
        desks = self._desks.reaching(namespace)
        return desks if desks and self._caches.configs.covers(namespace) else []

    def _observe(self, config: StoredConfig) -> Observation:
        candidates = self._caches.revisions_by_config.get(key_of(config))
        return Observation(config, revisions.owned(config.metadata, candidates))


def _since(wait: Occurrence, first: Occurrence) -> Occurrence:
    """The latest wording, with the time at which it was first seen."""
    notice = msgspec.structs.replace(wait.notice, at=first.notice.at)
    return replace(wait, at=first.at, notice=notice, episode=first.episode)
