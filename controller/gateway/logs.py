"""`oc logs dc/NAME`: a finished revision's application log, or else the story of its rollout."""

import asyncio
import contextlib
import io
import re
import time
from collections import deque
from collections.abc import AsyncGenerator
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass

from aiohttp import web

from apis import names
from apis.core import Phase, Pod, Revision
from apis.loose import Json
from apis.meta import parse_time, utc
from apis.shapes import FieldError
from controller.gateway import changes, refusals, rollouts, streaming, work
from controller.gateway.calls import Call, is_set
from controller.gateway.refusals import Refusal
from controller.gateway.relay import STREAMING
from controller.gateway.upstream import Relayed, Upstream, refusal_for
from controller.kube import decoding
from controller.kube.client import PAGE_SIZE
from controller.kube.resources import CONFIGS, PODS, REVISIONS, Resource
from strategies.progress import Progress

START_SECONDS = 60
# The longest pause between reads, for a user who may not watch.
POLL_SECONDS = 2.0
MAX_TAIL_BYTES = 4 << 20

_Chunks = AsyncGenerator[bytes, None]
_POD_OPTIONS = ("follow", "sinceSeconds", "sinceTime", "timestamps", "tailLines", "limitBytes")


@dataclass(frozen=True)
class _Options:
    follow: bool
    timestamps: bool
    since: float
    tail_lines: int | None
    for_pods: dict[str, str]


async def get(upstream: Upstream, call: Call) -> web.StreamResponse:
    query, since_seconds = call.request.query, _number(call, "sinceSeconds", 1)
    options = _Options(
        is_set(call.request, "follow"),
        is_set(call.request, "timestamps"),
        time.time() - since_seconds if since_seconds else parse_time(query.get("sinceTime")),
        _number(call, "tailLines", 0),
        {key: query[key] for key in _POD_OPTIONS if key in query},
    )
    limit_bytes = _number(call, "limitBytes", 1)
    revision = await _revision(upstream, call)
    pod = await _application_pod(upstream, revision) if revision.phase is Phase.COMPLETE else None
    if pod:
        container = {"container": query["container"]} if "container" in query else {}
        chunks = _pod_log(upstream, pod, options.for_pods | container)
    else:
        chunks = _story(upstream, revision, options)
        if options.tail_lines is not None and not options.follow:
            chunks = _tail(chunks, options.tail_lines)
    return await streaming.send(call.request, _limited(chunks, limit_bytes), "text/plain")


def _number(call: Call, key: str, minimum: int) -> int | None:
    text = call.request.query.get(key)
    if text is not None and not (re.fullmatch(r"[0-9]{1,18}", text) and int(text) >= minimum):
        error = FieldError(key, f"is {text!r}; use a whole number from {minimum}")
        raise refusals.invalid(CONFIGS, call.target.name, [error])
    return None if text is None else int(text)


def _version(call: Call, config: Json) -> int:
    name, latest = call.target.name, rollouts.latest_version(config)
    version, previous = _number(call, "version", 1), is_set(call.request, "previous")
    if version and previous:
        raise refusals.invalid(
            CONFIGS, name, [FieldError("previous", "contradicts version; give one of them")]
        )
    if latest == 0:
        raise Refusal(400, f'no deployment exists for deploymentConfig "{name}"; see `oc describe` for why')
    if previous and latest == 1:
        raise Refusal(400, f'no previous deployment exists for deploymentConfig "{name}"')
    if version and version > latest:
        raise Refusal(
            400, f'invalid version for deploymentConfig "{name}": {version}; the latest is {latest}'
        )
    return version or latest - previous


async def _revision(upstream: Upstream, call: Call) -> Revision:
    """The revision asked for. The latest gets time to appear and to start."""
    config = await upstream.read(CONFIGS, call.target.namespace, call.target.name)
    version = _version(call, config)
    patient = version == rollouts.latest_version(config) and not is_set(call.request, "nowait")
    name = names.revision_name(call.target.name, version)
    revision = await rollouts.find_revision(upstream, config, version)
    with contextlib.suppress(TimeoutError):
        watch = _changes(upstream, call.target.namespace, (REVISIONS, name))
        async with asyncio.timeout(START_SECONDS), watch as changed:
            while patient and (revision is None or revision.phase is Phase.NEW):
                await changed()
                revision = await rollouts.find_revision(upstream, config, version)
    if revision is None:
        raise refusals.not_found(REVISIONS, name)
    return revision


def _changes(
    upstream: Upstream, namespace: str, *objects: tuple[Resource, str]
) -> AbstractAsyncContextManager[changes.Changed]:
    return changes.of(upstream.relay, namespace, *objects, max_pause_seconds=POLL_SECONDS)


def _belongs(pod: Pod, revision: Revision) -> bool:
    """A right to a DC's log is no right to the log of a pod that only has its labels or its name."""
    return any(owner.uid == revision.metadata.uid for owner in pod.metadata.owner_references)


async def _application_pod(upstream: Upstream, revision: Revision) -> Pod | None:
    pods = await _pods(upstream, revision)
    running = (pod for pod in pods if _belongs(pod, revision) and not pod.terminating)
    return min(running, key=lambda pod: (not pod.ready, pod.metadata.creation_timestamp), default=None)


