"""Asks the gateway for the versions of revisions' images. They are a nicety, so the wait is short."""

import asyncio
from collections.abc import Iterable
from typing import Self

import msgspec

from apis import names
from apis.loose import mapping
from controller.kube.client import Client
from controller.kube.errors import ApiError
from controller.kube.resources import Resource
from controller.summary import versions
from controller.summary.observation import Observation
from controller.summary.report import RevisionReport
from controller.summary.versions import ImageVersion, StreamImage

PATIENCE_SECONDS = 1.5
AT_ONCE = 8

_STREAM_IMAGES = Resource(names.IMAGE_GROUP, "v1", "imagestreamimages", "ImageStreamImage")


class ImageLabels:
    """Each image is asked for once, in the background, whatever the answer."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._places = asyncio.Semaphore(AT_ONCE)
        self._asked: dict[StreamImage, asyncio.Task[ImageVersion | None]] = {}
        self._patient_until = 0.0

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        for task in self._asked.values():
            task.cancel()
        await asyncio.gather(*self._asked.values(), return_exceptions=True)

    def known(self, seen: Observation, reports: list[RevisionReport]) -> list[RevisionReport]:
        """The reports with the versions that have arrived. The others are asked for, the newest first."""
        return [self._labelled(seen, report) for report in reversed(reports)][::-1]

    async def awaited(self, seen: Observation, reports: list[RevisionReport]) -> list[RevisionReport]:
        """The same, once every answer is in or the last question is `PATIENCE_SECONDS` old."""
        self.known(seen, reports)
        if self._asked:
            left = self._patient_until - asyncio.get_running_loop().time()
            await asyncio.wait(self._asked.values(), timeout=max(0, left))
        return self.known(seen, reports)

    def _labelled(self, seen: Observation, report: RevisionReport) -> RevisionReport:
        revision = seen.revision(report.revision)
        wanted = versions.stream_images(revision) if revision else {}
        self._ask(wanted.values())
        tasks = {container: self._asked[image] for container, image in wanted.items()}
        found = {
            container: task.result() for container, task in tasks.items() if task.done() and task.result()
        }
        return msgspec.structs.replace(report, image_versions=found)

    def _ask(self, images: Iterable[StreamImage]) -> None:
        for image in images:
            if image not in self._asked:
                self._asked[image] = asyncio.create_task(self._fetch(image))
                self._patient_until = asyncio.get_running_loop().time() + PATIENCE_SECONDS

    async def _fetch(self, image: StreamImage) -> ImageVersion | None:
        async with self._places:
            return await read_version(self._client, image)


async def read_version(client: Client, image: StreamImage) -> ImageVersion | None:
    """None if the labels give none, or cannot be read."""
    try:
        found = await client.get(_STREAM_IMAGES, image.namespace, f"{image.stream}@{image.digest}", dict)
    except (ApiError, msgspec.DecodeError):
        return None
    metadata = mapping(mapping(mapping(found).get("image")).get("dockerImageMetadata"))
    return versions.from_labels(mapping(mapping(metadata.get("Config")).get("Labels")))
