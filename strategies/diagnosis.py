"""Says why pods are not available, grouped and bounded: "3 of 4 pods: CrashLoopBackOff, exit code 1"."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from apis.causes import Cause, first_known
from apis.core import ContainerStatus, Pod, Revision, Terminated
from apis.deploymentconfig import containers
from apis.meta import Json, find_condition, parse_time
from strategies.actions import PodWarning
from strategies.scene import Scene

MAX_GROUPS = 3
MAX_DETAIL_CHARS = 240
# How long a pod may be starting, or running unready past its probe's delay, before that is worth a word.
PATIENCE_SECONDS = 5
# Pulls and init containers often take this long in a healthy rollout.
SLOW_START_SECONDS = 60
# How long a container must have run since a crash before its pod counts towards a rollout again.
RECOVERY_SECONDS = 10

# A kubelet's reasons for containers that it never saw end, as after an eviction or a restart of its node.
LOST = ("Unknown", "ContainerStatusUnknown")

_PULL_FAILURES = ("ErrImagePull", "ImagePullBackOff")
_UNUSABLE = ("InvalidImageName", "ErrImageNeverPull", "CreateContainerConfigError")
_STARTING = ("", "ContainerCreating", "PodInitializing")
# By how the kubelet's reason starts.
_WAITING_CAUSES = {
    ("ErrImage", "InvalidImageName"): Cause.IMAGE_PULL,
    ("CreateContainer", "RunContainer"): Cause.CONTAINER_SETUP,
}
_SIGNALLED = (137, 143)
_SECRETS = re.compile(
    r"(?<=://)[^\s/]{1,200}(?=@)"
    r"|(?P<name>(?:password|passwd|pwd|secret|token|api[_-]?key)\w{0,30}[\"']?\s?=\s?"
    r"|(?:password|passwd|secret|token|api[_-]?key)(?:_\w{1,30}|key)?[\"']?:\s?"
    r"|--(?:password|token) |\b(?:bearer|authorization: basic) )"
    r"(?:\"[^\"]{0,200}\"\S*|'[^']{0,200}'\S*|\S+)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Problem:
    text: str
    vague: bool = False
    """The kubelet puts the reason in an event, not in the pod's status."""
    hopeless: bool = False
    """Waiting is unlikely to help: a crash loop, or an unusable image or config."""
    slow: bool = False
    """No fault so far, unless an event says otherwise."""
    cause: Cause = field(default=Cause.OTHER, compare=False)


@dataclass(frozen=True)
class Diagnosis:
    text: str = ""
    hopeless: bool = False
    slow: bool = False
    """Every pod in `text` is merely slow to start."""
    cause: Cause = field(default=Cause.OTHER, compare=False)
    """Of the largest group that has a known one."""

    @property
    def stuck(self) -> bool:
        return bool(self.text) and not self.slow


def diagnose_revision(scene: Scene, revision: Revision, template: Json) -> Diagnosis | PodWarning:
    pods = [pod for pod in scene.pods_of(revision) if not pod.terminating]
    found = diagnose(scene, pods, template)
    failure = find_condition(revision.status.conditions, "ReplicaFailure")
    if isinstance(found, PodWarning) or not failure or failure.status != "True":
        return found
    # The message names a pod that never came to exist, and a new one each time.
    cause = clean(re.sub(r'^pods? "[^"]*" is forbidden: ', "", failure.message))
    missing = max(1, revision.spec.replicas - revision.status.replicas)
    refused = f"{missing} of {revision.spec.replicas} pods: cannot be created, {cause}"
    return Diagnosis("; ".join(filter(None, (refused, found.text))), found.hopeless, cause=Cause.REFUSED)


def diagnose(scene: Scene, pods: Sequence[Pod], template: Json) -> Diagnosis | PodWarning:
    """May first ask for the events of one pod in each group."""
    found = [(pod, problem(pod, template, scene.now)) for pod in sorted(pods, key=lambda p: p.metadata.name)]
    counts = Counter(trouble.text for _, trouble in found if trouble)
    slow = bool(counts) and all(trouble.slow for _, trouble in found if trouble)
    parts, causes = [], []
    for text, count in sorted(counts.items(), key=lambda group: (-group[1], group[0]))[:MAX_GROUPS]:
        pod, trouble = next((pod, trouble) for pod, trouble in found if trouble and trouble.text == text)
        explained = _explained(scene, pod, trouble)
        if isinstance(explained, PodWarning):
            return explained
        slow &= explained.slow
        parts.append(f"{count} of {len(pods)} pods: {explained.text}")
        causes.append(trouble.cause)
    if len(counts) > MAX_GROUPS:
        parts.append(f"and {len(counts) - MAX_GROUPS} more causes")
    hopeless = any(trouble and trouble.hopeless for _, trouble in found)
    return Diagnosis("; ".join(parts), hopeless, slow, first_known(causes))


def diagnose_pod(scene: Scene, pod: Pod) -> Diagnosis | PodWarning:
    """For a hook, deployer or rehearsal pod, which stands alone."""
    trouble = problem(pod, {}, scene.now)
    found = _explained(scene, pod, trouble) if trouble else Problem("")
    if isinstance(found, PodWarning):
        return found
    return Diagnosis(found.text, found.hopeless, found.slow, found.cause)


def _explained(scene: Scene, pod: Pod, trouble: Problem) -> Problem | PodWarning:
    if not trouble.vague:
        return trouble
    question = PodWarning(pod.metadata.name, pod.metadata.uid)
    if question not in scene.answers:
        return question
    warning = question.answer_in(scene.answers)
    return replace(trouble, text=f"{trouble.text} ({clean(warning)})", slow=False) if warning else trouble


