"""Between rollouts: the last good revision gets every replica. That is scaling, and rollback too."""

from dataclasses import replace

from apis.core import Phase, Pod
from apis.deploymentconfig import Strategy
from apis.meta import parse_time
from strategies import diagnosis, recreate, rolling
from strategies.actions import LivePods, UpdateRevision
from strategies.rolling import Resize, Size
from strategies.scene import Scene
from strategies.steps import Note, Wait


def settle(scene: Scene, strategy: Strategy) -> UpdateRevision | LivePods | Wait:
    """`strategy` is that of the newest rollout, whose way back this may be."""
    step = next_resize(scene, strategy)
    if not isinstance(step, Resize):
        return step or Wait()
    revision = next(revision for revision in scene.revisions if revision.name == step.name)
    message = f'Scaled replication controller "{step.name}" from {revision.spec.replicas} to {step.replicas}'
    return UpdateRevision(revision, step.replicas, notes=(Note("ReplicationControllerScaled", message),))


def next_resize(scene: Scene, strategy: Strategy) -> Resize | LivePods | Wait | None:
    desired, active = scene.resting_replicas, scene.active
    if active is None:
        return _shed(scene, desired)
    if strategy.type == "Recreate":
        if active.spec.replicas > desired:
            return Resize(active.name, desired)
        from_nothing = active.spec.replicas == 0 < desired
        returning = from_nothing and scene.revisions[-1].phase is not Phase.COMPLETE
        # Only a start from nothing waits for the others' pods: a running revision is already beside them.
        step = recreate.clear_the_way(scene, active, confirm=returning)
        if isinstance(step, Wait) and returning and any(_overdue(pod, scene.now) for pod in scene.pods):
            return Wait(step.until, f'"{active.name}" cannot return yet, {step.message}', stuck=True)
        if isinstance(step, Resize) or (step and not active.spec.replicas):
            return step
        return Resize(active.name, desired) if active.spec.replicas < desired else None
    bounds = rolling.limits(desired, strategy.params.max_surge, strategy.params.max_unavailable)
    others = [Size.of(other) for other in scene.revisions if other is not active and other.spec.replicas]
    # With no other RC to take pods from, a stale figure cannot mislead us.
    target = Size.of(active) if others else replace(Size.of(active), shrinking=False)
    return rolling.step(target, others, bounds)


def _overdue(pod: Pod, now: float) -> bool:
    """Past its grace period, as on a node that is down."""
    return pod.terminating and now > parse_time(pod.metadata.deletion_timestamp) + diagnosis.PATIENCE_SECONDS


def _shed(scene: Scene, desired: int) -> Resize | None:
    """With no good revision nothing grows, and the oldest pods go when there are too many."""
    excess = sum(revision.spec.replicas for revision in scene.revisions) - desired
    for revision in scene.revisions:
        if excess > 0 and revision.spec.replicas:
            return Resize(revision.name, max(0, revision.spec.replicas - excess))
    return None
