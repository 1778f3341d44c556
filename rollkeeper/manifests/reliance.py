"""What a plain Kubernetes object expects OpenShift to do for it. Pure.

Any cluster stores these objects without complaint, and then nothing happens. `convert` and `apply` warn of
each, and `assess` reports the same.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum

from apis import podspec
from apis.loose import Json, items, mapping, mappings, text
from apis.podrules import quoted
from rollkeeper.manifests import kinds, uses
from triggers import lookup, shortnames


class Topic(StrEnum):
    """Scripts read these in the output of `assess`, so they never change."""

    INVALID = "invalid"
    PARAMETERS = "parameters"
    BUILD = "build"
    ROUTE = "route"
    INTERNAL_REGISTRY = "internal-registry"
    SHARED_STREAM = "shared-stream"
    IMAGE = "image"
    IMAGE_LOOKUP = "image-lookup"
    PULL_SECRET = "pull-secret"
    USER_ID = "user-id"
    FS_GROUP = "fs-group"
    SCC = "scc"
    VOLUME = "volume"
    SERVING_CERTIFICATE = "serving-certificate"
    CA_BUNDLE = "ca-bundle"
    OAUTH = "oauth"
    ROLE = "role"
    NETWORK = "network"
    CUSTOM_DEPLOYER = "custom-deployer"
    HOOK = "hook"
    SCHEDULING = "scheduling"
    SETTINGS = "settings"
    PLATFORM = "platform"


@dataclass(frozen=True)
class Reliance:
    topic: Topic
    cause: str
    fix: str

    def __str__(self) -> str:
        return f"{self.cause}; {self.fix}"


SERVICE_CA = "openshift-service-ca.crt"
POD_SECURITY_FIX = (
    "set what the pods need in securityContext, and label the namespace with a "
    "pod-security.kubernetes.io/enforce level that allows it"
)

_SERVICE_PREFIXES = ("service.beta.openshift.io", "service.alpha.openshift.io")
_TRUSTED_BUNDLE = "config.openshift.io/inject-trusted-cabundle"
_SERVICE_CA_FILE = "/secrets/kubernetes.io/serviceaccount/service-ca.crt"
_BUNDLE_FIX = "supply the certificates yourself, or with cert-manager's trust-manager"
_OAUTH_FIX = "register the application with your OIDC provider, and use a proxy such as oauth2-proxy"
_OAUTH_PROXY = re.compile(r"(?:openshift/|ose-|origin-)oauth-proxy\b")
_SCC_ROLE = "system:openshift:scc:"
# ClusterRoles that OpenShift ships, and neither Kubernetes nor Rollkeeper does.
_OPENSHIFT_ROLE = re.compile(
    r"cluster-(?:reader|status|debugger|monitoring-view)|monitoring-(?:edit|rules-edit|rules-view)|sudoer"
    r"|self-access-reviewer|storage-admin"
    r"|system:(?:openshift:.+|build-strategy-.+|image-(?:auditor|pruner|signer)|router|registry)"
)
_PLATFORM_NAMESPACE = re.compile(r"openshift-(ingress|host-network|dns|(?:user-workload-)?monitoring)")
_LOOKUP_REACH = (
    "resolves image names only in DeploymentConfigs and in what rollkeeper apply writes, "
    "never in pods or workloads that other tools make"
)
_LOOKUP_FIX = "give those the image's full name, or the annotation image.openshift.io/triggers"


def of(obj: Json) -> Iterator[Reliance]:
    """`obj` is in today's version, and need not be valid."""
    if kinds.config_of_revision(obj):
        return  # It repeats what its DeploymentConfig says, or once said.
    yield from _certificates(obj)
    yield from _oauth(obj)
    yield from _rights(obj)
    yield from _network_policy(obj)
    yield from _lookups(obj)


def serving_secret(obj: Json) -> str:
    """The Secret in which OpenShift keeps a Service's certificate, or ""."""
    written = (_annotations(obj).get(f"{prefix}/serving-cert-secret-name") for prefix in _SERVICE_PREFIXES)
    return next(filter(None, map(text, written)), "") if obj.get("kind") == "Service" else ""


