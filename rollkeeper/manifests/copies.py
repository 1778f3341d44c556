"""The images that exported objects name, and which of them must be copied to a new registry. Pure."""

from collections import defaultdict
from collections.abc import Iterator

import msgspec

from apis import imageref, podspec
from apis.imagestream import has_rule
from apis.loose import Json, mapping, mappings, text
from rollkeeper.manifests import exported, kinds, uses


class NamedImage(msgspec.Struct, frozen=True, rename="camel"):
    image: str
    paths: list[str]
    """Where to put it under the new cluster registry. Empty if it is not in the old one."""
    used_by: list[str]


def images(objects: list[Json]) -> list[NamedImage]:
    """`objects` are as the cluster holds them: a stream's status says where its registry is."""
    registries = {_registry_of(stream) for stream in objects if kinds.is_stream(stream)} - {""}
    users: dict[imageref.ImageRef, set[str]] = defaultdict(set)
    tags: dict[imageref.ImageRef, set[str]] = defaultdict(set)
    for obj in objects:
        for written, head_of, chosen in _named(obj):
            try:
                image = imageref.parse(written.strip())
            except imageref.InvalidReference:
                continue  # A blank that a trigger fills in.
            users[image].add(f"{uses.namespace_of(obj)}/{kinds.label(obj)}")
            if imageref.is_tag(chosen):
                # The rule must find it in the new registry.
                tags[image].add(chosen)
            # A tag that was promoted from another repository has nothing under its name in the registry.
            elif imageref.is_tag(head_of) and image.path.endswith(_path_of(obj)):
                tags[image].add(head_of)
    return [
        NamedImage(str(image), _paths(image, tags[image], registries), sorted(users[image]))
        for image in sorted(users, key=str)
    ]


def _path_of(stream: Json) -> str:
    return f"{uses.namespace_of(stream)}/{uses.name_of(stream)}"


def _registry_of(stream: Json) -> str:
    repository = text(mapping(stream.get("status")).get("dockerImageRepository"))
    own = f"/{_path_of(stream)}"
    return repository.removesuffix(own) if repository.endswith(own) else ""


def _paths(image: imageref.ImageRef, tags: set[str], registries: set[str]) -> list[str]:
    holding = (registry for registry in sorted(registries) if image.repository.startswith(f"{registry}/"))
    if not (registry := exported.internal_registry(str(image)) or next(holding, "")):
        return []
    path = image.repository.removeprefix(f"{registry}/")
    if tags:
        return [f"{path}:{tag}" for tag in sorted(tags)]
    return [f"{path}@{image.digest}" if image.digest else f"{path}:{image.tag or 'latest'}"]


def _named(obj: Json) -> Iterator[tuple[str, str, str]]:
    """Each image, with the tag whose head it is and the registry's tag that its rule chose, or ""."""
    if kinds.is_stream(obj):
        spec_tags = mappings(mapping(obj.get("spec")).get("tags"))
        ruled = {text(tag.get("name")) for tag in spec_tags if has_rule(tag)}
        for tag in mappings(mapping(obj.get("status")).get("tags")):
            for age, item in enumerate(mappings(tag.get("items"))):
                head_of = "" if age else text(tag.get("tag"))
                chosen = text(item.get("chosenTag")) if head_of in ruled else ""
                yield text(item.get("dockerImageReference")), head_of, chosen
        for tag in spec_tags:
            if mapping(tag.get("from")).get("kind") == "DockerImage" and not has_rule(tag):
                yield text(tag["from"].get("name")), "", ""
    else:
        yield from ((image, "", "") for image in uses.own_images(obj))
        # Where a trigger has yet to fire, a container's image is only a placeholder.
        for container in podspec.containers_of(uses.pod_of(obj)):
            if imageref.digest_of(container.get("image")):
                yield container["image"], "", ""
