"""The facts that `status` and `history` show. These structs are also their JSON."""

import math

import msgspec

from apis import names, snapshot, validation
from apis.causes import Cause
from apis.core import Phase, Pod, Revision
from apis.deploymentconfig import containers
from apis.meta import Json, format_time, parse_time
from apis.releaseholds import HoldReason, ReleaseHold
from controller.summary import holds
from controller.summary.guarded import GateReport, gate_of
from controller.summary.observation import Observation
from controller.summary.routes import RouteReport, of_route
from controller.summary.standing import State, policy_problem
from controller.summary.verdict import judge
from controller.summary.versions import ImageVersion
from strategies import diagnosis, probation
from strategies.progress import Progress
from strategies.scene import Scene, belongs
from triggers import eligibility, gathering, lookup, requests


class _Facts(msgspec.Struct, frozen=True, rename="camel", kw_only=True):
    """Every key is always present, so that scripts need no defaults."""


class ConfigChangeReport(_Facts, frozen=True):
    kind: str
    name: str
    keys: list[str]


class _Extras(_Facts, frozen=True, kw_only=True):
    rejected: bool = False
    """Whether a rollback has left it behind."""
    probation: str = ""
    """Running, Passed or Failed, if it has had one."""
    image_versions: dict[str, ImageVersion] = {}
    """By container, for the images whose labels have been read and tell."""
    chosen_tags: dict[str, str] = {}
    """By container, the registry's tag that a tag rule picked."""
    config_changes: list[ConfigChangeReport] = []
    """The tracked ConfigMaps and Secrets that differ from the revision before."""


class ProbationReport(_Facts, frozen=True):
    revision: int
    seconds: int
    seconds_left: int
    until: str
    fallback: int | None
    """The revision that returns if it fails."""


class RevisionReport(_Extras, frozen=True):
    revision: int
    name: str
    outcome: str
    """The RC's phase, or Cancelled or Superseded."""
    cause: str
    images: dict[str, str]
    replicas: int
    available: int
    created_at: str | None
    duration_seconds: float | None
    failure: str


class PodReport(_Facts, frozen=True):
    name: str
    revision: str
    status: str
    restarts: int
    created_at: str | None


class TriggerReport(_Facts, frozen=True):
    tag: str
    automatic: bool
    image: str
    """The image last taken from the tag."""
    rejected: str
    """The image that a rollback turned down, while that hold lasts."""


class HoldReport(_Facts, frozen=True):
    reason: HoldReason
    rule: str
    message: str
    until: str | None
    allow_manual: bool
    waiting: bool
    """Whether something would roll out now without it."""
    tag: str
    """Where `image` waits. Without one, no rollout may start."""
    image: str
    chosen_tag: str
    instead: str
    """An earlier image of the tag, which may go in."""


class Report(_Facts, frozen=True):
    namespace: str
    name: str
    state: State
    message: str
    latest_revision: int
    active_revision: int | None
    """The one that has the pods between rollouts: as a rule, the newest good one."""
    paused: bool
    replicas: int
    available: int
    triggers: list[TriggerReport]
    revisions: list[RevisionReport]
    """The latest, the active one and any with pods, oldest first."""
    pods: list[PodReport] | None
    gate: GateReport | None = None
    stuck: bool = False
    cause: Cause | None = None
    warnings: list[str] = []
    probation: ProbationReport | None = None
    routes: list[RouteReport] | None = None
    holds: list[HoldReport] = []
    config_current: bool = True


def of(seen: Observation, now: float, version: int = 0) -> Report:
    verdict = judge(seen, version)
    scene = Scene(now, 0, seen.revisions, pods=seen.pods or ())
    active = scene.active
    shown = [
        revision
        for revision in seen.revisions
        if revision.spec.replicas or revision is active or revision.version in (seen.version, version)
    ]
    replicas = seen.raw_spec.get("replicas")
    return Report(
        namespace=seen.stored.metadata.namespace,
        name=seen.name,
        state=verdict.state,
        message=verdict.message,
        latest_revision=seen.version,
        active_revision=active.version if active else None,
        paused=seen.paused,
        replicas=replicas if isinstance(replicas, int) else seen.config.spec.replicas,
        available=sum(revision.available for revision in seen.revisions),
        triggers=_triggers(seen),
        revisions=[of_revision(revision) for revision in shown],
        pods=None if seen.pods is None else [_pod(seen, pod, now) for pod in seen.pods],
        gate=gate_of(seen.latest, now),
        stuck=verdict.stuck,
        cause=verdict.cause,
        warnings=_warnings(seen, verdict.message),
        probation=_probation(scene),
        routes=None if seen.routes is None else [of_route(route) for route in seen.routes],
        holds=[_hold(seen, hold) for hold in seen.stored.status.release_holds],
        config_current=not holds.stale_config(seen.stored.status),
    )


def _hold(seen: Observation, hold: ReleaseHold) -> HoldReport:
    items = (
        item
        for tag, head in seen.heads.items()
        if str(tag) == hold.tag
        for item in eligibility.history(tag, head)
        if item.docker_image_reference.strip() == hold.image
    )
    return HoldReport(
        reason=hold.reason,
        rule=hold.rule,
        message=hold.message,
        until=hold.until,
        allow_manual=hold.allow_manual,
        waiting=hold in holds.waiting(seen.stored.status),
        tag=hold.tag.removeprefix(f"{seen.stored.metadata.namespace}/"),
        image=hold.image,
        chosen_tag=next((item.chosen_tag for item in items), ""),
        instead=hold.instead,
    )


