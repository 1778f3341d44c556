"""Brings one host in step with its Routes: read, translate, write, and report in each Route's status."""

import asyncio
import base64
import time
from collections.abc import Sequence
from functools import partial
from weakref import WeakValueDictionary

from cachetools import TTLCache

from apis import patches, podrules
from apis import route as api
from apis.route import Route, RouteTls
from controller.kube import resources
from controller.kube.aside import Aside
from controller.kube.converge import converge
from controller.kube.errors import ApiError, Conflict, NotFound
from controller.kube.store import Key, key_of
from controller.routes import status, translation
from controller.routes.caches import RouteCaches
from controller.routes.made import Made
from controller.routes.outcomes import ENTRANCES, Refused, RouteOutcome
from controller.routes.targets import IngressTarget
from controller.routes.writer import HostWriter
from controller.runtime import Runtime

RETRY_SECONDS = 15
"""For what wakes no host: a write that was turned down, someone else's Secret, and a listener's faults."""
MAX_REMEMBERED = 10_000
MANY_ROUTES = 20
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
        self._writer = HostWriter(runtime.writer, caches)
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
                failures = await self._writer.carry_out(host, outcomes)
            except ApiError:
                await self._report_withdrawn(host, outcomes)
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

    async def _external_certificates(self, routes: Sequence[Route]) -> _Certificates:
        """They are read each time, and never kept."""
        found: _Certificates = {}
        asked = {
            (route.metadata.namespace, route.spec.tls.external.name) for route in routes if route.spec.tls
        }
        for namespace, name in (key for key in asked if key[1]):
            is_a_name = podrules.is_dns_subdomain(name)
            secret = (
                await self._client.get(resources.SECRETS, namespace, name, _Secret) if is_a_name else None
            )
            found.setdefault(namespace, {})[name] = _pair_in(secret) if secret else None
        return found

    async def _report_withdrawn(self, host: str, outcomes: Sequence[RouteOutcome]) -> None:
        """Even if the host's other writes fail, what is out of service must not say that it is admitted."""
        owners = {
            obj.metadata.controller_uid for kind, obj in self._caches.made_for(host) if kind in ENTRANCES
        }
        for outcome in outcomes:
            if outcome.refusal and outcome.route.metadata.uid not in owners:
                await self._report(outcome)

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


def _pair_in(secret: _Secret) -> RouteTls | None:
    if secret.type != "kubernetes.io/tls":
        return None
    texts = (
        base64.b64decode(secret.data.get(key, "")).decode(errors="replace") for key in ("tls.crt", "tls.key")
    )
    return RouteTls(certificate=next(texts), key=next(texts))
