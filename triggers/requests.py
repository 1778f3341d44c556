"""Manual rollouts and rollbacks. Each is one spec write: two would roll out twice, or the wrong template."""

from collections.abc import Iterable, Sequence

import msgspec

from apis import imageref, names, patches, records, snapshot
from apis.core import Revision
from apis.deploymentconfig import DeploymentConfig, RolloutRequest, StoredConfig, images
from apis.meta import Json, ObjectMeta
from triggers import shortnames
from triggers.hosts import Hosts
from triggers.tags import TagRef

MAX_HOLDS = 10
"""For each tag."""


def pending(config: DeploymentConfig) -> RolloutRequest | None:
    """The request, if it is for this very object and its next version. An exported one never counts."""
    return _request_for(config, config.status.latest_version + 1)


def granted(config: DeploymentConfig) -> RolloutRequest | None:
    """The request that the latest version answers, if any."""
    return _request_for(config, config.status.latest_version)


def open_request(config: DeploymentConfig, *, latest_exists: bool) -> RolloutRequest | None:
    """A request shapes the template until its RC exists, not just until its version is recorded."""
    return pending(config) or (None if latest_exists else granted(config))


def _request_for(config: DeploymentConfig, version: int) -> RolloutRequest | None:
    request = config.spec.rollout_request
    return request if request and (request.uid, request.version) == (config.metadata.uid, version) else None


def rejected_images(meta: ObjectMeta) -> dict[str, str]:
    """The images that rollbacks turned down. The key is the tag, with `#1` and so on for its earlier ones."""
    return records.read(meta.annotations.get(names.REJECTED_IMAGES, "{}"), dict[str, str])


def tag_of_hold(key: str) -> str:
    return key.partition("#")[0]


def holds_on(tag: object, rejected: dict[str, str]) -> dict[str, str]:
    return {key: image for key, image in sorted(rejected.items()) if tag_of_hold(key) == str(tag)}


def encode_rejected(rejected: dict[str, str]) -> str | None:
    return msgspec.json.encode(rejected, order="sorted").decode() if rejected else None


def request_body(config: StoredConfig | DeploymentConfig, *, latest: bool) -> Json:
    return {"uid": config.metadata.uid, "version": config.status.latest_version + 1, "latest": latest}


def rollout_patch(config: StoredConfig | DeploymentConfig, *, latest: bool) -> Json:
    """A merge patch. With `latest`, every trigger takes its tag's image, even one that was rolled back."""
    patch: Json = {"spec": {"rolloutRequest": request_body(config, latest=latest)}}
    if latest and names.REJECTED_IMAGES in config.metadata.annotations:
        patch["metadata"] = {"annotations": {names.REJECTED_IMAGES: None}}
    return patches.merge_at_version(config.metadata.resource_version, patch)


def last_good(config: DeploymentConfig, revisions: Iterable[Revision]) -> Revision | None:
    """The newest good revision before the latest that runs no image which a rollback turned down."""
    rejected = {Hosts().identity(image) for image in rejected_images(config.metadata).values()}
    for revision in sorted(revisions, key=lambda revision: -revision.version):
        earlier = revision.good and revision.version < config.status.latest_version
        past = snapshot.of(revision) if earlier else None
        if past and not rejected & {Hosts().identity(image) for image in images(past.spec.template).values()}:
            return revision
    return None


def rollback_patch(
    config: StoredConfig,
    current: DeploymentConfig | None,
    past: DeploymentConfig,
    leaving: Sequence[Revision] = (),
) -> list[Json]:
    """A JSON patch back to the template of the snapshot `past`, with triggers left on.

    `current` is `config` as read, or None if it is invalid; the snapshot's triggers then stand in.
    The images of `leaving`, the revisions that this rejects, are held too.
    """
    meta = config.metadata
    rejected = rejected_images(meta)
    now, then = images(current.spec.template) if current else {}, images(past.spec.template)
    last = {f"{entry.namespace}/{entry.name}": entry.image for entry in config.status.last_triggered_images}
    followers: dict[str, list[str]] = {}
    for trigger in (current or past).spec.image_triggers:
        containers = followers.setdefault(str(TagRef.of(trigger.source, meta.namespace)), [])
        containers.extend(trigger.container_names if trigger.automatic else ())
    for tag, containers in followers.items():
        # The template is ahead of status, unless it holds a placeholder at this moment.
        injected = (now[name] for name in containers if imageref.digest_of(now.get(name)))
        earlier = [rejected.pop(key) for key in holds_on(tag, rejected)]
        restored = [then[name] for name in containers if name in then]
        served = (
            images(snapshot.template_of(r)).get(name, "") for r in reversed(leaving) for name in containers
        )
        left = [
            image
            for image in dict.fromkeys([next(injected, last.get(tag, "")), *served, *earlier])
            if image and not all(Hosts().same_image(image, other) for other in restored)
        ]
        rejected |= {f"{tag}#{age}" if age else tag: image for age, image in enumerate(left[:MAX_HOLDS])}
    annotations = {key: value for key, value in meta.annotations.items() if key != names.REJECTED_IMAGES}
    if encoded := encode_rejected(rejected):
        annotations[names.REJECTED_IMAGES] = encoded
    request = request_body(config, latest=False)
    request["rollback"] = {"to": past.status.latest_version, "version": request["version"]}
    return [
        patches.at_version(meta),
        patches.add("/metadata/annotations", annotations),
        patches.add("/spec/template", shortnames.as_written(past)),
        patches.add("/spec/rolloutRequest", request),
    ]
