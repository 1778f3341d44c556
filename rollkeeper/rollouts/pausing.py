"""Pauses or resumes many DCs, with one list and one write for each that must change."""

import asyncio
from collections.abc import Callable

import msgspec

from apis.deploymentconfig import StoredConfig
from controller.kube.client import Client
from controller.kube.errors import ApiError, Conflict, NotFound, Unavailable
from controller.kube.resources import CONFIGS
from controller.summary.observation import Observation
from rollkeeper.errors import UserError
from rollkeeper.leaving.deployments import PAUSED_BEFORE
from rollkeeper.rollouts import changes, reading
from rollkeeper.rollouts.listing import Selection

AT_ONCE = 8


class PauseOutcome(msgspec.Struct, frozen=True):
    """Also its JSON."""

    namespace: str
    name: str
    revision: int
    message: str
    failed: bool = False


async def set_paused(
    client: Client, scope: Selection, *, paused: bool, tell: Callable[[PauseOutcome], None]
) -> list[PauseOutcome]:
    """`tell` hears of each DC in the list's order, as soon as its outcome is known."""
    found = await reading.configs(client, scope.namespace, scope.selector)
    if not found:
        flags = "-l, -n and --context" if scope.selector else "-n and --context"
        raise UserError(f"{scope.none_found()}; check {flags}")
    places = asyncio.Semaphore(AT_ONCE)

    async def in_turn(stored: StoredConfig) -> PauseOutcome:
        async with places:
            return await _set_one(client, Observation(stored), paused=paused)

    tasks = [asyncio.create_task(in_turn(stored)) for stored in found]
    try:
        for task in tasks:
            tell(await task)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
    return [task.result() for task in tasks]


def obstacle(seen: Observation, *, paused: bool) -> str:
    """Why a selected DC is left as it is, or ""."""
    if seen.stored.metadata.deletion_timestamp:
        return "it is being deleted; create it again first"
    if seen.paused and not paused and PAUSED_BEFORE in seen.stored.metadata.annotations:
        # Whoever resumes a whole namespace may not know that this one must start no rollout.
        return f"its pods are being handed to a Deployment; finish with `{seen.command('to-deployment')}`"
    return ""


def failure(error: ApiError) -> str:
    if isinstance(error, NotFound):
        return "it was deleted while this ran"
    if isinstance(error, Conflict):
        return "it was replaced while this ran; run the command again"
    if error.status == 401:
        return f"{error.message}; log in to the cluster again"
    if isinstance(error, Unavailable):
        return f"{error.message}; the change may have been made, and it is safe to run the command again"
    fix = "; ask the cluster's administrator for that right" if error.status == 403 else ""
    return error.message + fix


async def _set_one(client: Client, seen: Observation, *, paused: bool) -> PauseOutcome:
    namespace = seen.stored.metadata.namespace
    change, problem = changes.set_paused(seen, paused=paused), obstacle(seen, paused=paused)
    if change.config_patch and not problem:
        try:
            await client.patch(CONFIGS, namespace, seen.name, change.config_patch)
        except ApiError as error:
            problem = failure(error)
    return PauseOutcome(namespace, seen.name, change.revision, problem or change.message, bool(problem))
