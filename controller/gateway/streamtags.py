"""`imagestreamtags`, behind `oc tag` and `oc get|describe|delete istag`."""

import msgspec
from aiohttp import web

from apis import imageref, names, shapes
from apis.imagestream import API_VERSION, ImageStream, has_rule
from apis.loose import Json, mapping, text, without_nulls
from apis.shapes import FieldError
from apis.strategic_merge import Schema
from controller.gateway import bodies, lists, refusals, streamwrites, tables, tagviews, unknown, views, work
from controller.gateway.calls import Call, answer, answer_with, encoded_answer
from controller.gateway.metadata import Describer
from controller.gateway.refusals import Refusal
from controller.gateway.tagviews import TAGS
from controller.gateway.upstream import CONFLICT_ROUNDS, Upstream, read_for
from controller.kube.converge import converge
from controller.kube.resources import STREAMS
from triggers import history, sources

_LIST_OPTIONS = ("labelSelector", "limit", "continue")
_FIELDS = ("metadata.name", "metadata.namespace")


async def get(upstream: Upstream, call: Call, describer: Describer | None = None) -> web.Response:
    name, tag = _split(call.target.name)
    stream = await upstream.find(STREAMS, call.target.namespace, name)
    if stream is None or not tagviews.head(stream, tag).get("image"):
        raise refusals.not_found(TAGS, call.target.name)
    found = await work.run(_view, stream, tag)
    if describer and not tables.wants_table(call.request.headers.get("Accept", "")):
        found["image"] = await describer.of_stream(call, stream, found["image"])
    return await answer_with(lambda: tables.TAGS.as_asked(call, found))


async def list_all(upstream: Upstream, call: Call) -> web.Response:
    """Pages are pages of streams, so one can hold more tags than `limit`."""
    query = call.request.query
    wanted = _field_selector(query.get("fieldSelector", ""))
    params = {key: query[key] for key in _LIST_OPTIONS if key in query}
    data = await upstream.page(STREAMS, call.target.namespace, params)

    def is_wanted(tag: Json) -> bool:
        return all((tag["metadata"][key] == value) is equal for key, value, equal in wanted)

    def tags_of(streams: bytes) -> Json:
        page = views.show(read_for(call, streams))
        items = [tag for stream in page["items"] for tag in tagviews.stream_tags(stream) if is_wanted(tag)]
        page["metadata"].pop("remainingItemCount", None)
        header = {"kind": f"{TAGS.kind}List", "apiVersion": API_VERSION, "metadata": page["metadata"]}
        return tables.TAGS.as_asked(call, header | {"items": items})

    return encoded_answer(await lists.rewritten(data, tags_of))


async def write(upstream: Upstream, call: Call) -> web.Response:
    """Create, update or patch."""
    body = await (call.body() if call.verb == "patch" else call.object_body())
    full_name = call.target.name or text(mapping(body.get("metadata")).get("name"))
    name, tag = _split(full_name)
    existed = loses_rule = False

    async def change(stream: Json) -> Json:
        nonlocal existed, loses_rule
        current = tagviews.spec_tag(stream, tag)
        existed = bool(current or tagviews.status_tag(stream, tag))
        if call.verb == "create" and current:
            raise refusals.about(TAGS, full_name, 409, "already exists", "AlreadyExists")
        wanted = body
        if call.verb == "patch":
            if not existed:
                raise refusals.not_found(TAGS, full_name)
            shown = await work.run(_view, stream, tag)
            wanted = await work.run(bodies.patched, shown, body, call.request.content_type, Schema())
        metadata = mapping(wanted.get("metadata"))
        call.check_names(metadata.get("name"), metadata.get("namespace"))
        unknown.report(call, TAGS.kind, await work.run(unknown.of, wanted, TAGS.kind))
        await streamwrites.check_version(upstream, stream, metadata)
        if metadata.get("labels") and metadata["labels"] != stream["metadata"].get("labels"):
            problem = "are the stream's; label the ImageStream instead"
            if call.verb != "create":
                raise _invalid(full_name, "metadata.labels", problem)
            # A Template puts its labels on every object.
            call.warn(f"the labels of {full_name} are ignored: a tag's labels {problem}")
        if not (wanted.get("tag") or existed):
            raise Refusal(400, f"{full_name} is not a tag yet; give its source in `tag`")
        entry = await work.run(_spec_tag, full_name, wanted, current)
        loses_rule = has_rule(current or {}) and not has_rule(entry)
        # A patch that leaves the source alone, such as `oc annotate`, must not import again.
        moved = not current or any(entry.get(key) != current.get(key) for key in ("from", "generation"))
        if "from" in entry and (moved or (call.verb != "patch" and not entry.get("generation"))):
            entry = {**await _checked_source(upstream, call, stream, entry), "generation": 0}
        return streamwrites.with_tags(stream, [entry])

    written = await streamwrites.edit(upstream, call, name, change)
    stream = await streamwrites.catch_up(
        upstream, call, written, lambda now: streamwrites.settled(now, [tag])
    )
    if loses_rule:
        call.warn(
            f"{full_name} no longer follows a tag rule; to follow it again, apply the stream's manifest"
        )
    if not (call.dry_run or await work.run(streamwrites.settled, stream, [tag])):
        call.warn(f"{full_name} is recorded but has not moved yet; check the registry and the controller")
    for condition in tagviews.status_tag(stream, tag).get("conditions") or ():
        call.warn(f"{full_name} was not imported: {condition.get('message')}")
    return await answer_with(lambda: _view(stream, tag), 200 if existed and call.verb != "create" else 201)


