"""Asks registries for a namespace: with its rights and its credentials, sharing what can be shared."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from apis import imageref, names
from apis.imageref import ImageRef
from apis.meta import Object
from controller.images import credentials
from controller.images.errors import RegistryError
from controller.images.registry import Credential, Registry, Repository
from controller.kube import resources
from controller.kube.access import Access
from controller.kube.client import Client
from controller.kube.errors import ApiError
from controller.serving import StartupError
from controller.settings import RegistrySettings
from triggers.history import Found
from triggers.hosts import Hosts

T = TypeVar("T")

ACCOUNT = names.STREAM_ACCOUNT
PER_HOST = 16
SHARE_SECONDS = 5
FRESH_SECRETS_SECONDS = 1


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
        self._cluster_host = settings.registry
        self._auth_file = settings.registry_auth_file
        self._secrets = credentials.PullSecrets(client)
        self._slots: WeakValueDictionary[tuple[str, bool], asyncio.Semaphore] = WeakValueDictionary()
        self._shared: dict[tuple[Repository, str], tuple[float, asyncio.Task[Any]]] = {}
        if self._auth_file and not self._own_entries():
            raise StartupError("--registry-auth-file must be a readable Docker config file with a credential")

    def in_cluster_registry(self, image: ImageRef) -> bool:
        normalise = self._hosts.normalise_host
        return bool(self._cluster_host) and normalise(image.registry) == normalise(self._cluster_host)

    async def resolve(
        self, namespace: str, name: str, *, insecure: bool = False, since: float = 0, urgent: bool = True
    ) -> Found:
        """The image that a reference names. Any look-up begun at or after the monotonic time `since`
        will do; by default, only a new one."""
        image, since = _parse(name), since or time.monotonic()
        digest, version = image.digest, image.digest or image.tag or "latest"
        # Taking another namespace's digest on trust reveals nothing, and needs none of its rights.
        if not (digest and await self._other_namespace(namespace, image)):
            digest = await self.call(
                namespace,
                image,
                lambda repo: self._share(
                    (repo, version), since, lambda: self._registry.digest(repo, version)
                ),
                insecure=insecure,
                urgent=urgent,
            )
        return Found(f"{image.repository}@{digest}", digest)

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
        if other := await self._other_namespace(namespace, image):
            stream = image.path.partition("/")[2]
            if not await self._access.may_read_stream(namespace, ACCOUNT, other, stream):
                raise no_access(namespace, other, stream)
        in_cluster = self.in_cluster_registry(image)
        called = replace(image, registry=self._cluster_host) if in_cluster else image
        repository = Repository.of(called, insecure=insecure)
        refusals: dict[Credential | None, RegistryError] = {}
        # Pushes and new tags have slots of their own, so that they never queue behind polling.
        async with self._slots.setdefault((repository.host, urgent), asyncio.Semaphore(PER_HOST)):
            for max_age_seconds in (None, credentials.REMEMBER_SECONDS, FRESH_SECRETS_SECONDS):
                if max_age_seconds is not None:
                    found = await self._secrets.find(namespace, repository, image.registry, max_age_seconds)
                    attempts = [replace(repository, credential=credential) for credential in (*found, None)]
                elif in_cluster and image.path.startswith(f"{namespace}/"):
                    attempts = [self._as_controller(repository)]
                else:
                    continue
                for attempt in attempts:
                    if attempt.credential not in refusals:
                        try:
                            return await action(attempt)
                        except RegistryError as error:
                            if error.reason not in ("Unauthorized", "Forbidden"):
                                raise
                            refusals[attempt.credential] = error
        raise next((error for credential, error in refusals.items() if credential), refusals[None])

    def _as_controller(self, repository: Repository) -> Repository:
        """With our own credential, if we have one. A tenant's `insecure` must not expose that."""
        own = credentials.matching(self._own_entries(), (repository.host,), repository.path)
        return replace(repository, credential=own[0], insecure=False) if own else repository

    def _own_entries(self) -> list[credentials.Entry]:
        # Read each time, so that a mounted Secret can rotate.
        try:
            return credentials.parse_config(Path(self._auth_file).read_bytes()) if self._auth_file else []
        except OSError:
            return []

    async def _other_namespace(self, namespace: str, image: ImageRef) -> str:
        """The namespace that owns this repository of the cluster registry, if there is one besides ours."""
        owner, slash, _ = image.path.partition("/")
        if not slash or owner == namespace or not self.in_cluster_registry(image):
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
