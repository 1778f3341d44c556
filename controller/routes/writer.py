"""Writes what one host's Routes were translated to.

What may no longer be served goes first, so that a host never answers for two namespaces. Then come the wanted
objects and the listener. The supports that nothing needs now go last. A crash may cut this anywhere.
"""

import asyncio
from collections.abc import Sequence

from apis import names, patches
from apis.loose import Json
from apis.route import Route, RouteReason
from controller.kube import decoding
from controller.kube.client import Client
from controller.kube.errors import ApiError, Conflict, Unavailable
from controller.kube.store import key_of
from controller.routes import made, targets
from controller.routes.caches import RouteCaches
from controller.routes.made import Made
from controller.routes.outcomes import ENTRANCES, Refused, RouteOutcome


class HostWriter:
    def __init__(self, client: Client, caches: RouteCaches) -> None:
        self._client = client
        self._caches = caches
        # Every host's listener is in the same object.
        self._gateway = asyncio.Lock()

    async def carry_out(self, host: str, outcomes: Sequence[RouteOutcome]) -> list[tuple[Route, Refused]]:
        """Returns the Routes of which a part was turned down."""
        wanted = {
            (obj["kind"], outcome.route.metadata.namespace, obj["metadata"]["name"])
            for outcome in outcomes
            for obj in outcome.objects
        }
        stale = [
            (kind, obj) for kind, obj in self._caches.made_for(host) if (kind, *key_of(obj)) not in wanted
        ]
        await self._delete([(kind, obj) for kind, obj in stale if kind in ENTRANCES])
        failures = []
        for outcome in outcomes:
            try:
                await self._make(outcome)
            except Refused as refusal:
                failures.append((outcome.route, refusal))
        if not any(outcome.listener for outcome in outcomes):
            await self._listen(host, None)
        await self._delete([(kind, obj) for kind, obj in stale if kind not in ENTRANCES])
        return failures

    async def _make(self, outcome: RouteOutcome) -> None:
        for obj in (obj for obj in outcome.objects if obj["kind"] not in ENTRANCES):
            await self._apply(made.marked(obj, outcome))
        if outcome.listener:
            await self._listen(outcome.host, outcome.listener)
        for obj in (obj for obj in outcome.objects if obj["kind"] in ENTRANCES):
            await self._apply(made.marked(obj, outcome))

    async def _delete(self, stale: list[tuple[str, Made]]) -> None:
        for kind, obj in (pair for pair in stale if not pair[1].metadata.deletion_timestamp):
            cache = self._caches.made[kind]
            try:
                # If its Route has moved to another host, that host's reconcile may have rewritten it.
                await cache.delete(self._client, obj, unchanged=True)
            except Conflict:
                await cache.reread(self._client, *key_of(obj))
                raise

    async def _apply(self, wanted: Json) -> None:
        cache, meta = self._caches.made[wanted["kind"]], wanted["metadata"]
        key, label = (meta["namespace"], meta["name"]), f"{wanted['kind']}/{meta['name']}"
        live = cache.get(*key) or await cache.reread(self._client, *key)
        if live and made.is_current(live, wanted):
            return
        if live and not self._may_replace(live, meta["ownerReferences"][0]["uid"]):
            raise Refused(
                RouteReason.NOT_ACCEPTED, f"{label} exists and is not this Route's; rename or delete one"
            )
        try:
            data = await self._client.apply(cache.resource, meta["namespace"], wanted, force=True)
        except (Conflict, Unavailable):
            raise
        except ApiError as error:
            # A webhook's message may quote the object.
            cause = f"{error.status} {error.reason}" if wanted["kind"] == "Secret" else error.message
            raise _turned_down(label, cause) from None
        cache.take(decoding.decode(data, Made))

    def _may_replace(self, live: Made, route_uid: str) -> bool:
        """Ours, and not another living Route's. One from a backup has no owner, or a former one."""
        meta = live.metadata
        if meta.controller_uid == route_uid:
            return True
        owners = [self._caches.routes.get(meta.namespace, owner.name) for owner in meta.owner_references]
        is_anothers = any(owner and owner.metadata.uid == meta.controller_uid for owner in owners)
        return names.MADE_FROM_ROUTE in meta.labels and not is_anothers

    async def _listen(self, host: str, listener: Json | None) -> None:
        """Give the Gateway this listener for the host, or none. The operator's own are never touched."""
        gateways, target = self._caches.gateways, self._caches.target
        if gateways is None or target is None:
            return
        async with self._gateway:
            gateway = gateways.get(target.namespace, target.name)
            if not (
                gateway and (change := targets.listener_patch(gateway.spec["listeners"], host, listener))
            ):
                return
            try:
                await gateways.patch(self._client, gateway, [*patches.same_spec(gateway.metadata), change])
            except Conflict:
                await gateways.reread(self._client, target.namespace, target.name)
                raise
            except ApiError as error:
                if listener is None or isinstance(error, Unavailable):
                    raise
                raise _turned_down(f"a listener on {target}", error.message) from None


def _turned_down(what: str, cause: str) -> Refused:
    return Refused(
        RouteReason.NOT_ACCEPTED,
        f"the API server refused {what} ({cause}); check quotas, admission policies and rights",
    )
