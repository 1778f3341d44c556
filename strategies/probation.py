"""Probation: a revision that crashes soon after it has taken over gives way to the one before it.

The RC is on probation for as long as it has the annotation that `Attempt.complete` gave it. So a probation
that a newer revision cut short goes on if this one returns, and one that no controller watched is judged late
rather than never.
"""

from typing import NamedTuple

import msgspec

from apis import names, snapshot
from apis.causes import Cause
from apis.core import ContainerStatus, Phase, Pod, Revision
from apis.deploymentconfig import ConfigSpec, images
from apis.meta import parse_time
from strategies import diagnosis, health
from strategies.actions import UpdateRevision
from strategies.attempt import Attempt
from strategies.progress import CLOCK_SKEW_SECONDS, Probation, Progress
from strategies.scene import Scene, active_of
from strategies.steps import Note, Wait


class _Collapse(NamedTuple):
    text: str
    cause: Cause


def ends_at(revision: Revision, now: float) -> float:
    """The earliest end of its probation."""
    completed_at = Progress.of(revision).finished_at
    # A time from the far future is damaged, and would make it last for ever.
    return (completed_at if completed_at <= now + CLOCK_SKEW_SECONDS else 0) + revision.probation_seconds


def fallback(scene: Scene) -> Revision | None:
    """The revision that returns if the active one fails its probation. None if that is not on probation."""
    active = scene.active
    if not (active and active.probation_seconds):
        return None
    return active_of([revision for revision in scene.revisions if revision.version < active.version])


def judge(scene: Scene) -> UpdateRevision | Wait:
    active = scene.active
    if not (active and active.probation_seconds):
        return Wait()
    past = snapshot.of(active)
    if past and fallback(scene) and (collapse := _collapse(scene, active, past.spec, active.spec.replicas)):
        return _fail(scene, active, collapse)
    until = ends_at(active, scene.now)
    if active.spec.replicas:
        since = [_running_since(pod) for pod in scene.pods_of(active) if pod.ready and not pod.terminating]
        if not since:
            # Its RC reports the first pod that becomes ready.
            return Wait(until if scene.now < until else None)
        until = max(until, min(*since, scene.now) + active.probation_seconds)
    if scene.now < until:
        return Wait(until)
    progress = msgspec.structs.replace(Progress.of(active), probation=Probation.PASSED)
    annotations = {names.PROBATION: None, names.PROGRESS: progress.encode_over(active)}
    note = Note("ProbationPassed", f'"{active.name}" passed its probation of {active.probation_seconds}s')
    return UpdateRevision(active, None, annotations, notes=(note,))


def before_completion(attempt: Attempt) -> UpdateRevision | None:
    """The same verdict for a rollout that has given old pods up for new ones, which then crash."""
    scene, progress = attempt.scene, attempt.progress
    if not (attempt.probation_seconds and scene.active) or scene.test or attempt.strategy.custom_params:
        return None
    # Unless the floor has moved or is 0, the old pods are under it only because new ones were available.
    keeps_a_floor = attempt.strategy.type == "Rolling" and attempt.limits.floor and not progress.rescaled
    if not (progress.proven or keeps_a_floor):
        return None
    elsewhere = 0 if progress.switched else sum(other.spec.replicas for other in attempt.others)
    collapse = _collapse(scene, attempt.target, attempt.spec, scene.replicas, elsewhere)
    return attempt.fail(f"its pods crashed: {collapse.text}", kind=collapse.cause) if collapse else None


def _collapse(
    scene: Scene, revision: Revision, spec: ConfigSpec, desired: int, elsewhere: int = 0
) -> _Collapse | None:
    """Only crashes count. Of 4 replicas with a floor of 3, one crashed and one evicted pod is no collapse."""
    own = images(spec.template)
    crashes = [crash for pod in scene.pods_of(revision) if (crash := _crash(pod, own, scene.now))]
    if not crashes or elsewhere + revision.spec.replicas - len(crashes) >= health.floor(
        spec.strategy, desired
    ):
        return None
    ended = crashes[0].state.terminated or crashes[0].last_state.terminated
    assert ended
    reason, cause = (
        ("OOMKilled", Cause.OUT_OF_MEMORY)
        if ended.reason == "OOMKilled"
        else ("CrashLoopBackOff", Cause.CRASH_LOOP)
    )
    where = f" in container {crashes[0].name}" if len(own) > 1 else ""
    text = f"{len(crashes)} of {revision.spec.replicas} pods: {reason}, exit code {ended.exit_code}{where}"
    return _Collapse(text, cause)


def _crash(pod: Pod, own: dict[str, str], now: float) -> ContainerStatus | None:
    """A container of the template that has just crashed, and not one that a mesh added."""
    status = pod.status
    disrupted = any(c.type == "DisruptionTarget" and c.status == "True" for c in status.conditions)
    if pod.terminating or pod.finished or disrupted:
        return None
    for container in status.container_statuses + status.init_container_statuses:
        ended = diagnosis.recent_exit(container, now)
        if not ended or container.name not in own or ended.reason in diagnosis.LOST:
            continue
        # An init container is meant to end.
        if ended.exit_code or container in status.container_statuses:
            return container
    return None


def _running_since(pod: Pod) -> float:
    starts = (c.state.running.started_at for c in pod.status.container_statuses if c.state.running)
    return max(map(parse_time, (pod.metadata.creation_timestamp, *starts)))


def _fail(scene: Scene, revision: Revision, collapse: _Collapse) -> UpdateRevision:
    failure = f"it crashed on probation: {collapse.text}"
    progress = msgspec.structs.replace(
        Progress.of(revision).noting(scene.now, f"error: {failure}"),
        probation=Probation.FAILED,
        failure=failure,
        cause=collapse.cause,
        finished_at=scene.now,
    )
    annotations = {
        names.PHASE: Phase.FAILED.value,
        names.PROBATION: None,
        names.PROGRESS: progress.encode_over(revision),
    }
    note = Note("ProbationFailed", f'"{revision.name}" failed its probation: {collapse.text}', True)
    return UpdateRevision(revision, None, annotations, notes=(note,))
