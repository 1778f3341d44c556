"""The credentials and API objects that a new sandbox starts with."""

import secrets
import time
from collections.abc import Callable
from typing import Any

from apis import kubeyaml
from controller.gateway import groups
from controller.gateway.settings import GatewaySettings
from rollkeeper import assets
from rollkeeper.errors import UserError
from rollkeeper.sandbox import certificates, programs
from rollkeeper.sandbox.client import BlockingClient, RequestFailed
from rollkeeper.sandbox.state import (
    CONTROLLER_ACCOUNT,
    GATEWAY_ACCOUNT,
    ROUTE_DOMAIN,
    SYSTEM_NAMESPACE,
    Sandbox,
)

_ACCOUNTS = (CONTROLLER_ACCOUNT, GATEWAY_ACCOUNT)
_RBAC = "rbac.authorization.k8s.io"
_ONLY_THE_GATEWAYS = ("instantiate", "istag", "processedtemplates", "projectrequests")
# Before Kubernetes 1.30 there is only the beta.
_DISCOVERY = ",".join(
    f"application/json;g=apidiscovery.k8s.io;v={version};as=APIGroupDiscoveryList"
    for version in ("v2", "v2beta1")
)


def write_credentials(sandbox: Sandbox) -> None:
    certificates.write_all(sandbox.ca_file.parent)
    for name in ("admin", "webhook", *_ACCOUNTS):
        sandbox.secret(f"{name}.token").write_text(secrets.token_hex(24))
    for name in ("admin", *_ACCOUNTS):
        sandbox.write_kubeconfig(sandbox.kubeconfig_of(name), sandbox.token(name))
    groups = f"system:serviceaccounts,system:serviceaccounts:{SYSTEM_NAMESPACE}"
    rows = [f"{sandbox.token('admin')},admin,admin,system:masters"] + [
        f'{sandbox.token(name)},system:serviceaccount:{SYSTEM_NAMESPACE}:{name},{name},"{groups}"'
        for name in _ACCOUNTS
    ]
    sandbox.secret("tokens.csv").write_text("\n".join(rows) + "\n")


def install_manifests(client: BlockingClient) -> None:
    """Apply `deploy/crds`, `rbac` and `platform`, bind our accounts, and wait until the CRDs are served."""
    client.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": SYSTEM_NAMESPACE}})
    service = {"name": GATEWAY_ACCOUNT, "namespace": SYSTEM_NAMESPACE}
    loopback = {"type": "ExternalName", "externalName": "localhost"}
    client.apply({"apiVersion": "v1", "kind": "Service", "metadata": service, "spec": loopback})
    applied = [item for folder in ("crds", "rbac", "platform") for item in _apply_folder(client, folder)]
    definitions = [item for item in applied if item["kind"] == "CustomResourceDefinition"]
    for name in _ACCOUNTS:
        account = {"name": name, "namespace": SYSTEM_NAMESPACE}
        client.apply({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": account})
        client.apply(
            {
                "apiVersion": f"{_RBAC}/v1",
                "kind": "ClusterRoleBinding",
                "metadata": {"name": f"sandbox:{name}"},
                "roleRef": {"apiGroup": _RBAC, "kind": "ClusterRole", "name": name},
                "subjects": [{"kind": "ServiceAccount", **account}],
            }
        )
    for spec in (definition["spec"] for definition in definitions):
        for version in spec["versions"]:
            wait_for_object(client, f"/apis/{spec['group']}/{version['name']}/{spec['names']['plural']}")


def wait_for_gateway(client: BlockingClient) -> None:
    """Until the APIServices reach the gateway, and the discovery that `oc` reads has its resources."""
    domain = ROUTE_DOMAIN if _has_routes(client) else ""
    for group in groups.served(GatewaySettings(templates=True, projects=True, route_domain=domain)):
        wait_for_object(
            client,
            f"/apis/apiregistration.k8s.io/v1/apiservices/v1.{group.name}",
            lambda found: any(c.get("reason") == "Passed" for c in found["status"].get("conditions", ())),
        )
    wait_for_object(
        client,
        "/apis",
        lambda found: all(word in str(found) for word in _ONLY_THE_GATEWAYS) and "Stale" not in str(found),
        headers={"Accept": _DISCOVERY},
    )


def wait_for_object(
    client: BlockingClient,
    path: str,
    accept: Callable[[Any], bool] = lambda _: True,
    timeout_seconds: float = 120,
    headers: dict[str, str] | None = None,
) -> None:
    deadline = time.monotonic() + timeout_seconds
    while True:
        try:
            if accept(client.request("GET", path, headers=headers)):
                return
            problem = "it is not ready"
        except RequestFailed as error:
            problem = str(error)
        if time.monotonic() > deadline:
            raise UserError(f"gave up on {path} after {timeout_seconds:g} s: {problem}; see the sandbox logs")
        time.sleep(0.05)


def _has_routes(client: BlockingClient) -> bool:
    return programs.has_routes(client.request("GET", "/version")["gitVersion"])


def _apply_folder(client: BlockingClient, name: str) -> list[Any]:
    applied = []
    for file in sorted((assets.deploy_dir() / name).glob("*.y*ml")):
        if file.name.startswith("routes") and not _has_routes(client):
            continue
        try:
            applied += [client.apply(_labelled(item)) for item in kubeyaml.load_all(file.read_text()) if item]
        except (RequestFailed, kubeyaml.BadInput) as error:
            raise UserError(f"cannot apply {file}: {error}") from error
    return applied


def _labelled(obj: Any) -> Any:
    """As the chart does, so that the documented removal works here too."""
    labels = obj["metadata"].get("labels", {}) | {"app.kubernetes.io/name": "rollkeeper"}
    return obj | {"metadata": obj["metadata"] | {"labels": labels}}
