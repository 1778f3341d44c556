from dataclasses import replace

import pytest

from controller.images.pauses import HOST_PAUSE_SECONDS, MAX_PAUSE_SECONDS, Pauses
from controller.images.repository import Credential, Repository

REFUSED = Repository("reg.test", "app", tenant="shop")

CASES = {
    "the same": ({}, True, HOST_PAUSE_SECONDS),
    "its other repository": ({"path": "other"}, True, HOST_PAUSE_SECONDS),
    "its other credential": ({"credential": Credential("robot", "word")}, False, HOST_PAUSE_SECONDS),
    "a neighbour": ({"tenant": "bank"}, False, HOST_PAUSE_SECONDS),
    "another host": ({"host": "other.test"}, False, 0),
}


@pytest.mark.parametrize(("changes", "rests", "delay_seconds"), CASES.values(), ids=CASES)
def test_whom_a_429_stops_and_whom_it_slows(changes, rests, delay_seconds):
    pauses, asking = Pauses(), replace(REFUSED, **changes)
    pauses.refuse(REFUSED, 3600, 1000)
    assert (pauses.refused_until(asking) >= 4600) == rests
    assert pauses.delay_seconds(asking, 1000) == delay_seconds
    assert pauses.delay_seconds(asking, 1000 + HOST_PAUSE_SECONDS) == 0


def test_the_pause_doubles_for_each_round_of_refusals_and_a_success_ends_it():
    pauses, now = Pauses(), 1000
    for round_number in range(12):
        for _ in range(16):
            pauses.refuse(REFUSED, 0, now)
        least = min(2**round_number, MAX_PAUSE_SECONDS)
        assert least <= pauses.refused_until(REFUSED) - now <= least * 1.11
        now = pauses.refused_until(REFUSED)
    pauses.accept(REFUSED, now - 1)
    assert pauses.refused_until(REFUSED) == now
    pauses.accept(REFUSED, now)
    assert pauses.refused_until(REFUSED) == 0
