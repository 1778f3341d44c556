"""The schema of every kind that the gateway serves, and how those reach the cluster's OpenAPI.

Its own two APIServices cannot carry them. Where a CRD and an APIService both describe a group's version,
the API server picks one of the two v3 documents at random for each request. And until it restarts, it
fetches no v2 document from an APIService that was once a CRD's. So for v3, the kinds that are not stored
get CRDs that hold nothing, and for v2 there is a third APIService. All of them go when the gateway's does.
"""

from functools import cache
from importlib import resources

from cachetools import TTLCache

from apis import kubeyaml, names
from apis.loose import Json, mapping
from controller.gateway import openapi
from controller.gateway.registration import API_SERVICES
from controller.gateway.settings import GatewaySettings
from controller.kube.client import Client
from controller.kube.errors import Unavailable
from controller.kube.resources import CONFIGS, DEFINITIONS, STREAMS, Resource

UNSTORED_KINDS = ("ImageStreamTag", "ImageStreamImage", "ImageStreamImport")

_RENEW_SECONDS = 300
_HEADER = {
    "apiVersion": {"type": "string", "description": "The API group and version."},
    "kind": {"type": "string", "description": "The kind."},
    "metadata": {"type": "object"},
}
_HOLDS_NOTHING = {
    "rule": "false",
    "message": "only Rollkeeper's gateway serves this kind; run `rollkeeper doctor`",
}


class Catalog:
    def __init__(self, client: Client, settings: GatewaySettings) -> None:
        self._client = client
        namespace = settings.service_namespace or client.connection.namespace
        self._service = {"name": settings.service_name, "namespace": namespace}
        self._published: TTLCache[tuple[str, str], None] = TTLCache(1, _RENEW_SECONDS)

    async def schemas(self) -> dict[str, Json]:
        """By kind, as a CRD would have them."""
        found = {resource.kind: await self._stored_schema(resource) for resource in (CONFIGS, STREAMS)}
        spec, status = (found[STREAMS.kind]["properties"][part]["properties"] for part in ("spec", "status"))
        of_a_tag = {
            "tag": spec["tags"]["items"] | {"description": "The spec tag, if it has one.", "required": []},
            "lookupPolicy": spec["lookupPolicy"],
            "conditions": status["tags"]["items"]["properties"]["conditions"],
        }
        for kind, schema in _virtual_kinds().items():
            fields = _HEADER | schema["properties"] | (of_a_tag if kind == "ImageStreamTag" else {})
            found[kind] = {**schema, "type": "object", "properties": fields}
        return found

    async def publish(self) -> None:
        """If the image group's APIService points at this gateway."""
        owner = await self._client.get(API_SERVICES, "", f"v1.{names.IMAGE_GROUP}", dict)
        if not (owner and self._service.items() <= mapping(owner["spec"].get("service")).items()):
            return
        if (state := (owner["metadata"]["uid"], str(owner["spec"]))) in self._published:
            return
        address = {key: owner["spec"].get(key) for key in ("service", "caBundle")}
        carrier = {"group": openapi.GROUP, "version": "v1", "groupPriorityMinimum": 100, "versionPriority": 1}
        await self._apply(API_SERVICES, f"v1.{openapi.GROUP}", carrier | address, owner)
        schemas = await self.schemas()
        for kind in UNSTORED_KINDS:
            await self._apply(
                DEFINITIONS, f"{kind.lower()}s.{names.IMAGE_GROUP}", _empty_crd(kind, schemas[kind]), owner
            )
        self._published[state] = None

    async def _apply(self, resource: Resource, name: str, spec: Json, owner: Json) -> None:
        reference = {"apiVersion": API_SERVICES.api_version, "kind": API_SERVICES.kind}
        reference |= {key: owner["metadata"][key] for key in ("name", "uid")}
        metadata = {"name": name, "ownerReferences": [reference]}
        await self._client.apply(resource, "", {"metadata": metadata, "spec": spec}, force=True)

    async def _stored_schema(self, resource: Resource) -> Json:
        name = f"{resource.plural}.{resource.group}"
        if not (definition := await self._client.get(DEFINITIONS, "", name, dict)):
            raise Unavailable(0, f"the CRD {name} is missing; install it")
        return dict(definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"])


@cache
def _virtual_kinds() -> dict[str, Json]:
    source = resources.files("controller.gateway").joinpath("kinds.yaml").read_text()
    return dict(next(iter(kubeyaml.load_all(source))))


def _empty_crd(kind: str, schema: Json) -> Json:
    version = {"openAPIV3Schema": schema | {"x-kubernetes-validations": [_HOLDS_NOTHING]}}
    return {
        "group": names.IMAGE_GROUP,
        "scope": "Namespaced",
        "names": {"kind": kind, "plural": f"{kind.lower()}s"},
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": version}],
    }
