"""The gateway's two ways to the API server: as the user, and as itself after a review."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager, suppress
from itertools import islice
from typing import Any

import aiohttp
import msgspec

from apis import nesting
from apis.loose import Json, mapping, mappings
from controller.gateway import changes, refusals, work
from controller.gateway.calls import Call, Target
from controller.gateway.identity import User
from controller.gateway.refusals import Refusal
from controller.gateway.relay import BOUNDED, Relay
from controller.gateway.settings import GatewaySettings
from controller.kube import decoding, resources
from controller.kube.access import Access
from controller.kube.client import JSON, Client
from controller.kube.errors import ApiError, Conflict
from controller.kube.resources import Resource

# The controller writes status many times a second during a rollout, and a user has no queue to fall back on.
CONFLICT_ROUNDS = 25
MAX_WARNINGS = 10
_MAX_POLL_SECONDS = 0.25


class Relayed(Exception):
    """The API server's refusal, to be passed on as it is."""

    def __init__(self, status: Json, retry_after: str = "") -> None:
        super().__init__(status.get("message"))
        self.status = status
        self.retry_after = retry_after


@contextmanager
def as_conflict() -> Iterator[None]:
    try:
        yield
    except Relayed as refusal:
        if refusal.status["code"] == 409:
            raise Conflict(409, str(refusal)) from None
        raise


def refusal_for(code: int, data: bytes, retry_after: str = "") -> Exception:
    try:
        status = decoding.decode(data, dict)
    except msgspec.DecodeError:
        status = {}
    # A 404 that names no object means that `direct` is not served. Passed on, it would tell the
    # garbage collector that every DeploymentConfig is gone. A 401 is about our own token.
    unserved = code == 404 and not mapping(status.get("details")).get("name")
    if unserved or code == 401 or status.get("kind") != "Status":
        return Refusal(
            503, f"the API server answered the gateway with {code}; check its account and the CRDs"
        )
    return Relayed({**status, "code": code}, retry_after)


def read_for(call: Call, data: bytes) -> Json:
    """An answer to pass on. The user is warned of each object in it that had to be cut."""
    shallow = nesting.cut(data)
    found = msgspec.json.decode(shallow, type=dict)
    if shallow is not data:
        objects = found.get("items") or [row.get("object") for row in mappings(found.get("rows"))] or [found]
        deep = ((obj["metadata"], field) for obj in mappings(objects) if (field := nesting.deep_field(obj)))
        for metadata, field in islice(deep, max(MAX_WARNINGS - len(call.warnings), 0)):
            name = f"{metadata.get('namespace')}/{metadata.get('name')}"
            call.warn(f"{name}: {field} {nesting.TOO_DEEP} and is shown cut short; remove it")
    return found


async def decoded(data: bytes) -> Json:
    work.weigh(data)
    return await work.run(lambda: decoding.decode(data, dict))


