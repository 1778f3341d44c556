"""The next step of one rollout: start, pre hook, scaling, post hook, and the end, good or bad."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import msgspec

from apis import names, policy, snapshot
from apis.causes import Cause
from apis.core import Phase, Revision
from apis.deploymentconfig import ConfigSpec
from apis.meta import parse_time
from strategies import (
    counting,
    custom,
    cutover,
    diagnosis,
    gates,
    health,
    hooks,
    probation,
    rehearsal,
    scaling,
)
from strategies.actions import UpdateRevision
from strategies.attempt import DEPLOYER, Attempt
from strategies.progress import HookState, Progress
from strategies.scene import Scene
from strategies.steps import Note, Step, Wait

DELETION_SECONDS = 60


def advance(scene: Scene, target: Revision) -> Step:
    """For an RC that is not terminal."""
    attempt = _attempt(scene, target)
    if target.cancelled:
        return custom.still_running(attempt) or _cancel(attempt)
    if snapshot.of(target) is None:
        return attempt.fail(f"its annotation {names.SNAPSHOT} is unreadable; start a new rollout")
    if isinstance(policy.of(target), snapshot.Invalid):
        return attempt.fail(f"its annotation {names.POLICY} is unreadable; start a new rollout")
    if deleted_at := parse_time(target.metadata.deletion_timestamp):
        # Usually it is gone in a moment, and is then made again.
        give_up_at = deleted_at + DELETION_SECONDS
        held = f"its RC is being deleted, and waits for {', '.join(target.metadata.finalizers)}"
        return Wait(give_up_at, held) if scene.now < give_up_at else attempt.fail(diagnosis.clean(held))
    if names.IGNORE_DEPLOYER in target.metadata.annotations:
        return _leave_alone(attempt)
    if target.phase is Phase.NEW or not attempt.progress.started_at:
        return _start(attempt)
    if (mended := attempt.progress.mended(scene.now, len(gates.of(attempt.policy)))) != attempt.progress:
        return replace(attempt, progress=mended).record()

    step = probation.before_completion(attempt) or _proceed(attempt)
    if isinstance(step, UpdateRevision) and (first := counting.before_shrinking(scene, step)):
        # No timeout: this may come hours into a hold, and it is not the release that is slow.
        step = first
    if isinstance(step, UpdateRevision) and (refusal := scene.refusals.get(step.key)):
        cause = f"cannot update {step.revision.name}: {diagnosis.clean(refusal.message)}"
        step = attempt.wait_or_fail(Wait(message=cause, stuck=True, cause=Cause.REFUSED))
    if not isinstance(step, Wait):
        return step
    if scene.now >= attempt.final_deadline:
        seconds = attempt.strategy.active_deadline_seconds
        message = f"not finished within activeDeadlineSeconds ({seconds}s): {step.message}"
        return attempt.fail(message, kind=step.cause)
    return step.no_later_than(attempt.final_deadline)


def supersede(scene: Scene, revision: Revision, version: int, *, by_rollback: bool) -> Step:
    """End the rollout of an RC that `version` has overtaken."""
    if revision.cancelled:
        return advance(scene, revision)
    has_the_traffic = cutover.only_keeping_old(revision) and revision.available >= scene.replicas
    if has_the_traffic and not by_rollback:
        # Sending the traffic back to its predecessor first would undo a good release.
        return _attempt(scene, revision).complete()
    return _stop(scene, revision, names.SUPERSEDED, f"superseded by version {version}")


def withdraw(scene: Scene, revision: Revision) -> Step:
    """Cancel a rollout because its DC has gone back to the good revision's template."""
    return _stop(scene, revision, names.CANCELLED_BY_USER, "since its change was taken back")


def refuse_retry(scene: Scene, revision: Revision, why: str) -> UpdateRevision | None:
    """Fail it again, if it is a retry that has yet to start and does not go back."""
    progress = Progress.of(revision)
    if revision.phase is not Phase.NEW or revision.cancelled or progress.returning or not progress.started_at:
        return None
    return _attempt(scene, revision).fail(f"it cannot be retried now: {why}", kind=Cause.HELD)


