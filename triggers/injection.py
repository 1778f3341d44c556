"""Puts images into a pod template. DC triggers and the trigger annotation both end here."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from apis import imageref, patches, podspec
from apis.deploymentconfig import containers
from apis.loose import mapping, mappings, text
from apis.meta import Json


@dataclass(frozen=True, slots=True)
class ImageEdit:
    field: str
    """`containers` or `initContainers`."""
    index: int
    container: str
    old: str
    new: str


def edits(template: Json, wanted: Mapping[str, str]) -> tuple[ImageEdit, ...]:
    """What it takes to give each named container its image.

    Spelling counts here, so that a template learns a registry's new name. Whether that is worth a
    rollout is decided apart, by meaning.
    """
    return tuple(
        ImageEdit(field, index, name, container.get("image") or "", wanted[name])
        for field, index, container in containers(template)
        if (name := container.get("name", "")) in wanted and container.get("image") != wanted[name]
    )


def json_patch(changes: tuple[ImageEdit, ...], template_path: str = "/spec/template") -> list[Json]:
    """The caller adds the guard: positions hold only for the version that was read."""
    return [
        patches.add(f"{template_path}/spec/{edit.field}/{edit.index}/image", edit.new) for edit in changes
    ]


def stays(
    running: str,
    stated: str,
    *,
    taken: Collection[str],
    automatic: bool = False,
    requested: bool = False,
    any_digest: bool = True,
) -> bool:
    """Whether a triggered container keeps its `running` image although a manifest has `stated` there.

    A blank never replaces an image. Nor does a placeholder replace an injected one, which is among those
    `taken` from a tag or, with `any_digest`, has a digest. A placeholder is any name without a digest, or
    under an `automatic` trigger any name at all. A `requested` rollout is for the template as it stands,
    so it has none.
    """
    stated = stated.strip()
    is_injected = running in taken or (any_digest and bool(imageref.digest_of(running)))
    is_placeholder = not requested and (automatic or not imageref.digest_of(stated))
    return bool(running.strip()) and (not stated or (is_injected and is_placeholder))


def keep_images(
    template: Json,
    live_template: Json,
    live_status: object,
    triggered: Collection[str],
    *,
    automatic: Collection[str] = (),
    requested: bool = False,
    any_digest: bool = True,
) -> None:
    """Put each image that `stays` back into `template`, in place."""
    running = {text(c.get("name")): text(c.get("image")) for c in podspec.containers_of(live_template)}
    taken = {text(entry.get("image")) for entry in mappings(mapping(live_status).get("lastTriggeredImages"))}
    for container in podspec.containers_of(template):
        name, stated = text(container.get("name")), text(container.get("image"))
        image = running.get(name, "") if name in triggered else ""
        if stays(
            image,
            stated,
            taken=taken,
            automatic=name in automatic,
            requested=requested,
            any_digest=any_digest,
        ):
            container["image"] = image
