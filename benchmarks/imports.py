"""A neighbour's import beside a repository that hangs, and the controller's CPU for large streams."""

import asyncio
import contextlib
import hashlib
import time
from collections.abc import AsyncIterator

from aiohttp import web

from apis.meta import Json
from benchmarks.results import Result, median, spread, time_ratio
from benchmarks.rig import GIVE_UP_SECONDS, Rig
from controller.kube.resources import STREAMS
from rollkeeper.sandbox.ports import free_port

HANGING_TAGS = 48
NEIGHBOUR_RUNS = 10
NEIGHBOUR_SECONDS = 2
STREAM_RUNS = 4
SCHEDULED_TAGS = 1500
IDLE_SECONDS = 20
IDLE_SHARE = 0.1
GATHER_SECONDS = 2
"""The pass that follows the last write of a large stream has ended by then."""


class Host:
    """A registry that has every tag. Its repository `hangs` answers only once `released` is set."""

    def __init__(self) -> None:
        self.address = f"127.0.0.1:{free_port()}"
        self.hanging, self.released = asyncio.Event(), asyncio.Event()

    @contextlib.asynccontextmanager
    async def serving(self) -> AsyncIterator[None]:
        app = web.Application()
        app.add_routes([web.get("/v2/{repository}/manifests/{tag}", self._manifest)])
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
        await runner.setup()
        try:
            await web.TCPSite(runner, "127.0.0.1", int(self.address.partition(":")[2])).start()
            yield
        finally:
            await runner.cleanup()

    async def _manifest(self, request: web.Request) -> web.Response:
        if request.match_info["repository"] == "hangs":
            self.hanging.set()
            await self.released.wait()
        digest = hashlib.sha256(request.path.encode()).hexdigest()
        # Registries give a length. Without one, each HEAD would cost a new connection.
        return web.Response(body=b"{}", headers={"Docker-Content-Digest": f"sha256:{digest}"})

    def stream(self, name: str, repository: str, count: int, *, scheduled: bool = False) -> Json:
        tags = [
            {
                "name": f"t{number}",
                "from": {"kind": "DockerImage", "name": f"{self.address}/{repository}:{name}-{number}"},
                **({"importPolicy": {"scheduled": True}} if scheduled else {}),
            }
            for number in range(count)
        ]
        return {"metadata": {"name": name}, "spec": {"tags": tags}}


async def run(rig: Rig) -> AsyncIterator[Result]:
    host, tenant, neighbour = Host(), await rig.namespace("importer"), await rig.namespace("next-door")
    hosts = f"{host.address},{rig.sandbox.registry}"
    async with host.serving():
        await rig.start_controller(
            f"--namespaces={tenant},{neighbour}",
            f"--allowed-registries={hosts}",
            f"--insecure-registries={hosts}",
        )
        yield await _beside_a_hang(rig, host, tenant, neighbour)
        yield await _beside_a_large_stream(rig, host, tenant, neighbour)
        yield await _cpu_by_size(rig, host, tenant)
        yield await _idle(rig, host, tenant)


async def _beside_a_hang(rig: Rig, host: Host, tenant: str, neighbour: str) -> Result:
    samples: dict[str, list[float]] = {"beside it": [], "quiet": []}
    async with rig.watch(STREAMS, neighbour) as watch:

        async def seconds_to_import(name: str) -> float:
            await rig.quiet()
            started = time.perf_counter()
            await rig.client.create(STREAMS, neighbour, host.stream(name, "app", 1))
            return await watch.until(name, lambda stream: _imported(stream) == 1) - started

        for number in range(NEIGHBOUR_RUNS):
            samples["quiet"].append(await seconds_to_import(f"quiet{number}"))
            host.hanging.clear()
            host.released.clear()
            await rig.client.create(STREAMS, tenant, host.stream(f"stuck{number}", "hangs", HANGING_TAGS))
            await asyncio.wait_for(host.hanging.wait(), GIVE_UP_SECONDS)
            samples["beside it"].append(await seconds_to_import(f"beside{number}"))
            host.released.set()
            await _settle(rig, tenant, f"stuck{number}", HANGING_TAGS)
            await rig.client.delete(STREAMS, tenant, f"stuck{number}")
    seconds = median(samples["beside it"])
    detail = "; ".join(f"{name} {spread(values)}" for name, values in samples.items())
    return Result(
        "A neighbour's import beside a hanging repository",
        f"{seconds:.2f} s",
        f"≤ {NEIGHBOUR_SECONDS} s",
        seconds <= NEIGHBOUR_SECONDS,
        f"{detail}; {NEIGHBOUR_RUNS} runs",
    )