class Upstream:
    def __init__(self, client: Client, relay: Relay, settings: GatewaySettings) -> None:
        self.relay = relay
        self.client = client
        self.settings = settings
        self.access = Access(client, settings.shared_image_namespaces)

    @asynccontextmanager
    async def open_as_user(
        self,
        call: Call,
        method: str,
        path: str,
        *,
        body: Any = None,
        params: Mapping[str, str] | None = None,
        content_type: str = JSON,
        accept: str = JSON,
        timeout: aiohttp.ClientTimeout = BOUNDED,
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """A 2xx response. Only these headers go on, so a caller cannot add an identity of its own."""
        headers = [
            *call.user.impersonation_headers(),
            ("Accept", accept),
            ("Content-Type", content_type),
            ("User-Agent", call.request.headers.get("User-Agent", "unknown")),
        ]
        params = call.request.query if params is None else params
        async with self.relay.open(
            method, path, body=body, params=params, headers=headers, timeout=timeout
        ) as response:
            call.warnings.extend(response.headers.getall("Warning", ()))
            if response.status >= 300:
                raise refusal_for(
                    response.status, await response.read(), response.headers.get("Retry-After", "")
                )
            yield response

    async def as_user(self, call: Call, method: str, path: str, **options: Any) -> tuple[Json, int]:
        async with self.open_as_user(call, method, path, **options) as response:
            data = await response.read()
        return await work.run(read_for, call, work.weigh(data)), response.status

    async def allows(self, user: User, verb: str, target: Target) -> bool:
        attributes = {
            "verb": verb,
            "group": target.group,
            "version": "v1",
            "resource": target.plural,
            "subresource": target.subresource,
            "namespace": target.namespace,
            "name": target.name,
        }
        review = {"spec": {**user.review_subject(), "resourceAttributes": attributes}}
        verdict = msgspec.json.decode(await self.client.create(resources.ACCESS_REVIEWS, "", review))
        return bool(verdict["status"].get("allowed"))

    async def find(self, resource: Resource, namespace: str, name: str) -> Json | None:
        """None only if the server says that this very object does not exist."""
        async with self.client.open("GET", resource.path(namespace, name)) as response:
            data = await response.read()
        if response.status < 300:
            return await decoded(data)
        failure = refusal_for(response.status, data)
        if not isinstance(failure, Relayed):
            raise failure
        if response.status == 404:
            return None
        raise Refusal(503, f"the gateway cannot read {resource.plural}: {failure}")

    async def page(self, resource: Resource, namespace: str, params: Mapping[str, str]) -> bytes:
        """A list under the gateway's own account, undecoded."""
        async with self.client.open("GET", resource.path(namespace), params=params) as response:
            data = await response.read()
        if response.status >= 300:
            raise refusal_for(response.status, data)
        return data

    async def read(self, resource: Resource, namespace: str, name: str) -> Json:
        found = await self.find(resource, namespace, name)
        if found is None:
            raise refusals.not_found(resource, name)
        return found

    async def write(self, call: Call, method: str, path: str, body: Json, content_type: str = JSON) -> Json:
        """A write under the gateway's own account. A lost race raises `Conflict`."""
        params = {"dryRun": "All"} if call.dry_run else None
        headers = {"Content-Type": content_type}
        async with self.client.open(method, path, body=body, params=params, headers=headers) as response:
            data = await response.read()
        if response.status == 409:
            raise Conflict(409, "the object keeps changing; try again")
        if response.status >= 300:
            raise refusal_for(response.status, data)
        return await decoded(data)

    async def only_status_moved(self, resource: Resource, stored: Json, since_version: str) -> bool:
        """Whether a user who read `since_version` has missed nothing but the controller's bookkeeping."""
        metadata = stored["metadata"]
        params = {
            "fieldSelector": f"metadata.name={metadata['name']}",
            "resourceVersion": since_version,
            "resourceVersionMatch": "Exact",
        }
        if not (since_version.isascii() and since_version.isdigit()):
            return False
        if int(since_version) > int(metadata["resourceVersion"]):
            return False
        try:
            data = await self.client.request(
                "GET", resource.path(metadata["namespace"]), params=params, resource=resource.plural
            )
        except ApiError:
            return False
        then = mappings((await decoded(data)).get("items"))
        return len(then) == 1 and _intent(then[0]) == _intent(stored)

    async def wait(
        self, resource: Resource, written: Json, done: Callable[[Json], bool], seconds: float
    ) -> Json:
        """The object once `done` accepts it, or as it is when time runs out or it goes away."""
        namespace, name = written["metadata"]["namespace"], written["metadata"]["name"]
        watch = changes.of(self.relay, namespace, (resource, name), max_pause_seconds=_MAX_POLL_SECONDS)
        # The write has landed, so the user must not be told that it failed.
        with suppress(TimeoutError, Refusal, ApiError):
            async with asyncio.timeout(seconds), watch as changed:
                while not await work.run(done, written):
                    await changed()
                    written = await self.read(resource, namespace, name)
        return written


def _intent(obj: Json) -> tuple[object, ...]:
    metadata = {k: v for k, v in obj["metadata"].items() if k not in ("resourceVersion", "managedFields")}
    return metadata, obj.get("spec"), mapping(obj.get("status")).get("latestVersion", 0)
