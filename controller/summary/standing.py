"""Where a DC stands, by what the controller has published in its status."""

from dataclasses import dataclass, field
from enum import StrEnum

import msgspec

from apis import format1, reasons
from apis.causes import Cause
from apis.deploymentconfig import ConfigStatus, StoredConfig
from apis.meta import Condition, find_condition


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
    HELD = "Held"

    @property
    def final(self) -> bool:
        """Whether a wait ends here."""
        return self not in (State.PENDING, State.WAITING, State.PAUSED, State.RUNNING, State.HELD)


class StateLabel(StrEnum):
    """A `Standing` in one word, as the metrics and `doctor` spell it."""

    INVALID = "invalid"
    STUCK = "stuck"
    ROLLING = "rolling"
    FAILED = "failed"
    DEFERRED = "deferred"
    PAUSED = "paused"
    CANCELLED = "cancelled"
    COMPLETE = "complete"
    IDLE = "idle"
    HELD = "held"


_BY_REASON = {
    "": State.IDLE,
    reasons.PENDING: State.PENDING,
    reasons.WAITING_FOR_IMAGE: State.WAITING,
    reasons.RESTORING: State.WAITING,
    reasons.PAUSED: State.PAUSED,
    reasons.HELD: State.HELD,
    reasons.COMPLETE: State.COMPLETE,
    reasons.CANCELLED: State.CANCELLED,
    reasons.CREATE_ERROR: State.FAILED,
    reasons.INVALID: State.INVALID,
    reasons.INVALID_POLICY: State.INVALID,
    reasons.SERVICE_CONFLICT: State.INVALID,
}
_RESPELT = {
    State.PENDING: StateLabel.ROLLING,
    State.RUNNING: StateLabel.ROLLING,
    State.WAITING: StateLabel.DEFERRED,
}


@dataclass(frozen=True)
class Standing:
    state: State
    message: str
    cause: Cause | None = field(default=None, compare=False)
    """Set when it is stuck, has failed, is held or waits for an image."""
    stuck: bool = field(default=False, compare=False)
    hold: str = field(default="", compare=False)

    def label(self, *, paused: bool) -> StateLabel:
        if self.stuck:
            return StateLabel.STUCK
        if paused and self.state in (State.COMPLETE, State.CANCELLED, State.IDLE):
            return StateLabel.PAUSED
        return _RESPELT.get(self.state) or StateLabel(self.state.lower())


def of(config: StoredConfig) -> Standing:
    condition, facts = progressing(config), format1.rollout_status(config.status)
    state = _BY_REASON.get(condition.reason, State.FAILED if condition.status == "False" else State.RUNNING)
    has_fault = facts.stuck or state in (State.FAILED, State.WAITING)
    cause = (facts.cause or Cause.OTHER) if has_fault else Cause.HELD if state is State.HELD else None
    return Standing(state, condition.message, cause, facts.stuck, facts.hold)


def progressing(config: StoredConfig) -> Condition:
    return find_condition(config.status.conditions, "Progressing") or Condition()


def policy_problem(status: ConfigStatus) -> str:
    """Why its RolloutPolicy is unusable, which holds back every new revision but a rollback."""
    valid = find_condition(status.conditions, "PolicyValid")
    return valid.message if valid and valid.status == "False" else ""


class _Strategy(msgspec.Struct):
    type: str | None = None


class Outline(msgspec.Struct):
    """The few fields of a spec that are read for every event, at a small part of the cost of the whole."""

    replicas: int | None = None
    paused: bool | None = None
    strategy: _Strategy | None = None
    test: bool | None = None

    @property
    def strategy_type(self) -> str:
        return ((self.strategy and self.strategy.type) or "Rolling").lower()


def outline(config: StoredConfig) -> Outline:
    try:
        return msgspec.json.decode(config.spec, type=Outline)
    except msgspec.DecodeError:
        return Outline()
