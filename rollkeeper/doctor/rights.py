"""Asks the API server whether a service account has the rights that the roles in `deploy/` list."""

import asyncio
import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import msgspec

from apis import kubeyaml
from apis.meta import Json
from controller.kube.client import Client
from controller.kube.resources import NOTIFIERS, RULES, SECRETS, Resource
from rollkeeper import assets
from rollkeeper.doctor.installation import Controller

REVIEWS = Resource("authorization.k8s.io", "v1", "subjectaccessreviews", "SubjectAccessReview")
REVIEWS_AT_ONCE = 16

_ROUTES_ROLE = "rollkeeper-controller-routes"
# Rules and Notifiers in its own namespace may reach those that it serves, and a Notifier has a Secret.
_AT_HOME = (RULES.plural, NOTIFIERS.plural, SECRETS.plural)


@dataclass(frozen=True)
class Right:
    verb: str
    group: str
    resource: str
    namespace: str = ""
    name: str = ""

    def __str__(self) -> str:
        return f"{self.verb} {self.resource}" + (f" in {self.namespace}" if self.namespace else "")


def of_controller(controller: Controller) -> Iterator[Right]:
    for role in _roles("rbac/controller.yaml"):
        for rule in role["rules"]:
            namespaces = controller.scope.namespaces or ("",)
            if "leases" in rule["resources"]:
                namespaces = (controller.namespace,)
            elif "namespaces" in rule["resources"]:
                namespaces = ("",) if controller.scope.shard_selector else ()
            elif controller.scope.namespaces and any(r.startswith(_AT_HOME) for r in rule["resources"]):
                namespaces = (*namespaces, controller.namespace)
            yield from _expand(rule, namespaces)
    if controller.scope.route_domain:
        [role] = (each for each in _roles("platform/routes.yaml") if each["metadata"]["name"] == _ROUTES_ROLE)
        for rule in role["rules"]:
            yield from _expand(rule, [""])


def of_tracking(controller: Controller) -> Iterator[Right]:
    """Those that `--track-config` adds."""
    for role in _roles("platform/track-config.yaml") if controller.scope.track_config else ():
        for rule in role["rules"]:
            yield from _expand(rule, controller.scope.namespaces or ("",))


def of_gateway(namespace: str) -> Iterator[Right]:
    for role in _roles("rbac/gateway.yaml"):
        for rule in role["rules"]:
            yield from _expand(rule, [namespace if role["kind"] == "Role" else ""])


async def missing(client: Client, namespace: str, account: str, rights: Iterable[Right]) -> list[Right]:
    groups = ["system:serviceaccounts", f"system:serviceaccounts:{namespace}", "system:authenticated"]

    async def allowed(right: Right) -> bool:
        resource, _, subresource = right.resource.partition("/")
        attributes = {**vars(right), "resource": resource, "subresource": subresource}
        user = f"system:serviceaccount:{namespace}:{account}"
        review = {"spec": {"user": user, "groups": groups, "resourceAttributes": attributes}}
        return bool(msgspec.json.decode(await client.create(REVIEWS, "", review))["status"].get("allowed"))

    denied, remaining = [], iter(rights)
    while batch := list(itertools.islice(remaining, REVIEWS_AT_ONCE)):
        verdicts = await asyncio.gather(*map(allowed, batch))
        denied += [right for right, verdict in zip(batch, verdicts, strict=True) if not verdict]
    return denied


def _roles(file: str) -> list[Json]:
    documents = kubeyaml.load_all((assets.deploy_dir() / file).read_text())
    return [document for document in documents if document and "rules" in document]


def _expand(rule: Json, namespaces: Iterable[str]) -> Iterator[Right]:
    parts = rule["verbs"], rule["apiGroups"], rule["resources"], namespaces, rule.get("resourceNames", [""])
    return itertools.starmap(Right, itertools.product(*parts))
