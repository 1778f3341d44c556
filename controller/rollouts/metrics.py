"""Metrics of rollouts. Every label takes its values from a fixed set."""

import itertools
import time

from prometheus_client import Counter, Histogram

from apis import names, snapshot
from apis.core import Phase, Revision
from apis.meta import parse_time
from controller.kube.store import Key
from controller.rollouts.caches import Caches
from controller.rollouts.world import CreateRevision, PinService, World
from strategies.actions import UpdateRevision, Write
from strategies.progress import CheckResult, Progress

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

STUCK: dict[Key, str] = {}
"""Why each stuck rollout is stuck."""

_CAUSES = {"ConfigChange": "config", "ImageChange": "image", "Manual": "manual"}
STRATEGIES = ("custom", "recreate", "rolling")

# `increase` misses the first step of a series that was not there before it.
for _outcome, _strategy in itertools.product(("complete", "failed", "cancelled"), STRATEGIES):
    ROLLOUT_SECONDS.labels(_outcome, _strategy)
    for _cause in (*_CAUSES.values(), "unknown"):
        ROLLOUTS.labels(_outcome, _strategy, _cause)
for _event in ("reached", "passed"):
    GATES.labels(_event)
for _result in CheckResult:
    CHECKS.labels(_result.lower())


def note_stuck(key: Key, cause: str) -> None:
    if cause:
        STUCK[key] = cause
    else:
        STUCK.pop(key, None)


def observe(write: Write, caches: Caches, world: World) -> None:
    """Count a write that has landed."""
    if isinstance(write, UpdateRevision) and not write.revision.phase.terminal:
        updated = write.result()
        _count_outcome(updated)
        if names.POLICY in updated.metadata.annotations:
            _count_guards(Progress.of(write.revision), Progress.of(updated))
    elif isinstance(write, PinService):
        SERVICE_SWITCHES.inc()
    elif isinstance(write, CreateRevision) and world.stored:
        if revision := caches.revisions.get(world.stored.metadata.namespace, write.key[1]):
            _count_outcome(revision)
        details = world.stored.status.details
        if details and any(cause.type == "ImageChange" for cause in details.causes):
            streams = ((tag, caches.streams.get(tag.namespace, tag.stream)) for tag in world.heads)
            heads = (stream.head(tag.tag) for tag, stream in streams if stream)
            moved_at = max((parse_time(head.created) for head in heads if head), default=0)
            # A new DC that starts from last week's image was not a week late.
            if moved_at >= parse_time(world.stored.metadata.creation_timestamp):
                PUSH_TO_ROLLOUT_SECONDS.observe(max(0, time.time() - moved_at))


def _count_guards(before: Progress, after: Progress) -> None:
    GATES.labels("reached").inc(after.hold_started_at > before.hold_started_at)
    GATES.labels("passed").inc(max(0, after.gate - before.gate))
    for name, record in after.checks.items():
        if record != before.checks.get(name):
            CHECKS.labels(record.result.lower()).inc()


def _count_outcome(revision: Revision) -> None:
    if not revision.phase.terminal:
        return
    config, progress = snapshot.of(revision), Progress.of(revision)
    outcome = (
        "complete" if revision.phase is Phase.COMPLETE else "cancelled" if revision.cancelled else "failed"
    )
    strategy = config.spec.strategy.type.lower() if config else ""
    strategy = strategy if strategy in STRATEGIES else "unknown"
    causes = config.status.details.causes if config and config.status.details else ()
    ROLLOUTS.labels(outcome, strategy, _CAUSES.get(causes[0].type if causes else "", "unknown")).inc()
    if progress.started_at:
        ROLLOUT_SECONDS.labels(outcome, strategy).observe(progress.finished_at - progress.started_at)
