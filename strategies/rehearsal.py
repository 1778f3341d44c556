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
from strategies import diagnosis, rehearsalpod
from strategies.actions import CreateRehearsal, DeleteRehearsal, PodWarning
from strategies.diagnosis import Diagnosis
from strategies.scene import Scene
from strategies.steps import Note

# containerd reports a missing command as an exit. Other runtimes may report it as one of these.
_COMMAND_FAILED = ("RunContainerError", "CreateContainerError")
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
    template = snapshot.template_of(successor)
    serving = [other for other in scene.beside(successor) if other.available or other.phase is Phase.COMPLETE]
    if not (serving and template and scene.resting_replicas) or successor.available:
        return None
    running = [snapshot.template_of(other) for other in serving if other.available]
    unchanged = rehearsalpod.proof(template) in map(rehearsalpod.proof, running)
    if unchanged and not rehearsalpod.can_go_stale(template):
        return None
    name = names.rehearsal_pod_name(successor.name)
    pod = next((pod for pod in scene.rehearsals if pod.metadata.name == name), None)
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


def tidy(scene: Scene) -> Iterator[DeleteRehearsal]:
    """The pods of rehearsals that are over."""
    running = [revision for revision in scene.revisions if not revision.phase.terminal]
    successor = running[-1] if running else scene.active
    for pod in scene.rehearsals:
        wanted = successor and _is_for(pod, successor) and scene.beside(successor)
        if not (wanted or pod.terminating or DeleteRehearsal(pod).key in scene.refusals):
            yield DeleteRehearsal(pod)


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
    """By the template's containers alone: a mesh may have added some that never end."""
    status, own = pod.status, images(snapshot.template_of(successor))
    proven = {container.name for container in status.container_statuses if _was_set_up(container)}
    if own.keys() <= proven:
        return None
    if pod.finished:
        return Skipped(
            f"its pod ended early: {diagnosis.clean(status.message or status.reason or status.phase)}"
        )
    waiting = tuple(c for c in status.container_statuses if c.name in own.keys() - proven)
    rest = msgspec.structs.replace(pod, status=msgspec.structs.replace(status, container_statuses=waiting))
    found = diagnosis.diagnose_pod(scene, rest)
    return found if isinstance(found, PodWarning) or found.text else _UNDER_WAY


def _was_set_up(container: ContainerStatus) -> bool:
    state = container.state
    if state.waiting:
        return state.waiting.reason in _COMMAND_FAILED
    return bool(state.running or (state.terminated and state.terminated.reason not in diagnosis.LOST))
