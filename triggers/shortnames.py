"""Short image names, such as `web` or `web:2`, which may mean a tag of a stream in the same namespace.

A DC keeps such a name. Its snapshot has the image that the name stood for, and the name beside it.
"""

from collections.abc import Mapping, Sequence

import msgspec

from apis import configsources, imageref
from apis.configsources import SourceRef
from apis.deploymentconfig import (
    DEPLOYER_IMAGE,
    ConfigSpec,
    DeploymentConfig,
    StoredConfig,
    TrackedConfig,
    containers,
    images,
)
from apis.loose import mapping
from apis.meta import Json, View
from triggers.sources import is_object_name
from triggers.tags import TagRef

ANNOTATION = "alpha.image.policy.openshift.io/resolve-names"


class _Imaged(View, frozen=True):
    image: str | None = None


class _PodSpec(View, frozen=True):
    containers: tuple[_Imaged, ...] | None = None
    init_containers: tuple[_Imaged, ...] | None = None


class _Template(View, frozen=True):
    spec: _PodSpec = _PodSpec()


class _Strategy(View, frozen=True):
    custom_params: _Imaged = _Imaged()


class _Spec(View, frozen=True):
    template: _Template = _Template()
    strategy: _Strategy = _Strategy()


def tag_of(image: str, namespace: str) -> TagRef | None:
    """None for a name with a host, a path or a digest, or one that no stream can have."""
    if "/" in image or "@" in image:
        return None
    stream, colon, tag = image.strip().partition(":")
    if not is_object_name(stream) or (colon and not imageref.is_tag(tag)):
        return None
    return TagRef(namespace, stream, tag or "latest")


def is_requested(annotations: Mapping[str, object], template: Json) -> bool:
    """Whether a workload asks for the lookup in every stream, by its own annotation or its template's."""
    of_pods = mapping(mapping(template.get("metadata")).get("annotations"))
    return "*" in (annotations.get(ANNOTATION), of_pods.get(ANNOTATION))


def all_images(spec: ConfigSpec) -> dict[str, str]:
    """By container, with the deployer's under `DEPLOYER_IMAGE`."""
    custom = spec.strategy.custom_params
    return images(spec.template) | ({DEPLOYER_IMAGE: custom.image} if custom else {})


def of_config(config: DeploymentConfig) -> dict[str, TagRef]:
    """Keyed like `all_images`. The name in a container that a trigger fills is only a placeholder."""
    triggered = {name for trigger in config.spec.image_triggers for name in trigger.container_names}
    return {
        key: tag
        for key, image in all_images(config.spec).items()
        if key not in triggered and (tag := tag_of(image, config.metadata.namespace))
    }


def mentioned(config: StoredConfig) -> list[TagRef]:
    """At least the tags of `of_config`. It is cheap enough for every event."""
    try:
        spec = msgspec.json.decode(config.spec, type=_Spec)
    except msgspec.DecodeError:
        # The rollout reconciler reports it.
        return []
    pod = spec.template.spec
    holders = (*(pod.init_containers or ()), *(pod.containers or ()), spec.strategy.custom_params)
    return [tag for holder in holders if (tag := tag_of(holder.image or "", config.metadata.namespace))]


def is_written(past: DeploymentConfig, key: str, image: str) -> bool:
    """Whether the DC had that short name there when the snapshot `past` was taken."""
    written = past.resolved_names.get(key) or all_images(past.spec).get(key, "")
    return (tag := tag_of(image, "")) is not None and tag == tag_of(written, "")


def as_run(template: Json, past: DeploymentConfig) -> Json:
    """`template` with the image and the copy that each name had in `past`, to compare the two."""
    if not (past.resolved_names or past.tracked_config):
        return template
    ran = images(past.spec.template)
    same = (key for key, image in images(template).items() if key in ran and is_written(past, key, image))
    return _with(template, {key: ran[key] for key in same}, configsources.to_copies(past.tracked_config))


def as_written(past: DeploymentConfig) -> Json:
    """The template of a snapshot as the DC had it."""
    return _with(past.spec.template, past.resolved_names, configsources.to_originals(past.tracked_config))


def with_copies(template: Json, tracked: Sequence[TrackedConfig]) -> Json:
    return _with(template, {}, configsources.to_copies(tracked)) if tracked else template


def _with(template: Json, wanted: Mapping[str, str], sources: Mapping[SourceRef, str]) -> Json:
    copy: Json = msgspec.json.decode(msgspec.json.encode(template))
    for _, _, container in containers(copy):
        if container.get("name") in wanted:
            container["image"] = wanted[container["name"]]
    configsources.rename(copy, sources)
    return copy