async def _beside_a_large_stream(rig: Rig, host: Host, tenant: str, neighbour: str) -> Result:
    samples: list[float] = []
    async with rig.watch(STREAMS, neighbour) as watch, asyncio.TaskGroup() as group:
        await rig.client.create(STREAMS, tenant, host.stream("large", "app", 2000))
        large = group.create_task(_settle(rig, tenant, "large", 2000))
        while not large.done():
            name, started = f"during{len(samples)}", time.perf_counter()
            await rig.client.create(STREAMS, neighbour, host.stream(name, "app", 1))
            samples.append(await watch.until(name, lambda stream: _imported(stream) == 1) - started)
    await rig.client.delete(STREAMS, tenant, "large")
    return Result(
        "A neighbour's slowest import beside a new stream of 2,000 tags",
        f"{max(samples):.2f} s",
        f"≤ {NEIGHBOUR_SECONDS} s",
        max(samples) <= NEIGHBOUR_SECONDS,
        f"{spread(samples)}; {len(samples)} imports",
    )


async def _cpu_by_size(rig: Rig, host: Host, namespace: str) -> Result:
    samples: dict[str, list[float]] = {"2,000 tags": [], "200 tags": []}
    for number in range(STREAM_RUNS):
        for label, count in zip(samples, (2000, 200), strict=True):
            name, before = f"s{number}-{count}", await _cpu_at_rest(rig)
            await rig.client.create(STREAMS, namespace, host.stream(name, "app", count))
            await _settle(rig, namespace, name, count)
            samples[label].append(await _cpu_at_rest(rig) - before)
            await rig.client.delete(STREAMS, namespace, name)
    return time_ratio("CPU for a stream of 2,000 tags, over one of 200", samples, 12)


async def _idle(rig: Rig, host: Host, namespace: str) -> Result:
    await rig.client.create(STREAMS, namespace, host.stream("polled", "app", SCHEDULED_TAGS, scheduled=True))
    await _settle(rig, namespace, "polled", SCHEDULED_TAGS)
    await asyncio.sleep(GATHER_SECONDS)
    before = rig.cpu_seconds("controller")
    await asyncio.sleep(IDLE_SECONDS)
    used = rig.cpu_seconds("controller") - before
    await rig.client.delete(STREAMS, namespace, "polled")
    share = used / IDLE_SECONDS
    return Result(
        f"Idle CPU with {SCHEDULED_TAGS:,} scheduled tags",
        f"{share:.1%} of a core",
        f"≤ {IDLE_SHARE:.0%}",
        share <= IDLE_SHARE,
        f"over {IDLE_SECONDS} s, with the default --import-seconds",
    )


def _imported(stream: Json) -> int:
    return sum(bool(entry.get("items")) for entry in stream.get("status", {}).get("tags", ()))


async def _settle(rig: Rig, namespace: str, name: str, count: int) -> None:
    """By reading, since a large stream is longer than a line of a `Watch` may be."""
    async with asyncio.timeout(GIVE_UP_SECONDS):
        while True:
            if _imported(await rig.client.get(STREAMS, namespace, name, dict) or {}) >= count:
                return
            await asyncio.sleep(0.5)


async def _cpu_at_rest(rig: Rig) -> float:
    """The controller's CPU time, once it has finished with what it gathered."""
    async with asyncio.timeout(GIVE_UP_SECONDS):
        while True:
            before = rig.cpu_seconds("controller")
            await asyncio.sleep(1.2)
            if (used := rig.cpu_seconds("controller")) - before < 0.025:
                return used
