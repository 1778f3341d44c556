"""Between rollouts: the active revision gets every replica. That is scaling, and the way back too."""

from dataclasses import replace

from apis import snapshot
from apis.core import Revision
from apis.deploymentconfig import Strategy
from strategies import counting, diagnosis, health, recreate, rehearsal, rolling, standins
from strategies.actions import LivePods, UpdateRevision
from strategies.diagnosis import Diagnosis
from strategies.progress import Progress
from strategies.rolling import Resize, Size
from strategies.scene import Scene
from strategies.steps import Note, Step, Wait

# How often a way back that is long overdue is looked at.
_OVERDUE_SECONDS = 60


def settle(scene: Scene, strategy: Strategy) -> Step:
    """`strategy` is that of the newest rollout, whose way back this may be."""
    active = scene.active
    notes: tuple[Note, ...] = ()
    no_overlap = (
        strategy.type == "Recreate" or rolling.limits_of(strategy, scene.resting_replicas).ceiling == 1
    )
    if active and scene.rehearse and no_overlap:
        found = rehearsal.run(scene, active)
        if isinstance(found, Diagnosis):
            resize = _shed(scene, scene.resting_replicas)
            return _scale(scene, resize) if resize else _not_back_yet(scene, strategy, active, found)
        if isinstance(found, rehearsal.Skipped):
            notes = (found.note(active),)
        elif found:
            return found
    if active and _is_on_its_way_back(scene, strategy, active):
        step = _go_back(scene, strategy, active)
    else:
        step = next_resize(scene, strategy) or Wait()
    return _scale(scene, step, *notes) if isinstance(step, Resize) else step


def _go_back(scene: Scene, strategy: Strategy, active: Revision) -> Resize | Step:
    chance = None
    if strategy.type != "Recreate":
        overdue = _seconds_since_failure(scene) >= strategy.params.timeout_seconds
        bounds = rolling.limits_of(strategy, scene.resting_replicas)
        chance = standins.second_chance(scene, active, bounds, overdue=overdue)
    if isinstance(chance, Resize):
        return chance
    if chance is None and (step := next_resize(scene, strategy)):
        return step
    trouble = diagnosis.diagnose_revision(scene, active, snapshot.template_of(active))
    return _not_back_yet(scene, strategy, active, trouble) if isinstance(trouble, Diagnosis) else trouble


def next_resize(scene: Scene, strategy: Strategy) -> Resize | LivePods | Wait | None:
    desired, active = scene.resting_replicas, scene.active
    if active is None:
        return _shed(scene, desired)
    if strategy.type == "Recreate":
        return _recreate(scene, active, desired)
    bounds = rolling.limits_of(strategy, desired)
    if others := scene.beside(active):
        active = health.steadied(scene, active)
        return rolling.step(Size.of(active), [*map(Size.of, others)], health.guarded(scene, active, bounds))
    # With no other RC to take pods from, a stale figure cannot mislead us.
    return rolling.step(replace(Size.of(active), shrinking=False), [], bounds)


def follow_size(scene: Scene, strategy: Strategy) -> Resize | LivePods | Wait | None:
    """While a rollout has no pods yet.

    Only the rollout itself replaces the serving pods of a rejected revision, or under Recreate of any.
    """
    desired, active = scene.resting_replicas, scene.active
    others = [other for other in scene.beside(active) if other.available] if active else []
    if not (active and others and (strategy.type == "Recreate" or any(other.rejected for other in others))):
        return next_resize(scene, strategy)
    missing = desired - sum(revision.spec.replicas for revision in scene.revisions)
    if missing > 0 and strategy.type != "Recreate":
        return Resize(active.name, active.spec.replicas + missing)
    return _shed(scene, desired)


def _recreate(scene: Scene, active: Revision, desired: int) -> Resize | LivePods | Wait | None:
    if active.spec.replicas > desired:
        return Resize(active.name, desired)
    from_nothing = active.spec.replicas == 0 < desired
    returning = from_nothing and scene.revisions[-1] is not active
    # Only a start from nothing waits for the others' pods: a running revision is already beside them.
    step = recreate.clear_the_way(scene, active, confirm=returning)
    if isinstance(step, Wait) and from_nothing:
        if resize := _shed(scene, desired):
            return resize
        if step.stuck or (returning and any(diagnosis.is_overdue(pod, scene.now) for pod in scene.pods)):
            return Wait(step.until, f'"{active.name}" cannot return yet, {step.message}', stuck=True)
    if isinstance(step, Resize) or (step and not active.spec.replicas):
        return step
    return Resize(active.name, desired) if active.spec.replicas < desired else None


def _scale(scene: Scene, resize: Resize, *notes: Note) -> Step:
    revision = next(revision for revision in scene.revisions if revision.name == resize.name)
    message = (
        f'Scaled replication controller "{resize.name}" from {revision.spec.replicas} to {resize.replicas}'
    )
    update = UpdateRevision(
        revision, resize.replicas, notes=(*notes, Note("ReplicationControllerScaled", message))
    )
    return counting.before_shrinking(scene, update) or update


def _is_on_its_way_back(scene: Scene, strategy: Strategy, active: Revision) -> bool:
    """Once it has been back for a while, its faults have nothing to do with the rollout that failed."""
    newest = scene.revisions[-1]
    if newest is active or not scene.resting_replicas:
        return False
    is_recent = newest.rejected or _seconds_since_failure(scene) < 2 * strategy.params.timeout_seconds
    return bool(scene.beside(active)) or (is_recent and not health.steadied(scene, active).available)


def _seconds_since_failure(scene: Scene) -> float:
    return scene.now - Progress.of(scene.revisions[-1]).finished_at


def _not_back_yet(scene: Scene, strategy: Strategy, active: Revision, trouble: Diagnosis) -> Step:
    waited, timeout = _seconds_since_failure(scene), strategy.params.timeout_seconds
    until = scene.now + (diagnosis.PATIENCE_SECONDS if waited < 2 * timeout else _OVERDUE_SECONDS)
    if not trouble.stuck:
        return Wait(until)
    cannot_run = (trouble.hopeless or waited >= timeout) and not active.available
    if cannot_run and (stand_in := standins.call_rejected(scene, strategy, active, trouble)):
        return stand_in
    return Wait(until, f'"{active.name}" cannot return yet, {trouble.text}', stuck=True)


def _shed(scene: Scene, desired: int) -> Resize | None:
    """Nothing grows. When there are too many pods, those that do not serve go first, and then the oldest."""
    excess = sum(revision.spec.replicas for revision in scene.revisions) - desired
    if excess <= 0:
        return None
    for revision in scene.revisions:
        if idle := revision.spec.replicas - revision.available:
            return Resize(revision.name, revision.spec.replicas - min(idle, excess))
    oldest = next(revision for revision in scene.revisions if revision.spec.replicas)
    return Resize(oldest.name, max(0, oldest.spec.replicas - excess))
