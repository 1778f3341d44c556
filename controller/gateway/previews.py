"""An import that stores nothing, behind `oc new-app --image` and `oc import-image --dry-run`."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass

from apis.loose import Json
from apis.meta import format_time
from controller.gateway import refusals, tagviews
from controller.gateway.metadata import Describer
from controller.images.errors import RegistryError
from triggers import sources

MAX_IMAGES = 100
# Some registries count the read of a manifest as a pull, so a long list gets only its digests.
MAX_DESCRIBED = 10


@dataclass(frozen=True)
class Sought:
    tag: str
    reference: str
    insecure: bool


class Preview:
    def __init__(self, describer: Describer, namespace: str, seconds: float) -> None:
        self._describer = describer
        self._namespace = namespace
        self._deadline = asyncio.get_running_loop().time() + seconds

    async def images(self, sought: Sequence[Sought]) -> list[Json]:
        """Each one's entry for `status.images`."""
        describe = len(sought) <= MAX_DESCRIBED
        return await asyncio.gather(*(self._image(each, describe=describe) for each in sought))

    async def repository(self, name: str, *, insecure: bool) -> Json:
        """`status.repository`."""
        try:
            async with asyncio.timeout_at(self._deadline):
                tags = await self._describer.lookups.tags(
                    self._namespace, name, insecure=insecure, urgent=True
                )
        except (RegistryError, TimeoutError) as error:
            return {"status": _failure(name, error)}
        images = await self.images(
            [Sought(tag, f"{name}:{tag}", insecure) for tag in sources.choose_tags(tags)]
        )
        return {"status": refusals.import_summary(images), "images": images}

    async def _image(self, sought: Sought, *, describe: bool) -> Json:
        namespace, insecure = self._namespace, sought.insecure
        try:
            async with asyncio.timeout_at(self._deadline):
                found = await self._describer.lookups.resolve(namespace, sought.reference, insecure=insecure)
                item = {"image": found.digest, "dockerImageReference": found.reference}
                image = tagviews.image(item | {"created": format_time(time.time())})
                if describe:
                    image = await self._describer.described(namespace, image, insecure=insecure)
        except (RegistryError, TimeoutError) as error:
            return {"tag": sought.tag, "status": _failure(sought.reference, error)}
        return {"tag": sought.tag, "status": refusals.success(), "image": image}


def _failure(reference: str, error: Exception) -> Json:
    if isinstance(error, RegistryError):
        return refusals.import_failure(error.reason, error.message)
    return refusals.import_failure(
        "Timeout", f"the registry of {reference} did not answer in time; try again"
    )
