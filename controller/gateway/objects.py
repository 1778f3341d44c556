"""DeploymentConfigs and ImageStreams themselves: every verb, forwarded to `direct` as the user."""

from collections.abc import AsyncGenerator
from functools import partial

import msgspec
from aiohttp import web

from apis import patches, shapes, strategic_merge, validation
from apis.loose import Json, mapping, text
from apis.strategic_merge import Schema
from controller.gateway import (
    admission,
    applying,
    bodies,
    lists,
    ocstatus,
    refusals,
    rollouts,
    streaming,
    streamwrites,
    tables,
    templates,
    tenants,
    unknown,
    views,
    work,
)
from controller.gateway.calls import Call, answer, answer_with, encoded_answer
from controller.gateway.foresight import Foresight
from controller.gateway.refusals import Refusal
from controller.gateway.relay import STREAMING
from controller.gateway.upstream import CONFLICT_ROUNDS, Relayed, Upstream, as_conflict, read_for
from controller.kube import decoding
from controller.kube.client import APPLY_PATCH, JSON, MERGE_PATCH
from controller.kube.converge import converge
from controller.kube.resources import CONFIGS, STREAMS, Resource
from triggers import lookup

FIRST_STATUS_SECONDS = 3

_SCALE = {"apiVersion": "autoscaling/v1", "kind": "Scale"}


