"""The one translation from Routes to what an ingress controller reads. It fails closed.

The Routes of one host are translated together, since they compete for its paths and share one certificate.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from apis import routerules
from apis.route import Route, RouteReason, RouteTls
from controller.routes import annotations, backends, certificates, claims, gatewayapi, ingress
from controller.routes.backends import KnownService
from controller.routes.outcomes import Refused, RouteOutcome
from controller.routes.targets import IngressTarget, Target

MAX_PATH_LENGTH = 1024

_URL_PATH = re.compile(r"(?:[-A-Za-z0-9/._~!$&'()*+,;=:@]|%[0-9a-fA-F]{2})*")
_AMBIGUOUS_PATH = re.compile(r"//|/\.\.?(?:/|$)|%2[fF]")
_ADDRESS = re.compile(r"\d+(?:\.\d+){3}")


@dataclass(frozen=True)
class RouteSurroundings:
    """What the Routes refer to, by namespace and then by name."""

    services: Mapping[str, Mapping[str, KnownService]] = field(default_factory=dict)
    secrets: Mapping[str, Mapping[str, RouteTls | None]] = field(default_factory=dict)
    """The certificate and key in each external certificate, or None if it is missing. Others are trusted."""
    refused: Mapping[str, Refused] = field(default_factory=dict)
    """By UID, the Routes whose objects the API server has turned down."""


def translate(
    host: str, routes: Sequence[Route], target: Target, around: RouteSurroundings
) -> list[RouteOutcome]:
    """One outcome for each Route that asks for `host`. One that is refused has no objects."""
    judged = list(claims.judge(host, routes))
    holders = [route for route, refusal in judged if refusal is None]
    bypassed = claims.bypassed(judged)
    translator = _Host(host, target, around)
    # The oldest certificate that can be served is the host's, so those Routes go first.
    won = [
        translator.outcome(route, bypassed.get(route.metadata.name))
        for route in sorted(holders, key=lambda route: not _has_certificate(route))
    ]
    return won + [RouteOutcome(route, host, refusal=refusal) for route, refusal in judged if refusal]


class _Host:
    def __init__(self, host: str, target: Target, around: RouteSurroundings) -> None:
        self._host = host
        self._target = target
        self._around = around
        self._supplier: RouteOutcome | None = None

    def outcome(self, route: Route, bypasses: Route | None) -> RouteOutcome:
        outcome = RouteOutcome(route, self._host)
        try:
            _check(route, self._host, bypasses)
            self._build(outcome)
        except Refused as refusal:
            return RouteOutcome(route, self._host, refusal=refusal)
        if refused := self._around.refused.get(route.metadata.uid):
            return RouteOutcome(route, self._host, refusal=refused)
        if self._supplier is None and _has_certificate(route):
            self._supplier = outcome
        return outcome

    def _build(self, outcome: RouteOutcome) -> None:
        route = outcome.route
        destinations = backends.resolve(outcome, self._around.services.get(route.metadata.namespace, {}))
        if route.spec.tls and _has_certificate(route):
            self._certify(outcome, route.spec.tls)
        supplier = self._supplier or outcome
        if isinstance(self._target, IngressTarget):
            ingress.build(outcome, self._target, destinations, _secret_of(supplier))
        else:
            gatewayapi.build(outcome, self._target, destinations, _secret_of(supplier), supplier)
        outcome.warnings += annotations.lost_tuning(route)

    def _certify(self, outcome: RouteOutcome, tls: RouteTls) -> None:
        name, secrets = tls.external.name, self._around.secrets.get(outcome.route.metadata.namespace, {})
        if not name:
            pair = certificates.key_pair(tls)
        elif name not in secrets:
            pair = None
        elif stored := secrets[name]:
            pair = certificates.key_pair(stored, f"tls.crt of Secret/{name}", f"tls.key of Secret/{name}")
        else:
            raise Refused(
                RouteReason.INVALID, f"Secret/{name} is no kubernetes.io/tls Secret here; create it"
            )
        if self._supplier:
            first = self._supplier.route
            if _certificate_of(first) != _certificate_of(outcome.route):
                outcome.warnings.append(
                    f"the host has the certificate of Route/{first.metadata.name}; give both the same"
                )
            return
        if pair and not pair.covers(self._host):
            outcome.warnings.append(f"the certificate does not name {self._host}; have one issued that does")
        if pair and not name:
            outcome.add("v1", "Secret", "tls", type="kubernetes.io/tls", data=pair.secret_data())


def _check(route: Route, host: str, bypasses: Route | None) -> None:
    """What no target can serve. A Route that was written past the gateway has not been validated."""
    if fault := routerules.host_fault(host) or (_ADDRESS.fullmatch(host) and f"{host} is an address"):
        raise Refused(RouteReason.INVALID_HOST, f"the host {fault}; set spec.host to a DNS name")
    if errors := routerules.spec_errors(route):
        raise Refused(RouteReason.INVALID, str(errors[0]))
    if annotations.allow_list(route):
        raise Refused(RouteReason.ALLOW_LIST, annotations.allow_list_refusal(route))
    if bypasses:
        raise Refused(
            RouteReason.BYPASS,
            f"it would let anyone reach {bypasses.spec.path or '/'}, which Route/{bypasses.metadata.name} "
            "limits to an allow-list; enforce that elsewhere and remove the annotation, or delete that Route",
        )
    for where, path in (("spec.path", route.spec.path), (annotations.REWRITE, annotations.rewrite(route))):
        if len(path) > MAX_PATH_LENGTH or _AMBIGUOUS_PATH.search(path) or not _URL_PATH.fullmatch(path):
            raise Refused(
                RouteReason.UNSUPPORTED,
                f"{where} is no plain URL path of up to {MAX_PATH_LENGTH} characters; "
                "percent-encode other characters, and remove any //, /./, /../ or %2F",
            )


def _certificate_of(route: Route) -> str:
    tls = route.spec.tls or RouteTls()
    return tls.external.name or tls.certificate.strip()


def _has_certificate(route: Route) -> bool:
    """A key alone counts, so that it is refused."""
    return bool(_certificate_of(route) or (route.spec.tls and route.spec.tls.key.strip()))


def _secret_of(supplier: RouteOutcome) -> str:
    tls = supplier.route.spec.tls
    return (tls.external.name or supplier.name("tls")) if tls and _has_certificate(supplier.route) else ""