def _warnings(seen: Observation, said: str) -> list[str]:
    warnings = [str(warning)] if (warning := validation.name_warning(seen.name)) else []
    if (problem := policy_problem(seen.stored.status)) and problem not in said:
        warnings.append(f"only a rollback can start, because of {problem}")
    if stale := holds.stale_config(seen.stored.status):
        warnings.append(stale)
    if missing := gathering.not_imported(seen.config, seen.heads):
        warnings.append(missing)
    if seen.streams and seen.latest and (running := snapshot.of(seen.latest)):
        warnings += [
            f"{seen.latest.name} pulls {tag.name} from a public registry, not from the ImageStream; "
            f"run `{seen.command('rollout')}`"
            for tag in lookup.bypassed(seen.config, seen.streams, running)
        ]
    if seen.latest and seen.latest.phase is Phase.FAILED:
        # The condition goes on to say what holds the way back up.
        ending = "was cancelled" if seen.latest.cancelled else Progress.of(seen.latest).failure
        if held_up := seen.progressing.message.partition(f"{ending}; ")[2]:
            warnings.append(held_up)
    return warnings


def _probation(scene: Scene) -> ProbationReport | None:
    active, fallback = scene.active, probation.fallback(scene)
    if not (active and active.probation_seconds and active.spec.replicas):
        return None
    until = probation.ends_at(scene, active)
    return ProbationReport(
        revision=active.version,
        seconds=active.probation_seconds,
        seconds_left=max(0, math.ceil(until - scene.now)),
        until=format_time(until),
        fallback=fallback.version if fallback else None,
    )


def of_revision(revision: Revision) -> RevisionReport:
    past, progress = snapshot.of(revision), Progress.of(revision)
    reason = revision.metadata.annotations.get(names.STATUS_REASON, "")
    outcome = revision.phase.value
    if revision.phase is Phase.FAILED and revision.cancelled:
        outcome = "Superseded" if reason == names.SUPERSEDED else "Cancelled"
    # Cancel and retry overwrite the reason on the RC. The snapshot keeps the first one.
    cause = past.status.details.message if past and past.status.details else reason
    timed = revision.phase.terminal and 0 < progress.started_at <= progress.finished_at
    listed = sorted(containers(past.spec.template), key=lambda c: c[0] != "containers") if past else []
    return RevisionReport(
        revision=revision.version,
        name=revision.name,
        outcome=outcome,
        cause=cause,
        images={c.get("name", ""): c.get("image") or "" for _, _, c in listed},
        replicas=revision.spec.replicas,
        available=revision.available,
        created_at=revision.metadata.creation_timestamp,
        duration_seconds=round(progress.finished_at - progress.started_at, 1) if timed else None,
        failure=progress.failure if outcome == Phase.FAILED else "",
        rejected=revision.rejected,
        probation="Running"
        if revision.probation_seconds and revision.spec.replicas
        else progress.probation or "",
        chosen_tags=dict(past.chosen_tags) if past else {},
        config_changes=[
            ConfigChangeReport(kind=entry.kind, name=entry.name, keys=list(entry.changed))
            for entry in (past.tracked_config if past else ())
            if entry.changed
        ],
    )


def age_seconds(created_at: str | None, now: float) -> float | None:
    created = parse_time(created_at)
    return max(0.0, now - created) if created else None


def _triggers(seen: Observation) -> list[TriggerReport]:
    rejected = requests.rejected_images(seen.stored.metadata)
    taken = {(entry.namespace, entry.name): entry.image for entry in seen.stored.status.last_triggered_images}
    return [
        TriggerReport(
            tag=tag.name if tag.namespace == seen.stored.metadata.namespace else str(tag),
            automatic=trigger.automatic,
            image=taken.get((tag.namespace, tag.name), ""),
            rejected=rejected.get(str(tag), ""),
        )
        for tag, trigger in zip(seen.tags, seen.config.spec.image_triggers, strict=True)
    ]


def _pod(seen: Observation, pod: Pod, now: float) -> PodReport:
    labels = pod.metadata.labels
    serves = labels.get(names.DEPLOYER_POD_FOR) or labels.get(names.REHEARSAL_FOR)
    owner = (
        None if serves else next((revision for revision in seen.revisions if belongs(pod, revision)), None)
    )
    status = _pod_status(pod, snapshot.template_of(owner) if owner else {}, now)
    statuses = pod.status.init_container_statuses + pod.status.container_statuses
    return PodReport(
        name=pod.metadata.name,
        revision=serves or labels.get(names.REVISION_LABEL, ""),
        status=status if serves or owner or pod.terminating else f"{status} (set aside)",
        restarts=sum(container.restart_count for container in statuses),
        created_at=pod.metadata.creation_timestamp,
    )


def _pod_status(pod: Pod, template: Json, now: float) -> str:
    if pod.terminating:
        return "Terminating"
    if pod.finished:
        ends = (status.state.terminated for status in pod.status.container_statuses)
        code = next((f"exit code {end.exit_code}" for end in ends if end and end.exit_code), "")
        return ", ".join(filter(None, (pod.status.phase, pod.status.reason, code)))
    if names.DEPLOYER_POD_FOR in pod.metadata.labels and pod.status.phase == "Running":
        return "Running"
    trouble = diagnosis.problem(pod, template, now)
    return trouble.text if trouble else "Ready" if pod.ready else "Starting"
