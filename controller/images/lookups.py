"""Asks registries for a namespace: with its rights and its credentials, sharing what can be shared."""

import time
from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import replace
from typing import Any, TypeVar

from apis import imageref, names
from apis.imageref import ImageRef
from apis.meta import Object
from controller.images.errors import Paused, Redirected, RegistryError
from controller.images.keyring import FRESH_SECRETS_SECONDS as FRESH_SECRETS_SECONDS
from controller.images.keyring import Keyring
from controller.images.places import PER_NAMESPACE, Places
from controller.images.registry import Registry
from controller.images.repository import Repository
from controller.images.sharing import SHARE_SECONDS as SHARE_SECONDS
from controller.images.sharing import Sharing
from controller.images.transport import cluster_registry
from controller.kube import resources
from controller.kube.access import Access
from controller.kube.client import Client
from controller.kube.errors import ApiError
from controller.kube.fair import Slots
from controller.settings import RegistrySettings
from triggers.history import Found
from triggers.hosts import Hosts

T = TypeVar("T")

ACCOUNT = names.STREAM_ACCOUNT
PER_HOST = PER_NAMESPACE
REVIEWS = 8
"""Questions to the API server at once, about repositories of other namespaces."""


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
        self.registry = registry
        self._client = client
        self._access = access
        self.cluster = cluster_registry(settings.registry)
        self._keyring = Keyring(client, settings.registry_auth_file)
        # Polls have places of their own, so that a push or a new tag never waits for one.
        self._places = {True: Places(), False: Places()}
        self._sharing = Sharing()
        self._reviews = Slots(REVIEWS)

    def in_cluster_registry(self, image: ImageRef) -> bool:
        return bool(self.cluster.path_of(self._hosts, image))

    async def resolve(
        self,
        namespace: str,
        name: str,
        *,
        insecure: bool = False,
        since: float = 0,
        urgent: bool = True,
        first: bool = False,
    ) -> Found:
        """The image that a reference names. Any look-up begun at or after the monotonic time `since`
        will do; by default, only a new one. What is not `urgent` is a poll, and what is `first` goes
        before the namespace's other look-ups."""
        image, since = _parse(name), since or time.monotonic()
        version = image.digest or image.tag or "latest"

        async def look(repo: Repository) -> Found:
            digest = await self._share(repo, version, since, lambda: self.registry.digest(repo, version))
            return Found(f"{image.repository}@{digest}", digest, repo.account)

        # Taking another namespace's digest on trust reveals nothing, and needs none of its rights.
        if image.digest and await self._other_namespace(namespace, image, first):
            return Found(f"{image.repository}@{image.digest}", image.digest)
        return await self.call(namespace, image, look, insecure=insecure, urgent=urgent, first=first)

    async def tags(
        self, namespace: str, name: str, *, insecure: bool = False, urgent: bool = False
    ) -> tuple[str, ...]:
        image, since = _parse(name), time.monotonic()
        if image.tag or image.digest:
            raise RegistryError("Invalid", f"{name} must be a repository; remove the tag or digest")
        return await self.call(
            namespace,
            image,
            lambda repo: self._share(repo, "", since, lambda: self.registry.tags(repo)),
            insecure=insecure,
            urgent=urgent,
        )

    async def call(
        self,
        namespace: str,
        image: ImageRef,
        action: Callable[[Repository], Awaitable[T]],
        *,
        insecure: bool = False,
        urgent: bool = True,
        first: bool = False,
    ) -> T:
        """Run `action` with each credential that the namespace has for the image, until one is accepted."""
        try:
            return await self._call(namespace, image, action, insecure, urgent, first)
        except Redirected as error:
            if not error.target:
                raise
            # As if the namespace had named that repository itself. It called only the first host insecure.
            is_same_host = Repository.of(error.target).host == Repository.of(image).host
            return await self._call(namespace, error.target, action, insecure and is_same_host, urgent, first)

    async def _call(
        self,
        namespace: str,
        image: ImageRef,
        action: Callable[[Repository], Awaitable[T]],
        insecure: bool,
        urgent: bool,
        first: bool,
    ) -> T:
        owner, stream = self.cluster.owner(self._hosts, image)
        if other := await self._other_namespace(namespace, image, first):
            async with self._reviews.held_by(namespace, urgent=first):
                if not await self._access.may_read_stream(namespace, ACCOUNT, other, stream):
                    raise no_access(namespace, other, stream)
        located = Repository.of(self.cluster.direct(self._hosts, image) or image, insecure=insecure)
        repository = replace(located, tenant=namespace)

        async def in_turn(attempt: Repository) -> T:
            async with self._places[urgent].held_by(namespace, attempt, first=first):
                return await action(attempt)

        return await self._keyring.search(
            namespace, repository, image.registry, in_turn, is_own=owner == namespace
        )

    async def _share(
        self, repository: Repository, version: str, since: float, start: Callable[[], Coroutine[Any, Any, T]]
    ) -> T:
        """Namespaces share what the registry said, but not one another's pauses."""
        while True:
            self.registry.check_pause(repository)
            try:
                return await self._sharing.get((repository, version), since, start)
            except Paused:
                since = time.monotonic()

    async def _other_namespace(self, namespace: str, image: ImageRef, first: bool) -> str:
        """The namespace that owns this repository of the cluster registry, if there is one besides ours."""
        owner, _ = self.cluster.owner(self._hosts, image)
        if owner in ("", namespace):
            return ""
        since = time.monotonic()
        try:
            async with self._reviews.held_by(namespace, urgent=first):
                found = await self._sharing.get(
                    owner, since, lambda: self._client.get(resources.NAMESPACES, "", owner, Object)
                )
            return owner if found else ""
        except ApiError as error:
            if error.status != 403:
                raise
            return owner


def _parse(name: str) -> ImageRef:
    try:
        return imageref.parse(name)
    except imageref.InvalidReference as error:
        raise RegistryError("Invalid", str(error)) from None


# Released name.
Lookups = RegistryLookups