class Objects:
    def __init__(self, upstream: Upstream, resource: Resource, schema: Schema) -> None:
        self._upstream = upstream
        self._resource = resource
        self._schema = schema
        self._foresight = Foresight(schema)

    async def read(self, call: Call) -> web.Response:
        path, accept = self._path(call), self._accept(call)
        async with self._upstream.open_as_user(call, "GET", path, accept=accept) as response:
            data = await response.read()

        def present(part: bytes) -> Json:
            return self._present(call, self._noted(read_for(call, part)))

        return encoded_answer(await lists.rewritten(data, present))

    async def watch(self, call: Call) -> web.StreamResponse:
        return await streaming.send(call.request, self._events(call), JSON)

    async def create(self, call: Call) -> web.Response:
        result = await self._admit(call, await call.object_body(), None)
        if self._resource == CONFIGS:
            result["spec"].setdefault("replicas", 0)
        created, code = await self._upstream.as_user(call, "POST", self._path(call), body=result)
        return await self._answer(await self._introduced(call, created), code)

    async def change(self, call: Call) -> web.Response:
        """A PUT or a patch."""
        if call.verb == "patch" and call.request.content_type == APPLY_PATCH:
            return await self._apply(call, await call.object_body())
        body = await (call.object_body() if call.verb == "update" else call.body())
        with templates.asking_ahead(self._upstream, call, await self._guess(call, body)):
            written = await converge(
                lambda: self._try_change(call, body), resource=self._resource.plural, rounds=CONFLICT_ROUNDS
            )
        return await self._answer(written)

    async def delete(self, call: Call) -> web.Response:
        options = {**await call.object_body(), "apiVersion": "v1"} if await call.data() else None
        deleted, code = await self._upstream.as_user(call, "DELETE", self._path(call), body=options)
        return await answer_with(lambda: views.show(deleted), code)

    async def scale(self, call: Call) -> web.Response:
        body, content_type = None, call.request.content_type
        if call.verb == "update":
            # OpenShift's Scale is extensions/v1beta1, whose status differs and is ignored anyway.
            body, content_type = {**await call.object_body(), **_SCALE, "status": {}}, JSON
        elif call.verb == "patch":
            body = await call.body()
            if content_type == APPLY_PATCH or (isinstance(body, dict) and body.keys() & _SCALE.keys()):
                # Ansible sends the DeploymentConfig's kind, which OpenShift ignores.
                body = {**await call.object_body(), **_SCALE}
            # A Scale has no list to merge.
            content_type = MERGE_PATCH if content_type == bodies.STRATEGIC_PATCH else content_type
        scale, code = await self._upstream.as_user(
            call, call.request.method, self._path(call), body=body, content_type=content_type
        )
        return answer(scale, code)

    async def _answer(self, stored: Json, code: int = 200) -> web.Response:
        return await answer_with(lambda: views.show(self._noted(stored)), code)

    def _noted(self, stored: Json) -> Json:
        # Heavy work runs on a thread, and the memory is the event loop's alone.
        if not tenants.current().is_heavy:
            self._foresight.remember(stored)
        return stored

    async def _introduced(self, call: Call, created: Json) -> Json:
        """Scripts push to the repository in a new stream's answer, and only the controller knows it."""
        if self._resource != STREAMS or call.dry_run:
            return created

        def is_seen(stream: Json) -> bool:
            return any(mapping(stream.get("status")).values())

        return await self._upstream.wait(STREAMS, created, is_seen, FIRST_STATUS_SECONDS)

    def _path(self, call: Call) -> str:
        return self._resource.path(call.target.namespace, call.target.name, call.target.subresource)

    def _layout(self) -> tables.Layout | None:
        """None if the CRD's own columns will do."""
        return tables.STREAMS if self._resource == STREAMS else None

    def _accept(self, call: Call) -> str:
        accept = call.request.headers.get("Accept", "")
        return JSON if self._layout() and tables.wants_table(accept) else tables.json_accept(accept)

    def _present(self, call: Call, found: Json) -> Json:
        shown = views.show(found)
        if self._resource == CONFIGS and ocstatus.is_asking(call.request.headers, call.request.query):
            return ocstatus.with_an_end(shown)
        return layout.as_asked(call, shown) if (layout := self._layout()) else shown

    async def _events(self, call: Call) -> AsyncGenerator[bytes, None]:
        async with self._upstream.open_as_user(
            call, "GET", self._path(call), accept=self._accept(call), timeout=STREAMING
        ) as response:
            yield b""
            async for line in streaming.lines(response.content.iter_any()):
                run = work.in_thread if work.is_heavy(line) else work.on_loop
                yield await run(self._event, call, line)

    def _event(self, call: Call, line: bytes) -> bytes:
        event = decoding.decode(line, dict)
        obj = event["object"]
        if event["type"] == "BOOKMARK" and obj.get("kind") == self._resource.kind:
            obj["apiVersion"] = self._resource.public.api_version
        elif event["type"] != "ERROR":
            event["object"] = self._present(call, obj)
        return msgspec.json.encode(event) + b"\n"

    async def _guess(self, call: Call, body: Json) -> Json | None:
        target = call.target
        if call.verb != "patch" or target.subresource or tenants.current().is_heavy:
            return None
        return await work.on_loop(
            self._foresight.guess, target.namespace, target.name, body, call.request.content_type
        )

    async def _try_change(self, call: Call, body: Json) -> Json:
        # Under our own account, since `patch` does not need `get`. The API server has authorised this
        # request already, and judges the write below again.
        stored = await self._upstream.read(self._resource, call.target.namespace, call.target.name)
        wanted, content_type = body, call.request.content_type
        if call.verb == "patch":
            wanted = await work.run(
                lambda: bodies.patched(views.show(stored), body, content_type, self._schema)
            )
        result = await self._admit(call, wanted, stored)
        metadata, current = result["metadata"], stored["metadata"]["resourceVersion"]
        read_at = text(metadata.get("resourceVersion"))
        if read_at and read_at != current:
            # `oc rollout undo` and `oc replace` do not retry, and status moves all the time.
            lenient = call.verb == "update" and not call.target.subresource
            if not (lenient and await self._upstream.only_status_moved(self._resource, stored, read_at)):
                raise refusals.stale(self._resource, call.target.name)
        if read_at or call.verb == "patch":
            metadata["resourceVersion"] = current
        written = await self._send(call, stored, result)
        if self._resource == CONFIGS:
            return await rollouts.after_write(self._upstream, call, stored, written)
        return written

    async def _send(self, call: Call, stored: Json, result: Json) -> Json:
        """With the user's own verb, so that RBAC judges what the user asked for."""
        body = await work.run(self._body_to_send, call, stored, result)
        content_type = MERGE_PATCH if call.verb == "patch" else JSON
        with as_conflict():
            written, _ = await self._upstream.as_user(
                call, call.request.method, self._path(call), body=body, content_type=content_type
            )
        return written

    def _body_to_send(self, call: Call, stored: Json, result: Json) -> bytes:
        body = result
        if call.verb == "patch":
            body = strategic_merge.merge_diff(stored, result)
            body = patches.merge_at_version(result["metadata"]["resourceVersion"], body)
            if "managedFields" not in result["metadata"]:
                body["metadata"].pop("managedFields", None)
        if too_deep := shapes.depth_errors(body):
            # What we read of it was cut short, and must not replace the whole.
            raise refusals.invalid(self._resource, call.target.name, too_deep)
        return msgspec.json.encode(body)

    async def _admit(self, call: Call, wanted: Json, stored: Json | None) -> Json:
        self._check_identity(call, wanted)
        if call.target.subresource:
            return await work.run(admission.status_to_store, self._resource, wanted, stored or {})
        result = await work.run(admission.to_store, self._resource, wanted, stored)
        await self._validate(call, result, stored)
        for message in await work.run(admission.ignored_images, wanted, result):
            call.warn(message)
        return result

    async def _validate(self, call: Call, result: Json, stored: Json | None) -> None:
        errors = await work.run(admission.new_errors, self._resource, result, stored)
        if self._resource == CONFIGS:
            found = await templates.review(self._upstream, call, result, stored)
            in_strategy = await work.run(unknown.in_strategy, result, stored)
            unknown.report(call, CONFIGS.kind, [*found.unknown, *in_strategy])
            errors = await work.run(templates.in_place_of_ours, errors, found.errors, result)
            for message in found.warnings:
                call.warn(message)
        elif not errors:
            errors = await streamwrites.review_sources(self._upstream, call, result, stored)
        name = text(mapping(result.get("metadata")).get("name"))
        if errors:
            raise refusals.invalid(self._resource, name, errors)
        if self._resource != CONFIGS:
            if reach := lookup.stream_warning(result, stored):
                call.warn(reach)
            return
        if warning := validation.name_warning(name):
            call.warn(str(warning))
        if stored is None and "replicas" not in result["spec"]:
            call.warn(validation.NO_REPLICAS)

    def _check_identity(self, call: Call, wanted: Json) -> None:
        metadata, public = mapping(wanted.get("metadata")), self._resource.public
        call.check_names(metadata.get("name"), metadata.get("namespace"))
        # OpenShift also takes its kinds under the group-less name that they once had.
        if wanted.get("apiVersion") not in (None, "", "v1", public.api_version):
            raise Refusal(400, f"the body's apiVersion is {wanted['apiVersion']!r}; use {public.api_version}")
        if wanted.get("kind") not in (None, "", public.kind):
            raise Refusal(400, f"the body's kind is {wanted['kind']!r}; use {public.kind}")

    async def _apply(self, call: Call, manifest: Json) -> web.Response:
        manifest.setdefault("metadata", {"name": call.target.name})
        self._check_identity(call, manifest)
        applied, code = await converge(
            lambda: self._try_apply(call, manifest), resource=self._resource.plural, rounds=CONFLICT_ROUNDS
        )
        for message in await work.run(admission.ignored_images, manifest, applied):
            call.warn(message)
        return await self._answer(await self._introduced(call, applied) if code == 201 else applied, code)

    async def _try_apply(self, call: Call, manifest: Json) -> tuple[Json, int]:
        stored = await self._upstream.find(self._resource, call.target.namespace, call.target.name)
        params = dict(call.request.query)
        manager = params.get("fieldManager", "")
        body = await work.run(self._claim, call, manifest, stored)
        try:
            return await self._send_apply(call, body, stored, params)
        except Relayed as refusal:
            if not (stored and applying.gives_way(self._resource, refusal.status, manager)):
                raise
        # At the version that was read, or force could take a field that someone else has written since.
        body["metadata"] = {"resourceVersion": stored["metadata"]["resourceVersion"], **body["metadata"]}
        with as_conflict():
            return await self._send_apply(call, body, stored, params | {"force": "true"})

    def _claim(self, call: Call, manifest: Json, stored: Json | None) -> Json:
        """What a server-side apply sends in place of the manifest."""
        return applying.claim(self._resource, manifest, stored, call.request.query.get("fieldManager", ""))

    async def _send_apply(
        self, call: Call, body: Json, stored: Json | None, params: dict[str, str]
    ) -> tuple[Json, int]:
        """Only the API server can merge a server-side apply, so a dry run shows what to validate."""
        send = partial(
            self._upstream.as_user, call, "PATCH", self._path(call), body=body, content_type=APPLY_PATCH
        )
        if not call.target.subresource:
            merged, _ = await send(params=params | {"dryRun": "All"})
            await self._validate(call, merged, stored)
        return await send(params=params)
