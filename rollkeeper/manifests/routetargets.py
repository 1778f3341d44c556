"""What `convert --routes` translates for, from its flags. With no cluster to ask, the rest is assumed."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from apis import podrules, routerules
from apis.loose import Json
from controller.routes import targets
from controller.routes.targets import GatewayTarget, Target

ASSUMED_GATEWAY = "default/gateway"
ASSUMED_HTTPS_ONLY = (
    "kubernetes.io/ingress.allow-http=false",
    "traefik.ingress.kubernetes.io/router.entrypoints=websecure",
)

_USUAL_LISTENERS = ("HTTP=http", "HTTPS=https")
_LISTENER = re.compile(r"(HTTP|HTTPS|TLS)=([^:]+)(?::([1-9][0-9]{0,4}))?")


@dataclass(frozen=True)
class OfflineTarget:
    target: Target
    domain: str = ""
    is_assumed: bool = False
    """Whether no flag gave the Gateway, or the annotations that shut plain HTTP."""


def ingress(
    domain: str = "", class_name: str = "", https_only: Sequence[str] = (), redirect: Sequence[str] = ()
) -> OfflineTarget:
    """Raises `ValueError`."""
    if class_name and not podrules.is_dns_subdomain(class_name):
        raise ValueError(f"--route-ingress-class: {class_name!r} is no class's name; correct it")
    is_assumed = not (https_only or redirect)
    target = targets.ingress_target(class_name, ASSUMED_HTTPS_ONLY if is_assumed else https_only, redirect)
    return OfflineTarget(target, _checked(domain), is_assumed)


def gateway(domain: str = "", name: str = "", listeners: Sequence[str] = ()) -> OfflineTarget:
    """A listener takes the place of the usual one for its protocol. Raises `ValueError`."""
    by_protocol = {each["protocol"]: each for each in map(_listener, (*_USUAL_LISTENERS, *listeners))}
    namespace, own_name = targets.parse_gateway(name or ASSUMED_GATEWAY)
    target = GatewayTarget(namespace, own_name, tuple(by_protocol.values()), takes_listener_sets=True)
    return OfflineTarget(target, _checked(domain), not name)


def _listener(value: str) -> Json:
    match = _LISTENER.fullmatch(value)
    if not (match and podrules.is_dns_subdomain(match[2]) and int(match[3] or 0) < 2**16):
        raise ValueError(
            f"--route-listener: {value!r} is not a listener; "
            "write PROTOCOL=NAME[:PORT] with HTTP, HTTPS or TLS, such as HTTPS=websecure:8443"
        )
    protocol, name, port = match.groups()
    listener = {"name": name, "protocol": protocol, "port": int(port or (80 if protocol == "HTTP" else 443))}
    return listener | ({"tls": {"mode": "Passthrough"}} if protocol == "TLS" else {})


def _checked(domain: str) -> str:
    if domain and (fault := routerules.host_fault(domain)):
        raise ValueError(f"--route-domain: {fault}; write it like apps.example.com")
    return domain