def _stop(scene: Scene, revision: Revision, reason: str, why: str) -> UpdateRevision:
    note = Note("DeploymentCancelled", f'Cancelled "{revision.name}", {why}')
    annotations = {names.CANCELLED: "true", names.STATUS_REASON: reason}
    return with_next_step(scene, UpdateRevision(revision, None, annotations, notes=(note,)))


def _attempt(scene: Scene, target: Revision) -> Attempt:
    config, progress = snapshot.of(target), _progress(scene, target)
    scene, target = health.with_steady_leftovers(scene), health.steadied(scene, target)
    return Attempt(scene, target, config.spec if config else ConfigSpec(), progress)


def _progress(scene: Scene, target: Revision) -> Progress:
    """A hook in a state that we do not know is judged by its pod, and is never run again."""
    progress = Progress.of(target)
    resumed = {
        point: msgspec.structs.replace(record, state=HookState.RUNNING)
        for point, record in progress.hooks.items()
        if record.state is HookState.UNKNOWN and scene.job_pod(names.job_pod_name(target.name, point))
    }
    return msgspec.structs.replace(progress, hooks=progress.hooks | resumed) if resumed else progress


def first_step(scene: Scene, new: Revision) -> UpdateRevision:
    """What an RC that does not exist yet is born with, which saves two writes.

    That is its start and, unless a hook or Recreate comes first, its first scale-up.
    """
    return with_next_step(scene, UpdateRevision(new))


def with_next_step(scene: Scene, update: UpdateRevision) -> UpdateRevision:
    """`update`, and in the same write whatever follows at once on the same RC."""
    revision = update.result()
    if revision.phase.terminal:
        return update
    step = advance(scene.with_revision(revision), revision)
    if isinstance(step, UpdateRevision) and step.revision is revision:
        return with_next_step(scene, update.then(step))
    return update


def _start(attempt: Attempt) -> Step:
    scene, target = attempt.scene, attempt.target
    if attempt.progress.started_at and (left := scene.job_pods_of(target)):
        # A retry runs its hooks again, under the same pod names.
        message = f"waiting for pod {left[0].metadata.name} of the earlier attempt to be deleted"
        return scaling.while_empty(attempt, Wait(message=message))
    phase = Phase.PENDING if attempt.strategy.custom_params else Phase.RUNNING
    annotations: dict[str, str | None] = {
        names.PHASE: phase.value,
        names.DESIRED_REPLICAS: str(scene.replicas),
    }
    if names.DEPLOYER_COMPLETED_AT in target.metadata.annotations:
        annotations[names.DEPLOYER_COMPLETED_AT] = None
    if (active := scene.active) and attempt.strategy.type == "Rolling" and phase is Phase.RUNNING:
        annotations[names.UPDATE_SOURCE] = f"{active.name}:{active.metadata.uid}"
    sizes = {other.name: other.spec.replicas for other in attempt.others}
    # A running rollout that has only lost its start time keeps the rest, so that no hook runs again.
    base = Progress(returning=attempt.progress.returning) if target.phase is Phase.NEW else attempt.progress
    fresh = msgspec.structs.replace(
        base, started_at=scene.now, progress_at=scene.now, desired=scene.replicas, sizes=sizes
    )
    return with_next_step(scene, replace(attempt, progress=fresh).record(annotations=annotations))


def _cancel(attempt: Attempt) -> UpdateRevision:
    reason = attempt.target.metadata.annotations.get(names.STATUS_REASON)
    cause = names.SUPERSEDED if reason == names.SUPERSEDED else names.CANCELLED_BY_USER
    note = Note(
        "RolloutCancelled", f'Rollout of "{attempt.target.name}" cancelled: {cause}', component=DEPLOYER
    )
    return attempt.fail(cause, note=note, status_reason=cause)


