"""`instantiate` and `rollback`, which `oc rollout latest` and `oc rollout undo` call."""

import re
import time

import msgspec
from aiohttp import web

from apis import configsources, names, snapshot
from apis.core import Revision
from apis.deploymentconfig import DeploymentConfig, StoredConfig
from apis.loose import Json, mapping
from apis.meta import ObjectReference, View
from apis.shapes import FieldError
from controller import heads
from controller.gateway import refusals, views, work
from controller.gateway.calls import Call, answer, answer_with, typed
from controller.gateway.refusals import Refusal
from controller.gateway.upstream import CONFLICT_ROUNDS, Upstream
from controller.kube import decoding
from controller.kube.client import MERGE_PATCH
from controller.kube.converge import converge
from controller.kube.resources import CONFIGS, REVISIONS
from controller.summary import holds, standing
from triggers import lookup, requests, shortnames, tags, tracking
from triggers.hosts import Hosts

# Scripts read latestVersion straight after asking for a rollout, so the answer waits for it this long.
GRANT_SECONDS = 5
MAX_REVISIONS_SEARCHED = 50


class _Request(View, frozen=True):
    name: str = ""
    latest: bool = False
    force: bool = False
    exclude_triggers: tuple[str, ...] | None = None


class _RollbackSpec(View, frozen=True):
    revision: int = 0
    source: ObjectReference = msgspec.field(default=ObjectReference(), name="from")
    include_template: bool = False
    include_triggers: bool = False
    include_strategy: bool = False
    include_replication_meta: bool = False


class _Rollback(View, frozen=True):
    name: str = ""
    updated_annotations: dict[str, str] | None = None
    spec: _RollbackSpec = _RollbackSpec()


async def instantiate(upstream: Upstream, call: Call) -> web.Response:
    request = typed(await call.object_body(), _Request)
    call.check_names(request.name)
    namespace, name = call.target.namespace, call.target.name
    latest = request.latest and "ImageChange" not in (request.exclude_triggers or ())

    async def attempt() -> tuple[Json, Json | None]:
        stored = await upstream.read(CONFIGS, namespace, name)
        config = await work.run(_startable, stored)
        if request.force and (held := holds.refusal(config.status, time.time(), latest=latest)):
            raise Refusal(400, f'cannot trigger a deployment for "{name}": {held}')
        await _check_images(upstream, config, latest=latest)
        await _check_names(upstream, stored, config, latest=latest)
        # Without `force` a rollout needs a trigger, and the controller has fired those already.
        if not request.force:
            return stored, None
        for warning in holds.warnings(config.status, latest=latest):
            call.warn(warning)
        patch = requests.rollout_patch(config, latest=latest)
        return stored, await upstream.write(call, "PATCH", CONFIGS.path(namespace, name), patch, MERGE_PATCH)

    stored, written = await converge(attempt, resource=CONFIGS.plural, rounds=CONFLICT_ROUNDS)
    if written is None:
        message = f'deployment config "{name}" cannot be instantiated: no trigger is due; set force'
        return answer(refusals.success(message=message, code=204), 201)
    granted = await after_write(upstream, call, stored, written)
    return await answer_with(lambda: views.show(granted), 201)


async def after_write(upstream: Upstream, call: Call, stored: Json, written: Json) -> Json:
    """What to answer a write with. One that asked for a rollout shows the version that it gets."""
    version = latest_version(stored) + 1
    request, earlier = (mapping(obj.get("spec", {}).get("rolloutRequest")) for obj in (written, stored))
    asked = (request.get("uid"), request.get("version")) == (stored["metadata"]["uid"], version)
    is_new = call.target.subresource == "instantiate" or request != earlier
    if not (asked and is_new):
        return written
    if not call.dry_run:
        written = await upstream.wait(
            CONFIGS, written, lambda now: latest_version(now) >= version, GRANT_SECONDS
        )
        if latest_version(written) < version:
            call.warn(
                f"rollout #{version} is recorded but has not started; see the conditions, and the controller"
            )
    status = {**written.get("status", {}), "latestVersion": max(version, latest_version(written))}
    return {**written, "status": status}


async def rollback(upstream: Upstream, call: Call) -> web.Response:
    """Stores nothing: the client writes the answer back, with its own rights."""
    request = typed(await call.object_body(), _Rollback)
    call.check_names(request.name)
    stored = await upstream.find(CONFIGS, call.target.namespace, request.name)

    def refuse(field: str, message: str) -> Refusal:
        return refusals.invalid(CONFIGS, request.name, [FieldError(field, message)])

    if stored is None:
        raise refuse("name", "no such DeploymentConfig exists; check the name and the namespace")
    current = latest_version(stored)
    if current <= 1:
        raise refuse("name", "has no earlier revision to roll back to")
    version = request.spec.revision or _named_version(request) or await _last_good_version(upstream, stored)
    if version < 0 or version == current:
        raise refuse("spec.revision", f"is {version}; name a revision before the latest, {current}")
    revision = await find_revision(upstream, stored, version)
    if revision:
        work.weigh(revision.metadata.annotations.get(names.SNAPSHOT, "").encode())
    if revision is None or await work.run(snapshot.of, revision) is None:
        cause = "has no readable snapshot" if revision else "does not exist"
        raise refuse("spec.revision", f"revision {version} {cause}; pick one from `oc rollout history`")
    # Revisions that differ only in their copies have the same template, so that cannot tell which is meant.
    latest = await find_revision(upstream, stored, current)
    is_tracked = await work.run(lambda: any(map(tracking.entries_of, (revision, latest))))
    return await answer_with(lambda: _rolled_back(views.show(stored), revision, request, is_tracked), 201)


