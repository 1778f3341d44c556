"""Keeps the CA Secret, the serving certificate and the APIServices in order.

Every replica runs the same check, and every write is conditional, so no replica leads.
"""

import base64
import time

import msgspec
import structlog

from apis import names, patches
from apis.loose import Json, mappings
from apis.meta import format_time, parse_time
from controller.gateway import authorities, groups, metrics
from controller.gateway.groups import ApiGroup
from controller.gateway.identity import FrontProxy
from controller.gateway.settings import GatewaySettings
from controller.gateway.tls import Tls
from controller.kube.client import Client
from controller.kube.converge import converge
from controller.kube.errors import ApiError
from controller.kube.resources import CONFIG_MAPS as CONFIG_MAPS
from controller.kube.resources import SECRETS, Resource
from controller.serving import StartupError

log = structlog.get_logger()

API_SERVICES = Resource("apiregistration.k8s.io", "v1", "apiservices", "APIService")
CLUSTER_ROLES = Resource("rbac.authorization.k8s.io", "v1", "clusterroles", "ClusterRole")
GROUPS = (names.APPS_GROUP, names.IMAGE_GROUP)

# On the Secret, so that one replica does not take over again what another has just given back.
GIVEN_BACK_UNTIL = "rollkeeper.io/given-back-until"
_AUTOMANAGED = "kube-aggregator.kubernetes.io/automanaged"
# Without the first, the API server points an APIService back at the CRD.
_LABELS = {_AUTOMANAGED: "false", "app.kubernetes.io/name": "rollkeeper"}
_SECRET_KEY = "authorities.pem"


def reaches_gateway(api_service: Json) -> bool:
    """Just after a takeover the condition is still the CRD's, whose reason is `Local`."""
    return any(
        (c.get("type"), c.get("status"), c.get("reason")) == ("Available", "True", "Passed")
        for c in mappings(api_service.get("status", {}).get("conditions"))
    )


