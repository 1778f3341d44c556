"""How far a revision's pods can be counted on, beyond what its RC reports."""

from dataclasses import replace

import msgspec

from apis import snapshot
from apis.causes import Cause
from apis.core import Phase, Revision
from apis.deploymentconfig import Strategy, claims
from strategies import diagnosis, rolling
from strategies.progress import Progress
from strategies.scene import Scene


def steadied(scene: Scene, revision: Revision) -> Revision:
    """With no readiness probe, a crashing container is Ready for a moment after each restart."""
    crashed = sum(diagnosis.just_crashed(pod, scene.now) for pod in scene.pods_of(revision))
    steady = max(0, revision.spec.replicas - crashed)
    if steady >= revision.available:
        return revision
    status = msgspec.structs.replace(revision.status, available_replicas=steady)
    return msgspec.structs.replace(revision, status=status)


def with_steady_leftovers(scene: Scene) -> Scene:
    """So that a superseded release's crashing pods do not pass for a reason to take good ones away."""
    if not ((active := scene.active) and active.available):
        # They may be all that serves.
        return scene
    for leftover in scene.beside(active):
        if leftover.phase is Phase.FAILED and (steady := steadied(scene, leftover)) is not leftover:
            scene = scene.with_revision(steady)
    return scene


def has_fallen(revision: Revision) -> bool:
    """Whether it served and then failed for a crash, which may have been a passing one."""
    progress = Progress.of(revision)
    crashed = progress.cause in (Cause.CRASH_LOOP, Cause.OUT_OF_MEMORY)
    return revision.phase is Phase.FAILED and progress.proven and crashed and not revision.rejected


def floor(strategy: Strategy, desired: int) -> int:
    """The fewest available pods that a strategy accepts, and at least one."""
    accepted = rolling.limits_of(strategy, desired).floor if strategy.type == "Rolling" else 0
    return min(desired, max(1, accepted))


def guarded(scene: Scene, target: Revision, bounds: rolling.Limits) -> rolling.Limits:
    """A floor of 0 allows an outage. It is no reason to give the last pod up for pods that are failing."""
    if bounds.floor or not bounds.desired or not scene.beside(target) or not fault(scene, target):
        return bounds
    return replace(bounds, floor=1)


def fault(scene: Scene, revision: Revision, *, excused: Cause | None = None) -> diagnosis.Problem | None:
    """Why it has no available pod, if that is its own fault.

    A pod that lacks a node or a volume may be waiting for an old one to go.
    """
    if revision.available:
        return None
    template = snapshot.template_of(revision)
    for pod in scene.pods_of(revision):
        trouble = None if pod.terminating else diagnosis.problem(pod, template, scene.now)
        if trouble and not trouble.slow and trouble.cause not in (Cause.UNSCHEDULABLE, excused):
            may_await_volume = trouble.vague and trouble.cause is Cause.CONTAINER_SETUP and claims(template)
            if not may_await_volume:
                return trouble
        if diagnosis.just_crashed(pod, scene.now):
            return diagnosis.Problem("CrashLoopBackOff", cause=Cause.CRASH_LOOP)
    return None
