"""A DC's ReleaseRules in force: what its tags may give it, and whether a rollout may start. Pure."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from apis import snapshot
from apis.deploymentconfig import DeploymentConfig, RolloutRequest, images
from apis.meta import Condition
from apis.releaseholds import RELEASABLE, ReleaseHold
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
    blocker: ReleaseHold | None = None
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
    """`remembered` are rollback holds that the DC has lost, and `lacks_latest` that its version has no RC."""
    rejected = {**remembered, **requests.rejected_images(config.metadata)}
    offers = list(_offers(world, config, scene, rejected, lacks_latest=lacks_latest))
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
    blocker = None if request and closed and closed.allow_manual else closed
    by_tag = {str(offer.tag): offer for offer in offers}
    # Starting without the image that was asked for would pass for its release.
    needed = (
        hold
        for hold in clearance.waiting
        if not hold.instead and (forced or (hold.automatic and not by_tag[hold.tag].kept))
    )
    undelivered = (
        hold for hold in clearance.waiting if hold.automatic and _was_repointed(by_tag[hold.tag], world)
    )
    shown = next(iter(clearance.holds), None)
    return Permit(
        clearance,
        Condition(RELEASABLE, "False", shown.reason, shown.message[:1000])
        if shown
        else Condition(RELEASABLE, "True"),
        blocker or next(needed, None),
        next((hold.message for hold in undelivered), ""),
    )


def _offers(
    world: World, config: DeploymentConfig, scene: Scene, rejected: dict[str, str], *, lacks_latest: bool
) -> Iterator[Offer]:
    past = snapshot.of(scene.revisions[-1]) if scene.revisions else None
    # A version that has been granted has started, so no rule takes its images back.
    is_granted = lacks_latest or bool(scene.revisions and not past)
    serving = images(snapshot.template_of(scene.active)) if scene.active else {}
    deployed = shortnames.all_images(past.spec) if past else {}
    taken = {f"{entry.namespace}/{entry.name}": entry.image for entry in config.status.last_triggered_images}
    followers: dict[TagRef, list[str]] = {}
    automatic = set()
    for trigger in config.spec.image_triggers:
        tag = TagRef.of(trigger.source, config.metadata.namespace)
        if named := [name for name in trigger.container_names if name in images(config.spec.template)]:
            followers.setdefault(tag, []).extend(named)
            automatic |= {tag} if trigger.automatic else set()
    for tag, containers in followers.items():
        last = taken.get(str(tag), "")
        # The container may have been renamed.
        kept = next(
            (deployed[name] for name in containers if name in deployed), last * (last in deployed.values())
        )
        held = tuple(requests.holds_on(tag, rejected).values())
        yield Offer(
            tag,
            world.heads[tag],
            (last if is_granted else "") or kept,
            held,
            tag in automatic,
            serving.get(containers[0], ""),
        )
    requested = shortnames.is_requested(config.metadata.annotations, config.spec.template)
    for tag, key in {tag: key for key, tag in shortnames.of_config(config).items()}.items():
        head = lookup.head_of(tag, world.streams.get(tag.stream), requested=requested)
        if head and tag not in followers:
            yield Offer(
                tag,
                head,
                deployed.get(key, "") if past and key in past.resolved_names else "",
                automatic=False,
            )


def _was_repointed(offer: Offer, world: World) -> bool:
    """Whether the spec tag has been given another source since the workload got its image."""
    items = eligibility.history(offer.tag, offer.head)
    kept = next(
        (item for item in items if world.hosts.same_image(item.docker_image_reference, offer.kept)), None
    )
    return offer.head.declared and (kept or items[-1]).generation < items[0].generation
