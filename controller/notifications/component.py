"""Notifiers, as the manager sees them. Until there is one, this costs a watch and nothing else."""

import asyncio

from apis.core import Phase
from apis.notifier import StoredNotifier
from controller.images.lookups import RegistryLookups
from controller.kube import resources
from controller.kube.informer import Informers
from controller.notifications import metrics as metrics
from controller.notifications.flags import NotifierFlags
from controller.rollouts.caches import Caches
from controller.runtime import Runtime


class Notifications:
    def __init__(self, runtime: Runtime, caches: Caches, lookups: RegistryLookups, lease: str) -> None:
        settings = runtime.settings
        self._caches = caches
        self._lookups = lookups
        self._lease = lease
        self._flags = NotifierFlags.of(settings)
        self._home = settings.lease_namespace or runtime.client.connection.namespace
        # Apart from the other caches, which rollouts wait for: this one may lack its CRD or its rights.
        self._informers = Informers(
            runtime.client,
            namespaces=tuple(dict.fromkeys((*settings.namespaces, self._home)))
            if settings.namespaces
            else (),
            shard_selector="",
            timeout_seconds=settings.watch_timeout_seconds,
        )
        self._cache = self._informers.add(resources.NOTIFIERS, StoredNotifier)
        self._has_any = asyncio.Event()
        self._cache.listen(lambda old, new: self._has_any.set())

    async def serve(self) -> None:
        await self._informers.run()

    async def lead(self) -> None:
        # Rollouts do not wait for our cache, and starting a retry erases the failure that it follows.
        retried = [revision for revision in self._caches.revisions if revision.phase is Phase.NEW]
        await self._has_any.wait()
        from controller.notifications.office import Office

        office = Office(
            self._cache, self._caches, self._lookups, self._flags, self._home, self._lease, retried
        )
        await office.run()