async def _pods(upstream: Upstream, revision: Revision) -> list[Pod]:
    """As `Client.list_all` would give them, but a long page is not decoded on the event loop."""
    path = PODS.path(revision.metadata.namespace)
    params = {"limit": str(PAGE_SIZE), "labelSelector": f"{names.REVISION_LABEL}={revision.name}"}
    found: list[Pod] = []
    while True:
        data = work.weigh(await upstream.client.request("GET", path, params=params, resource=PODS.plural))
        pods, page = await work.run(decoding.page, data, Pod, PODS.plural, decoding.log_complaint)
        found += pods
        if not page.metadata.next:
            return found
        params["continue"] = page.metadata.next


async def _pod_log(upstream: Upstream, pod: Pod, params: dict[str, str]) -> _Chunks:
    path = PODS.path(pod.metadata.namespace, pod.metadata.name, "log")
    async with upstream.relay.open("GET", path, params=params, timeout=STREAMING) as response:
        if response.status >= 300:
            raise refusal_for(response.status, await response.read())
        yield b""
        async for chunk in response.content.iter_any():
            yield chunk


async def _story(upstream: Upstream, revision: Revision, options: _Options) -> _Chunks:
    """The journal, with each hook's or deployer's output after the line that announces it."""
    yield b""
    progress = Progress.of(revision)
    told = progress.dropped_lines
    if options.follow and options.tail_lines is not None:
        # Not past the last line: it may announce the pod whose output is still to come.
        told = progress.dropped_lines + len(progress.journal) - max(options.tail_lines, 1)
    watch = _changes(upstream, revision.metadata.namespace, (REVISIONS, revision.name))
    async with watch as changed:
        while True:
            progress = Progress.of(revision)
            pods = {pod.number: pod for pod in progress.announced_pods}
            for number, (at, line) in enumerate(progress.journal, progress.dropped_lines):
                if number < told:
                    continue
                if at >= options.since:
                    stamp = utc(at).strftime("%Y-%m-%dT%H:%M:%S.%f000Z ")
                    yield f"{stamp if options.timestamps else ''}{line}\n".encode()
                if (pod := pods.get(number)) and (options.follow or not pod.retry):
                    async with contextlib.aclosing(
                        _job_log(upstream, revision, pod.point, options)
                    ) as chunks:
                        async for chunk in chunks:
                            yield chunk
            told = progress.dropped_lines + len(progress.journal)
            if revision.phase.terminal and not progress.journal:
                reason = revision.metadata.annotations.get(names.STATUS_REASON, "no reason was recorded")
                yield f"--> {revision.name} is {revision.phase}: {reason}\n".encode()
            if revision.phase.terminal or not options.follow:
                return
            await changed()
            if not (newer := await _reread(upstream, revision)):
                return
            revision = newer


async def _reread(upstream: Upstream, revision: Revision) -> Revision | None:
    found = await upstream.client.get(REVISIONS, revision.metadata.namespace, revision.name, Revision)
    return found if found and found.metadata.uid == revision.metadata.uid else None


async def _job_log(upstream: Upstream, revision: Revision, point: str, options: _Options) -> _Chunks:
    """Nothing if the pod is gone."""
    if not (pod := await _job_pod(upstream, revision, point, follow=options.follow)):
        return
    last = b"\n"
    try:
        async with contextlib.aclosing(_pod_log(upstream, pod, options.for_pods)) as chunks:
            async for chunk in chunks:
                last = chunk or last
                yield chunk
    except (Relayed, Refusal) as error:
        yield f"(the output of pod {pod.metadata.name} is not available: {error})\n".encode()
    yield b"" if last.endswith(b"\n") else b"\n"


async def _job_pod(upstream: Upstream, revision: Revision, point: str, *, follow: bool) -> Pod | None:
    """The pod, if it has started. When following, waits for that while it is the journal's last news."""
    name, progress = names.job_pod_name(revision.name, point), Progress.of(revision)
    announced, last_number = progress.journal, progress.dropped_lines + len(progress.journal) - 1
    is_last_news = any((line.number, line.point) == (last_number, point) for line in progress.announced_pods)
    namespace = revision.metadata.namespace
    async with _changes(upstream, namespace, (REVISIONS, revision.name), (PODS, name)) as changed:
        while True:
            pod = await upstream.client.get(PODS, namespace, name, Pod)
            if pod and _belongs(pod, revision) and pod.status.phase != "Pending":
                return pod
            has_moved_on = revision.phase.terminal or Progress.of(revision).journal != announced
            if has_moved_on or not (follow and is_last_news):
                return None
            await changed()
            if not (newer := await _reread(upstream, revision)):
                return None
            revision = newer


async def _tail(chunks: _Chunks, count: int) -> _Chunks:
    kept = bytearray()
    async with contextlib.aclosing(chunks):
        async for chunk in chunks:
            kept += chunk
            del kept[:-MAX_TAIL_BYTES]
    yield await work.in_thread(lambda: b"".join(deque(io.BytesIO(kept), maxlen=count)))


async def _limited(chunks: _Chunks, limit_bytes: int | None) -> _Chunks:
    sent = 0
    async with contextlib.aclosing(chunks):
        async for chunk in chunks:
            yield chunk if limit_bytes is None else chunk[: limit_bytes - sent]
            sent += len(chunk)
            if limit_bytes is not None and sent >= limit_bytes:
                return
