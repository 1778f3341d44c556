"""What each steering command writes, or why it refuses."""

import time
from dataclasses import dataclass

import msgspec

from apis import names, patches, reasons, snapshot
from apis.core import Phase, Revision
from apis.deploymentconfig import RolloutRequest
from apis.meta import Json
from controller.summary import holds
from controller.summary.guarded import gate_of
from controller.summary.observation import Observation
from controller.summary.standing import State, policy_problem
from controller.summary.verdict import judge
from rollkeeper.errors import UserError
from strategies import gates
from strategies.progress import Progress
from strategies.scene import active_of
from triggers import evaluator, lookup, requests, returns, shortnames
from triggers.hosts import Hosts


@dataclass(frozen=True)
class Change:
    message: str
    revision: int
    """The revision that this starts or acts on."""
    config_patch: Json | list[Json] | None = None
    revision_patches: tuple[tuple[str, list[Json]], ...] = ()
    """JSON patches, by RC name."""
    warnings: tuple[str, ...] = ()
    writes_template: bool = False


class NotYet(UserError):
    """The controller is about to make the RC that the command needs."""


def rollout(seen: Observation, *, again: bool) -> Change:
    _require_unpaused(seen)
    if seen.problem:
        raise UserError(f"dc/{seen.name} is invalid: {seen.problem}")
    if problem := policy_problem(seen.stored.status):
        raise UserError(f"dc/{seen.name} cannot roll out: {problem}")
    if held := holds.refusal(seen.stored.status, time.time(), latest=not again):
        raise UserError(f"dc/{seen.name} cannot roll out: {held}")
    _require_none_under_way(seen)
    if too_large := snapshot.too_large(snapshot.encode(seen.stored)):
        raise UserError(f"dc/{seen.name} cannot roll out: {too_large}")
    # With no earlier revision there are no images to use again.
    needed = seen.tags if not again or not seen.version else []
    unread = [tag for tag in needed if tag not in seen.heads]
    for tag in needed:
        if tag in seen.heads and not seen.heads[tag].image:
            other_way = ", or use --again to keep the current image" if seen.version else ""
            raise UserError(f"dc/{seen.name} needs an image at {tag}: {seen.heads[tag].why_not}{other_way}")
    request = msgspec.convert(requests.request_body(seen.stored, latest=not again), RolloutRequest)
    spec = msgspec.structs.replace(seen.config.spec, rollout_request=request)
    verdict = seen.predict(msgspec.structs.replace(seen.config, spec=spec), seen.heads)
    if verdict.waiting and all(tag in seen.heads for tag in seen.tags):
        raise UserError(f"dc/{seen.name} cannot roll out: {verdict.waiting}")
    warnings = [f"you cannot read {tag}; if it has no image, the rollout waits for one" for tag in unread]
    warnings += _name_warnings(seen, again=again)
    warnings += holds.warnings(seen.stored.status, latest=not again)
    if not again:
        rejected = requests.rejected_images(seen.stored.metadata)
        warnings += [
            f"this ends the rollback hold on {requests.tag_of_hold(key)} ({image})"
            for key, image in rejected.items()
        ]
    patch = requests.rollout_patch(seen.stored, latest=not again)
    return Change(f"revision {request.version} requested", request.version, patch, warnings=tuple(warnings))


def _name_warnings(seen: Observation, *, again: bool) -> tuple[str, ...]:
    if seen.streams is None:
        return ()
    repeating = seen.revisions[-1] if again and seen.revisions else None
    found = lookup.resolve(
        seen.config, seen.streams, seen.revisions, Hosts(), repeating=repeating, forced=not again
    )
    if found.waiting:
        raise UserError(f"dc/{seen.name} cannot roll out: {found.waiting}")
    return found.warnings


def rollback(seen: Observation, *, to: int = 0) -> Change:
    target = seen.revision(to) if to else requests.last_good(seen.config, seen.revisions)
    if target is None:
        raise UserError(
            seen.no_such_revision(to)
            if to
            else f"dc/{seen.name} has no earlier good revision; see `{seen.command('history')}` and use --to"
        )
    past = snapshot.of(target)
    if past is None:
        raise UserError(f"{target.name} has no readable annotation {names.SNAPSHOT}; choose another --to")
    as_run = shortnames.as_run(seen.config.spec.template, past)
    if target.version == seen.version and past.spec.template == as_run:
        raise UserError(
            f"revision {to} is the latest of dc/{seen.name}; to repeat it, "
            f"run `{seen.command('rollout')} --again`"
        )
    serving = snapshot.of(seen.latest) if seen.latest and seen.latest.phase is Phase.COMPLETE else None
    templates = (serving.spec.template, as_run) if serving and not to else ()
    if templates and all(evaluator.same_template(past.spec.template, t, Hosts()) for t in templates):
        # Going further back unasked could bring back a release that was itself rolled back.
        raise UserError(
            f"dc/{seen.name} already runs the template of revision {target.version}; "
            f"to go further back, see `{seen.command('history')}` and use --to"
        )
    spec = msgspec.json.encode(seen.raw_spec | {"template": past.spec.template})
    stored = msgspec.structs.replace(seen.stored, spec=msgspec.Raw(spec))
    restored = snapshot.read_config(stored)
    if isinstance(restored, snapshot.Invalid):
        raise UserError(f"dc/{seen.name} would be invalid with {target.name}'s template: {restored.message}")
    if too_large := snapshot.too_large(snapshot.encode(stored)):
        raise UserError(f"dc/{seen.name} cannot roll back: {too_large}")
    leaving = returns.left_behind(target, seen.revisions, Hosts())
    patch = requests.rollback_patch(seen.stored, None if seen.problem else seen.config, past, leaving)
    message = f"rolling back to revision {target.version}, as revision {seen.version + 1}"
    warnings: tuple[str, ...] = (
        () if target.phase is Phase.COMPLETE else (f"revision {target.version} never completed",)
    )
    if target.rejected:
        warnings = (f"revision {target.version} was itself rolled back",)
    return Change(message, seen.version + 1, patch, warnings=warnings, writes_template=True)


