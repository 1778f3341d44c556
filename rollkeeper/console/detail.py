"""The parts of an app's page, worked out from what was last read of it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from apis import names, policy, releaserule, snapshot
from apis.core import Phase, Pod, Revision
from apis.deploymentconfig import Hook, Strategy
from apis.releaserule import StoredRule
from controller.summary import report
from controller.summary.observation import Observation
from controller.summary.report import HoldReport, PodReport, Report, RevisionReport
from rollkeeper.console import apps, shown, streams
from rollkeeper.console.shown import ShownImage
from strategies import diagnosis, gates
from strategies.progress import HookState, Progress
from triggers import closures, eligibility, shortnames
from triggers.hosts import Hosts
from triggers.tags import Head, TagRef

# Enough to pass many windows that overlap, and so change nothing.
MAX_WINDOW_EDGES = 50
_POD_ORDER = ("failing", "starting", "stopping", "ready")


@dataclass(frozen=True)
class PodLane:
    """A revision that has or wants pods."""

    revision: RevisionReport
    role: str
    images: tuple[ShownImage, ...]
    pods: list[tuple[str, PodReport]]
    """Each with one of `_POD_ORDER`, and in that order."""


@dataclass(frozen=True)
class HookRun:
    point: str
    does: str
    failure_policy: str = ""
    state: str = ""
    message: str = ""
    pod: str = ""
    """The name of the pod that it has, or had."""


@dataclass(frozen=True)
class Supply:
    """The way from one tag to a revision."""

    tag: TagRef
    containers: tuple[str, ...]
    mode: str
    source: str = ""
    image: ShownImage | None = None
    since: float = 0
    revision: RevisionReport | None = None
    """The newest that has the tag's image."""
    remark: str = ""
    """Why there is no image, or why it is not rolling out."""
    fault: str = ""


@dataclass(frozen=True)
class TimelineEntry:
    revision: RevisionReport
    images: tuple[ShownImage, ...]
    seconds: float | None
    """So far, for one that is running."""
    share: float
    """Of the longest, from 0 to 1."""


def lanes(seen: Observation, facts: Report, *, in_trouble: bool) -> list[PodLane]:
    """The newest first."""
    pods = [
        (_pod_kind(pod, told, in_trouble), told)
        for pod, told in zip(seen.pods or (), facts.pods or (), strict=True)
        if names.DEPLOYER_POD_FOR not in pod.metadata.labels
    ]
    pods.sort(key=lambda each: (_POD_ORDER.index(each[0]), each[1].name))
    wanted = {each.name for each in facts.revisions} | {told.revision for _, told in pods}
    return [
        PodLane(
            report.of_revision(revision),
            _role(revision, apps.serving_of(seen)),
            shown.of_revision(revision),
            [each for each in pods if each[1].revision == revision.name],
        )
        for revision in reversed(seen.revisions)
        if revision.name in wanted
    ]


def _pod_kind(pod: Pod, told: PodReport, in_trouble: bool) -> str:
    if pod.terminating:
        return "stopping"
    if pod.ready:
        return "ready"
    # A probe that has not passed yet is no fault until the controller calls it one.
    return "failing" if told.restarts or (in_trouble and told.status != "Starting") else "starting"


def _role(revision: Revision, serving: Revision | None) -> str:
    if revision is serving:
        return "serving"
    if not revision.phase.terminal:
        return "new"
    return "old" if revision.phase is Phase.COMPLETE else ""


def steps(revision: Revision | None) -> list[tuple[gates.Gate, str]]:
    """The gates of a rollout that has not completed, each as `passed`, `current`, `stopped` or `ahead`."""
    fixed = policy.of(revision) if revision and revision.phase is not Phase.COMPLETE else None
    if not (revision and isinstance(fixed, policy.Policy)):
        return []
    at, here = Progress.of(revision).gate, "stopped" if revision.phase.terminal else "current"
    return [
        (gate, "passed" if index < at else here if index == at else "ahead")
        for index, gate in enumerate(gates.of(fixed))
    ]


def planned_hooks(strategy: Strategy) -> list[HookRun]:
    params = strategy.params
    hooks = {
        "pre": params.pre,
        "mid": params.mid if strategy.type == "Recreate" else None,
        "post": params.post,
    }
    planned = [HookRun(point, _does(hook), hook.failure_policy) for point, hook in hooks.items() if hook]
    if custom := strategy.custom_params:
        command = diagnosis.masked(" ".join(custom.command)) or custom.image or "the default deployer"
        planned.insert(0, HookRun(names.DEPLOYER_POINT, command))
    return planned


