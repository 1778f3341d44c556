import asyncio
import threading

from controller.kube.aside import Aside


async def test_large_work_holds_neither_the_loop_nor_a_neighbours_work():
    aside, gate = Aside(), threading.Event()
    held = [asyncio.create_task(aside.run("shop", gate.wait, is_large=True)) for _ in range(5)]
    try:
        await asyncio.sleep(0)
        assert await aside.run("shop", threading.get_ident, is_large=False) == threading.get_ident()
        assert await aside.run("bank", threading.get_ident, is_large=True) != threading.get_ident()
    finally:
        gate.set()
    await asyncio.gather(*held)
