"""What serves when the good revision cannot run: a rejected revision, or one whose crash may have passed."""

from apis import names
from apis.causes import Cause
from apis.core import Phase, Revision
from apis.deploymentconfig import Strategy
from strategies import health, rolling
from strategies.actions import UpdateRevision
from strategies.diagnosis import Diagnosis
from strategies.rolling import Resize
from strategies.scene import Scene
from strategies.steps import Note, Wait


def call_rejected(
    scene: Scene, strategy: Strategy, good: Revision, trouble: Diagnosis
) -> UpdateRevision | None:
    """A rejected revision is better than too few pods."""
    desired = scene.resting_replicas
    needed = desired if strategy.type == "Recreate" else health.floor(strategy, desired)
    rejected = [r for r in scene.revisions if r.phase is Phase.COMPLETE and r.version > good.version]
    if not rejected or sum(revision.available for revision in scene.revisions) >= needed:
        return None
    message = (
        f'"{rejected[-1].name}" was rolled back, but serves because "{good.name}" cannot run: {trouble.text}'
    )
    mark = {names.STANDS_IN: scene.revisions[-1].name}
    return UpdateRevision(rejected[-1], None, mark, notes=(Note("RejectedRevisionServes", message, True),))


def second_chance(
    scene: Scene, good: Revision, bounds: rolling.Limits, *, overdue: bool
) -> Resize | Wait | None:
    """While the good revision fails too, the one that crashed runs beside it, since either may recover.

    Of 4 replicas with a ceiling of 5, the good one keeps 1 pod and the crashed one gets 4. Until the way back
    is `overdue`, a pod that is merely not ready may just be slow.
    """
    fallen = next(
        (r for r in reversed(scene.revisions) if r.version > good.version and health.has_fallen(r)), None
    )
    size = min(bounds.desired, bounds.ceiling - 1)
    if not fallen or size < 1 or any(other is not fallen for other in scene.beside(good)):
        return None
    if not health.fault(scene, health.steadied(scene, good), excused=None if overdue else Cause.NOT_READY):
        return None
    if good.spec.replicas > 1:
        return Resize(good.name, 1)
    return Resize(fallen.name, size) if fallen.spec.replicas != size else Wait()
