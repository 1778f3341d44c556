"""Metrics of the DCs and RCs that exist, worked out when Prometheus asks.

Indexes keep the totals, so a scrape costs time only for DCs that are rolling or in trouble. Only the leader
answers: a standby holds the same objects, and would double every sum and every alert.
"""

import heapq
import time
from collections import Counter
from collections.abc import Callable, Hashable, Iterator

from prometheus_client.core import GaugeMetricFamily

from apis import format1, names
from apis.causes import Cause, Hold
from apis.core import Phase, Revision
from apis.deploymentconfig import StoredConfig
from apis.meta import parse_time
from controller.kube.gauges import LeaderCollector, Row, by_label, gauge
from controller.kube.store import Key, Store, key_of
from controller.rollouts import metrics
from controller.summary import holds, standing
from controller.summary.standing import StateLabel

MAX_NAMED_PER_STATE = 200
MAX_OPENSHIFT_SERIES = 1000

_OPENSHIFT = "openshift_apps_deploymentconfigs_"
_ACTIVE = f"{_OPENSHIFT}active_rollouts_duration_seconds"
_LAST_FAILED = f"{_OPENSHIFT}last_failed_rollout_time"
_STATE = "rollkeeper_deploymentconfig_state"
_NAMED = (StateLabel.ROLLING, StateLabel.STUCK, StateLabel.FAILED, StateLabel.DEFERRED, StateLabel.INVALID)


class StateCollector(LeaderCollector):
    def __init__(
        self, configs: Store[StoredConfig], revisions: Store[Revision], leading: Callable[[], bool]
    ) -> None:
        self._configs = configs
        self._leading = leading
        self._configs_by_group = configs.index(_groups_of_config)
        self._revisions_by_outcome = revisions.index(_outcome_of_revision)
        self._complete_by_config = revisions.index(_config_if_complete)
        configs.listen(_forget_deleted)

    def collect(self) -> Iterator[GaugeMetricFamily]:
        if not self._leading():
            return
        omitted = dict.fromkeys((_STATE, _ACTIVE, _LAST_FAILED), 0)
        yield from self._states(omitted)
        yield from self._openshift(omitted)
        rows = (([name], count) for name, count in omitted.items())
        yield gauge("rollkeeper_omitted_series", "Series left out by a cap.", ["metric"], rows)

    def _states(self, omitted: dict[str, int]) -> Iterator[GaugeMetricFamily]:
        groups = self._configs_by_group
        keys = {state: groups.keys(state) for state in _NAMED}
        if marked := metrics.STUCK.keys() & keys[StateLabel.ROLLING]:
            keys[StateLabel.STUCK] += marked
            keys[StateLabel.ROLLING] = [key for key in keys[StateLabel.ROLLING] if key not in marked]
        counts = ((s, len(keys[s]) if s in keys else groups.count(s)) for s in StateLabel)
        yield gauge("rollkeeper_deploymentconfigs", "DCs by state.", ["state"], by_label(counts))

        causes = Counter(map(self._cause, keys[StateLabel.STUCK]))
        stuck = by_label((cause, causes[cause]) for cause in Cause)
        yield gauge("rollkeeper_stuck_deploymentconfigs", "Stuck DCs by cause.", ["cause"], stuck)

        held = by_label((hold, groups.count(("hold", hold))) for hold in Hold)
        yield gauge("rollkeeper_held_rollouts", "Rollouts at a policy's hold.", ["waiting_for"], held)

        on_probation: list[Row] = [([], self._revisions_by_outcome.count("probation"))]
        yield gauge("rollkeeper_revisions_on_probation", "Running revisions on probation.", [], on_probation)

        # By name, so that the same DCs are shown from one scrape to the next.
        named = [(key, s) for s in _NAMED for key in heapq.nsmallest(MAX_NAMED_PER_STATE, keys[s])]
        omitted[_STATE] = sum(map(len, keys.values())) - len(named)
        rows = (((*key, state.value, self._cause(key)), 1) for key, state in named)
        labels = ["namespace", "name", "state", "cause"]
        yield gauge(_STATE, "1 for each DC that is rolling or in trouble.", labels, rows)

        under_way = [
            self._configs.get(*key) for key, s in named if s in (StateLabel.ROLLING, StateLabel.STUCK)
        ]
        sizes = (row for config in under_way if config for row in _sizes(config))
        yield gauge(
            "rollkeeper_rollout_replicas",
            "Pods of a rollout under way.",
            ["namespace", "name", "count"],
            sizes,
        )

    def _cause(self, key: Key) -> str:
        config = self._configs.get(*key)
        cause = standing.of(config).cause if config else None
        return str(cause or (format1.cause(metrics.STUCK[key]) if key in metrics.STUCK else ""))

    def _openshift(self, omitted: dict[str, int]) -> Iterator[GaugeMetricFamily]:
        revisions, configs, now = self._revisions_by_outcome, self._configs_by_group, time.time()
        finished = by_label((phase, revisions.count(phase)) for phase in ("available", "failed", "cancelled"))
        yield gauge(f"{_OPENSHIFT}complete_rollouts_total", "Finished RCs that exist.", ["phase"], finished)
        types = by_label((name, configs.count(("strategy", name))) for name in metrics.STRATEGIES)
        yield gauge(f"{_OPENSHIFT}strategy_total", "DCs by strategy.", ["type"], types)

        # Alerts look for the longest rollouts and the latest failures, so a cap keeps those.
        active = heapq.nsmallest(MAX_OPENSHIFT_SERIES, revisions.get("active"), key=_creation_order)
        omitted[_ACTIVE] = revisions.count("active") - len(active)
        ages = {
            (*_config_of(rc), rc.phase.lower(), str(rc.version)): max(0, now - _created_at(rc))
            for rc in active
        }
        # A counter on OpenShift. Queries read the two types alike, and a counter would be renamed `_total`.
        labels = ["namespace", "name", "phase", "latest_version"]
        yield gauge(_ACTIVE, "Age of each unfinished RC.", labels, ages.items())

        failures = self._last_failures()
        shown = heapq.nlargest(MAX_OPENSHIFT_SERIES, failures, key=_creation_order)
        omitted[_LAST_FAILED] = len(failures) - len(shown)
        times = (((*_config_of(rc), str(rc.version)), _created_at(rc)) for rc in shown)
        labels = ["namespace", "name", "latest_version"]
        yield gauge(_LAST_FAILED, "When the failed RC was created, if none completed since.", labels, times)

    def _last_failures(self) -> list[Revision]:
        newest: dict[Key, Revision] = {}
        for revision in self._revisions_by_outcome.get("failed"):
            key = _config_of(revision)
            if key not in newest or newest[key].version < revision.version:
                newest[key] = revision
        return [
            failed
            for key, failed in newest.items()
            if all(complete.version < failed.version for complete in self._complete_by_config.get(key))
        ]


