"""Wires the gateway together and runs it until a signal."""

import asyncio
import contextlib
import resource
from collections.abc import Callable
from functools import partial

import structlog

from apis.strategic_merge import Schema
from controller import serving
from controller.gateway import metadata, metrics, schemas, work
from controller.gateway.catalog import Catalog
from controller.gateway.door import Door
from controller.gateway.project import routes as project_routes
from controller.gateway.project.visibility import Visibility
from controller.gateway.registration import Registration
from controller.gateway.relay import FairClient, Relay
from controller.gateway.routes import Router
from controller.gateway.settings import GatewaySettings
from controller.gateway.upstream import Upstream
from controller.kube.connection import connect
from controller.kube.errors import ApiError

log = structlog.get_logger()

_START_RETRY_SECONDS = 0.5


async def run(settings: GatewaySettings) -> None:
    serving.configure_logging(settings)
    serving.check_route_domain(settings.route_domain)
    _allow_open_files()
    stop, listening = serving.stop_signal(), asyncio.Event()
    connection = connect(settings.kubeconfig, settings.context)
    monitoring = serving.monitoring_app(lambda: listening.is_set() and not stop.is_set())
    async with (
        FairClient(connection, manager="rollkeeper-gateway") as client,
        contextlib.aclosing(Relay(connection)) as relay,
        metadata.connected(upstream := Upstream(client, relay, settings)) as describer,
        serving.listen(monitoring, settings.metrics_address, "--metrics-address"),
    ):
        log.info("starting", server=connection.host)
        registration = Registration(client, settings)
        visibility = Visibility(upstream) if settings.projects else None
        projects = project_routes.endpoints(upstream, visibility) if visibility else {}
        build = partial(Router, upstream, registration.tls, describer=describer, more=projects)
        router = await _prepare(upstream, registration, build, stop)
        if router:
            work.tune_interpreter()
            app, address = router.application(), settings.listen_address
            async with (
                serving.listen(app, address, "--listen-address", registration.tls.listener, Door),
                asyncio.TaskGroup() as group,
            ):
                caches = [group.create_task(visibility.run())] if visibility else []
                listening.set()
                await _keep_registered(registration, router.catalog, settings, stop)
                # The API server learns only later that this replica has left the Service.
                await asyncio.sleep(settings.drain_seconds)
                for task in caches:
                    task.cancel()
    log.info("stopped")


def _allow_open_files() -> None:
    """Each stream has two sockets, and a container's soft limit may be 1,024."""
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with contextlib.suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))


async def _prepare(
    upstream: Upstream,
    registration: Registration,
    build: Callable[[dict[str, Schema]], Router],
    stop: asyncio.Event,
) -> Router | None:
    """Retries, since an installation creates the gateway's rights and its pods at the same time."""
    last_error = ""
    while not stop.is_set():
        try:
            await registration.refresh_certificates()
            return build(await schemas.load(upstream.client))
        except ApiError as error:
            if str(error) != last_error:
                log.warning("cannot start yet", error=str(error))
            last_error = str(error)
            await _pause(stop, _START_RETRY_SECONDS)
    return None


async def _keep_registered(
    registration: Registration, catalog: Catalog, settings: GatewaySettings, stop: asyncio.Event
) -> None:
    while not stop.is_set():
        try:
            await registration.refresh_certificates()
            await registration.refresh_api_services()
        except (ApiError, serving.StartupError) as error:
            metrics.REFRESH_FAILURES.inc()
            registration.forget_unreachable()
            log.warning("cannot refresh certificates and APIServices", error=str(error))
        try:
            await catalog.publish()
        except ApiError as error:
            log.warning("cannot publish the OpenAPI schemas", error=str(error))
        await _pause(stop, settings.refresh_seconds)


async def _pause(stop: asyncio.Event, seconds: float) -> None:
    with contextlib.suppress(TimeoutError):
        await asyncio.wait_for(stop.wait(), seconds)
