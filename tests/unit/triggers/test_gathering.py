import pytest

from apis import snapshot
from tests.unit.observations import REQUEST, TAG, A, stored
from triggers import gathering
from triggers.tags import Head

CASES = {
    "a pushed tag": (stored(), Head(A), 0, None),
    "a spec tag": (stored(), Head(A, declared=True), 1, 2),
    "a spec tag, later": (stored(), Head(A, declared=True), 2, None),
    "an import": (stored(), Head(A, declared=True, importing=True), 29, 30),
    "an import that hangs": (stored(), Head(A, declared=True, importing=True), 30, None),
    "a first rollout": (stored(0), Head(A, declared=True), 0, None),
    "a request": (stored(rolloutRequest=REQUEST), Head(A, declared=True, importing=True), 0, None),
}


@pytest.mark.parametrize(("config", "head", "now", "until"), CASES.values(), ids=CASES)
def test_how_long_a_due_rollout_waits(config, head, now, until):
    delay = gathering.delay(snapshot.read_config(config), {TAG: head}, 0, now)
    assert (delay and delay.until) == until
