"""One request, as the API server's own conventions read it."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import msgspec
from aiohttp import web

from apis.loose import Json
from controller.gateway import bodies, tenants, work
from controller.gateway.identity import User
from controller.gateway.refusals import Refusal
from controller.kube.client import JSON
from controller.kube.resources import PROJECTS

T = TypeVar("T")

_VERBS = {"GET": "get", "POST": "create", "PUT": "update", "PATCH": "patch", "DELETE": "delete"}


@dataclass(frozen=True)
class Target:
    group: str
    plural: str
    namespace: str = ""
    name: str = ""
    subresource: str = ""

    @property
    def resource(self) -> str:
        return f"{self.plural}/{self.subresource}" if self.subresource else self.plural


def parse_target(path: str) -> Target | None:
    """`/apis/GROUP/v1[/namespaces/NS]/PLURAL[/NAME[/SUBRESOURCE]]`, already percent-decoded."""
    parts = path.strip("/").split("/")
    if any(part in ("", ".", "..") for part in parts):
        return None
    match parts:
        case ["apis", group, "v1", "namespaces", namespace, plural, *rest] if len(rest) <= 2:
            return Target(group, plural, namespace, *rest)
        case ["apis", group, "v1", plural]:
            return Target(group, plural)
        case ["apis", PROJECTS.group, "v1", plural, name]:
            return Target(PROJECTS.group, plural, "", name)
    return None


def verb_of(request: web.Request, target: Target) -> str:
    verb = _VERBS.get(request.method, "other")
    if verb == "get" and not target.name:
        return "watch" if is_set(request, "watch") else "list"
    return "deletecollection" if verb == "delete" and not target.name else verb


def is_set(request: web.Request, parameter: str) -> bool:
    return request.query.get(parameter, "0").lower() not in ("0", "false")


@dataclass(frozen=True)
class Call:
    request: web.Request
    user: User
    verb: str
    target: Target
    warnings: list[str] = field(default_factory=list)
    """`Warning` headers for the answer."""
    dry_runs: dict[bytes, tuple[int, Json, list[str]]] = field(default_factory=dict)
    """The API server's code, refusal and warnings for each body that was tried on its behalf."""
    early_dry_runs: list[asyncio.Task[None]] = field(default_factory=list)
    """Those that were started on a guess, and may yet add to `dry_runs`."""

    @property
    def dry_run(self) -> bool:
        return "dryRun" in self.request.query

    def warn(self, message: str) -> None:
        printable = "".join(c if c.isascii() and c.isprintable() else " " for c in message)
        self.warnings.append(f"299 - {msgspec.json.encode(printable).decode()}")

    async def data(self) -> bytes:
        """The body as it was sent."""
        request, visit = self.request, tenants.current()
        length = request.content_length
        if (length or 0) > bodies.MAX_BYTES:
            raise bodies.too_large()
        is_unknown = request.body_exists and (length is None or "Content-Encoding" in request.headers)
        visit.is_large |= is_unknown or (length or 0) > work.LARGE_BYTES
        # A large body waits unread, where it takes little memory.
        await visit.make_room()
        try:
            return await request.read()
        except web.HTTPRequestEntityTooLarge:
            raise bodies.too_large() from None

    async def body(self) -> Any:
        data, headers = await self.data(), self.request.headers
        if encoding := headers.get("Content-Encoding"):
            data = await work.in_thread(bodies.inflate, data, encoding)
        content_type = headers.get("Content-Type", JSON)
        work.weigh(data)
        if await work.run(bodies.is_yaml, data, content_type):
            # It is slow to read, and a few aliases can stand for a large object.
            work.expect_much()
        body = await work.run(bodies.decode, data, content_type)
        if bodies.may_multiply(body):
            work.expect_much()
        return body

    async def object_body(self) -> Json:
        body = await self.body()
        if not isinstance(body, dict):
            raise Refusal(400, "the body is not an object; send one")
        return body

    def check_names(self, name: object, namespace: object = "") -> None:
        """RBAC has judged the URL, so a body may not point anywhere else."""
        if self.target.name and name != self.target.name:
            raise Refusal(400, f"the body names {name!r} but the URL {self.target.name!r}; make them match")
        if namespace and namespace != self.target.namespace:
            raise Refusal(
                400,
                f"the body has namespace {namespace!r}, the URL {self.target.namespace!r}; make them match",
            )


def typed(body: Json, view: type[T]) -> T:
    try:
        return msgspec.convert(body, view)
    except msgspec.ValidationError as error:
        raise Refusal(400, f"the body cannot be read: {error}") from None


def answer(body: Json, code: int = 200) -> web.Response:
    return encoded_answer(msgspec.json.encode(body), code)


async def answer_with(build: Callable[[], Json], code: int = 200) -> web.Response:
    """For a body that may be large."""
    return encoded_answer(await work.run(lambda: msgspec.json.encode(build())), code)


def encoded_answer(body: bytes, code: int = 200) -> web.Response:
    return web.Response(status=code, body=body, content_type=JSON)
