"""What a workload's short image names become when it is applied, given the streams beside it. Pure."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from apis import defaults, imageref, podspec
from apis.deploymentconfig import DEPLOYER_IMAGE
from apis.imagestream import ImageStream
from apis.loose import Json, mapping, text
from rollkeeper.manifests import guards, kinds, merge, reliance, uses
from triggers import lookup, shortnames
from triggers.hosts import Hosts
from triggers.tags import Head, TagRef


@dataclass(frozen=True)
class Naming:
    images: dict[str, str]
    """By container, the images to write. A DeploymentConfig gets none: the controller resolves its names."""
    warnings: tuple[str, ...]


def of_workload(obj: Json) -> dict[str, TagRef]:
    """The tags that its short names could mean, by container."""
    if kinds.config_of_revision(obj):
        return {}
    written = _images(obj)
    if kinds.is_config(obj):
        custom = mapping(mapping(obj["spec"].get("strategy")).get("customParams"))
        triggered = defaults.triggered_containers(obj["spec"])
        written = {name: image for name, image in written.items() if name not in triggered}
        written[DEPLOYER_IMAGE] = text(custom.get("image"))
    namespace = text(obj["metadata"].get("namespace"))
    return {name: tag for name, image in written.items() if (tag := shortnames.tag_of(image, namespace))}


def head_for(obj: Json, tag: TagRef, stream: ImageStream | None) -> Head | None:
    """None if the name does not mean that stream's tag."""
    return lookup.head_of(tag, stream, requested=_is_requested(obj))


def is_coming(head: Head, stream: ImageStream) -> bool:
    """Whether an import that has not ended may yet move the tag."""
    is_behind = stream.status.observed_generation != stream.metadata.generation
    return head.importing or (is_behind and bool(stream.spec.docker_image_repository) and not head.image)


def without_moot(warnings: list[str], objects: list[Json]) -> list[str]:
    """The conversion says that only `apply` honours the annotation, which is no news to `apply`."""
    found = (each for obj in objects if not kinds.is_stream(obj) for each in reliance.of(obj))
    moot = tuple({str(each) for each in found if each.topic is reliance.Topic.IMAGE_LOOKUP})
    return [warning for warning in warnings if not warning.endswith(moot)]


def decide(
    obj: Json,
    live: Json | None,
    streams: lookup.Streams,
    *,
    unreadable: Collection[str] = (),
    foreseeing: bool = False,
) -> Naming:
    """`unreadable` names streams that the user may not read. `foreseeing` expects imports to succeed."""
    running, images, warnings = _images(live or {}), {}, []
    # A trigger replaces the name as soon as its tag has an image, and reports for itself.
    triggered = merge.annotated_containers(obj)
    for name, tag in of_workload(obj).items():
        stream, ran = streams.get(tag.stream), running.get(name, "")
        head = head_for(obj, tag, stream)
        image = warning = ""
        if live and obj["kind"] == "Job" and _is_applied_again(obj, live, name):
            # A Job's template cannot be changed.
            image = ran
        elif stream and head:
            image, warning = _choose(obj, tag, head, stream, ran)
            warning = "" if foreseeing and is_coming(head, stream) else warning
        elif not stream and live and _was_resolved(obj, tag, ran) and _is_applied_again(obj, live, name):
            image = ran
            warning = f"{tag.name} keeps its last image: {_missing(tag, unreadable)}"
        elif _is_requested(obj) and tag.stream in unreadable:
            warning = f"{tag.name} cannot be looked up: {_missing(tag, unreadable)}"
        elif _is_requested(obj):
            warning = lookup.without_stream(tag)
        if image and not kinds.is_config(obj):
            # Another name for the same digest, such as a mirror's, is not worth a rollout.
            images[name] = ran if Hosts().same_image(ran, image) else image
        if warning and name not in triggered:
            warnings.append(warning)
    return Naming(images, tuple(dict.fromkeys(warnings)))


def unruled(obj: Json, live: Json | None, naming: Naming, rules: Iterable[Json]) -> list[str]:
    """A warning for each new image in `naming`, if one of `rules` selects the workload."""
    if not (selecting := ", ".join(guards.selecting(rules, obj))):
        return []
    running, tags = _images(live or {}), of_workload(obj)
    return [
        f"container {name} gets the newest image of {tags[name].name} at once: ReleaseRule {selecting} "
        "selects it, but holds only what a trigger brings; name an image that was released, by its digest"
        for name, image in naming.images.items()
        if image != running.get(name)
    ]


def _choose(obj: Json, tag: TagRef, head: Head, stream: ImageStream, ran: str) -> tuple[str, str]:
    """The image to write, if any, and a warning."""
    why_not = "its import has not ended; see `oc describe is`" if head.importing else head.import_failure
    if head.image:
        return head.image, why_not and f"{tag.name} still has its earlier image, as {why_not}"
    if kinds.is_config(obj):
        return "", f"a rollout waits for an image at {tag.name}: {why_not or head.why_not}"
    address = _address(tag, stream)
    outcome = f", so its pods pull {address or 'that name from a public registry'}"
    if not (address or stream.status.observed_generation):
        # The controller has yet to say whether the stream has a place in the cluster registry.
        outcome = ""
    return address, f"{tag.name} cannot be resolved{outcome}: {why_not or head.why_not}"


def _address(tag: TagRef, stream: ImageStream) -> str:
    """Where the image of an empty tag is to be expected. Pods that ask there start once it has arrived."""
    entry = next((entry for entry in stream.spec.tags if entry.name == tag.tag), None)
    if entry and entry.rule:
        # Its source is a whole repository, and no tag there is the rule's until it has chosen.
        return ""
    source = entry.source if entry else None
    if source and source.kind == "DockerImage":
        try:
            return str(imageref.parse(source.name))
        except imageref.InvalidReference:
            # It is not echoed, since a pasted URL may hold a password.
            pass
    repository = stream.spec.docker_image_repository or stream.status.docker_image_repository
    return repository and f"{repository}:{tag.tag}"


def _missing(tag: TagRef, unreadable: Collection[str]) -> str:
    if tag.stream in unreadable:
        return f"you may not read the ImageStream {tag.stream}; ask for the right to get imagestreams"
    return f"there is no ImageStream {tag.stream}; create it, or name the image with its registry"


def _was_resolved(obj: Json, tag: TagRef, ran: str) -> bool:
    """Whether a lookup gave the running image. An admission webhook may pin a public one as well."""
    is_the_streams = f"/{tag.namespace}/{tag.stream}@" in ran
    return is_the_streams or (_is_requested(obj) and bool(imageref.digest_of(ran)))


def _is_applied_again(obj: Json, live: Json, container: str) -> bool:
    return _images(merge.last_applied(live)).get(container) == _images(obj)[container]


def _is_requested(obj: Json) -> bool:
    return shortnames.is_requested(mapping(obj["metadata"].get("annotations")), uses.pod_of(obj))


def _images(obj: Json) -> dict[str, str]:
    return {text(c.get("name")): text(c.get("image")) for c in podspec.containers_of(uses.pod_of(obj))}
