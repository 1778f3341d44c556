"""The console's HTTP side. Each page has one URL, which answers with HTML or with a stream of its redraws."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from typing import Any

import aiohttp_sse
import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler
from yarl import URL

from apis import policy
from apis.policy import Policy, StoredPolicy
from controller.kube.client import Client
from controller.kube.errors import ApiError
from controller.kube.resources import POLICIES
from controller.summary.observation import Observation
from rollkeeper.console import actions, markup
from rollkeeper.console.actions import Proposal, Wish
from rollkeeper.console.entrance import Entrance
from rollkeeper.console.labels import KnownVersions
from rollkeeper.console.mirror import Mirror
from rollkeeper.console.pages import Content, NoPage, Pages
from rollkeeper.errors import UserError
from rollkeeper.rollouts import reading, steering
from rollkeeper.rollouts.changes import Change

MAX_OPEN_PAGES = 200
MIN_PAUSE_SECONDS = 0.2
# For what no watch tells of: pods, their output, and the clock.
REDRAW_SECONDS = 2
FIRST_LIST_SECONDS = 3

_NAME = "[a-z0-9][a-z0-9.-]{0,252}"
_OBJECT = f"{{namespace:{_NAME}}}/{{name:{_NAME}}}"
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_Build = Callable[..., Awaitable[Content]]


class _Outdated(Exception):
    """What would run is no longer what the person agreed to."""

    def __init__(self, proposal: Proposal) -> None:
        self.proposal = proposal


class Site:
    def __init__(
        self, client: Client, mirror: Mirror, entrance: Entrance, *, read_only: bool, cluster_flags: str = ""
    ) -> None:
        """`cluster_flags` make a command reach the cluster that the console shows."""
        self._cluster_flags = cluster_flags
        self._client = client
        self._mirror = mirror
        self._entrance = entrance
        self._read_only = read_only
        self._versions = KnownVersions(client, mirror.announce)
        self._pages = Pages(client, mirror, self._versions, read_only=read_only)
        self._templates = markup.environment(self._versions.of)
        self._open_pages = 0

    def app(self) -> web.Application:
        pages = self._pages
        built: dict[str, _Build] = {
            "/": pages.apps,
            f"/apps/{_OBJECT}": pages.app,
            f"/apps/{_OBJECT}/revisions": pages.revision,
            "/streams": pages.streams,
            f"/streams/{_OBJECT}": pages.stream,
        }
        app = web.Application(middlewares=[self._guard], client_max_size=4096)
        app.add_routes(web.get(path, partial(self._page, build)) for path, build in built.items())
        app.add_routes([web.post(f"/apps/{_OBJECT}", self._act), web.static("/static", markup.STATIC)])
        app.on_response_prepare.append(_add_headers)
        return app

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        entrance, headers = self._entrance, request.headers
        if request.path == "/healthz":
            return web.Response(text="ok\n")
        if stranger := entrance.stranger(headers.get("Host", ""), headers.get("Origin")):
            return web.Response(status=403, text=f"{stranger}\n")
        if entrance.redeem(request.query.get("ticket", "")):
            raise web.HTTPSeeOther(URL("/").with_query(token=entrance.token))
        bearer = headers.get("Authorization", "").removeprefix("Bearer ")
        token, cookie = request.query.get("token"), _cookie_name(request)
        # The page would keep a wrong token in place of the right one, so a cookie does not excuse it.
        credentials = (bearer, request.cookies.get(cookie, "")) if token is None else (token, "")
        if not (request.path.startswith("/static/") or entrance.may_read(*credentials)):
            return self._html(request, Content("locked.html", status=401))
        if request.method == "POST" and self._read_only:
            return self._refusal(request, 403, "This console is read-only.")
        if request.method == "POST" and not entrance.may_change(bearer):
            return self._refusal(
                request, 401, "Open the URL that `rollkeeper console` printed, and try again."
            )
        try:
            response = await handler(request)
        except web.HTTPNotFound:
            return self._html(request, NoPage(404, "No such page", "The console has no page here.").content)
        if token and entrance.may_change(token) and not response.prepared:
            response.set_cookie(cookie, entrance.reading_key, httponly=True, samesite="Lax")
        return response

    async def _page(self, build: _Build, request: web.Request) -> web.StreamResponse:
        async def content() -> Content:
            try:
                return await build(request.query, **request.match_info)
            except NoPage as missing:
                return missing.content

        if "action" in request.query and build == self._pages.app:
            return await self._ask(request)
        if "text/event-stream" in request.headers.get("Accept", ""):
            return await self._redraws(request, content)
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(FIRST_LIST_SECONDS):
                while not (self._mirror.loaded or self._mirror.outage):
                    await self._mirror.news.wait()
        return self._html(request, await content())

    async def _redraws(
        self, request: web.Request, content: Callable[[], Awaitable[Content]]
    ) -> web.StreamResponse:
        if self._open_pages >= MAX_OPEN_PAGES:
            return web.Response(status=503, text=f"The console keeps at most {MAX_OPEN_PAGES} pages live.\n")
        self._open_pages += 1
        sent, events = "", aiohttp_sse.EventSourceResponse()
        try:
            with contextlib.suppress(ConnectionError, TimeoutError):
                await events.prepare(request)
                while request.transport and events.is_connected():
                    news, started = self._mirror.news, time.monotonic()
                    if (drawn := self._render(request, await content(), whole=False)) != sent:
                        await events.send(sent := drawn, event="page")
                    # The dearer a page is, the less often it is drawn.
                    await asyncio.sleep(
                        min(REDRAW_SECONDS, MIN_PAUSE_SECONDS + 2 * (time.monotonic() - started))
                    )
                    with contextlib.suppress(TimeoutError):
                        await asyncio.wait_for(news.wait(), REDRAW_SECONDS - MIN_PAUSE_SECONDS)
        finally:
            self._open_pages -= 1
            if events.is_connected():
                events.stop_streaming()
        return events

    async def _ask(self, request: web.Request) -> web.Response:
        """The confirmation."""
        if self._read_only:
            return self._refusal(request, 403, "This console is read-only.")

        async def confirmation(namespace: str, name: str, wish: Wish) -> Content:
            seen = await reading.one(self._client, namespace, name, heads=True)
            return await self._confirmation(
                actions.propose(seen, wish, await self._policy(namespace, name)), wish
            )

        return await self._of_wish(request, confirmation)

    async def _act(self, request: web.Request) -> web.Response:
        seal = request.query.get("seal", "")

        async def outcome(namespace: str, name: str, wish: Wish) -> Content:
            guard = await self._policy(namespace, name)

            def decide(seen: Observation) -> Change:
                if (proposal := actions.propose(seen, wish, guard)).seal != seal:
                    raise _Outdated(proposal)
                return proposal.change

            try:
                change = await steering.steer(self._client, namespace, name, decide)
            except _Outdated as outdated:
                return replace(await self._confirmation(outdated.proposal, wish, outdated=True), status=409)
            return Content("done.html", {"name": name, "change": change})

        return await self._of_wish(request, outcome)

    async def _policy(self, namespace: str, name: str) -> Policy | None:
        """None if the user may not read it."""
        try:
            stored = await self._client.get(POLICIES, namespace, name, StoredPolicy)
        except ApiError as error:
            if error.status != 403:
                raise
            return None
        read = policy.read(stored) if stored else None
        return read if isinstance(read, Policy) else Policy()

    async def _confirmation(self, proposal: Proposal, wish: Wish, *, outdated: bool = False) -> Content:
        await self._versions.settle(image.source for image in proposal.images)
        return Content("confirm.html", {"proposal": proposal, "wish": wish, "outdated": outdated})

    async def _of_wish(
        self, request: web.Request, answer: Callable[[str, str, Wish], Awaitable[Content]]
    ) -> web.Response:
        namespace, name = request.match_info["namespace"], request.match_info["name"]
        try:
            self._pages.require_covered(namespace)
            return self._html(request, await answer(namespace, name, Wish.of(request.query)))
        except NoPage as missing:
            return self._refusal(request, missing.content.status, str(missing))
        except (UserError, msgspec.DecodeError) as error:
            return self._refusal(request, 409, str(error))
        except ApiError as error:
            return self._refusal(request, 403 if error.status == 403 else 502, error.message)

    def _refusal(self, request: web.Request, status: int, message: str) -> web.Response:
        return self._html(request, Content("refused.html", {"message": message}, status))

    def _html(self, request: web.Request, content: Content) -> web.Response:
        text = self._render(request, content, whole=True)
        return web.Response(status=content.status, text=text, content_type="text/html")

    def _render(self, request: web.Request, content: Content, *, whole: bool) -> str:
        mirror = self._mirror
        frame: dict[str, Any] = {
            "whole": whole,
            # Links are relative, so that a proxy may serve the console below a path.
            "root": "../" * (request.rel_url.raw_path.count("/") - 1) or "./",
            "section": "streams" if request.path.startswith("/streams") else "apps",
            "now": time.time(),
            "cluster": self._client.connection.host.partition("://")[2].rpartition("@")[2],
            "scope": mirror.namespaces,
            "loaded": mirror.loaded,
            "outage": mirror.outage,
            "outage_since": mirror.outage_since,
            "read_only": self._read_only,
            "cluster_flags": self._cluster_flags,
        }
        return self._templates.get_template(content.template).render(frame | content.values)


def _cookie_name(request: web.Request) -> str:
    """With the port, so that two consoles on one machine do not replace each other's."""
    port = request.headers.get("Host", "").rpartition(":")[2]
    return f"rollkeeper-{port if port.isascii() and port.isdigit() else 'console'}"


async def _add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)
    response.headers["Cache-Control"] = "no-cache" if request.path.startswith("/static/") else "no-store"
