"""Computes a DC's status from its RCs."""

from collections.abc import Sequence

import msgspec

from apis import names, reasons
from apis.core import Phase, Revision
from apis.deploymentconfig import ConfigSpec, ConfigStatus, DeploymentConfig, StoredConfig
from apis.meta import Condition, find_condition, format_time
from strategies import rolling
from strategies.progress import Progress

MAX_MESSAGE_CHARS = 1000


def progressing(status: str, reason: str, message: str) -> Condition:
    return Condition("Progressing", status, reason, message[:MAX_MESSAGE_CHARS])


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
    announced = subject in before.message and before.reason in (reasons.CREATED, reasons.UPDATED)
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
    return msgspec.structs.replace(
        status,
        replicas=sum(revision.status.replicas for revision in revisions),
        updated_replicas=sum(r.status.replicas for r in revisions if r.version == status.latest_version),
        ready_replicas=sum(revision.status.ready_replicas for revision in revisions),
        available_replicas=available,
        unavailable_replicas=max(0, sum(revision.spec.replicas for revision in revisions) - available),
        conditions=conditions,
    )


def is_minor(before: ConfigStatus, after: ConfigStatus) -> bool:
    """Whether only the counters and the wording of a running rollout differ."""

    def essence(status: ConfigStatus) -> object:
        under_way = (reasons.PENDING, reasons.CREATED, reasons.UPDATED)
        states = {(c.type, c.status, c.reason) for c in status.conditions if c.reason not in under_way}
        return status.latest_version, status.observed_generation, status.last_triggered_images, states

    return essence(before) == essence(after)


def triggered_by(spec: ConfigSpec) -> str:
    parts = {f"image({trigger.source.name})" for trigger in spec.image_triggers if trigger.automatic}
    parts |= {
        "config" if t.type == "ConfigChange" else t.type for t in spec.triggers if t.type != "ImageChange"
    }
    return ",".join(sorted(parts))


def _availability(spec: ConfigSpec, available: int) -> Condition:
    params, needed = spec.strategy.params, spec.replicas
    if spec.strategy.type == "Rolling":
        needed = rolling.limits(spec.replicas, params.max_surge, params.max_unavailable).floor
    if available > 0 and available >= needed:
        return Condition("Available", "True", message="Deployment config has minimum availability.")
    return Condition("Available", "False", message="Deployment config does not have minimum availability.")


def with_condition(
    conditions: tuple[Condition, ...], type_: str, new: Condition | None, now: float
) -> tuple[Condition, ...]:
    old = find_condition(conditions, type_)
    if old and new and (old.status, old.reason, old.message) == (new.status, new.reason, new.message):
        return conditions
    rest = tuple(condition for condition in conditions if condition.type != type_)
    if new is None:
        return rest
    time = format_time(now)
    since = old.last_transition_time if old and old.status == new.status else time
    return (*rest, msgspec.structs.replace(new, last_update_time=time, last_transition_time=since))
