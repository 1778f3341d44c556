"""Judges the CRDs, the controllers' Leases and the gateway's APIServices. Pure."""

import base64
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from cryptography import x509

from apis import names, route
from apis.meta import Json, format_time
from controller.gateway.registration import reaches_gateway
from controller.kube.leader import Scope
from rollkeeper.doctor.findings import Finding, error, ok, some, warning

CERTIFICATE_MARGIN_SECONDS = 7 * 86400
REINSTALL = "run `helm upgrade --install`, or apply deploy/install.yaml, from this version of Rollkeeper"
SERVE = (
    "start the controller that should, add each namespace to a controller's --namespaces, "
    "or label it to match a --shard-selector"
)


@dataclass(frozen=True)
class Controller:
    """The replicas that share one Lease."""

    namespace: str
    name: str
    scope: Scope
    leader: str
    """Empty if nobody renews the Lease."""
    served: frozenset[str] | None
    """Namespaces; None for all."""

    @property
    def lease(self) -> str:
        return f"{self.namespace}/{self.name}"

    def serves(self, namespace: str) -> bool:
        return bool(self.leader) and (self.served is None or namespace in self.served)


def definition(shipped: Json, installed: Json | None) -> Finding:
    name = shipped["metadata"]["name"]
    if installed is None:
        return error(f"the CRD {name} is not installed", REINSTALL)
    if installed["metadata"].get("deletionTimestamp"):
        return error(
            f"the CRD {name} is being deleted, with all its objects",
            f"wait until it is gone, then {REINSTALL}, and restore the objects",
        )
    if (established := condition_of(installed, "Established")).get("status") != "True":
        cause = established.get("message", "the API server has not accepted it yet")
        return error(f"the CRD {name} is not established: {cause}", f"see `kubectl describe crd {name}`")
    served = {version["name"]: version for version in installed["spec"]["versions"] if version["served"]}
    for version in shipped["spec"]["versions"]:
        if version["name"] not in served:
            return error(f"the CRD {name} does not serve version {version['name']}", REINSTALL)
        if missing := sorted(_fields_of(version) - _fields_of(served[version["name"]])):
            return error(f"the CRD {name} is out of date: it lacks {some(missing)}", REINSTALL)
    return ok(f"{name} serves {' and '.join(served)}")


def _fields_of(version: Json) -> set[str]:
    def walk(schema: Json, path: str) -> Iterator[str]:
        for name, inner in schema.get("items", schema).get("properties", {}).items():
            yield path + name
            yield from walk(inner, f"{path}{name}.")

    return set(walk(version["schema"]["openAPIV3Schema"], ""))


def leadership(controllers: Sequence[Controller], namespaces: Iterable[str]) -> Iterator[Finding]:
    """`namespaces` are those that hold DCs."""
    for controller in controllers:
        if controller.leader:
            yield ok(f"{controller.leader} holds the Lease {controller.lease}")
        else:
            yield warning(
                f"nobody renews the Lease {controller.lease}",
                "start its controller, or if that is gone for good, "
                f"run `kubectl delete lease {controller.name} -n {controller.namespace}`",
            )
    if not any(controller.leader for controller in controllers):
        yield error(
            "no controller leads, so nothing rolls out or scales",
            "read the events and logs of the rollkeeper-controller pods; "
            "a controller that runs with --no-leader-elect cannot be seen from here",
        )
        return
    leases = {name: [c.lease for c in controllers if c.serves(name)] for name in sorted(set(namespaces))}
    if unserved := [name for name, found in leases.items() if not found]:
        yield error(
            f"no controller serves the DeploymentConfigs in {some(unserved)}",
            SERVE,
        )
    if shared := [f"{name} ({' and '.join(found)})" for name, found in leases.items() if len(found) > 1]:
        yield error(
            f"several controllers serve {some(shared)}",
            "make their --namespaces and --shard-selector exclude each other",
        )


def unserved_streams(controllers: Sequence[Controller], namespaces: Iterable[str]) -> Iterator[Finding]:
    """`namespaces` are those that hold ImageStreams. With no leader at all, `leadership` has said enough."""
    unserved = [name for name in sorted(set(namespaces)) if not any(c.serves(name) for c in controllers)]
    if unserved and any(controller.leader for controller in controllers):
        yield warning(
            f"no controller serves the ImageStreams in {some(unserved)}, so no push moves their tags", SERVE
        )


