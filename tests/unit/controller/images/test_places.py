import asyncio
from collections import Counter

import pytest

from controller.images.places import PER_NAMESPACE, SHARED, SPARES_PER_NAMESPACE, Places
from controller.images.repository import Repository


class Host:
    """Requests that keep their places until they are let go."""

    def __init__(self):
        self.places, self.started, self.tasks = Places(), [], []
        self.answers = asyncio.Semaphore(0)

    async def ask(self, namespace, path, count=1, *, first=False):
        async def request():
            async with self.places.held_by(namespace, Repository("reg.test", path), first=first):
                self.started.append((namespace, path, first))
                await self.answers.acquire()

        self.tasks += [asyncio.create_task(request()) for _ in range(count)]
        await self.settle()

    async def settle(self):
        for _ in range(10):
            await asyncio.sleep(0)

    def counts(self):
        return Counter(started[:2] for started in self.started)


@pytest.fixture
async def host():
    host = Host()
    yield host
    for task in host.tasks:
        task.cancel()
    await asyncio.gather(*host.tasks, return_exceptions=True)


async def test_a_hanging_repository_leaves_a_neighbour_as_many_places_and_its_namespace_one(host):
    for namespace, path in (("shop", "stuck"), ("shop", "app"), ("bank", "app")):
        await host.ask(namespace, path, 48)
    assert host.counts() == {
        ("shop", "stuck"): PER_NAMESPACE,
        ("shop", "app"): 1,
        ("bank", "app"): SHARED - PER_NAMESPACE - 1,
    }


async def test_more_repositories_win_a_namespace_only_its_spares(host):
    for number in range(48):
        await host.ask("shop", f"stuck{number}")
    assert len(host.started) == PER_NAMESPACE + SPARES_PER_NAMESPACE


async def test_a_neighbour_starts_though_many_namespaces_hang(host):
    for number in range(20):
        await host.ask(f"tenant{number}", "stuck", 48)
    await host.ask("bank", "app")
    assert host.started[-1] == ("bank", "app", False)
    assert len(host.started) <= 2 * SHARED


async def test_a_push_gets_the_next_place_of_its_repository(host):
    await host.ask("shop", "app", 3000)
    await host.ask("shop", "app", first=True)
    host.answers.release()
    await host.settle()
    assert host.started[PER_NAMESPACE:] == [("shop", "app", True)]
