"""Reads what `assess` needs from a cluster, which may be OpenShift. It never asks for a Secret."""

import asyncio
from dataclasses import dataclass, field

import msgspec

from apis import names
from apis.loose import Json, mapping, mappings, without_nulls
from apis.meta import Object, ObjectMeta
from controller.kube import resources
from controller.kube.client import Client
from controller.kube.errors import ApiError, NotFound
from controller.kube.resources import Resource
from rollkeeper.assess.concerns import Unread
from rollkeeper.errors import UserError
from rollkeeper.manifests import convert, exported, kinds, routeform, uses
from rollkeeper.manifests.convert import Sighting

_RBAC = "rbac.authorization.k8s.io"
_NETWORKING = "networking.k8s.io"
_LISTED = (
    resources.CONFIGS.public,
    resources.STREAMS.public,
    *(
        Resource("apps", "v1", f"{kind.lower()}s", kind)
        for kind in ("Deployment", "StatefulSet", "DaemonSet")
    ),
    Resource("batch", "v1", "cronjobs", "CronJob"),
    Resource("build.openshift.io", "v1", "buildconfigs", "BuildConfig"),
    resources.ROUTES.public,
    resources.TEMPLATES.public,
    resources.PODS,
    resources.SERVICES,
    resources.SERVICE_ACCOUNTS,
    resources.CONFIG_MAPS,
    Resource("", "v1", "persistentvolumeclaims", uses.CLAIM),
    Resource("autoscaling", "v1", "horizontalpodautoscalers", "HorizontalPodAutoscaler"),
    Resource(_NETWORKING, "v1", "ingresses", "Ingress"),
    Resource(_NETWORKING, "v1", "networkpolicies", "NetworkPolicy"),
    Resource(_RBAC, "v1", "roles", "Role"),
    Resource(_RBAC, "v1", "rolebindings", "RoleBinding"),
)
# The cluster puts these in every namespace.
_BUILT_IN = {
    *(("ConfigMap", name) for name in ("kube-root-ca.crt", "openshift-service-ca.crt")),
    *(("RoleBinding", f"system:{name}") for name in ("deployers", "image-builders", "image-pullers")),
}
_BUILT_IN_ACCOUNTS = ("default", "builder", names.DEPLOYER_ACCOUNT)
_AT_ONCE = 8


@dataclass
class ClusterContents:
    sightings: list[Sighting] = field(default_factory=list)
    pods: list[ObjectMeta] = field(default_factory=list)
    unread: list[Unread] = field(default_factory=list)
    skipped_namespaces: set[str] = field(default_factory=set)


async def read(client: Client, namespace: str) -> ClusterContents:
    """One namespace, or with "" each one that the user can see and that is not the cluster's own."""
    return await _Reader(client).read(namespace)


class _Reader:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._found = ClusterContents()
        self._turns = asyncio.Semaphore(_AT_ONCE)
        self._refused: dict[str, list[str]] = {}

    async def read(self, namespace: str) -> ClusterContents:
        answers = await asyncio.gather(*(self._list(resource, namespace) for resource in _LISTED))
        refused = [resource for resource, answer in zip(_LISTED, answers, strict=True) if answer is None]
        objects = [obj for answer in answers for obj in answer or ()]
        if refused and not namespace and (projects := await self._projects()):
            # On OpenShift most users may list nothing across the cluster, and everything in their projects.
            del self._refused[""]
            pairs = [(resource, project) for project in projects for resource in refused]
            answers = await asyncio.gather(*(self._list(*pair) for pair in pairs))
            objects += [obj for answer in answers for obj in answer or ()]
            cause = "you may not list across the cluster, so only your own projects were read"
            self._found.unread.append(Unread("other namespaces", f"{cause}; ask for a role that views all"))
        elif namespace and not objects and not refused:
            await self._check_exists(namespace)

        for obj in objects:
            if not namespace and uses.is_platform_namespace(place := uses.namespace_of(obj)):
                self._found.skipped_namespaces.add(place)
            elif obj["kind"] == resources.PODS.kind:
                self._found.pods.append(msgspec.convert(obj, Object).metadata)
            elif _is_the_users(obj):
                if kinds.is_route(obj):
                    routeform.drop_generated_host(obj, lambda _: None)
                is_ours = kinds.is_config(obj) or kinds.is_stream(obj) or kinds.is_route(obj)
                problems = tuple(map(str, convert.field_errors(obj))) if is_ours else ()
                self._found.sightings.append(Sighting(obj, problems=problems))
        for place, plurals in self._refused.items():
            cause = "you may not list them; ask for that right, or run this as a user who has it"
            self._found.unread += [Unread(_source(plural, place), cause) for plural in plurals]
        self._found.unread.sort(key=lambda unread: unread.source)
        return self._found

    async def _list(self, resource: Resource, namespace: str) -> list[Json] | None:
        """None if the user may not."""
        found: list[Json]
        try:
            async with self._turns:
                if resource in (resources.CONFIG_MAPS, resources.TEMPLATES.public, resources.PODS):
                    heads = await self._client.list_all(resource, namespace, Object)
                    found = msgspec.to_builtins(heads)
                else:
                    found = await self._client.list_all(resource, namespace, dict)
        except NotFound:
            return []
        except ApiError as error:
            if error.status in (0, 401):
                raise
            if error.status != 403:
                self._found.unread.append(
                    Unread(_source(resource.plural, namespace), f"{error.message}; try again later")
                )
                return []
            # Rights are checked first, so an API that the cluster lacks is refused like any other.
            if not await self._is_served(resource):
                return []
            self._refused.setdefault(namespace, []).append(resource.plural)
            return None
        header = {"apiVersion": resource.api_version, "kind": resource.kind}
        return [without_nulls({**obj, **header}) for obj in found]

    async def _is_served(self, resource: Resource) -> bool:
        try:
            await self._client.request("GET", resource.path().rpartition("/")[0])
        except ApiError as error:
            return not isinstance(error, NotFound)
        return True

    async def _projects(self) -> list[str]:
        try:
            projects = await self._client.list_all(resources.PROJECTS, "", Object)
        except ApiError:
            # The refused lists are reported as they are.
            return []
        return [project.metadata.name for project in projects]

    async def _check_exists(self, namespace: str) -> None:
        try:
            missing = await self._client.get(resources.NAMESPACES, "", namespace, Object) is None
        except ApiError as error:
            if error.status != 403:
                raise
            return
        if missing:
            raise UserError(f"the namespace {namespace} does not exist; check -n and --context")


def _source(plural: str, namespace: str) -> str:
    return f"{plural} in {f'the namespace {namespace}' if namespace else 'all namespaces'}"


def _is_the_users(obj: Json) -> bool:
    """Whether someone would move it, and the cluster has not made it from something else."""
    metadata, name = mapping(obj.get("metadata")), uses.name_of(obj)
    if (
        metadata.get("deletionTimestamp")
        or (obj["kind"], name) in _BUILT_IN
        or exported.is_made_from_route(obj)
    ):
        return False
    if (uses.namespace_of(obj), obj["kind"]) == ("default", "Service") and name in (
        "kubernetes",
        "openshift",
    ):
        return False
    if obj["kind"] == "ServiceAccount" and name in _BUILT_IN_ACCOUNTS:
        return exported.is_customised_account(obj)
    return not any(owner.get("kind") == "Ingress" for owner in mappings(metadata.get("ownerReferences")))
