"""From a webhook to the RC, against the same calls from a bare client; and a GET through the gateway."""

import asyncio
import time
from collections.abc import AsyncIterator

import aiohttp

from benchmarks import manifests
from benchmarks.deployer import revision_manifest
from benchmarks.results import Result, time_ratio
from benchmarks.rig import Rig, Watch, rolled_out
from controller.kube.resources import CONFIGS, POLICIES, REVISIONS, STREAMS
from rollkeeper.sandbox.images import Image

RUNS = 40
GETS = 500
ACCEPT = {"Accept": "application/vnd.oci.image.manifest.v1+json"}


async def run(rig: Rig) -> AsyncIterator[Result]:
    ours, bare = await rig.namespace("webhook"), await rig.namespace("bare")
    await rig.start_controller(f"--namespaces={ours}")
    await rig.client.create(STREAMS, bare, {"metadata": {"name": "web"}})
    await rig.client.create(CONFIGS, bare, manifests.config("web", 1, tag="web:latest"))
    samples: dict[str, list[float]] = {"Rollkeeper": [], "bare client": []}
    async with Pusher(rig, ours) as pusher, rig.watch(REVISIONS, bare) as bare_watch:
        for version in range(1, RUNS + 1):
            samples["Rollkeeper"].append(await pusher.seconds_to_rc())
            image = await rig.push(bare, "web")
            await rig.quiet()
            samples["bare client"].append(
                await same_calls(rig, pusher.http, bare_watch, bare, image, version)
            )
    yield time_ratio("Webhook to RC created", samples, 2, "ms")

    gets: dict[str, list[float]] = {"gateway": [], "direct": []}
    for _ in range(GETS):
        for name, resource in (("gateway", CONFIGS.public), ("direct", CONFIGS)):
            started = time.perf_counter()
            await rig.client.request("GET", resource.path(ours, "web"))
            gets[name].append(time.perf_counter() - started)
    yield time_ratio("GET of a DC through the gateway", gets, 3, "ms")
    await rig.client.delete(CONFIGS, bare, "web")


class Pusher:
    """Rolls one DC out again and again, each time by a push and a webhook."""

    def __init__(self, rig: Rig, namespace: str, replicas: int = 1, *, paced: bool = False) -> None:
        self._paced = paced
        self._rig, self._namespace, self._replicas, self._version = rig, namespace, replicas, 1
        self._watches = rig.watch(CONFIGS, namespace), rig.watch(REVISIONS, namespace)

    async def __aenter__(self) -> "Pusher":
        client, namespace = self._rig.client, self._namespace
        self.http = aiohttp.ClientSession()
        self._configs, self._revisions = [await watch.__aenter__() for watch in self._watches]
        await self._rig.push(namespace, "web")
        await client.create(STREAMS, namespace, {"metadata": {"name": "web"}})
        manifest = manifests.config("web", self._replicas, paced=self._paced, tag="web:latest")
        await self._configs.rolled_out(await client.create(CONFIGS, namespace, manifest))
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.http.close()
        for watch in self._watches:
            await watch.__aexit__(None, None, None)

    async def seconds_to_rc(self, *, quiet: bool = True) -> float:
        """Returns once the rollout is over."""
        rig = self._rig
        image = await rig.push(self._namespace, "web")
        self._version += 1
        if quiet:
            await rig.quiet()
        target = {"repository": image.repository, "tag": image.tag, "digest": image.digest}
        event = {"action": "push", "target": target, "request": {"host": image.registry}}
        headers = {"Authorization": f"Bearer {rig.sandbox.token('webhook')}"}
        created = asyncio.create_task(self._revisions.until(f"web-{self._version}"))
        started = time.perf_counter()
        url = f"http://{rig.webhook_address}/webhooks/distribution"
        async with self.http.post(url, json={"events": [event]}, headers=headers, raise_for_status=True):
            seconds = await created - started
        await self._configs.until(
            "web", lambda dc: dc["status"]["latestVersion"] == self._version and rolled_out(dc)
        )
        return seconds


async def same_calls(
    rig: Rig, http: aiohttp.ClientSession, watch: Watch, namespace: str, image: Image, version: int
) -> float:
    """What the controller sends, one after another, with nothing decided in between."""
    client = rig.client
    body = revision_manifest(namespace, manifests.config("web", 1), version)
    created = asyncio.create_task(watch.until(f"web-{version}"))
    started = time.perf_counter()
    async with http.head(
        f"http://{image.registry}/v2/{image.repository}/manifests/latest", headers=ACCEPT
    ) as head:
        item = {
            "dockerImageReference": image.reference,
            "image": head.headers["Docker-Content-Digest"],
            "generation": 1,
        }
    await client.patch(
        STREAMS, namespace, "web", {"status": {"tags": [{"tag": "latest", "items": [item]}]}}, "status"
    )
    await client.get(STREAMS, namespace, "web", dict)
    inject = {"op": "add", "path": "/spec/template/spec/containers/0/image", "value": image.reference}
    await client.patch(CONFIGS, namespace, "web", [inject])
    await client.patch(CONFIGS, namespace, "web", {"status": {"latestVersion": version}}, "status")
    await client.get(POLICIES, namespace, "web", dict)
    await client.create(REVISIONS, namespace, body)
    return await created - started
