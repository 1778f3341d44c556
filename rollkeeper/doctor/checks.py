"""Reads what each check needs, as the user. It changes nothing, and calls only the API server."""

import asyncio
import time
from collections.abc import Iterable
from typing import TypeVar

import msgspec

from apis import kubeyaml, names, records
from apis.core import Pod
from apis.deploymentconfig import StoredConfig
from apis.imagestream import ImageStream
from apis.meta import Json, Object, parse_time
from apis.notifier import StoredNotifier
from apis.policy import StoredPolicy
from apis.releaserule import StoredRule
from apis.route import Route
from controller.gateway import groups
from controller.gateway.registration import API_SERVICES, GROUPS
from controller.gateway.settings import GatewaySettings
from controller.kube import resources
from controller.kube.client import Client
from controller.kube.errors import ApiError, NotFound
from controller.kube.leader import LEASE_LABEL, SCOPE_ANNOTATION, Scope
from controller.kube.resources import Resource
from controller.routes.caches import GATEWAYS
from rollkeeper import assets
from rollkeeper.doctor import charts, installation, notifiers, reads, releases, rights, routes, workloads
from rollkeeper.doctor.findings import Finding, Level, error, ok, some
from rollkeeper.doctor.installation import REINSTALL, Controller

T = TypeVar("T")

DEFINITIONS = resources.DEFINITIONS
_ADMISSION = "admissionregistration.k8s.io"
_POLICIES = Resource(_ADMISSION, "v1", "validatingadmissionpolicies", "ValidatingAdmissionPolicy")
_BINDINGS = Resource(
    _ADMISSION, "v1", "validatingadmissionpolicybindings", "ValidatingAdmissionPolicyBinding"
)
_INGRESS_CLASSES = Resource("networking.k8s.io", "v1", "ingressclasses", "IngressClass")
CONTROLLER_ACCOUNT, GATEWAY_ACCOUNT = "rollkeeper-controller", "rollkeeper-gateway"
# Longer than a leader's pause between renewals, and than a handover, with the default lease.
SECOND_LOOK_SECONDS = 2.5


