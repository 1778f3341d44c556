"""Getting, listing and watching projects."""

import asyncio
import contextlib
import re
import time
from collections.abc import AsyncGenerator

import msgspec
from aiohttp import web

from apis import nesting
from apis.loose import Json
from apis.meta import Object
from controller.gateway import refusals, streaming, work
from controller.gateway.calls import Call, answer_with
from controller.gateway.project import rules
from controller.gateway.project.visibility import Visibility
from controller.gateway.refusals import Refusal
from controller.gateway.upstream import Upstream
from controller.kube.client import JSON
from controller.kube.resources import NAMESPACES, PROJECTS

MAX_WATCH_SECONDS = 600
# A watch lists again after a change, so a busy cluster must not make it do so without a pause.
_WATCH_PAUSE_SECONDS = 0.5
_SELECTORS = ("labelSelector", "fieldSelector")


class _Namespaces(Object, frozen=True):
    items: tuple[msgspec.Raw, ...] = ()


def refusal(call: Call, name: str) -> Refusal:
    """The same whether the project exists or not."""
    cause = f'User "{call.user.name}" cannot {call.verb} it; check the name, or ask its admin for a role'
    return refusals.about(PROJECTS, name, 403, f"is forbidden: {cause}")


async def namespace_of(upstream: Upstream, name: str) -> Json:
    if (found := await upstream.find(NAMESPACES, "", name)) is None:
        raise refusals.not_found(PROJECTS, name)
    return found


class ProjectReads:
    def __init__(self, upstream: Upstream, visibility: Visibility) -> None:
        self._upstream = upstream
        self._visibility = visibility

    async def get(self, call: Call) -> web.Response:
        if not await self._visibility.sees(call.user, call.target.name):
            raise refusal(call, call.target.name)
        found = await namespace_of(self._upstream, call.target.name)
        return await answer_with(lambda: rules.LAYOUT.as_asked(call, rules.as_project(found)))

    async def list_all(self, call: Call) -> web.Response:
        version, projects = await self._visible(call)
        header = {"apiVersion": PROJECTS.api_version, "kind": f"{PROJECTS.kind}List"}
        found = header | {"metadata": {"resourceVersion": version}, "items": list(projects.values())}
        return await answer_with(lambda: rules.LAYOUT.as_asked(call, found))

    async def watch(self, call: Call) -> web.StreamResponse:
        return await streaming.send(call.request, self._events(call), JSON)

    async def _visible(self, call: Call, shown: dict[str, Json] | None = None) -> tuple[str, dict[str, Json]]:
        """The list's version, and the projects by name. The API server applies the selectors.

        One that was `shown` stays while it is being deleted: its bindings go first, and `oc delete` waits.
        """
        params = {key: call.request.query[key] for key in _SELECTORS if key in call.request.query}
        data = await self._upstream.page(NAMESPACES, "", params)
        version, undecoded = await work.run(_by_name, work.weigh(data))
        seen = await self._visibility.among(call.user, undecoded)
        for name in (undecoded.keys() & (shown or {}).keys()) - seen:
            now = msgspec.json.decode(undecoded[name], type=Object).metadata
            if shown and now.deletion_timestamp and now.uid == shown[name]["metadata"]["uid"]:
                seen.add(name)
        return version, await work.run(
            lambda: {name: rules.as_project(msgspec.json.decode(undecoded[name])) for name in sorted(seen)}
        )

    async def _events(self, call: Call) -> AsyncGenerator[bytes, None]:
        """The differences between one list and the next, so that gaining or losing a role is an event too."""
        query, changed, woken = call.request.query, set[str](), asyncio.Event()
        deadline = time.monotonic() + min(
            _number(query.get("timeoutSeconds", "")) or MAX_WATCH_SECONDS, MAX_WATCH_SECONDS
        )

        def note(name: str) -> None:
            changed.add(name)
            woken.set()

        with self._visibility.listening(note):
            sees_all = await self._visibility.sees(call.user, "")
            _, shown = await self._visible(call)
            yield await work.run(_changes, call, _known_before(call, shown), shown)
            while (left_seconds := deadline - time.monotonic()) > 0:
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(woken.wait(), left_seconds)
                concerns_user = sees_all or changed & (self._visibility.candidates(call.user) | shown.keys())
                changed.clear()
                woken.clear()
                if concerns_user:
                    before, (_, shown) = shown, await self._visible(call, shown)
                    yield await work.run(_changes, call, before, shown)
                await asyncio.sleep(_WATCH_PAUSE_SECONDS)


def _by_name(data: bytes) -> tuple[str, dict[str, msgspec.Raw]]:
    found = msgspec.json.decode(nesting.cut(data), type=_Namespaces)
    named = {msgspec.json.decode(item, type=Object).metadata.name: item for item in found.items}
    return found.metadata.resource_version, named


def _known_before(call: Call, now: dict[str, Json]) -> dict[str, Json]:
    """What a watcher is taken to have listed. `oc delete` waits for one name, which may be gone already."""
    since = _number(call.request.query.get("resourceVersion", ""))
    known = {name: found for name, found in now.items() if int(found["metadata"]["resourceVersion"]) <= since}
    named = re.fullmatch(r"metadata\.name==?([-a-z0-9]+)", call.request.query.get("fieldSelector", ""))
    if since and named and named[1] not in now:
        known[named[1]] = rules.as_project({"metadata": {"name": named[1], "resourceVersion": str(since)}})
    return known


def _changes(call: Call, before: dict[str, Json], after: dict[str, Json]) -> bytes:
    events = [
        *(("DELETED", project) for name, project in before.items() if name not in after),
        *(
            ("MODIFIED" if name in before else "ADDED", p)
            for name, p in after.items()
            if p != before.get(name)
        ),
    ]
    return msgspec.json.Encoder().encode_lines(
        {"type": t, "object": rules.LAYOUT.as_asked(call, p)} for t, p in events
    )


def _number(given: str) -> int:
    return int(given) if re.fullmatch(r"[0-9]{1,20}", given) else 0
