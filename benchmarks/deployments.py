"""Against Kubernetes' Deployment controller: from a change of the template until it has rolled out.

Every round has new objects. Kubernetes merges an object's events after 10 and drops them after 25, so on
one that rolls out again and again the Deployment controller would stop writing events, while we go on.
"""

import asyncio
import contextlib
import time
from collections import Counter
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, field

from apis.meta import Json
from benchmarks import manifests
from benchmarks.results import Result, time_ratio
from benchmarks.rig import DEPLOYMENTS, Rig, Watch, in_parallel
from controller.kube.resources import CONFIGS, PODS, Resource

PROCESSES = ("apiserver", "etcd", "controller-manager", "node", "gateway", "controller")
CONTESTANTS = {
    "Rollkeeper": (CONFIGS.public, manifests.config),
    "Deployment": (DEPLOYMENTS, manifests.deployment),
}


async def run(rig: Rig) -> AsyncIterator[Result]:
    await rig.start_controller()
    for measure, count, replicas, runs, limit in (
        ("One rollout, 3 replicas", 1, 3, 60, 1.0),
        ("One rollout, 10 replicas", 1, 10, 40, 1.0),
        ("100 rollouts at once, 3 replicas each", 100, 3, 4, 0.9),
    ):
        yield time_ratio(measure, await race(rig, count, replicas, runs), limit)


@dataclass
class _Lane:
    resource: Resource
    build: Callable[[str, int], Json]
    namespace: str
    watch: Watch
    seconds: list[float] = field(default_factory=list)
    cpu_ms: Counter[str] = field(default_factory=Counter)


async def race(rig: Rig, count: int, replicas: int, runs: int) -> dict[str, list[float]]:
    lanes = {}
    async with contextlib.AsyncExitStack() as stack:
        for name, (resource, build) in CONTESTANTS.items():
            namespace = await rig.namespace(f"{name.lower()}-{count}-{replicas}")
            watch = await stack.enter_async_context(rig.watch(resource, namespace))
            lanes[name] = _Lane(resource, build, namespace, watch)
        for number in range(runs):
            for name in sorted(lanes, reverse=bool(number % 2)):
                await _round(rig, lanes[name], [f"app{number}-{app}" for app in range(count)], replicas)
    for name, lane in lanes.items():
        shares = ", ".join(f"{process} {used / runs / count:.0f}" for process, used in lane.cpu_ms.items())
        print(f"  CPU ms per rollout ({count} at once, {replicas} replicas), {name}: {shares}", flush=True)
    return {name: lane.seconds for name, lane in lanes.items()}


async def _round(rig: Rig, lane: _Lane, apps: list[str], replicas: int) -> None:
    client, resource, namespace = rig.client, lane.resource, lane.namespace
    created = await in_parallel(client.create(resource, namespace, lane.build(app, replicas)) for app in apps)
    await asyncio.gather(*map(lane.watch.rolled_out, created))
    await rig.quiet()

    before = {process: rig.cpu_seconds(process) for process in PROCESSES}
    started = time.perf_counter()
    written = await in_parallel(client.patch(resource, namespace, app, manifests.change(1)) for app in apps)
    lane.seconds.append(max(await asyncio.gather(*map(lane.watch.rolled_out, written))) - started)
    for process in PROCESSES:
        lane.cpu_ms[process] += round((rig.cpu_seconds(process) - before[process]) * 1000)

    # Left alone, our probations would end in the other contestant's time.
    await in_parallel(client.delete(resource, namespace, app) for app in apps)
    while await client.list_all(PODS, namespace, dict):
        await rig.quiet()
