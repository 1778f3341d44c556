"""Carries out `pods.plan` for every pod. A healthy pod costs three writes: bind, status and delete.

Each pod has at most one task, which runs until the pod stops changing; timers start it again.
"""

import asyncio
import time
from dataclasses import dataclass, field

import structlog

from rollkeeper.sandbox.node import containers, pods
from rollkeeper.sandbox.node.api import FAULTS, Api
from rollkeeper.sandbox.node.containers import Event, Json, Pulled
from rollkeeper.sandbox.node.pulls import Puller

_log = structlog.get_logger()


@dataclass
class Tracked:
    pod: Json
    dirty: bool = False
    task: asyncio.Task[None] | None = None
    timer: asyncio.TimerHandle | None = None
    images: dict[str, Pulled] = field(default_factory=dict)
    sent: set[Event] = field(default_factory=set)
    deleted: bool = False

    def advance(self, pod: Json) -> bool:
        """Keep the newer copy, since a watch event may be older than the answer to our own write."""
        if int(pod["metadata"]["resourceVersion"]) <= int(self.pod["metadata"]["resourceVersion"]):
            return False
        self.pod = pod
        return True


class Kubelet:
    def __init__(self, api: Api, puller: Puller) -> None:
        self._api = api
        self._puller = puller
        self._node_labels: dict[str, str] = {}
        self.tracked: dict[str, Tracked] = {}
        self.synced = False

    def replace_nodes(self, nodes: list[Json]) -> None:
        for node in nodes:
            self.change_node("ADDED", node)

    def change_node(self, _kind: str, node: Json) -> None:
        if node["metadata"]["name"] == pods.NODE_NAME:
            self._node_labels = node["metadata"].get("labels", {})
            for tracked in self.tracked.values():
                if not tracked.pod["spec"].get("nodeName"):
                    self._wake(tracked)

    def replace_pods(self, listed: list[Json]) -> None:
        for uid in self.tracked.keys() - {pod["metadata"]["uid"] for pod in listed}:
            self.change_pod("DELETED", self.tracked[uid].pod)
        for pod in listed:
            self.change_pod("ADDED", pod)
        self.synced = True

    def change_pod(self, kind: str, pod: Json) -> None:
        uid = pod["metadata"]["uid"]
        tracked = self.tracked.get(uid)
        if kind == "DELETED":
            if tracked and tracked.timer:
                tracked.timer.cancel()
            self.tracked.pop(uid, None)
        elif tracked is None:
            self._wake(self.tracked.setdefault(uid, Tracked(pod)))
        elif tracked.advance(pod):
            self._wake(tracked)

    def _wake(self, tracked: Tracked) -> None:
        tracked.dirty = True
        if tracked.task is None:
            tracked.task = asyncio.create_task(self._work(tracked))

    async def _work(self, tracked: Tracked) -> None:
        metadata = tracked.pod["metadata"]
        while tracked.dirty and metadata["uid"] in self.tracked:
            tracked.dirty = False
            if tracked.timer:
                tracked.timer.cancel()
            try:
                recheck_at = await self._sync(tracked)
            except Exception as error:  # One odd pod must not stop the node.
                name = f"{metadata['namespace']}/{metadata['name']}"
                _log.warning("will retry", pod=name, error=str(error), exc_info=not isinstance(error, FAULTS))
                recheck_at = time.time() + 1
            if recheck_at is not None:
                delay_seconds = max(0.01, recheck_at - time.time())
                tracked.timer = asyncio.get_running_loop().call_later(delay_seconds, self._wake, tracked)
        tracked.task = None

    async def _sync(self, tracked: Tracked) -> float | None:
        pod = tracked.pod
        name, namespace, uid = (pod["metadata"][key] for key in ("name", "namespace", "uid"))
        path = f"namespaces/{namespace}/pods/{name}"
        plan = pods.plan(pod, await self._look_up(tracked), time.time())
        if plan.bind:
            binding = {"metadata": {"name": name, "uid": uid}, "target": {"name": pods.NODE_NAME}}
            await self._api.call("POST", f"{path}/binding", binding)
        if plan.status:
            patch = {"metadata": {"uid": uid}, "status": plan.status}
            # The answer may carry someone else's change, whose watch event will now look old.
            if (written := await self._api.call("PATCH", f"{path}/status", patch)) and tracked.advance(
                written
            ):
                tracked.dirty = True
        for event in plan.events:
            if event not in tracked.sent:
                tracked.sent.add(event)
                await self._api.call("POST", f"namespaces/{namespace}/events", _event(pod, event))
        if plan.delete and not tracked.deleted:
            await self._api.call("DELETE", path, {"gracePeriodSeconds": 0, "preconditions": {"uid": uid}})
            tracked.deleted = True
        return plan.recheck_at

    async def _look_up(self, tracked: Tracked) -> pods.Facts:
        pod = tracked.pod
        statuses = pods.container_statuses(pod)
        for container in pods.all_containers(pod):
            name = container["name"]
            if name not in tracked.images or (tracked.images[name].error and not pods.is_finished(pod)):
                # After a restart of the node, a tag may have moved since the container started.
                image = statuses.get(name, {}).get("imageID") or container["image"]
                tracked.images[name] = await self._puller.pull(image)
        found = {}
        for kind, name in pods.pending_references(pod):
            path = f"namespaces/{pod['metadata']['namespace']}/{kind.lower()}s/{name}"
            if source := await self._api.call("GET", path):
                found[kind, name] = frozenset([*source.get("data", {}), *source.get("binaryData", {})])
        return pods.Facts(self._node_labels, tracked.images, found)


def _event(pod: Json, event: Event) -> Json:
    now = containers.timestamp(time.time())
    subject = {key: pod["metadata"][key] for key in ("name", "namespace", "uid")}
    return {
        "metadata": {"name": f"{subject['name'][:230]}.{time.time_ns():x}"},
        "involvedObject": {"apiVersion": "v1", "kind": "Pod", "fieldPath": event.field_path, **subject},
        "type": "Warning",
        "reason": event.reason,
        "message": event.message,
        "source": {"component": pods.NODE_NAME, "host": pods.NODE_NAME},
        "firstTimestamp": now,
        "lastTimestamp": now,
        "count": 1,
    }
