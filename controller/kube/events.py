"""Records Kubernetes events in the background. They are best effort: no rollout waits for one."""

import asyncio
import time
from collections import deque

import structlog
from cachetools import TTLCache

from apis.meta import Json, ObjectMeta, format_time
from controller.kube import metrics, resources
from controller.kube.client import Client
from controller.kube.errors import ApiError
from controller.kube.resources import Resource

log = structlog.get_logger()

MAX_MESSAGE_CHARS = 1000
MAX_QUEUED = 5000
MAX_REMEMBERED = 1000
REPEAT_SECONDS = 600
SENDERS = 2


class _Events(asyncio.Queue[Json]):
    """Namespaces take turns. When it is full, the one with the longest line loses its oldest event."""

    def _init(self, maxsize: int) -> None:
        self._lines: dict[str, deque[Json]] = {}
        self._length = 0

    def qsize(self) -> int:
        return self._length

    def empty(self) -> bool:
        return not self._length

    def _put(self, item: Json) -> None:
        self._lines.setdefault(item["metadata"]["namespace"], deque()).append(item)
        self._length += 1

    def _get(self) -> Json:
        return self._pop(next(iter(self._lines)))

    def make_room(self) -> None:
        if self._length >= MAX_QUEUED:
            self._pop(max(self._lines, key=lambda namespace: len(self._lines[namespace])))
            self.task_done()
            metrics.EVENTS_DROPPED.inc()

    def _pop(self, namespace: str) -> Json:
        line = self._lines.pop(namespace)
        event = line.popleft()
        if line:
            self._lines[namespace] = line
        self._length -= 1
        return event


class Recorder:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._queue = _Events()
        self._warned: TTLCache[tuple[str, str, str], None] = TTLCache(MAX_REMEMBERED, REPEAT_SECONDS)

    def record(
        self,
        resource: Resource,
        subject: ObjectMeta,
        reason: str,
        message: str,
        *,
        warning: bool = False,
        component: str = "deploymentconfig-controller",
    ) -> None:
        """Log the event and queue it. A warning is not repeated within ten minutes."""
        message = message[:MAX_MESSAGE_CHARS]
        if warning:
            if (key := (subject.uid, reason, message)) in self._warned:
                return
            self._warned[key] = None
        write = log.warning if warning else log.info
        write(message, reason=reason, kind=resource.kind, namespace=subject.namespace, name=subject.name)
        now = format_time(time.time())
        event = {
            "metadata": {"name": f"{subject.name[:230]}.{time.time_ns():x}", "namespace": subject.namespace},
            "involvedObject": {
                "apiVersion": resource.public.api_version,
                "kind": resource.kind,
                "namespace": subject.namespace,
                "name": subject.name,
                "uid": subject.uid,
            },
            "type": "Warning" if warning else "Normal",
            "reason": reason,
            "message": message,
            "source": {"component": component},
            "firstTimestamp": now,
            "lastTimestamp": now,
            "count": 1,
        }
        self._queue.make_room()
        self._queue.put_nowait(event)

    async def run(self) -> None:
        await asyncio.gather(*(self._send() for _ in range(SENDERS)))

    async def flush(self) -> None:
        await self._queue.join()

    async def _send(self) -> None:
        while True:
            event = await self._queue.get()
            try:
                await self._client.create(resources.EVENTS, event["metadata"]["namespace"], event)
            except ApiError as error:
                metrics.EVENTS_DROPPED.inc()
                log.debug("dropped an event", reason=event["reason"], cause=error.message)
            self._queue.task_done()
