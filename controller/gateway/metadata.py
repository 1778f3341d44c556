"""Adds an image's ports, labels, environment, size and platform to an answer. Nothing of it is stored."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from dataclasses import replace

import msgspec

from apis import imagefacts, imageref, names
from apis.imagestream import INSECURE_REPOSITORY
from apis.loose import Json, mapping, text
from controller.gateway import tagviews, work
from controller.gateway.calls import Call, Target
from controller.gateway.settings import GatewaySettings
from controller.gateway.upstream import Upstream
from controller.images import flags
from controller.images.errors import RegistryError
from controller.images.inspector import Inspector
from controller.images.lookups import RegistryLookups
from controller.images.registry import Registry
from controller.kube.errors import ApiError

# Scripts read a tag for its digest, which needs no registry.
READ_SECONDS = 5


@contextlib.asynccontextmanager
async def connected(upstream: Upstream) -> AsyncIterator["Describer | None"]:
    """None if the gateway is to call no registry."""
    if not upstream.settings.image_metadata:
        yield None
        return
    settings = replace(upstream.settings, registry=flags.registry_of(upstream.settings))
    async with Registry(settings, flags.hosts_of(settings)) as registry:
        yield Describer(upstream, settings, registry)


class Describer:
    def __init__(self, upstream: Upstream, settings: GatewaySettings, registry: Registry) -> None:
        self._upstream = upstream
        self._hosts = flags.hosts_of(settings)
        self.lookups = RegistryLookups(settings, self._hosts, registry, upstream.client, upstream.access)
        self._inspector = Inspector(registry, self.lookups)

    async def described(self, namespace: str, image: Json, *, insecure: bool) -> Json:
        """With the namespace's own rights. Raises `RegistryError`."""
        facts = await self._inspector.facts(namespace, _reference(image), insecure=insecure)
        return imagefacts.with_facts(image, await work.run(msgspec.json.decode, work.weigh(facts)))

    async def of_stream(self, call: Call, stream: Json, image: Json) -> Json:
        """An image of the stream's history. If its registry fails, it stays as it is, with a warning."""
        try:
            async with asyncio.timeout(READ_SECONDS):
                namespace = await self._asking_namespace(call, image)
                insecure = await work.run(_is_insecure, stream, _reference(image))
                return await self.described(namespace, image, insecure=insecure)
        except TimeoutError:
            cause = f"its registry did not answer within {READ_SECONDS} s"
        except (RegistryError, ApiError) as error:
            cause = str(error)
        call.warn(f"the size, ports and labels of {image['metadata']['name'][:19]} are unknown: {cause}")
        return image

    async def _asking_namespace(self, call: Call, image: Json) -> str:
        """Someone who may pull from the namespace that a promoted image came from may read it there."""
        owner, stream = self.lookups.cluster.owner(self._hosts, _reference(image))
        layers = Target(names.IMAGE_GROUP, "imagestreams", owner, stream, "layers")
        if owner not in ("", call.target.namespace) and await self._upstream.allows(call.user, "get", layers):
            return owner
        return call.target.namespace


def _reference(image: Json) -> imageref.ImageRef:
    try:
        return replace(imageref.parse(image["dockerImageReference"]), digest=_digest(image))
    except imageref.InvalidReference as error:
        raise RegistryError("Invalid", str(error)) from None


def _digest(image: Json) -> str:
    if not imageref.is_digest(digest := text(image["metadata"]["name"])):
        raise RegistryError("Invalid", "the stream has no digest for it; import the tag again")
    return digest


def _is_insecure(stream: Json, image: imageref.ImageRef) -> bool:
    """Whether the stream would import from that host insecurely."""
    if mapping(stream["metadata"].get("annotations")).get(INSECURE_REPOSITORY) == "true":
        return True
    return any(
        mapping(tag.get("importPolicy")).get("insecure")
        and text(mapping(tag.get("from")).get("name")).startswith(f"{image.registry}/")
        for tag in tagviews.spec_tags(stream)
    )