def problem(pod: Pod, template: Json, now: float) -> Problem | None:
    status = pod.status
    if pod.ready:
        return None
    if status.phase == "Failed" and status.reason:
        return Problem(f"{status.reason}, {clean(status.message)}".rstrip(", "))
    for condition in status.conditions:
        if condition.type == "PodScheduled" and condition.status == "False":
            text = f"{condition.reason or 'Unschedulable'}, {clean(condition.message)}".rstrip(", ")
            return Problem(text, cause=Cause.UNSCHEDULABLE)
    specs = {container.get("name"): container for _, _, container in containers(template)}
    for container in status.init_container_statuses + status.container_statuses:
        init = container in status.init_container_statuses
        if trouble := _container_problem(container, specs.get(container.name, {}), now, init=init):
            where = f" in {'init ' if init else ''}container {container.name}" if len(specs) > 1 else ""
            return replace(trouble, text=trouble.text + where)
    age = now - parse_time(pod.metadata.creation_timestamp)
    if status.phase != "Pending" or age <= PATIENCE_SECONDS:
        return None
    # Sidecars come first in the list and keep running, so the last one is what the pod waits for.
    initialising = [c.name for c in status.init_container_statuses if c.state.running and not c.ready]
    if initialising:
        text, cause = f"init container {initialising[-1]} still running", Cause.INIT_CONTAINER
    elif status.container_statuses:
        text, cause = "ContainerCreating", Cause.CONTAINER_SETUP
    else:
        text, cause = "Pending", Cause.UNSCHEDULABLE
    slow = age <= SLOW_START_SECONDS
    text = text if slow else f"{text} after {SLOW_START_SECONDS}s"
    return Problem(text, vague=not initialising, slow=slow, cause=cause)


def just_crashed(pod: Pod, now: float) -> bool:
    return bool(recent_crashes(pod, now))


def recent_crashes(pod: Pod, now: float) -> list[tuple[ContainerStatus, Terminated]]:
    """An init container is meant to end, so there only a failure counts."""
    main = pod.status.container_statuses
    statuses = () if pod.terminating or pod.finished else main + pod.status.init_container_statuses
    ends = ((container, recent_exit(container, now)) for container in statuses)
    return [
        (container, ended) for container, ended in ends if ended and (ended.exit_code or container in main)
    ]


def is_overdue(pod: Pod, now: float) -> bool:
    """Past its grace period, as on a node that is down."""
    return pod.terminating and now > parse_time(pod.metadata.deletion_timestamp) + PATIENCE_SECONDS


def recent_exit(container: ContainerStatus, now: float) -> Terminated | None:
    """How it last ended, unless it has run for `RECOVERY_SECONDS` since."""
    running = container.state.running
    if running and now - parse_time(running.started_at) >= RECOVERY_SECONDS:
        return None
    return container.state.terminated or container.last_state.terminated


def _container_problem(container: ContainerStatus, spec: Json, now: float, *, init: bool) -> Problem | None:
    state = container.state
    reason = state.waiting.reason if state.waiting else ""
    if container.ready or (init and state.terminated and state.terminated.exit_code == 0):
        return None
    if reason in _PULL_FAILURES:
        # The two reasons alternate; one name keeps the pods in one group and the condition still.
        text = f"ImagePullBackOff, cannot pull {clean(spec.get('image') or container.image)}"
        return Problem(text, hopeless=reason == "ImagePullBackOff", cause=Cause.IMAGE_PULL)
    if state.waiting and reason not in (*_STARTING, "CrashLoopBackOff"):
        text = f"{reason}, {clean(state.waiting.message)}".rstrip(", ")
        cause = first_known(cause for starts, cause in _WAITING_CAUSES.items() if reason.startswith(starts))
        return Problem(text, hopeless=reason in _UNUSABLE, cause=cause)
    if ended := state.terminated or container.last_state.terminated:
        looping = container.restart_count >= 2 or (
            reason == "CrashLoopBackOff" and container.restart_count > 0
        )
        if ended.reason == "OOMKilled":
            text = f"OOMKilled, exit code {ended.exit_code}; raise the memory limit"
            return Problem(text, hopeless=looping, cause=Cause.OUT_OF_MEMORY)
        killed_by_probe = ended.exit_code in _SIGNALLED and (
            "livenessProbe" in spec or "startupProbe" in spec
        )
        text = f"CrashLoopBackOff, exit code {ended.exit_code}"
        return Problem(text, killed_by_probe, looping, cause=Cause.CRASH_LOOP)
    if reason == "CrashLoopBackOff":
        return Problem(reason, hopeless=True, cause=Cause.CRASH_LOOP)
    if state.running and not init:
        probes = [name for name in ("startup", "readiness") if f"{name}Probe" in spec]
        delay = max((spec[f"{name}Probe"].get("initialDelaySeconds", 0) for name in probes), default=0)
        if now - parse_time(state.running.started_at) > delay + PATIENCE_SECONDS:
            text = f"{' or '.join(probes)} probe failing" if probes else "not ready"
            return Problem(text, vague=True, cause=Cause.NOT_READY)
    return None


def masked(text: str) -> str:
    """With `***` for anything that looks like a credential."""
    return _SECRETS.sub(lambda match: f"{match['name'] or ''}***", text)


def clean(text: str, limit: int = MAX_DETAIL_CHARS, *, tail: bool = False) -> str:
    """One bounded line, without control characters or anything that looks like a credential."""
    line = masked(" ".join("".join(c if c.isprintable() else " " for c in text).split()))
    if len(line) <= limit:
        return line
    return f"...{line[-limit:]}" if tail else f"{line[:limit]}..."
