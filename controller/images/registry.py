"""A client for the OCI distribution API. It knows nothing of Kubernetes."""

import asyncio
import hashlib
import time
from dataclasses import dataclass
from typing import Self

from cachetools import LRUCache
from yarl import URL

from apis import imageref, loose
from apis.meta import Json
from controller.images import headers
from controller.images.authorizer import Authorizer
from controller.images.errors import ListingTooLong, Paused, RegistryError
from controller.images.pauses import MAX_PAUSE_SECONDS as MAX_PAUSE_SECONDS
from controller.images.pauses import Pauses
from controller.images.repository import Credential as Credential
from controller.images.repository import Repository as Repository
from controller.images.transport import NoConnection, Reply, Transport, cluster_registry, host_list
from controller.settings import RegistrySettings
from triggers.hosts import DOCKER_HUB, Hosts

# Without the index types a registry answers for one platform; without the OCI types, with a 404.
MANIFEST_TYPES = (
    "application/vnd.oci.image.index.v1+json",
    "application/vnd.docker.distribution.manifest.list.v2+json",
    "application/vnd.oci.image.manifest.v1+json",
    "application/vnd.docker.distribution.manifest.v2+json",
)
PAGE_SIZE = 1000
MAX_TAGS = 100_000
MAX_PAGES = 1000
MAX_REMEMBERED = 2000
MAX_REFERRERS = 10_000
MAX_REFERRER_PAGES = 100
# The standard asks for a 404, but not every registry is as polite about a path that it does not know.
_NO_SUCH_API = (400, 404, 405, 406, 501)


@dataclass(frozen=True)
class Manifest:
    digest: str
    media_type: str
    content: Json


