"""Probation: a revision that crashes soon after it has taken over gives way to the one before it.

The RC is on probation for as long as it has the annotation that `Attempt.complete` gave it. So a probation
that a newer revision cut short goes on if this one returns, and one that no controller watched is judged late
rather than never.
"""

import msgspec

from apis import names, snapshot
from apis.causes import Cause
from apis.core import ContainerStatus, Phase, Pod, Revision, Terminated
from apis.deploymentconfig import ConfigSpec, images
from apis.meta import Condition, find_condition, parse_time
from strategies import diagnosis, health
from strategies.actions import UpdateRevision
from strategies.attempt import Attempt, timeout_seconds
from strategies.diagnosis import Problem
from strategies.progress import CLOCK_SKEW_SECONDS, Probation, Progress
from strategies.scene import Scene, active_of
from strategies.steps import Note, Wait

WATCH_SECONDS = 5
"""How much of a probation every tool that waits sees. Most releases that crash on probation do so at once."""


def ends_at(scene: Scene, revision: Revision) -> float:
    """The earliest end of its probation, which also needs a pod that has run for that long."""
    completed_at = Progress.of(revision).finished_at
    # A time from the far future is damaged, and would make it last for ever.
    completed_at = completed_at if completed_at <= scene.now + CLOCK_SKEW_SECONDS else 0
    running_since = min(map(_running_since, _ready_pods(scene, revision)), default=0)
    return max(completed_at, min(running_since, scene.now)) + revision.probation_seconds


def watched_until(scene: Scene) -> float | None:
    """The end of the first `WATCH_SECONDS` of the active revision's probation, while that is to come."""
    active = scene.active
    if not (active and active.probation_seconds and active.spec.replicas):
        return None
    until = ends_at(scene, active) - max(0, active.probation_seconds - WATCH_SECONDS)
    return until if scene.now < until else None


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
    past = snapshot.of(active) if fallback(scene) else None
    if past and (collapse := _collapse(scene, active, past.spec, active.spec.replicas)):
        return _fail(scene, active, "it crashed on probation", collapse)
    if not (scene.test or _ready_pods(scene, active)):
        # Its RC reports the first pod that becomes ready.
        return _await_first_pod(scene, active, past.spec) if past else Wait()
    until = ends_at(scene, active)
    if scene.now < until:
        return Wait(until)
    progress = msgspec.structs.replace(Progress.of(active), probation=Probation.PASSED)
    annotations = {names.PROBATION: None, names.PROGRESS: progress.encode_over(active)}
    note = Note("ProbationPassed", f'"{active.name}" passed its probation of {active.probation_seconds}s')
    return UpdateRevision(active, None, annotations, notes=(note,))


def _await_first_pod(scene: Scene, revision: Revision, spec: ConfigSpec) -> UpdateRevision | Wait:
    """A revision that completed with no replicas has proved nothing, so it gets a rollout's timeout now."""
    if Progress.of(revision).proven or not revision.spec.replicas:
        return Wait()
    pods = [pod for pod in scene.pods_of(revision) if not pod.terminating]
    refusal = find_condition(revision.status.conditions, "ReplicaFailure") or Condition()
    times = [pod.metadata.creation_timestamp for pod in pods] or [refusal.last_transition_time]
    if not (since := min(map(parse_time, times))):
        return Wait()
    timeout = timeout_seconds(spec)
    if scene.now < since + timeout:
        return Wait(since + timeout)
    found = next(filter(None, (diagnosis.problem(pod, spec.template, scene.now) for pod in pods)), None)
    why = found or Problem("no pod became ready")
    return _fail(scene, revision, f"its first pods did not start in {timeout}s", why)


def before_completion(attempt: Attempt) -> UpdateRevision | None:
    """The same verdict for a rollout that has given old pods up for new ones, which then crash."""
    scene, progress = attempt.scene, attempt.progress
    if not (attempt.probation_seconds and scene.active) or scene.test or attempt.strategy.custom_params:
        return None
    # Unless the floor has moved or is 0, the old pods are under it only because new ones were available.
    keeps_a_floor = attempt.strategy.type == "Rolling" and attempt.limits.floor and not progress.rescaled
    if not ((progress.proven or keeps_a_floor) and (attempt.last_scale_down_at or progress.switched)):
        return None
    elsewhere = 0 if progress.switched else sum(other.spec.replicas for other in attempt.others)
    collapse = _collapse(scene, attempt.target, attempt.spec, scene.replicas, elsewhere)
    return attempt.fail(f"its pods crashed: {collapse.text}", kind=collapse.cause) if collapse else None


def _collapse(
    scene: Scene, revision: Revision, spec: ConfigSpec, desired: int, elsewhere: int = 0
) -> Problem | None:
    """Only crashes count. Of 4 replicas with a floor of 3, one crashed and one evicted pod is no collapse."""
    own = images(spec.template)
    crashes = [crash for pod in scene.pods_of(revision) if (crash := _crash(pod, own, scene.now))]
    left = elsewhere + revision.spec.replicas - len(crashes)
    if not crashes or left >= health.floor(spec.strategy, desired):
        return None
    container, ended = crashes[0]
    reason, cause = (
        ("OOMKilled", Cause.OUT_OF_MEMORY)
        if ended.reason == "OOMKilled"
        else ("CrashLoopBackOff", Cause.CRASH_LOOP)
    )
    where = f" in container {container.name}" if len(own) > 1 else ""
    text = f"{len(crashes)} of {revision.spec.replicas} pods: {reason}, exit code {ended.exit_code}{where}"
    return Problem(text, cause=cause)


def _crash(pod: Pod, own: dict[str, str], now: float) -> tuple[ContainerStatus, Terminated] | None:
    """A container of the template that has just crashed, and not one that a mesh added."""
    if any(c.type == "DisruptionTarget" and c.status == "True" for c in pod.status.conditions):
        return None
    crashes = diagnosis.recent_crashes(pod, now)
    return next(((c, end) for c, end in crashes if c.name in own and end.reason not in diagnosis.LOST), None)


def _ready_pods(scene: Scene, revision: Revision) -> list[Pod]:
    return [pod for pod in scene.pods_of(revision) if pod.ready and not pod.terminating]


def _running_since(pod: Pod) -> float:
    starts = (c.state.running.started_at for c in pod.status.container_statuses if c.state.running)
    return max(map(parse_time, (pod.metadata.creation_timestamp, *starts)))


def _fail(scene: Scene, revision: Revision, what: str, collapse: Problem) -> UpdateRevision:
    failure = f"{what}: {collapse.text}"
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