class Registration:
    def __init__(self, client: Client, settings: GatewaySettings) -> None:
        self._client = client
        self._settings = settings
        self._namespace = settings.service_namespace or client.connection.namespace
        self._bundle = ""
        self._given_back_until = 0.0
        self._unreachable_since: dict[str, float] = {}
        self._foreign: set[str] = set()
        self.tls = Tls(f"{settings.service_name}.{self._namespace}.svc")

    async def refresh_certificates(self) -> None:
        config = await self._client.get(
            CONFIG_MAPS, "kube-system", "extension-apiserver-authentication", dict
        )
        front_proxy = FrontProxy.from_config_map((config or {}).get("data", {}))
        if not front_proxy.authorities_pem:
            raise StartupError(
                "kube-system/extension-apiserver-authentication names no front proxy authority; start the "
                "API server with --requestheader-client-ca-file and --proxy-client-cert-file"
            )
        current = await converge(self._renew_authorities, resource=SECRETS.plural)
        self._bundle = base64.b64encode(authorities.bundle(current)).decode()
        self.tls.update(authorities.signer(current, time.time()), front_proxy)

    async def refresh_api_services(self) -> None:
        """A group that fails does not hold up the others."""
        failures = []
        for group in groups.served(self._settings):
            try:
                await self._register(group, await self._owner(group.owner_role))
            except (ApiError, StartupError) as error:
                failures.append(error)
        if failures:
            raise failures[0]

    async def _owner(self, name: str) -> Json:
        role = await self._client.get(CLUSTER_ROLES, "", name, dict)
        if role is None:
            raise StartupError(f"the ClusterRole {name} is missing; create it, or set --owner-cluster-role")
        return {
            "apiVersion": CLUSTER_ROLES.api_version,
            "kind": CLUSTER_ROLES.kind,
            "name": name,
            "uid": role["metadata"]["uid"],
        }

    def forget_unreachable(self) -> None:
        """An outage of the API server itself must not count towards giving an APIService back."""
        self._unreachable_since.clear()

    async def _renew_authorities(self) -> list[authorities.KeyPair]:
        name = self._settings.ca_secret
        secret = await self._client.get(SECRETS, self._namespace, name, dict) or {}
        metadata = secret.get("metadata", {})
        self._given_back_until = parse_time(metadata.get("annotations", {}).get(GIVEN_BACK_UNTIL))
        stored = base64.b64decode(secret.get("data", {}).get(_SECRET_KEY, ""))
        current = authorities.renewed(
            authorities.decode(stored), time.time(), self._settings.ca_lifetime_seconds
        )
        if (pem := authorities.encode(current)) != stored:
            data = {_SECRET_KEY: base64.b64encode(pem).decode()}
            if secret:
                patch = patches.merge_at_version(metadata["resourceVersion"], {"data": data})
                await self._client.patch(SECRETS, self._namespace, name, patch)
            else:
                await self._client.create(
                    SECRETS, self._namespace, {"metadata": {"name": name}, "data": data}
                )
            log.info("wrote the certificate authorities", secret=name, count=len(current))
        return current

    async def _register(self, group: ApiGroup, owner: Json) -> None:
        await converge(lambda: self._try_register(group, owner), resource=API_SERVICES.plural)

    async def _try_register(self, group: ApiGroup, owner: Json) -> None:
        name = f"v1.{group.name}"
        found = await self._client.get(API_SERVICES, "", name, dict)
        service = (found or {}).get("spec", {}).get("service") or {}
        address = {"name": self._settings.service_name, "namespace": self._namespace}
        ours = address.items() <= service.items()
        reached = bool(found and ours and reaches_gateway(found))
        metrics.REGISTERED.labels(group.name).set(reached)
        if reached or not ours:
            self._unreachable_since.pop(group.name, None)
        spec = {"service": {**address, "port": self._settings.service_port}, "caBundle": self._bundle}
        may_take = ours or time.time() >= self._given_back_until
        if found is None and group.has_crd:
            log.warning("waiting for the CRD to be installed", apiservice=name)
        elif found is None:
            if may_take:
                await self._create(group.name, spec, owner)
        elif not ours and (service or await self._has_other_crds(group)):
            if name not in self._foreign:
                log.warning("leaving alone an APIService that another server has", apiservice=name, **service)
            self._foreign.add(name)
        elif ours and not reached and self._overdue(group.name):
            await self._give_back(found)
        elif may_take:
            await self._take_over(found, spec, owner)

    async def _has_other_crds(self, group: ApiGroup) -> bool:
        if group.name in GROUPS:
            return False
        public, direct = [
            await self._client.discover(f"{group.name}/{version}") for version in ("v1", "direct")
        ]
        return not groups.is_ours(group, public.keys(), direct.keys())

    async def _create(self, group: str, spec: Json, owner: Json) -> None:
        """An apply, since RBAC cannot limit a plain create to a name. It conflicts with anyone else's."""
        name, rank = f"v1.{group}", {"groupPriorityMinimum": 1000, "versionPriority": 100}
        body = {
            "metadata": {"name": name, "labels": _LABELS, "ownerReferences": [owner]},
            "spec": {"group": group, "version": "v1", **rank, **spec},
        }
        await self._client.apply(API_SERVICES, "", body, force=False)
        log.info("registered", apiservice=name)

    def _overdue(self, group: str) -> bool:
        since = self._unreachable_since.setdefault(group, time.monotonic())
        return time.monotonic() - since > self._settings.give_back_seconds

    async def _take_over(self, found: Json, spec: Json, owner: Json) -> None:
        metadata = found["metadata"]
        if (
            spec.items() <= found["spec"].items()
            and metadata.get("ownerReferences") == [owner]
            and _LABELS.items() <= metadata.get("labels", {}).items()
        ):
            return
        changes = {"labels": _LABELS, "ownerReferences": [owner]}
        patch = patches.merge_at_version(metadata["resourceVersion"], {"metadata": changes, "spec": spec})
        await self._client.patch(API_SERVICES, "", metadata["name"], patch)
        log.info("registered", apiservice=metadata["name"])

    async def _give_back(self, found: Json) -> None:
        self._given_back_until = time.time() + 10 * self._settings.give_back_seconds
        until = format_time(self._given_back_until)
        note = {"metadata": {"annotations": {GIVEN_BACK_UNTIL: until}}}
        await self._client.patch(SECRETS, self._namespace, self._settings.ca_secret, note)
        name, uid = found["metadata"]["name"], found["metadata"]["uid"]
        await self._client.delete(API_SERVICES, "", name, preconditions={"uid": uid})
        log.error(
            "the API server cannot reach the gateway, so its APIService is removed and any CRD serves again; "
            "check the Service, --service-port and firewalls",
            apiservice=name,
            status=msgspec.json.encode(found.get("status")).decode(),
            next_try=until,
        )
