"""What a change would set off: the images that would run, and how the pods would be replaced."""

from dataclasses import replace

import msgspec

from apis import names
from apis.deploymentconfig import ConfigSpec, DeploymentConfig, RolloutRequest, images
from apis.policy import CanaryStep, Policy
from controller.summary.observation import Observation
from controller.summary.standing import State
from controller.summary.standing import of as published
from rollkeeper.console import shown
from rollkeeper.console.shown import ShownImage
from triggers import lookup, requests, shortnames
from triggers.hosts import Hosts
from triggers.tags import Head, TagRef


def of_rollout(seen: Observation, *, latest: bool) -> tuple[ShownImage, ...]:
    """After `requests.rollout_patch`, which with `latest` also lets a rolled-back image in again."""
    config, meta = seen.config, seen.config.metadata
    request = msgspec.convert(requests.request_body(seen.stored, latest=latest), RolloutRequest)
    if latest:
        kept = {key: value for key, value in meta.annotations.items() if key != names.REJECTED_IMAGES}
        config = msgspec.structs.replace(config, metadata=msgspec.structs.replace(meta, annotations=kept))
    return _images(seen, _with(config, rollout_request=request), forced=latest, repeats=not latest)[0]


def of_resume(seen: Observation) -> tuple[ShownImage, ...] | None:
    """None if no rollout is due. Only the controller knows of one that a ConfigMap's edit has made due."""
    coming, is_due = _images(seen, _with(seen.config, paused=False), forced=False, repeats=False)
    return coming if is_due or published(seen.stored).state is State.PAUSED else None


def _with(config: DeploymentConfig, **spec: object) -> DeploymentConfig:
    return msgspec.structs.replace(config, spec=msgspec.structs.replace(config.spec, **spec))


def _images(
    seen: Observation, config: DeploymentConfig, *, forced: bool, repeats: bool
) -> tuple[tuple[ShownImage, ...], bool]:
    """What triggers and short names would give `config`, and whether the triggers would start a rollout."""
    status, short = seen.stored.status, shortnames.of_config(config)
    followed = {
        container: tag
        for tag, trigger in zip(seen.tags, config.spec.image_triggers, strict=True)
        for container in trigger.container_names
    }
    taken = {f"{entry.namespace}/{entry.name}": entry.image for entry in status.last_triggered_images}
    held = {hold.tag: hold for hold in status.release_holds}
    instead: dict[TagRef, Head] = {
        tag: Head(hold.instead)
        for tag in (*seen.tags, *short.values())
        if (hold := held.get(str(tag))) and hold.instead
    }
    unchanged = {
        tag: Head(taken.get(str(tag), ""))
        for tag in seen.tags
        if tag not in seen.heads or (str(tag) in held and not forced)
    }
    verdict = seen.predict(config, {**seen.heads, **unchanged, **instead})
    model = seen.revisions[-1] if repeats and seen.revisions else None
    resolved = lookup.resolve(
        config, seen.streams or {}, seen.revisions, Hosts(), repeating=model, forced=forced, eligible=instead
    ).resolved
    coming = images(config.spec.template) | {edit.container: edit.new for edit in verdict.edits}

    def named(container: str, written: str) -> ShownImage:
        image = resolved[container].image if container in resolved else written
        if not (tag := followed.get(container) or short.get(container)):
            return ShownImage(image, container=container)
        is_hidden = tag not in seen.heads and forced if container in followed else seen.streams is None
        if is_hidden and not repeats and tag not in instead:
            return ShownImage(
                "", container=container, note=f"whatever is at {tag.name}, which you may not read"
            )
        is_held = str(tag) in held and held[str(tag)].image == image
        note = "a release rule holds this image for now" if is_held else ""
        return replace(shown.of_tag(tag, image, container=container), note=note)

    return tuple(named(*each) for each in coming.items()), bool(verdict.edits or verdict.due)


def replacing(spec: ConfigSpec, policy: Policy) -> list[str]:
    """`policy` is as it would apply to that rollout."""
    strategy, count = spec.strategy, 1 if spec.test else spec.replicas
    pods = f"{count} new pod{'' if count == 1 else 's'}"
    if spec.test:
        return ["The app has `test: true`, so its pods are stopped again when the rollout has ended."]
    if not count:
        return ["The app is scaled to 0, so no pod of it starts."]
    if strategy.custom_params:
        return [f"The app's own deployer brings up {pods}."]
    if cutover := policy.cutover:
        when = "after an approval" if cutover.approval else "then"
        return [f"It gets {pods} beside the old ones, and {when} the traffic of {services(policy)} switches."]
    if strategy.type == "Recreate":
        return [f"All old pods stop before it gets {pods}, so the app is down for a while."]
    stops = [f"It stops at {', then at '.join(map(_stop, policy.steps))}."] if policy.steps else []
    return [f"It gets {pods}, and the old ones stop as those take over.", *stops]


def services(policy: Policy) -> str:
    return ", ".join(f"Service {name}" for name in policy.cutover.services) if policy.cutover else ""


def _stop(step: CanaryStep) -> str:
    waits = (
        f"for {step.hold_seconds}s" if step.hold_seconds else "",
        "for an approval" if step.approval else "",
    )
    return f"{step.percent}% {' and '.join(filter(None, waits))}".strip()
