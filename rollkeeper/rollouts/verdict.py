"""Where a DC's newest rollout stands. A result is given only when nothing newer is on its way."""

from dataclasses import dataclass
from enum import StrEnum

from apis import names, reasons
from apis.core import Phase, Revision
from rollkeeper.rollouts.observation import Observation
from strategies.progress import Progress
from triggers import requests


class State(StrEnum):
    PENDING = "Pending"
    WAITING = "Waiting"
    PAUSED = "Paused"
    RUNNING = "Running"
    COMPLETE = "Complete"
    FAILED = "Failed"
    CANCELLED = "Cancelled"
    INVALID = "Invalid"
    IDLE = "Idle"

    @property
    def final(self) -> bool:
        """Whether a wait ends here."""
        return self not in (State.PENDING, State.WAITING, State.PAUSED, State.RUNNING)


@dataclass(frozen=True)
class Verdict:
    state: State
    message: str


_HELD = {
    reasons.WAITING_FOR_IMAGE: State.WAITING,
    reasons.PAUSED: State.PAUSED,
    reasons.INVALID: State.INVALID,
    reasons.INVALID_POLICY: State.INVALID,
    reasons.SERVICE_CONFLICT: State.INVALID,
    reasons.CREATE_ERROR: State.FAILED,
}
_UNDER_WAY = (reasons.CREATED, reasons.UPDATED, reasons.PENDING)


def judge(seen: Observation, version: int = 0) -> Verdict:
    """With `version`, the verdict on that revision, whatever has come since."""
    if not version:
        return _newest(seen)
    if revision := seen.revision(version):
        return _of_revision(seen, revision)
    if version < seen.version:
        return Verdict(State.FAILED, seen.no_such_revision(version))
    newest = _newest(seen)
    if newest.state in (State.WAITING, State.PAUSED, State.INVALID) or version == seen.version:
        return newest
    return Verdict(State.PENDING, f"revision {version} has not started; the latest is {seen.version}")


def _newest(seen: Observation) -> Verdict:
    meta, condition, latest = seen.stored.metadata, seen.progressing, seen.latest
    if meta.deletion_timestamp:
        return Verdict(State.FAILED, "it is being deleted")
    if seen.stored.status.observed_generation < meta.generation:
        return Verdict(State.PENDING, "the controller has not seen the latest change yet")
    if arrived := _arrived(seen):
        return Verdict(State.PENDING, f"{arrived} has a new image that the controller has not taken yet")
    running = latest is not None and not latest.phase.terminal
    if condition.reason in _HELD and (condition.reason == reasons.INVALID or not running):
        return Verdict(_HELD[condition.reason], condition.message)
    if latest and running:
        return _of_revision(seen, latest)
    if requests.pending(seen.config):
        return Verdict(State.PENDING, f"revision {seen.version + 1} has been requested")
    if seen.revisions and seen.revisions[-1].version > seen.version:
        return Verdict(State.PENDING, f"{seen.revisions[-1].name} is starting")
    if latest is None:
        if not seen.version:
            return Verdict(State.IDLE, f"no trigger starts a rollout; run `{seen.command('rollout')}`")
        starting = f"{names.revision_name(seen.name, seen.version)} is starting"
        return Verdict(State.PENDING, condition.message if condition.reason == reasons.PENDING else starting)
    if condition.status != ("True" if latest.phase is Phase.COMPLETE else "False") or (
        condition.reason in _UNDER_WAY
    ):
        # A script reads the DC's counters and conditions as soon as a wait returns.
        return Verdict(State.RUNNING, f"{latest.name} has ended; the status is catching up")
    return _of_revision(seen, latest)


def _of_revision(seen: Observation, revision: Revision) -> Verdict:
    """The RC's phase decides: after a retry, the DC's condition still tells of the earlier attempt."""
    name, failure = revision.name, Progress.of(revision).failure
    if revision.phase is Phase.COMPLETE:
        return Verdict(State.COMPLETE, f"{name} rolled out")
    if revision.phase is Phase.FAILED:
        cause = failure or revision.metadata.annotations.get(names.STATUS_REASON, "no cause was recorded")
        if revision.cancelled:
            return Verdict(State.CANCELLED, f"{name} was stopped: {cause}")
        return Verdict(State.FAILED, f"{name} failed: {cause}")
    if revision.cancelled:
        return Verdict(State.RUNNING, f"{name} is being cancelled")
    condition = seen.progressing
    current = condition.reason in _UNDER_WAY and f'"{name}"' in condition.message
    detail = condition.message.partition(": ")[2] if current else ""
    doing = "is starting" if revision.phase is Phase.NEW else "is rolling out"
    return Verdict(State.RUNNING, f"{name} {doing}{detail and ': '}{detail}")


def _arrived(seen: Observation) -> str:
    """A tag that has moved. That changes no generation, so the DC alone would still look finished."""
    if seen.problem or seen.progressing.reason == reasons.WAITING_FOR_IMAGE:
        return ""
    # The DC may lack the right to another namespace's tag, and then its image would never arrive.
    own = {tag: head for tag, head in seen.heads.items() if tag.namespace == seen.stored.metadata.namespace}
    return next((tag.name for tag in seen.predict(seen.config, own).arrived), "") if own else ""
