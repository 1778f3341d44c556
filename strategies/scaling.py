"""The scaling part of a rollout. Each function returns None when its pods are in place."""

from apis import names
from strategies import diagnosis, hooks, recreate, rolling
from strategies.attempt import Attempt
from strategies.progress import HookState
from strategies.rolling import Resize, Size
from strategies.steps import Step, Wait


def to_the_end(attempt: Attempt) -> Step | None:
    """Until the target alone has pods, and all of them are available."""
    step = _recreate(attempt) if attempt.strategy.type == "Recreate" else _roll(attempt)
    if step := step or _wait_for_pods(attempt, attempt.scene.replicas):
        return step
    for revision in attempt.scene.revisions:
        # Scripts read the counters as soon as the rollout is Complete.
        if not revision.settled or (revision.spec.replicas and revision.name != attempt.target.name):
            return attempt.wait_or_fail(Wait(message=f"waiting for {revision.name} to reach its size"))
    return None


def to_share(attempt: Attempt, share: int) -> Step | None:
    """Until the target has `share` available pods. The active RC keeps the rest."""
    rest = max(0, attempt.scene.replicas - max(share, attempt.target.spec.replicas))
    if attempt.target.spec.replicas < share:
        # Leftovers may be serving in place of a broken active RC, whose dead pods must then make room.
        leftovers = (other for other in attempt.others if other is not attempt.scene.active)
        rest = max(0, rest - sum(other.available for other in leftovers))
    return _roll(attempt, cap=share, keep=rest) or _wait_for_pods(attempt, share)


def side_by_side(attempt: Attempt) -> Step | None:
    """Until the target is at full size beside the active RC, which stays at full size too."""
    scene, active = attempt.scene, attempt.scene.active
    keep = scene.replicas
    if active and any(other.spec.replicas for other in attempt.others if other is not active):
        # Leftovers may be serving in place of a broken active RC, whose dead pods must then make room.
        keep = min(keep, active.available)
    bounds = rolling.limits(scene.replicas, "100%", 0)
    return _roll(attempt, keep=keep, bounds=bounds) or _wait_for_pods(attempt, scene.replicas)


def _roll(
    attempt: Attempt, *, cap: int | None = None, keep: int = 0, bounds: rolling.Limits | None = None
) -> Step | None:
    scene, params, target = attempt.scene, attempt.strategy.params, attempt.target
    active = scene.active
    unproven = attempt.progress.rescaled and not target.available and not scene.test
    resize = rolling.step(
        Size.of(target),
        [Size.of(other) for other in attempt.others if other.spec.replicas or other is active],
        bounds or rolling.limits(scene.replicas, params.max_surge, params.max_unavailable),
        active=active.name if active else "",
        backfill=unproven,
        cap=cap,
        keep=keep,
    )
    if resize is None:
        return None
    update = attempt.resize(resize, in_steps=active is not None)
    not_before = attempt.last_scale_down_at + params.update_period_seconds
    if names.SCALED_DOWN_AT in update.annotations and scene.now < not_before:
        return Wait(not_before)
    return update


def _recreate(attempt: Attempt) -> Step | None:
    scene, target, strategy = attempt.scene, attempt.target, attempt.strategy
    about_to_start = _mid_is_next(attempt) or (
        target.spec.replicas == 0 < scene.replicas and not _mid_is_running(attempt)
    )
    step = recreate.clear_the_way(scene, target, confirm=about_to_start)
    if isinstance(step, Resize):
        return attempt.resize(step)
    if step:
        return attempt.wait_or_fail(step) if isinstance(step, Wait) else step
    if not strategy.custom_params and (hook := hooks.run(attempt, "mid", strategy.params.mid)):
        return hook
    resize = recreate.step(target, scene.replicas, has_predecessor=scene.active is not None)
    return attempt.resize(resize, in_steps=False) if resize else None


def _mid_is_next(attempt: Attempt) -> bool:
    return attempt.strategy.params.mid is not None and "mid" not in attempt.progress.hooks


def _mid_is_running(attempt: Attempt) -> bool:
    record = attempt.progress.hooks.get("mid")
    return record is not None and record.state is HookState.RUNNING


def _wait_for_pods(attempt: Attempt, wanted: int) -> Step | None:
    target = attempt.target
    if target.available >= wanted:
        return None
    found = diagnosis.diagnose_revision(attempt.scene, target, attempt.spec.template)
    if not isinstance(found, diagnosis.Diagnosis):
        return found
    if found.hopeless and attempt.policy.fail_fast:
        return attempt.fail(f"failFast: {found.text}", kind=found.cause)
    message = found.text or f"{target.available} of {wanted} new pods are available"
    # Some faults show only as time passes, such as a probe that never succeeds.
    until = attempt.now + diagnosis.PATIENCE_SECONDS
    return attempt.wait_or_fail(Wait(until, message, found.stuck, found.cause))
