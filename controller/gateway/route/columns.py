"""The table of `oc get route`."""

import msgspec

from apis.loose import Json
from apis.route import Route, RouteSpec
from controller.gateway import tables


def _cells(stored: Json, _now: float) -> list[str]:
    route = msgspec.convert(stored, Route)
    spec = route.spec
    termination = "/".join(filter(None, (spec.tls.termination, spec.tls.insecure))) if spec.tls else ""
    port = str(spec.port.target_port) if spec.port else "<all>"
    return [_host(route), spec.path, _services(spec), port, termination, spec.wildcard_policy]


def _host(route: Route) -> str:
    if not route.status.ingress:
        return route.spec.host
    admitted = [entry.host for entry in route.status.ingress if entry.admitted.status == "True"]
    reasons = [entry.admitted.reason for entry in route.status.ingress if entry.admitted.status == "False"]
    if not admitted:
        return reasons[0] if reasons else "Pending"
    if reasons:
        return f"{admitted[0]} ... {len(reasons)} rejected"
    return admitted[0] + (f" ... {len(admitted) - 1} more" if len(admitted) > 1 else "")


def _services(spec: RouteSpec) -> str:
    total = sum(backend.weight for backend in spec.backends)
    if total and not spec.alternate_backends:
        return spec.to.name
    return ",".join(f"{each.name}({each.weight * 100 // total if total else 0}%)" for each in spec.backends)


LAYOUT = tables.Layout(
    ("Name", "Host/Port", "Path", "Services", "Port", "Termination", "Wildcard"), (), _cells
)
