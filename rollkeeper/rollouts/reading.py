"""Reads DCs, through version `direct` so that no gateway is needed."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Iterable, Sequence
from dataclasses import replace

import msgspec

from apis import names
from apis.core import Pod, Revision, Service
from apis.deploymentconfig import StoredConfig
from apis.imagestream import ImageStream
from apis.meta import Object
from apis.podrules import MAX_LABEL_LENGTH
from apis.route import Route
from controller.heads import from_server, is_closed, resolve
from controller.kube.client import Client
from controller.kube.errors import ApiError, NotFound
from controller.kube.resources import CONFIGS, PODS, REVISIONS, ROUTES, SERVICES
from controller.summary.observation import Observation
from controller.summary.routes import RouteIndex
from rollkeeper.errors import UserError
from rollkeeper.rollouts import display
from triggers import shortnames
from triggers.tags import Head, TagRef

_NO_CRDS = "Rollkeeper's CRDs are not in this cluster; install Rollkeeper, or check --context"


async def config(client: Client, namespace: str, name: str) -> StoredConfig:
    if stored := await client.get(CONFIGS, namespace, name, StoredConfig):
        return stored
    try:
        await client.request("GET", f"/apis/{CONFIGS.api_version}")
    except NotFound:
        raise UserError(_NO_CRDS) from None
    raise UserError(
        f"there is no dc/{name} in namespace {namespace}; `rollkeeper status -A` lists those that exist"
    )


async def one(
    client: Client, namespace: str, name: str, *, pods: bool = False, heads: bool = False
) -> Observation:
    stored = await config(client, namespace, name)
    if len(name) > MAX_LABEL_LENGTH:
        # No label can hold this name, so it has no RCs, and the server would refuse the selector.
        return Observation(stored, pods=())
    found = await client.list_all(REVISIONS, namespace, Revision, labels=f"{names.CONFIG_NAME}={name}")
    seen = Observation(stored, owned(stored, found))
    return replace(
        seen,
        heads=await _heads(client, seen.tags) if heads else {},
        streams=await _named_streams(client, seen) if heads else None,
        pods=await pods_of(client, seen) if pods else None,
    )


async def configs(client: Client, namespace: str, selector: str = "") -> list[StoredConfig]:
    """An empty `namespace` means all. `selector` is matched with the DCs' own labels."""
    try:
        return await client.list_all(CONFIGS, namespace, StoredConfig, labels=selector)
    except NotFound:
        raise UserError(_NO_CRDS) from None


async def every(client: Client, namespace: str, selector: str = "") -> list[Observation]:
    """Two lists however many DCs there are. An RC need not have its DC's labels, so all RCs are read."""
    found = await configs(client, namespace, selector)
    by_name: defaultdict[tuple[str, str], list[Revision]] = defaultdict(list)
    for revision in await client.list_all(REVISIONS, namespace, Revision, labels=names.CONFIG_NAME):
        by_name[revision.metadata.namespace, revision.metadata.labels[names.CONFIG_NAME]].append(revision)
    return [Observation(c, owned(c, by_name[c.metadata.namespace, c.metadata.name])) for c in found]


async def with_routes(
    client: Client, namespace: str, configs: Awaitable[Sequence[Observation]]
) -> Sequence[Observation]:
    """Routes are read meanwhile, and never make the command fail. An empty `namespace` means all."""
    listing = asyncio.create_task(_route_index(client, namespace))
    try:
        found = await configs
        try:
            index = await listing
        except ApiError as error:
            if error.status not in (403, 404):
                display.warn(f"Routes are not shown: {error.message}; try again")
            return found
        return [replace(seen, routes=index.reaching(seen)) for seen in found]
    finally:
        listing.cancel()
        await asyncio.gather(listing, return_exceptions=True)


async def _route_index(client: Client, namespace: str) -> RouteIndex:
    routes = await client.list_all(ROUTES, namespace, Route)
    return RouteIndex(routes, await client.list_all(SERVICES, namespace, Service) if routes else ())


async def config_names(client: Client, namespace: str) -> list[str]:
    return [found.metadata.name for found in await client.list_all(CONFIGS, namespace, Object)]


def owned(stored: StoredConfig, labelled: Iterable[Revision]) -> tuple[Revision, ...]:
    """An RC with the label and no controller is about to be adopted."""
    mine = (r for r in labelled if r.metadata.controller_uid in ("", stored.metadata.uid) and r.version > 0)
    return tuple(sorted(mine, key=lambda revision: revision.version))


async def _heads(client: Client, wanted: list[TagRef]) -> dict[TagRef, Head]:
    """A user may well steer a DC without the right to read the streams that it follows."""
    found = await resolve(wanted, from_server(client))
    return {tag: head for tag, head in found.items() if not is_closed(head)}


async def _named_streams(client: Client, seen: Observation) -> dict[str, ImageStream] | None:
    read, wanted = from_server(client), {tag.stream for tag in shortnames.of_config(seen.config).values()}
    try:
        return {name: found for name in wanted if (found := await read(seen.stored.metadata.namespace, name))}
    except msgspec.ValidationError:
        return None
    except ApiError as error:
        if error.status != 403:
            raise
        return None


async def pods_of(client: Client, seen: Observation) -> tuple[Pod, ...] | None:
    """The application's pods, and the latest revision's hook, deployer and rehearsal pods."""
    selectors = [f"{names.CONFIG_LABEL}={seen.name}"]
    if seen.latest and len(seen.latest.name) <= MAX_LABEL_LENGTH:
        selectors.append(f"{names.DEPLOYER_POD_FOR}={seen.latest.name}")
        if seen.config.spec.strategy.type == "Recreate":
            selectors.append(f"{names.REHEARSAL_FOR}={seen.latest.name}")
    pods: dict[str, Pod] = {}
    try:
        for selector in selectors:
            found = await client.list_all(PODS, seen.stored.metadata.namespace, Pod, labels=selector)
            pods |= {pod.metadata.name: pod for pod in found}
    except ApiError as error:
        if error.status != 403:
            raise
        return None
    return tuple(pods.values())
