"""Reads what an image says of itself, with a namespace's rights and credentials."""

import msgspec
from cachetools import TTLCache

from apis import imagefacts
from apis.imageref import ImageRef
from controller.images.lookups import RegistryLookups
from controller.images.registry import Registry
from controller.images.repository import Repository

MAX_REMEMBERED_BYTES = 32 << 20
REMEMBER_SECONDS = 3600
_ENTRY_BYTES = 1024


class Inspector:
    def __init__(self, registry: Registry, lookups: RegistryLookups) -> None:
        self._registry = registry
        self._lookups = lookups
        # The key holds the credential, so an answer goes only to those who could have got it themselves.
        self._known: TTLCache[tuple[Repository, str], bytes] = TTLCache(
            MAX_REMEMBERED_BYTES, REMEMBER_SECONDS, getsizeof=lambda facts: len(facts) + _ENTRY_BYTES
        )

    async def facts(self, namespace: str, image: ImageRef, *, insecure: bool) -> bytes:
        """`imagefacts.facts` as JSON, for an image with a digest. Raises as `RegistryLookups` does."""

        async def read(repository: Repository) -> bytes:
            if (known := self._known.get((repository, image.digest))) is None:
                known = await self._fetch(repository, image.digest)
                self._known[repository, image.digest] = known
            return known

        return await self._lookups.call(namespace, image, read, insecure=insecure)

    async def _fetch(self, repository: Repository, digest: str) -> bytes:
        index = manifest = await self._registry.manifest(repository, digest)
        if chosen := imagefacts.representative(index.content):
            manifest = await self._registry.manifest(repository, chosen)
        config = await self._registry.config(repository, manifest)
        return msgspec.json.encode(
            imagefacts.facts(index.media_type, index.content, manifest.content, config)
        )
