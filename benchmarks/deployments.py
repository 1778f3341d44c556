"""Against Kubernetes' Deployment controller: from a change of the template until it has rolled out."""

import asyncio
import time
from collections.abc import AsyncIterator

from benchmarks import manifests
from benchmarks.results import Result, time_ratio
from benchmarks.rig import DEPLOYMENTS, Rig, in_parallel
from controller.kube.resources import CONFIGS

PROCESSES = ("apiserver", "etcd", "controller-manager", "node", "gateway", "controller")


async def run(rig: Rig) -> AsyncIterator[Result]:
    await rig.start_controller()
    for measure, count, replicas, runs, limit in (
        ("One rollout, 3 replicas", 1, 3, 30, 1.0),
        ("One rollout, 10 replicas", 1, 10, 20, 1.0),
        ("100 rollouts at once, 3 replicas each", 100, 3, 5, 0.9),
    ):
        yield time_ratio(measure, await race(rig, count, replicas, runs), limit)


async def race(rig: Rig, count: int, replicas: int, runs: int) -> dict[str, list[float]]:
    kinds = {"Rollkeeper": (CONFIGS, manifests.config), "Deployment": (DEPLOYMENTS, manifests.deployment)}
    homes = {name: await rig.namespace(f"{name.lower()}-{count}-{replicas}") for name in kinds}
    apps = [f"app{number}" for number in range(count)]
    samples: dict[str, list[float]] = {name: [] for name in kinds}
    cpu = {name: dict.fromkeys(PROCESSES, 0.0) for name in kinds}
    async with (
        rig.watch(CONFIGS, homes["Rollkeeper"]) as ours,
        rig.watch(DEPLOYMENTS, homes["Deployment"]) as theirs,
    ):
        watches = {"Rollkeeper": ours, "Deployment": theirs}
        for name, (resource, build) in kinds.items():
            created = await in_parallel(
                rig.client.create(resource, homes[name], build(app, replicas)) for app in apps
            )
            await asyncio.gather(*map(watches[name].rolled_out, created))
        for number in range(runs):
            for name in sorted(kinds, reverse=bool(number % 2)):
                await rig.quiet()
                before = {process: rig.cpu_seconds(process) for process in PROCESSES}
                started, change = time.perf_counter(), manifests.change(number)
                written = await in_parallel(
                    rig.client.patch(kinds[name][0], homes[name], app, change) for app in apps
                )
                samples[name].append(
                    max(await asyncio.gather(*map(watches[name].rolled_out, written))) - started
                )
                for process in PROCESSES:
                    cpu[name][process] += rig.cpu_seconds(process) - before[process]
    for name, used in cpu.items():
        shares = ", ".join(
            f"{process} {seconds / runs / count * 1000:.0f}" for process, seconds in used.items()
        )
        print(f"  CPU ms per rollout ({count} at once, {replicas} replicas), {name}: {shares}", flush=True)
    return samples
