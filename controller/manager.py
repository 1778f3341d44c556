"""Wires the controller together and runs it until a signal, a lost lease or a crashed task."""

import asyncio
import contextlib
import dataclasses
import hashlib
import re
from collections.abc import Callable, Coroutine
from typing import Any

import structlog

from apis.deploymentconfig import StoredConfig
from apis.imagestream import ImageStream
from controller import serving
from controller.images import flags
from controller.images.component import Images
from controller.kube import metrics, resources
from controller.kube.access import Access
from controller.kube.client import Client
from controller.kube.connection import connect
from controller.kube.errors import BadSelector
from controller.kube.events import Recorder
from controller.kube.informer import Informers
from controller.kube.leader import Elector, Scope
from controller.notifications.component import Notifications
from controller.releases.component import Releases
from controller.rollouts.component import Rollouts
from controller.routes.component import Routes
from controller.runtime import Component, Runtime
from controller.settings import Settings

log = structlog.get_logger()

COMPONENTS: tuple[Callable[[Runtime], Component], ...] = (Rollouts, Images, Routes)

_LABEL = r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?"


def lease_name(settings: Settings) -> str:
    """Replicas with the same scope share a Lease; each other scope has its own."""
    if settings.lease_name or not (settings.namespaces or settings.shard_selector):
        return settings.lease_name or "rollkeeper"
    scope = f"{sorted(set(settings.namespaces))} {settings.shard_selector}"
    return f"rollkeeper-{hashlib.sha256(scope.encode()).hexdigest()[:10]}"


async def run(settings: Settings) -> None:
    serving.configure_logging(settings)
    _check_names(settings)
    settings = dataclasses.replace(settings, registry=flags.registry_of(settings))
    stop = serving.stop_signal()
    connection = connect(settings.kubeconfig, settings.context)
    async with Client(connection) as client:
        elector, namespace = None, settings.lease_namespace or connection.namespace
        if settings.leader_elect:
            elector = Elector(
                client, namespace, lease_name(settings), settings.lease_seconds, _scope(settings)
            )
        else:
            metrics.LEADER.labels(lease_name(settings), namespace).set(1)
        runtime = _runtime(settings, client, client.fenced(elector.fence) if elector else client)
        components = [build(runtime) for build in COMPONENTS]
        components += filter(None, [runtime.releases])
        # It leads first, so that it reads what has happened before a rollout writes over that.
        components.insert(0, _notifications(runtime, components))
        app = serving.monitoring_app(lambda: all(event.is_set() for event in _first_lists(runtime)))
        async with serving.listen(app, settings.metrics_address, "--metrics-address"):
            log.info("starting", server=connection.host)
            try:
                await _supervise(runtime, components, elector, stop)
            except BadSelector as error:
                raise serving.StartupError(
                    f"--shard-selector {settings.shard_selector!r} is not a label selector: {error}; "
                    "write it like `shard=a` or `shard notin (a,b)`"
                ) from None
    log.info("stopped")


def _check_names(settings: Settings) -> None:
    """The server lists an impossible namespace as an empty one, so a typing error would go unnoticed."""
    given = [("--namespaces", name, _LABEL) for name in settings.namespaces]
    given.append(("--lease-namespace", settings.lease_namespace, _LABEL))
    given.append(("--lease-name", settings.lease_name, rf"{_LABEL}(\.{_LABEL})*"))
    for flag, name, pattern in given:
        if name and not re.fullmatch(pattern, name):
            raise serving.StartupError(
                f"{flag}: {name!r} is not a valid name; use up to 63 lower-case letters, digits and dashes"
            )


def _scope(settings: Settings) -> Scope:
    return Scope(
        settings.namespaces,
        settings.shard_selector,
        settings.registry,
        bool(settings.webhook_token_file),
        settings.route_domain,
        settings.route_gateway,
        settings.route_ingress_class,
        settings.track_config,
    )


def _runtime(settings: Settings, client: Client, writer: Client) -> Runtime:
    hosts = flags.hosts_of(settings)
    informers = Informers(
        client,
        namespaces=tuple(dict.fromkeys(settings.namespaces)),
        shard_selector=settings.shard_selector,
        timeout_seconds=settings.watch_timeout_seconds,
    )
    return Runtime(
        settings=settings,
        hosts=hosts,
        client=client,
        writer=writer,
        informers=informers,
        configs=informers.add(resources.CONFIGS, StoredConfig),
        streams=informers.add(resources.STREAMS, ImageStream),
        recorder=Recorder(writer),
        access=Access(client, settings.shared_image_namespaces),
        releases=Releases(settings, client, writer, informers),
    )


def _notifications(runtime: Runtime, others: list[Component]) -> Notifications:
    """It reads the RCs in the rollouts' cache, and asks registries as the importer does."""
    [caches] = (each.caches for each in others if isinstance(each, Rollouts))
    [lookups] = (each.lookups for each in others if isinstance(each, Images))
    return Notifications(runtime, caches, lookups, lease_name(runtime.settings))


def _first_lists(runtime: Runtime) -> list[asyncio.Event]:
    return [runtime.informers.synced, *([runtime.releases.synced] if runtime.releases else ())]


async def _supervise(
    runtime: Runtime, components: list[Component], elector: Elector | None, stop: asyncio.Event
) -> None:
    async def warm() -> None:
        for event in _first_lists(runtime):
            await event.wait()

    async def campaign() -> None:
        # Only a warm process campaigns, so that a new leader can work at once.
        await warm()
        if elector:
            await elector.run()

    async def lead(component: Component) -> None:
        await (elector.elected.wait() if elector else warm())
        await component.lead()

    background: list[Coroutine[Any, Any, None]] = [
        runtime.informers.run(),
        runtime.recorder.run(),
        campaign(),
    ]
    try:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(work) for work in background + [c.serve() for c in components]]
            writers = [group.create_task(lead(component)) for component in components]
            await stop.wait()
            # A reconcile may be cut after any write, so there is nothing to drain but the events.
            for task in writers:
                task.cancel()
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(runtime.recorder.flush(), 0.5)
            for task in tasks:
                task.cancel()
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None
    if elector:
        await elector.release()
