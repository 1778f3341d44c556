"""Replays a namespace's history and finds the controller's writes that broke a rollout invariant. Pure.

The controller acts on caches, so a write is blamed only if it is wrong under every state that the
controller may still have believed. The DC's status is the evidence of what it has seen.
"""

import datetime
import re
from dataclasses import dataclass, field

from apis import names
from tests.e2e.harness import limits, reading

_HOOK_POD = re.compile(r"(.+)-hook-(?:pre|mid|post)")
_ROLLING_OUT = ("Pending", "Running")
_CANNOT_START = {"ErrImagePull", "ImagePullBackOff", "InvalidImageName", "CreateContainerConfigError"}


@dataclass(frozen=True)
class Change:
    kind: str  # dc, rc or pod
    obj: dict
    version: int
    deleted: bool = False
    seen_at: float = 0.0


@dataclass(frozen=True)
class History:
    changes: list[Change]
    # Ranges of resourceVersions in which a watch missed changes, so that nothing there can be judged.
    gaps: list[range] = field(default_factory=list)


@dataclass(frozen=True)
class Violation:
    rule: str  # One of those in docs/testing.md.
    message: str
    version: int

    def __str__(self):
        return f"{self.rule}: {self.message} (resourceVersion {self.version})"


@dataclass
class _Config:
    # The specs that the controller may be acting on: the one it last observed, and all later ones.
    specs: dict[int, dict] = field(default_factory=dict)
    reported_available: int = 0
    highest_version: int = -1
    # Set once a Recreate rollout has started pods: from then on no other revision may gain one.
    exclusive: bool = False
    reported_stuck: bool = False
    # A write with which Recreate stopped the last serving pod, though no rehearsal had passed.
    gamble: str = ""


@dataclass
class _Revision:
    rc: dict
    # The size that the controller last set, then those that others have set since.
    sizes: list[int] = field(default_factory=lambda: [0])
    # The most pods available at once, less those that the controller is known to have missed.
    peak_available: int = 0
    pods: dict[str, dict] = field(default_factory=dict)
    hooks_run: set[str] = field(default_factory=set)
    rehearsed: bool = False
    has_failed_to_run: bool = False

    @property
    def name(self):
        return self.rc["metadata"]["name"]

    @property
    def believed_available(self):
        return min(self.peak_available, max(self.sizes))

    @property
    def flapping(self):
        """A failed revision's crashed pods: with no probe, they are Ready for a moment after each restart."""
        statuses = (pod.get("status", {}).get("containerStatuses", ()) for pod in self.pods.values())
        restarted = sum(any(status.get("restartCount") for status in each) for each in statuses)
        return restarted if reading.phase(self.rc) == "Failed" else 0

    def available(self, now):
        wait_seconds = self.rc["spec"].get("minReadySeconds", 0)
        ready = [pod for pod in self.pods.values() if reading.is_ready(pod)]
        if wait_seconds:
            ready = [pod for pod in ready if _ready_since(pod) + wait_seconds <= now + 1]
        return min(len(ready), max(self.sizes))


def check(history):
    replay = _Replay(history.gaps)
    for change in history.changes:
        replay.apply(change)
    return replay.violations


