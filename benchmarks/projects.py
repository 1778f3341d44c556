"""How long a list of projects takes among 1,000 namespaces, for users who see few, many and all."""

import asyncio
import time
from collections.abc import AsyncIterator

import msgspec

from apis.meta import Json
from benchmarks.results import Result, median, spread
from benchmarks.rig import GIVE_UP_SECONDS, Rig, in_parallel
from controller.kube.resources import NAMESPACES, PROJECTS, ROLE_BINDINGS, Resource

COUNT = 1000
RUNS = 20
# Each user's name, the projects that it is bound in, and the target in seconds.
USERS = (("few", 5, 0.5), ("many", 100, 0.5), ("every", COUNT, 3))


async def run(rig: Rig) -> AsyncIterator[Result]:
    names = [f"team-{number}" for number in range(COUNT)]
    await in_parallel(rig.client.create(NAMESPACES, "", {"metadata": {"name": name}}) for name in names)
    owners = [(name, f"owner-of-{name}") for name in names]
    guests = [(name, user) for user, count, _ in USERS for name in names[:count]]
    await in_parallel(
        rig.client.create(ROLE_BINDINGS, name, _binding(user)) for name, user in owners + guests
    )
    await rig.quiet()
    for user, count, target_seconds in USERS:
        samples = await _samples(rig, PROJECTS, {"Impersonate-User": user}, count)
        measure = f"List of projects, for a user with a role in {count:,} of {COUNT:,}"
        met = median(samples) <= target_seconds
        yield Result(measure, spread(samples, "ms"), f"≤ {target_seconds} s", met, f"{RUNS} runs")
    total = len(await _list(rig, NAMESPACES, {}))
    ours, plain = [await _samples(rig, resource, {}, total) for resource in (PROJECTS, NAMESPACES)]
    detail = f"a list of the namespaces takes {spread(plain, 'ms')}; {RUNS} runs"
    measure = "List of projects, for a cluster administrator"
    yield Result(measure, spread(ours, "ms"), "≤ 0.5 s", median(ours) <= 0.5, detail)


def _binding(user: str) -> Json:
    role = {"apiGroup": ROLE_BINDINGS.group, "kind": "ClusterRole", "name": "view"}
    return {"metadata": {"name": user}, "roleRef": role, "subjects": [{"kind": "User", "name": user}]}


async def _samples(rig: Rig, resource: Resource, headers: dict[str, str], expected: int) -> list[float]:
    """Only complete lists count, since the gateway's cache may still be filling."""
    samples: list[float] = []
    async with asyncio.timeout(GIVE_UP_SECONDS):
        while len(samples) < RUNS:
            started = time.perf_counter()
            if len(await _list(rig, resource, headers)) == expected:
                samples.append(time.perf_counter() - started)
    return samples


async def _list(rig: Rig, resource: Resource, headers: dict[str, str]) -> list[Json]:
    async with rig.client.open("GET", resource.path(), headers=headers) as response:
        response.raise_for_status()
        return list(msgspec.json.decode(await response.read())["items"])
