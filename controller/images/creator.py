"""Creates the ImageStream for an image that was pushed to the cluster registry without one.

OpenShift does so on every push. By default we do it only for a stream that a trigger names: a stream that
appears unasked makes the `helm install` or `kubectl create` that brings its manifest fail.
"""

from collections.abc import Iterable

import structlog

from controller.images.errors import RegistryError
from controller.images.followers import Follower, Followers
from controller.images.lookups import RegistryLookups
from controller.kube import resources
from controller.kube.client import Client
from controller.kube.errors import Conflict
from controller.kube.store import Key
from controller.kube.workqueue import WorkQueue
from controller.runtime import Runtime
from triggers.imports import ImportSettings

log = structlog.get_logger()

GRACE_SECONDS = 5
"""A manifest may list its DeploymentConfig ahead of its stream."""
WORKERS = 4
MAX_TRIED = 16
"""Of the tags that no trigger names."""


class Creator:
    def __init__(
        self, runtime: Runtime, lookups: RegistryLookups, followers: Followers, policy: ImportSettings
    ) -> None:
        self._runtime = runtime
        self._lookups = lookups
        self._followers = followers
        self._policy = policy
        self._queue: WorkQueue[Key] = WorkQueue("missing-imagestreams")

    async def lead(self) -> None:
        self._followers.listen(self._followed)
        for key in self._followers.streams():
            self._followed(key)
        await self._queue.run(self._reconcile, workers=WORKERS)

    def may_create(self, key: Key) -> bool:
        settings = self._runtime.settings
        if settings.create_streams and (not settings.namespaces or key[0] in settings.namespaces):
            return True
        return any(follower.namespace == key[0] for follower in self._followers.of(key))

    async def create(self, client: Client, key: Key, tags: Iterable[str]) -> bool:
        """Create the stream if the registry has one of the tags, so that a forged hint creates nothing."""
        repository = self._policy.repository(*key)
        reported, followed = list(dict.fromkeys(tags)), self._followers.tags(key)
        others = [tag for tag in reported if tag not in followed][:MAX_TRIED]
        for tag in [*(tag for tag in reported if tag in followed), *others] if repository else ():
            try:
                await self._lookups.resolve(key[0], f"{repository}:{tag}", first=tag in followed)
            except RegistryError as error:
                log.debug("no image for a missing stream", namespace=key[0], name=key[1], cause=error.message)
                continue
            try:
                await client.create(resources.STREAMS, key[0], {"metadata": {"name": key[1]}})
            except Conflict:
                return True
            log.info("created an ImageStream for a pushed image", namespace=key[0], name=key[1])
            return True
        return False

    def _followed(self, key: Key, _: Follower | None = None) -> None:
        if self._awaited_tags(key):
            self._queue.add_after(key, GRACE_SECONDS)

    def _awaited_tags(self, key: Key) -> set[str]:
        """Only a first rollout counts, so that polling does not bring a deleted stream back."""
        if not self._policy.registry or self._runtime.streams.get(*key):
            return set()
        return {f.tag for f in self._followers.of(key) if f.waiting and f.namespace == key[0]}

    async def _reconcile(self, key: Key) -> float | None:
        tags = self._awaited_tags(key)
        if not tags or await self.create(self._runtime.writer, key, tags):
            return None
        return self._policy.poll_seconds
