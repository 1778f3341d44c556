"""A DC's ReleaseRules in force: what its tags may give it, and whether a rollout may start. Pure."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from apis import snapshot
from apis.core import Revision
from apis.deploymentconfig import DeploymentConfig, RolloutRequest, images
from apis.meta import Condition
from apis.releaseholds import RELEASABLE, ReleaseHold
from controller.rollouts.world import World
from triggers import eligibility, lookup, requests, shortnames
from triggers.eligibility import Clearance, Offer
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


UNRULED = Permit(Clearance())


def review(
    world: World,
    config: DeploymentConfig,
    newest: Revision | None,
    request: RolloutRequest | None,
    rejected: Mapping[str, str],
    *,
    lacks_latest: bool,
) -> Permit:
    """A version that has been granted has started, so no rule holds its RC or takes its images back."""
    if not world.rules:
        return UNRULED
    past = snapshot.of(newest) if newest else None
    is_granted = lacks_latest or bool(newest and not past)
    offers = list(_offers(world, config, past, dict(rejected), is_granted=is_granted))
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
    world: World,
    config: DeploymentConfig,
    past: DeploymentConfig | None,
    rejected: dict[str, str],
    *,
    is_granted: bool,
) -> Iterator[Offer]:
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
        yield Offer(tag, world.heads[tag], (last if is_granted else "") or kept, held, tag in automatic)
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
