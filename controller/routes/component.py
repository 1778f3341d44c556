"""The Route controller, as the manager sees it.

The rest of it is imported at first use. It needs `cryptography`, whose 8 MiB are spared while Routes are off.
"""

import asyncio

import structlog

from controller import serving
from controller.kube.errors import ApiError
from controller.kube.informer import Informers
from controller.kube.resources import Resource
from controller.kube.store import Key
from controller.kube.workqueue import WorkQueue
from controller.routes import targets
from controller.routes.targets import IngressTarget
from controller.runtime import Runtime
from controller.serving import StartupError
from controller.settings import Settings

log = structlog.get_logger()

WORKERS = 8
DISCOVERY_SECONDS = 30
_RETRY_SECONDS = 1


class Routes:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._gateway, self._ingress = targets_of(runtime.settings)

    async def serve(self) -> None:
        """A standby caches nothing. Traffic does not need us, so a new leader has time to list."""

    async def lead(self) -> None:
        if not self._runtime.settings.route_domain:
            return
        served = await self._discover()
        while True:
            async with asyncio.TaskGroup() as group:
                work = group.create_task(self._keep_in_step(served))
                # Gateway API may be installed after us.
                before = served
                while served == before:
                    await asyncio.sleep(DISCOVERY_SECONDS)
                    served = await self._discover()
                work.cancel()

    async def _keep_in_step(self, served: frozenset[Resource]) -> None:
        from controller.routes.caches import RouteCaches
        from controller.routes.collector import RouteCollector
        from controller.routes.reconciler import HostReconciler

        runtime, settings = self._runtime, self._runtime.settings
        queue: WorkQueue[Key] = WorkQueue("routes")
        informers = Informers(
            runtime.client, namespaces=(), shard_selector="", timeout_seconds=settings.watch_timeout_seconds
        )
        caches = RouteCaches(informers, served, settings.route_domain, self._gateway, queue.add)
        collector = RouteCollector(caches.routes, lambda: runtime.writer.may_write)
        async with asyncio.TaskGroup() as group:
            group.create_task(informers.run())
            await informers.synced.wait()
            log.info("serving Routes", domain=settings.route_domain, target=str(caches.target or "Ingress"))
            with collector.exposed():
                await queue.run(HostReconciler(runtime, caches, self._ingress).reconcile, workers=WORKERS)

    async def _discover(self) -> frozenset[Resource]:
        """The part of Gateway API that the cluster serves."""
        from controller.routes.caches import GATEWAY_RESOURCES

        while True:
            try:
                versions = {resource.api_version for resource in GATEWAY_RESOURCES}
                plurals = {version: await self._runtime.client.discover(version) for version in versions}
                return frozenset(
                    each for each in GATEWAY_RESOURCES if each.plural in plurals[each.api_version]
                )
            except ApiError as error:
                log.warning("cannot tell whether the cluster has Gateway API", cause=error.message)
                await asyncio.sleep(_RETRY_SECONDS)


def targets_of(settings: Settings) -> tuple[Key | None, IngressTarget]:
    """The Gateway, if that is the target, and the settings for Ingresses."""
    if settings.route_domain and settings.namespaces:
        raise StartupError(
            "--route-domain and --namespaces are both set, but only a controller that sees every namespace "
            "can keep a host to one of them; drop one, or use --shard-selector"
        )
    serving.check_route_domain(settings.route_domain)
    if settings.route_gateway and not settings.route_domain:
        raise StartupError("--route-gateway is set, but Routes are off; set --route-domain too")
    try:
        ingress = targets.ingress_target(
            settings.route_ingress_class,
            settings.route_https_only_annotations,
            settings.route_redirect_annotations,
        )
        return targets.parse_gateway(settings.route_gateway) if settings.route_gateway else None, ingress
    except ValueError as error:
        raise StartupError(str(error)) from None
