"""Judges who serves Routes, what they are translated for, and users' Routes. Pure."""

from collections.abc import Sequence, Set

from apis.loose import items, mapping, mappings
from apis.meta import Json, Object, parse_time
from apis.route import Route, RouteState
from controller.summary.routes import of_route
from rollkeeper.doctor.findings import Finding, Level, error, ok, some, warning
from rollkeeper.doctor.installation import Controller, condition_of

POLICY = "rollkeeper-routes"
PENDING_SECONDS = 120

_TURN_ON = "docs/routes.md#turn-routes-on"
_NOT_ADMITTED = "docs/routes.md#when-a-route-is-not-admitted"
_DEFAULT_CLASS = "ingressclass.kubernetes.io/is-default-class"
# Without one of the other kinds, only the Routes that need it are refused, and they say so.
_NEEDED = frozenset({"gatewayclasses", "gateways", "httproutes"})


def routers(leaders: Sequence[Controller]) -> Finding:
    """`leaders` are those that serve Routes."""
    if not leaders:
        # Not an error: turning Routes off leaves their CRD behind.
        return warning(
            "the Route API is installed, but no leading controller serves Routes, so none is admitted",
            f"set the chart's routes.enabled and routes.domain, or --route-domain ({_TURN_ON}); "
            "if you have turned Routes off for good, delete their CRD, which deletes every Route",
        )
    if len(leaders) > 1:
        return warning(
            f"several controllers serve Routes ({some(c.lease for c in leaders)}), so they conflict",
            "set --route-domain on one shard only; it serves the Routes of every namespace",
        )
    return ok(f"the controller of {leaders[0].lease} serves Routes under {leaders[0].scope.route_domain}")


def gateway(name: str, served: Set[str], found: Json | None) -> Finding:
    """`name` is `namespace/name`, and `served` has the resources of Gateway API that the cluster serves."""
    subject = f"the Gateway {name}"
    if missing := sorted(_NEEDED - served):
        return error(
            f"Routes are to attach to {subject}, but the cluster serves no {some(missing)}",
            f"install Gateway API's v1 CRDs, or clear routes.gateway to get Ingresses ({_TURN_ON})",
        )
    if found is None:
        return error(
            f"Routes are to attach to {subject}, which does not exist",
            f"create it, or correct routes.gateway ({_TURN_ON})",
        )
    if not mappings(mapping(found.get("spec")).get("listeners")):
        return error(f"{subject} has no listeners", f"give it one for HTTP and one for HTTPS ({_TURN_ON})")
    if (programmed := condition_of(found, "Programmed")).get("status") != "True":
        cause = programmed.get("message") or condition_of(found, "Accepted").get("message")
        return error(
            f"{subject} is not programmed: {cause or 'no controller has answered'}",
            "check that the controller of its GatewayClass runs, and read the Gateway's status",
        )
    return ok(f"Routes attach to {subject}, which is programmed")


def ingress_class(name: str, classes: Sequence[Object]) -> Finding:
    """Some ingress controllers need no IngressClass, so the lack of one is never an error."""
    existing = [each.metadata.name for each in classes]
    defaults = [c.metadata.name for c in classes if c.metadata.annotations.get(_DEFAULT_CLASS) == "true"]
    fix = (
        f"set routes.ingress.className to your ingress controller's class (found: {some(existing) or 'none'})"
    )
    if name and name not in existing:
        return warning(f"Routes become Ingresses of the class {name}, but there is no such IngressClass", fix)
    if name or defaults:
        return ok(f"Routes become Ingresses of the class {name or some(defaults)}")
    message = "Routes become Ingresses with no class, which only some ingress controllers serve"
    return Finding(Level.OK, message, f"if they get no traffic, {fix}")


def admission(policy: Json | None, binding: Json | None) -> Finding:
    spec = mapping(mapping(binding).get("spec"))
    if policy is None:
        fault = f"the ValidatingAdmissionPolicy {POLICY} is missing"
    elif binding is None:
        fault = f"the ValidatingAdmissionPolicyBinding {POLICY} is missing"
    elif spec.get("policyName") != POLICY or "Deny" not in items(spec.get("validationActions")):
        fault = f"the ValidatingAdmissionPolicyBinding {POLICY} does not enforce its policy"
    else:
        return ok(f"the admission policy {POLICY} guards hosts and certificates")
    return error(
        f"{fault}, so whoever may write a Route can choose any host and use any TLS Secret in its namespace",
        f"run `helm upgrade` with routes.enabled, from this version of Rollkeeper ({_TURN_ON})",
    )


def route(found: Route, now: float) -> Finding | None:
    report, meta = of_route(found), found.metadata
    since = parse_time(found.verdict.admitted.last_transition_time or meta.creation_timestamp)
    is_overdue = report.state is RouteState.PENDING and now > since + PENDING_SECONDS
    if report.state is not RouteState.REFUSED and not is_overdue:
        return None
    # Our messages end in their fix.
    cause, _, fix = report.message.rpartition("; ")
    if not cause:
        cause, fix = report.message, f"correct it with `kubectl edit route {meta.name} -n {meta.namespace}`"
    if not report.reason and is_overdue:
        fix = "see that a controller serves Routes, and read its log"
    reason = f" ({report.reason})" if report.state is RouteState.REFUSED else ""
    return warning(
        f"Route {meta.namespace}/{meta.name} is {report.state}{reason}: {cause}", f"{fix} ({_NOT_ADMITTED})"
    )
