"""The one translation from Routes to what an ingress controller reads. It fails closed.

The Routes of one host are translated together, since they compete for its paths and share one certificate.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from apis.meta import format_time
from apis.route import Route, RouteReason, RouteTls
from controller.routes import annotations, backends, certificates, claims, faults, gatewayapi, ingress
from controller.routes.backends import KnownService
from controller.routes.outcomes import Refused, RouteOutcome
from controller.routes.targets import IngressTarget, Target


@dataclass(frozen=True)
class RouteSurroundings:
    """What the Routes refer to, by namespace and then by name."""

    services: Mapping[str, Mapping[str, KnownService]] = field(default_factory=dict)
    secrets: Mapping[str, Mapping[str, RouteTls | None]] = field(default_factory=dict)
    """The certificate and key in each external certificate, or None if it is missing. Others are trusted."""
    refused: Mapping[str, Refused] = field(default_factory=dict)
    """By UID, the Routes whose objects the API server has turned down."""
    now: float = 0


def translate(
    host: str, routes: Sequence[Route], target: Target, around: RouteSurroundings
) -> list[RouteOutcome]:
    """One outcome for each Route that asks for `host`. Nothing of one that is refused leads to a pod."""
    judged = list(claims.judge(host, routes))
    holders = [route for route, refusal in judged if refusal is None]
    bypassed = claims.bypassed(judged)
    translator = _Host(host, target, around)
    # The oldest certificate that can be served is the host's, so those Routes go first.
    holders.sort(
        key=lambda r: (not certificates.is_stated(r), r.metadata.creation_timestamp, r.metadata.name)
    )
    won = [translator.outcome(route, bypassed.get(route.metadata.name)) for route in holders]
    translator.close_paths(won)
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
            faults.check(route, self._host)
            if bypasses:
                raise _bypass(bypasses)
            self._build(outcome)
        except Refused as refusal:
            return RouteOutcome(route, self._host, refusal=refusal)
        if refused := self._around.refused.get(route.metadata.uid):
            return RouteOutcome(route, self._host, refusal=refused)
        if self._supplier is None and certificates.is_stated(route):
            self._supplier = outcome
        return outcome

    def close_paths(self, outcomes: list[RouteOutcome]) -> None:
        """The requests of a Route that is not served must not fall to one with a shorter path."""
        served = [(each, entrance) for each in outcomes if (entrance := each.entrance)]
        for outcome in [each for each in outcomes if not each.entrance]:
            route = outcome.route
            shorter = [(each, entrance) for each, entrance in served if claims.covers(each.route, route)]
            entrances = [entrance for _, entrance in shorter if entrance["kind"] != "TLSRoute"]
            if route.metadata.uid in self._around.refused or not faults.is_plain_path(route.spec.path):
                for each, _ in shorter:
                    each.warnings.append(
                        f"it also gets the requests of Route/{route.metadata.name}; fix that"
                    )
            elif entrances and isinstance(self._target, IngressTarget):
                ingress.close_path(outcome, self._target, entrances)
            elif entrances:
                gatewayapi.close_path(outcome, entrances)

    def _build(self, outcome: RouteOutcome) -> None:
        route = outcome.route
        destinations = backends.resolve(outcome, self._around.services.get(route.metadata.namespace, {}))
        if route.spec.tls and certificates.is_stated(route):
            self._certify(outcome, route.spec.tls)
        supplier = self._supplier or outcome
        if isinstance(self._target, IngressTarget):
            ingress.build(outcome, self._target, destinations, _secret_of(supplier))
        else:
            gatewayapi.build(outcome, self._target, destinations, _secret_of(supplier), supplier)
        outcome.warnings += annotations.lost_tuning(route)

    def _certify(self, outcome: RouteOutcome, tls: RouteTls) -> None:
        name, secrets = tls.external.name, self._around.secrets.get(outcome.route.metadata.namespace, {})
        if name:
            pair = certificates.external(name, secrets[name]) if name in secrets else None
        else:
            pair = certificates.key_pair(tls)
        if name and tls.ca.strip():
            outcome.warnings.append(f"spec.tls.caCertificate is not used; add it to tls.crt of Secret/{name}")
        if self._supplier:
            first = self._supplier.route
            if certificates.source_of(first) != certificates.source_of(outcome.route):
                outcome.warnings.append(
                    f"the host has the certificate of Route/{first.metadata.name}; give both the same"
                )
            return
        if pair and not pair.covers(self._host):
            outcome.warnings.append(f"the certificate does not name {self._host}; have one issued that does")
        if pair and pair.expires_at < self._around.now:
            outcome.warnings.append(f"the certificate expired at {format_time(pair.expires_at)}; renew it")
        if pair and not name:
            outcome.add("v1", "Secret", "tls", type="kubernetes.io/tls", data=pair.secret_data())


def _bypass(guarded: Route) -> Refused:
    return Refused(
        RouteReason.BYPASS,
        f"it would let anyone reach {guarded.spec.path or '/'}, which Route/{guarded.metadata.name} "
        "limits to an allow-list; enforce that elsewhere and remove the annotation, or delete that Route",
    )


def _secret_of(supplier: RouteOutcome) -> str:
    tls = supplier.route.spec.tls
    return (
        (tls.external.name or supplier.name("tls")) if tls and certificates.is_stated(supplier.route) else ""
    )
