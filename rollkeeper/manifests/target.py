"""The cluster that manifests are applied to: where each kind lives, and writes that keep warnings."""

import re
from dataclasses import dataclass, replace

from apis.loose import Json
from controller.kube import decoding
from controller.kube.client import JSON, Client, error_for
from controller.kube.errors import Unavailable
from controller.kube.resources import CONFIGS, ROUTES, STREAMS, Resource
from rollkeeper.manifests.limits import BadInput

_API_VERSION = re.compile(r"(?:([a-z0-9][-a-z0-9.]*)/)?([a-z0-9]+)")
_WARNING = re.compile(r'299 \S+ "(.*)"')
# Through `direct`, an apply works the same with a gateway, without one, and while it is down.
_OURS = {(resource.public.api_version, resource.kind): resource for resource in (CONFIGS, STREAMS)}


@dataclass(frozen=True)
class Address:
    resource: Resource
    namespace: str
    name: str


class TargetCluster:
    def __init__(self, client: Client, default_namespace: str) -> None:
        self.client = client
        self._default_namespace = default_namespace
        self._served: dict[str, list[Json]] = {}

    async def address(self, obj: Json) -> Address:
        version, kind = obj["apiVersion"], obj["kind"]
        parts = _API_VERSION.fullmatch(version)
        if parts is None:
            raise BadInput(f"apiVersion: {version!r} is not group/version; write it like apps/v1")
        ours = _OURS.get((version, kind))
        resource = ours or Resource(parts[1] or "", parts[2], "", kind)
        if (version, kind) == (ROUTES.public.api_version, ROUTES.kind):
            resource = await self._routes()
        for served in await self._resources(resource):
            if served["kind"] == kind and "/" not in served["name"]:
                namespace = obj["metadata"].get("namespace") or self._default_namespace
                return Address(
                    replace(resource, plural=served["name"]),
                    namespace if served["namespaced"] else "",
                    obj["metadata"].get("name", ""),
                )
        if ours:
            raise BadInput(
                "Rollkeeper's CRDs are not in this cluster; install Rollkeeper, or check --context"
            )
        raise BadInput(f"this cluster serves no {kind} in {version}; check both, or install its CRD first")

    async def serves_routes(self) -> bool:
        return any(served["kind"] == ROUTES.kind for served in await self._resources(await self._routes()))

    async def _routes(self) -> Resource:
        """The gateway writes the generated host into the spec. While it is down, the status alone has it."""
        try:
            await self._resources(ROUTES.public)
        except Unavailable:
            return ROUTES
        return ROUTES.public

    async def read(self, address: Address) -> Json | None:
        if not address.name:
            return None
        live = await self.client.get(address.resource, address.namespace, address.name, dict)
        return live and {**live, "apiVersion": address.resource.public.api_version}

    async def write(
        self, method: str, path: str, body: Json, *, dry_run: bool, content_type: str = JSON
    ) -> tuple[Json, list[str]]:
        """The stored object, and the server's warnings, which name the unknown fields that it dropped."""
        params = {"fieldValidation": "Warn", **({"dryRun": "All"} if dry_run else {})}
        headers = {"Content-Type": content_type}
        async with self.client.open(method, path, body=body, params=params, headers=headers) as response:
            data = await response.read()
        if response.status >= 300:
            raise error_for(response.status, data, content_type)
        warnings = (_WARNING.fullmatch(header) for header in response.headers.getall("Warning", ()))
        return decoding.decode(data, dict), [match[1].replace('\\"', '"') for match in warnings if match]

    async def _resources(self, resource: Resource) -> list[Json]:
        if (version := resource.api_version) not in self._served:
            self._served[version] = list((await self.client.discover(version)).values())
        return self._served[version]


# Released name.
Target = TargetCluster