def _named_version(request: _Rollback) -> int:
    """`oc rollback` picks an RC and prints its name, but sends no revision."""
    named = re.fullmatch(rf"{re.escape(request.name)}-([0-9]{{1,9}})", request.spec.source.name)
    return int(named[1]) if named else 0


async def _last_good_version(upstream: Upstream, config: Json) -> int:
    """With no good revision, the one before the latest, as on OpenShift."""
    before = range(latest_version(config) - 1, 0, -1)
    for version in before[:MAX_REVISIONS_SEARCHED]:
        if (revision := await find_revision(upstream, config, version)) and revision.good:
            return version
    return before[0]


def latest_version(config: Json) -> int:
    return int(mapping(config.get("status")).get("latestVersion", 0))


async def _check_names(upstream: Upstream, stored: Json, config: DeploymentConfig, *, latest: bool) -> None:
    """The same for short image names that mean a stream's tag."""
    namespace, streams = config.metadata.namespace, {}
    for name in {tag.stream for tag in shortnames.of_config(config).values()}:
        if stream := await heads.from_server(upstream.client)(namespace, name):
            streams[name] = stream
    newest = await find_revision(upstream, stored, config.status.latest_version) if streams else None
    repeating, revisions = None if latest else newest, [newest] if newest else []
    found = await work.run(
        lookup.resolve, config, streams, revisions, Hosts(), repeating=repeating, forced=latest
    )
    if found.waiting:
        raise Refusal(400, f'cannot trigger a deployment for "{config.metadata.name}": {found.waiting}')


async def find_revision(upstream: Upstream, config: Json, version: int) -> Revision | None:
    """Only the DC's own: the name `web-1` could belong to anything."""
    metadata = config["metadata"]
    name = names.revision_name(metadata["name"], version)
    revision = await upstream.client.get(REVISIONS, metadata["namespace"], name, Revision)
    return revision if revision and revision.metadata.controller_uid == metadata["uid"] else None


def _rolled_back(shown: Json, revision: Revision, request: _Rollback, is_tracked: bool) -> Json:
    chosen, spec = request.spec, shown["spec"]
    encoded = decoding.decode(revision.metadata.annotations[names.SNAPSHOT].encode(), dict)
    past = views.default_spec(encoded["spec"], revision.metadata.namespace)
    tracked = tracking.entries_of(revision).values()
    configsources.rename(past["template"], configsources.to_originals(tracked), past.get("strategy"))
    included = {
        "template": chosen.include_template,
        "triggers": chosen.include_triggers,
        "strategy": chosen.include_strategy,
        "replicas": chosen.include_replication_meta,
        "selector": chosen.include_replication_meta,
    }
    spec |= {key: past[key] for key, wanted in included.items() if wanted and key in past}
    # Otherwise the tag's newest image would come straight back.
    for params in views.image_triggers(spec):
        params["automatic"] = False
    metadata = shown["metadata"]
    named = {names.ROLLBACK_TO: str(revision.version)} if is_tracked and chosen.include_template else {}
    if added := (request.updated_annotations or {}) | named:
        metadata = {**metadata, "annotations": metadata.get("annotations", {}) | added}
    return {
        **shown,
        "metadata": metadata,
        "status": {**shown["status"], "latestVersion": latest_version(shown) + 1},
    }


def _startable(stored: Json) -> DeploymentConfig:
    name = stored["metadata"]["name"]
    config = snapshot.read_config(msgspec.json.decode(msgspec.json.encode(stored), type=StoredConfig))
    if isinstance(config, snapshot.Invalid):
        raise refusals.invalid(CONFIGS, name, [FieldError("spec", config.message)])
    if too_large := snapshot.size_errors(stored):
        raise refusals.invalid(CONFIGS, name, too_large)
    if config.spec.paused:
        raise refusals.invalid(
            CONFIGS, name, [FieldError("spec.paused", "is true; run `oc rollout resume` first")]
        )
    if problem := standing.policy_problem(config.status):
        raise Refusal(400, f'cannot trigger a deployment for "{name}": {problem}')
    return config


async def _check_images(upstream: Upstream, config: DeploymentConfig, *, latest: bool) -> None:
    """A request that cannot start now is refused, or it would start by surprise at the next push."""
    namespace = config.metadata.namespace
    account = heads.Account(upstream.access, namespace, config.spec.service_account)
    known = {(entry.namespace, entry.name) for entry in config.status.last_triggered_images if entry.image}
    triggers = [
        (tags.TagRef.of(trigger.source, namespace), trigger) for trigger in config.spec.image_triggers
    ]
    unknown = [(tag, trigger) for tag, trigger in triggers if (tag.namespace, tag.name) not in known]
    found = await heads.resolve((tag for tag, _ in unknown), heads.from_server(upstream.client), account)
    for tag, trigger in unknown:
        head = found[tag]
        takes_the_head = latest or trigger.automatic or config.status.latest_version == 0
        if head.image and not takes_the_head:
            head = tags.Head(why_not="it has never been rolled out; run `oc rollout latest` without --again")
        if not head.image:
            raise Refusal(
                400,
                f'cannot trigger a deployment for "{config.metadata.name}" because it contains unresolved '
                f"images: {tag}: {head.why_not}",
            )
