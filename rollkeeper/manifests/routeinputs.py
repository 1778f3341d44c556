"""What the controller would read from a cluster to translate a Route, taken from manifests. Pure."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from msgspec.structs import replace

from apis import routerules
from apis.loose import Json, mapping, mappings, text
from apis.route import Backend, Route
from controller.routes import backends
from controller.routes.backends import KnownService, ServicePort, ServicePorts
from controller.routes.outcomes import RouteOutcome
from rollkeeper.manifests import uses


class Gap(NamedTuple):
    """Why a backend has no port to send requests to."""

    service: str
    message: str
    is_certain: bool
    """Otherwise an object that is not in the input may close it."""


def claim(obj: Json, position: int, namespace: str) -> Route:
    """A valid Route, in `namespace` unless it names one. Of two with no age, the earlier is the older."""
    view = routerules.read(obj)
    metadata = replace(
        view.metadata,
        namespace=view.metadata.namespace or namespace,
        uid=str(position),
        resource_version="",
        creation_timestamp=f"{view.metadata.creation_timestamp or ''}{position:09}",
    )
    return replace(view, metadata=metadata)


def backend_names(route: Route) -> list[str]:
    """The Services that get requests."""
    return [name for name, weight in {b.name: b.weight for b in route.spec.backends}.items() if weight]


def known_service(service: Json, neighbours: Iterable[Json]) -> KnownService:
    """The workloads among `neighbours` give the number behind a named `targetPort`."""
    spec = mapping(service.get("spec"))
    ports = tuple(
        ServicePort(
            text(port.get("name")),
            port["port"],
            target if isinstance(target := port.get("targetPort") or 0, int | str) else 0,
            text(port.get("protocol")) or "TCP",
        )
        for port in mappings(spec.get("ports"))
        if isinstance(port.get("port"), int)
    )
    named = [port for port in ports if isinstance(port.target_port, str)]
    pods = [uses.pod_spec(obj) for obj in neighbours if named and uses.serves(service, obj)]
    offered = [
        port
        for pod in pods
        for container in mappings(pod.get("containers"))
        for port in mappings(container.get("ports"))
        if isinstance(port.get("containerPort"), int)
    ]
    pod_ports = {
        port.name: {each["containerPort"] for each in offered if each.get("name") == port.target_port}
        for port in named
        if any(pods)
    }
    return KnownService(ServicePorts(text(spec.get("type")), ports), pod_ports)


def gaps(
    route: Route, services: Mapping[str, KnownService], *, has_every_service: bool = False
) -> Iterator[Gap]:
    wanted = route.spec.port.target_port if route.spec.port else ""
    for name in backend_names(route):
        service = services.get(name)
        if service is None and not has_every_service:
            yield Gap(name, f"Service/{name} is not in the input, so its ports are unknown; add it", False)
            continue
        alone = replace(route.spec, to=Backend(name=name), alternate_backends=())
        probe = RouteOutcome(replace(route, spec=alone), "")
        if backends.resolve(probe, services):
            continue
        has_unknown_number = (
            service
            and not service.pod_ports
            and any(isinstance(port.target_port, str) for port in service.spec.ports)
        )
        if isinstance(wanted, int) and has_unknown_number:
            cause = f"no workload in the input tells which named targetPort of Service/{name} is {wanted}"
            yield Gap(name, f"{cause}; add the workload, or set spec.port.targetPort to a port's name", False)
        else:
            yield Gap(name, probe.unreachable[0], True)
