"""What the gateway serves: one table gives both discovery and dispatch."""

import contextlib
import hashlib
import time
from collections.abc import Awaitable, Callable, Mapping
from functools import partial

import msgspec
import structlog
from aiohttp import web

from apis import names
from apis.loose import Json
from apis.strategic_merge import Schema
from controller.gateway import (
    bodies,
    calls,
    door,
    imports,
    logs,
    metrics,
    openapi,
    rollouts,
    streamimages,
    streamtags,
    tenants,
    work,
)
from controller.gateway.calls import Call, answer
from controller.gateway.catalog import Catalog
from controller.gateway.endpoint import Endpoint as Endpoint
from controller.gateway.endpoint import Handler as Handler
from controller.gateway.endpoint import with_status
from controller.gateway.metadata import Describer
from controller.gateway.objects import Objects
from controller.gateway.refusals import Refusal
from controller.gateway.route import routes as route_routes
from controller.gateway.template import routes as template_routes
from controller.gateway.tls import Tls
from controller.gateway.upstream import Relayed, Upstream
from controller.kube.client import JSON
from controller.kube.errors import ApiError, Conflict
from controller.kube.resources import CONFIGS, ROUTES, STREAMS, TEMPLATES

log = structlog.get_logger()

MAX_REQUESTS = 500
MAX_STREAMS = 1000
ASSURED_TO_EACH = 50

_NAMELESS_VERBS = ("list", "watch", "deletecollection", "create")


def endpoints(
    upstream: Upstream, schemas: dict[str, Schema], describer: Describer | None = None
) -> dict[str, dict[str, Endpoint]]:
    """By group, then by resource."""

    def virtual(
        kind: str, discovery: Json | None = None, **verbs: Callable[..., Awaitable[web.StreamResponse]]
    ) -> Endpoint:
        return Endpoint(
            kind, {verb: partial(serve, upstream) for verb, serve in verbs.items()}, True, discovery or {}
        )

    configs, streams = (Objects(upstream, r, schemas[r.kind]) for r in (CONFIGS, STREAMS))
    return {
        names.APPS_GROUP: {
            **with_status(configs, CONFIGS.kind, "dc"),
            "deploymentconfigs/scale": Endpoint(
                "Scale",
                dict.fromkeys(("get", "update", "patch"), configs.scale),
                discovery={"group": "autoscaling", "version": "v1"},
            ),
            "deploymentconfigs/instantiate": virtual("DeploymentRequest", create=rollouts.instantiate),
            "deploymentconfigs/rollback": virtual("DeploymentConfigRollback", create=rollouts.rollback),
            "deploymentconfigs/log": virtual("DeploymentLog", get=logs.get),
        },
        names.IMAGE_GROUP: {
            **with_status(streams, STREAMS.kind, "is"),
            "imagestreamtags": virtual(
                "ImageStreamTag",
                {"shortNames": ["istag"]},
                get=partial(streamtags.get, describer=describer),
                list=streamtags.list_all,
                create=streamtags.write,
                update=streamtags.write,
                patch=streamtags.write,
                delete=streamtags.delete,
            ),
            "imagestreamimages": virtual(
                "ImageStreamImage",
                {"shortNames": ["isimage"]},
                get=partial(streamimages.get, describer=describer),
            ),
            "imagestreamimports": virtual(
                "ImageStreamImport", create=partial(imports.create, describer=describer)
            ),
        },
    }


