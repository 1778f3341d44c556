"""A DC's ReleaseRules in force: what its tags may give it, and whether a rollout may start. Pure."""

from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

from apis import snapshot
from apis.core import Revision
from apis.deploymentconfig import DeploymentConfig, RolloutRequest, images
from apis.meta import Condition
from apis.releaseholds import RELEASABLE
from controller.rollouts.world import World
from strategies.scene import Scene
from triggers import eligibility, gathering, lookup, requests, shortnames
from triggers.eligibility import Clearance, Offer
from triggers.gathering import Delay
from triggers.tags import TagRef


@dataclass(frozen=True)
class Permit:
    clearance: Clearance
    condition: Condition | None = None
    """`Releasable`."""
    blocker: str = ""
    """Why no new version may start, unless it goes back."""
    undelivered: str = ""
    """Names an image that waits although a manifest asked for it, so that the release is not done."""

    @property
    def no_retry(self) -> str:
        closed = self.clearance.closed
        return closed.message if closed and not closed.allow_manual else ""

    def delay(self, since: float, now: float) -> Delay | None:
        """For a rollout that has been due `since` then. Starting it before a newer image would make two."""
        until = since + gathering.IMPORT_SECONDS
        return Delay(until, self.clearance.checking) if self.clearance.checking and now < until else None


UNRULED = Permit(Clearance())


def review(
    world: World,
    config: DeploymentConfig,
    scene: Scene,
    request: RolloutRequest | None,
    remembered: Mapping[str, str],
    *,
    lacks_latest: bool,
) -> Permit:
    """`remembered` are the holds of the last rollback, and `lacks_latest` says that its version has no RC."""
    rejected = {**({} if request else remembered), **requests.rejected_images(config.metadata)}
    offers = list(_offers(world, config, scene, rejected, lacks_latest=lacks_latest))
    if any(not world.hosts.same_image(offer.head.image, offer.kept) for offer in offers):
        tried = (*remembered.values(), *_images_of(scene.revisions))
        offers = [replace(offer, tried=tried) for offer in offers]
    first = not config.status.latest_version
    forced = bool(request and (request.latest or first))
    clearance = eligibility.clear(
        world.rules,
        offers,
        world.now,
        world.hosts,
        world.signatures,
        published=config.status.release_holds,
        manual=forced,
    )
    closed = clearance.closed
    by_tag = {str(offer.tag): offer for offer in offers}
    blockers = [] if not closed or (request and closed.allow_manual) else [closed.message]
    blockers += [clearance.stated.message] if clearance.stated else []
    way_out = f"; to go on without it, run `rollkeeper rollout {config.metadata.name} --again`"
    # Starting without the image that was asked for would pass for its release.
    blockers += [
        hold.message + way_out * (forced and not first)
        for hold in clearance.waiting
        if not hold.instead and (forced or (hold.automatic and not by_tag[hold.tag].kept))
    ]
    undelivered = (
        hold for hold in clearance.waiting if hold.automatic and _was_repointed(by_tag[hold.tag], world)
    )
    shown = next(iter(clearance.holds), None)
    return Permit(
        clearance,
        Condition(RELEASABLE, "False", shown.reason, shown.message[:1000])
        if shown
        else Condition(RELEASABLE, "True"),
        next(iter(blockers), ""),
        next((hold.message for hold in undelivered), ""),
    )


def previous_good(scene: Scene) -> Revision | None:
    """Putting its manifest back, as `helm rollback` does, is a rollback as far as rules go."""
    active = scene.active
    return next(
        (r for r in reversed(scene.revisions) if active and r.good and r.version < active.version), None
    )


def _images_of(revisions: Iterable[Revision], containers: Container[str] | None = None) -> tuple[str, ...]:
    ran = (item for revision in revisions for item in images(snapshot.template_of(revision)).items())
    return tuple(image for name, image in ran if containers is None or name in containers)


def _offers(
    world: World, config: DeploymentConfig, scene: Scene, rejected: dict[str, str], *, lacks_latest: bool
) -> Iterator[Offer]:
    past = snapshot.of(scene.revisions[-1]) if scene.revisions else None
    # A version that has been granted has started, so no rule takes its images back.
    is_granted = lacks_latest or bool(scene.revisions and not past)
    good = [revision for revision in (scene.active, previous_good(scene)) if revision]
    written = images(config.spec.template)
    deployed = shortnames.all_images(past.spec) if past else {}
    taken = {f"{entry.namespace}/{entry.name}": entry.image for entry in config.status.last_triggered_images}
    followers: dict[TagRef, list[str]] = {}
    automatic = set()
    for trigger in config.spec.image_triggers:
        tag = TagRef.of(trigger.source, config.metadata.namespace)
        if named := [name for name in trigger.container_names if name in written]:
            followers.setdefault(tag, []).extend(named)
            automatic |= {tag} if trigger.automatic else set()
    for tag, containers in followers.items():
        head, last = world.heads[tag], taken.get(str(tag), "")
        # The container may have been renamed.
        kept = next(
            (deployed[name] for name in containers if name in deployed), last * (last in deployed.values())
        )
        kept = last if last and is_granted else kept
        held, stated = requests.holds_on(tag, rejected).values(), (written[name] for name in containers)
        yield Offer(
            tag, head, kept, tuple(held), tag in automatic, _images_of(good, containers), stated=tuple(stated)
        )
    requested = shortnames.is_requested(config.metadata.annotations, config.spec.template)
    looked_up = past.resolved_names.items() if past else ()
    resolved = {
        shortnames.tag_of(name, config.metadata.namespace): deployed.get(key, "") for key, name in looked_up
    }
    for tag, key in {tag: key for key, tag in shortnames.of_config(config).items()}.items():
        found = lookup.head_of(tag, world.streams.get(tag.stream), requested=requested)
        if found and tag not in followers:
            kept = resolved.get(tag) or eligibility.had(tag, found, deployed.values(), world.hosts)
            yield Offer(tag, found, kept, automatic=False, good=_images_of(good, [key]))


def _was_repointed(offer: Offer, world: World) -> bool:
    """Whether the spec tag has been given another source since the workload got its image."""
    items = eligibility.history(offer.tag, offer.head)
    kept = next(
        (item for item in items if world.hosts.same_image(item.docker_image_reference, offer.kept)), None
    )
    return offer.head.declared and (kept or items[-1]).generation < items[0].generation
