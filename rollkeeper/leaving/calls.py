"""Sends the calls of a handover, for real or as dry runs."""

import asyncio
import contextlib
from collections.abc import Iterable
from itertools import islice

import msgspec

from apis.meta import Json
from controller.kube.client import JSON, JSON_PATCH, MERGE_PATCH, Client
from controller.kube.errors import ApiError, Conflict, NotFound, Unavailable
from controller.kube.resources import PODS
from rollkeeper.leaving.steps import ApiCall, Stage

CALLS_AT_ONCE = 8


async def send(client: Client, namespace: str, call: ApiCall, *, dry_run: bool = False) -> Json:
    resource, body, content_type = call.resource, call.body, JSON
    if isinstance(body, list):
        content_type = JSON_PATCH
    elif call.method == "PATCH":
        content_type = MERGE_PATCH
    elif call.method == "POST":
        body = dict(body, apiVersion=resource.api_version, kind=resource.kind)
    elif dry_run:
        # The server ignores the query of a DELETE that has a body.
        body = dict(body, dryRun=["All"])
    answer = await client.request(
        call.method,
        resource.path(namespace, "" if call.method == "POST" else call.name),
        body=body,
        params={"dryRun": "All"} if dry_run else None,
        content_type=content_type,
        resource=resource.plural,
    )
    return msgspec.json.decode(answer, type=dict)


async def carry_out(client: Client, namespace: str, stage: Stage) -> None:
    async def one(call: ApiCall) -> None:
        # What was to be changed or deleted may have gone by itself.
        with contextlib.suppress(*(() if call.method == "POST" else (NotFound,))):
            await send(client, namespace, call)

    waiting = iter(stage.calls)
    while batch := list(islice(waiting, CALLS_AT_ONCE)):
        for outcome in await asyncio.gather(*map(one, batch), return_exceptions=True):
            if outcome:
                raise outcome


async def refusals(client: Client, namespace: str, stages: Iterable[Stage]) -> list[str]:
    """What rights, quotas and admission would turn down. One pod stands for all of its stage."""
    found = []
    for stage in stages:
        for call in stage.calls[:1] if stage.calls and stage.calls[0].resource == PODS else stage.calls:
            try:
                await send(client, namespace, call, dry_run=True)
            except (Conflict, NotFound):
                # It was allowed, and is about an object that an earlier stage makes or changes.
                continue
            except Unavailable:
                raise
            except ApiError as error:
                found.append(refused(stage.what, error))
                break
    return found


def refused(what: str, error: ApiError) -> str:
    if error.status == 403 and " cannot " in error.message:
        return f"cannot {what}: {error.message}; ask for the role `edit` in that namespace"
    return f"cannot {what}: {error.message}; change that, or the quota or policy that refuses it"
