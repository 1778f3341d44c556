"""Computes a DC's status from its RCs."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import msgspec

from apis import format1, names, reasons
from apis.causes import Cause
from apis.conditions import with_condition as with_condition
from apis.core import Phase, Revision
from apis.deploymentconfig import ConfigSpec, ConfigStatus, DeploymentConfig, RolloutStatus, StoredConfig
from apis.meta import Condition, find_condition
from apis.releaseholds import ReleaseHold
from controller.summary import kstatus
from strategies import rolling
from strategies.progress import Progress
from strategies.steps import Wait

MAX_MESSAGE_CHARS = 1000


def progressing(status: str, reason: str, message: str) -> Condition:
    return Condition("Progressing", status, reason, message[:MAX_MESSAGE_CHARS])


class Outlook(NamedTuple):
    """Where the rollout stands: the `Progressing` condition for people, and the same for programs."""

    condition: Condition
    rollout: RolloutStatus | None = None


def held(status: str, reason: str, message: str, cause: Cause | None = None) -> Outlook:
    """Why no RC is made."""
    condition = progressing(status, reason, message)
    return Outlook(condition, RolloutStatus(message=condition.message, cause=cause))


def refused(version: int, message: str) -> Outlook:
    condition = progressing("False", reasons.CREATE_ERROR, message)
    return Outlook(condition, RolloutStatus(version, condition.message, Cause.REFUSED, stuck=True))


def starting(name: str, version: int, wait: Wait) -> Outlook:
    return Outlook(pending(name, wait.message), _under_way(version, wait))


def of_latest(latest: Revision, stored: ConfigStatus, revisions: Sequence[Revision], wait: Wait) -> Outlook:
    condition = of_revision(latest, stored, revisions, wait.message)
    if latest.phase is Phase.COMPLETE:
        return Outlook(condition)
    if latest.phase is not Phase.FAILED:
        return Outlook(condition, _under_way(latest.version, wait))
    if wait.stuck:
        condition = progressing("False", condition.reason, f"{condition.message}; {wait.message}")
    progress = Progress.of(latest)
    cause = None if latest.cancelled else progress.failure_cause
    return Outlook(condition, RolloutStatus(latest.version, progress.failure[:MAX_MESSAGE_CHARS], cause))


def _under_way(version: int, wait: Wait) -> RolloutStatus:
    cause = wait.cause if wait.stuck else None
    return RolloutStatus(version, wait.message[:MAX_MESSAGE_CHARS], cause, wait.stuck, str(wait.hold or ""))


def pending(name: str, detail: str = "") -> Condition:
    message = f'replication controller "{name}" is waiting to start'
    return progressing("Unknown", reasons.PENDING, f"{message}: {detail}" if detail else message)


def of_revision(
    latest: Revision, stored: ConfigStatus, revisions: Sequence[Revision], detail: str
) -> Condition:
    """`Progressing` for the latest RC. `detail` says what a running rollout waits for."""
    subject = f'replication controller "{latest.name}"'
    if latest.phase is Phase.COMPLETE:
        return progressing("True", reasons.COMPLETE, f"{subject} successfully rolled out")
    if latest.phase is Phase.FAILED:
        if latest.cancelled:
            return progressing("False", reasons.CANCELLED, f"rollout of {subject} was cancelled")
        cause = Progress.of(latest).failure
        return progressing(
            "False", reasons.FAILED, f"{subject} has failed progressing{cause and ': '}{cause}"
        )

    before = find_condition(stored.conditions, "Progressing") or Condition()
    is_about_it = format1.rollout_status(stored).revision == latest.version
    announced = is_about_it and before.reason in (reasons.CREATED, reasons.UPDATED)
    if latest.phase is Phase.PENDING and (announced or detail):
        return pending(latest.name, detail)
    old_pods = sum(revision.status.replicas for revision in revisions if revision is not latest)
    moved = (
        latest.status.replicas > stored.updated_replicas
        or old_pods < stored.replicas - stored.updated_replicas
    )
    suffix = f": {detail}" if detail else ""
    if announced and (moved or before.reason == reasons.UPDATED):
        return progressing("True", reasons.UPDATED, f"{subject} is progressing{suffix}")
    return progressing("True", reasons.CREATED, f"created new {subject}{suffix}")


def compute(
    stored: StoredConfig,
    config: DeploymentConfig | None,
    revisions: Sequence[Revision],
    condition: Condition | None,
    now: float,
    policy_valid: Condition | None = None,
    **changes: object,
) -> ConfigStatus:
    """The whole status. `observedGeneration` moves here and nowhere else, so always with `Progressing`."""
    status = msgspec.structs.replace(stored.status, observed_generation=stored.metadata.generation, **changes)
    available = sum(revision.status.available_replicas for revision in revisions)
    conditions = with_condition(status.conditions, "Progressing", condition, now)
    if config:
        conditions = with_condition(conditions, "Available", _availability(config.spec, available), now)
        conditions = with_condition(conditions, "PolicyValid", policy_valid, now)
        labels = config.spec.selector | {names.CONFIG_LABEL: config.metadata.name}
        selector = ",".join(f"{key}={value}" for key, value in sorted(labels.items()))
        status = msgspec.structs.replace(status, selector=selector, triggered_by=triggered_by(config.spec))
        # Not worth a write of its own: after an upgrade that would be one for every DC at once.
        if stored.status.observed_generation != stored.metadata.generation:
            status = msgspec.structs.replace(status, desired_replicas=config.spec.replicas)
    return msgspec.structs.replace(
        status,
        replicas=sum(revision.status.replicas for revision in revisions),
        updated_replicas=sum(r.status.replicas for r in revisions if r.version == status.latest_version),
        ready_replicas=sum(revision.status.ready_replicas for revision in revisions),
        available_replicas=available,
        unavailable_replicas=max(0, sum(revision.spec.replicas for revision in revisions) - available),
        conditions=conditions,
    )


def with_verdict(status: ConfigStatus, verdict: Condition | None, now: float) -> ConfigStatus:
    stale = {kstatus.RECONCILING, kstatus.STALLED} - {verdict.type if verdict else ""}
    conditions = tuple(c for c in status.conditions if not (c.type in stale and c.status == "True"))
    if verdict:
        brief = msgspec.structs.replace(verdict, message=verdict.message[:MAX_MESSAGE_CHARS])
        conditions = with_condition(conditions, verdict.type, brief, now)
    return msgspec.structs.replace(status, conditions=conditions)


def with_releases(
    status: ConfigStatus, holds: tuple[ReleaseHold, ...], extra: Mapping[str, Condition | None], now: float
) -> ConfigStatus:
    conditions = status.conditions
    for type_, condition in extra.items():
        conditions = with_condition(conditions, type_, condition, now)
    return msgspec.structs.replace(status, release_holds=holds, conditions=conditions)


def is_minor(before: ConfigStatus, after: ConfigStatus) -> bool:
    """Whether only the counters and the wording of a running rollout differ."""

    def essence(status: ConfigStatus) -> object:
        states = {
            (c.type, c.status, c.reason) for c in status.conditions if c.reason not in reasons.UNDER_WAY
        }
        return status.latest_version, status.observed_generation, status.last_triggered_images, states

    return essence(before) == essence(after)


def triggered_by(spec: ConfigSpec) -> str:
    parts = {f"image({trigger.source.name})" for trigger in spec.image_triggers if trigger.automatic}
    parts |= {
        "config" if t.type == "ConfigChange" else t.type for t in spec.triggers if t.type != "ImageChange"
    }
    return ",".join(sorted(parts))


def _availability(spec: ConfigSpec, available: int) -> Condition:
    needed = spec.replicas
    if spec.strategy.type == "Rolling":
        needed = rolling.limits_of(spec.strategy, spec.replicas).floor
    if available > 0 and available >= needed:
        return Condition("Available", "True", message="Deployment config has minimum availability.")
    return Condition("Available", "False", message="Deployment config does not have minimum availability.")