class _Replay:
    def __init__(self, gaps):
        self.violations = []
        self._gaps = gaps
        self._configs = {}
        self._revisions = {}
        self._pod_owners = {}
        self._change = None

    def apply(self, change):
        self._change = change
        {"dc": self._config_changed, "rc": self._revision_changed, "pod": self._pod_changed}[change.kind](
            change.obj
        )

    def _blame(self, rule, message):
        if not any(self._change.version in gap for gap in self._gaps):
            self.violations.append(Violation(rule, message, self._change.version))

    def _family(self, config_uid):
        return [r for r in self._revisions.values() if config_uid and _owner(r.rc) == config_uid]

    def _note_peak(self, revision):
        revision.peak_available = max(revision.peak_available, revision.available(self._change.seen_at))

    def _config_changed(self, dc):
        uid, status = dc["metadata"]["uid"], dc.get("status", {})
        if self._change.deleted or dc["metadata"].get("deletionTimestamp"):
            self._configs.pop(uid, None)
            return
        config = self._configs.setdefault(uid, _Config())
        generation = dc["metadata"]["generation"]
        config.specs[generation] = dc.get("spec", {})
        observed = min(generation, status.get("observedGeneration", 0))
        config.specs = {number: spec for number, spec in config.specs.items() if number >= observed}

        family, reported = self._family(uid), status.get("availableReplicas", 0)
        actual = [revision.available(self._change.seen_at) for revision in family]
        # It reported the peak before and the drop now, so it has seen those pods fail.
        if reported <= sum(actual) < sum(r.believed_available for r in family) <= config.reported_available:
            for revision, available in zip(family, actual, strict=True):
                revision.peak_available = available
        config.reported_available = reported
        config.reported_stuck = status.get("rollout", {}).get("stuck", False)

    def _revision_changed(self, rc):
        uid = rc["metadata"]["uid"]
        if self._change.deleted or rc["metadata"].get("deletionTimestamp"):
            self._revisions.pop(uid, None)
            return
        is_new = uid not in self._revisions
        revision = self._revisions.setdefault(uid, _Revision(rc))
        before = {"metadata": {}, "spec": {"replicas": 0}} if is_new else revision.rc
        revision.rc = rc
        family = self._family(_owner(rc))
        config = self._configs.get(_owner(rc), _Config())
        if reading.version(rc) > config.highest_version:
            config.highest_version, config.exclusive = reading.version(rc), False

        if is_new and _is_ours(rc, "spec", "template"):
            self._check_images("rc", rc)
        if reading.phase(before) == "Failed" != reading.phase(rc):
            revision.hooks_run.clear()
        rolling_out = [r.name for r in family if reading.phase(r.rc) in _ROLLING_OUT]
        started = reading.phase(rc) in _ROLLING_OUT and reading.phase(before) not in _ROLLING_OUT
        if started and len(rolling_out) > 1 and _is_ours(rc, "metadata", "annotations", names.PHASE):
            self._blame("one-rollout", f"{' and '.join(rolling_out)} are rolling out at once")

        size = rc["spec"]["replicas"]
        if size == before["spec"]["replicas"]:
            return
        for member in family:
            self._note_peak(member)
        if not _is_ours(rc, "spec", "replicas"):
            revision.sizes.append(size)
            config.exclusive = False
            return
        had_available = min(
            revision.available(self._change.seen_at), before.get("status", {}).get("availableReplicas", 0)
        )
        revision.sizes = [size]
        revision.peak_available = min(revision.peak_available, size)
        self._check_scaling(config, family, revision, before["spec"]["replicas"], had_available)

    def _check_scaling(self, config, family, revision, old_size, had_available):
        latest = next((r.rc for r in family if reading.version(r.rc) == config.highest_version), None)
        self._check_rejected(family, revision, old_size)
        allowed = latest and limits.of_rollout(latest, [r.rc for r in family], list(config.specs.values()))
        if not allowed:
            return
        size = revision.rc["spec"]["replicas"]
        write = f"scaling {revision.name} from {old_size} to {size}"
        if size < old_size:
            left = sum(member.believed_available for member in family)
            # Pods that it has not yet reported as available may still have looked unavailable to it.
            if size < had_available - revision.flapping and left < min(
                allowed.floor, config.reported_available
            ):
                self._blame("floor", f"{write} leaves {left} available; the floor is {allowed.floor}")
            if had_available and not left and config.reported_available and not allowed.may_be_empty:
                self._check_outage(config, family, allowed, write)
            return
        total = sum(min(member.sizes) for member in family)
        if total > allowed.ceiling:
            self._blame("ceiling", f"{write} requests {total} in all; the ceiling is {allowed.ceiling}")
        if allowed.exclusive and old_size == 0 and all(len(member.sizes) == 1 for member in family):
            others = [r.name for r in family if r is not revision and (r.pods or r.sizes[0])]
            config.exclusive = not others
            if others:
                self._blame("overlap", f"{write} while {', '.join(others)} still has pods")

    def _check_rejected(self, family, revision, old_size):
        good = [r for r in family if reading.phase(r.rc) == "Complete" and not _is_rejected(r.rc)]
        newest = max(good, key=lambda r: reading.version(r.rc), default=None)
        grows = revision.rc["spec"]["replicas"] > old_size
        if grows and _is_rejected(revision.rc) and newest and not newest.has_failed_to_run:
            self._blame("rejected", f"{revision.name} grows, though it is rejected and {newest.name} is good")

    def _check_outage(self, config, family, allowed, write):
        if allowed.exclusive:
            config.gamble = "" if any(member.rehearsed for member in family) else write
        elif config.reported_stuck and any(map(_is_failing, (p for r in family for p in r.pods.values()))):
            self._blame("outage", f"{write} takes the last pod, for pods that were reported as failing")

    def _note_start(self, pod):
        """Of an application pod or a rehearsal."""
        owners = pod["metadata"].get("ownerReferences", [])
        if not (revision := self._revisions.get(owners[0]["uid"] if owners else None)):
            return
        revision.has_failed_to_run |= _is_failing(pod)
        config = self._configs.get(_owner(revision.rc), _Config())
        if names.REHEARSAL_FOR in pod["metadata"].get("labels", {}):
            revision.rehearsed = not self._change.deleted and pod.get("status", {}).get("phase") == "Failed"
        elif config.gamble and _owner(pod) and revision.sizes[0] and _waiting_reasons(pod) & _CANNOT_START:
            self._blame("outage", f"{config.gamble} took the last pod, and {revision.name} cannot start")
            config.gamble = ""
        elif _owner(pod) and revision.sizes[0] and pod.get("status", {}).get("phase") == "Running":
            config.gamble = ""

    def _pod_changed(self, pod):
        self._note_start(pod)
        uid, name = pod["metadata"]["uid"], pod["metadata"]["name"]
        is_new = uid not in self._pod_owners
        if previous_owner := self._revisions.get(self._pod_owners.get(uid)):
            self._note_peak(previous_owner)
            previous_owner.pods.pop(uid, None)
        is_application = names.DEPLOYER_POD_FOR not in pod["metadata"].get("labels", {})
        self._pod_owners[uid] = _owner(pod) if is_application else None
        if is_new:
            self._check_images("pod", pod)
            self._check_hook(pod)
        revision = self._revisions.get(self._pod_owners[uid])
        if (
            not revision
            or self._change.deleted
            or pod.get("status", {}).get("phase") in ("Succeeded", "Failed")
        ):
            return
        revision.pods[uid] = pod
        if is_new and self._configs.get(_owner(revision.rc), _Config()).exclusive:
            for other in self._family(_owner(revision.rc)):
                if other is not revision and other.pods:
                    self._blame("overlap", f"pod {name} was created while {other.name} still has pods")

    def _check_images(self, kind, obj):
        for container in reading.containers_of(obj):
            if not container.get("image", "").strip():
                self._blame(
                    "blank-image", f"{kind}/{obj['metadata']['name']} has no image in {container['name']}"
                )

    def _check_hook(self, pod):
        name = pod["metadata"]["name"]
        if (match := _HOOK_POD.fullmatch(name)) and _is_ours(pod, "spec", "containers"):
            for revision in self._revisions.values():
                if revision.name == match[1]:
                    if name in revision.hooks_run:
                        self._blame("hook-once", f"{name} was created again without a retry")
                    revision.hooks_run.add(name)


def _is_rejected(rc):
    return reading.annotation(rc, names.REJECTED_BY) is not None


def _waiting_reasons(pod):
    statuses = pod.get("status", {}).get("containerStatuses", [])
    return {status["state"].get("waiting", {}).get("reason") for status in statuses}


def _is_failing(pod):
    return bool(_waiting_reasons(pod) & {*_CANNOT_START, "CrashLoopBackOff"})


def _owner(obj):
    owners = obj["metadata"].get("ownerReferences", [])
    return next((owner["uid"] for owner in owners if owner.get("controller")), None)


def _is_ours(obj, *path):
    """Whether the controller was the last to change that field."""
    for entry in obj["metadata"].get("managedFields", []):
        fields = entry.get("fieldsV1")
        for key in path:
            fields = None if fields is None else fields.get(f"f:{key}")
        if fields is not None and entry["manager"] == names.FIELD_MANAGER:
            return True
    return False


def _ready_since(pod):
    return datetime.datetime.fromisoformat(reading.condition(pod, "Ready")["lastTransitionTime"]).timestamp()
