"""How each kind's lists merge in a strategic merge patch."""

import msgspec

from apis import strategic_merge
from apis.loose import Json
from apis.strategic_merge import Schema
from controller.kube.client import Client
from controller.kube.resources import CONFIGS, ROUTES, STREAMS, TEMPLATES

METADATA = "io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta"
TEMPLATE = "io.k8s.api.core.v1.PodTemplateSpec"
MERGE_KEYS = {
    CONFIGS.kind: {"status.conditions": "type"},
    STREAMS.kind: {"spec.tags": "name", "status.tags": "tag"},
}


class _Components(msgspec.Struct):
    schemas: Json


class _Document(msgspec.Struct):
    components: _Components


async def load(client: Client) -> dict[str, Schema]:
    """By kind. Pod fields come from the API server, so new ones merge without a new gateway."""
    document = await client.request("GET", "/openapi/v3/api/v1")
    definitions = msgspec.json.decode(document, type=_Document).components.schemas
    metadata, template = (strategic_merge.from_openapi(definitions, name) for name in (METADATA, TEMPLATE))
    found = dict.fromkeys((TEMPLATES.kind, ROUTES.kind), Schema({"metadata": metadata}))
    for kind, keys in MERGE_KEYS.items():
        parts = {"spec": {"template": template} if kind == CONFIGS.kind else {}, "status": {}}
        for path, key in keys.items():
            part, _, field = path.partition(".")
            parts[part][field] = Schema(merges=True, key=key)
        found[kind] = Schema({"metadata": metadata, **{name: Schema(part) for name, part in parts.items()}})
    return found
