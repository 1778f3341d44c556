"""Runs the benchmarks and prints the table of docs/performance.md."""

import argparse
import os
import time
from collections.abc import AsyncIterator
from pathlib import Path

import uvloop

from benchmarks import (
    chart,
    console,
    deployer,
    deployments,
    downtime,
    economy,
    imports,
    latency,
    neighbours,
    projects,
    scale,
)
from benchmarks.results import Result
from benchmarks.rig import new_rig

# Each group shares a sandbox.
USUAL = (
    {
        "economy": economy.run,
        "latency": latency.run,
        "deployer": deployer.run,
        "deployments": deployments.run,
    },
    {"neighbours": neighbours.run},
    {"imports": imports.run},
    {"projects": projects.run},
    {"console": console.run},
    {"thousand": scale.thousand},
)
LARGE = ({"ten-thousand": scale.ten_thousand}, {"soak": scale.soak})


REAL_NODE = "downtime"


async def measure(chosen: list[str]) -> list[Result]:
    results = []

    async def take(name: str, found: AsyncIterator[Result]) -> None:
        print(f"{name} ...", flush=True)
        async for result in found:
            print(f"  {result.measure}: {result.figure} ({result.detail})", flush=True)
            results.append(result)

    for group in USUAL + LARGE:
        if names := [name for name in group if name in chosen]:
            async with new_rig() as rig:
                for name in names:
                    await take(name, group[name](rig))
    if REAL_NODE in chosen:
        await take(REAL_NODE, downtime.run())
    return results


def main() -> None:
    usual, large = ([name for group in groups for name in group] for groups in (USUAL, LARGE))
    usual.append(REAL_NODE)
    parser = argparse.ArgumentParser(prog="make bench ARGS=", description=__doc__)
    parser.add_argument("--full", action="store_true", help="also 10,000 DCs and 2,000 rollouts in a row")
    parser.add_argument("--only", nargs="+", choices=usual + large, help="just these")
    parser.add_argument("--chart", type=Path, help="write the chart to this SVG file")
    options = parser.parse_args()
    started, load = time.monotonic(), os.getloadavg()[0]
    results = uvloop.run(measure(options.only or usual + large * options.full))
    print("\n| Measure | Result | Target | Met | Median (quartiles) |\n|---|---|---|---|---|")
    print("\n".join(result.row() for result in results))
    minutes = (time.monotonic() - started) / 60
    print(f"\n{os.cpu_count()} cores, load average {load:.1f} at the start, {minutes:.1f} minutes")
    if options.chart:
        options.chart.write_text(chart.svg(results))


main()
