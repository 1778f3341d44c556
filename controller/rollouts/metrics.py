"""Metrics of rollouts. Every label takes its values from a fixed set."""

import itertools
import time

from prometheus_client import Counter, Histogram

from controller.kube.store import Key
from controller.rollouts.caches import Caches
from controller.rollouts.world import World
from strategies import tallies
from strategies.progress import CheckResult
from strategies.steps import Write
from strategies.tallies import Metric

ROLLOUTS = Counter("rollkeeper_rollouts", "Finished rollouts.", ["outcome", "strategy", "cause"])
ROLLOUT_SECONDS = Histogram(
    "rollkeeper_rollout_duration_seconds",
    "Time from the start of a rollout to its end.",
    ["outcome", "strategy"],
    buckets=(0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300, 600, 1800, 3600),
)
PUSH_TO_ROLLOUT_SECONDS = Histogram(
    "rollkeeper_push_to_rollout_seconds",
    "Time from a tag's move to the creation of the RC that rolls it out.",
    buckets=(0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300),
)
GATES = Counter("rollkeeper_gates", "Holds of guarded rollouts: reached, or passed.", ["event"])
CHECKS = Counter("rollkeeper_checks", "Measurements of metric checks.", ["result"])
SERVICE_SWITCHES = Counter("rollkeeper_service_switches", "Changes of a Service's pinned revision.")
PROBATIONS = Counter("rollkeeper_probations", "Probations: started, passed or failed.", ["event"])
REHEARSALS = Counter("rollkeeper_rehearsals", "Rehearsal pods created.")

_FAMILIES: dict[Metric, Counter | Histogram] = {
    Metric.ROLLOUTS: ROLLOUTS,
    Metric.ROLLOUT_SECONDS: ROLLOUT_SECONDS,
    Metric.PUSH_TO_ROLLOUT_SECONDS: PUSH_TO_ROLLOUT_SECONDS,
    Metric.GATES: GATES,
    Metric.CHECKS: CHECKS,
    Metric.SERVICE_SWITCHES: SERVICE_SWITCHES,
    Metric.PROBATIONS: PROBATIONS,
    Metric.REHEARSALS: REHEARSALS,
}
STRATEGIES = tallies.STRATEGIES

STUCK: dict[Key, str] = {}
"""Rollouts that a program which embeds the collector has called stuck. The controller leaves it empty."""

# `increase` misses the first step of a series that was not there before it.
for _outcome, _strategy in itertools.product(("complete", "failed", "cancelled"), STRATEGIES):
    ROLLOUT_SECONDS.labels(_outcome, _strategy)
    for _cause in (*tallies.TRIGGERS.values(), "unknown"):
        ROLLOUTS.labels(_outcome, _strategy, _cause)
for _event in ("reached", "passed"):
    GATES.labels(_event)
for _event in ("started", "passed", "failed"):
    PROBATIONS.labels(_event)
for _result in CheckResult:
    CHECKS.labels(_result.lower())


def note_stuck(key: Key, cause: str) -> None:
    if cause:
        STUCK[key] = cause
    else:
        STUCK.pop(key, None)


def observe(write: Write, caches: Caches | None = None, world: World | None = None) -> None:
    """Count a write that has landed. It describes itself, so the other arguments are not needed."""
    for metric, labels, amount in write.tallies(time.time()):
        series = _FAMILIES[metric].labels(*labels) if labels else _FAMILIES[metric]
        if isinstance(series, Counter):
            series.inc(amount)
        else:
            series.observe(amount)