class Registry:
    """Every method raises `RegistryError`. Nothing here retries, but a 429 is obeyed."""

    def __init__(self, settings: RegistrySettings, hosts: Hosts | None = None) -> None:
        self._insecure = host_list(settings.insecure_registries, "--insecure-registries")
        self._transport = Transport(settings)
        self._plain_hosts: LRUCache[str, None] = LRUCache(MAX_REMEMBERED)
        self._authorizer = Authorizer(self._transport, cluster_registry(settings.registry), hosts or Hosts())
        self._pauses = Pauses()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._transport.close()

    async def digest(self, repository: Repository, version: str) -> str:
        """The digest behind a tag, or a digest confirmed. For several platforms, that of the index."""
        reply = await self._call(repository, "HEAD", f"manifests/{version}")
        if reply.status not in (400, 405, 501):
            _expect_success(reply, repository, version)
            digest = reply.headers.get("Docker-Content-Digest", "")
            if imageref.is_digest(digest):
                return version if imageref.is_digest(version) else digest
        return (await self.manifest(repository, version)).digest

    async def manifest(self, repository: Repository, version: str) -> Manifest:
        reply = await self._call(repository, "GET", f"manifests/{version}")
        _expect_success(reply, repository, version)
        content = reply.json()
        if content.get("schemaVersion") != 2:
            raise RegistryError("InternalError", f"{repository.host} sent no OCI or Docker v2 manifest")
        media_type = loose.text(content.get("mediaType")) or reply.headers.get("Content-Type", "")
        return Manifest(_digest_of(reply.body, repository, version), media_type, content)

    async def config(self, repository: Repository, manifest: Manifest) -> Json:
        """The image's configuration (platform, environment, labels). An index has none."""
        digest = loose.text(loose.mapping(manifest.content.get("config")).get("digest"))
        if not imageref.is_digest(digest):
            return {}
        return (await self._blob(repository, digest)).json()

    async def blob(self, repository: Repository, digest: str) -> bytes:
        """Checked against its digest."""
        return (await self._blob(repository, digest)).body

    async def referrers(self, repository: Repository, digest: str) -> list[Json]:
        """The descriptors of all manifests whose subject is that digest. Empty without the referrers API."""
        found: list[Json] = []
        query = None
        for _ in range(MAX_REFERRER_PAGES):
            reply = await self._call(repository, "GET", f"referrers/{digest}", query)
            if query is None and reply.status in _NO_SUCH_API:
                return []
            _expect_success(reply, repository, digest)
            found += loose.mappings(reply.json().get("manifests"))
            if len(found) > MAX_REFERRERS:
                break
            if not reply.next_page:
                return found
            query = dict(reply.next_page.query)
        raise RegistryError("InternalError", f"{repository}@{digest} has too many referrers to list")

    async def tags(self, repository: Repository) -> tuple[str, ...]:
        """Every tag, or an error: never part of the list."""
        found: dict[str, None] = {}
        query = {"n": str(PAGE_SIZE)}
        for _ in range(MAX_PAGES):
            reply = await self._call(repository, "GET", "tags/list", query)
            _expect_success(reply, repository, "")
            content = reply.json()
            if "tags" not in content:
                raise RegistryError("InternalError", f"{repository.host} sent no list of tags")
            page = [tag for tag in loose.items(content["tags"]) if imageref.is_tag(loose.text(tag))]
            before = len(found)
            found.update(dict.fromkeys(page))
            if reply.next_page:
                # Only the query is taken, so that a link cannot lead the credential elsewhere.
                query = dict(reply.next_page.query)
            elif len(page) == PAGE_SIZE and len(found) > before:
                query = {"n": str(PAGE_SIZE), "last": page[-1]}
            else:
                return tuple(found)
            if len(found) > MAX_TAGS:
                break
        raise ListingTooLong(
            "InternalError", f"{repository} has too many tags to list; name them in spec.tags"
        )

    def check_pause(self, repository: Repository) -> None:
        """Raises `Paused` while the repository's tenant sits out a 429."""
        if (until := self._pauses.refused_until(repository)) > time.monotonic():
            raise Paused("TooManyRequests", _limiting(repository), retry_at=until)

    async def _blob(self, repository: Repository, digest: str) -> Reply:
        if not imageref.is_digest(digest):
            raise RegistryError("Invalid", f"a blob of {repository} must be named by its digest")
        reply = await self._call(repository, "GET", f"blobs/{digest}")
        _expect_success(reply, repository, digest)
        _digest_of(reply.body, repository, digest)
        return reply

    async def _call(
        self, repository: Repository, method: str, path: str, query: dict[str, str] | None = None
    ) -> Reply:
        pauses = self._pauses
        self.check_pause(repository)
        if seconds := pauses.delay_seconds(repository, time.monotonic()):
            # Only once, or a tenant that keeps earning 429s would keep the others waiting.
            await asyncio.sleep(seconds)
            self.check_pause(repository)
        reply = await self._authorized(repository, method, path, query)
        if reply.status != 429:
            pauses.accept(repository, time.monotonic())
            return reply
        asked = headers.retry_after_seconds(reply.headers.get("Retry-After", ""), time.time())
        pauses.refuse(repository, asked, time.monotonic())
        until = pauses.refused_until(repository)
        raise RegistryError("TooManyRequests", _limiting(repository), retry_at=until)

    async def _authorized(
        self, repository: Repository, method: str, path: str, query: dict[str, str] | None
    ) -> Reply:
        insecure = repository.insecure or self._insecure.names(repository.host)
        host = "registry-1.docker.io" if repository.host == DOCKER_HUB else repository.host
        accept = ", ".join(MANIFEST_TYPES) if path.startswith("manifests/") else "*/*"
        schemes = ["https", "http"] if insecure else ["https"]
        if host in self._plain_hosts:
            schemes.reverse()
        while True:
            scheme = schemes.pop(0)
            try:
                url = URL(f"{scheme}://{host}/v2/{repository.path}/{path}").with_query(query)
            except ValueError:
                raise RegistryError("Invalid", f"{host} is not a valid host") from None
            if scheme == "http":
                self._plain_hosts[host] = None
            try:
                reply = await self._authorizer.send(repository, method, url, accept, insecure=insecure)
            except RegistryError as error:
                if error.reason in ("Unreachable", "Timeout"):
                    self._plain_hosts.pop(host, None)
                # It may be the token service that cannot be reached, or where we were redirected to.
                is_closed = isinstance(error, NoConnection) and error.host == url.host_port_subcomponent
                if not (schemes and is_closed):
                    raise
            else:
                # A TLS port answers plain HTTP with a 400.
                if scheme == "https" or reply.status == 400:
                    self._plain_hosts.pop(host, None)
                return reply


def _limiting(repository: Repository) -> str:
    return f"{repository.host} is limiting our requests (429); poll less often, or add a pull secret"


def _digest_of(body: bytes, repository: Repository, version: str) -> str:
    pinned = imageref.is_digest(version)
    algorithm = version.partition(":")[0] if pinned else "sha256"
    digest = f"{algorithm}:{hashlib.new(algorithm, body).hexdigest()}"
    if pinned and digest != version:
        raise RegistryError("InternalError", f"what {repository.host} sent does not match {version}")
    return digest


def _expect_success(reply: Reply, repository: Repository, version: str) -> None:
    if reply.status == 200:
        return
    name = f"{repository}{'@' if ':' in version else ':' if version else ''}{version}"
    if reply.status == 404:
        raise RegistryError("NotFound", f"{name} does not exist; push it, or correct the name")
    reason = "BadRequest" if 400 <= reply.status < 500 else "InternalError"
    raise RegistryError(reason, f"{repository.host} answered {reply.status} for {name}")
