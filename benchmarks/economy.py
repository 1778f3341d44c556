"""What the controller sends for one rollout, when idle and on a restart, counted by a proxy; and `--help`."""

import asyncio
import sys
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable

from apis import names
from apis.meta import Json
from benchmarks import manifests
from benchmarks.latency import Pusher
from benchmarks.results import Result, median
from benchmarks.rig import Rig
from controller.kube.resources import CONFIGS, REVISIONS
from rollkeeper.sandbox.state import CONTROLLER_ACCOUNT
from strategies import probation
from tests.e2e.harness.proxy import FaultProxy, Request

RUNS = 7
IDLE_SECONDS = 10


async def run(rig: Rig) -> AsyncIterator[Result]:
    namespace, paced, sandbox = await rig.namespace("economy"), await rig.namespace("paced"), rig.sandbox
    with FaultProxy(sandbox) as proxy:
        file = sandbox.write_kubeconfig(
            sandbox.secret("proxy.kubeconfig"), sandbox.token(CONTROLLER_ACCOUNT), server=proxy.url
        )
        flags = (f"--kubeconfig={file}", f"--namespaces={namespace},{paced}")
        # No probation may end in the middle of another rollout's count.
        await rig.start_controller(*flags, "--probation-seconds=3600")
        async with (
            Pusher(rig, namespace, replicas=3) as pusher,
            Pusher(rig, paced, replicas=3, paced=True) as paced_pusher,
            rig.watch(CONFIGS, namespace) as watch,
        ):
            await watch.rolled_out(await rig.client.create(CONFIGS, namespace, manifests.config("edited", 3)))
            changes = map(manifests.change, range(RUNS))

            async def edit() -> float:
                return await watch.rolled_out(
                    await rig.client.patch(CONFIGS, namespace, "edited", next(changes))
                )

            rollouts: dict[str, Callable[[], Awaitable[float]]] = {
                "a template change": edit,
                "a push": pusher.seconds_to_rc,
                "a push, at the default pace": paced_pusher.seconds_to_rc,
            }
            sent: dict[str, list[list[Request]]] = {cause: [] for cause in rollouts}
            for _ in range(RUNS):
                for cause, roll_out in rollouts.items():
                    await rig.quiet()
                    first = len(proxy.requests)
                    await roll_out()
                    await rig.quiet()
                    sent[cause].append([r for r in proxy.requests[first:] if not _ends_a_watch(r)])
        for cause, runs in sent.items():
            yield _per_rollout(cause, runs)

        # The last rollouts have a write to come, which is not the restart's.
        await asyncio.sleep(probation.WATCH_SECONDS + 1)
        first = len(proxy.requests)
        await rig.start_controller(*flags, "--poll-seconds=1")
        await asyncio.sleep(IDLE_SECONDS)
        count = len(_writes(proxy.requests[first:]))
        measure = f"Writes in a restart and {IDLE_SECONDS} s idle, Lease apart"
        yield Result(measure, str(count), "0", count == 0, "polling each second")

        await rig.start_controller(*flags, "--probation-seconds=1")
        yield await _probation(rig, proxy, namespace)
        await asyncio.to_thread(rig.controller.stop)

    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-X", "importtime", "-m", "rollkeeper", "--help"),
        stdout=asyncio.subprocess.DEVNULL,
        stderr=asyncio.subprocess.PIPE,
    )
    count = (await process.communicate())[1].count(b" kubernetes")
    yield Result(
        "Kubernetes modules that `--help` imports", str(count), "0", count == 0 == process.returncode
    )


async def _probation(rig: Rig, proxy: FaultProxy, namespace: str) -> Result:
    def has_passed(revision: Json) -> bool:
        annotations = revision["metadata"]["annotations"]
        return annotations[names.PHASE] == "Complete" and names.PROBATION not in annotations

    async with rig.watch(CONFIGS, namespace) as configs, rig.watch(REVISIONS, namespace) as revisions:
        await configs.rolled_out(await rig.client.create(CONFIGS, namespace, manifests.config("tried", 3)))
        runs = []
        for version in range(2, RUNS + 2):
            await rig.quiet()
            first = len(proxy.requests)
            await rig.client.patch(CONFIGS, namespace, "tried", manifests.change(version))
            await revisions.until(f"tried-{version}", has_passed)
            await rig.quiet()
            runs.append(proxy.requests[first:])
    return _per_rollout("a template change, through its probation", runs)


def _ends_a_watch(request: Request) -> bool:
    """It drops `Reconciling` 5 s into a probation, and may fall into the count of another rollout."""
    if request.method != "PATCH" or _resource(request)[::2] != ["deploymentconfigs", "status"]:
        return False
    _guard, *changes = request.json()
    return all(change["op"] == "remove" and "/conditions/" in change["path"] for change in changes)


def _writes(requests: list[Request]) -> list[Request]:
    return [request for request in requests if request.method != "GET" and "/leases" not in request.path]


def _resource(request: Request) -> list[str]:
    """The plural, then any name and subresource."""
    return request.path.partition("/namespaces/")[2].split("/")[1:]


def _per_rollout(cause: str, runs: list[list[Request]]) -> Result:
    counts = [len(_writes(run)) for run in runs]
    lists = sum(r.method == "GET" and not r.is_watch and len(_resource(r)) == 1 for run in runs for r in run)
    typical = _writes(sorted(runs, key=lambda run: len(_writes(run)))[len(runs) // 2])
    kinds = ", ".join(
        f"{count} {plural}" for plural, count in Counter(_resource(r)[0] for r in typical).items()
    )
    return Result(
        f"Writes per 3-replica rollout by {cause}",
        f"{median(counts):.0f}, and {lists} LISTs",
        "≤ 14, no LIST",
        median(counts) <= 14 and not lists,
        f"{kinds}; {min(counts)} to {max(counts)} over {len(runs)} runs",
    )
