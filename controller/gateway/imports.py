"""`imagestreamimports`, behind `oc import-image`.

Only the controller imports. The gateway writes the spec and awaits it.
"""

import asyncio
import time
from functools import lru_cache

import msgspec
from aiohttp import web

from apis import imageref
from apis.deploymentconfig import to_json
from apis.imagestream import API_VERSION, INSECURE_REPOSITORY, ImageStream, ImportPolicy, has_rule
from apis.loose import Json, mapping, text, without_nulls
from apis.meta import ObjectReference, View
from apis.shapes import FieldError
from controller.gateway import previews, refusals, streamwrites, tagviews, views, work
from controller.gateway.calls import Call, answer_with, typed
from controller.gateway.metadata import Describer
from controller.gateway.refusals import Refusal
from controller.gateway.upstream import Upstream
from controller.images.errors import RegistryError
from controller.images.rules import RuleLookups
from controller.kube.client import MERGE_PATCH
from controller.kube.resources import STREAMS, Resource
from triggers import imports, sources
from triggers.history import Failure, Found

IMPORTS = Resource(STREAMS.group, "v1", "imagestreamimports", "ImageStreamImport")


class _Wanted(View, frozen=True):
    source: ObjectReference = msgspec.field(name="from", default=ObjectReference())
    to: ObjectReference = ObjectReference()
    import_policy: ImportPolicy = ImportPolicy()
    reference_policy: dict[str, str] = {}


class _Spec(View, frozen=True):
    store: bool = msgspec.field(name="import", default=False)
    images: tuple[_Wanted, ...] = ()
    repository: _Wanted | None = None


async def create(upstream: Upstream, call: Call, describer: Describer | None = None) -> web.Response:
    body = without_nulls(await call.object_body())
    metadata, spec = mapping(body.get("metadata")), typed(body.get("spec", {}), _Spec)
    name = text(metadata.get("name"))
    call.check_names(name, metadata.get("namespace"))
    wanted = _by_tag(name, spec)
    if not spec.store or call.dry_run:
        status = await _preview(upstream, call, describer, name, spec, wanted)
    else:
        status = await _import(upstream, call, metadata, spec, wanted)
        if describer and len(wanted) <= previews.MAX_DESCRIBED:
            await _describe(describer, call, status)
    answered = {**body, "apiVersion": API_VERSION, "kind": IMPORTS.kind, "status": status}
    return await answer_with(lambda: answered, 201)


async def _preview(
    upstream: Upstream,
    call: Call,
    describer: Describer | None,
    name: str,
    spec: _Spec,
    wanted: list[tuple[str, _Wanted]],
) -> Json:
    if not describer:
        raise Refusal(
            400,
            "this gateway calls no registry (--no-image-metadata); import the image, or use `oc image info`",
        )
    if len(wanted) > previews.MAX_IMAGES:
        fault = f"has more than {previews.MAX_IMAGES} entries for a dry run; split it"
        raise refusals.invalid(IMPORTS, name, [FieldError("spec.images", fault)])
    stream = await upstream.find(STREAMS, call.target.namespace, name) if name else None
    annotations = mapping(mapping(stream).get("metadata")).get("annotations")
    is_insecure = mapping(annotations).get(INSECURE_REPOSITORY) == "true"
    preview = previews.Preview(describer, call.target.namespace, upstream.settings.catch_up_seconds)
    seconds = upstream.settings.catch_up_seconds
    chosen = await _choices(describer, stream, wanted, seconds) if stream else {}
    sought = [
        previews.Sought(
            tag,
            found.reference if isinstance(found := chosen.get(tag), Found) else image.source.name,
            is_insecure or image.import_policy.insecure,
        )
        for tag, image in wanted
        if not isinstance(chosen.get(tag), Failure)
    ]
    seen = iter(await preview.images(sought))
    status: Json = {
        "images": [
            {"tag": tag, "status": refusals.import_failure(failed.reason, failed.message)}
            if isinstance(failed := chosen.get(tag), Failure)
            else next(seen)
            for tag, _ in wanted
        ]
    }
    for failure in (outcome["status"] for outcome in status["images"] if "image" not in outcome):
        # `oc new-app` would only say that it has found no such image.
        if name == "newapp" and failure["reason"] not in ("NotFound", "Invalid"):
            call.warn(failure["message"])
    if repository := spec.repository:
        insecure = is_insecure or repository.import_policy.insecure
        status["repository"] = await preview.repository(repository.source.name, insecure=insecure)
    return status


