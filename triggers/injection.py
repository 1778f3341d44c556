"""Puts images into a pod template. DC triggers and the trigger annotation both end here."""

from collections.abc import Mapping
from dataclasses import dataclass

from apis.deploymentconfig import containers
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
        {"op": "add", "path": f"{template_path}/spec/{edit.field}/{edit.index}/image", "value": edit.new}
        for edit in changes
    ]