def _does(hook: Hook) -> str:
    if hook.exec_new_pod:
        return diagnosis.masked(" ".join(hook.exec_new_pod.command))
    return "; ".join(f"tag {each.container_name}'s image as {each.to.name}" for each in hook.tag_images)


def hooks(revision: Revision | None) -> list[HookRun]:
    if not (revision and (past := snapshot.of(revision))):
        return []
    records, runs = Progress.of(revision).hooks, []
    for hook in planned_hooks(past.spec.strategy):
        record, pod = records.get(hook.point), names.job_pod_name(revision.name, hook.point)
        if record is None:
            state = "Not run" if revision.phase.terminal else "Not started"
            # A deployer pod runs the hooks itself, and keeps no record of them.
            state = "By the deployer" if past.spec.strategy.custom_params and hook.failure_policy else state
            runs.append(replace(hook, state=state))
        else:
            is_cut_short = record.state is HookState.RUNNING and revision.phase.terminal
            state = "Stopped" if is_cut_short else record.state.value
            runs.append(replace(hook, state=state, message=record.message, pod=pod if record.created else ""))
    return runs


def supplies(seen: Observation, facts: Report) -> list[Supply]:
    found = []
    for tag, trigger, told in zip(seen.tags, seen.config.spec.image_triggers, facts.triggers, strict=True):
        mode = "automatic" if trigger.automatic else "manual"
        hold = next((hold for hold in facts.holds if hold.tag == told.tag), None)
        found.append(
            _supply(seen, tag, trigger.container_names, mode, seen.heads.get(tag), hold, told.rejected)
        )
    for container, tag in shortnames.of_config(seen.config).items():
        if stream := (seen.streams or {}).get(tag.stream):
            found.append(_supply(seen, tag, (container,), "short name", streams.head_of(tag, stream)))
    return found


def _supply(
    seen: Observation,
    tag: TagRef,
    containers: tuple[str, ...],
    mode: str,
    head: Head | None,
    hold: HoldReport | None = None,
    rejected: str = "",
) -> Supply:
    if head is None:
        return Supply(tag, containers, mode, remark="You may not read this stream.")
    if not head.image:
        return Supply(tag, containers, mode, remark=head.why_not)
    hosts = Hosts()
    revision = next(
        (
            revision
            for revision in reversed(seen.revisions)
            for image in shown.of_revision(revision)
            if image.container in containers and hosts.same_image(image.reference, head.image)
        ),
        None,
    )
    if hold:
        remark = f"Held: {hold.message}"
    elif rejected and hosts.same_image(rejected, head.image):
        remark = "This image was rolled back. The next one at the tag rolls out."
    elif revision is None and seen.paused:
        remark = "It waits until the app is resumed."
    elif revision is None and mode != "automatic":
        remark = "It waits for the next rollout."
    else:
        remark = ""
    chosen_tag = next((item.chosen_tag for item in eligibility.history(tag, head)), "")
    return Supply(
        tag,
        containers,
        mode,
        streams.source_of(head.stream, tag.tag) if head.stream else "",
        shown.of_tag(tag, head.image, chosen_tag),
        head.moved_at,
        report.of_revision(revision) if revision else None,
        remark,
        head.import_failure,
    )


def timeline(revisions: Sequence[Revision], now: float) -> list[TimelineEntry]:
    """The newest first."""
    timed = []
    for revision in reversed(revisions):
        told, started_at = report.of_revision(revision), Progress.of(revision).started_at
        is_running = started_at and not revision.phase.terminal
        seconds = math.floor(max(0, now - started_at)) if is_running else told.duration_seconds
        timed.append((told, shown.of_revision(revision), seconds))
    longest = max((seconds or 0 for _, _, seconds in timed), default=0) or 1
    return [TimelineEntry(told, images, seconds, (seconds or 0) / longest) for told, images, seconds in timed]


def next_closure(
    stored: Sequence[StoredRule], labels: Mapping[str, str], now: float
) -> tuple[float, str] | None:
    """When these rules, which are open now, next stop rollouts, and what they will say."""
    read = (releaserule.read(each, each.metadata.namespace) for each in stored)
    rules = tuple(rule for rule in read if rule.namespace_selector is None and rule.selects(labels))
    at = now
    for _ in range(MAX_WINDOW_EDGES):
        hold, changes_at = closures.closure(rules, at)
        if hold:
            return (at, hold.message) if at > now else None
        if (at := changes_at) == math.inf:
            break
    return None