async def _choices(
    describer: Describer, stream: Json, wanted: list[tuple[str, _Wanted]], seconds: float
) -> dict[str, Found | Failure]:
    """What the importer would find for the tags that have a rule, where a bare name is not `:latest`."""
    ruled = {entry.get("name") for entry in tagviews.spec_tags(stream) if has_rule(entry)}
    if not (wanted := [(tag, image) for tag, image in wanted if tag in ruled]):
        return {}
    edited = await work.run(lambda: msgspec.convert(_importing(stream, wanted), ImageStream))
    found, since = await work.run(sources.sources, edited), time.monotonic()
    observed = {entry.tag: entry for entry in edited.status.observed_tags}

    async def choose(tag: str) -> Found | Failure:
        if (source := found[tag]).kind == "invalid":
            return Failure("Invalid", f"spec.tags[{tag}]: {source.name}")
        question, floor = imports.spec_question(tag, source), sources.floor(source, observed.get(tag))
        try:
            async with asyncio.timeout(seconds):
                return await _rules(describer).resolve(
                    edited.metadata.namespace, question, floor, since=since
                )
        except RegistryError as error:
            return Failure(error.reason, error.message)
        except TimeoutError:
            return Failure("Timeout", f"the registry of {source.name} did not answer in time; try again")

    tags = [tag for tag, _ in wanted]
    return dict(zip(tags, await asyncio.gather(*map(choose, tags)), strict=True))


@lru_cache(maxsize=1)
def _rules(describer: Describer) -> RuleLookups:
    """One for all requests, so that namespaces take turns on its thread."""
    return RuleLookups(describer.lookups)


async def _describe(describer: Describer, call: Call, status: Json) -> None:
    async def describe(outcome: Json) -> None:
        outcome["image"] = await describer.of_stream(call, status["import"], outcome["image"])

    await asyncio.gather(*(describe(outcome) for outcome in status["images"] if "image" in outcome))


async def _import(
    upstream: Upstream, call: Call, metadata: Json, spec: _Spec, wanted: list[tuple[str, _Wanted]]
) -> Json:
    async def change(stream: Json) -> Json:
        await streamwrites.check_version(upstream, stream, metadata)
        if spec.repository:
            stream = _following(stream, spec.repository)
        return await work.run(_importing, stream, wanted)

    stream = await streamwrites.edit(upstream, call, text(metadata.get("name")), change)
    status: Json = {}
    if spec.repository:
        stream, status["repository"] = await _import_repository(upstream, call, stream, spec.repository)
    tags = [tag for tag, _ in wanted]
    stream = await streamwrites.catch_up(upstream, call, stream, lambda now: streamwrites.settled(now, tags))
    status["images"] = await work.run(_outcomes, stream, tags)
    status["import"] = await work.run(views.show, stream)
    return status


def _by_tag(name: str, spec: _Spec) -> list[tuple[str, _Wanted]]:
    def refuse(field: str, message: str) -> Refusal:
        return refusals.invalid(IMPORTS, name, [FieldError(field, message)])

    def parse(wanted: _Wanted, field: str) -> imageref.ImageRef:
        if wanted.source.kind != "DockerImage":
            raise refuse(f"{field}.from.kind", f"is {wanted.source.kind!r}; use DockerImage")
        try:
            return imageref.parse(wanted.source.name)
        except imageref.InvalidReference as error:
            if not spec.store and wanted is not spec.repository:
                # That image's entry will say so. `oc new-app --list` asks for `*`.
                return imageref.ImageRef("", "")
            raise refuse(f"{field}.from.name", str(error)) from None

    if not (spec.images or spec.repository):
        raise refuse("spec.images", "is empty; name an image or a repository")
    if (
        spec.repository
        and parse(spec.repository, "spec.repository").repository != spec.repository.source.name
    ):
        raise refuse("spec.repository.from.name", "has a tag or a digest; remove it, or use spec.images")
    found = []
    for index, wanted in enumerate(spec.images):
        reference = parse(wanted, f"spec.images[{index}]")
        if spec.store and reference.digest and not (wanted.to.name or reference.tag):
            raise refuse(f"spec.images[{index}].to", "is missing; name the tag that gets this digest")
        found.append((wanted.to.name or reference.tag or "latest", wanted))
    return found


