"""Recreate's rule: no pod of one revision starts while a pod of another exists."""

from collections.abc import Iterable

from apis import snapshot
from apis.core import Pod, Revision
from apis.deploymentconfig import claims
from strategies.actions import LivePods
from strategies.rolling import Resize
from strategies.scene import Scene, belongs
from strategies.steps import Wait

MAX_PODS_NAMED = 3
# For pods that the cache has not seen, and so will not report gone.
_LOOK_AGAIN_SECONDS = 2


def clear_the_way(scene: Scene, target: Revision, *, confirm: bool) -> Resize | LivePods | Wait | None:
    """The next step towards `target` being alone, or None once it is.

    An RC's status leaves terminating pods out, and the pod cache may lack the newest ones. So with
    `confirm`, the last word comes from the server.
    """
    others = [revision for revision in scene.revisions if revision.name != target.name]
    for other in others:
        if other.spec.replicas:
            # Pods that serve stay for as long as their successors could not start.
            return (claim_held(scene, target, scene.pods) if other.available else None) or Resize(
                other.name, 0
            )
    lingering = _lingering(scene.pods, others)
    if not lingering and (busy := [other.name for other in others if not other.settled]):
        return Wait(message=f"waiting for {busy[0]} to scale down")
    pods: Iterable[Pod] = scene.pods
    if not lingering and confirm and others:
        if LivePods() not in scene.answers:
            return LivePods()
        pods = LivePods().answer_in(scene.answers)
        lingering = _lingering(pods, others)
    if not lingering:
        return claim_held(scene, target, pods)
    more = f" and {len(lingering) - MAX_PODS_NAMED} more" if len(lingering) > MAX_PODS_NAMED else ""
    message = f"waiting for old pods to stop: {', '.join(lingering[:MAX_PODS_NAMED])}{more}"
    return Wait(scene.now + _LOOK_AGAIN_SECONDS, message)


def claim_held(scene: Scene, target: Revision, pods: Iterable[Pod]) -> Wait | None:
    """A pod that was set aside is no obstacle, unless it has a volume that `target` is about to mount."""
    needed = set() if target.spec.replicas or not scene.replicas else claims(snapshot.template_of(target))
    for pod in pods if needed else ():
        held = sorted(needed & pod.spec.claims)
        if held and not pod.finished and _is_stray(pod, scene):
            name = pod.metadata.name
            fix = "it is stopping" if pod.terminating else "delete it"
            message = f"pod {name} belongs to no revision, but holds the claim {held[0]}; {fix}"
            return Wait(scene.now + _LOOK_AGAIN_SECONDS, message, not pod.terminating)
    return None


def _is_stray(pod: Pod, scene: Scene) -> bool:
    kinds = {owner.kind for owner in pod.metadata.owner_references if owner.controller}
    return kinds <= {"ReplicationController"} and not any(belongs(pod, other) for other in scene.revisions)


def _lingering(pods: Iterable[Pod], others: list[Revision]) -> list[str]:
    return sorted(
        pod.metadata.name for pod in pods if not pod.finished and any(belongs(pod, other) for other in others)
    )


def step(target: Revision, desired: int, *, has_predecessor: bool) -> Resize | None:
    """After a predecessor, one pod must prove itself before the rest start."""
    replicas = target.spec.replicas
    proven = target.available > 0 or not has_predecessor
    size = desired if proven else min(desired, max(1, replicas))
    return Resize(target.name, size) if size != replicas else None
