"""The next step of one rollout: start, pre hook, scaling, post hook, and the end, good or bad."""

from dataclasses import replace

from apis import names, snapshot
from apis.core import Phase, Revision
from apis.deploymentconfig import ConfigSpec
from apis.meta import parse_time
from strategies import custom, diagnosis, hooks, recreate, rolling, settling
from strategies.actions import Note, Step, UpdateRevision, Wait
from strategies.attempt import DEPLOYER, Attempt
from strategies.progress import HookState, Progress
from strategies.rolling import Resize, Size
from strategies.scene import Scene


def advance(scene: Scene, target: Revision) -> Step:
    """For an RC that is not terminal."""
    config = snapshot.of(target)
    attempt = Attempt(scene, target, config.spec if config else ConfigSpec(), Progress.of(target))
    if target.cancelled:
        return custom.still_running(attempt) or _cancel(attempt)
    if config is None:
        return attempt.fail(f"its annotation {names.SNAPSHOT} is unreadable; start a new rollout")
    if names.IGNORE_DEPLOYER in target.metadata.annotations:
        return _leave_alone(attempt)
    if target.phase is Phase.NEW or not attempt.progress.started_at:
        return _start(attempt)

    step = _proceed(attempt)
    if isinstance(step, UpdateRevision) and (refusal := scene.refusals.get(step.key)):
        cause = f"cannot update {step.revision.name}: {diagnosis.clean(refusal.message)}"
        step = attempt.wait_or_fail(Wait(message=cause, stuck=True))
    if not isinstance(step, Wait):
        return step
    if scene.now >= attempt.final_deadline:
        seconds = attempt.strategy.active_deadline_seconds
        return attempt.fail(f"not finished within activeDeadlineSeconds ({seconds}s): {step.message}")
    return replace(step, until=min(step.until or attempt.final_deadline, attempt.final_deadline))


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
        return Wait(message=f"waiting for pod {left[0].metadata.name} of the earlier attempt to be deleted")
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
    fresh = Progress(started_at=scene.now, progress_at=scene.now, desired=scene.replicas, sizes=sizes)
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
            return _old_follows_scale(attempt, step) if custom.POINT not in progress.hooks else step
        # A script that only exits 0 proves nothing, so the rollout ends as any other does.
        return _scale(attempt) or attempt.complete()
    if scene.replicas != progress.desired:
        desired = {names.DESIRED_REPLICAS: str(scene.replicas)}
        return attempt.record(annotations=desired, desired=scene.replicas, rescaled=True)
    if step := hooks.run(attempt, "pre", strategy.params.pre):
        return _old_follows_scale(attempt, step)

    post = progress.hooks.get("post")
    if post and post.state is HookState.RUNNING:
        # The size still follows the DC, but the timeout for pods does not run beside a hook.
        step = hooks.run(attempt, "post", strategy.params.post)
        scaling = (
            _scale(replace(attempt, progress=progress.restarted(scene.now)))
            if isinstance(step, Wait)
            else None
        )
        return scaling if isinstance(scaling, UpdateRevision) else step or Wait()
    return _scale(attempt) or hooks.run(attempt, "post", strategy.params.post) or attempt.complete()


def _old_follows_scale(attempt: Attempt, step: Step) -> Step:
    """Until the new revision may have pods, scaling the DC scales the old one."""
    rescaled = attempt.progress.rescaled or attempt.scene.replicas != attempt.progress.desired
    if not isinstance(step, Wait) or not rescaled:
        return step
    resize = settling.next_resize(attempt.scene, attempt.strategy)
    if isinstance(resize, Resize):
        return attempt.resize(resize)
    return step if resize is None or isinstance(resize, Wait) else resize


def _scale(attempt: Attempt) -> Step | None:
    """The strategy's next step, or None when the target alone has every pod available."""
    step = _recreate(attempt) if attempt.strategy.type == "Recreate" else _roll(attempt)
    if step:
        return step
    target, desired = attempt.target, attempt.scene.replicas
    if target.available < desired:
        return _wait_for_pods(attempt, desired)
    for revision in attempt.scene.revisions:
        # Scripts read the counters as soon as the rollout is Complete.
        if not revision.settled or (revision.spec.replicas and revision.name != target.name):
            return attempt.wait_or_fail(Wait(message=f"waiting for {revision.name} to reach its size"))
    return None


def _roll(attempt: Attempt) -> Step | None:
    scene, params, target = attempt.scene, attempt.strategy.params, attempt.target
    active = scene.active
    resize = rolling.step(
        Size.of(target),
        [Size.of(other) for other in attempt.others if other.spec.replicas or other is active],
        rolling.limits(scene.replicas, params.max_surge, params.max_unavailable),
        active=active.name if active else "",
        backfill=attempt.progress.rescaled and not target.available and not scene.test,
    )
    if resize is None:
        return None
    update = attempt.resize(resize, in_steps=active is not None)
    not_before = attempt.last_scale_down_at + params.update_period_seconds
    if names.SCALED_DOWN_AT in update.annotations and scene.now < not_before:
        return Wait(not_before)
    return update


def _recreate(attempt: Attempt) -> Step | None:
    scene, target = attempt.scene, attempt.target
    begun = target.spec.replicas > 0 or "mid" in attempt.progress.hooks
    step = recreate.clear_the_way(scene, target, confirm=not begun)
    if isinstance(step, Resize):
        return attempt.resize(step)
    if step:
        return attempt.wait_or_fail(step) if isinstance(step, Wait) else step
    if not attempt.strategy.custom_params and (
        hook := hooks.run(attempt, "mid", attempt.strategy.params.mid)
    ):
        return hook
    resize = recreate.step(target, scene.replicas, has_predecessor=scene.active is not None)
    return attempt.resize(resize, in_steps=False) if resize else None


def _wait_for_pods(attempt: Attempt, wanted: int) -> Step:
    target = attempt.target
    found = diagnosis.diagnose_revision(attempt.scene, target, attempt.spec.template)
    if not isinstance(found, diagnosis.Diagnosis):
        return found
    message = found.text or f"{target.available} of {wanted} new pods are available"
    # Some faults show only as time passes, such as a probe that never succeeds.
    return attempt.wait_or_fail(Wait(attempt.now + diagnosis.PATIENCE_SECONDS, message, bool(found.text)))
