"""A sandbox with a controller to start and stop, and watches that time what happens in it."""

import asyncio
import contextlib
import os
import tempfile
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from pathlib import Path

import aiohttp
import msgspec

from apis import reasons
from apis.meta import Json
from controller.kube import resources
from controller.kube.client import Client
from controller.kube.connection import connect
from controller.kube.resources import Resource
from rollkeeper.sandbox import components, images, lifecycle
from rollkeeper.sandbox.ports import free_port
from rollkeeper.sandbox.state import Sandbox

DEPLOYMENTS = Resource("apps", "v1", "deployments", "Deployment")
GIVE_UP_SECONDS = 180


def rolled_out(obj: Json) -> bool:
    """What `oc rollout status` and `kubectl rollout status` wait for, and every old pod asked to stop."""
    status, replicas = obj.get("status", {}), obj["spec"]["replicas"]
    if status.get("observedGeneration", 0) < obj["metadata"]["generation"]:
        return False
    counters = [status.get(name, 0) for name in ("replicas", "updatedReplicas", "availableReplicas")]
    announced = any(condition.get("reason") == reasons.COMPLETE for condition in status.get("conditions", ()))
    return counters == [replicas] * 3 and (announced or obj["kind"] == "Deployment")


class Watch:
    """The newest state of each object of one kind, and when it arrived."""

    def __init__(self) -> None:
        self._seen: dict[str, tuple[Json, float]] = {}
        self._waiters: dict[str, asyncio.Event] = {}

    def take(self, obj: Json) -> None:
        name = obj["metadata"]["name"]
        self._seen[name] = obj, time.perf_counter()
        if waiter := self._waiters.pop(name, None):
            waiter.set()

    async def until(self, name: str, test: Callable[[Json], bool] = bool) -> float:
        async with asyncio.timeout(GIVE_UP_SECONDS):
            while name not in self._seen or not test(self._seen[name][0]):
                await self._waiters.setdefault(name, asyncio.Event()).wait()
        return self._seen[name][1]

    async def rolled_out(self, written: bytes) -> float:
        """When the object that a write returned had finished rolling out."""
        meta = msgspec.json.decode(written)["metadata"]
        return await self.until(
            meta["name"], lambda o: o["metadata"]["generation"] >= meta["generation"] and rolled_out(o)
        )


class Rig:
    def __init__(self, sandbox: Sandbox, client: Client) -> None:
        self.sandbox = sandbox
        self.client = client
        self.controller = sandbox.process("controller")
        # Not the address that the registry notifies, so that only the benchmark's own webhooks arrive.
        self.webhook_address = f"127.0.0.1:{free_port()}"

    async def start_controller(self, *flags: str) -> float:
        """The seconds until it is ready."""
        await asyncio.to_thread(self.controller.stop)
        settings = self.sandbox.controller_settings() | {"ROLLKEEPER_WEBHOOK_ADDRESS": self.webhook_address}
        started = time.perf_counter()
        await asyncio.to_thread(self.controller.define(components.controller(settings, *flags)).start)
        return time.perf_counter() - started

    def memory_mib(self) -> float:
        status = Path(f"/proc/{self.controller.pid}/status").read_text()
        return int(status.partition("VmRSS:")[2].split()[0]) / 1024

    def cpu_seconds(self, process: str) -> float:
        fields = (
            Path(f"/proc/{self.sandbox.process(process).pid}/stat").read_text().rpartition(")")[2].split()
        )
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    async def namespace(self, name: str) -> str:
        await self.client.create(resources.NAMESPACES, "", {"metadata": {"name": name}})
        async with self.watch(resources.SERVICE_ACCOUNTS, name) as accounts:
            await accounts.until("default")
        return name

    async def push(self, namespace: str, stream: str) -> images.Image:
        return await asyncio.to_thread(images.push, self.sandbox.registry, f"{namespace}/{stream}")

    async def quiet(self) -> None:
        """Wait out what the last run left to do, such as deleting its old pods."""
        async with asyncio.timeout(GIVE_UP_SECONDS):
            while True:
                before = self.cpu_seconds("apiserver")
                await asyncio.sleep(0.15)
                if self.cpu_seconds("apiserver") - before < 0.025:
                    return

    @contextlib.asynccontextmanager
    async def watch(self, resource: Resource, namespace: str) -> AsyncIterator[Watch]:
        watch, opened = Watch(), asyncio.Event()

        async def follow() -> None:
            params, forever = {"watch": "true", "timeoutSeconds": "86400"}, aiohttp.ClientTimeout()
            while True:
                async with self.client.open(
                    "GET", resource.path(namespace), params=params, timeout=forever
                ) as response:
                    opened.set()
                    async for line in response.content:
                        if (event := msgspec.json.decode(line))["type"] != "ERROR":
                            watch.take(event["object"])
                            params["resourceVersion"] = event["object"]["metadata"]["resourceVersion"]
                        else:
                            params.pop("resourceVersion", None)
                # The server drops a watcher that falls behind. It goes on from where it was.
                print(f"  reopened the watch of {resource.plural}", flush=True)

        async with asyncio.TaskGroup() as group:
            following = group.create_task(follow())
            await opened.wait()
            yield watch
            following.cancel()


async def in_parallel(calls: Iterable[Awaitable[bytes]], width: int = 16) -> list[bytes]:
    slots = asyncio.Semaphore(width)

    async def one(call: Awaitable[bytes]) -> bytes:
        async with slots:
            return await call

    return await asyncio.gather(*map(one, calls))


@contextlib.asynccontextmanager
async def new_rig() -> AsyncIterator[Rig]:
    with tempfile.TemporaryDirectory(prefix="rollkeeper-bench-") as directory:
        # On a thread, because the first start downloads the programs with an event loop of its own.
        sandbox = await asyncio.to_thread(
            lifecycle.up, Path(directory), controller=False, owner_pid=os.getpid()
        )
        try:
            connection = connect(str(sandbox.kubeconfig))
            async with Client(connection, manager="bench", timeout_seconds=GIVE_UP_SECONDS) as client:
                yield Rig(sandbox, client)
        finally:
            lifecycle.down(sandbox.directory)
