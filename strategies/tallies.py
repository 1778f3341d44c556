"""What a write adds to the metrics once it has landed. Every label takes its values from a fixed set."""

from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from apis import names, snapshot
from apis.core import Phase, Revision
from strategies.progress import Progress

STRATEGIES = ("custom", "recreate", "rolling")
TRIGGERS = {"ConfigChange": "config", "ImageChange": "image", "Manual": "manual"}


class Metric(Enum):
    ROLLOUTS = auto()
    ROLLOUT_SECONDS = auto()
    PUSH_TO_ROLLOUT_SECONDS = auto()
    GATES = auto()
    CHECKS = auto()
    SERVICE_SWITCHES = auto()
    PROBATIONS = auto()
    REHEARSALS = auto()


class Tally(NamedTuple):
    metric: Metric
    labels: tuple[str, ...] = ()
    amount: float = 1


def of_outcome(revision: Revision) -> Iterator[Tally]:
    if not revision.phase.terminal:
        return
    config, progress = snapshot.of(revision), Progress.of(revision)
    outcome = (
        "complete" if revision.phase is Phase.COMPLETE else "cancelled" if revision.cancelled else "failed"
    )
    strategy = config.spec.strategy.type.lower() if config else ""
    strategy = strategy if strategy in STRATEGIES else "unknown"
    causes = config.status.details.causes if config and config.status.details else ()
    yield Tally(
        Metric.ROLLOUTS, (outcome, strategy, TRIGGERS.get(causes[0].type if causes else "", "unknown"))
    )
    if 0 < progress.started_at <= progress.finished_at:
        yield Tally(Metric.ROLLOUT_SECONDS, (outcome, strategy), progress.finished_at - progress.started_at)


def of_probation(earlier: Revision, later: Revision) -> Iterator[Tally]:
    if later.probation_seconds and not earlier.probation_seconds:
        yield Tally(Metric.PROBATIONS, ("started",))
    elif earlier.probation_seconds and (outcome := Progress.of(later).probation):
        yield Tally(Metric.PROBATIONS, (outcome.lower(),))


def of_guards(earlier: Revision, later: Revision) -> Iterator[Tally]:
    if names.POLICY not in later.metadata.annotations:
        return
    before, after = Progress.of(earlier), Progress.of(later)
    if after.hold_started_at > before.hold_started_at:
        yield Tally(Metric.GATES, ("reached",))
    if after.gate > before.gate:
        yield Tally(Metric.GATES, ("passed",))
    for name, record in after.checks.items():
        if record != before.checks.get(name):
            yield Tally(Metric.CHECKS, (record.result.lower(),))
