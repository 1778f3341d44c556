"""A Route as Gateway API objects.

Certificates belong to listeners, so a host with its own certificate gets its own listener. So does a
passthrough host, unless the Gateway has one for it. A listener with the exact host takes all of that host's
TLS connections, so every secure Route of the host attaches to it.
"""

from apis import names, routerules
from apis import route as api
from apis.loose import Json
from apis.route import RouteReason, RouteTls
from controller.routes import annotations, backends, certificates, httprules, targets
from controller.routes.backends import Destination
from controller.routes.outcomes import Refused, RouteOutcome
from controller.routes.targets import GATEWAY_API, GatewayTarget

API_VERSION = f"{GATEWAY_API}/v1"
# Older clusters and controllers have no v1 of it.
GRANT_VERSION = f"{GATEWAY_API}/v1beta1"


def build(
    outcome: RouteOutcome,
    target: GatewayTarget,
    destinations: list[Destination],
    secret: str,
    supplier: RouteOutcome,
) -> None:
    """`secret` has the host's own certificate, if it has one, and `supplier` is the Route that gave it."""
    spec, host = outcome.route.spec, outcome.host
    _require(target, "HTTPRoute", RouteReason.NO_LISTENER)
    if not target.listeners:
        raise Refused(
            RouteReason.NO_LISTENER, f"{target} does not exist; ask the cluster's operator to create it"
        )
    refs = [
        {"name": each.service, "port": each.port.port, "weight": each.weight}
        for each in backends.serving(destinations)
    ]
    if spec.termination == api.PASSTHROUGH:
        _pass_through(outcome, target, refs)
    else:
        if spec.tls and spec.termination == api.REENCRYPT:
            _verify_backends(outcome, target, destinations, spec.tls)
        parents = [_given_parent(target, host, "HTTP")] if spec.insecure == api.ALLOW else []
        if spec.tls and not secret:
            parents.append(_given_parent(target, host, "HTTPS"))
        elif spec.tls:
            if supplier is outcome:
                _present_certificate(outcome, target, secret)
            parents.append(_own_parent(target, supplier))
        # With no backend it answers 500, and so keeps its requests from a Route with a shorter path.
        rule = httprules.forward(outcome, target) | ({"backendRefs": refs} if refs else {})
        _attach(outcome, "HTTPRoute", "", parents, rule)
    if spec.insecure == api.REDIRECT and target.listener_for(host, "HTTP"):
        _attach(
            outcome,
            "HTTPRoute",
            "redirect",
            [_given_parent(target, host, "HTTP")],
            httprules.redirect(outcome),
        )
    elif spec.insecure == api.REDIRECT:
        outcome.warnings.append(f"plain HTTP is not redirected; {target} needs an HTTP listener for {host}")


def close_path(outcome: RouteOutcome, shorter: list[Json]) -> None:
    """A rule with no backend, on every listener where the `shorter` HTTPRoutes would get its requests."""
    parents = {str(parent): parent for each in shorter for parent in each["spec"]["parentRefs"]}
    _attach(outcome, "HTTPRoute", "", [parents[key] for key in sorted(parents)], httprules.matches(outcome))


def _attach(outcome: RouteOutcome, kind: str, purpose: str, parents: list[Json], rule: Json) -> None:
    spec = {"parentRefs": parents, "hostnames": [outcome.host], "rules": [rule]}
    outcome.add(API_VERSION, kind, purpose, spec=spec)


def _require(target: GatewayTarget, kind: str, reason: RouteReason) -> None:
    if kind not in target.kinds:
        raise Refused(reason, f"this cluster serves no {kind}; ask its operator for Gateway API 1.5's CRDs")
    if kind in ("TLSRoute", "BackendTLSPolicy") and not target.supports(kind):
        raise Refused(reason, f"the class of {target} does not support {kind}; use edge termination")


def _parent(target: GatewayTarget, listener: str) -> Json:
    return {"name": target.name, "namespace": target.namespace, "sectionName": listener}


def _given_parent(target: GatewayTarget, host: str, protocol: str) -> Json:
    if listener := target.listener_for(host, protocol):
        return _parent(target, listener["name"])
    other = ", or give the Route a certificate" if protocol == "HTTPS" else ""
    raise Refused(
        RouteReason.NO_LISTENER,
        f"{target} has no {protocol} listener for {host}; ask its operator, or change the host{other}",
    )


def _own_parent(target: GatewayTarget, supplier: RouteOutcome) -> Json:
    if target.takes_listener_sets:
        return {"kind": "ListenerSet", "name": supplier.name("listener")}
    return _parent(target, targets.listener_name(supplier.host))


