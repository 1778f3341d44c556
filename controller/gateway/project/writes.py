"""Creating, changing and deleting a Project object.

RBAC sees no namespace in a project's address, so everyone may send these requests and they are judged here.
Whoever may do the same to the namespace does it in their own name. A project's admin may do less, as on
OpenShift, and the gateway does that for them.
"""

from aiohttp import web

from apis import names, patches, shapes, strategic_merge
from apis.loose import Json, mapping, text, without_nulls
from apis.shapes import FieldError
from apis.strategic_merge import Schema
from controller.gateway import bodies, refusals, work
from controller.gateway.calls import Call, Target, answer
from controller.gateway.project import reads, rules
from controller.gateway.refusals import Refusal
from controller.gateway.upstream import CONFLICT_ROUNDS, Upstream, as_conflict
from controller.kube.client import APPLY_PATCH, JSON, MERGE_PATCH
from controller.kube.converge import converge
from controller.kube.resources import NAMESPACES, PROJECTS

_EDITABLE = ("labels", "annotations")
_DELETE_OPTIONS = ("dryRun", "preconditions")


class ProjectWrites:
    def __init__(self, upstream: Upstream, reserved: tuple[str, ...]) -> None:
        self._upstream = upstream
        self._reserved = reserved

    async def create(self, call: Call) -> web.Response:
        body = {
            "apiVersion": "v1",
            "kind": NAMESPACES.kind,
            "metadata": (await call.object_body()).get("metadata"),
        }
        created, code = await self._upstream.as_user(call, "POST", NAMESPACES.path(), body=body)
        return answer(rules.as_project(created), code)

    async def change(self, call: Call) -> web.Response:
        if call.request.content_type == APPLY_PATCH:
            raise Refusal(
                415, "a Project takes no server-side apply; apply it client-side, or as a Namespace"
            )
        is_own_right = await self._judge(call)
        body = await (call.object_body() if call.verb == "update" else call.body())
        written = await converge(
            lambda: self._try_change(call, body, is_own_right=is_own_right),
            resource=NAMESPACES.plural,
            rounds=CONFLICT_ROUNDS,
        )
        return answer(rules.as_project(written))

    async def delete(self, call: Call) -> web.Response:
        is_own_right, name = await self._judge(call), call.target.name
        if not is_own_right and rules.is_reserved(name, self._reserved):
            raise refusals.about(
                PROJECTS, name, 403, "is forbidden: the name is reserved; ask a cluster administrator"
            )
        given = await call.object_body() if await call.data() else {}
        uid = (await reads.namespace_of(self._upstream, name))["metadata"]["uid"]
        options = {key: given[key] for key in _DELETE_OPTIONS if key in given}
        options |= {"apiVersion": "v1", "kind": "DeleteOptions"} | (
            {"dryRun": ["All"]} if call.dry_run else {}
        )
        await self._send(call, "DELETE", options, JSON, is_own_right=is_own_right)
        return answer(
            refusals.success(
                details={"name": name, "group": PROJECTS.group, "kind": PROJECTS.plural, "uid": uid}
            )
        )

    async def _judge(self, call: Call) -> bool:
        """True if the user may do it to the namespace, false if only as its admin. Otherwise a 403."""
        name, verb = call.target.name, "delete" if call.verb == "delete" else "patch"
        if await self._upstream.allows(call.user, verb, Target("", NAMESPACES.plural, name, name)):
            return True
        if await self._upstream.allows(
            call.user, verb, Target(names.ROLLKEEPER_GROUP, PROJECTS.plural, name, name)
        ):
            return False
        raise reads.refusal(call, name)

    async def _try_change(self, call: Call, body: Json, *, is_own_right: bool) -> Json:
        name, wanted = call.target.name, body
        project = rules.as_project(await reads.namespace_of(self._upstream, name))
        if call.verb == "patch":
            wanted = await work.run(bodies.patched, project, body, call.request.content_type, Schema())
        old, new = project["metadata"], mapping(await work.run(without_nulls, wanted.get("metadata")))
        if errors := await work.run(shapes.type_errors, new, "ObjectMeta", "metadata"):
            raise refusals.invalid(PROJECTS, name, errors)
        call.check_names(new.get("name"))
        if text(new.get("resourceVersion")) not in ("", old["resourceVersion"]):
            raise refusals.stale(PROJECTS, name)
        changes = {key: strategic_merge.merge_diff(old.get(key, {}), new.get(key, {})) for key in _EDITABLE}
        if not is_own_right and (fields := rules.beyond_an_admin(changes)):
            fault = "is for a cluster administrator to change; an admin sets the display name and description"
            raise refusals.invalid(PROJECTS, name, [FieldError(field, fault) for field in fields])
        patch = patches.merge_at_version(old["resourceVersion"], {"metadata": changes})
        with as_conflict():
            return await self._send(call, "PATCH", patch, MERGE_PATCH, is_own_right=is_own_right)

    async def _send(
        self, call: Call, method: str, body: Json, content_type: str, *, is_own_right: bool
    ) -> Json:
        path = NAMESPACES.path("", call.target.name)
        if not is_own_right:
            return await self._upstream.write(call, method, path, body, content_type)
        return (await self._upstream.as_user(call, method, path, body=body, content_type=content_type))[0]