def _annotations(obj: Json) -> Json:
    return mapping(mapping(obj.get("metadata")).get("annotations"))


def _words(pod: Json) -> Iterator[str]:
    """What the containers are told on their command lines and in their environment."""
    for container in podspec.containers_of(pod):
        yield from map(text, (*items(container.get("command")), *items(container.get("args"))))
        yield from (text(variable.get("value")) for variable in mappings(container.get("env")))


def _certificates(obj: Json) -> Iterator[Reliance]:
    if secret := serving_secret(obj):
        yield Reliance(
            Topic.SERVING_CERTIFICATE,
            f"only OpenShift issues the serving certificate in the Secret {quoted(secret)}, "
            "and pods that mount it cannot start without it",
            "issue it with a cert-manager Certificate or by hand, and remove the annotation "
            "serving-cert-secret-name",
        )
    marks = {**mapping(mapping(obj.get("metadata")).get("labels")), **_annotations(obj)}
    for key in (*(f"{prefix}/inject-cabundle" for prefix in _SERVICE_PREFIXES), _TRUSTED_BUNDLE):
        if text(marks.get(key)).lower() == "true":
            fix = _BUNDLE_FIX if obj.get("kind") == "ConfigMap" else "use cert-manager's CA injector"
            cause = f"only OpenShift injects the CA bundle that {key} asks for"
            yield Reliance(Topic.CA_BUNDLE, cause, f"{fix}, and remove that key")
    pod = uses.pod_of(obj)
    if any(use.key == ("ConfigMap", SERVICE_CA) for use in uses.settings(obj)):
        cause = f"uses the ConfigMap {SERVICE_CA}, which only OpenShift puts in each namespace"
        yield Reliance(Topic.CA_BUNDLE, cause, f"{_BUNDLE_FIX}, under another name")
    if any(_SERVICE_CA_FILE in word for word in _words(pod)):
        cause = "reads service-ca.crt, which only OpenShift mounts beside the service account's token"
        yield Reliance(Topic.CA_BUNDLE, cause, f"{_BUNDLE_FIX}, and mount them")


def _oauth(obj: Json) -> Iterator[Reliance]:
    if any(key.startswith("serviceaccounts.openshift.io/oauth-") for key in _annotations(obj)):
        yield Reliance(
            Topic.OAUTH,
            "its annotations serviceaccounts.openshift.io/oauth-* make it a client of OpenShift's OAuth "
            "server, which other clusters lack",
            f"{_OAUTH_FIX}, then remove them",
        )
    pod = uses.pod_of(obj)
    images = (text(container.get("image")) for container in podspec.containers_of(pod))
    if any(map(_OAUTH_PROXY.search, images)) or any(
        word.lstrip("-") == "provider=openshift" for word in _words(pod)
    ):
        yield Reliance(Topic.OAUTH, "its OAuth proxy logs users in through OpenShift", _OAUTH_FIX)


def _rights(obj: Json) -> Iterator[Reliance]:
    role = mapping(obj.get("roleRef")) if obj.get("kind") in kinds.BINDINGS else {}
    name = text(role.get("name")) if role.get("kind") == "ClusterRole" else ""
    rules = mappings(obj.get("rules")) if obj.get("kind") in kinds.ROLES else []
    required = text(_annotations(uses.pod_of(obj)).get("openshift.io/required-scc"))
    if name.startswith(_SCC_ROLE):
        cause = f"grants the SCC {quoted(name.removeprefix(_SCC_ROLE))}, and only OpenShift has SCCs"
        yield Reliance(Topic.SCC, cause, f"remove the binding, {POD_SECURITY_FIX}")
    elif _OPENSHIFT_ROLE.fullmatch(name):
        yield Reliance(
            Topic.ROLE,
            f"binds the ClusterRole {quoted(name)}, which only OpenShift ships",
            "bind a role of your own with the rights that are needed",
        )
    if any("securitycontextconstraints" in items(rule.get("resources")) for rule in rules):
        cause = "has a rule for securitycontextconstraints, and only OpenShift has SCCs"
        yield Reliance(Topic.SCC, cause, f"remove the rule, {POD_SECURITY_FIX}")
    if required:
        cause = f"its pods ask for the SCC {quoted(required)}, and only OpenShift has SCCs"
        yield Reliance(Topic.SCC, cause, f"remove openshift.io/required-scc, {POD_SECURITY_FIX}")


