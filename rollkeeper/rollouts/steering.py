"""Reads, decides and writes one change, and decides again after a conflict."""

import asyncio
import contextlib
import time
from collections.abc import Callable

from apis import patches
from apis.loose import mapping, mappings
from controller.kube.client import Client
from controller.kube.converge import converge
from controller.kube.errors import ApiError, Conflict, Unavailable
from controller.kube.resources import CONFIGS, REVISIONS
from controller.summary.observation import Observation
from rollkeeper.cluster import MANAGER
from rollkeeper.errors import UserError
from rollkeeper.rollouts import reading
from rollkeeper.rollouts.changes import Change, NotYet

# More than the controller's: there is no queue here to try again later.
ROUNDS = 10
# So that `rollout` and then at once `cancel` finds its RC.
PATIENCE_SECONDS = 10
POLL_SECONDS = 0.2


async def steer(client: Client, namespace: str, name: str, decide: Callable[[Observation], Change]) -> Change:
    async def attempt() -> Change:
        seen = await reading.one(client, namespace, name, heads=True)
        if seen.stored.metadata.deletion_timestamp:
            raise UserError(f"dc/{name} is being deleted; create it again first")
        change = decide(seen)
        try:
            if change.config_patch:
                await client.patch(CONFIGS, namespace, name, change.config_patch)
            if change.writes_template:
                await _disown(client, namespace, name)
            for revision, patch in change.revision_patches:
                await client.patch(REVISIONS, namespace, revision, patch)
        except Unavailable as error:
            if error.status in (401, 429):
                raise
            raise UserError(
                f"{error.message}; the change may have been made, so check `{seen.command('status')}` first"
            ) from None
        return change

    give_up_at = time.monotonic() + PATIENCE_SECONDS
    while True:
        try:
            return await converge(attempt, resource=CONFIGS.plural, rounds=ROUNDS)
        except Conflict:
            raise UserError(f"dc/{name} kept changing while this ran; try again") from None
        except NotYet:
            if time.monotonic() > give_up_at:
                raise
        await asyncio.sleep(POLL_SECONDS)


async def _disown(client: Client, namespace: str, name: str) -> None:
    """Fields of ours would make the next server-side apply, such as Helm's fix of the bug, a conflict."""

    async def attempt() -> None:
        meta = mapping(mapping(await client.get(CONFIGS, namespace, name, dict)).get("metadata"))
        managers = [entry.get("manager") for entry in mappings(meta.get("managedFields"))]
        if MANAGER in managers:
            entry = patches.pointer("metadata", "managedFields", managers.index(MANAGER))
            patch = [patches.expect(f"{entry}/manager", MANAGER), patches.remove(entry)]
            await client.patch(CONFIGS, namespace, name, patch)

    # The change itself has been made, so nothing here may fail the command.
    with contextlib.suppress(ApiError):
        await converge(attempt, resource=CONFIGS.plural, rounds=ROUNDS)
