"""From a Route's `targetPort` to a Service's port.

OpenShift compares it with each endpoint's port: the Service port's name, or the number on the pod. It is
never the Service's own number, which is what both targets want. For `80 -> 8080` the Route says 8080.
"""

from collections.abc import Mapping, Set
from dataclasses import dataclass, field

from apis.meta import View
from apis.route import Route
from controller.routes.outcomes import RouteOutcome


class ServicePort(View, frozen=True):
    name: str = ""
    port: int = 0
    target_port: int | str = 0
    protocol: str = "TCP"


class ServicePorts(View, frozen=True):
    type: str = ""
    ports: tuple[ServicePort, ...] = ()


@dataclass(frozen=True)
class KnownService:
    spec: ServicePorts
    pod_ports: Mapping[str, Set[int]] = field(default_factory=dict)
    """By the Service port's name. Only the pods know the number behind a named `targetPort`."""
    is_ready: bool = True
    """Whether any pod can take a request."""


@dataclass(frozen=True)
class Destination:
    service: str
    port: ServicePort
    weight: int
    is_ready: bool


def resolve(outcome: RouteOutcome, services: Mapping[str, KnownService]) -> list[Destination]:
    """The backends that have a weight and a port. Those without a port are noted in `outcome`."""
    found: dict[str, Destination] = {}
    # Of two entries for one Service, the later counts.
    weights = {backend.name: backend.weight for backend in outcome.route.spec.backends}
    for name in (name for name, weight in weights.items() if weight):
        service = services.get(name)
        ports = _ports(outcome.route, service) if service else []
        if not (service and ports):
            outcome.unreachable.append(_why_not(outcome.route, name, service))
            continue
        if len(ports) > 1 and not outcome.route.spec.port:
            outcome.warnings.append(
                f"only port {ports[0].port} of Service/{name} gets requests; set spec.port.targetPort"
            )
        found[name] = Destination(name, ports[0], weights[name], service.is_ready)
    if not any(weights.values()):
        outcome.warnings.append("every backend has weight 0, so none gets a request; raise a weight")
    return list(found.values())


def serving(destinations: list[Destination]) -> list[Destination]:
    """As on OpenShift, the others take the share of a Service that has no pod."""
    return [each for each in destinations if each.is_ready] or destinations


def _ports(route: Route, service: KnownService) -> list[ServicePort]:
    # It has no endpoints on OpenShift, and here it would let a tenant send the ingress anywhere.
    if service.spec.type == "ExternalName":
        return []
    wanted = str(route.spec.port.target_port) if route.spec.port else ""

    def answers_to(port: ServicePort) -> set[str]:
        numbers = {port.target_port or port.port} if isinstance(port.target_port, int) else set()
        return {"", port.name, *map(str, service.pod_ports.get(port.name, set()) | numbers)}

    return [port for port in service.spec.ports if port.protocol == "TCP" and wanted in answers_to(port)]


def _why_not(route: Route, name: str, service: KnownService | None) -> str:
    if service is None:
        return f"Service/{name} does not exist; create it, or name another"
    if service.spec.type == "ExternalName":
        return f"Service/{name} is an ExternalName, which a Route cannot reach; name one that has endpoints"
    if not route.spec.port:
        return f"Service/{name} has no TCP port; add one"
    return (
        f"Service/{name} has no port with the name or the targetPort {route.spec.port.target_port}; "
        "set spec.port.targetPort to a port's name, or to the number that the pods listen on"
    )
