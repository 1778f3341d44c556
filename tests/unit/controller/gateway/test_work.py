import asyncio
import contextlib
import threading

import pytest

from controller.gateway import tenants, work
from controller.gateway.identity import User


def start(namespace, run, *args):
    with tenants.visit(namespace, User("someone")):
        return asyncio.create_task(run(*args))


@pytest.mark.parametrize(
    ("data", "on_the_loop"),
    [
        (b'{"a":1}', True),
        (b"[" + b"1," * (work.LIGHT_VALUES + 1) + b"1]", False),
        (b'"' + b"a" * work.LIGHT_BYTES + b'"', False),
    ],
    ids=["small", "many values", "long"],
)
async def test_only_work_on_small_objects_stays_on_the_loop(data, on_the_loop):
    with tenants.visit("a", User("someone")):
        work.weigh(data)
        assert (await work.run(threading.get_ident) == threading.get_ident()) is on_the_loop


async def test_a_neighbours_small_work_passes_a_flood():
    done = []
    flood = [start("a", work.on_loop, done.append, "a") for _ in range(500)]
    await asyncio.gather(*flood, start("b", work.on_loop, done.append, "b"))
    assert len(done) == 501
    assert done.index("b") <= work.PIECES_IN_A_ROW + 2


@pytest.mark.parametrize("hangs_up", [False, True], ids=["waiting", "hanging up"])
async def test_one_tenant_never_takes_a_second_thread(hangs_up):
    release, began = threading.Event(), []

    def slow():
        began.append("a")
        release.wait()

    flood = []
    try:
        for _ in range(2 * work.THREADS):
            flood.append(start("a", work.in_thread, slow))
            assert await start("b", work.in_thread, str, "served") == "served"
            if hangs_up:
                flood[-1].cancel()
        assert began == ["a"]
    finally:
        release.set()
        await asyncio.gather(*flood, return_exceptions=True)


async def test_few_requests_hold_large_objects_at_once_and_a_neighbours_is_among_them():
    release, holders = asyncio.Event(), []

    async def request():
        visit = tenants.current()
        async with contextlib.AsyncExitStack() as visit.until_answered:
            work.weigh(b" " * (work.LARGE_BYTES + 1))
            await visit.make_room()
            holders.append(visit.tenant)
            await release.wait()

    requests = [start(namespace, request) for namespace in "a" * 30 + "b"]
    await asyncio.sleep(0)
    at_once = holders.copy()
    release.set()
    await asyncio.gather(*requests)
    assert (at_once, len(holders)) == (["a"] * tenants.LARGE_AT_ONCE + ["b"], 31)
