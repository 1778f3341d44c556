"""The versions of images, asked of the gateway in the background for the pages that show them."""

import asyncio
import time
from collections.abc import Callable, Iterable
from typing import NamedTuple

from cachetools import LRUCache

from controller.kube.client import Client
from controller.summary.versions import ImageVersion, StreamImage
from rollkeeper.rollouts import imagelabels

MAX_REMEMBERED = 20_000
MAX_ASKING = 200
# No answer may mean no gateway, no labels or a registry that is down, so the pause doubles each time.
FIRST_PAUSE_SECONDS = 5
MAX_PAUSE_SECONDS = 3600


class _Pause(NamedTuple):
    until: float = 0
    next_seconds: float = FIRST_PAUSE_SECONDS


class KnownVersions:
    def __init__(self, client: Client, arrived: Callable[[], None]) -> None:
        self._client = client
        self._arrived = arrived
        self._places = asyncio.Semaphore(imagelabels.AT_ONCE)
        self._known: LRUCache[StreamImage, ImageVersion] = LRUCache(MAX_REMEMBERED)
        self._pauses: LRUCache[StreamImage, _Pause] = LRUCache(MAX_REMEMBERED)
        self._asking: dict[StreamImage, asyncio.Task[None]] = {}

    def of(self, image: StreamImage | None) -> ImageVersion:
        """Empty until the answer has come."""
        if image is None:
            return ImageVersion()
        is_open = image not in self._known and image not in self._asking
        is_due = is_open and self._pauses.get(image, _Pause()).until <= time.monotonic()
        if is_due and len(self._asking) < MAX_ASKING:
            self._asking[image] = asyncio.create_task(self._ask(image))
        return self._known.get(image) or ImageVersion()

    def known(self, image: StreamImage | None) -> str:
        """The version, without asking for it."""
        return found.version if image and (found := self._known.get(image)) else ""

    async def settle(self, images: Iterable[StreamImage | None]) -> None:
        """Waits briefly for these, for text that will not be drawn again."""
        wanted = list(filter(None, images))
        for image in wanted:
            self.of(image)
        if asking := [self._asking[image] for image in wanted if image in self._asking]:
            await asyncio.wait(asking, timeout=imagelabels.PATIENCE_SECONDS)

    async def _ask(self, image: StreamImage) -> None:
        try:
            async with self._places:
                found = await imagelabels.read_version(self._client, image)
        finally:
            del self._asking[image]
        if found is None:
            seconds = self._pauses.get(image, _Pause()).next_seconds
            self._pauses[image] = _Pause(time.monotonic() + seconds, min(2 * seconds, MAX_PAUSE_SECONDS))
        else:
            self._known[image] = found
            self._arrived()
