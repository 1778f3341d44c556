"""A Route as an Ingress."""

import hashlib
from collections.abc import Mapping

from apis import route as api
from apis.loose import Json
from apis.route import RouteReason
from controller.routes import annotations, backends, claims
from controller.routes.backends import Destination
from controller.routes.outcomes import Refused, RouteOutcome
from controller.routes.targets import HTTPS_ONLY_FLAG, REDIRECT_FLAG, IngressTarget

API_VERSION = "networking.k8s.io/v1"
_ANY_PORT = 80
_USE_GATEWAY_API = "translate to Gateway API"


def build(outcome: RouteOutcome, target: IngressTarget, destinations: list[Destination], secret: str) -> None:
    """`secret` has the host's certificate, or is "" for the ingress controller's own."""
    route, spec = outcome.route, outcome.route.spec
    if spec.termination in (api.PASSTHROUGH, api.REENCRYPT):
        raise Refused(
            RouteReason.TLS, f"an Ingress cannot do {spec.termination}; {_USE_GATEWAY_API}, or use edge"
        )
    # Without these the app would get requests that it was promised never to see.
    for setting, is_set in (
        (annotations.REWRITE, bool(annotations.rewrite(route))),
        ("spec.httpHeaders.actions.request", bool(spec.http_headers.actions.request)),
    ):
        if is_set:
            raise Refused(
                RouteReason.UNSUPPORTED, f"an Ingress has no {setting}; {_USE_GATEWAY_API}, or remove it"
            )
    shutters = _shutters(outcome, target)
    for setting, is_lost in (
        (annotations.TIMEOUT, bool(annotations.timeout(route))),
        (annotations.HSTS, bool(annotations.hsts(route))),
        ("spec.httpHeaders.actions.response", bool(spec.http_headers.actions.response)),
    ):
        if is_lost:
            outcome.warnings.append(f"an Ingress has no {setting}; set it in your ingress controller")
    if not destinations:
        return
    chosen = max(backends.serving(destinations), key=lambda destination: destination.weight)
    if len(destinations) > 1:
        outcome.warnings.append(
            f"an Ingress has no weights, so Service/{chosen.service} gets every request; {_USE_GATEWAY_API}"
        )
    port: Json = {"number": chosen.port.port} if chosen.port.port else {"name": chosen.port.name}
    tls: list[Json] = (
        [{"hosts": [outcome.host]} | ({"secretName": secret} if secret else {})] if spec.tls else []
    )
    ingress = _add(outcome, target, chosen.service, port, tls)
    if shutters:
        ingress["metadata"]["annotations"] = dict(shutters)


def close_path(outcome: RouteOutcome, target: IngressTarget, shorter: list[Json]) -> None:
    """Send its requests to a Service with no pods, and so keep them from the `shorter` Ingresses."""
    nowhere = outcome.add("v1", "Service", spec={"clusterIP": "None", "ports": [{"port": _ANY_PORT}]})
    # A Route's name need not be fit for a Service.
    name = f"route-closed-{hashlib.sha256(outcome.name().encode()).hexdigest()[:10]}"
    nowhere["metadata"]["name"] = name
    tls: list[Json] = next((each["spec"]["tls"] for each in shorter if "tls" in each["spec"]), [])
    _add(outcome, target, name, {"number": _ANY_PORT}, tls)


def _add(outcome: RouteOutcome, target: IngressTarget, service: str, port: Json, tls: list[Json]) -> Json:
    path = {
        "path": claims.prefix(outcome.route) or "/",
        "pathType": "Prefix",
        "backend": {"service": {"name": service, "port": port}},
    }
    spec = {
        "ingressClassName": target.class_name,
        "rules": [{"host": outcome.host, "http": {"paths": [path]}}],
        "tls": tls,
    }
    return outcome.add(API_VERSION, "Ingress", spec={key: value for key, value in spec.items() if value})


def _shutters(outcome: RouteOutcome, target: IngressTarget) -> Mapping[str, str]:
    """The annotations that keep plain HTTP from the app. Either kind does that, so one may stand in."""
    policy = outcome.route.spec.insecure
    if policy == api.ALLOW:
        return {}
    if wanted := (target.redirect if policy == api.REDIRECT else target.https_only):
        return wanted
    flag = REDIRECT_FLAG if policy == api.REDIRECT else HTTPS_ONLY_FLAG
    if not (other := target.redirect or target.https_only):
        raise Refused(
            RouteReason.TLS,
            f"an Ingress would also serve plain HTTP; give your ingress controller's annotations in {flag}, "
            "or set spec.tls.insecureEdgeTerminationPolicy to Allow",
        )
    effect = "refused, not redirected" if policy == api.REDIRECT else "redirected, not refused"
    outcome.warnings.append(f"plain HTTP is {effect}; give your ingress controller's annotations in {flag}")
    return other
