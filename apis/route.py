"""A Route, and what its status says."""

from enum import StrEnum

from apis.meta import Condition, Object, ObjectReference, View, find_condition

GROUP = "route.openshift.io"
API_VERSION = f"{GROUP}/v1"
KIND = "Route"
ROUTER_NAME = "rollkeeper"
ADMITTED = "Admitted"
HOLDS_HOST = "HoldsHost"
"""A second condition, on a Route that waits behind another of its own namespace."""
HOST_GENERATED = "openshift.io/host.generated"

EDGE, PASSTHROUGH, REENCRYPT = TERMINATIONS = ("edge", "passthrough", "reencrypt")
NONE, ALLOW, REDIRECT = INSECURE_POLICIES = ("None", "Allow", "Redirect")
DEFAULT_WEIGHT = 100


class RouteReason(StrEnum):
    """Why `Admitted` is False. The first four are OpenShift's."""

    HOST_CLAIMED = "HostAlreadyClaimed"
    INVALID_HOST = "InvalidHost"
    INVALID = "ExtendedValidationFailed"
    WILDCARD = "RouteNotAdmitted"
    ALLOW_LIST = "AllowListUnsupported"
    BYPASS = "BypassesAllowList"
    TLS = "TLSUnsupported"
    UNSUPPORTED = "Unsupported"
    NO_LISTENER = "NoListener"
    NOT_ACCEPTED = "NotAccepted"


class RouteState(StrEnum):
    ADMITTED = "admitted"
    WARNED = "warned"
    """Admitted, but the condition's message names something that is lost."""
    PENDING = "pending"
    REFUSED = "refused"


class Backend(View, frozen=True):
    kind: str = ""
    name: str = ""
    weight: int = DEFAULT_WEIGHT


class Port(View, frozen=True):
    target_port: int | str = ""


_TLS_NAMES = {
    "ca": "caCertificate",
    "destination_ca": "destinationCACertificate",
    "external": "externalCertificate",
    "insecure": "insecureEdgeTerminationPolicy",
}


class RouteTls(View, frozen=True, rename=_TLS_NAMES):
    termination: str = ""
    certificate: str = ""
    key: str = ""
    ca: str = ""
    destination_ca: str = ""
    external: ObjectReference = ObjectReference()
    insecure: str = ""

    def __repr__(self) -> str:
        """Without the key."""
        return f"RouteTls({self.termination!r})"


class HeaderValue(View, frozen=True):
    value: str = ""


class HeaderAction(View, frozen=True):
    type: str = ""
    set: HeaderValue | None = None


class Header(View, frozen=True):
    name: str = ""
    action: HeaderAction = HeaderAction()


class HeaderActions(View, frozen=True):
    request: tuple[Header, ...] = ()
    response: tuple[Header, ...] = ()


class Headers(View, frozen=True):
    actions: HeaderActions = HeaderActions()


class RouteSpec(View, frozen=True):
    host: str = ""
    subdomain: str = ""
    path: str = ""
    to: Backend = Backend()
    alternate_backends: tuple[Backend, ...] = ()
    port: Port | None = None
    tls: RouteTls | None = None
    wildcard_policy: str = ""
    http_headers: Headers = Headers()

    @property
    def backends(self) -> tuple[Backend, ...]:
        return self.to, *self.alternate_backends

    @property
    def termination(self) -> str:
        """ "" for plain HTTP."""
        return (self.tls.termination.lower() or EDGE) if self.tls else ""

    @property
    def insecure(self) -> str:
        """What becomes of a plain HTTP request."""
        return (self.tls.insecure or NONE) if self.tls else ALLOW


class RouteIngress(View, frozen=True):
    host: str = ""
    router_name: str = ""
    wildcard_policy: str = ""
    conditions: tuple[Condition, ...] = ()
    observed_generation: int = 0
    """OpenShift's routers write none."""

    @property
    def admitted(self) -> Condition:
        return find_condition(self.conditions, ADMITTED) or Condition()


class RouteStatus(View, frozen=True):
    ingress: tuple[RouteIngress, ...] = ()


class Route(Object, frozen=True):
    spec: RouteSpec = RouteSpec()
    status: RouteStatus = RouteStatus()

    @property
    def verdict(self) -> RouteIngress:
        """Rollkeeper's entry in the status, or else the first router's."""
        entries = sorted(self.status.ingress, key=lambda entry: entry.router_name != ROUTER_NAME)
        return entries[0] if entries else RouteIngress()

    @property
    def state(self) -> RouteState:
        verdict, condition = self.verdict, self.verdict.admitted
        is_of_this_spec = verdict.observed_generation in (0, self.metadata.generation)
        if not is_of_this_spec or self.spec.host not in ("", verdict.host):
            return RouteState.PENDING
        if condition.status == "True":
            return RouteState.WARNED if condition.message else RouteState.ADMITTED
        return RouteState.REFUSED if condition.status == "False" else RouteState.PENDING

    @property
    def url(self) -> str:
        """Where it answers once it is admitted; "" while it has no host."""
        host = self.spec.host or self.verdict.host
        return host and f"{'https' if self.spec.tls else 'http'}://{host}{self.spec.path}"


def generated_host(name: str, namespace: str, domain: str) -> str:
    return f"{name.replace('.', '-')}-{namespace}.{domain}"


def host_of(route: Route, domain: str) -> str:
    """One that was written past the gateway may have no `spec.host`, and still gets its host."""
    spec, meta = route.spec, route.metadata
    if spec.host:
        return spec.host
    return (
        f"{spec.subdomain}.{domain}" if spec.subdomain else generated_host(meta.name, meta.namespace, domain)
    )
