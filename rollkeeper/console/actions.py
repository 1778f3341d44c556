"""What each button would do, in words. The decisions are those of the command line."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from enum import StrEnum

import msgspec

from apis import policy, snapshot
from apis.core import Phase, Revision
from apis.deploymentconfig import DeploymentConfig, RolloutRequest, images
from controller.kube.resources import CONFIGS, REVISIONS, Resource
from controller.summary.observation import Observation
from rollkeeper.console import detail, listing, shown
from rollkeeper.console.detail import HookRun
from rollkeeper.console.shown import ShownImage
from rollkeeper.errors import UserError
from rollkeeper.rollouts import changes
from rollkeeper.rollouts.changes import Change
from strategies import gates
from strategies.progress import Progress
from strategies.scene import active_of
from triggers import requests
from triggers.tags import Head, TagRef


class Verb(StrEnum):
    """Named as the commands are, and in the order of the buttons."""

    APPROVE = "approve"
    RETRY = "retry"
    RESUME = "resume"
    ROLLOUT = "rollout"
    PAUSE = "pause"
    CANCEL = "cancel"
    ROLLBACK = "rollback"

    @property
    def label(self) -> str:
        return _LABELS.get(self) or self.capitalize()

    @property
    def patches(self) -> Resource:
        return REVISIONS if self in (Verb.APPROVE, Verb.RETRY, Verb.CANCEL) else CONFIGS


_LABELS = {Verb.ROLLOUT: "Roll out", Verb.ROLLBACK: "Roll back", Verb.CANCEL: "Cancel rollout"}


@dataclass(frozen=True)
class Wish:
    verb: Verb
    to: int = 0
    again: bool = False

    @classmethod
    def of(cls, query: Mapping[str, str]) -> "Wish":
        verb, to = query.get("action", ""), query.get("to")
        if verb not in tuple(Verb):
            raise UserError(f"there is no such action; use one of {', '.join(Verb)}")
        if to is not None and not listing.number(to):
            raise UserError("`to` is not the number of a revision; choose one in the timeline")
        return cls(Verb(verb), listing.number(to or ""), "again" in query)

    @property
    def query(self) -> str:
        return (
            f"action={self.verb}" + (f"&to={self.to}" if self.to else "") + ("&again" if self.again else "")
        )


@dataclass(frozen=True)
class Proposal:
    question: str
    effects: tuple[str, ...]
    change: Change
    images: tuple[ShownImage, ...] = ()
    hooks: tuple[HookRun, ...] = ()
    flags: str = ""
    subject: object = None
    """Whatever else the person agrees to, though it is not spelt out."""
    other_way: Wish | None = None
    command: str = ""
    seal: str = ""
    """Differs as soon as something other than this would run."""


def propose(seen: Observation, wish: Wish) -> Proposal:
    """Raises `UserError` if it cannot be done now."""
    proposal = _PROPOSERS[wish.verb](seen, wish)
    if not (proposal.change.config_patch or proposal.change.revision_patches):
        raise UserError(f"dc/{seen.name}: {proposal.change.message}")
    agreed = (
        *(seen.stored.metadata.uid, proposal.question, proposal.effects, proposal.change.warnings),
        *(proposal.images, proposal.hooks, proposal.subject),
    )
    seal = hashlib.sha256(msgspec.json.encode(agreed, order="sorted")).hexdigest()
    return replace(proposal, command=f"{seen.command(wish.verb)}{proposal.flags}", seal=seal)


def offers(seen: Observation) -> list[Wish]:
    """What can be done now, whoever asks."""
    if seen.stored.metadata.deletion_timestamp:
        return []
    found = []
    for verb in Verb:
        ways = (Wish(verb), Wish(verb, again=True)) if verb is Verb.ROLLOUT else (Wish(verb),)
        found += [wish for wish in ways if _is_possible(seen, wish)][:1]
    return found


def _is_possible(seen: Observation, wish: Wish) -> bool:
    try:
        propose(seen, wish)
    except UserError:
        return False
    return True


def _rollout(seen: Observation, wish: Wish) -> Proposal:
    change = changes.rollout(seen, again=wish.again)

    def images_with(*, latest: bool) -> tuple[ShownImage, ...]:
        request = msgspec.convert(requests.request_body(seen.stored, latest=latest), RolloutRequest)
        return _next_images(seen, _with(seen.config, rollout_request=request), takes_held=latest)[0]

    newest, current = images_with(latest=True), images_with(latest=False)
    which = "the current images" if wish.again or not seen.tags else "the newest image at each tag"
    return Proposal(
        f"Roll out {seen.name}?",
        (f"Revision {change.revision} starts, with {which}.", _replacing(seen.config)),
        change,
        current if wish.again else newest,
        tuple(detail.planned_hooks(seen.config.spec.strategy)),
        " --again" if wish.again else "",
        seen.config.spec.template,
        Wish(Verb.ROLLOUT, again=True) if seen.version and not wish.again and newest != current else None,
    )


def _rollback(seen: Observation, wish: Wish) -> Proposal:
    change = changes.rollback(seen, to=wish.to)
    target = seen.revision(wish.to) if wish.to else requests.last_good(seen.config, seen.revisions)
    assert target
    effects = [f"Revision {change.revision} starts, with the pod template of revision {target.version}."]
    if seen.latest and not seen.latest.phase.terminal:
        effects.append(f"The rollout of revision {seen.version} is cancelled.")
    effects.append(_replacing(seen.config))
    if target.phase is Phase.COMPLETE:
        effects.append("No canary step, approval or release rule holds it up.")
    if seen.tags:
        effects.append(
            "An image that this leaves behind does not come back by itself. The next push rolls out."
        )
    return Proposal(
        f"Roll {seen.name} back to revision {target.version}?",
        tuple(effects),
        change,
        shown.of_revision(target),
        tuple(detail.planned_hooks(seen.config.spec.strategy)),
        f" --to {target.version}",
    )


def _cancel(seen: Observation, _: Wish) -> Proposal:
    change, active = changes.cancel(seen), active_of(seen.revisions)
    after = (
        f"Revision {active.version} gets all its pods back." if active else "No earlier revision takes over."
    )
    return Proposal(
        f"Cancel the rollout of {seen.name}?",
        (f"Revision {change.revision} stops, and so does any hook of it that is running.", after),
        change,
        shown.of_revision(active),
    )


def _retry(seen: Observation, _: Wish) -> Proposal:
    change, past = changes.retry(seen), snapshot.of(seen.latest) if seen.latest else None
    return Proposal(
        f"Retry revision {seen.version} of {seen.name}?",
        (
            f"Revision {seen.version} starts again from its first step, with the same pod template.",
            _replacing(_with(past or seen.config, replicas=seen.config.spec.replicas)),
        ),
        change,
        shown.of_revision(seen.latest),
        tuple(detail.planned_hooks(past.spec.strategy)) if past else (),
    )


def _approve(seen: Observation, _: Wish) -> Proposal:
    change, latest = changes.promote(seen), seen.latest
    assert latest
    progress = Progress.of(latest)
    here, effect = _past_the_gate(latest, progress)
    return Proposal(
        f"Approve {here} of {seen.name}?",
        (effect,),
        change,
        shown.of_revision(latest),
        tuple(hook for hook in detail.hooks(latest) if hook.state == "Not started"),
        subject=gates.approval_token(progress),
    )


def _past_the_gate(revision: Revision, progress: Progress) -> tuple[str, str]:
    fixed = policy.of(revision)
    assert isinstance(fixed, policy.Policy)
    if fixed.cutover:
        services = ", ".join(fixed.cutover.services)
        return "the cut-over", f"The traffic of {services} switches to revision {revision.version}."
    here, *ahead = gates.of(fixed)[progress.gate :]
    goal = ahead[0].title if ahead else "all pods"
    conditions = ["this step's pods are available"]
    conditions += ["its time is up"] if here.hold_seconds else []
    conditions += ["its checks pass"] if fixed.checks else []
    return here.title, f"Revision {revision.version} goes on to {goal}, once {' and '.join(conditions)}."


def _pause(seen: Observation, _: Wish) -> Proposal:
    return Proposal(
        f"Pause {seen.name}?",
        ("No new revision starts until it is resumed.", "A running rollout and scaling carry on."),
        changes.set_paused(seen, paused=True),
    )


def _resume(seen: Observation, _: Wish) -> Proposal:
    change, question = changes.set_paused(seen, paused=False), f"Resume {seen.name}?"
    coming, is_due = _next_images(seen, _with(seen.config, paused=False), takes_held=False)
    if not is_due:
        return Proposal(question, ("Pushes and edits roll out again.",), change)
    is_closed = any(not hold.tag for hold in seen.stored.status.release_holds)
    when = "as soon as the release rules allow" if is_closed else "now"
    return Proposal(
        question,
        (f"A change is waiting, so revision {seen.version + 1} starts {when}.", _replacing(seen.config)),
        change,
        coming,
        tuple(detail.planned_hooks(seen.config.spec.strategy)),
        subject=seen.config.spec.template,
    )


def _with(config: DeploymentConfig, **spec: object) -> DeploymentConfig:
    return msgspec.structs.replace(config, spec=msgspec.structs.replace(config.spec, **spec))


def _next_images(
    seen: Observation, config: DeploymentConfig, *, takes_held: bool
) -> tuple[tuple[ShownImage, ...], bool]:
    """The images that the triggers would give `config`, and whether they would then start a rollout."""
    status, heads = seen.stored.status, dict(seen.heads)
    taken = {f"{entry.namespace}/{entry.name}": entry.image for entry in status.last_triggered_images}
    held = {hold.tag: hold for hold in status.release_holds}
    for tag in seen.tags:
        hold = held.get(str(tag))
        if hold and hold.instead:
            heads[tag] = Head(hold.instead)
        elif tag not in heads or (hold and not takes_held):
            heads[tag] = Head(taken.get(str(tag), ""))
    verdict = seen.predict(config, heads)
    coming = images(config.spec.template) | {edit.container: edit.new for edit in verdict.edits}
    followed: dict[str, TagRef] = {
        container: tag
        for tag, trigger in zip(seen.tags, config.spec.image_triggers, strict=True)
        for container in trigger.container_names
    }
    named = tuple(
        shown.of_tag(followed[name], image, container=name)
        if name in followed
        else ShownImage(image, container=name)
        for name, image in coming.items()
    )
    return named, bool(verdict.edits or verdict.due)


def _replacing(config: DeploymentConfig) -> str:
    strategy, count = config.spec.strategy, config.spec.replicas
    pods = f"{count} new pod{'' if count == 1 else 's'}"
    if strategy.custom_params:
        return f"The app's own deployer brings up {pods}."
    if strategy.type == "Recreate":
        return f"All old pods stop before it gets {pods}, so the app is down for a while."
    return f"It gets {pods}, and the old ones stop as those take over."


_PROPOSERS: dict[Verb, Callable[[Observation, Wish], Proposal]] = {
    Verb.ROLLOUT: _rollout,
    Verb.ROLLBACK: _rollback,
    Verb.CANCEL: _cancel,
    Verb.RETRY: _retry,
    Verb.APPROVE: _approve,
    Verb.PAUSE: _pause,
    Verb.RESUME: _resume,
}
