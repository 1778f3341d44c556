"""Runs a hook or deployer pod exactly once, and clears such pods away.

The order is: record the start on the RC, create the pod, record that it exists, record its outcome, release
it. Until that release a finalizer keeps the pod in the API, so after a crash at any point a missing pod has
never run, and a deleted one still shows how it ended.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from apis import names
from apis.causes import Cause
from apis.core import ContainerStatus, Phase, Pod, Revision
from apis.meta import Json, parse_time
from strategies import diagnosis, jobpods
from strategies.actions import CreatePod, DeletePod, LiveRevision, OwnPod, PodWrite, ReleasePod
from strategies.attempt import Attempt
from strategies.progress import HookRecord, Progress
from strategies.scene import Scene
from strategies.steps import Step, Wait

MAX_OUTPUT_CHARS = 400


@dataclass(frozen=True)
class Outcome:
    failure: str = ""
    deleted: bool = field(default=False, compare=False)
    """Whether it failed because its pod was deleted."""


def run(attempt: Attempt, name: str, record: HookRecord, build: Callable[[], Json]) -> Step | Outcome | Pod:
    """The next step for a pod whose start is recorded. Returns the pod itself while it has not ended."""
    pod = attempt.scene.job_pod(name)
    if pod and all(owner.uid != attempt.target.metadata.uid for owner in pod.metadata.owner_references):
        return _blocked(attempt, f"an unrelated pod is named {name}; delete it")
    if pod:
        return _outcome(pod) or pod
    if record.created:
        return _deleted(name)
    if refusal := attempt.scene.refusals.get(CreatePod.key_for(name)):
        cause = f"pod {name} cannot be created: {diagnosis.clean(refusal.message)}"
        return Outcome(cause) if refusal.permanent else _blocked(attempt, cause)
    for other in attempt.scene.job_pods:
        # Two migrations must not run at once. A pod on a dead node is not waited for past its grace period.
        gone_by = parse_time(other.metadata.deletion_timestamp) + diagnosis.PATIENCE_SECONDS
        if other.status.phase == "Running" and not has_ended(other) and attempt.now < gone_by:
            return Wait(gone_by, f"waiting for pod {other.metadata.name} to stop")
    if LiveRevision(attempt.target.name) not in attempt.scene.answers:
        return LiveRevision(attempt.target.name)
    return CreatePod(build())


def waiting_for(attempt: Attempt, pod: Pod, what: str, cause: Cause = Cause.HOOK) -> Step:
    """`timeoutSeconds` does not apply to a pod that exists; `activeDeadlineSeconds` does."""
    message = f"waiting for {what} (pod {pod.metadata.name})"
    # The kubelet reports a container's exit one update before the pod's phase.
    exited = any(container.state.terminated for container in _own_containers(pod))
    if (pod.status.phase == "Running" or exited) and not restarts(pod):
        return Wait(message=message, cause=cause)
    found = diagnosis.diagnose_pod(attempt.scene, pod)
    if not isinstance(found, diagnosis.Diagnosis):
        return found
    # A hook under Retry is meant to crash until it works.
    if found.hopeless and attempt.policy.fail_fast and not restarts(pod):
        return attempt.fail(f"failFast: {what} cannot start: {found.text}", kind=cause)
    message = f"{message}: {found.text}" if found.text else message
    return Wait(attempt.now + diagnosis.PATIENCE_SECONDS, message, found.stuck, cause)


def restarts(pod: Pod) -> int:
    return sum(container.restart_count for container in _own_containers(pod))


def _blocked(attempt: Attempt, cause: str) -> Wait | Outcome:
    if attempt.now >= attempt.stall_deadline:
        return Outcome(cause)
    until = min(attempt.stall_deadline, attempt.now + diagnosis.PATIENCE_SECONDS)
    return Wait(until, cause, stuck=True, cause=Cause.REFUSED)


def _deleted(name: str) -> Outcome:
    return Outcome(f"pod {name} was deleted before it finished", deleted=True)


def has_ended(pod: Pod) -> bool:
    """Whether its own container has, though one that a mesh added may keep the pod running for ever."""
    own = _own_containers(pod)
    if pod.finished or len(own) == len(pod.status.container_statuses):
        return pod.finished
    ended = own[0].state.terminated
    return bool(ended and (not ended.exit_code or pod.spec.restart_policy != "OnFailure"))


def _own_containers(pod: Pod) -> tuple[ContainerStatus, ...]:
    statuses = pod.status.container_statuses
    return tuple(container for container in statuses if container.name in jobpods.OWN_CONTAINERS) or statuses


def _outcome(pod: Pod) -> Outcome | None:
    meta = pod.metadata
    states = [c.state.terminated or c.last_state.terminated for c in _own_containers(pod)]
    ended = max(filter(None, states), key=lambda state: state.exit_code, default=None)
    if pod.terminating:
        # A script that exits 0 on SIGTERM has not done its work.
        deleted_at = parse_time(meta.deletion_timestamp) - meta.deletion_grace_period_seconds
        if not has_ended(pod) or not ended or parse_time(ended.finished_at) > deleted_at:
            return _deleted(meta.name)
    if not has_ended(pod):
        return None
    # Nor has one that exits 0 at an eviction or a deadline, which give the pod a reason.
    if pod.status.phase == "Succeeded" or (ended and not ended.exit_code and not pod.status.reason):
        return Outcome()
    facts = [pod.status.reason, diagnosis.clean(pod.status.message)]
    if ended:
        output = diagnosis.clean(ended.message, MAX_OUTPUT_CHARS, tail=True)
        facts += [f"exit code {ended.exit_code}", "OOMKilled" if ended.reason == "OOMKilled" else ""]
        facts.append(f"last output: {output}" if output else "")
    return Outcome(", ".join([f"pod {meta.name} failed", *filter(None, facts)]))


def tidy(scene: Scene) -> Iterator[PodWrite | LiveRevision]:
    """Releases, deletions and adoptions that are due. Finished pods stay for inspection."""
    revisions = {revision.name: revision for revision in scene.revisions}
    for pod in scene.job_pods:
        revision = revisions.get(pod.metadata.labels.get(names.DEPLOYER_POD_FOR, ""))
        write: PodWrite | None = None
        if revision and not pod.terminating and _unwanted(pod, revision):
            write = DeletePod(pod)
        elif names.OUTCOME_FINALIZER in pod.metadata.finalizers and not (
            revision and _awaited(pod, revision)
        ):
            write = ReleasePod(pod)
        elif revision and not pod.metadata.owner_references and not pod.terminating:
            write = OwnPod(pod, jobpods.owner_reference(revision))
        if write is None or write.key in scene.refusals:
            continue
        # Acting on a stale RC here would cut short a hook that a fresher one has started.
        cuts_short = not isinstance(write, OwnPod) and not pod.finished
        if revision and cuts_short and LiveRevision(revision.name) not in scene.answers:
            yield LiveRevision(revision.name)
        else:
            yield write


def _unwanted(pod: Pod, revision: Revision) -> bool:
    if has_ended(pod) and not pod.finished and not _awaited(pod, revision):
        return True
    if revision.phase is Phase.COMPLETE:
        return False
    retried = revision.phase is Phase.NEW and Progress.of(revision).started_at > 0
    return revision.cancelled or retried or (revision.phase is Phase.FAILED and not pod.finished)


def _awaited(pod: Pod, revision: Revision) -> bool:
    if revision.phase not in (Phase.PENDING, Phase.RUNNING) or revision.cancelled:
        return False
    if all(owner.uid != revision.metadata.uid for owner in pod.metadata.owner_references):
        return False
    record = Progress.of(revision).hooks.get(pod.metadata.name.rpartition("-")[2])
    return record is None or not record.state.ended
