"""Writes to a stream's spec on a user's behalf. The controller's importer then moves the heads."""

from collections.abc import Awaitable, Callable, Iterable

import msgspec

from apis import names, patches, strategic_merge
from apis.imagestream import TOO_LARGE, TOO_MANY_TAGS, ImageStream
from apis.loose import Json, mappings
from apis.shapes import FieldError
from controller.gateway import admission, refusals, tagviews, work
from controller.gateway.calls import Call, Target
from controller.gateway.upstream import CONFLICT_ROUNDS, Upstream
from controller.kube.client import MERGE_PATCH
from controller.kube.converge import converge
from controller.kube.resources import STREAMS
from triggers import sources

Change = Callable[[Json], Awaitable[Json]]


async def edit(upstream: Upstream, call: Call, name: str, change: Change) -> Json:
    """Create or patch a stream. `change` gets it as stored, or one with no `uid` if there is none."""
    namespace = call.target.namespace
    blank: Json = {
        "apiVersion": STREAMS.api_version,
        "kind": STREAMS.kind,
        "metadata": {"name": name, "namespace": namespace},
    }
    if errors := admission.new_errors(STREAMS, blank, None):
        raise refusals.invalid(STREAMS, name, errors)

    async def attempt() -> Json:
        stored = await upstream.find(STREAMS, namespace, name)
        before = stored or blank
        result = await change(before)
        if errors := await work.run(admission.new_errors, STREAMS, result, stored):
            raise refusals.invalid(STREAMS, name, errors)
        if stored is None:
            return await upstream.write(call, "POST", STREAMS.path(namespace), result)
        return await patch(upstream, call, stored, await work.run(strategic_merge.merge_diff, stored, result))

    return await converge(attempt, resource=STREAMS.plural, rounds=CONFLICT_ROUNDS)


async def patch(upstream: Upstream, call: Call, stored: Json, changes: Json, subresource: str = "") -> Json:
    metadata = stored["metadata"]
    guarded = patches.merge_at_version(metadata["resourceVersion"], changes)
    path = STREAMS.path(metadata["namespace"], metadata["name"], subresource)
    return await upstream.write(call, "PATCH", path, guarded, MERGE_PATCH)


def with_tags(stream: Json, tags: Iterable[Json]) -> Json:
    by_name = {tag["name"]: tag for tag in (*tagviews.spec_tags(stream), *tags)}
    return {**stream, "spec": {**stream.get("spec", {}), "tags": list(by_name.values())}}


async def check_version(upstream: Upstream, stream: Json, metadata: Json) -> None:
    """Honour the `resourceVersion` and `uid` in a request's metadata, which are the stream's."""
    actual, version = stream["metadata"], str(metadata.get("resourceVersion") or "")
    if (version and "uid" not in actual) or metadata.get("uid") not in (None, "", actual.get("uid")):
        raise refusals.not_found(STREAMS, actual["name"])
    is_current = version in ("", actual.get("resourceVersion"))
    if not (is_current or await upstream.only_status_moved(STREAMS, stream, version)):
        raise refusals.stale(STREAMS, actual["name"])


def settled(stream: Json, tags: Iterable[str]) -> bool:
    return not unsettled(stream, tags)


def unsettled(stream: Json, tags: Iterable[str]) -> set[str]:
    return sources.unsettled(msgspec.convert(stream, ImageStream), tags)


def past_limit(stream: Json) -> Json:
    """The condition which says that the stream, as it now stands, takes no new tag; or an empty one."""
    generation = stream["metadata"].get("generation")
    for condition in mappings(stream.get("status", {}).get("conditions")):
        if (
            condition.get("reason") in (TOO_MANY_TAGS, TOO_LARGE)
            and condition.get("generation") == generation
        ):
            return condition
    return {}


async def catch_up(upstream: Upstream, call: Call, written: Json, done: Callable[[Json], bool]) -> Json:
    """So that a rollout which follows at once sees the new head."""
    if call.dry_run:
        return written
    seconds = upstream.settings.catch_up_seconds
    return await upstream.wait(STREAMS, written, lambda now: bool(past_limit(now)) or done(now), seconds)


def sources_of(stream: Json, tags: Iterable[Json]) -> dict[str, sources.Source]:
    """The sources of these spec tags of the stream, as the importer will read them."""
    metadata = {key: stream["metadata"].get(key, "") for key in ("name", "namespace")}
    return sources.sources(msgspec.convert({"metadata": metadata, "spec": {"tags": list(tags)}}, ImageStream))


async def review_source(upstream: Upstream, call: Call, namespace: str, stream: str) -> str:
    """Why the user may not copy from that stream, or ""."""
    if namespace in (call.target.namespace, *upstream.settings.shared_image_namespaces):
        return ""
    if await upstream.allows(
        call.user, "get", Target(names.IMAGE_GROUP, STREAMS.plural, namespace, stream, "layers")
    ):
        return ""
    return (
        f"user {call.user.name} may not read ImageStream {namespace}/{stream}; "
        f"ask for the role system:image-puller in namespace {namespace}"
    )


async def review_sources(
    upstream: Upstream, call: Call, stream: Json, stored: Json | None
) -> list[FieldError]:
    """The first new or changed source that the user may not read."""
    origins = await work.run(_new_origins, stream, stored, call.target.namespace)
    for origin, tag in origins.items():
        if denial := await review_source(upstream, call, *origin):
            return [FieldError(f"spec.tags[{tag}].from", denial)]
    return []


def _new_origins(stream: Json, stored: Json | None, namespace: str) -> dict[tuple[str, str], str]:
    """The streams that new or changed tags copy from, each with one such tag."""
    before = {tag["name"]: tag.get("from") for tag in tagviews.spec_tags(stored or {})}
    changed = [tag for tag in tagviews.spec_tags(stream) if tag.get("from") != before.get(tag.get("name"))]
    placed = {"metadata": {**stream.get("metadata", {}), "namespace": namespace}}
    copies = {tag: source for tag, source in sources_of(placed, changed).items() if source.kind == "copy"}
    return {sources.split_copy(source.name)[:2]: tag for tag, source in copies.items()}
