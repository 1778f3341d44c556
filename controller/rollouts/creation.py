"""Makes the RC of a DC's latest version, or says why it cannot be made. Pure."""

from collections.abc import Sequence

import msgspec

from apis import names, snapshot, validation
from apis.core import Revision
from apis.deploymentconfig import DeploymentConfig, StoredConfig, TrackedConfig, images
from apis.meta import parse_time
from apis.policy import Policy
from controller.rollouts import revisions
from controller.rollouts.actions import CreateRevision
from controller.rollouts.world import World
from strategies import diagnosis, rollout
from strategies.progress import Progress
from strategies.scene import Scene
from strategies.steps import Note
from triggers import eligibility
from triggers.lookup import Resolution

# A template that has run before gets by with little room for records.
_MAX_RETURNING_BYTES = snapshot.MAX_ANNOTATION_BYTES - 4096


def create(
    world: World,
    scene: Scene,
    config: DeploymentConfig,
    policy: Policy | None,
    *,
    returning: bool,
    resolution: Resolution | None = None,
    tracked: Sequence[TrackedConfig] = (),
) -> CreateRevision:
    """A first rollout skips the policy's gates, and so does one `returning` to an earlier template."""
    assert world.stored
    resolution = resolution or Resolution()
    body = revisions.manifest(
        world.stored,
        config,
        resolution.resolved,
        tracked,
        _chosen_tags(world, scene.revisions if returning else scene.revisions[-1:], config, resolution),
    )
    annotations = body["metadata"]["annotations"]
    if policy:
        annotations[names.POLICY] = (
            policy.without_gates() if returning or not scene.active else policy
        ).encode()
    if returning:
        annotations[names.PROGRESS] = Progress(returning=True).encode()
    first = rollout.first_step(scene, msgspec.convert(body, Revision))
    body["metadata"]["annotations"] = first.result().metadata.annotations
    body["spec"]["replicas"] = first.replicas or 0
    message = f'Created new replication controller "{first.name}" for version {config.status.latest_version}'
    notes = (Note("DeploymentCreated", message), *first.notes, *name_warnings(config.metadata.name))
    notes += tuple(not_resolved(warning) for warning in resolution.warnings)
    return CreateRevision(body, _pushed_at(world, config), notes=notes)


def error(world: World, stored: StoredConfig, *, returning: bool) -> str:
    name = names.revision_name(stored.metadata.name, stored.status.latest_version)
    if refusal := world.refusals.get(CreateRevision.key_for(name)):
        return diagnosis.clean(refusal.message, 600)
    if any(revision.name == name for revision in world.revisions):
        return f'replication controller "{name}" exists but belongs to something else; delete it'
    return snapshot.too_large(
        snapshot.encode(stored), _MAX_RETURNING_BYTES if returning else snapshot.MAX_BYTES
    )


def name_warnings(name: str) -> tuple[Note, ...]:
    warning = validation.name_warning(name)
    return (Note("NameTooLong", str(warning), warning=True),) if warning else ()


def not_resolved(why: str) -> Note:
    return Note("ImageNotResolved", diagnosis.clean(why, 600), warning=True)


def _chosen_tags(
    world: World, earlier: Sequence[Revision], config: DeploymentConfig, resolution: Resolution
) -> dict[str, str]:
    """From the tags' histories. A rollback may return to an image that only its revision remembers."""
    known = {
        world.hosts.identity(images(past.spec.template).get(name, "")): chosen
        for past in filter(None, map(snapshot.of, earlier))
        for name, chosen in past.chosen_tags.items()
    }
    for tag, head in {**world.heads, **resolution.heads}.items():
        items = (item for item in reversed(eligibility.history(tag, head)) if item.chosen_tag)
        known |= {world.hosts.identity(item.docker_image_reference): item.chosen_tag for item in items}
    running = images(config.spec.template) | {key: found.image for key, found in resolution.resolved.items()}
    found = {name: known.get(world.hosts.identity(image)) for name, image in running.items()} if known else {}
    return {name: chosen for name, chosen in found.items() if chosen}


def _pushed_at(world: World, config: DeploymentConfig) -> float:
    details = config.status.details
    # What a rule has held was not late.
    if world.rules or not (details and any(cause.type == "ImageChange" for cause in details.causes)):
        return 0
    moved_at = max((head.moved_at for head in world.heads.values()), default=0)
    # A new DC that starts from last week's image was not a week late.
    return moved_at if moved_at >= parse_time(config.metadata.creation_timestamp) else 0
