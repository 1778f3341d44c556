"""Recreate's downtime on the real node, against a Deployment's. The measuring happens inside the node."""

import asyncio
import json
import sys
from collections.abc import AsyncIterator

from benchmarks.results import Result, speed_up
from tests.e2e.realnode import measure_downtime

MEASURE = f"Recreate's downtime, {measure_downtime.MEGABYTES} MB image"


async def run() -> AsyncIterator[Result]:
    command = (sys.executable, "-m", "tests.e2e.realnode", "-q", "-s", measure_downtime.__file__)
    process = await asyncio.create_subprocess_exec(*command, stdout=asyncio.subprocess.PIPE)
    output = (await process.communicate())[0].decode()
    _, found, rest = output.partition(measure_downtime.MARK)
    if process.returncode or not found:
        print(output, flush=True)
        yield Result(MEASURE, "not measured", "≥ 3x", met=False, detail="see the real node's output above")
    else:
        yield speed_up(MEASURE, json.loads(rest.splitlines()[0]), 3)
