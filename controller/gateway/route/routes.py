"""What the gateway serves in this group."""

from apis.strategic_merge import Schema
from controller.gateway.endpoint import Endpoint, with_status
from controller.gateway.route.stored import StoredRoutes
from controller.gateway.upstream import Upstream
from controller.kube.resources import ROUTES


def endpoints(upstream: Upstream, schema: Schema) -> dict[str, Endpoint]:
    return with_status(StoredRoutes(upstream, ROUTES, schema), ROUTES.kind)
