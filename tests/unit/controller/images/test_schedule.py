import asyncio
from functools import partial

from controller.images.schedule import STARTS_PER_PASS, Starter


async def test_look_ups_start_a_few_at_a_time_by_turns_and_a_push_first():
    starter, started = Starter(), []
    for number in range(3000):
        starter.put("shop", partial(started.append, number), first=False)
    starter.put("shop", partial(started.append, "push"), first=True)
    starter.put("bank", partial(started.append, "neighbour"), first=False)
    await asyncio.sleep(0)
    assert started == ["push", "neighbour", *range(STARTS_PER_PASS - 2)]
    for _ in range(3000 // STARTS_PER_PASS):
        await asyncio.sleep(0)
    assert started[2:] == list(range(3000))
