"""What a page reads from the server when it needs it. Those who look at the same page share each answer."""

import asyncio
from collections.abc import Callable, Coroutine, Hashable
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

from cachetools import TTLCache
from rich.text import Text

from apis.core import Pod, Revision
from apis.releaserule import StoredRule
from controller.images import workloads
from controller.images.workloads import Workload
from controller.kube.client import Client
from controller.kube.errors import ApiError, Unavailable
from controller.kube.resources import PODS, RULES, Resource
from controller.summary.observation import Observation
from rollkeeper.console import rights
from rollkeeper.console.mirror import Mirror
from rollkeeper.rollouts import reading
from strategies import diagnosis
from triggers import tags

T = TypeVar("T")

TIMEOUT_SECONDS = 10
# Pods and their output are not watched, so a page is at most this and one redraw behind them.
BRIEF_SECONDS = 1
LONG_SECONDS = 15
MAX_REMEMBERED = 500
OUTPUT_LINES = 200
OUTPUT_BYTES = 64 * 1024


class HookOutput(NamedTuple):
    text: str = ""
    note: str = ""
    """Why there is no text, or not all of it."""


class Reads:
    def __init__(self, client: Client, mirror: Mirror) -> None:
        self._client = client
        self._mirror = mirror
        self._answers: dict[float, TTLCache[Hashable, asyncio.Task[Any]]] = {
            seconds: TTLCache(MAX_REMEMBERED, seconds) for seconds in (BRIEF_SECONDS, LONG_SECONDS)
        }

    async def app(self, namespace: str, name: str) -> Observation:
        """Read anew, since a verdict needs the DC before its RCs, and two watches give no order."""
        mirror = self._mirror
        copies = (mirror.configs.get(namespace, name), *mirror.revisions_by_config.get((namespace, name)))
        versions = tuple(copy.metadata.resource_version for copy in copies if copy)
        return await self._shared(
            ("app", namespace, name, versions),
            BRIEF_SECONDS,
            lambda: reading.one(self._client, namespace, name, pods=True, heads=True),
        )

    def app_as_last_seen(self, namespace: str, name: str) -> Observation | None:
        mirror = self._mirror
        if not (stored := mirror.configs.get(namespace, name)):
            return None
        seen = Observation(stored, reading.owned(stored, mirror.revisions_by_config.get((namespace, name))))
        streams = {tag: mirror.streams.get(tag.namespace, tag.stream) for tag in seen.tags}
        return replace(seen, heads={tag: tags.resolve(tag, found) for tag, found in streams.items() if found})

    async def may_patch(self, resource: Resource, namespace: str, name: str) -> bool:
        return await self._shared(
            ("may", resource, namespace, name),
            LONG_SECONDS,
            lambda: rights.may(self._client, "patch", resource, namespace, name),
        )

    async def rules(self, namespace: str) -> list[StoredRule]:
        return await self._optional(RULES, namespace, StoredRule)

    async def workloads(self, namespace: str) -> list[tuple[str, Workload]]:
        """With their kinds. Those that the user may not list are left out."""
        lists = await asyncio.gather(*(self._optional(kind, namespace, Workload) for kind in workloads.KINDS))
        return [
            (kind.kind, each) for kind, found in zip(workloads.KINDS, lists, strict=True) for each in found
        ]

    async def output(self, revision: Revision, pod: str, *, running: bool) -> HookOutput:
        key = ("output", revision.metadata.uid, revision.metadata.resource_version, pod)
        seconds = BRIEF_SECONDS if running else LONG_SECONDS
        try:
            return await self._shared(key, seconds, lambda: self._output(revision, pod))
        except ApiError as error:
            why = "it needs the right to get pods and pods/log" if error.status == 403 else error.message
            return HookOutput(note=f"The output is not shown: {why}.")

    async def _output(self, revision: Revision, name: str) -> HookOutput:
        namespace = revision.metadata.namespace
        pod = await self._client.get(PODS, namespace, name, Pod)
        if not (pod and any(owner.uid == revision.metadata.uid for owner in pod.metadata.owner_references)):
            return HookOutput(note=f"There is no pod {name}, and so no output.")
        if pod.status.phase == "Pending":
            return HookOutput(note=f"Pod {name} has not started yet.")
        # A mesh may have added a container.
        ours = {each.name for each in pod.status.container_statuses} & {"lifecycle", "deployment"}
        params = {
            "tailLines": str(OUTPUT_LINES),
            "limitBytes": str(OUTPUT_BYTES),
            "container": min(ours, default=""),
        }
        data = await self._client.request("GET", PODS.path(namespace, name, "log"), params=params)
        is_cut = len(data) >= OUTPUT_BYTES or data.count(b"\n") >= OUTPUT_LINES
        note = f"This is a part. For all of it, run `kubectl logs {name} -n {namespace}`." if is_cut else ""
        text = Text.from_ansi(data.decode(errors="replace")).plain
        return HookOutput(diagnosis.masked(text), note if data else "It has printed nothing.")

    async def _optional(self, resource: Resource, namespace: str, view: type[T]) -> list[T]:
        if self._mirror.outage:
            return []
        try:
            return await self._shared(
                (resource, namespace), LONG_SECONDS, lambda: self._client.list_all(resource, namespace, view)
            )
        except ApiError:
            return []

    async def _shared(self, key: Hashable, seconds: float, read: Callable[[], Coroutine[Any, Any, T]]) -> T:
        answers = self._answers[seconds]

        async def within_time() -> T:
            try:
                return await asyncio.wait_for(read(), TIMEOUT_SECONDS)
            except TimeoutError:
                raise Unavailable(0, f"no answer from the API server within {TIMEOUT_SECONDS}s") from None

        def forget_an_outage(task: asyncio.Task[T]) -> None:
            if task.cancelled() or isinstance(task.exception(), Unavailable):
                answers.pop(key, None)

        if (task := answers.get(key)) is None:
            task = answers[key] = asyncio.create_task(within_time())
            task.add_done_callback(forget_an_outage)
        # One reader's leaving must not cancel the read for the others.
        result: T = await asyncio.shield(task)
        return result