def _sizes(config: StoredConfig) -> Iterator[Row]:
    yield (*key_of(config), "desired"), standing.outline(config).replicas or 0
    yield (*key_of(config), "updated"), config.status.updated_replicas
    yield (*key_of(config), "available"), config.status.available_replicas


def _groups_of_config(config: StoredConfig) -> tuple[Hashable, ...]:
    spec, found = standing.outline(config), standing.of(config)
    label = found.label(paused=bool(spec.paused))
    # An image that waits has not reached the template, so `Progressing` does not tell of it.
    if label is StateLabel.COMPLETE and holds.waiting(config.status):
        label = StateLabel.HELD
    return label, ("strategy", spec.strategy_type), ("hold", found.hold)


def _outcome_of_revision(revision: Revision) -> list[str]:
    if not _config_of(revision)[1]:
        return []
    if not revision.phase.terminal:
        return ["active"]
    if revision.cancelled:
        return ["cancelled"]
    if revision.phase is not Phase.COMPLETE:
        return ["failed"]
    return (
        ["available", "probation"] if revision.probation_seconds and revision.spec.replicas else ["available"]
    )


def _config_if_complete(revision: Revision) -> list[Key]:
    return [_config_of(revision)] if revision.phase is Phase.COMPLETE else []


def _config_of(revision: Revision) -> Key:
    return revision.metadata.namespace, revision.metadata.labels.get(names.CONFIG_NAME, "")


def _creation_order(revision: Revision) -> tuple[str, Key]:
    return revision.metadata.creation_timestamp or "", key_of(revision)


def _created_at(revision: Revision) -> float:
    return parse_time(revision.metadata.creation_timestamp)


def _forget_deleted(old: StoredConfig | None, new: StoredConfig | None) -> None:
    if old and not new:
        metrics.note_stuck(key_of(old), "")
