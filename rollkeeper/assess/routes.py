"""What each Route needs after the move, judged by the controller's translation for both targets. Pure."""

import re
from collections import defaultdict
from collections.abc import Iterator
from os.path import dirname
from typing import Any

from msgspec.structs import replace

from apis import route as api
from apis.loose import Json, mapping, text
from apis.route import Route, RouteReason
from controller.routes import translation
from controller.routes.backends import KnownService
from controller.routes.outcomes import RouteOutcome
from controller.routes.targets import Target
from rollkeeper.assess.concerns import Concern, check, work
from rollkeeper.assess.inventory import Inventory, nearest
from rollkeeper.manifests import kinds, routeform, routeinputs, routetargets, uses
from rollkeeper.manifests.convert import Sighting
from rollkeeper.manifests.reliance import Topic

# The new cluster is unknown, so these stand for one that is fully set up.
_INGRESS = routetargets.ingress(https_only=["shut=true"], redirect=["redirect=true"]).target
_GATEWAY = routetargets.gateway().target
_DOMAIN = "new-domain.invalid"

_UNSET = re.compile(r"\$\{\{?\w+\}\}?")
_TURN_ON = "turn Routes on (docs/routes.md), or translate it with rollkeeper convert --routes"


def concerns(inventory: Inventory) -> dict[int, list[Concern]]:
    """By each valid Route's `id`."""
    rivals: dict[tuple[str, str], list[tuple[Sighting, Route]]] = defaultdict(list)
    for position, sighting in enumerate(inventory.sightings):
        if kinds.is_route(sighting.obj) and not sighting.problems:
            route = routeinputs.claim(_without_unset(sighting), position, "")
            # Another folder may be another environment, and another Template's `${HOST}` another host.
            place = sighting.file if _is_unset(route.spec.host) else dirname(sighting.file)
            rivals[place, _host_of(route)].append((sighting, route))
    return {
        id(sighting): list(_judge(sighting, route, [other for _, other in group], inventory))
        for group in rivals.values()
        for sighting, route in group
    }


def _judge(sighting: Sighting, route: Route, rivals: list[Route], inventory: Inventory) -> Iterator[Concern]:
    obj = sighting.obj
    services, gaps = _backends(sighting, route, inventory)
    for gap in gaps:
        yield (work if gap.is_certain else check)(Topic.ROUTE, obj, *_cause_and_fix(gap.message))

    by_ingress, by_gateway = (_outcome(route, rivals, services, target) for target in (_INGRESS, _GATEWAY))
    refusal = by_gateway.refusal
    has_unset_ca = sighting.unset and route.spec.tls and _is_unset(route.spec.tls.destination_ca)
    if refusal and not (has_unset_ca and "destinationCACertificate" in str(refusal)):
        if by_ingress.refusal or refusal.reason is not RouteReason.UNSUPPORTED:
            yield work(Topic.ROUTE, obj, *_cause_and_fix(_worded(str(refusal), route)))
            return
        yield check(Topic.ROUTE, obj, f"needs Ingress: {_cause_and_fix(str(refusal))[0]}", _TURN_ON)
    elif by_ingress.refusal:
        cause = f"needs Gateway API, since {_cause_and_fix(str(by_ingress.refusal))[0]}"
        fix = "turn Routes on with a Gateway (docs/routes.md), or run rollkeeper convert --routes gateway"
        yield check(Topic.ROUTE, obj, cause, fix)
    elif not any(gap.is_certain for gap in gaps):
        yield check(Topic.ROUTE, obj, "moves as it is once the new cluster serves Routes", _TURN_ON)
    for outcome in (by_ingress, by_gateway):
        yield from (check(Topic.ROUTE, obj, *_cause_and_fix(_worded(w, route))) for w in outcome.warnings)
    if host := text(obj["spec"].get("host")):
        fix = "point its DNS record at the new cluster's ingress; drop a host under the old cluster's domain"
        yield check(Topic.ROUTE, obj, f"has the custom host {host}", fix)


def _backends(
    sighting: Sighting, route: Route, inventory: Inventory
) -> tuple[dict[str, KnownService], list[routeinputs.Gap]]:
    services, ports = {}, [sighting.obj["spec"].get("port")]
    for name in routeinputs.backend_names(route):
        if found := inventory.find(sighting, "Service", name):
            behind = [
                each for each in inventory.beside(found, "workload") if uses.serves(found.obj, each.obj)
            ]
            workloads = [each.obj for each in nearest(behind, found)]
            services[name] = routeinputs.known_service(found.obj, workloads)
            ports.append(mapping(found.obj.get("spec")).get("ports"))
    if _is_unset(ports):
        return {}, []
    return services, list(routeinputs.gaps(route, services, has_every_service=inventory.live))


def _outcome(
    route: Route, rivals: list[Route], services: dict[str, KnownService], target: Target
) -> RouteOutcome:
    """A rival with the same name is another version of this Route, and one with no namespace shares its."""
    home = route.metadata.namespace or max(each.metadata.namespace for each in rivals) or "NAMESPACE"
    placed = {}
    for each in (*rivals, route):
        metadata = replace(each.metadata, namespace=each.metadata.namespace or home)
        placed[metadata.namespace, metadata.name] = replace(each, metadata=metadata, spec=_with_host(each))
    around = translation.RouteSurroundings({home: services})
    outcomes = translation.translate(_host_of(route), list(placed.values()), target, around)
    return next(outcome for outcome in outcomes if outcome.route.metadata.uid == route.metadata.uid)


def _with_host(route: Route) -> api.RouteSpec:
    return replace(route.spec, host=_host_of(route), subdomain="")


def _host_of(route: Route) -> str:
    placed = replace(route, metadata=replace(route.metadata, namespace=route.metadata.namespace or "ns"))
    return _UNSET.sub(_stand_in, api.host_of(placed, _DOMAIN))


def _worded(message: str, route: Route) -> str:
    """Without the stand-in for a host that is not known yet."""
    return message.replace(_host_of(route), route.spec.host or "its new host")


def _cause_and_fix(message: str) -> tuple[str, str]:
    cause, _, fix = message.partition("; ")
    return cause, fix


def _is_unset(value: object) -> bool:
    return _UNSET.search(str(value)) is not None


def _stand_in(reference: re.Match[str]) -> str:
    return "0x" + re.sub("[^a-z0-9]", "", reference[0].lower())[:20]


def _without_unset(sighting: Sighting) -> Json:
    """The Route, less the settings that wait for a Template's parameters. Names may stay as they are."""

    def settled(value: Any) -> Any:
        if isinstance(value, dict):
            return {k: settled(v) for k, v in value.items() if k not in waiting or not _is_unset(v)}
        return list(map(settled, value)) if isinstance(value, list) else value

    waiting = ("weight", "kind", "port", "wildcardPolicy", "httpHeaders", "insecureEdgeTerminationPolicy")
    spec = settled(sighting.obj["spec"])
    if _is_unset(path := spec.get("path")):
        spec["path"] = "/" + _UNSET.sub(_stand_in, path).lstrip("/")
    tls, own = routeform.tls_of({"spec": spec}), ("certificate", "key", "caCertificate")
    if _is_unset(tls.get("termination")):
        spec["tls"] = {"termination": api.EDGE}
    elif sighting.unset and _is_unset([tls.get(field) for field in own]):
        spec["tls"] = {field: value for field, value in tls.items() if field not in own}
    return {"metadata": sighting.obj["metadata"], "spec": spec}
