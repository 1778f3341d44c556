"""What each button would do, in words. The decisions are those of the command line."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from enum import StrEnum

import msgspec

from apis import policy, snapshot
from apis.core import Phase, Revision
from apis.meta import find_condition
from apis.policy import Policy
from controller.kube.resources import CONFIGS, REVISIONS, Resource
from controller.summary.observation import Observation
from controller.summary.standing import policy_problem
from rollkeeper.console import detail, forecast, listing, shown
from rollkeeper.console.detail import HookRun
from rollkeeper.console.shown import ShownImage
from rollkeeper.errors import UserError
from rollkeeper.rollouts import changes
from rollkeeper.rollouts.changes import Change
from strategies import gates
from strategies.progress import Progress
from strategies.scene import active_of
from triggers import requests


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


def propose(seen: Observation, wish: Wish, guard: Policy | None = None) -> Proposal:
    """Raises `UserError` if it cannot be done now. `guard` is the DC's RolloutPolicy, if that is known."""
    proposal = _PROPOSERS[wish.verb](seen, wish, guard or Policy())
    has_policy = find_condition(seen.stored.status.conditions, "PolicyValid") is not None
    if guard is None and has_policy and proposal.images and wish.verb.patches is CONFIGS:
        unknown = "Its RolloutPolicy, which you cannot read, may change how the pods are replaced."
        proposal = replace(proposal, effects=(*proposal.effects, unknown))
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


def _rollout(seen: Observation, wish: Wish, guard: Policy) -> Proposal:
    change = changes.rollout(seen, again=wish.again)
    newest, current = forecast.of_rollout(seen, latest=True), forecast.of_rollout(seen, latest=False)
    is_news = not wish.again and [each.reference for each in newest] != [each.reference for each in current]
    which = "the newest image at each tag" if is_news else "the current images"
    effects = [f"Revision {change.revision} starts, with {which}.", *_replacing(seen, guard)]
    effects += [
        f"{hold.message}, but allows a manual one."
        for hold in seen.stored.status.release_holds
        if hold.allow_manual and not hold.tag
    ]
    return Proposal(
        f"Roll out {seen.name}?",
        tuple(effects),
        change,
        current if wish.again else newest,
        tuple(detail.planned_hooks(seen.config.spec.strategy)),
        " --again" if wish.again else "",
        seen.config.spec.template,
        Wish(Verb.ROLLOUT, again=True) if seen.version and is_news else None,
    )


def _rollback(seen: Observation, wish: Wish, guard: Policy) -> Proposal:
    change = changes.rollback(seen, to=wish.to)
    target = seen.revision(wish.to) if wish.to else requests.last_good(seen.config, seen.revisions)
    assert target
    past, has_completed = snapshot.of(target), target.phase is Phase.COMPLETE
    content = ", ConfigMaps and Secrets" if past and past.tracked_config else ""
    effects = [
        f"Revision {change.revision} starts, with the pod template{content} of revision {target.version}."
    ]
    if seen.latest and not seen.latest.phase.terminal:
        effects.insert(0, f"The rollout of revision {seen.version} is cancelled.")
    if not seen.problem:
        effects += _replacing(seen, guard.without_gates() if has_completed else guard)
    if has_completed:
        effects.append("No canary step, approval or release rule holds it up.")
    if any(trigger.automatic for trigger in seen.config.spec.image_triggers):
        effects.append("An image that this leaves behind does not come back by itself.")
    if seen.paused:
        effects.append("The app stays paused.")
    return Proposal(
        f"Roll {seen.name} back to revision {target.version}?",
        tuple(effects),
        change,
        shown.of_revision(target),
        tuple(detail.planned_hooks(seen.config.spec.strategy)),
        f" --to {target.version}",
    )


def _cancel(seen: Observation, _: Wish, __: Policy) -> Proposal:
    change, active = changes.cancel(seen), active_of(seen.revisions)
    effects = [f"Revision {change.revision} stops, and so does any hook of it that is running."]
    if not active:
        effects.append("No earlier revision takes over.")
    elif seen.latest and Progress.of(seen.latest).switched:
        effects.append(
            f"The traffic of {forecast.services(_fixed(seen.latest))} returns to revision {active.version}."
        )
    else:
        effects.append(f"Revision {active.version} gets all its pods back.")
    return Proposal(f"Cancel the rollout of {seen.name}?", tuple(effects), change, shown.of_revision(active))


def _retry(seen: Observation, _: Wish, __: Policy) -> Proposal:
    change, latest = changes.retry(seen), seen.latest
    assert latest
    past = snapshot.of(latest) or seen.config
    spec = msgspec.structs.replace(past.spec, replicas=seen.config.spec.replicas)
    return Proposal(
        f"Retry revision {seen.version} of {seen.name}?",
        (
            f"Revision {seen.version} starts again from its first step, with the same pod template.",
            *forecast.replacing(spec, _fixed(latest)),
        ),
        change,
        shown.of_revision(latest),
        tuple(detail.planned_hooks(spec.strategy)),
    )


def _approve(seen: Observation, _: Wish, __: Policy) -> Proposal:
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
    fixed = _fixed(revision)
    if services := forecast.services(fixed):
        return "the cut-over", f"The traffic of {services} switches to revision {revision.version}."
    here, *ahead = gates.of(fixed)[progress.gate :]
    goal = ahead[0].title if ahead else "all pods"
    conditions = ["this step's pods are available"]
    conditions += ["its time is up"] if here.hold_seconds else []
    conditions += ["its checks pass"] if fixed.checks else []
    return here.title, f"Revision {revision.version} goes on to {goal}, once {' and '.join(conditions)}."


def _pause(seen: Observation, _: Wish, __: Policy) -> Proposal:
    return Proposal(
        f"Pause {seen.name}?",
        ("No new revision starts until it is resumed.", "A running rollout and scaling carry on."),
        changes.set_paused(seen, paused=True),
    )


def _resume(seen: Observation, _: Wish, guard: Policy) -> Proposal:
    change, question = changes.set_paused(seen, paused=False), f"Resume {seen.name}?"
    if problem := seen.problem or policy_problem(seen.stored.status):
        return Proposal(question, (f"No rollout starts until this is mended: {problem}",), change)
    if (coming := forecast.of_resume(seen)) is None:
        return Proposal(question, ("Its triggers start rollouts again. None is due now.",), change)
    is_closed = any(not hold.tag for hold in seen.stored.status.release_holds)
    when = "as soon as the release rules allow" if is_closed else "now"
    return Proposal(
        question,
        (f"A change is waiting, so revision {seen.version + 1} starts {when}.", *_replacing(seen, guard)),
        change,
        coming,
        tuple(detail.planned_hooks(seen.config.spec.strategy)),
        subject=seen.config.spec.template,
    )


def _replacing(seen: Observation, guard: Policy) -> list[str]:
    """A first rollout has no gates."""
    return forecast.replacing(seen.config.spec, guard if active_of(seen.revisions) else guard.without_gates())


def _fixed(revision: Revision) -> Policy:
    fixed = policy.of(revision)
    return fixed if isinstance(fixed, Policy) else Policy()


_PROPOSERS: dict[Verb, Callable[[Observation, Wish, Policy], Proposal]] = {
    Verb.ROLLOUT: _rollout,
    Verb.ROLLBACK: _rollback,
    Verb.CANCEL: _cancel,
    Verb.RETRY: _retry,
    Verb.APPROVE: _approve,
    Verb.PAUSE: _pause,
    Verb.RESUME: _resume,
}