def cancel(seen: Observation) -> Change:
    running = [revision for revision in seen.revisions if not revision.phase.terminal]
    annotations: dict[str, str | None] = {
        names.CANCELLED: "true",
        names.STATUS_REASON: names.CANCELLED_BY_USER,
    }
    if targets := [revision for revision in running if not revision.cancelled]:
        patches = tuple((revision.name, _annotate(revision, annotations)) for revision in targets)
        version = targets[-1].version
        return Change(f"cancelling revision {version}", version, revision_patches=patches)
    verdict = judge(seen)
    if verdict.state is State.PENDING:
        raise NotYet(f"dc/{seen.name} has no rollout to cancel yet: {verdict.message}; try again")
    if seen.latest and seen.latest.cancelled and seen.latest.phase is not Phase.COMPLETE:
        return Change(f"revision {seen.version} is already cancelled", seen.version)
    way_back = (
        f"; to undo it, run `{seen.command('rollback')}`"
        if seen.latest and seen.latest.probation_seconds
        else ""
    )
    raise UserError(f"dc/{seen.name} has no rollout to cancel: {verdict.message}{way_back}")


def retry(seen: Observation) -> Change:
    _require_unpaused(seen)
    latest = seen.latest
    if latest and latest.cancelled and not latest.phase.terminal:
        raise NotYet(f"{latest.name} is still being cancelled; try again when it has stopped")
    _require_none_under_way(seen)
    if latest is None or latest.phase is not Phase.FAILED:
        found = f"{latest.name} is {latest.phase}" if latest else "it has no latest revision"
        raise UserError(
            f"dc/{seen.name} has no failed rollout to retry: {found}; "
            f"start a new one with `{seen.command('rollout')}`"
        )
    if not seen.problem and returns.takes_back(
        seen.config.spec.template, latest, active_of(seen.revisions), Hosts()
    ):
        raise UserError(
            f"dc/{seen.name} has gone back to its earlier template, which would cancel {latest.name} again"
        )
    if not Progress.of(latest).returning and (held := holds.closure(seen.stored.status, time.time())):
        raise UserError(f"dc/{seen.name} cannot retry: {held}")
    patch = _annotate(
        latest, {names.PHASE: Phase.NEW.value, names.STATUS_REASON: None, names.CANCELLED: None}
    )
    return Change(f"retrying revision {seen.version}", seen.version, revision_patches=((latest.name, patch),))


def promote(seen: Observation) -> Change:
    latest, gate = seen.latest, gate_of(seen.latest, time.time())
    if latest is None or gate is None:
        verdict = judge(seen)
        refusal = NotYet if verdict.state is State.PENDING else UserError
        raise refusal(f"dc/{seen.name} has nothing to approve: {verdict.message}")
    if gate.approval == "None":
        raise UserError(f"{latest.name} needs no approval now ({gate.title}); see `{seen.command('status')}`")
    if gate.approval == "Given":
        return Change(f"revision {seen.version} is already approved ({gate.title})", seen.version)
    patch = _annotate(latest, {names.APPROVED: gates.approval_token(Progress.of(latest))})
    message = f"approved revision {seen.version} ({gate.title})"
    return Change(message, seen.version, revision_patches=((latest.name, patch),))


def set_paused(seen: Observation, *, paused: bool) -> Change:
    if seen.paused == paused:
        return Change("already paused" if paused else "not paused", seen.version)
    # The UID, not the version: this write depends on nothing else, and status changes all through a rollout.
    patch = [patches.same_object(seen.stored.metadata), patches.add("/spec/paused", paused)]
    return Change("paused" if paused else "resumed", seen.version, patch)


def _require_unpaused(seen: Observation) -> None:
    if seen.paused:
        raise UserError(f"dc/{seen.name} is paused; run `{seen.command('resume')}` first")


def _require_none_under_way(seen: Observation) -> None:
    newest = seen.revisions[-1] if seen.revisions else None
    if newest and not newest.phase.terminal:
        version = newest.version
    elif seen.progressing.reason in (*reasons.WAITING, reasons.HELD):
        # A new request may be just what ends that wait.
        return
    elif seen.progressing.reason == reasons.CREATE_ERROR and not seen.latest:
        raise UserError(
            f"revision {seen.version} of dc/{seen.name} cannot be created: {seen.progressing.message}; "
            f"it starts once that is fixed, or run `{seen.command('rollback')}`"
        )
    elif requests.pending(seen.config):
        version = seen.version + 1
    elif seen.version and not seen.latest:
        version = seen.version
    else:
        return
    raise UserError(
        f"revision {version} of dc/{seen.name} is under way; "
        f"wait with `{seen.command('status')} --wait`, or run `{seen.command('cancel')}`"
    )


def _annotate(revision: Revision, annotations: dict[str, str | None]) -> list[Json]:
    """Guarded by the phase, because a busy RC's resourceVersion changes with every pod."""
    meta = revision.metadata
    phase = meta.annotations.get(names.PHASE)
    guard = (
        patches.at_version(meta) if phase is None else patches.expect(patches.annotation(names.PHASE), phase)
    )
    return [patches.same_object(meta), guard, *patches.annotate(meta, annotations)]
