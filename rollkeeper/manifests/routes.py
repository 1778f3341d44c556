"""`convert --routes ingress` and `gateway`: the controller's translation in place of each Route. Pure."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator

from apis import names, routerules
from apis import route as api
from apis.loose import Json, without_nulls
from apis.route import Route, RouteReason
from controller.routes import annotations, faults, translation
from controller.routes.backends import KnownService, ServicePort, ServicePorts
from controller.routes.outcomes import Refused, RouteOutcome
from controller.routes.targets import HTTPS_ONLY_FLAG, REDIRECT_FLAG, GatewayTarget, IngressTarget
from rollkeeper.errors import STOPPED_BY_STRICT, UserError
from rollkeeper.manifests import kinds, routeinputs, uses
from rollkeeper.manifests.convert import refusal
from rollkeeper.manifests.routetargets import ASSUMED_HTTPS_ONLY, OfflineTarget

HEADING = "these Routes cannot be translated; fix each, or pass --accept-losses to leave them out:"

# An Ingress is stricter about a port's name than a Service is.
_PORT_NAME = re.compile(r"(?=.{1,15}$)(?=.*[a-z])[a-z0-9]+(?:-[a-z0-9]+)*")
_GIVE_NAMESPACE = "pass -n, or set metadata.namespace"


def translate(
    objects: list[Json],
    offline: OfflineTarget,
    *,
    namespace: str = "",
    accept_losses: bool = False,
    strict: bool = False,
    warn: Callable[[str], None],
) -> list[Json]:
    """`objects` are converted and valid, and are not changed. Raises `UserError` with every problem."""
    run = _Translation(objects, offline, namespace)
    refused = [(_label(objects[at]), cause) for at, causes in sorted(run.causes.items()) for cause in causes]
    if refused and not accept_losses:
        raise UserError("\n  ".join([HEADING, *(f"{label}: {cause}" for label, cause in refused)]))
    if clashes := list(run.clashes()):
        raise refusal(clashes)
    warnings = [f"{label}: left out: {cause}" for label, cause in refused]
    warnings += [
        f"{_label(objects[at])}: {each}" for at, done in run.served.items() for each in done.warnings
    ]
    warnings += _general_warnings(list(run.served.values()), offline)
    for message in warnings:
        warn(message)
    if strict and warnings:
        raise UserError(STOPPED_BY_STRICT)
    return [
        each for at, obj in enumerate(objects) for each in (run.made(at) if kinds.is_route(obj) else [obj])
    ]


def foretell(objects: list[Json]) -> Iterator[str]:
    """Warnings for the kept Routes that no cluster will serve."""
    for obj in filter(kinds.is_route, objects):
        if fault := faults.of(routerules.read(obj)):
            yield f"{_label(obj)}: it will not be served: {fault}"


class _Translation:
    """A Route is known by its position in the input."""

    def __init__(self, objects: list[Json], offline: OfflineTarget, namespace: str) -> None:
        self._objects = objects
        self._offline = offline
        self._namespace = namespace
        self._placed: dict[str, list[Json]] = defaultdict(list)
        self.causes: dict[int, list[str]] = defaultdict(list)
        self._outcomes: dict[int, RouteOutcome] = {}
        self.served: dict[int, RouteOutcome] = {}
        by_host: dict[str, list[Route]] = defaultdict(list)
        for at, obj in enumerate(objects):
            self._placed[uses.namespace_of(obj) or namespace].append(obj)
            if kinds.is_route(obj):
                route = routeinputs.claim(obj, at, namespace)
                # One whose host is unknown is still translated, to find its other faults.
                is_lost = any(self._unaddressed(route))
                by_host[f"route-{at}.invalid" if is_lost else api.host_of(route, offline.domain)].append(
                    route
                )
        for host, routes in by_host.items():
            self._translate(host, routes)

    def made(self, at: int) -> list[Json]:
        metadata = self._objects[at]["metadata"]
        inherited = {key: metadata[key] for key in ("namespace", "labels") if metadata.get(key)}
        objects = self._outcomes[at].objects
        # Copied, since YAML would write a shared part as an alias.
        return [without_nulls(obj | {"metadata": obj["metadata"] | inherited}) for obj in objects]

    def clashes(self) -> Iterator[str]:
        taken: dict[str, list[tuple[str, str]]] = defaultdict(list)
        for obj in self._objects:
            taken[kinds.label(obj)].append((uses.namespace_of(obj) or self._namespace, "is in the input"))
        for at, outcome in self._outcomes.items():
            home, source = outcome.route.metadata.namespace, _label(self._objects[at])
            for label in map(kinds.label, outcome.objects):
                for place, origin in taken[label]:
                    if not (home and place) or home == place:
                        yield f"{source}: becomes {label}, which {origin} too; rename or drop one"
                taken[label].append((home, f"comes from {source}"))

    def _unaddressed(self, route: Route) -> Iterator[str]:
        if not route.metadata.name:
            yield "has no name to give to its objects; set metadata.name"
        if not (route.spec.host or self._offline.domain):
            yield "has no host; pass --route-domain, or set spec.host"
        if not (route.spec.host or route.spec.subdomain or route.metadata.namespace):
            yield f"its host is made from its namespace, and it has none; {_GIVE_NAMESPACE}"

    def _translate(self, host: str, routes: list[Route]) -> None:
        services: dict[str, dict[str, KnownService]] = defaultdict(dict)
        presumed: dict[tuple[str, str], list[ServicePort]] = defaultdict(list)
        # Those that only the input rules out still hold their paths, and supply no certificate.
        ruled_out: dict[str, Refused] = {}
        for route in routes:
            home, known = route.metadata.namespace, self._services(route)
            services[home] |= known
            causes = [*self._unaddressed(route), *self._nameless_backends(route)]
            for gap in routeinputs.gaps(route, known):
                if gap.service not in known and (port := self._port_by_name(route)):
                    presumed[home, gap.service].append(port)
                else:
                    causes.append(gap.message)
            if causes:
                self.causes[int(route.metadata.uid)] = causes
                ruled_out[route.metadata.uid] = Refused(RouteReason.UNSUPPORTED, causes[0])
        for (home, name), ports in presumed.items():
            services[home][name] = KnownService(ServicePorts(ports=tuple(ports)))
        around = translation.RouteSurroundings(services, refused=ruled_out)
        for outcome in translation.translate(host, routes, self._offline.target, around):
            uid = outcome.route.metadata.uid
            self._outcomes[int(uid)] = outcome
            if outcome.refusal is None:
                self.served[int(uid)] = outcome
            elif outcome.refusal is not ruled_out.get(uid):
                self.causes[int(uid)].insert(0, str(outcome.refusal))

    def _services(self, route: Route) -> dict[str, KnownService]:
        """An object that names no namespace may be applied to any."""
        home, wanted = route.metadata.namespace, routeinputs.backend_names(route)
        places = ("", home) if home else sorted(self._placed, reverse=True)
        beside = [obj for place in places for obj in self._placed.get(place, ())]
        return {
            uses.name_of(obj): routeinputs.known_service(obj, beside)
            for obj in beside
            if (obj["apiVersion"], obj["kind"]) == ("v1", "Service") and uses.name_of(obj) in wanted
        }

    def _port_by_name(self, route: Route) -> ServicePort | None:
        """An Ingress can name a port without knowing its Service."""
        name = str(route.spec.port.target_port) if route.spec.port else ""
        is_usable = isinstance(self._offline.target, IngressTarget) and _PORT_NAME.fullmatch(name)
        return ServicePort(name=name) if is_usable else None

    def _nameless_backends(self, route: Route) -> Iterator[str]:
        is_named = route.metadata.namespace or route.metadata.annotations.get(names.BACKEND_HOSTNAME)
        is_verified = (
            isinstance(self._offline.target, GatewayTarget) and route.spec.termination == api.REENCRYPT
        )
        if is_verified and not is_named:
            yield f"reencrypt checks for SERVICE.NAMESPACE.svc, and it has no namespace; {_GIVE_NAMESPACE}"


def _general_warnings(served: list[RouteOutcome], offline: OfflineTarget) -> Iterator[str]:
    """Each holds for many Routes, and is said once."""
    made, target = [obj for outcome in served for obj in outcome.objects], offline.target
    if offline.is_assumed and made and isinstance(target, GatewayTarget):
        yield f"Routes are attached to {target}; name yours with --route-gateway NAMESPACE/NAME"
    elif offline.is_assumed and any("annotations" in obj["metadata"] for obj in made):
        yield (
            f"plain HTTP is shut with {' and '.join(ASSUMED_HTTPS_ONLY)}, and an ingress controller that "
            f"ignores both would serve it; give those of yours in {HTTPS_ONLY_FLAG} and {REDIRECT_FLAG}"
        )
    if any(obj["kind"] == "ListenerSet" for obj in made):
        yield (
            "a host with its own certificate or with passthrough gets a ListenerSet; "
            f"{target} must allow them in spec.allowedListeners, and its controller must support them"
        )
    no_cookies = f"{annotations.PREFIX}disable_cookies"
    if any(each.route.metadata.annotations.get(no_cookies, "").lower() != "true" for each in served):
        yield (
            "a Route keeps a client on one pod by default, and its translation does not; turn stickiness on "
            f"in your ingress controller, or annotate Routes that need none with {no_cookies}=true"
        )


def _label(obj: Json) -> str:
    return " in ".join(filter(None, (kinds.label(obj), uses.namespace_of(obj))))