def _pass_through(outcome: RouteOutcome, target: GatewayTarget, refs: list[Json]) -> None:
    _require(target, "TLSRoute", RouteReason.TLS)
    if not refs:
        return
    given, rival = (target.listener_for(outcome.host, protocol) for protocol in ("TLS", "HTTPS"))
    if given and not (
        rival and rival["port"] == given["port"] and targets.closeness(rival) > targets.closeness(given)
    ):
        parent = _parent(target, given["name"])
    else:
        _listen(outcome, target, "TLS", {"mode": "Passthrough"})
        parent = _own_parent(target, outcome)
    if annotations.timeout(outcome.route):
        outcome.warnings.append(f"{annotations.TIMEOUT} has no effect on passthrough; set one in the Gateway")
    _attach(outcome, "TLSRoute", "", [parent], {"backendRefs": refs})


def _present_certificate(outcome: RouteOutcome, target: GatewayTarget, secret: str) -> None:
    reference = {"group": "", "kind": "Secret", "name": secret}
    if not target.takes_listener_sets:
        _require(target, "ReferenceGrant", RouteReason.TLS)
        reader = {"group": GATEWAY_API, "kind": "Gateway", "namespace": target.namespace}
        outcome.add(GRANT_VERSION, "ReferenceGrant", "tls", spec={"from": [reader], "to": [reference]})
        reference = reference | {"namespace": outcome.route.metadata.namespace}
    _listen(outcome, target, "HTTPS", {"mode": "Terminate", "certificateRefs": [reference]})


def _listen(outcome: RouteOutcome, target: GatewayTarget, protocol: str, tls: Json) -> None:
    """A listener for the host, on the port of the operator's own for HTTPS."""
    host, name = outcome.host, targets.listener_name(outcome.host)
    secure = [each for each in target.given_listeners if each["protocol"] == "HTTPS"]
    model = target.listener_for(host, "HTTPS") or next(iter(secure), None)
    if model is None:
        raise Refused(RouteReason.NO_LISTENER, f"{target} has no HTTPS listener; ask its operator for one")
    if model.get("hostname") == host:
        raise Refused(
            RouteReason.TLS,
            f"{target} has its own certificate for {host}; use edge with no certificate, or another host",
        )
    listener = {"name": name, "hostname": host, "port": model["port"], "protocol": protocol, "tls": tls}
    if target.takes_listener_sets:
        parent = {"name": target.name, "namespace": target.namespace}
        outcome.add(
            API_VERSION, "ListenerSet", "listener", spec={"parentRef": parent, "listeners": [listener]}
        )
        return
    if sum(each["name"] != name for each in target.listeners) >= targets.MAX_LISTENERS:
        raise Refused(
            RouteReason.NO_LISTENER,
            f"{target} has {targets.MAX_LISTENERS} listeners, the most that it can, and this host needs its "
            "own; use edge with no certificate, or ask the operator to allow ListenerSets",
        )
    # A namespace that the operator keeps off the Gateway must not get on by bringing a certificate.
    allowed = model.get("allowedRoutes", {}).get("namespaces", {"from": "Same"})
    if not target.lets_in(namespace := outcome.route.metadata.namespace, allowed):
        raise Refused(
            RouteReason.NO_LISTENER,
            f"{target} takes no routes from the namespace {namespace}; ask its operator to allow them",
        )
    outcome.listener = listener | {"allowedRoutes": {"namespaces": allowed}}


def _verify_backends(
    outcome: RouteOutcome, target: GatewayTarget, destinations: list[Destination], tls: RouteTls
) -> None:
    _require(target, "BackendTLSPolicy", RouteReason.TLS)
    meta = outcome.route.metadata
    outcome.add("v1", "ConfigMap", "ca", data={"ca.crt": certificates.destination_ca(tls)})
    stated = meta.annotations.get(names.BACKEND_HOSTNAME, "")
    if stated and (fault := routerules.host_fault(stated)):
        raise Refused(RouteReason.INVALID, f"{names.BACKEND_HOSTNAME} {fault}; correct it")
    for each in destinations:
        hostname = stated or f"{each.service}.{meta.namespace}.svc"
        port = {"sectionName": each.port.name} if each.port.name else {}
        authority = {"group": "", "kind": "ConfigMap", "name": outcome.name("ca")}
        spec = {
            "targetRefs": [{"group": "", "kind": "Service", "name": each.service} | port],
            "validation": {"caCertificateRefs": [authority], "hostname": hostname},
        }
        outcome.add(API_VERSION, "BackendTLSPolicy", each.service, spec=spec)
        if not stated:
            outcome.warnings.append(
                f"the pods' certificate must name {hostname}, which OpenShift did not check; "
                f"put its name in the annotation {names.BACKEND_HOSTNAME}"
            )