def _importing(stream: Json, wanted: list[tuple[str, _Wanted]]) -> Json:
    old = {entry.get("name"): entry for entry in tagviews.spec_tags(stream)}
    return streamwrites.with_tags(stream, (_spec_tag(old.get(tag, {}), tag, image) for tag, image in wanted))


def _spec_tag(old: Json, tag: str, wanted: _Wanted) -> Json:
    policy = {"referencePolicy": wanted.reference_policy} if wanted.reference_policy.get("type") else {}
    return {
        **policy,
        **{key: value for key, value in old.items() if key != "reference"},
        "name": tag,
        "from": {"kind": "DockerImage", "name": wanted.source.name},
        "importPolicy": to_json(wanted.import_policy),
        "generation": 0,
    }


def _following(stream: Json, repository: _Wanted) -> Json:
    metadata = stream["metadata"]
    if repository.import_policy.insecure:
        metadata = {
            **metadata,
            "annotations": {**metadata.get("annotations", {}), INSECURE_REPOSITORY: "true"},
        }
    spec = {**stream.get("spec", {}), "dockerImageRepository": repository.source.name}
    return {**stream, "metadata": metadata, "spec": spec}


async def _import_repository(
    upstream: Upstream, call: Call, stream: Json, wanted: _Wanted
) -> tuple[Json, Json]:
    """Once the importer has listed the repository, each tag gets a spec tag, as on OpenShift."""
    name, repository = stream["metadata"]["name"], wanted.source.name
    # The importer lists a repository once. Forgetting the last list makes it find the new tags.
    forget = {"status": {"observedRepository": None, "conditions": None}}
    path = STREAMS.path(call.target.namespace, name, "status")
    stream = await upstream.write(call, "PATCH", path, forget, MERGE_PATCH)

    def listed(now: Json) -> bool:
        status = now.get("status", {})
        return (
            bool(status.get("conditions")) or status.get("observedRepository", {}).get("name") == repository
        )

    stream = await streamwrites.catch_up(upstream, call, stream, listed)
    failures = stream.get("status", {}).get("conditions")
    if failures or not listed(stream):
        return stream, {"status": _failure(failures[0]) if listed(stream) else _unanswered(repository)}
    tags = stream["status"].get("observedRepository", {}).get("tags", [])

    async def change(now: Json) -> Json:
        images = {tag: ObjectReference("DockerImage", f"{repository}:{tag}") for tag in tags}
        return _importing(now, [(tag, msgspec.structs.replace(wanted, source=images[tag])) for tag in tags])

    stream = await streamwrites.edit(upstream, call, name, change)
    stream = await streamwrites.catch_up(upstream, call, stream, lambda now: streamwrites.settled(now, tags))
    images = await work.run(_outcomes, stream, tags)
    return stream, {"status": refusals.import_summary(images), "images": images}


def _outcomes(stream: Json, tags: list[str]) -> list[Json]:
    behind, limit = streamwrites.unsettled(stream, tags), streamwrites.past_limit(stream)
    entries = {entry.get("tag"): entry for entry in tagviews.status_tags(stream)}

    def outcome(tag: str) -> Json:
        entry = entries.get(tag, {})
        if tag in behind:
            return {"tag": tag, "status": _failure(limit) if limit else _unanswered(f"tag {tag}")}
        if conditions := entry.get("conditions"):
            return {"tag": tag, "status": _failure(conditions[0])}
        head: Json = next(iter(entry.get("items") or ()), {})
        return {"tag": tag, "status": refusals.success(), "image": tagviews.image(head)}

    return [outcome(tag) for tag in tags]


def _failure(condition: Json) -> Json:
    return refusals.import_failure(condition.get("reason", ""), condition.get("message", ""))


def _unanswered(subject: str) -> Json:
    return Refusal(
        504, f"{subject} is recorded but not imported yet; check the registry and the controller"
    ).status
