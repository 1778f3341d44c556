"""The scaling part of a rollout. Each function returns None when its pods are in place."""

from apis import names
from apis.core import Revision
from strategies import counting, cutover, diagnosis, health, hooks, recreate, rehearsal, rolling, settling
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


def to_share(attempt: Attempt, share: int, *, keep_old: bool = False) -> Step | None:
    """Until the target has `share` available pods. The active RC keeps the rest, or with `keep_old` one."""
    desired = attempt.scene.replicas
    rest = max(desired - share, min(desired, keep_old))
    if attempt.target.spec.replicas < share:
        # Leftovers may be serving in place of a broken active RC, whose dead pods must then make room.
        leftovers = (other for other in attempt.others if other is not attempt.scene.active)
        rest = max(0, rest - sum(other.available for other in leftovers))
    return _roll(attempt, cap=share, keep=rest) or _trim(attempt, share) or _wait_for_pods(attempt, share)


def side_by_side(attempt: Attempt) -> Step | None:
    """Until the target is at full size beside the RC that has the traffic, which keeps its size too."""
    scene, holder = attempt.scene, cutover.holder_of(attempt.scene)
    keep = scene.replicas
    if holder and holder is not scene.active:
        keep = min(keep, holder.spec.replicas)
    elif holder and any(other.spec.replicas for other in attempt.others if other is not holder):
        # Leftovers may be serving in place of a broken active RC, whose dead pods must then make room.
        keep = min(keep, holder.available)
    bounds = rolling.limits(scene.replicas, "100%", 0)
    return _roll(attempt, keep=keep, bounds=bounds, holder=holder) or _wait_for_pods(attempt, scene.replicas)


def while_empty(attempt: Attempt, step: Step) -> Step:
    """`step`, which comes before the target may have pods. If it is a wait, the old pods follow a scale.

    On a return, or if too few pods serve, the release before this one gives its pods back meanwhile.
    """
    scene, progress = attempt.scene, attempt.progress
    serving = sum(other.available for other in attempt.others)
    is_short = _follows_a_bad_release(attempt) and serving < health.floor(attempt.strategy, scene.replicas)
    due = progress.rescaled or progress.returning or is_short or scene.replicas != progress.desired
    if not (isinstance(step, Wait) and due):
        return step
    resize = settling.follow_size(scene, attempt.strategy)
    if isinstance(resize, Resize):
        return attempt.resize(resize)
    return step if resize is None or isinstance(resize, Wait) else resize


def _follows_a_bad_release(attempt: Attempt) -> bool:
    """The active RC may then lack pods, whatever this rollout has done."""
    active = attempt.scene.active
    return active is not None and attempt.others[-1].name != active.name


def _trim(attempt: Attempt, share: int) -> Step | None:
    """Scaled from 10 to 4 at 50%, the canary goes from 5 pods to 2, as far as the floor allows."""
    target, floor = attempt.target, health.floor(attempt.strategy, attempt.scene.replicas)
    size = max(share, floor - sum(other.available for other in attempt.others))
    return attempt.resize(Resize(target.name, size)) if size < target.spec.replicas else None


def _roll(
    attempt: Attempt,
    *,
    cap: int | None = None,
    keep: int = 0,
    bounds: rolling.Limits | None = None,
    holder: Revision | None = None,
) -> Step | None:
    """The pods of `holder` go last. By default that is the active RC."""
    scene, params = attempt.scene, attempt.strategy.params
    target = counting.counted(scene, attempt.target)
    active = holder or scene.active
    may_lack_pods = attempt.progress.rescaled or _follows_a_bad_release(attempt)
    resize = rolling.step(
        Size.of(target),
        [Size.of(other) for other in attempt.others if other.spec.replicas or other is active],
        health.guarded(scene, target, bounds or attempt.limits),
        active=active.name if active else "",
        backfill=may_lack_pods and not target.available and not scene.test,
        cap=cap,
        keep=keep,
        regrow=active is scene.active,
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
    if rehearsing := _rehearse(attempt):
        # With no pod serving, a rehearsal that goes well ends sooner than the way back would.
        worth_it = any(o.available for o in attempt.others) or (
            isinstance(rehearsing, Wait) and rehearsing.stuck
        )
        return while_empty(attempt, rehearsing) if worth_it else rehearsing
    about_to_start = _mid_is_next(attempt) or (
        target.spec.replicas == 0 < scene.replicas and not _mid_is_running(attempt)
    )
    step = recreate.clear_the_way(scene, target, confirm=about_to_start)
    if isinstance(step, Resize):
        return attempt.resize(step)
    if step:
        waiting = attempt.wait_or_fail(step) if isinstance(step, Wait) else step
        return while_empty(attempt, waiting) if scene.beside(target) else waiting
    if not strategy.custom_params and (hook := hooks.run(attempt, "mid", strategy.params.mid)):
        return hook
    resize = recreate.step(target, scene.replicas, has_predecessor=scene.active is not None)
    return attempt.resize(resize, in_steps=False) if resize else None


def _rehearse(attempt: Attempt) -> Step | None:
    wanted = attempt.scene.rehearse if attempt.policy.rehearse is None else attempt.policy.rehearse
    if not wanted or attempt.progress.unrehearsed or attempt.strategy.custom_params:
        return None
    found = rehearsal.run(attempt.scene, attempt.target)
    if isinstance(found, rehearsal.Skipped):
        line = f"--> Going on without a rehearsal: {found.why}"
        return attempt.record(line, notes=(found.note(attempt.target),), unrehearsed=True)
    if not isinstance(found, diagnosis.Diagnosis):
        return found
    return _wait_out(attempt, found, f"rehearsal: {found.text}; the old pods keep running")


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
    return _wait_out(attempt, found, found.text or f"{target.available} of {wanted} new pods are available")


def _wait_out(attempt: Attempt, found: diagnosis.Diagnosis, message: str) -> Step:
    if found.hopeless and attempt.policy.fail_fast:
        return attempt.fail(f"failFast: {message}", kind=found.cause)
    # Some faults show only as time passes, such as a probe that never succeeds.
    until = attempt.now + diagnosis.PATIENCE_SECONDS
    return attempt.wait_or_fail(Wait(until, message, found.stuck, found.cause))
