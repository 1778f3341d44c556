"""Sends the request that a planned write describes."""

from apis.core import Revision
from apis.meta import Json
from controller.kube import decoding
from controller.kube.client import Client
from controller.kube.errors import ApiError
from controller.rollouts import sources, tagging
from controller.rollouts.caches import Caches, cache_of
from controller.rollouts.slimming import Slimming
from strategies.actions import UpdateRevision
from strategies.steps import Copy, Create, Delete, Kind, Patch, SetTags, Write


async def send(
    client: Client, caches: Caches, namespace: str, write: Write, slimming: Slimming | None = None
) -> None:
    cache = cache_of(caches, write.kind)
    match request := write.request():
        case Create() if slimming and write.kind is Kind.REVISIONS:
            answer = await client.create(cache.resource, namespace, request.body)
            slimming.created(answer)
            cache.take(decoding.decode(answer, Revision))
        case Patch() if slimming and isinstance(write, UpdateRevision):
            await cache.patch(client, request.obj, request.operations + slimming.operations(write.revision))
        case Create():
            await cache.create(client, namespace, request.body)
        case Copy():
            await sources.copy(client, cache, request)
        case Patch():
            await cache.patch(client, request.obj, request.operations, request.subresource)
        case Delete():
            await cache.delete(client, request.obj, unchanged=request.unchanged)
        case SetTags():
            if errors := await tagging.tag_images(caches.runtime, namespace, request):
                raise ApiError(403, errors)


def revision_patch(update: UpdateRevision) -> list[Json]:
    return update.request().operations