class Router:
    def __init__(
        self,
        upstream: Upstream,
        tls: Tls,
        schemas: dict[str, Schema],
        describer: Describer | None = None,
        more: Mapping[str, dict[str, Endpoint]] | None = None,
    ) -> None:
        """`more` has the endpoints of other groups."""
        self._upstream = upstream
        self._tls = tls
        self._endpoints = endpoints(upstream, schemas, describer) | dict(more or {})
        # Whatever the flags, which decide only whether we register. While an upgrade turns a group on, a 404
        # from an old replica would take `v1` out of discovery, and `oc` would use `direct` for six hours.
        self._endpoints[TEMPLATES.group] = template_routes.endpoints(upstream, schemas[TEMPLATES.kind])
        self._endpoints[ROUTES.group] = route_routes.endpoints(upstream, schemas[ROUTES.kind])
        self._discovery = {
            f"/apis/{g}/v1": _resource_list(g, _resources(served)) for g, served in self._endpoints.items()
        }
        self._discovery[f"/apis/{openapi.GROUP}/v1"] = _resource_list(openapi.GROUP, openapi.RESOURCES)
        # With no v3 index at all, the API server would make v3 documents of our v2. See `catalog`.
        self._discovery["/openapi/v3"] = {"paths": {}}
        self.catalog = Catalog(upstream.client, upstream.settings)
        self._requests = tenants.Allowance("requests", shared=MAX_REQUESTS, assured=ASSURED_TO_EACH)
        self._streams = tenants.Allowance("watches and logs", shared=MAX_STREAMS, assured=ASSURED_TO_EACH)

    def application(self) -> web.Application:
        app = web.Application(client_max_size=bodies.MAX_BYTES, handler_args=door.LIMITS)
        app.router.add_route("*", "/{path:.*}", self._handle)
        return app

    async def _handle(self, request: web.Request) -> web.StreamResponse:
        started, verb, resource = time.monotonic(), "other", "other"
        call = None
        response: web.StreamResponse
        try:
            user = self._tls.front_proxy.authenticate(request.get_extra_info("peercert"), request.headers)
            if document := self._discovery.get(request.path.rstrip("/")):
                verb, resource, response = "get", "discovery", answer(document)
            elif request.path == "/openapi/v2":
                verb, resource, response = "get", "discovery", await self._openapi(request)
            else:
                target = calls.parse_target(request.path)
                endpoint = target and self._endpoints.get(target.group, {}).get(target.resource)
                # Also for /apis: the API server then uses the lists above.
                if not (target and endpoint):
                    raise Refusal(404, "the server could not find the requested resource")
                verb, resource = calls.verb_of(request, target), target.resource
                call = Call(request, user, verb, target)
                response = await self._serve_in_turn(call, endpoint)
        except Exception as error:
            response = _failure(error, verb, resource)
        metrics.REQUESTS.labels(verb, resource, str(response.status)).inc()
        if not response.prepared:
            metrics.REQUEST_SECONDS.labels(verb).observe(time.monotonic() - started)
            response.headers.extend(
                [("Warning", text) for text in dict.fromkeys(call.warnings if call else ())]
            )
        return response

    async def _openapi(self, request: web.Request) -> web.Response:
        served = (
            (group, name, endpoint.kind, endpoint.handlers)
            for group, resources in self._endpoints.items()
            for name, endpoint in resources.items()
        )
        document = await work.in_thread(openapi.document, await self.catalog.schemas(), served)
        body = msgspec.json.encode(document, order="sorted")
        # The API server asks every minute, and merges all its documents again unless this is the same.
        headers = {"ETag": f'"{hashlib.sha256(body).hexdigest()}"'}
        if request.headers.get("If-None-Match") == headers["ETag"]:
            return web.Response(status=304, headers=headers)
        return web.Response(body=body, content_type=JSON, headers=headers)

    async def _serve_in_turn(self, call: Call, endpoint: Endpoint) -> web.StreamResponse:
        is_stream = call.verb == "watch" or call.target.subresource == "log"
        allowance = self._streams if is_stream else self._requests
        with tenants.visit(call.target.namespace, call.user) as visit, allowance.used_by(visit.tenant):
            async with contextlib.AsyncExitStack() as stack:
                visit.until_answered = None if is_stream else stack
                return await self._serve(call, endpoint)

    async def _serve(self, call: Call, endpoint: Endpoint) -> web.StreamResponse:
        target, handler = call.target, endpoint.handlers.get(call.verb)
        nameless = call.verb in _NAMELESS_VERBS and not target.subresource
        scoped = (
            (target.namespace or call.verb in ("list", "watch"))
            if endpoint.namespaced
            else not target.namespace
        )
        if not handler or nameless == bool(target.name) or not scoped:
            raise Refusal(405, f"{call.verb} is not supported at this address of {target.resource}")
        if endpoint.virtual and not await self._upstream.allows(call.user, call.verb, target):
            raise Refusal(
                403,
                f'User "{call.user.name}" cannot {call.verb} resource "{target.resource}" in API group '
                f'"{target.group}" in the namespace "{target.namespace}"',
            )
        return await handler(call)


def _failure(error: Exception, verb: str, resource: str) -> web.Response:
    """No fault of ours or of the API server becomes a 404."""
    if isinstance(error, Conflict):
        error = Refusal(409, error.message)
    elif isinstance(error, ApiError | ConnectionError):
        error = Refusal(503, f"the gateway's own request failed: {error}")
    if not isinstance(error, Refusal | Relayed):
        log.error("request failed", verb=verb, resource=resource, exc_info=error)
        error = Refusal(500, "the gateway failed on this request; its log has the cause")
    response = answer(error.status, error.status["code"])
    if isinstance(error, Relayed) and error.retry_after:
        response.headers["Retry-After"] = error.retry_after
    elif error.status["code"] == 429:
        response.headers["Retry-After"] = "1"
    return response


def _resources(served: dict[str, Endpoint]) -> list[Json]:
    return [
        {
            "name": name,
            "singularName": "" if "/" in name else endpoint.kind.lower(),
            "namespaced": endpoint.namespaced,
            "kind": endpoint.kind,
            "verbs": sorted(endpoint.handlers),
            **endpoint.discovery,
        }
        for name, endpoint in served.items()
    ]


def _resource_list(group: str, resources: list[Json]) -> Json:
    return {
        "kind": "APIResourceList",
        "apiVersion": "v1",
        "groupVersion": f"{group}/v1",
        "resources": resources,
    }
