"""What keeps a Route from being served whatever the target. The gateway and `convert` warn of it early."""

import re

from apis import route as api
from apis import routerules
from apis.route import Route, RouteReason
from controller.routes import annotations, certificates, claims
from controller.routes.outcomes import Refused

MAX_PATH_LENGTH = 1024

_URL_PATH = re.compile(r"(?:[-A-Za-z0-9/._~!$&'()*+,;=:@]|%[0-9a-fA-F]{2})*")
_AMBIGUOUS_PATH = re.compile(r"//|/\.\.?(?:/|$)|%2[fF]")
_ADDRESS = re.compile(r"\d+(?:\.\d+){3}")


def of(route: Route) -> Refused | None:
    """For a Route by itself, which may have no host yet."""
    tls = route.spec.tls
    try:
        if claims.is_wildcard(route):
            raise Refused(RouteReason.WILDCARD, claims.WILDCARD)
        check(route, route.spec.host or "generated")
        if tls and certificates.is_stated(route) and not tls.external.name:
            certificates.key_pair(tls)
        if tls and route.spec.termination == api.REENCRYPT:
            certificates.destination_ca(tls)
    except Refused as refusal:
        return refusal
    return None


def check(route: Route, host: str) -> None:
    """All but the certificates. A Route that was written past the gateway has not been validated."""
    if fault := routerules.host_fault(host) or (_ADDRESS.fullmatch(host) and f"{host} is an address"):
        raise Refused(RouteReason.INVALID_HOST, f"the host {fault}; set spec.host to a DNS name")
    if errors := routerules.spec_errors(route):
        raise Refused(RouteReason.INVALID, str(errors[0]))
    if key := annotations.allow_list(route):
        raise Refused(
            RouteReason.ALLOW_LIST,
            f"neither Ingress nor Gateway API can enforce {key}; "
            "enforce the list in your ingress controller or firewall, then remove the annotation",
        )
    for where, path in (("spec.path", route.spec.path), (annotations.REWRITE, annotations.rewrite(route))):
        if not is_plain_path(path):
            raise Refused(
                RouteReason.UNSUPPORTED,
                f"{where} is no plain URL path of up to {MAX_PATH_LENGTH} characters; "
                "percent-encode other characters, and remove any //, /./, /../ or %2F",
            )


def is_plain_path(path: str) -> bool:
    is_in_bounds = path[:1] in ("", "/") and len(path) <= MAX_PATH_LENGTH
    return is_in_bounds and bool(_URL_PATH.fullmatch(path)) and not _AMBIGUOUS_PATH.search(path)
