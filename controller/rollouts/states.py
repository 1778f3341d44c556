"""Released names. The read model is `controller.summary`, and `apis.format1` reads stored sentences."""

from apis import format1
from apis.causes import Cause
from apis.deploymentconfig import ConfigStatus, StoredConfig
from apis.meta import Condition
from controller.summary import standing
from controller.summary.standing import Outline, outline, progressing
from controller.summary.standing import StateLabel as State

__all__ = [
    "CAUSES",
    "HOLDS",
    "OTHER",
    "Outline",
    "State",
    "cause_of",
    "hold_of",
    "outline",
    "progressing",
    "state_of",
]

HOLDS = format1.HOLDS
OTHER = Cause.OTHER
CAUSES = tuple(Cause)


def state_of(condition: Condition, *, paused: bool) -> State:
    """By the condition's reason alone, in which a rollout whose pods are stuck is still `ROLLING`."""
    bare = Condition("Progressing", condition.status, condition.reason)
    return standing.of(StoredConfig(status=ConfigStatus(conditions=(bare,)))).label(paused=paused)


def cause_of(message: str) -> str:
    return format1.cause(message)


def hold_of(condition: Condition) -> str:
    return format1.hold(condition.message)
