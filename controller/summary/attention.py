"""Whether a DC needs a person. Lists of many DCs are sorted and filtered by it."""

from enum import IntEnum

from apis import reasons
from apis.causes import Cause, Hold
from apis.deploymentconfig import StoredConfig
from apis.meta import find_condition
from controller.summary import holds, kstatus
from controller.summary.standing import Standing, State, outline, policy_problem


class Attention(IntEnum):
    """The most urgent sorts first."""

    TROUBLE = 0
    WAITING = 1
    """For a person: to approve, to resume, or to give it an image."""
    MOVING = 2
    """It goes on by itself, at once or when a ReleaseRule lets it."""
    SETTLED = 3

    @property
    def needs_person(self) -> bool:
        return self <= Attention.WAITING


def of(stored: StoredConfig, standing: Standing) -> Attention:
    """`standing` is the DC's verdict, or what the controller has published."""
    state = standing.state
    if standing.stuck or state in (State.FAILED, State.INVALID) or other_fault(stored, standing):
        return Attention.TROUBLE
    if standing.cause in (Cause.IMPORT_FAILED, Cause.IMAGE_ACCESS):
        return Attention.TROUBLE
    if standing.hold == Hold.APPROVAL or state in (State.WAITING, State.PAUSED):
        return Attention.WAITING
    if state is State.HELD and any(not hold.until for hold in holds.waiting(stored.status)):
        # No time ends this hold, as it would a window or a minimum age.
        return Attention.WAITING
    return Attention.SETTLED if state.final else Attention.MOVING


def other_fault(stored: StoredConfig, standing: Standing) -> str:
    """A fault that the standing does not tell of, since that is about the latest rollout alone; or ""."""
    status = stored.status
    if (problem := policy_problem(status)) and problem not in standing.message:
        return f"only a rollback can start, because of {problem}"
    stalled = find_condition(status.conditions, kstatus.STALLED)
    if stalled and stalled.reason == reasons.NOT_IMPORTED and standing.state is not State.WAITING:
        return stalled.message
    has_served = standing.state in (State.COMPLETE, State.CANCELLED, State.HELD, State.PAUSED)
    if has_served and status.latest_version and not status.available_replicas:
        spec = outline(stored)
        return "no pod is available" if spec.replicas and not spec.test else ""
    return ""