def _leave_alone(attempt: Attempt) -> Step:
    """Something else drives this RC. As on OpenShift, it must take it out of New in time."""
    message = f"the annotation {names.IGNORE_DEPLOYER} leaves this rollout to another controller"
    if attempt.target.phase is not Phase.NEW:
        return Wait(message=message)
    created_at = parse_time(attempt.target.metadata.creation_timestamp) or attempt.now
    deadline = created_at + attempt.strategy.params.timeout_seconds
    if attempt.now < deadline:
        return Wait(deadline, message)
    note = Note(
        "RolloutTimeout", f'Rollout of "{attempt.target.name}" never started: {message}', True, DEPLOYER
    )
    return attempt.fail(
        f"it never started: {message}", note=note, status_reason="unable to create deployer pod"
    )


def _proceed(attempt: Attempt) -> Step:
    scene, strategy, progress = attempt.scene, attempt.strategy, attempt.progress
    if strategy.custom_params:
        if step := custom.run(attempt, strategy.custom_params):
            return scaling.while_empty(attempt, step) if custom.POINT not in progress.hooks else step
        # A script that only exits 0 proves nothing, so the rollout ends as any other does.
        return scaling.to_the_end(attempt) or attempt.complete()
    if scene.replicas != progress.desired:
        if not scene.replicas and scene.active and (trouble := _known_trouble(attempt)):
            # With no pod to wait for, it would complete, and replace the good revision.
            return attempt.fail(f"it was scaled to 0 while stuck: {trouble.text}", kind=trouble.cause)
        desired = {names.DESIRED_REPLICAS: str(scene.replicas)}
        return attempt.record(annotations=desired, desired=scene.replicas, rescaled=True)
    if step := hooks.run(attempt, "pre", strategy.params.pre):
        return scaling.while_empty(attempt, step)

    if scene.active and attempt.policy.cutover:
        return _cut_over(attempt)
    if scene.active and attempt.policy.steps and (gate := gates.current(attempt.policy, progress)):
        scale = partial(scaling.to_share, share=gate.share(attempt.limits), keep_old=gate.percent < 100)
        return gates.pass_through(attempt, gate, scale)
    return _scale_then_post(attempt, scaling.to_the_end) or attempt.complete()


def _known_trouble(attempt: Attempt) -> diagnosis.Problem | None:
    scene, target = attempt.scene, attempt.target
    return health.fault(scene, target) or rehearsal.fault(scene, target)


def _scale_then_post(attempt: Attempt, scale: Callable[[Attempt], Step | None]) -> Step | None:
    post, hook = attempt.progress.hooks.get("post"), attempt.strategy.params.post
    if not (post and post.state is HookState.RUNNING):
        return scale(attempt) or hooks.run(attempt, "post", hook)
    step = hooks.run(attempt, "post", hook)
    if isinstance(step, Wait):
        # The size still follows the DC, but the timeout for pods does not run beside a hook.
        resize = scale(replace(attempt, progress=attempt.progress.restarted(attempt.now)))
        return step if resize is None or isinstance(resize, Wait) else resize
    return step


def _cut_over(attempt: Attempt) -> Step:
    """The old RC stays whole until this one is Complete, so that going back is only a Service write."""

    def scale(attempt: Attempt) -> Step | None:
        if problem := attempt.scene.routing_problem:
            return attempt.wait_or_fail(Wait(message=problem, stuck=True, cause=attempt.scene.routing_cause))
        return scaling.side_by_side(attempt)

    gate = gates.current(attempt.policy, attempt.progress)
    if gate and not gate.after_switch:
        return gates.pass_through(attempt, gate, scale)
    if not attempt.progress.switched:
        line = f"--> Switching Services to {attempt.target.name}"
        return scale(attempt) or attempt.record(line, switched=True, progress_at=attempt.now)
    if not attempt.progress.hold_started_at and (step := _scale_then_post(attempt, scale)):
        return step
    return gates.pass_through(attempt, gate, scale) if gate else attempt.complete()
