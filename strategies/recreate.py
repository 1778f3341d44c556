"""Recreate's rule: no pod of one revision starts while a pod of another exists."""

from collections.abc import Iterable

from apis import names
from apis.core import Pod, Revision
from strategies.actions import LivePods
from strategies.rolling import Resize
from strategies.scene import Scene
from strategies.steps import Wait

MAX_PODS_NAMED = 3


def clear_the_way(scene: Scene, target: Revision, *, confirm: bool) -> Resize | LivePods | Wait | None:
    """The next step towards `target` being alone, or None once it is.

    An RC's status leaves terminating pods out, and the pod cache may lack the newest ones. So with
    `confirm`, the last word comes from the server.
    """
    others = [revision for revision in scene.revisions if revision.name != target.name]
    for other in others:
        if other.spec.replicas:
            return Resize(other.name, 0)
    lingering = _lingering(scene.pods, others)
    if not lingering and (busy := [other.name for other in others if not other.settled]):
        return Wait(message=f"waiting for {busy[0]} to scale down")
    if not lingering and confirm and others:
        if LivePods() not in scene.answers:
            return LivePods()
        lingering = _lingering(LivePods().answer_in(scene.answers), others)
    if not lingering:
        return None
    more = f" and {len(lingering) - MAX_PODS_NAMED} more" if len(lingering) > MAX_PODS_NAMED else ""
    message = f"waiting for old pods to stop: {', '.join(lingering[:MAX_PODS_NAMED])}{more}"
    # The timer covers pods that the cache has not seen and so will not report gone.
    return Wait(scene.now + 2, message)


def _lingering(pods: Iterable[Pod], others: list[Revision]) -> list[str]:
    old = {other.name for other in others}
    return sorted(
        pod.metadata.name
        for pod in pods
        if pod.metadata.labels.get(names.REVISION_LABEL) in old and not pod.finished
    )


def step(target: Revision, desired: int, *, has_predecessor: bool) -> Resize | None:
    """After a predecessor, one pod must prove itself before the rest start."""
    replicas = target.spec.replicas
    proven = target.available > 0 or not has_predecessor
    size = desired if proven else min(desired, max(1, replicas))
    return Resize(target.name, size) if size != replicas else None
