"""Brings one host in step with its Routes.

What may no longer be served goes first, so that a host never answers for two namespaces. Then come the wanted
objects and the listener, the supports that nothing needs now, and the status. A crash may cut this anywhere.
"""

import asyncio
import base64
import re
import time
from collections.abc import Sequence
from functools import partial
from weakref import WeakValueDictionary

from cachetools import TTLCache

from apis import names, patches
from apis import route as api
from apis.loose import Json
from apis.route import Route, RouteReason, RouteTls
from controller.kube import decoding, resources
from controller.kube.aside import Aside
from controller.kube.client import APPLY_PATCH
from controller.kube.converge import converge
from controller.kube.errors import ApiError, Conflict, NotFound, Unavailable
from controller.kube.store import Key, key_of
from controller.routes import made, status, targets, translation
from controller.routes.caches import RouteCaches
from controller.routes.made import Made
from controller.routes.outcomes import ENTRANCES, Refused, RouteOutcome
from controller.routes.targets import IngressTarget
from controller.runtime import Runtime

RETRY_SECONDS = 15
"""For what wakes no host: a write that was turned down, someone else's Secret, and a listener's faults."""
MAX_REMEMBERED = 10_000
MANY_ROUTES = 20
_NAME = re.compile(r"[-a-z0-9.]{1,253}")
_COMPONENT = "route-controller"

_Certificates = dict[str, dict[str, RouteTls | None]]


class _Secret(Made, frozen=True):
    type: str = ""


class HostReconciler:
    def __init__(self, runtime: Runtime, caches: RouteCaches, ingress: IngressTarget) -> None:
        self._client = runtime.writer
        self._recorder = runtime.recorder
        self._caches = caches
        self._ingress = ingress
        # The queue is fair by namespace, so two namespaces' keys for one host may come up together.
        self._hosts: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._gateway = asyncio.Lock()
        self._aside = Aside()
        self._refused: TTLCache[tuple[str, int], Refused] = TTLCache(MAX_REMEMBERED, RETRY_SECONDS)

    async def reconcile(self, key: Key) -> float | None:
        async with self._hosts.setdefault(key[1], asyncio.Lock()):
            return await converge(lambda: self._attempt(key[1]), resource=resources.ROUTES.plural)

    async def _attempt(self, host: str) -> float | None:
        routes = self._caches.routes_by_host.get(host)
        secrets = await self._external_certificates(routes)
        refused = {r.metadata.uid: found for r in routes if (found := self._refused.get(_version(r)))}
        while True:
            outcomes = await self._translate(host, routes, secrets, refused)
            try:
                failures = await self._carry_out(host, outcomes)
            except ApiError:
                # What has been taken out of service must not go on saying that it is admitted.
                entrances = {
                    obj.metadata.controller_uid for k, obj in self._caches.made_for(host) if k in ENTRANCES
                }
                for outcome in (o for o in outcomes if o.refusal and o.route.metadata.uid not in entrances):
                    await self._report(outcome)
                raise
            if not failures:
                break
            # Half of a Route may be worse than none, so plan again without those.
            for route, refusal in failures:
                refused[route.metadata.uid] = self._refused[_version(route)] = refusal
        verdicts = [await self._report(outcome) for outcome in outcomes]
        return RETRY_SECONDS if secrets or refused or "Unknown" in verdicts else None

    async def _translate(
        self, host: str, routes: Sequence[Route], secrets: _Certificates, refused: dict[str, Refused]
    ) -> list[RouteOutcome]:
        around = translation.RouteSurroundings(
            self._caches.services_of(routes), secrets, refused, time.time()
        )
        work = partial(translation.translate, host, routes, self._caches.target or self._ingress, around)
        is_large = len(routes) > MANY_ROUTES or any(route.spec.tls for route in routes)
        return await self._aside.run(routes[0].metadata.namespace if routes else "", work, is_large=is_large)

    async def _carry_out(self, host: str, outcomes: Sequence[RouteOutcome]) -> list[tuple[Route, Refused]]:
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
            data = await self._client.request(
                "PATCH",
                cache.resource.path(*key),
                body=wanted,
                params={"force": "true", "fieldManager": names.FIELD_MANAGER},
                content_type=APPLY_PATCH,
                resource=cache.resource.plural,
            )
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

    async def _external_certificates(self, routes: Sequence[Route]) -> _Certificates:
        """They are read each time, and never kept."""
        found: _Certificates = {}
        asked = {
            (route.metadata.namespace, route.spec.tls.external.name) for route in routes if route.spec.tls
        }
        for namespace, name in (key for key in asked if key[1]):
            is_a_name = _NAME.fullmatch(name)
            secret = (
                await self._client.get(resources.SECRETS, namespace, name, _Secret) if is_a_name else None
            )
            found.setdefault(namespace, {})[name] = _pair_in(secret) if secret else None
        return found

    async def _report(self, outcome: RouteOutcome) -> str:
        """Returns the status of `Admitted`."""
        route, meta = outcome.route, outcome.route.metadata
        live: dict[str, list[Made]] = {}
        for obj in outcome.objects:
            if found := self._caches.made[obj["kind"]].get(meta.namespace, obj["metadata"]["name"]):
                live.setdefault(obj["kind"], []).append(found)
        entry = status.entry(outcome, live, time.time(), self._caches.listener_status(outcome.host))
        condition = entry.admitted
        if route.status.ingress == (entry,):
            return condition.status
        change = patches.merge_at_version(meta.resource_version, {"status": {"ingress": [entry]}})
        try:
            await self._caches.routes.patch(self._client, route, change, "status")
        except (Conflict, NotFound) as error:
            await self._caches.routes.reread(self._client, *key_of(route))
            raise Conflict(409, error.message) from None
        if condition.status != "Unknown" and condition != route.verdict.admitted:
            self._recorder.record(
                resources.ROUTES,
                meta,
                condition.reason or api.ADMITTED,
                condition.message or f"Serving {outcome.host}{route.spec.path}",
                warning=bool(condition.message),
                component=_COMPONENT,
            )
        return condition.status


def _version(route: Route) -> tuple[str, int]:
    return route.metadata.uid, route.metadata.generation


def _turned_down(what: str, cause: str) -> Refused:
    return Refused(
        RouteReason.NOT_ACCEPTED,
        f"the API server refused {what} ({cause}); check quotas, admission policies and rights",
    )


def _pair_in(secret: _Secret) -> RouteTls | None:
    if secret.type != "kubernetes.io/tls":
        return None
    texts = (
        base64.b64decode(secret.data.get(key, "")).decode(errors="replace") for key in ("tls.crt", "tls.key")
    )
    return RouteTls(certificate=next(texts), key=next(texts))
