"""Reads the versions of a message's images from their labels. They are a nicety, so the wait is short."""

import asyncio

import msgspec
import structlog
from cachetools import LRUCache, TTLCache

from apis import imageref
from apis.imagestream import ImageStream
from apis.loose import mapping
from apis.notices import Notice, NoticeImage
from controller.images.errors import RegistryError
from controller.images.inspector import Inspector
from controller.images.lookups import RegistryLookups
from controller.kube.errors import ApiError
from controller.kube.store import Store
from controller.summary import versions
from controller.summary.versions import ImageVersion
from triggers import sources

log = structlog.get_logger()

PATIENCE_SECONDS = 3
SKIP_SECONDS = 60
MAX_REMEMBERED = 1000


class VersionReader:
    def __init__(self, lookups: RegistryLookups, streams: Store[ImageStream]) -> None:
        self._lookups = lookups
        self._streams = streams
        self._known: LRUCache[tuple[str, str], ImageVersion] = LRUCache(MAX_REMEMBERED)
        # So that a registry which hangs delays one message of a namespace, and not each of them.
        self._silent: TTLCache[tuple[str, str], None] = TTLCache(MAX_REMEMBERED, SKIP_SECONDS)

    async def of(self, notice: Notice) -> dict[str, ImageVersion]:
        """By container, read with the rights and credentials of the app's namespace."""
        wanted = [image for image in notice.images if image.stream]
        found = await asyncio.gather(*(self._version(notice.namespace, image) for image in wanted))
        return {image.container: version for image, version in zip(wanted, found, strict=True)}

    async def _version(self, namespace: str, image: NoticeImage) -> ImageVersion:
        key, host = (namespace, image.image), image.image.partition("/")[0]
        if key not in self._known and (namespace, host) not in self._silent:
            try:
                async with asyncio.timeout(PATIENCE_SECONDS):
                    self._known[key] = await self._read(namespace, image)
            except TimeoutError:
                self._silent[namespace, host] = None
            except (RegistryError, ApiError, imageref.InvalidReference):
                pass
            except Exception:
                # Whoever pushed the image chose its content, and must not hold up everyone's messages.
                log.exception("an image's labels could not be read", namespace=namespace)
        return self._known.get(key) or ImageVersion()

    async def _read(self, namespace: str, image: NoticeImage) -> ImageVersion:
        stream_namespace, _, stream = image.stream.partition("/")
        insecure = _is_insecure(self._streams.get(stream_namespace, stream), image.image)
        # An inspector would keep all of an image's facts, of which only the version is wanted again.
        inspector = Inspector(self._lookups.registry, self._lookups)
        facts = await inspector.facts(namespace, imageref.parse(image.image), insecure=insecure)
        metadata = mapping(msgspec.json.decode(facts).get("dockerImageMetadata"))
        return versions.from_labels(mapping(mapping(metadata.get("Config")).get("Labels"))) or ImageVersion()


def _is_insecure(stream: ImageStream | None, image: str) -> bool:
    """As its import was."""
    if stream is None:
        return False
    named = (tag.source.name for tag in stream.spec.tags if tag.source and tag.import_policy.insecure)
    return sources.is_insecure(stream) or image.partition("/")[0] in (
        n.strip().partition("/")[0] for n in named
    )
