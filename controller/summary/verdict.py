"""Where a DC's newest rollout stands. A result is given only when nothing newer is on its way."""

from dataclasses import replace

from apis import format1, names, reasons
from apis.causes import Cause
from apis.core import Phase, Revision
from controller.summary import holds, standing
from controller.summary.observation import Observation
from controller.summary.standing import Standing, State
from strategies.progress import Progress
from triggers import gathering, requests
from triggers.tags import Head, TagRef

# The status alone tells of these: there is no RC to look at.
_HELD = (State.WAITING, State.PAUSED, State.INVALID, State.HELD)


def judge(seen: Observation, version: int = 0) -> Standing:
    """With `version`, the verdict on that revision, whatever has come since."""
    if not version:
        return _newest(seen)
    if revision := seen.revision(version):
        return _of_revision(seen, revision)
    if version < seen.version:
        return Standing(State.FAILED, seen.no_such_revision(version))
    newest = _newest(seen)
    if newest.state in _HELD or version == seen.version:
        return newest
    return Standing(State.PENDING, f"revision {version} has not started; the latest is {seen.version}")


def _newest(seen: Observation) -> Standing:
    meta, condition, latest = seen.stored.metadata, seen.progressing, seen.latest
    if meta.deletion_timestamp:
        return Standing(State.FAILED, "it is being deleted")
    if seen.stored.status.observed_generation < meta.generation:
        return Standing(State.PENDING, "the controller has not seen the latest change yet")
    if arrived := _arrived(seen):
        return Standing(State.PENDING, f"{arrived} has a new image that the controller has not taken yet")
    if importing := gathering.importing(seen.config, _own_heads(seen)):
        return Standing(State.PENDING, importing)
    running = latest is not None and not latest.phase.terminal
    published = standing.of(seen.stored)
    is_held = published.state in _HELD or condition.reason == reasons.CREATE_ERROR
    if is_held and (condition.reason == reasons.INVALID or not running):
        return published
    if latest and running:
        return _of_revision(seen, latest)
    if requests.pending(seen.config):
        return Standing(State.PENDING, f"revision {seen.version + 1} has been requested")
    if seen.revisions and seen.revisions[-1].version > seen.version:
        return Standing(State.PENDING, f"{seen.revisions[-1].name} is starting")
    if latest is None:
        if not seen.version and published.state is not State.PENDING:
            return Standing(State.IDLE, f"no trigger starts a rollout; run `{seen.command('rollout')}`")
        starting = Standing(State.PENDING, f"{names.revision_name(seen.name, seen.version)} is starting")
        return published if published.state is State.PENDING else starting
    if published.state is State.PENDING and not format1.rollout_status(seen.stored.status).revision:
        return published
    outcome = "True" if latest.phase is Phase.COMPLETE else "False"
    if condition.status != outcome or condition.reason in reasons.UNDER_WAY:
        # A script reads the DC's counters and conditions as soon as a wait returns.
        return Standing(State.RUNNING, f"{latest.name} has ended; the status is catching up")
    if latest.phase is Phase.COMPLETE and (waiting := holds.waiting(seen.stored.status)):
        return Standing(State.HELD, f"{latest.name} rolled out, and {waiting[0].message}", Cause.HELD)
    return _of_revision(seen, latest)


def _of_revision(seen: Observation, revision: Revision) -> Standing:
    """The RC's phase decides: after a retry, the DC's condition still tells of the earlier attempt."""
    name, progress = revision.name, Progress.of(revision)
    if revision.phase is Phase.COMPLETE:
        return Standing(State.COMPLETE, f"{name} rolled out")
    if revision.phase is Phase.FAILED:
        why = progress.failure or revision.metadata.annotations.get(
            names.STATUS_REASON, "no cause was recorded"
        )
        if revision.cancelled:
            return Standing(State.CANCELLED, f"{name} was stopped: {why}")
        return Standing(State.FAILED, f"{name} failed: {why}", progress.failure_cause)
    facts = format1.rollout_status(seen.stored.status)
    is_current = seen.progressing.reason in reasons.UNDER_WAY and facts.revision == revision.version
    published = standing.of(seen.stored) if is_current else Standing(State.RUNNING, "")
    if revision.cancelled:
        return replace(published, state=State.RUNNING, message=f"{name} is being cancelled")
    detail = facts.message if is_current else ""
    doing = "is starting" if revision.phase is Phase.NEW else "is rolling out"
    return replace(published, state=State.RUNNING, message=f"{name} {doing}{detail and ': '}{detail}")


def _arrived(seen: Observation) -> str:
    """A tag that has moved. That changes no generation, so the DC alone would still look finished."""
    if seen.problem or seen.progressing.reason in reasons.WAITING:
        return ""
    held = {(hold.tag, hold.image) for hold in seen.stored.status.release_holds}
    own = {tag: head for tag, head in _own_heads(seen).items() if (str(tag), head.image) not in held}
    return next((tag.name for tag in seen.predict(seen.config, own).arrived), "") if own else ""


def _own_heads(seen: Observation) -> dict[TagRef, Head]:
    """The DC may lack the right to another namespace's tag, and then its image would never arrive."""
    return {tag: head for tag, head in seen.heads.items() if tag.namespace == seen.stored.metadata.namespace}
