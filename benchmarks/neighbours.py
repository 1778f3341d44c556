"""One tenant's rollout while another keeps the controller busy, against the same rollout in quiet."""

import asyncio
import itertools
import time
from collections.abc import AsyncIterator

from benchmarks import manifests, scale
from benchmarks.results import Result, time_ratio
from benchmarks.rig import Rig, Watch, in_parallel, rolled_out
from controller.kube.resources import CONFIGS

CROWD = 500
PUSHES = 2
EDIT_ROUNDS = 3
EDITED = 10
EDITS_PER_SECOND = 4
QUIET_RUNS = 10
# Long enough for the busy tenant to have everything to itself again.
PAUSE_SECONDS = 2
LIMIT = 5


class Neighbour:
    def __init__(self, rig: Rig, namespace: str, watch: Watch) -> None:
        self._rig, self._namespace, self._watch = rig, namespace, watch
        self._marks = itertools.count()

    async def seconds(self) -> float:
        started, change = time.perf_counter(), manifests.change(next(self._marks))
        written = await self._rig.client.patch(CONFIGS.public, self._namespace, "web", change)
        return await self._watch.rolled_out(written) - started

    async def in_quiet(self) -> list[float]:
        samples = []
        for _ in range(QUIET_RUNS):
            await self._rig.quiet()
            samples.append(await self.seconds())
        return samples

    async def beside(self, load: asyncio.Task[None]) -> list[float]:
        """Only the rollouts that began and ended during `load` count."""
        samples = []
        while not (await asyncio.wait([load], timeout=PAUSE_SECONDS))[0]:
            seconds = await self.seconds()
            samples += [] if load.done() else [seconds]
        await load
        return samples


async def run(rig: Rig) -> AsyncIterator[Result]:
    await rig.start_controller("--poll-all-tags", "--poll-seconds=1")
    await scale.populate(rig, "crowd", CROWD, replicas=1)
    namespace = await rig.namespace("neighbour")
    async with rig.watch(CONFIGS.public, namespace) as own, rig.watch(CONFIGS, "crowd") as crowd:
        await own.rolled_out(await rig.client.create(CONFIGS.public, namespace, manifests.config("web", 3)))
        neighbour = Neighbour(rig, namespace, own)
        loads = {
            f"a push to {CROWD} DCs": (_push, PUSHES),
            f"{EDITS_PER_SECOND} edits a second of {EDITED} DCs": (_edit, EDIT_ROUNDS),
        }
        for during, (load, rounds) in loads.items():
            samples: dict[str, list[float]] = {"busy": [], "quiet": []}
            for _ in range(rounds):
                samples["quiet"] += await neighbour.in_quiet()
                samples["busy"] += await neighbour.beside(asyncio.create_task(load(rig, crowd)))
            samples["quiet"] += await neighbour.in_quiet()
            print(f"  slowest beside {during}: {max(samples['busy']):.2f} s", flush=True)
            yield time_ratio(f"A neighbour's rollout during {during}", samples, LIMIT)


async def _push(rig: Rig, crowd: Watch) -> None:
    started, image = time.perf_counter(), await rig.push("crowd", "web")
    for number in range(CROWD):
        await crowd.until(f"app{number}", lambda dc: image.digest in str(dc["spec"]) and rolled_out(dc))
    print(f"  the push took {time.perf_counter() - started:.1f} s", flush=True)


async def _edit(rig: Rig, _crowd: Watch) -> None:
    """Through `direct`. With the gateway's dry runs, the edits alone would fill two cores."""
    for mark in range(30 * EDITS_PER_SECOND):
        change = manifests.change(mark)
        edits = (rig.client.patch(CONFIGS, "crowd", f"app{number}", change) for number in range(EDITED))
        await asyncio.gather(in_parallel(edits), asyncio.sleep(1 / EDITS_PER_SECOND))