class Checks:
    def __init__(self, client: Client, *, namespace: str, controller_namespace: str) -> None:
        """`namespace` limits the checks of users' objects; empty means all."""
        self._client = client
        self._namespace = namespace
        self._controller_namespace = controller_namespace
        self._found_controllers: list[Controller] | None = None
        self._found_configs: list[StoredConfig] | None = None
        self._found_streams: list[ImageStream] | None = None
        self._found_route_api: bool | None = None

    async def run(self) -> list[Finding]:
        checks = {
            "crds": self._crds,
            "openshift": self._openshift,
            "leader": self._leader,
            "gateway": self._gateway,
            "impersonation": self._impersonation,
            "rbac": self._rbac,
            "registry": self._registry,
            "deploymentconfigs": self._deploymentconfigs,
            "imagestreams": self._imagestreams,
            "releaserules": self._releaserules,
            "holds": self._holds,
            "notifiers": self._notifiers,
            "trackconfig": self._trackconfig,
            "router": self._router,
            "routepolicy": self._routepolicy,
            "routes": self._routes,
            "deployers": self._deployers,
            "finalizers": self._finalizers,
            "charts": self._charts,
        }
        findings = []
        for name, check in checks.items():
            try:
                found = await check()
            except ApiError as failure:
                if failure.status in (0, 401):
                    raise
                found = [_unanswered(failure)]
            findings += [msgspec.structs.replace(finding, check=name) for finding in found]
        return findings

    async def _crds(self) -> list[Finding]:
        findings = []
        files = sorted((assets.deploy_dir() / "crds").glob("*.yaml"))
        if await self._has_route_api():
            files.append(assets.deploy_dir() / "platform" / "routes-crd.yaml")
        for file in files:
            [shipped] = kubeyaml.load_all(file.read_text())
            installed = await self._client.get(DEFINITIONS, "", shipped["metadata"]["name"], dict)
            findings.append(installation.definition(shipped, installed))
        return findings

    async def _openshift(self) -> list[Finding]:
        return [installation.foreign_server((await self._api_services()).values())]

    async def _leader(self) -> list[Finding]:
        namespaces = (config.metadata.namespace for config in await self._configs())
        controllers, streams = await self._controllers(), await self._streams()
        return [
            *installation.leadership(controllers, namespaces),
            *installation.unserved_streams(controllers, (stream.metadata.namespace for stream in streams)),
        ]

    async def _gateway(self) -> list[Finding]:
        try:
            found = await self._api_services()
        except ApiError as failure:
            # A tenant may not read APIServices, but is the one whom `oc rollout latest` misleads.
            if failure.status == 403 and await self._crd_serves_v1():
                return [installation.no_gateway(f"v1.{names.APPS_GROUP}")]
            raise
        for group in groups.served(GatewaySettings(templates=True, projects=True)):
            if (name := f"v1.{group.name}") not in found:
                optional = await self._client.get(API_SERVICES, "", name, dict)
                found |= {name: optional} if installation.gateway_service(optional) else {}
        if await self._has_route_api():
            name = f"v1.{resources.ROUTES.group}"
            found[name] = await self._client.get(API_SERVICES, "", name, dict)
        return [installation.gateway(name, service, time.time()) for name, service in found.items()]

    async def _crd_serves_v1(self) -> bool:
        try:
            served = await self._client.discover(f"{names.APPS_GROUP}/v1")
        except ApiError:
            return False
        return bool(served) and "deploymentconfigs/instantiate" not in served

    async def _impersonation(self) -> list[Finding]:
        findings = []
        for direct in (resources.CONFIGS, resources.STREAMS):
            refusal = await self._refusal(direct)
            if refusal is None:
                findings.append(reads.compare(direct.plural, await self._refusal(direct.public)))
            elif refusal.status == 404:
                findings.append(Finding(Level.SKIPPED, f"{direct.plural} are not served", REINSTALL))
            else:
                findings.append(_unanswered(refusal))
        return findings

    async def _refusal(self, resource: Resource) -> ApiError | None:
        try:
            await self._client.request("GET", resource.path(self._namespace), params={"limit": "1"})
        except ApiError as failure:
            return failure
        return None

    async def _rbac(self) -> list[Finding]:
        findings = []
        needed: dict[tuple[str, str], list[rights.Right]] = {}
        for controller in await self._installed():
            if gone := await self._vanished(controller):
                findings.append(installation.vanished(controller, gone))
            needed.setdefault((controller.namespace, CONTROLLER_ACCOUNT), []).extend(
                right for right in rights.of_controller(controller) if right.namespace not in gone
            )
        for service in filter(None, map(installation.gateway_service, (await self._api_services()).values())):
            needed[service["namespace"], GATEWAY_ACCOUNT] = list(rights.of_gateway(service["namespace"]))
        for (namespace, name), wanted in needed.items():
            denied = await rights.missing(self._client, namespace, name, dict.fromkeys(wanted))
            subject = f"service account {namespace}/{name}"
            findings.append(
                error(f"{subject} may not {some(map(str, denied))}", REINSTALL)
                if denied
                else ok(f"{subject} has the rights that it needs")
            )
        return findings

    async def _installed(self) -> list[Controller]:
        """Those that should run. A Lease is a leftover if its account has gone, or leads under another."""
        known = await self._controllers()
        leading = {controller.namespace for controller in known if controller.leader}
        installed = [
            c
            for c in known
            if c.leader
            or (
                c.namespace not in leading
                and await self._exists(resources.SERVICE_ACCOUNTS, c.namespace, CONTROLLER_ACCOUNT)
            )
        ]
        # A controller that lacks rights may never have written a Lease.
        return installed or known or [Controller(self._controller_namespace, "rollkeeper", Scope(), "", None)]

    async def _vanished(self, controller: Controller) -> list[str]:
        return [n for n in controller.scope.namespaces if not await self._exists(resources.NAMESPACES, "", n)]

    async def _exists(self, resource: Resource, namespace: str, name: str) -> bool:
        return await self._client.get(resource, namespace, name, Object) is not None

    async def _registry(self) -> list[Finding]:
        findings = [installation.registry(c) for c in await self._controllers() if c.leader]
        return findings or [Finding(Level.SKIPPED, "no controller leads", "start one, and check again")]

    async def _deploymentconfigs(self) -> list[Finding]:
        configs = await self._configs()
        findings = (
            check(config)
            for config in configs
            for check in (workloads.config, workloads.config_policy, workloads.config_name)
        )
        return _or_ok(findings, f"none of {len(configs)} is in trouble")

    async def _imagestreams(self) -> list[Finding]:
        streams = await self._streams()
        findings = (finding for stream in streams for finding in workloads.stream(stream))
        return _or_ok(findings, f"none of {len(streams)} has a failing import")

    async def _releaserules(self) -> list[Finding]:
        rules, now = await self._list(resources.RULES, StoredRule), time.time()
        findings = (releases.rule(rule, now) for rule in rules)
        return _or_ok(findings, f"none of {len(rules)} is invalid or left unread")

    async def _holds(self) -> list[Finding]:
        return _or_ok(releases.held(await self._configs()), "no ReleaseRule holds a DeploymentConfig")

    async def _notifiers(self) -> list[Finding]:
        found, now = await self._list(resources.NOTIFIERS, StoredNotifier), time.time()
        findings = (finding for stored in found for finding in notifiers.notifier(stored, now))
        return _or_ok(findings, f"none of {len(found)} is invalid, failing or left unread")

    async def _trackconfig(self) -> list[Finding]:
        leaders = [controller for controller in await self._controllers() if controller.leader]
        policies = await self._list(resources.POLICIES, StoredPolicy)
        findings = [releases.tracking_policy(policy, leaders) for policy in policies]
        for leader in leaders:
            gone = await self._vanished(leader)
            needed = (right for right in rights.of_tracking(leader) if right.namespace not in gone)
            denied = await rights.missing(self._client, leader.namespace, CONTROLLER_ACCOUNT, needed)
            findings.append(releases.tracking_rights(leader, [str(right) for right in denied]))
        return _or_ok(findings, "no RolloutPolicy asks for tracking that it cannot get")

    async def _router(self) -> list[Finding]:
        if not await self._has_route_api():
            return []
        leaders = await self._route_leaders()
        return [routes.routers(leaders), *[await self._route_target(leader.scope) for leader in leaders]]

    async def _route_target(self, scope: Scope) -> Finding:
        if not scope.route_gateway:
            classes = await self._client.list_all(_INGRESS_CLASSES, "", Object)
            return routes.ingress_class(scope.route_ingress_class, classes)
        namespace, _, name = scope.route_gateway.partition("/")
        served = await self._client.discover(GATEWAYS.api_version)
        found = await self._client.get(GATEWAYS, namespace, name, dict) if served else None
        return routes.gateway(scope.route_gateway, served.keys(), found)

    async def _routepolicy(self) -> list[Finding]:
        if not (await self._has_route_api() and await self._route_leaders()):
            return []
        found = [await self._client.get(each, "", routes.POLICY, dict) for each in (_POLICIES, _BINDINGS)]
        return [routes.admission(*found)]

    async def _routes(self) -> list[Finding]:
        if not await self._has_route_api():
            return []
        found, now = await self._list(resources.ROUTES, Route), time.time()
        findings = (routes.route(route, now) for route in found)
        return _or_ok(findings, f"none of {len(found)} is refused or long pending")

    async def _has_route_api(self) -> bool:
        """Whether our own CRD is there, which alone has the version `direct`, or a controller needs it."""
        if self._found_route_api is None:
            served = await self._client.discover(resources.ROUTES.api_version)
            self._found_route_api = resources.ROUTES.plural in served or await self._needs_route_api()
        return self._found_route_api

    async def _needs_route_api(self) -> bool:
        try:
            return bool(await self._route_leaders())
        except ApiError:
            return False

    async def _route_leaders(self) -> list[Controller]:
        return [c for c in await self._controllers() if c.leader and c.scope.route_domain]

    async def _deployers(self) -> list[Finding]:
        custom = {c.metadata.namespace for c in await self._configs() if workloads.needs_deployer(c)}
        findings, account = [], names.DEPLOYER_ACCOUNT
        for namespace in sorted(custom):
            exists = await self._exists(resources.SERVICE_ACCOUNTS, namespace, account)
            scale = rights.Right("update", "", "replicationcontrollers/scale", namespace)
            allowed = exists and not await rights.missing(self._client, namespace, account, [scale])
            findings.append(workloads.deployer(namespace, exists=exists, allowed=allowed))
        return _or_ok(findings, "no namespace lacks a deployer account that it needs")

    async def _finalizers(self) -> list[Finding]:
        controllers, now = await self._controllers(), time.time()
        findings = (
            workloads.held_pod(pod, now, served=any(c.serves(pod.metadata.namespace) for c in controllers))
            for pod in await self._list(resources.PODS, Pod, names.DEPLOYER_POD_FOR)
        )
        return _or_ok(findings, "no pod is left with our finalizer")

    async def _charts(self) -> list[Finding]:
        secrets = await self._list(resources.SECRETS, charts.ReleaseSecret, charts.RELEASES)
        optional = [resources.ROUTES.group] if await self._has_route_api() else []
        findings = (charts.release(secret, optional) for secret in secrets)
        return _or_ok(findings, "no Helm release is seen to test for our API groups")

    async def _list(self, resource: Resource, view: type[T], labels: str = "") -> list[T]:
        try:
            return await self._client.list_all(resource, self._namespace, view, labels=labels)
        except NotFound:
            # The check of the CRDs reports that.
            return []

    async def _configs(self) -> list[StoredConfig]:
        if self._found_configs is None:
            self._found_configs = await self._list(resources.CONFIGS, StoredConfig)
        return self._found_configs

    async def _streams(self) -> list[ImageStream]:
        if self._found_streams is None:
            self._found_streams = await self._list(resources.STREAMS, ImageStream)
        return self._found_streams

    async def _api_services(self) -> dict[str, Json | None]:
        wanted = [f"v1.{group}" for group in GROUPS]
        return {name: await self._client.get(API_SERVICES, "", name, dict) for name in wanted}

    async def _controllers(self) -> list[Controller]:
        if self._found_controllers is None:
            leases = await self._client.list_all(resources.LEASES, "", dict, labels=LEASE_LABEL)
            self._found_controllers = list(await asyncio.gather(*map(self._controller, leases)))
        return self._found_controllers

    async def _controller(self, lease: Json) -> Controller:
        meta = lease["metadata"]
        scope = records.read(meta.get("annotations", {}).get(SCOPE_ANNOTATION, "{}"), Scope)
        served = frozenset(scope.namespaces) or None
        if scope.shard_selector:
            shard = await self._client.list_all(resources.NAMESPACES, "", Object, labels=scope.shard_selector)
            matching = frozenset(namespace.metadata.name for namespace in shard)
            served = matching & served if served else matching
        return Controller(meta["namespace"], meta["name"], scope, await self._leader_of(lease), served)

    async def _leader_of(self, lease: Json) -> str:
        meta, spec = lease["metadata"], lease.get("spec", {})
        expires_at = parse_time(spec.get("renewTime")) + spec.get("leaseDurationSeconds", 0)
        if spec.get("holderIdentity") and time.time() < expires_at:
            return str(spec["holderIdentity"])
        # Our clock may be wrong, or a standby may be taking over. A renewal that we see settles it.
        await asyncio.sleep(SECOND_LOOK_SECONDS)
        again = await self._client.get(resources.LEASES, meta["namespace"], meta["name"], dict) or {}
        later = again.get("spec", {})
        return str(later.get("holderIdentity", "")) if later.get("renewTime") != spec.get("renewTime") else ""


def _or_ok(findings: Iterable[Finding | None], message: str) -> list[Finding]:
    return list(filter(None, findings)) or [ok(message)]


def _unanswered(failure: ApiError) -> Finding:
    if failure.status == 403:
        fix = "run it as a cluster administrator; with -n, users' objects need rights in one namespace only"
        return Finding(Level.SKIPPED, failure.message, fix)
    return error(
        f"the API server answered {failure.status}: {failure.message}", "check the API server's health"
    )
