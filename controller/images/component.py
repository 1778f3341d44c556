"""Wires up the importer, the webhook receiver and the annotation triggers."""

import asyncio
import contextlib

import structlog

from apis.imageref import ImageRef
from controller import serving
from controller.images import signatures
from controller.images.creator import Creator
from controller.images.followers import Followers
from controller.images.hints import Hints
from controller.images.importer import Importer
from controller.images.lookups import RegistryLookups
from controller.images.receiver import Receiver
from controller.images.registry import Registry
from controller.images.workloads import Workloads
from controller.runtime import Runtime

log = structlog.get_logger()


class Images:
    def __init__(self, runtime: Runtime) -> None:
        settings = runtime.settings
        self._runtime = runtime
        self._registry = Registry(settings, runtime.hosts)
        lookups = RegistryLookups(settings, runtime.hosts, self._registry, runtime.client, runtime.access)
        self.lookups = lookups
        if runtime.releases:
            runtime.releases.signatures.fetch = lambda wanted, first: signatures.check(
                lookups, wanted, urgent=first
            )
        followers = Followers()
        runtime.configs.listen(followers.config_changed)
        importer = Importer(runtime, lookups, followers)
        creator = Creator(runtime, lookups, followers, importer.policy)
        self._hints = Hints(runtime, lookups, creator, importer)
        self._leaders = [importer.lead, creator.lead]
        if settings.workload_triggers:
            self._leaders.append(Workloads(runtime, followers).lead)

    async def serve(self) -> None:
        settings = self._runtime.settings
        async with self._registry, contextlib.AsyncExitStack() as stack:
            if settings.webhook_token_file:
                app = Receiver(settings.webhook_token_file, settings.registry, self._deliver).app
                await stack.enter_async_context(
                    serving.listen(app, settings.webhook_address, "--webhook-address")
                )
            else:
                log.info("webhooks are off, so pushes are found by polling; set --webhook-token-file")
            await asyncio.Future()

    async def lead(self) -> None:
        async with asyncio.TaskGroup() as group:
            for lead in self._leaders:
                group.create_task(lead())

    async def _deliver(self, pushes: list[ImageRef]) -> int:
        await self._runtime.informers.synced.wait()
        return await self._hints.deliver(pushes)
