import json

import msgspec
import pytest

from apis import names
from apis.core import RevisionStatus
from apis.meta import Condition, format_time
from strategies import nudging
from strategies.scene import Scene
from strategies.steps import Wait
from tests.unit.observations import rc

REFUSED_AT = 1_800_000_000


def nudge(seconds, nudged_at=None, pods=0, were_stopping=0):
    revision = rc(2, "Running", replicas=1)
    failure = Condition("ReplicaFailure", "True", last_transition_time=format_time(REFUSED_AT))
    revision = msgspec.structs.replace(revision, status=RevisionStatus(replicas=pods, conditions=(failure,)))
    if nudged_at:
        record = {"at": REFUSED_AT + nudged_at, "stopping": were_stopping}
        revision.metadata.annotations[names.NUDGE] = json.dumps(record)
    step = nudging.nudge(Scene(REFUSED_AT + seconds, 1, (revision,)), revision)
    return step.until and step.until - REFUSED_AT if isinstance(step, Wait) else "now"


CASES = {
    "just refused": ((1,), 2),
    "soon after": ((12, 10), "now"),
    "just nudged": ((12, 11), 13),
    "long after": ((300, 290), 320),
    "an old pod has just ended": ((300, 290, 0, 1), "now"),
    "it took a day over that": ((86400, 590, 0, 1), "now"),
    "a time from the future": ((30, 1e9), "now"),
    "given up": ((601,), None),
    "the pod exists": ((30, None, 1), None),
}


@pytest.mark.parametrize(("arguments", "expected"), CASES.values(), ids=CASES)
def test_when_the_next_nudge_is_due(arguments, expected):
    assert nudge(*arguments) == expected
