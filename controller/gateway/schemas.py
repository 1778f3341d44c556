"""How each kind's lists merge in a strategic merge patch."""

import msgspec

from apis import strategic_merge
from apis.loose import Json
from apis.strategic_merge import Schema
from controller.kube.client import Client
from controller.kube.resources import CONFIGS, STREAMS

_METADATA = "io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta"
_TEMPLATE = "io.k8s.api.core.v1.PodTemplateSpec"


class _Components(msgspec.Struct):
    schemas: Json


class _Document(msgspec.Struct):
    components: _Components


async def load(client: Client) -> dict[str, Schema]:
    """By kind. Pod fields come from the API server, so new ones merge without a new gateway."""
    document = await client.request("GET", "/openapi/v3/api/v1")
    definitions = msgspec.json.decode(document, type=_Document).components.schemas
    metadata = strategic_merge.from_openapi(definitions, _METADATA)

    def kind(spec: dict[str, Schema], status: dict[str, Schema]) -> Schema:
        return Schema({"metadata": metadata, "spec": Schema(spec), "status": Schema(status)})

    return {
        CONFIGS.kind: kind(
            {"template": strategic_merge.from_openapi(definitions, _TEMPLATE)},
            {"conditions": Schema(merges=True, key="type")},
        ),
        STREAMS.kind: kind(
            {"tags": Schema(merges=True, key="name")}, {"tags": Schema(merges=True, key="tag")}
        ),
    }
