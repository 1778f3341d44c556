import pytest

from apis import reasons
from controller.summary.observation import Observation
from controller.summary.standing import State
from controller.summary.verdict import judge
from tests.unit.observations import (
    DUE_BUT_HELD,
    FAILED,
    FROZEN,
    HOLD,
    NO_IMAGE,
    REQUEST,
    A,
    B,
    holding,
    rc,
    seen,
    stored,
    unsigned,
)
from triggers.tags import Head, TagRef

VERDICTS = {
    "complete": (seen(stored(), rc(), head=A), State.COMPLETE),
    "complete and then paused": (seen(stored(paused=True), rc()), State.COMPLETE),
    "failed": (seen(stored(1, FAILED), rc(1, "Failed")), State.FAILED),
    "cancelled": (seen(stored(1, FAILED), rc(1, "Failed", cancelled=True)), State.CANCELLED),
    "an edit after a success": (seen(stored(generation=2), rc()), State.PENDING),
    "an edit after a failure": (seen(stored(1, FAILED, generation=2), rc(1, "Failed")), State.PENDING),
    "a pending request": (seen(stored(rolloutRequest=REQUEST), rc()), State.PENDING),
    "an exported request": (seen(stored(rolloutRequest=REQUEST | {"uid": "x"}), rc()), State.COMPLETE),
    "a version with no RC yet": (seen(stored(2), rc()), State.PENDING),
    "an RC newer than the DC": (seen(stored(), rc(), rc(2, "Running")), State.PENDING),
    "an RC just reset by retry": (seen(stored(1, FAILED), rc(1, "New", failure="old")), State.RUNNING),
    "a retry done before the DC says so": (seen(stored(1, FAILED), rc()), State.RUNNING),
    "a status behind its RC": (seen(stored(1, ("True", reasons.UPDATED, "")), rc()), State.RUNNING),
    "a tag that has moved": (seen(stored(), rc(), head=B), State.PENDING),
    "a tag that was rolled back": (seen(stored(annotations=HOLD), rc(), head=B), State.COMPLETE),
    "a tag that the DC may not read": (
        Observation(stored(source="x"), (rc(),), None, {TagRef("x", "web", "latest"): Head(B)}),
        State.COMPLETE,
    ),
    "a new trigger with no image": (seen(stored(1, NO_IMAGE), rc()), State.WAITING),
    "a change held by a pause": (seen(stored(1, ("Unknown", reasons.PAUSED, "")), rc()), State.PAUSED),
    "invalid after a success": (seen(stored(1, ("False", reasons.INVALID, "")), rc()), State.INVALID),
    "an RC that was refused": (seen(stored(2, ("False", reasons.CREATE_ERROR, "")), rc()), State.FAILED),
    "a first rollout that waits for a stream": (
        seen(stored(0, ("Unknown", reasons.PENDING, ""))),
        State.PENDING,
    ),
    "a freeze with nothing behind it": (seen(holding(stored(), FROZEN), rc(), head=A), State.COMPLETE),
    "an edit behind a freeze": (seen(holding(stored(1, DUE_BUT_HELD), FROZEN), rc()), State.HELD),
    "an image that is held": (seen(holding(stored(), unsigned()), rc(), head=B), State.HELD),
    "a held image that no trigger would take": (
        seen(holding(stored(), unsigned(automatic=False)), rc()),
        State.COMPLETE,
    ),
    "a held image after a failure": (
        seen(holding(stored(1, FAILED), unsigned()), rc(1, "Failed"), head=B),
        State.FAILED,
    ),
    "nothing to start it": (seen(stored(0, ("", "", ""), triggers=[])), State.IDLE),
}


@pytest.mark.parametrize(("observation", "state"), VERDICTS.values(), ids=VERDICTS)
def test_verdict(observation, state):
    assert judge(observation).state is state


@pytest.mark.parametrize(
    "config",
    [holding(stored(), unsigned()), holding(stored(1, DUE_BUT_HELD), FROZEN)],
    ids=["an image", "an edit"],
)
def test_what_is_held_later_does_not_change_the_verdict_on_a_revision(config):
    observation = seen(config, rc(), head=B if config.status.release_holds[0].tag else A)
    assert (judge(observation, 1).state, judge(observation, 2).state) == (State.COMPLETE, State.HELD)
    assert judge(observation).cause == "held"


@pytest.mark.parametrize(
    ("version", "state"),
    [(1, State.FAILED), (2, State.CANCELLED), (3, State.COMPLETE), (4, State.PENDING)],
    ids=["pruned", "superseded", "latest", "future"],
)
def test_verdict_on_a_chosen_revision(version, state):
    assert judge(seen(stored(3), rc(2, "Failed", cancelled=True), rc(3)), version).state is state
