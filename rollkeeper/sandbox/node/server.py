"""The kubelet endpoint that `kubectl logs` reaches through the API server."""

import asyncio
import contextlib

from aiohttp import web

from rollkeeper.sandbox.node import containers, pods
from rollkeeper.sandbox.node.kubelet import Kubelet, Tracked


def application(kubelet: Kubelet) -> web.Application:
    async def health(_: web.Request) -> web.Response:
        return web.Response(status=200 if kubelet.synced else 503)

    async def logs(request: web.Request) -> web.StreamResponse:
        if not request.get_extra_info("peercert"):
            raise web.HTTPUnauthorized(text="only the API server may read logs")
        namespace, pod_name, name = (request.match_info[key] for key in ("namespace", "pod", "container"))
        tracked = _find(kubelet, namespace, pod_name)
        status = pods.container_statuses(tracked.pod).get(name, {})
        if not containers.has_started(status):
            reason = status.get("state", {}).get("waiting", {}).get("reason", "ContainerCreating")
            raise web.HTTPBadRequest(
                text=f'container "{name}" in pod "{pod_name}" is waiting to start: {reason}'
            )
        container = next(entry for entry in pods.all_containers(tracked.pod) if entry["name"] == name)
        output = containers.env_value(
            "SANDBOX_OUTPUT", container, tracked.images.get(name, containers.Pulled())
        )
        lines = [containers.BANNER, *output.splitlines()]
        if (tail := request.query.get("tailLines", "")).isdigit():
            lines = lines[max(0, len(lines) - int(tail)) :]
        response = web.StreamResponse(headers={"Content-Type": "text/plain"})
        with contextlib.suppress(ConnectionError):
            await response.prepare(request)
            await response.write("".join(f"{line}\n" for line in lines).encode())
            while request.query.get("follow") == "true" and _is_running(kubelet, tracked, name):  # noqa: ASYNC110
                await asyncio.sleep(0.1)
        return response

    app = web.Application()
    app.router.add_get("/healthz", health)
    app.router.add_get("/containerLogs/{namespace}/{pod}/{container}", logs)
    return app


def _find(kubelet: Kubelet, namespace: str, name: str) -> Tracked:
    for tracked in kubelet.tracked.values():
        if (tracked.pod["metadata"]["namespace"], tracked.pod["metadata"]["name"]) == (namespace, name):
            return tracked
    raise web.HTTPNotFound(text=f'pod "{name}" does not exist')


def _is_running(kubelet: Kubelet, tracked: Tracked, container: str) -> bool:
    state = pods.container_statuses(tracked.pod).get(container, {}).get("state", {})
    return tracked.pod["metadata"]["uid"] in kubelet.tracked and "running" in state
