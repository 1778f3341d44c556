"""Whether a DC needs a person. Lists of many DCs are sorted and filtered by it."""

from enum import IntEnum

from apis.causes import Cause, Hold
from apis.deploymentconfig import StoredConfig
from controller.summary import holds
from controller.summary.standing import Standing, State, policy_problem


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
    if standing.stuck or state in (State.FAILED, State.INVALID) or policy_problem(stored.status):
        return Attention.TROUBLE
    if standing.cause in (Cause.IMPORT_FAILED, Cause.IMAGE_ACCESS):
        return Attention.TROUBLE
    if standing.hold == Hold.APPROVAL or state in (State.WAITING, State.PAUSED):
        return Attention.WAITING
    if state is State.HELD and any(not hold.until for hold in holds.waiting(stored.status)):
        # No time ends this hold, as it would a window or a minimum age.
        return Attention.WAITING
    return Attention.SETTLED if state.final else Attention.MOVING
