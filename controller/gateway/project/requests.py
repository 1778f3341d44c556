"""`projectrequests`, behind `oc new-project`: a namespace whose admin is the one who asked for it."""

import asyncio
import contextlib

import structlog
from aiohttp import web

from apis import legacy, names, podrules
from apis.loose import Json, mapping, without_nulls
from apis.meta import Object
from apis.shapes import FieldError
from controller.gateway import refusals
from controller.gateway.calls import Call, Target, answer, typed
from controller.gateway.project import rules
from controller.gateway.refusals import Refusal
from controller.gateway.upstream import Relayed, Upstream
from controller.kube.client import MERGE_PATCH
from controller.kube.errors import ApiError, Conflict
from controller.kube.resources import NAMESPACES, PROJECTS, ROLE_BINDINGS, SERVICE_ACCOUNTS, Resource

log = structlog.get_logger()

REQUESTS = Resource(PROJECTS.group, "v1", "projectrequests", "ProjectRequest")
_POLL_SECONDS = 0.05
_TERMINATION_POLL_SECONDS = 0.25
_USABLE_SECONDS = 5


class _Request(Object, frozen=True):
    display_name: str = ""
    description: str = ""


class ProjectRequests:
    def __init__(self, upstream: Upstream, reserved: tuple[str, ...], labels: dict[str, str]) -> None:
        self._upstream = upstream
        self._reserved = reserved
        self._labels = labels

    async def check(self, call: Call) -> web.Response:
        """`oc new-project` lists first, to learn whether it may ask."""
        await self._judge(call)
        return answer(refusals.success())

    async def create(self, call: Call) -> web.Response:
        await self._judge(call)
        request = typed(without_nulls(await call.object_body()), _Request)
        name = request.metadata.name
        if not podrules.is_dns_label(name):
            fault = FieldError("metadata.name", f"is no project's name; {podrules.DNS_LABEL_FIX}")
            raise refusals.invalid(REQUESTS, name[:100], [fault])
        if rules.is_reserved(name, self._reserved):
            fault_text = "is forbidden: cannot request a project with a reserved name; choose another"
            raise refusals.about(PROJECTS, name, 403, fault_text)
        namespace = await self._begun(call, request)
        if not call.dry_run:
            namespace = await self._hand_over(call, namespace)
            await self._furnish(call, name)
        return answer(rules.as_project(namespace), 201)

    async def _judge(self, call: Call) -> None:
        if not await self._upstream.allows(call.user, "create", Target(REQUESTS.group, REQUESTS.plural)):
            raise Refusal(
                403,
                "You may not request a new project via this API. "
                f'Ask a cluster administrator to give "{call.user.name}" the role self-provisioner.',
            )

    async def _begun(self, call: Call, request: _Request) -> Json:
        """The new namespace, or the one from this user's earlier request that was cut short."""
        name, user = request.metadata.name, call.user.name
        if (found := await self._lasting(name)) is None:
            annotations = {rules.DISPLAY_NAME: request.display_name, rules.DESCRIPTION: request.description}
            annotations |= dict.fromkeys((rules.REQUESTER, rules.AWAITS_ADMIN), user)
            body = {"metadata": {"name": name, "labels": self._labels, "annotations": annotations}}
            with contextlib.suppress(Conflict):
                return await self._upstream.write(call, "POST", NAMESPACES.path(), body)
        metadata = mapping(mapping(found).get("metadata"))
        if metadata.get("deletionTimestamp"):
            predicate = "already exists and is being deleted; try again when it has gone"
            raise refusals.about(PROJECTS, name, 409, predicate, "AlreadyExists")
        if found and mapping(metadata.get("annotations")).get(rules.AWAITS_ADMIN) == user:
            return found
        raise refusals.about(PROJECTS, name, 409, "already exists", "AlreadyExists")

    async def _lasting(self, name: str) -> Json | None:
        """The namespace, unless it goes soon: scripts delete a project and ask for it again at once."""
        found = await self._upstream.find(NAMESPACES, "", name)
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(self._upstream.settings.catch_up_seconds):
                while found and found["metadata"].get("deletionTimestamp"):
                    await asyncio.sleep(_TERMINATION_POLL_SECONDS)
                    found = await self._upstream.find(NAMESPACES, "", name)
        return found

    async def _hand_over(self, call: Call, namespace: Json) -> Json:
        name, uid = namespace["metadata"]["name"], namespace["metadata"]["uid"]
        subject, path = legacy.user_subject(call.user.name), ROLE_BINDINGS.path(name)
        try:
            await self._upstream.write(call, "POST", path, _binding({"name": "admin"}, "admin", subject))
        except Conflict:
            # An earlier try made it, or something that prepares every new namespace has taken the name.
            await self._upstream.write(
                call, "POST", path, _binding({"generateName": "admin-"}, "admin", subject)
            )
        except Relayed as failure:
            if failure.status["code"] in (400, 403, 422):
                # Nobody could ever use it, or delete it.
                await self._upstream.client.delete(NAMESPACES, "", name, preconditions={"uid": uid})
            raise
        log.info("made a project", namespace=name, requester=call.user.name)
        done = {"metadata": {"uid": uid, "annotations": {rules.AWAITS_ADMIN: None}}}
        return await self._upstream.write(call, "PATCH", NAMESPACES.path("", name), done, MERGE_PATCH)

    async def _furnish(self, call: Call, name: str) -> None:
        """As the new admin. The project exists by now, so a failure is only a warning."""
        deployer = {"kind": "ServiceAccount", "namespace": name, "name": names.DEPLOYER_ACCOUNT}
        try:
            async with asyncio.timeout(_USABLE_SECONDS):
                await self._until_usable(call, name)
            for resource, body in (
                (SERVICE_ACCOUNTS, {"metadata": {"name": names.DEPLOYER_ACCOUNT}}),
                (ROLE_BINDINGS, _binding({"name": "system:deployers"}, "system:deployer", deployer)),
            ):
                await self._upstream.as_user(call, "POST", resource.path(name), body=body, params={})
        except (TimeoutError, Relayed, Refusal, ApiError) as failure:
            cause = str(failure) or "its admin cannot read its default account yet"
            call.warn(f"{name} has no deployer account, which only customParams need: {cause}")

    async def _until_usable(self, call: Call, name: str) -> None:
        """Until the binding is in force, and pods have the account that they need."""
        while True:
            with contextlib.suppress(Relayed):
                await self._upstream.as_user(call, "GET", SERVICE_ACCOUNTS.path(name, "default"), params={})
                return
            await asyncio.sleep(_POLL_SECONDS)


def _binding(metadata: Json, role: str, subject: Json) -> Json:
    reference = {"apiGroup": ROLE_BINDINGS.group, "kind": "ClusterRole", "name": role}
    return {"metadata": metadata, "roleRef": reference, "subjects": [subject]}
