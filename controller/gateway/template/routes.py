"""What the gateway serves in this group."""

from apis.strategic_merge import Schema
from controller.gateway.endpoint import Endpoint, every_verb
from controller.gateway.template import processed
from controller.gateway.template.stored import StoredTemplates
from controller.gateway.upstream import Upstream
from controller.kube.resources import TEMPLATES


def endpoints(upstream: Upstream, schema: Schema) -> dict[str, Endpoint]:
    # Of two resources with one kind, clients take the later.
    return {
        processed.PROCESSED.plural: Endpoint(
            TEMPLATES.kind, {"create": processed.create}, discovery={"singularName": "processedtemplate"}
        ),
        TEMPLATES.plural: Endpoint(TEMPLATES.kind, every_verb(StoredTemplates(upstream, TEMPLATES, schema))),
    }
