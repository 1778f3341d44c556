"""Image pulls: read an image's config from the sandbox registry, and never call another host."""

import hashlib
from typing import Any

import aiohttp

from rollkeeper.sandbox.node.containers import Pulled

_MANIFEST_TYPES = (
    "application/vnd.oci.image.manifest.v1+json, application/vnd.oci.image.index.v1+json, "
    "application/vnd.docker.distribution.manifest.v2+json, "
    "application/vnd.docker.distribution.manifest.list.v2+json"
)
_CACHED_IMAGES = 10_000


class Puller:
    def __init__(self, session: aiohttp.ClientSession, registry: str) -> None:
        self._session = session
        self._registry = registry
        self._by_digest: dict[str, Pulled] = {}

    async def pull(self, image: str) -> Pulled:
        host, _, path = image.partition("/")
        name, _, digest = path.partition("@")
        if host != self._registry:
            invented = f"{image}@sha256:{hashlib.sha256(image.encode()).hexdigest()}"
            return Pulled(image if "@" in image else invented)
        if cached := self._by_digest.get(image):
            return cached
        repository, _, tag = name.partition(":")
        try:
            pulled = await self._fetch(repository, digest or tag or "latest")
        except aiohttp.ClientResponseError as error:
            cause = "not found" if error.status == 404 else f"unexpected status {error.status}"
        except (aiohttp.ClientError, TimeoutError):
            cause = "connection refused"
        except (LookupError, TypeError, ValueError):
            cause = "not a container image"
        else:
            if len(self._by_digest) >= _CACHED_IMAGES:
                self._by_digest.clear()
            self._by_digest[pulled.image_id] = pulled
            return pulled
        return Pulled(error=f'failed to resolve reference "{image}": {cause}')

    async def _fetch(self, repository: str, version: str) -> Pulled:
        manifest, digest = await self._get(f"{repository}/manifests/{version}")
        image_id = f"{self._registry}/{repository}@{digest}"
        if image_id in self._by_digest:
            return self._by_digest[image_id]
        if "manifests" in manifest:
            manifest, _ = await self._get(f"{repository}/manifests/{manifest['manifests'][0]['digest']}")
        config, _ = await self._get(f"{repository}/blobs/{manifest['config']['digest']}")
        entries = (config.get("config") or {}).get("Env") or []
        return Pulled(image_id, {name: value for name, _, value in (e.partition("=") for e in entries)})

    async def _get(self, path: str) -> tuple[Any, str]:
        async with self._session.get(
            f"http://{self._registry}/v2/{path}",
            headers={"Accept": _MANIFEST_TYPES},
            allow_redirects=False,
            raise_for_status=True,
        ) as response:
            digest = hashlib.sha256(await response.read()).hexdigest()
            return await response.json(content_type=None), f"sha256:{digest}"