def vanished(controller: Controller, namespaces: Iterable[str]) -> Finding:
    return warning(
        f"the controller of {controller.lease} is set to serve {some(namespaces)}, which does not exist",
        "take it out of the chart's `namespaces`, or of --namespaces; `helm upgrade` fails until you do",
    )


def gateway_service(api_service: Json | None) -> Json | None:
    """The Service behind an APIService, if our gateway put it there: it makes its ClusterRole the owner."""
    owners = (api_service or {}).get("metadata", {}).get("ownerReferences", ())
    ours = api_service and any(owner["kind"] == "ClusterRole" for owner in owners)
    return api_service["spec"].get("service") if api_service and ours else None


def foreign_server(api_services: Iterable[Json | None]) -> Finding:
    for found in filter(None, api_services):
        if (service := found["spec"].get("service")) and not gateway_service(found):
            return error(
                f"{found['metadata']['name']} is served by {service['namespace']}/{service['name']}, "
                "as on a real OpenShift",
                "uninstall Rollkeeper here: this cluster has DeploymentConfigs of its own",
            )
    return ok("no other server has OpenShift's API groups")


def no_gateway(name: str) -> Finding:
    loss, instead = {
        names.APPS_GROUP: (
            '`oc rollout latest` prints "rolled out" and starts nothing',
            "`rollkeeper rollout`",
        ),
        route.GROUP: (
            "`oc set route-backends` fails, and `oc expose` leaves spec.host empty",
            "`kubectl apply`",
        ),
    }.get(name.removeprefix("v1."), ("`oc tag` and `oc import-image` fail", "a stream's spec.tags"))
    return warning(
        f"the gateway does not serve {name}; kubectl works, but much of `oc` does not: {loss}",
        f"use {instead}, or turn the gateway on; if it is on, its log says why it has not registered",
    )


def gateway(name: str, api_service: Json | None, now: float) -> Finding:
    if api_service is None or not (service := gateway_service(api_service)):
        return no_gateway(name)
    logs = f"the rollkeeper-gateway pods in {service['namespace']}"
    try:
        bundle = x509.load_pem_x509_certificates(base64.b64decode(api_service["spec"].get("caBundle", "")))
    except ValueError:
        return error(f"{name} has no readable caBundle", f"restart {logs}, which write it")
    expires_at = max(certificate.not_valid_after_utc.timestamp() for certificate in bundle)
    renewal = f"read the logs of {logs}: they renew it if they may patch their CA Secret"
    if expires_at < now:
        return error(f"the certificate authority of {name} expired at {format_time(expires_at)}", renewal)
    if not reaches_gateway(api_service):
        cause = condition_of(api_service, "Available").get("message", "it has not been checked yet")
        return error(
            f"the API server does not reach the gateway for {name}: {cause}",
            f"check {logs}, their Service and any firewall; "
            f"`kubectl delete apiservice {name}` falls back to any plain CRD and loses no data",
        )
    if expires_at < now + CERTIFICATE_MARGIN_SECONDS:
        return warning(f"the certificate authority of {name} expires at {format_time(expires_at)}", renewal)
    return ok(f"{name} reaches the gateway; its authority is valid until {format_time(expires_at)}")


def registry(controller: Controller) -> Finding:
    subject, scope = f"the controller of {controller.lease}", controller.scope
    if not scope.registry:
        return warning(
            f"{subject} has no cluster registry, so only a stream's spec.tags bring images in",
            "set --registry HOST[/PREFIX], so that a push to NAMESPACE/STREAM:TAG below it moves that tag",
        )
    if not scope.webhooks:
        return warning(
            f"{subject} takes no webhooks, so a push to {scope.registry} waits for the next poll",
            "set --webhook-token-file, and point the registry's notifications at the controller",
        )
    return ok(f"{subject} follows {scope.registry} by webhooks and polling")


def condition_of(obj: Json, type_: str) -> Json:
    conditions = obj.get("status", {}).get("conditions") or ()
    return next((condition for condition in conditions if condition["type"] == type_), {})
