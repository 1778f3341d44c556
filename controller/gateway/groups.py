"""The API groups that the gateway stands in for, and when the cluster's own must be left alone."""

from collections.abc import Set
from dataclasses import dataclass

from apis import names
from controller.gateway.settings import GatewaySettings
from controller.kube.resources import AUTHORIZATION_GROUP, PROJECTS, ROUTES, TEMPLATES


@dataclass(frozen=True)
class ApiGroup:
    name: str
    owner_role: str
    """The ClusterRole that owns its APIService. An optional group has its own, so that both go together."""
    has_crd: bool = True
    """Without one, Kubernetes makes no APIService and the gateway creates it."""
    only_resource: str = ""
    """If the CRDs serve anything else in the group, someone else has it."""


def served(settings: GatewaySettings) -> list[ApiGroup]:
    role = settings.owner_cluster_role
    groups = [ApiGroup(names.APPS_GROUP, role), ApiGroup(names.IMAGE_GROUP, role)]
    if settings.templates:
        groups.append(ApiGroup(TEMPLATES.group, f"{role}-templates", only_resource=TEMPLATES.plural))
    if settings.route_domain:
        groups.append(ApiGroup(ROUTES.group, f"{role}-routes", only_resource=ROUTES.plural))
    if settings.projects:
        groups += [
            ApiGroup(name, f"{role}-projects", False) for name in (AUTHORIZATION_GROUP, PROJECTS.group)
        ]
    return groups


def is_ours(group: ApiGroup, public: Set[str], direct: Set[str]) -> bool:
    """Whether the resources that CRDs serve as `v1` and as `direct` are just those of our own CRD."""
    plurals = {name.partition("/")[0] for name in direct}
    return group.has_crd and public == direct and plurals == {group.only_resource}
