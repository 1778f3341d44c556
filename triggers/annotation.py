"""The `image.openshift.io/triggers` annotation, which gives built-in workloads an image trigger."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

import msgspec

from apis import imageref, names
from apis.deploymentconfig import containers
from apis.meta import Json, ObjectMeta, ObjectReference, View
from triggers import injection, requests
from triggers.hosts import Hosts
from triggers.injection import ImageEdit
from triggers.sources import is_object_name
from triggers.tags import TagRef

ANNOTATION = "image.openshift.io/triggers"

_CONTAINER = re.compile(r'(containers|initContainers)\[(?:([0-9]{1,6})|\?\(@\.name=="([^"]+)"\))\]\.image')


class _Source(View, frozen=True):
    kind: str | None = None
    name: str | None = None
    namespace: str | None = None


class _Entry(View, frozen=True):
    source: _Source = msgspec.field(name="from")
    field_path: str
    paused: bool | None = None
    paused_for: tuple[str, ...] | None = None
    """Narrows `paused` to these images. OpenShift does not know it, and so takes none of them either."""


@dataclass(frozen=True, slots=True)
class Triggers:
    tags: Mapping[str, TagRef]
    """By container name."""
    problems: tuple[str, ...] = ()
    paused_for: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """By container name, the images that it must not take."""


def parse(text: str, namespace: str, template: Json, template_path: str) -> Triggers:
    """The triggers in force. `template_path` is where this kind keeps its pod template: `spec.template`.

    As on OpenShift, an entry for some other field or source is skipped, while an annotation that is
    unreadable or names a missing container changes nothing at all.
    """
    try:
        entries = msgspec.json.decode(text.strip() or "[]", type=list[_Entry] | None) or []
    except (msgspec.DecodeError, RecursionError) as error:
        return _ignored(f"it must be a JSON list of objects with from and fieldPath ({error})")
    if len({entry.field_path for entry in entries}) < len(entries):
        return _ignored("two entries have the same fieldPath; remove one")
    tags, problems, prefix = {}, [], f"{template_path}.spec."
    paused_for = {}
    for index, entry in enumerate(entries):
        if entry.paused and not entry.paused_for:
            continue
        source, tag = entry.source, _tag_of(entry, namespace)
        named = is_object_name(tag.namespace) and is_object_name(tag.stream) and imageref.is_tag(tag.tag)
        if source.kind != "ImageStreamTag" or not named:
            problems.append(f"entry {index} is skipped: from must be an ImageStreamTag named STREAM:TAG")
        elif not entry.field_path.startswith(prefix):
            problems.append(f"entry {index} is skipped: its fieldPath must start with {prefix}")
        elif container := _container(entry.field_path.removeprefix(prefix), template):
            tags[container] = tag
            if entry.paused and entry.paused_for:
                paused_for[container] = entry.paused_for
        else:
            example = f'{prefix}containers[?(@.name=="NAME")].image'
            return _ignored(f"the fieldPath of entry {index} names no container's image; write {example}")
    return Triggers(tags, tuple(f"{ANNOTATION}: {problem}" for problem in problems), paused_for)


def with_holds(triggers: Triggers, meta: ObjectMeta) -> Triggers:
    """Adds a rollback's holds. They have an annotation of their own, which no manifest overwrites."""
    rejected = requests.rejected_images(meta)
    held = {
        container: (*triggers.paused_for.get(container, ()), *requests.holds_on(tag, rejected).values())
        for container, tag in triggers.tags.items()
    }
    return replace(triggers, paused_for={container: images for container, images in held.items() if images})


def released(meta: ObjectMeta, moved: Collection[TagRef]) -> dict[str, str | None]:
    """The annotations that change once these tags have brought an image that nobody rejected."""
    changes: dict[str, str | None] = {}
    rejected = requests.rejected_images(meta)
    if ended := {key for tag in moved for key in requests.holds_on(tag, rejected)}:
        kept = {key: image for key, image in rejected.items() if key not in ended}
        changes[names.REJECTED_IMAGES] = requests.encode_rejected(kept)
    text = meta.annotations[ANNOTATION]
    written = msgspec.json.decode(text)
    for entry, fields in zip(msgspec.json.decode(text, type=list[_Entry]), written, strict=True):
        if entry.paused and entry.paused_for and _tag_of(entry, meta.namespace) in moved:
            del fields["paused"], fields["pausedFor"]
            changes[ANNOTATION] = msgspec.json.encode(written).decode()
    return changes


def _tag_of(entry: _Entry, namespace: str) -> TagRef:
    source = entry.source
    return TagRef.of(ObjectReference(name=source.name or "", namespace=source.namespace or ""), namespace)


def _ignored(why: str) -> Triggers:
    return Triggers({}, (f"{ANNOTATION} is ignored: {why}",))


def _container(path: str, template: Json) -> str:
    if not (match := _CONTAINER.fullmatch(path)):
        return ""
    # A name is looked for in both lists: `oc set triggers` writes `containers` for init containers too.
    for key, index, container in containers(template):
        if container.get("name") == match[3] if match[3] else (key, index) == (match[1], int(match[2])):
            return str(container.get("name") or "")
    return ""


def edits(
    triggers: Triggers, template: Json, images: Mapping[TagRef, str], hosts: Hosts
) -> tuple[ImageEdit, ...]:
    """Any edit rolls such a workload out, so another spelling of the same image is left alone."""
    wanted = {container: images[tag] for container, tag in triggers.tags.items() if images.get(tag)}
    return tuple(
        edit
        for edit in injection.edits(template, wanted)
        if not any(
            hosts.same_image(image, edit.new)
            for image in (edit.old, *triggers.paused_for.get(edit.container, ()))
        )
    )