def _network_policy(obj: Json) -> Iterator[Reliance]:
    spec = mapping(obj.get("spec")) if obj.get("kind") == "NetworkPolicy" else {}
    admitted = _only_platform(mappings(spec.get("ingress")), "from")
    if admitted & {"ingress", "host-network"}:
        yield Reliance(
            Topic.NETWORK,
            "admits OpenShift's router and no other ingress controller, so requests from outside are dropped",
            "add your ingress controller's namespace to spec.ingress[].from",
        )
    if admitted & {"monitoring", "user-workload-monitoring"}:
        yield Reliance(
            Topic.NETWORK,
            "admits OpenShift's monitoring and no other, so scrapes are dropped",
            "add your Prometheus's namespace to spec.ingress[].from",
        )
    # A rule for another port does not let DNS through, so each rule is judged alone.
    egress = mappings(spec.get("egress"))
    to_dns = any("dns" in _only_platform([rule], "to") for rule in egress)
    if to_dns and not any(_reaches_dns(rule) for rule in egress):
        yield Reliance(
            Topic.NETWORK,
            "lets pods reach DNS only in the namespace openshift-dns, so no name resolves",
            "allow port 53 to your cluster's DNS, usually in kube-system",
        )


def _reaches_dns(rule: Json) -> bool:
    ports = [port.get("port") for port in mappings(rule.get("ports"))]
    peers = mappings(rule.get("to"))
    elsewhere = any("namespaceSelector" in peer and not _platform_parts(peer) for peer in peers)
    return (not ports or 53 in ports) and (not peers or elsewhere)


def _only_platform(rules: list[Json], direction: str) -> set[str]:
    """The parts of OpenShift that the rules name, unless they name anything else beyond the namespace."""
    parts: set[str] = set()
    for rule in rules:
        peers = mappings(rule.get(direction))
        outside = [_platform_parts(peer) for peer in peers if peer.keys() & {"namespaceSelector", "ipBlock"}]
        if not peers or not all(outside):
            return set()
        parts.update(*outside)
    return parts


def _platform_parts(peer: Json) -> set[str]:
    selector = mapping(peer.get("namespaceSelector"))
    terms = [(key, [value]) for key, value in mapping(selector.get("matchLabels")).items()]
    terms += [
        (text(term.get("key")), items(term.get("values")) or [""])
        for term in mappings(selector.get("matchExpressions"))
        if term.get("operator") in ("In", "Exists")
    ]
    parts: set[str] = set()
    for key, values in terms:
        if key == "network.openshift.io/policy-group":
            parts.update(map(text, values))
        elif key.startswith("policy-group.network.openshift.io/"):
            parts.add(key.partition("/")[2])
        elif all(named := [_PLATFORM_NAMESPACE.fullmatch(text(value)) for value in values]):
            parts.update(match[1] for match in named if match)
    return parts


def _lookups(obj: Json) -> Iterator[Reliance]:
    if kinds.is_stream(obj) and lookup.is_local(obj):
        yield Reliance(Topic.IMAGE_LOOKUP, f"here lookupPolicy.local {_LOOKUP_REACH}", _LOOKUP_FIX)
    is_annotated = shortnames.ANNOTATION in _annotations(obj) or shortnames.ANNOTATION in _annotations(
        uses.pod_of(obj)
    )
    # On a DeploymentConfig it works whichever tool writes that.
    if is_annotated and not kinds.is_config(obj):
        yield Reliance(Topic.IMAGE_LOOKUP, f"here the annotation resolve-names {_LOOKUP_REACH}", _LOOKUP_FIX)
