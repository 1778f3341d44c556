"""The rule of an HTTPRoute: the path, and what is done to requests and answers."""

import re

from apis.loose import Json
from apis.route import Header, RouteReason
from controller.routes import annotations, claims
from controller.routes.outcomes import Refused, RouteOutcome
from controller.routes.targets import GatewayTarget

MAX_HEADERS = 16
MAX_HEADER_LENGTH = 4096

# HAProxy's, such as %[ssl_c_der] or %{+Q}[req.hdr(host)].
_EXPRESSION = re.compile(r"%[\[{]")


def matches(outcome: RouteOutcome) -> Json:
    return {"matches": [{"path": {"type": "PathPrefix", "value": claims.prefix(outcome.route) or "/"}}]}


def redirect(outcome: RouteOutcome) -> Json:
    to_https = {"type": "RequestRedirect", "requestRedirect": {"scheme": "https", "statusCode": 302}}
    return matches(outcome) | {"filters": [to_https]}


def forward(outcome: RouteOutcome, target: GatewayTarget) -> Json:
    """The rule, but for its backends."""
    route, rule = outcome.route, matches(outcome)
    actions, filters = route.spec.http_headers.actions, []
    if request := _modifier(outcome, actions.request, []):
        filters.append({"type": "RequestHeaderModifier", "requestHeaderModifier": request})
    hsts = [{"name": "Strict-Transport-Security", "value": v} for v in [annotations.hsts(route)] if v]
    if response := _modifier(outcome, actions.response, hsts):
        if target.supports("HTTPRouteResponseHeaderModification"):
            filters.append({"type": "ResponseHeaderModifier", "responseHeaderModifier": response})
        else:
            outcome.warnings.append(f"{target} cannot change an answer's headers; set them in the app")
    if replacement := annotations.rewrite(route):
        if not target.supports("HTTPRoutePathRewrite"):
            raise Refused(
                RouteReason.UNSUPPORTED, f"{target} cannot rewrite paths; remove {annotations.REWRITE}"
            )
        path = {"type": "ReplacePrefixMatch", "replacePrefixMatch": replacement}
        filters.append({"type": "URLRewrite", "urlRewrite": {"path": path}})
    if timeout := annotations.timeout(route):
        if target.supports("HTTPRouteRequestTimeout"):
            rule["timeouts"] = {"request": timeout}
            effect = "now limits a whole request, not the silence in it; raise it for long downloads"
        else:
            effect = f"has no effect, since {target} has no timeouts; set one in its controller"
        outcome.warnings.append(f"{annotations.TIMEOUT} {effect}")
    return rule | ({"filters": filters} if filters else {})


def _modifier(outcome: RouteOutcome, headers: tuple[Header, ...], more: list[Json]) -> Json:
    to_set, to_remove = list(more), []
    for header in headers:
        value = header.action.set.value if header.action.set else ""
        if _EXPRESSION.search(value.replace("%%", "")):
            # Left alone, it would carry whatever the client sent to an app that trusts it.
            outcome.warnings.append(
                f"the header {header.name} is removed, since its value needs HAProxy; give a fixed one"
            )
            value = ""
        if value:
            to_set.append({"name": header.name, "value": value.replace("%%", "%")})
        else:
            to_remove.append(header.name)
    too_long = any(len(each["value"]) > MAX_HEADER_LENGTH for each in to_set)
    if too_long or max(len(to_set), len(to_remove)) > MAX_HEADERS:
        raise Refused(
            RouteReason.UNSUPPORTED,
            f"spec.httpHeaders: Gateway API sets or removes up to {MAX_HEADERS} headers, "
            f"of up to {MAX_HEADER_LENGTH} characters each; use fewer or shorter ones",
        )
    return {key: value for key, value in (("set", to_set), ("remove", to_remove)) if value}
