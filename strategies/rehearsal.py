"""Rehearsal: before Recreate stops pods that serve, one pod shows that their successors can start.

Its commands do not exist, so a start error is the proof: the images were pulled and the containers set up.
The pod is its own record. It stays for as long as the old pods do, and one that goes missing is made again.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import msgspec

from apis import names, snapshot
from apis.causes import Cause
from apis.core import ContainerStatus, Phase, Pod, Revision
from apis.deploymentconfig import images
from strategies import diagnosis, health, rehearsalpod
from strategies.actions import CreateRehearsal, DeleteRehearsal, PodWarning
from strategies.diagnosis import Diagnosis
from strategies.progress import Progress
from strategies.scene import Scene
from strategies.steps import Note

# containerd reports a missing command as an exit. Other runtimes may report it as one of these.
_COMMAND_FAILED = ("RunContainerError", "CreateContainerError")
_OF_THE_COMMAND = re.compile(f"{re.escape(rehearsalpod.COMMAND)}|open executable")
# Refusals that the real pods would get too. The API server gives them no code of their own.
_OF_THE_TEMPLATE = re.compile(
    r'looking up service account|violates PodSecurity|RuntimeClass "[^"]*" not found'
)
_UNDER_WAY = Diagnosis("pulling its images", slow=True)


@dataclass(frozen=True)
class Skipped:
    """The rehearsal cannot be held, for a reason that says nothing about the real pods."""

    why: str

    def note(self, revision: Revision) -> Note:
        return Note("RehearsalSkipped", f'"{revision.name}" starts without a rehearsal: {self.why}', True)


def run(scene: Scene, successor: Revision) -> CreateRehearsal | PodWarning | Diagnosis | Skipped | None:
    """None when the old pods may stop. A `Diagnosis` says why they may not yet."""
    template, name = snapshot.template_of(successor), names.rehearsal_pod_name(successor.name)
    if not (template and scene.resting_replicas) or successor.available:
        return None
    pod = next((pod for pod in scene.rehearsals if pod.metadata.name == name), None)
    serving = _at_stake(scene, successor)
    if not (serving or (pod and _still_blocks(pod, successor))):
        return None
    running = [snapshot.template_of(other) for other in serving if other.available]
    unchanged = rehearsalpod.proof(template) in map(rehearsalpod.proof, running)
    if unchanged and not rehearsalpod.can_go_stale(template):
        return None
    if pod is None:
        return _start(scene, successor, serving)
    if pod.terminating or not _is_for(pod, successor):
        gone = diagnosis.is_overdue(pod, scene.now) or DeleteRehearsal.key_for(name) in scene.refusals
        earlier = f"an earlier pod {name} is in the way"
        return Skipped(earlier) if gone else Diagnosis(earlier, slow=True)
    found = _judge(scene, pod, successor)
    if isinstance(found, Diagnosis) and found.cause is Cause.UNSCHEDULABLE and found.stuck:
        placements = (rehearsalpod.placement(snapshot.template_of(other)) for other in serving)
        if rehearsalpod.placement(template) in placements:
            # The old pods fit there, so it is they that leave no room.
            return Skipped(found.text)
    return found


def fault(scene: Scene, successor: Revision) -> diagnosis.Problem | None:
    """What its rehearsal has found wrong so far."""
    for pod in scene.rehearsals:
        if _still_blocks(pod, successor):
            found = diagnosis.problem(_unproven_part(pod, successor), {}, scene.now)
            return found if found and not found.slow else None
    return None


def tidy(scene: Scene) -> Iterator[DeleteRehearsal]:
    """The pods of rehearsals that are over."""
    running = [revision for revision in scene.revisions if not revision.phase.terminal]
    successor = running[-1] if running else scene.active
    for pod in scene.rehearsals:
        wanted = (
            successor
            and _is_for(pod, successor)
            and (scene.beside(successor) or _still_blocks(pod, successor))
        )
        if not (wanted or pod.terminating or DeleteRehearsal(pod).key in scene.refusals):
            yield DeleteRehearsal(pod)


def _at_stake(scene: Scene, successor: Revision) -> list[Revision]:
    """The RCs that serve or may serve again. On the way forward, any may give way to a good one."""
    forward = not successor.phase.terminal and scene.active is not None
    return [
        other
        for other in scene.beside(successor)
        if forward or other.available or other.phase is Phase.COMPLETE or health.has_fallen(other)
    ]


def _still_blocks(pod: Pod, successor: Revision) -> bool:
    """The pods beside it may have gone for another reason: to let the good revision return."""
    waits = not (successor.phase.terminal or successor.spec.replicas or Progress.of(successor).unrehearsed)
    return waits and _is_for(pod, successor) and not pod.finished and bool(_unproven(pod, successor))


def _unproven(pod: Pod, successor: Revision) -> set[str]:
    """Of the template's containers alone: a mesh may have added some that never end."""
    proven = {container.name for container in pod.status.container_statuses if _was_set_up(container)}
    return images(snapshot.template_of(successor)).keys() - proven


def _unproven_part(pod: Pod, successor: Revision) -> Pod:
    unproven = _unproven(pod, successor)
    waiting = tuple(container for container in pod.status.container_statuses if container.name in unproven)
    return msgspec.structs.replace(
        pod, status=msgspec.structs.replace(pod.status, container_statuses=waiting)
    )


def _is_for(pod: Pod, revision: Revision) -> bool:
    return any(owner.uid == revision.metadata.uid for owner in pod.metadata.owner_references)


def _start(
    scene: Scene, successor: Revision, serving: list[Revision]
) -> CreateRehearsal | Diagnosis | Skipped:
    nodes = {pod.spec.node_name for other in serving for pod in scene.pods_of(other)} - {""}
    body = rehearsalpod.manifest(successor, snapshot.template_of(successor), nodes)
    note = Note("RehearsalStarted", f'Rehearsing "{successor.name}" before {serving[-1].name} stops')
    write = CreateRehearsal(body, notes=(note,))
    if not (refusal := scene.refusals.get(write.key)):
        return write
    why = f"its pod cannot be created: {diagnosis.clean(refusal.message)}"
    return Diagnosis(why, cause=Cause.REFUSED) if _OF_THE_TEMPLATE.search(refusal.message) else Skipped(why)


def _judge(scene: Scene, pod: Pod, successor: Revision) -> PodWarning | Diagnosis | Skipped | None:
    status = pod.status
    if not _unproven(pod, successor):
        return None
    if pod.finished:
        return Skipped(
            f"its pod ended early: {diagnosis.clean(status.message or status.reason or status.phase)}"
        )
    found = diagnosis.diagnose_pod(scene, _unproven_part(pod, successor))
    return found if isinstance(found, PodWarning) or found.text else _UNDER_WAY


def _was_set_up(container: ContainerStatus) -> bool:
    state = container.state
    if state.waiting:
        return state.waiting.reason in _COMMAND_FAILED and bool(_OF_THE_COMMAND.search(state.waiting.message))
    return bool(state.running or (state.terminated and state.terminated.reason not in diagnosis.LOST))
