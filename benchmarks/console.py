"""How quick the console's first page is among 2,000 DCs."""

import asyncio
import re
import sys
import time
from collections.abc import AsyncIterator
from pathlib import Path

import aiohttp

from benchmarks.results import Result, median, spread
from benchmarks.rig import Rig
from benchmarks.scale import PER_NAMESPACE, populate
from controller.kube.resources import CONFIGS

COUNT = 2000
RUNS = 20


async def run(rig: Rig) -> AsyncIterator[Result]:
    await rig.start_controller()
    for number in range(COUNT // PER_NAMESPACE):
        await populate(rig, f"idle-{number}", PER_NAMESPACE, revisions=2)
    await rig.quiet()
    command = ("-m", "rollkeeper", "console", "--no-browser", f"--kubeconfig={rig.sandbox.kubeconfig}")
    started = time.perf_counter()
    console = await asyncio.create_subprocess_exec(sys.executable, *command, stdout=asyncio.subprocess.PIPE)
    try:
        assert console.stdout
        url = (await console.stdout.readline()).decode().strip()
        async with aiohttp.ClientSession(read_bufsize=1 << 20) as http:
            while f"of {COUNT:,}" not in await _get(http, url):
                pass
            seconds = time.perf_counter() - started
            yield Result(
                f"Console: from its start to a page of {COUNT:,} DCs",
                f"{seconds:.1f} s",
                "≤ 10 s",
                seconds <= 10,
            )
            for name, query in (("the first page", ""), ("a search", "&q=idle-7+app1")):
                yield _result(f"Console: {name}", [await _timed(http, url + query) for _ in range(RUNS)], 0.1)
            yield _result("Console: from a write to the redraw", await _redraws(rig, http, url), 1)
        status = await asyncio.to_thread(Path(f"/proc/{console.pid}/status").read_text)
        mib = int(re.findall(r"VmRSS:\s*(\d+)", status)[0]) / 1024
        yield Result("Console: memory", f"{mib:.0f} MiB", "≤ 200 MiB", mib <= 200)
    finally:
        console.terminate()
        await console.wait()


def _result(measure: str, samples: list[float], target_seconds: float) -> Result:
    met = median(samples) <= target_seconds
    return Result(measure, spread(samples, "ms"), f"≤ {target_seconds} s", met, f"{RUNS} runs")


async def _get(http: aiohttp.ClientSession, url: str) -> str:
    async with http.get(url, raise_for_status=True) as response:
        return await response.text()


async def _timed(http: aiohttp.ClientSession, url: str) -> float:
    started = time.perf_counter()
    await _get(http, url)
    return time.perf_counter() - started


async def _redraws(rig: Rig, http: aiohttp.ClientSession, url: str) -> list[float]:
    """Each write pauses or resumes an app on the first page, as soon as the last one has been drawn."""
    samples = []
    async with http.get(url, headers={"Accept": "text/event-stream"}) as events:
        await events.content.readuntil(b"\r\n\r\n")
        for number in range(RUNS):
            paused, started = not number % 2, time.perf_counter()
            await rig.client.patch(CONFIGS, "idle-0", "app0", {"spec": {"paused": paused}})
            while (b">paused<" in await events.content.readuntil(b"\r\n\r\n")) != paused:
                pass
            samples.append(time.perf_counter() - started)
    return samples
