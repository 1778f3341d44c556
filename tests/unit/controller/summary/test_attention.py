"""Which DCs need a person."""

import msgspec
import pytest

from apis import reasons
from apis.causes import Cause, Hold
from apis.meta import Condition
from controller.summary import attention
from controller.summary.attention import Attention
from controller.summary.standing import Standing, State
from tests.unit.observations import DUE_BUT_HELD, FROZEN, holding, serving, stored, unsigned

WELL = serving(stored())
COMPLETE = Standing(State.COMPLETE, "")
NOT_IMPORTED = Condition("Stalled", "True", reasons.NOT_IMPORTED, "its import failed")
LIFTED_BY_HAND = msgspec.structs.replace(FROZEN, until=None)
CASES = {
    "complete": (WELL, COMPLETE, Attention.SETTLED),
    "cancelled": (WELL, Standing(State.CANCELLED, ""), Attention.SETTLED),
    "scaled to 0": (stored(replicas=0), COMPLETE, Attention.SETTLED),
    "a test deployment": (stored(test=True), COMPLETE, Attention.SETTLED),
    "complete with no pod": (stored(), COMPLETE, Attention.TROUBLE),
    "complete, but its new image is not coming": (
        holding(WELL, conditions=[NOT_IMPORTED]),
        COMPLETE,
        Attention.TROUBLE,
    ),
    "complete, with an invalid policy": (
        holding(WELL, conditions=[Condition("PolicyValid", "False", message="steps")]),
        COMPLETE,
        Attention.TROUBLE,
    ),
    "failed": (WELL, Standing(State.FAILED, ""), Attention.TROUBLE),
    "stuck": (WELL, Standing(State.RUNNING, "", stuck=True), Attention.TROUBLE),
    "rolling": (stored(), Standing(State.RUNNING, ""), Attention.MOVING),
    "at a timed step": (WELL, Standing(State.RUNNING, "", hold=Hold.TIME), Attention.MOVING),
    "at an approval": (WELL, Standing(State.RUNNING, "", hold=Hold.APPROVAL), Attention.WAITING),
    "before its first push": (stored(0), Standing(State.WAITING, "", Cause.NO_IMAGE), Attention.WAITING),
    "a failed first import": (stored(0), Standing(State.WAITING, "", Cause.IMPORT_FAILED), Attention.TROUBLE),
    "held until a set time": (
        holding(serving(stored(1, DUE_BUT_HELD)), FROZEN),
        Standing(State.HELD, ""),
        Attention.MOVING,
    ),
    "held until someone lifts it": (
        holding(serving(stored(1, DUE_BUT_HELD)), LIFTED_BY_HAND),
        Standing(State.HELD, ""),
        Attention.WAITING,
    ),
    "held until it is signed": (holding(WELL, unsigned()), Standing(State.HELD, ""), Attention.WAITING),
}


@pytest.mark.parametrize(("config", "standing", "expected"), CASES.values(), ids=CASES)
def test_attention(config, standing, expected):
    assert attention.of(config, standing) is expected
