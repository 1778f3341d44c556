"""Asks registries for a namespace: with its rights and its credentials, sharing what can be shared."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from apis import imageref, names
from apis.imageref import ImageRef
from apis.meta import Object
from controller.images.errors import Redirected, RegistryError
from controller.images.keyring import FRESH_SECRETS_SECONDS as FRESH_SECRETS_SECONDS
from controller.images.keyring import Keyring
from controller.images.registry import Registry
from controller.images.repository import Repository
from controller.images.transport import cluster_registry
from controller.kube import resources
from controller.kube.access import Access
from controller.kube.client import Client
from controller.kube.errors import ApiError
from controller.settings import RegistrySettings
from triggers.history import Found
from triggers.hosts import Hosts

T = TypeVar("T")

ACCOUNT = names.STREAM_ACCOUNT
PER_HOST = 16
SHARE_SECONDS = 5


def no_access(namespace: str, other: str, stream: str) -> RegistryError:
    return RegistryError(
        "Forbidden",
        f"service account {namespace}/{ACCOUNT} may not read ImageStream {other}/{stream}; "
        f"bind the role system:image-puller to it in namespace {other}",
    )


class RegistryLookups:
    """Methods raise `RegistryError`, or `ApiError` if the API server fails."""

    def __init__(
        self, settings: RegistrySettings, hosts: Hosts, registry: Registry, client: Client, access: Access
    ) -> None:
        self._hosts = hosts
        self._registry = registry
        self._client = client
        self._access = access
        self.cluster = cluster_registry(settings.registry)
        self._keyring = Keyring(client, settings.registry_auth_file)
        self._slots: WeakValueDictionary[tuple[str, bool], asyncio.Semaphore] = WeakValueDictionary()
        self._shared: dict[tuple[Repository, str], tuple[float, asyncio.Task[Any]]] = {}

    def in_cluster_registry(self, image: ImageRef) -> bool:
        return bool(self.cluster.path_of(self._hosts, image))

    async def resolve(
        self, namespace: str, name: str, *, insecure: bool = False, since: float = 0, urgent: bool = True
    ) -> Found:
        """The image that a reference names. Any look-up begun at or after the monotonic time `since`
        will do; by default, only a new one."""
        image, since = _parse(name), since or time.monotonic()
        version = image.digest or image.tag or "latest"

        async def look(repo: Repository) -> Found:
            digest = await self._share((repo, version), since, lambda: self._registry.digest(repo, version))
            return Found(f"{image.repository}@{digest}", digest, repo.account)

        # Taking another namespace's digest on trust reveals nothing, and needs none of its rights.
        if image.digest and await self._other_namespace(namespace, image):
            return Found(f"{image.repository}@{image.digest}", image.digest)
        return await self.call(namespace, image, look, insecure=insecure, urgent=urgent)

    async def tags(self, namespace: str, name: str, *, insecure: bool = False) -> tuple[str, ...]:
        image, since = _parse(name), time.monotonic()
        if image.tag or image.digest:
            raise RegistryError("Invalid", f"{name} must be a repository; remove the tag or digest")
        return await self.call(
            namespace,
            image,
            lambda repo: self._share((repo, ""), since, lambda: self._registry.tags(repo)),
            insecure=insecure,
            urgent=False,
        )

    async def call(
        self,
        namespace: str,
        image: ImageRef,
        action: Callable[[Repository], Awaitable[T]],
        *,
        insecure: bool = False,
        urgent: bool = True,
    ) -> T:
        """Run `action` with each credential that the namespace has for the image, until one is accepted."""
        try:
            return await self._call(namespace, image, action, insecure, urgent)
        except Redirected as error:
            if not error.target:
                raise
            # As if the namespace had named that repository itself. It called only the first host insecure.
            is_same_host = Repository.of(error.target).host == Repository.of(image).host
            return await self._call(namespace, error.target, action, insecure and is_same_host, urgent)

    async def _call(
        self,
        namespace: str,
        image: ImageRef,
        action: Callable[[Repository], Awaitable[T]],
        insecure: bool,
        urgent: bool,
    ) -> T:
        owner, stream = self.cluster.owner(self._hosts, image)
        other = await self._other_namespace(namespace, image)
        if other and not await self._access.may_read_stream(namespace, ACCOUNT, other, stream):
            raise no_access(namespace, other, stream)
        repository = Repository.of(self.cluster.direct(self._hosts, image) or image, insecure=insecure)

        async def in_turn(attempt: Repository) -> T:
            # Pushes and new tags have slots of their own, so that they never queue behind polling.
            async with self._slots.setdefault((attempt.host, urgent), asyncio.Semaphore(PER_HOST)):
                return await action(attempt)

        return await self._keyring.search(
            namespace, repository, image.registry, in_turn, is_own=owner == namespace
        )

    async def _other_namespace(self, namespace: str, image: ImageRef) -> str:
        """The namespace that owns this repository of the cluster registry, if there is one besides ours."""
        owner, _ = self.cluster.owner(self._hosts, image)
        if owner in ("", namespace):
            return ""
        try:
            return owner if await self._client.get(resources.NAMESPACES, "", owner, Object) else ""
        except ApiError as error:
            if error.status != 403:
                raise
            return owner

    async def _share(
        self, key: tuple[Repository, str], since: float, start: Callable[[], Coroutine[Any, Any, T]]
    ) -> T:
        """One request for a key at a time, so that answers come in the registry's order."""
        while (shared := self._shared.get(key)) and shared[0] < since and not shared[1].done():
            await asyncio.wait([shared[1]])
        if shared is None or shared[0] < since:
            shared = self._shared[key] = time.monotonic(), asyncio.create_task(start())
            shared[1].add_done_callback(lambda task: self._expire(key, task))
        result: T = await asyncio.shield(shared[1])
        return result

    def _expire(self, key: tuple[Repository, str], task: asyncio.Task[Any]) -> None:
        def forget() -> None:
            if key in self._shared and self._shared[key][1] is task:
                del self._shared[key]

        if not task.cancelled():
            # Its waiters may all be gone, and asyncio logs a failure that no one has read.
            task.exception()
        task.get_loop().call_later(SHARE_SECONDS, forget)


def _parse(name: str) -> ImageRef:
    try:
        return imageref.parse(name)
    except imageref.InvalidReference as error:
        raise RegistryError("Invalid", str(error)) from None


# Released name.
Lookups = RegistryLookups
