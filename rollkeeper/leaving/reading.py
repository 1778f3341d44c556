"""Reads a DC's surroundings, with nothing but the rights of the role `edit`."""

import asyncio
from dataclasses import dataclass, replace

import msgspec

from apis import names
from apis.core import Revision
from apis.deploymentconfig import StoredConfig, to_json
from apis.imagestream import ImageStream
from apis.meta import Json, Object
from apis.podrules import MAX_LABEL_LENGTH
from controller import heads
from controller.kube.client import Client
from controller.kube.errors import ApiError, NotFound
from controller.kube.resources import (
    CONFIG_MAPS,
    CONFIGS,
    NOTIFIERS,
    PODS,
    POLICIES,
    REVISIONS,
    SECRETS,
    SERVICES,
    STREAMS,
    Resource,
)
from controller.summary.observation import Observation
from rollkeeper.leaving import deployments, record
from rollkeeper.leaving.surroundings import (
    AUTOSCALERS,
    DAEMON_SETS,
    DEPLOYMENTS,
    REPLICA_SETS,
    Surroundings,
    labels_of,
)


@dataclass(frozen=True)
class SurroundingsReader:
    client: Client
    namespace: str
    name: str
    has_direct: bool
    has_policies: bool

    @classmethod
    async def discover(cls, client: Client, namespace: str, name: str) -> "SurroundingsReader":
        """OpenShift serves neither, and would answer a request for an object of theirs with a 403."""
        return cls(client, namespace, name, await _serves(client, CONFIGS), await _serves(client, POLICIES))

    async def read(self) -> Surroundings:
        """Owners are read before what they own, so that the latter is never the older news."""
        client, namespace, name = self.client, self.namespace, self.name
        configs = CONFIGS if self.has_direct else CONFIGS.public
        stored = await client.get(configs, namespace, name, StoredConfig)
        config_map = await client.get(CONFIG_MAPS, namespace, record.name_for(name), dict)
        policy = await client.get(POLICIES, namespace, name, dict) if self.has_policies else None
        kinds = (REVISIONS, REPLICA_SETS, DEPLOYMENTS, DAEMON_SETS, SERVICES, AUTOSCALERS)
        lists = dict(zip(kinds, await asyncio.gather(*map(self._list, kinds)), strict=True))
        # No label can hold a longer name, and the server would refuse the selector.
        fits = len(name) <= MAX_LABEL_LENGTH
        return Surroundings(
            namespace,
            name,
            seen=await self._observe(stored, lists[REVISIONS]) if stored else None,
            configs=configs,
            config_map=config_map,
            policy=policy,
            pods=await self._list(PODS, f"{names.CONFIG_LABEL}={name}") if fits else (),
            job_pods=await self._job_pods(),
            controllers=lists[REVISIONS],
            replica_sets=lists[REPLICA_SETS],
            deployments=lists[DEPLOYMENTS],
            daemon_sets=lists[DAEMON_SETS],
            services=lists[SERVICES],
            autoscalers=lists[AUTOSCALERS],
            copies=await self._copies() if fits and self.has_policies else (),
            notifiers=await self._notifiers() if stored and self.has_policies else (),
        )

    async def _notifiers(self) -> tuple[Json, ...]:
        try:
            return await self._list(NOTIFIERS)
        except ApiError as error:
            # A narrower role may not see them, and an earlier release has no such CRD.
            if error.status not in (403, 404):
                raise
            return ()

    async def _copies(self) -> tuple[Json, ...]:
        found: list[Json] = []
        selector = f"{names.COPY_FOR}={self.name}"
        for resource in (CONFIG_MAPS, SECRETS):
            try:
                listed = await self.client.list_all(resource, self.namespace, Object, labels=selector)
            except ApiError as error:
                # A narrower role may not see Secrets. Kubernetes still deletes the copies along with the RCs.
                if error.status != 403:
                    raise
            else:
                found += (to_json(copy) | {"kind": resource.kind} for copy in listed)
        return tuple(found)

    async def _list(self, resource: Resource, labels: str = "") -> tuple[Json, ...]:
        return tuple(await self.client.list_all(resource, self.namespace, dict, labels=labels))

    async def _job_pods(self) -> tuple[Json, ...]:
        found: list[Json] = []
        for key in (names.DEPLOYER_POD_FOR, names.REHEARSAL_FOR):
            pods = await self._list(PODS, key)
            found += (pod for pod in pods if deployments.is_revision_of(self.name, labels_of(pod)[key]))
        return tuple(found)

    async def _observe(self, stored: StoredConfig, controllers: tuple[Json, ...]) -> Observation:
        labelled = (rc for rc in controllers if labels_of(rc).get(names.CONFIG_NAME) == self.name)
        revisions = (msgspec.convert(rc, Revision) for rc in labelled)
        mine = (r for r in revisions if r.metadata.controller_uid in ("", stored.metadata.uid))
        seen = Observation(stored, tuple(sorted(mine, key=lambda revision: revision.version)))

        async def stream(namespace: str, name: str) -> ImageStream | None:
            return await self.client.get(
                STREAMS if self.has_direct else STREAMS.public, namespace, name, ImageStream
            )

        return replace(seen, heads=await heads.resolve(seen.tags, stream))


async def _serves(client: Client, resource: Resource) -> bool:
    try:
        await client.request("GET", f"/apis/{resource.api_version}")
    except NotFound:
        return False
    return True
