"""What Routes are translated for: an Ingress controller, or one Gateway."""

import hashlib
import re
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field

from apis import patches
from apis.loose import Json, mapping, text
from apis.selectors import selects

GATEWAY_API = "gateway.networking.k8s.io"
GATEWAY_KINDS = frozenset({"HTTPRoute", "TLSRoute", "BackendTLSPolicy", "ReferenceGrant", "ListenerSet"})
MAX_LISTENERS = 64
HTTPS_ONLY_FLAG, REDIRECT_FLAG = "--route-https-only-annotations", "--route-redirect-annotations"

_ANNOTATION = re.compile(r"((?:[-a-z0-9.]+/)?[-\w.]+)=(.*)", re.DOTALL | re.ASCII)
_GATEWAY = re.compile(r"([-a-z0-9]{1,63})/([-a-z0-9.]{1,253})")


@dataclass(frozen=True)
class IngressTarget:
    """An Ingress has no field that shuts plain HTTP, so that takes the controller's own annotations."""

    class_name: str = ""
    https_only: Mapping[str, str] = field(default_factory=dict)
    redirect: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class GatewayTarget:
    namespace: str
    name: str
    listeners: tuple[Json, ...] = ()
    """Its `spec.listeners`. There are none if it does not exist."""
    takes_listener_sets: bool = False
    """Otherwise a host's own listener goes into the Gateway itself."""
    kinds: Set[str] = GATEWAY_KINDS
    """Those that the cluster serves."""
    features: Set[str] = frozenset()
    """What its class says that it supports. A class that lists nothing is taken to support all."""
    namespace_labels: Callable[[str], Json] = lambda _: {}

    def __str__(self) -> str:
        return f"the Gateway {self.namespace}/{self.name}"

    def supports(self, feature: str) -> bool:
        return not self.features or feature in self.features

    @property
    def given_listeners(self) -> list[Json]:
        """Those that its operator wrote."""
        return [listener for listener in self.listeners if not is_ours(listener)]

    def lets_in(self, namespace: str, allowed: Json) -> bool:
        """`allowed` is a listener's `allowedRoutes.namespaces`."""
        if allowed.get("from") == "Selector":
            return "selector" in allowed and selects(allowed["selector"], self.namespace_labels(namespace))
        return allowed.get("from") == "All" or namespace == self.namespace

    def listener_for(self, host: str, protocol: str) -> Json | None:
        """The operator's listener that gets the host's requests: the one with the closest host name."""
        found = [
            listener
            for listener in self.given_listeners
            if listener.get("protocol") == protocol
            and _takes(text(listener.get("hostname")), host)
            and (protocol != "TLS" or mapping(listener.get("tls")).get("mode") == "Passthrough")
        ]
        return max(found, key=lambda each: (closeness(each), each.get("port") in (80, 443)), default=None)


Target = IngressTarget | GatewayTarget


def listener_name(host: str) -> str:
    return f"route-{hashlib.sha256(host.encode()).hexdigest()[:16]}"


def is_ours(listener: Json) -> bool:
    return listener.get("name") == listener_name(text(listener.get("hostname")))


def listener_patch(listeners: Sequence[Json], host: str, wanted: Json | None) -> Json | None:
    """The operation that gives a Gateway this listener for the host, or none. None if it is so already."""
    index = next((i for i, each in enumerate(listeners) if each["name"] == listener_name(host)), None)
    if index is None:
        return wanted and patches.add("/spec/listeners/-", wanted)
    path = f"/spec/listeners/{index}"
    if wanted is None:
        return patches.remove(path)
    return None if listeners[index] == wanted else {"op": "replace", "path": path, "value": wanted}


def closeness(listener: Json) -> int:
    return len(text(listener.get("hostname")).lstrip("*"))


def _takes(hostname: str, host: str) -> bool:
    return hostname in ("", host) or (hostname.startswith("*.") and host.endswith(hostname[1:]))


def parse_gateway(value: str) -> tuple[str, str]:
    """Raises `ValueError`."""
    if not (match := _GATEWAY.fullmatch(value)):
        raise ValueError(f"--route-gateway: {value!r} does not name a Gateway; write NAMESPACE/NAME")
    return match[1], match[2]


def ingress_target(class_name: str, https_only: Iterable[str], redirect: Iterable[str]) -> IngressTarget:
    """From the flags' values. Raises `ValueError`."""
    return IngressTarget(
        class_name, _annotations(HTTPS_ONLY_FLAG, https_only), _annotations(REDIRECT_FLAG, redirect)
    )


def _annotations(flag: str, parts: Iterable[str]) -> dict[str, str]:
    found = {}
    for part in parts:
        if not (match := _ANNOTATION.fullmatch(part)):
            raise ValueError(f"{flag}: {part!r} is not an annotation; write KEY=VALUE")
        found[match[1]] = match[2]
    return found
