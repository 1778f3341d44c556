"""Sorts a DC into one of a few states, and a diagnosis into one of a few causes, for metrics and `doctor`."""

import re
from enum import StrEnum

import msgspec

from apis import reasons
from apis.deploymentconfig import StoredConfig
from apis.meta import Condition, find_condition


class State(StrEnum):
    INVALID = "invalid"
    STUCK = "stuck"
    ROLLING = "rolling"
    FAILED = "failed"
    DEFERRED = "deferred"
    PAUSED = "paused"
    CANCELLED = "cancelled"
    COMPLETE = "complete"
    IDLE = "idle"


_BY_REASON = {
    "": State.IDLE,
    reasons.INVALID: State.INVALID,
    reasons.INVALID_POLICY: State.INVALID,
    reasons.SERVICE_CONFLICT: State.INVALID,
    reasons.CREATE_ERROR: State.STUCK,
    reasons.WAITING_FOR_IMAGE: State.DEFERRED,
    reasons.PAUSED: State.PAUSED,
    reasons.CANCELLED: State.CANCELLED,
    reasons.COMPLETE: State.COMPLETE,
}

# These follow the wording of `strategies/` and `triggers/`. A message that none matches counts as `other`.
_FAULTS = {
    "image_pull": r"pods: (ImagePullBackOff|ErrImage|InvalidImageName)",
    "crash_loop": r"pods: CrashLoopBackOff",
    "out_of_memory": r"pods: OOMKilled",
    "not_ready": r"pods: ((\w+ or )?\w+ probe failing|not ready)",
    "unschedulable": r"pods: (Unschedulable|SchedulingGated|Pending)",
    "container_setup": r"pods: (CreateContainer|RunContainer|ContainerCreating)",
    "refused": r"cannot be created|cannot be written|cannot update |unrelated pod|belongs to something else",
    "hook": r"hook \(pod \S+\): |hook failed",
    "deployer": r"deployer \(pod \S+\): |the deployer pod|customParams has no image|has no service account",
    "check": r"\bcheck \S+(: | failed )",
    "service": r"Service \S+ is missing",
    "no_image": r"there is no ImageStream|has no image yet",
    "import_failed": r"its import failed",
    "image_access": r"may not read",
}
_FAULT = re.compile("|".join(f"(?P<{cause}>{pattern})" for cause, pattern in _FAULTS.items()))
HOLDS = {"approval": ": waiting for approval", "time": ": holding until"}
OTHER = "other"
CAUSES = (*_FAULTS, OTHER)


class _Strategy(msgspec.Struct):
    type: str | None = None


class Outline(msgspec.Struct):
    """The few fields of a spec that are read for every event, at a small part of the cost of the whole."""

    replicas: int | None = None
    paused: bool | None = None
    strategy: _Strategy | None = None

    @property
    def strategy_type(self) -> str:
        return ((self.strategy and self.strategy.type) or "Rolling").lower()


def outline(config: StoredConfig) -> Outline:
    try:
        return msgspec.json.decode(config.spec, type=Outline)
    except msgspec.DecodeError:
        return Outline()


def progressing(config: StoredConfig) -> Condition:
    return find_condition(config.status.conditions, "Progressing") or Condition()


def state_of(condition: Condition, *, paused: bool) -> State:
    """By the condition alone, in which a rollout whose pods are stuck is still `ROLLING`."""
    state = _BY_REASON.get(condition.reason, State.FAILED if condition.status == "False" else State.ROLLING)
    return State.PAUSED if paused and state in (State.COMPLETE, State.CANCELLED, State.IDLE) else state


def cause_of(message: str) -> str:
    """The first fault named: groups of pods come largest first, and a program's own output comes last."""
    match = _FAULT.search(message)
    return next(cause for cause in _FAULTS if match[cause]) if match else OTHER


def hold_of(condition: Condition) -> str:
    """What a guarded rollout is holding for, or "" if it is not."""
    return next((hold for hold, wording in HOLDS.items() if wording in condition.message), "")