async def delete(upstream: Upstream, call: Call) -> web.Response:
    name, tag = _split(call.target.name)
    options = await call.object_body() if await call.data() else {}
    found = False

    async def attempt() -> None:
        nonlocal found
        stream = await upstream.find(STREAMS, call.target.namespace, name) or {}
        in_spec = tagviews.spec_tag(stream, tag)
        found = found or bool(in_spec or tagviews.status_tag(stream, tag))
        if not found:
            raise refusals.not_found(TAGS, call.target.name)
        if options.get("dryRun") or call.dry_run:
            return
        # The spec first, or the importer would bring the history back.
        if in_spec:
            kept = [entry for entry in tagviews.spec_tags(stream) if entry["name"] != tag]
            stream = await streamwrites.patch(upstream, call, stream, {"spec": {"tags": kept or None}})
        if tagviews.status_tag(stream, tag):
            kept = [entry for entry in tagviews.status_tags(stream) if entry.get("tag") != tag]
            await streamwrites.patch(upstream, call, stream, {"status": {"tags": kept or None}}, "status")

    await converge(attempt, resource=STREAMS.plural, rounds=CONFLICT_ROUNDS)
    return answer(
        refusals.success(details={"name": call.target.name, "group": TAGS.group, "kind": TAGS.plural})
    )


def _split(full_name: str) -> tuple[str, str]:
    name, _, tag = full_name.partition(":")
    if not (name and imageref.is_tag(tag)):
        raise Refusal(400, f"{full_name!r} is not an ImageStreamTag's name; write it like web:latest")
    return name, tag


def _invalid(full_name: str, field: str, message: str) -> Refusal:
    return refusals.invalid(TAGS, full_name, [FieldError(field, message)])


def _spec_tag(full_name: str, wanted: Json, current: Json | None) -> Json:
    given = without_nulls(wanted.get("tag") or current or {})
    if errors := shapes.type_errors(given, "SpecTag", "tag"):
        raise refusals.invalid(TAGS, full_name, errors)
    annotations = without_nulls(mapping(wanted.get("metadata")).get("annotations"))
    # Of the two places, the one that changed wins.
    if annotations == (current or {}).get("annotations") or not (annotations or current):
        annotations = given.get("annotations")
    entry = {**given, "name": full_name.partition(":")[2], "annotations": annotations or None}
    return mapping(without_nulls(entry))


async def _checked_source(upstream: Upstream, call: Call, stream: Json, entry: Json) -> Json:
    """The spec tag, once a source in a stream is known to exist and to be the user's to read."""
    namespace, full_name = call.target.namespace, f"{stream['metadata']['name']}:{entry['name']}"
    source = streamwrites.sources_of(stream, [entry]).get(entry["name"])
    if source and source.kind == "invalid":
        raise _invalid(full_name, "tag.from", source.name)
    if source is None or source.kind != "copy":
        return entry
    home, other, part = sources.split_copy(source.name)
    if denial := await streamwrites.review_source(upstream, call, home, other):
        raise _invalid(full_name, "tag.from", denial)
    stored = await upstream.find(STREAMS, home, other)
    origin = await work.run(lambda: msgspec.convert(stored, ImageStream)) if stored else None
    found = await work.run(history.find, origin, f"{home}/{other}", part)
    importable = await upstream.access.may_read_stream(namespace, names.STREAM_ACCOUNT, home, other)
    if isinstance(found, history.Found):
        # The importer would judge the copy by this namespace's rights, but the user's are what count here.
        # As a reference, since this namespace may have no pull secret for the image's registry either.
        direct = {"from": {"kind": "DockerImage", "name": found.reference}, "reference": True}
        return entry if importable else entry | direct
    # As on OpenShift, a tag may be copied before it has an image.
    if origin and importable and part.startswith(":"):
        return entry
    raise _invalid(full_name, "tag.from", found.message)


def _field_selector(selector: str) -> list[tuple[str, str, bool]]:
    """Each term as a metadata key, a value, and whether they must be equal."""
    terms = []
    for term in filter(None, selector.split(",")):
        field, _, value = term.replace("==", "=").partition("=")
        if field.rstrip("!") not in _FIELDS:
            raise Refusal(400, f"cannot select ImageStreamTags by {field!r}; use {' or '.join(_FIELDS)}")
        terms.append((field.rstrip("!").removeprefix("metadata."), value, not field.endswith("!")))
    return terms


def _view(stream: Json, tag: str) -> Json:
    """Only this tag is defaulted, not the thousands beside it."""
    spec = [entry for entry in tagviews.spec_tags(stream) if entry.get("name") == tag]
    return tagviews.stream_tag(views.show({**stream, "spec": {**stream.get("spec", {}), "tags": spec}}), tag)
