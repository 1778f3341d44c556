import asyncio
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from controller.kube.fair import Slots, Turns


def filled(turns, tenant, count):
    for number in range(count):
        turns.put(tenant, f"{tenant}{number}")
    return turns


def take_all(turns, admits=None):
    return [item for _, item in iter(lambda: turns.take(admits), None)]


def test_a_lone_tenant_gets_every_place_and_no_spare():
    assert take_all(filled(Turns(3), "a", 500)) == ["a0", "a1", "a2"]


def test_a_newcomer_starts_at_once_though_every_place_is_held():
    turns = filled(Turns(3), "a", 500)
    take_all(turns)
    assert take_all(filled(turns, "b", 2)) == ["b0"]


def test_a_free_place_goes_to_whoever_holds_the_fewest():
    turns = filled(Turns(4), "a", 500)
    take_all(turns)
    take_all(filled(turns, "b", 5))
    order = []
    for _ in range(3):
        turns.release("a")
        order += take_all(turns)
    assert order == ["b1", "a4"]


def test_tenants_take_turns_at_a_single_place():
    turns, order = filled(filled(Turns(1, spares=0), "a", 3), "b", 2), []
    while taken := turns.take():
        order.append(taken[1])
        turns.release(taken[0])
    assert order == ["a0", "b0", "a1", "b1", "a2"]


def test_urgency_counts_only_within_a_tenant():
    turns = filled(filled(Turns(9), "a", 1), "b", 3)
    turns.put("b", "now", urgent=True)
    turns.hurry("b", "b2")
    assert take_all(turns) == ["a0", "now", "b2", "b0", "b1"]


def test_a_tenant_that_is_passed_over_holds_nobody_up():
    turns = filled(filled(Turns(9), "a", 3), "b", 2)
    assert take_all(turns, lambda tenant, held, _: tenant == "b" or not held) == ["a0", "b0", "b1"]
    assert len(turns) == 2


@given(st.lists(st.tuples(st.sampled_from(["put", "release"]), st.sampled_from("abcdef"))))
def test_the_limits_hold_and_no_place_stands_empty(moves):
    turns, held, waiting = Turns(2), Counter(), Counter()
    for move, tenant in moves:
        if move == "put":
            turns.put(tenant, tenant)
            waiting[tenant] += 1
        elif held[tenant]:
            turns.release(tenant)
            held[tenant] -= 1
        started = take_all(turns)
        held.update(started)
        waiting.subtract(started)
        assert held.total() <= 4 and max(held.values(), default=0) <= 2
        assert len(turns) == waiting.total()
        assert not waiting.total() or held.total() >= 2
        assert held.total() == 4 or all(held[other] for other in +waiting)


@pytest.mark.parametrize("moment", ["while it waits", "as its turn comes", "while it holds"])
def test_a_cancelled_task_leaves_its_slot_to_the_next(moment):
    async def main():
        slots, entered = Slots(1), []

        async def hold(name):
            async with slots.held_by("a"):
                entered.append(name)
                if name == "cancelled":
                    await asyncio.Future()

        async with slots.held_by("a"):
            cancelled, last = (asyncio.create_task(hold(name)) for name in ("cancelled", "last"))
            await asyncio.sleep(0)
            if moment == "while it waits":
                cancelled.cancel()
        if moment == "while it holds":
            await asyncio.sleep(0)
        cancelled.cancel()
        await asyncio.wait_for(last, 30)
        return entered

    assert asyncio.run(main()) == ["cancelled"] * (moment == "while it holds") + ["last"]
