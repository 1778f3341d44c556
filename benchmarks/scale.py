"""Latency, memory and start-up with many objects, and memory over many rollouts. Each needs a new sandbox."""

import asyncio
import contextlib
import re
import time
from collections.abc import AsyncIterator

import aiohttp

from benchmarks import manifests
from benchmarks.latency import RUNS, Pusher
from benchmarks.results import Result, median, time_ratio
from benchmarks.rig import GIVE_UP_SECONDS, Rig, in_parallel, new_rig
from controller.kube.resources import CONFIGS, STREAMS

PER_NAMESPACE = 100
SOAK_ROLLOUTS = 2000
WARM_UP_ROLLOUTS = 600
CAUGHT_UP = (r"^rollkeeper_leader\{.*\} 1\.0$", r'^rollkeeper_queue_depth\{queue="rollouts"\} 0\.0$')


async def populate(rig: Rig, namespace: str, count: int, *, revisions: int = 1, replicas: int = 0) -> None:
    """DCs that follow one tag, each really rolled out `revisions` times."""
    client, apps = rig.client, [f"app{number}" for number in range(count)]
    await rig.namespace(namespace)
    await rig.push(namespace, "web")
    await client.create(STREAMS, namespace, {"metadata": {"name": "web"}})
    async with rig.watch(CONFIGS, namespace) as watch:
        created = (
            client.create(CONFIGS, namespace, manifests.config(app, 0, tag="web:latest")) for app in apps
        )
        await asyncio.gather(*map(watch.rolled_out, await in_parallel(created)))
        scale = [{"spec": {"replicas": replicas}}] if replicas else []
        for patch in [*map(manifests.change, range(1, revisions)), *scale]:
            written = await in_parallel(client.patch(CONFIGS, namespace, app, patch) for app in apps)
            await asyncio.gather(*map(watch.rolled_out, written))


async def restart(rig: Rig) -> tuple[float, float]:
    """Seconds until a new controller has looked at every DC, and its memory then."""
    await asyncio.to_thread(rig.controller.stop)
    started = time.perf_counter()
    await rig.start_controller()
    async with aiohttp.ClientSession() as http, asyncio.timeout(GIVE_UP_SECONDS):
        while True:
            async with http.get(rig.sandbox.metrics_url) as response:
                text = await response.text()
            if all(re.search(line, text, re.MULTILINE) for line in CAUGHT_UP):
                return time.perf_counter() - started, rig.memory_mib()
            await asyncio.sleep(0.2)


async def thousand(rig: Rig) -> AsyncIterator[Result]:
    """The small cluster is a second sandbox, so that the two can alternate as the machine's speed drifts."""
    await rig.start_controller()
    for number in range(10):
        await populate(rig, f"idle-{number}", PER_NAMESPACE, revisions=5, replicas=3)
    async with new_rig() as small:
        await small.start_controller()
        await populate(small, "idle", 10, revisions=5, replicas=3)
        samples = await _alternate({"1,000 DCs": rig, "10 DCs": small})
    yield time_ratio("Webhook to RC among idle DCs", samples, 1.2, "ms")
    yield await _memory(rig, "Memory: 1,000 DCs, 5 revisions and 3 pods each", 150)


async def _alternate(rigs: dict[str, Rig]) -> dict[str, list[float]]:
    samples: dict[str, list[float]] = {name: [] for name in rigs}
    async with contextlib.AsyncExitStack() as stack:
        pushers = {
            name: await stack.enter_async_context(Pusher(rig, await rig.namespace("webhook")))
            for name, rig in rigs.items()
        }
        for _ in range(RUNS):
            for name, pusher in pushers.items():
                samples[name].append(await pusher.seconds_to_rc())
                await rigs[name].quiet()
    return samples


async def ten_thousand(rig: Rig) -> AsyncIterator[Result]:
    await rig.start_controller()
    for number in range(10):
        await populate(rig, f"idle-{number}", PER_NAMESPACE)
    small = [await restart(rig) for _ in range(3)]
    for number in range(10, 100):
        await populate(rig, f"idle-{number}", PER_NAMESPACE)
    yield await _memory(rig, "Memory: 10,000 DCs scaled to 0", 300)
    large = [await restart(rig) for _ in range(3)]
    yield time_ratio(
        "Start-up at ten times the DCs", {"10,000": [s for s, _ in large], "1,000": [s for s, _ in small]}, 10
    )
    more, less = (median([mib for _, mib in runs]) for runs in (large, small))
    detail = f"{more:.0f} MiB against {less:.0f} MiB"
    yield Result("Memory at ten times the DCs", f"{more / less:.1f}x", "≤ 10x", more <= 10 * less, detail)


async def soak(rig: Rig) -> AsyncIterator[Result]:
    await rig.start_controller()
    memory = []
    async with Pusher(rig, await rig.namespace("soak")) as pusher:
        for _ in range(SOAK_ROLLOUTS):
            await pusher.seconds_to_rc(quiet=False)
            memory.append(rig.memory_mib())
    warm, peak = memory[WARM_UP_ROLLOUTS], max(memory[WARM_UP_ROLLOUTS:])
    detail = f"{memory[0]:.1f} MiB at first, {warm:.1f} after {WARM_UP_ROLLOUTS}, at most {peak:.1f} since"
    measure = f"Memory growth over {SOAK_ROLLOUTS:,} rollouts"
    yield Result(measure, f"{peak / warm - 1:.1%}", "≤ 5%", peak <= warm * 1.05, detail)


async def _memory(rig: Rig, measure: str, limit_mib: int) -> Result:
    after_work = rig.memory_mib()
    _, after_restart = await restart(rig)
    worst = max(after_work, after_restart)
    detail = f"{after_work:.0f} MiB after making them, {after_restart:.0f} MiB after a restart"
    return Result(measure, f"{worst:.0f} MiB", f"≤ {limit_mib} MiB", worst <= limit_mib, detail)
