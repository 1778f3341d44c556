"""Counts a rollout's new pods as soon as they are Ready, without waiting for their RC to report them.

That is safe only together with its other half. Take 3 replicas with a floor of 3. The first new pod is
Ready, so the old RC shrinks to 2, and then someone cancels. The new RC still reports no available pod, so
the way back would take it to 0 and leave 2. Hence an RC shrinks only once its status has caught up.
"""

from collections.abc import Iterable

import msgspec

from apis import snapshot
from apis.core import Phase, Pod, Revision
from strategies.actions import LivePods, UpdateRevision
from strategies.scene import Scene
from strategies.steps import Wait

_LOOK_AGAIN_SECONDS = 2


def counted(scene: Scene, revision: Revision) -> Revision:
    """`revision` as its RC is about to report it."""
    if revision.metadata.uid not in scene.just_ready or revision.phase.terminal:
        return revision
    pods, status = _ready(scene.pods, revision), revision.status
    ready = min(len(pods), revision.spec.replicas)
    # With no probe, a crashing container is Ready for a moment after each restart.
    if ready <= status.available_replicas or any(p.restarts for p in pods) or not _may_count(scene, revision):
        return revision
    ahead = msgspec.structs.replace(
        status,
        replicas=max(status.replicas, ready),
        ready_replicas=max(status.ready_replicas, ready),
        available_replicas=ready,
    )
    return msgspec.structs.replace(revision, status=ahead)


def before_shrinking(scene: Scene, update: UpdateRevision) -> LivePods | Wait | None:
    """What must come before `update`, if it might take a pod that was counted."""
    revision = update.revision
    shrinks = update.replicas is not None and update.replicas < revision.spec.replicas
    if not (
        shrinks and revision.status.ready_replicas < revision.spec.replicas and _may_count(scene, revision)
    ):
        return None
    # The pod cache may lack a pod that an earlier leader counted, or show one that has crashed since.
    if LivePods() not in scene.answers:
        return LivePods()
    if not _lags(LivePods().answer_in(scene.answers), revision):
        return None
    return Wait(scene.now + _LOOK_AGAIN_SECONDS, f"waiting for {revision.name} to report its ready pods")


def _may_count(scene: Scene, revision: Revision) -> bool:
    """Only pods that replace a good revision's. Kubernetes alone keeps the time for `minReadySeconds`."""
    if revision.phase is Phase.COMPLETE or scene.test or scene.active is None:
        return False
    past = snapshot.of(revision)
    return past is not None and past.spec.strategy.type == "Rolling" and not past.spec.min_ready_seconds


def _lags(pods: Iterable[Pod], revision: Revision) -> bool:
    return min(len(_ready(pods, revision)), revision.spec.replicas) > revision.status.ready_replicas


def _ready(pods: Iterable[Pod], revision: Revision) -> list[Pod]:
    owned = (pod for pod in pods if pod.metadata.controller_uid == revision.metadata.uid)
    return [pod for pod in owned if pod.ready and not pod.terminating and not pod.finished]
