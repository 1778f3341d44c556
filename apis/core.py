"""Slim views of pods, ReplicationControllers and Services."""

from enum import StrEnum

from apis import names, records
from apis.meta import Condition, Object, View


class Phase(StrEnum):
    NEW = "New"
    PENDING = "Pending"
    RUNNING = "Running"
    COMPLETE = "Complete"
    FAILED = "Failed"

    @property
    def terminal(self) -> bool:
        return self is Phase.COMPLETE or self is Phase.FAILED


_PHASES = {phase.value: phase for phase in Phase}


class _Course(View, frozen=True):
    """The part of the progress annotation that tells how far a rollout came."""

    started_at: float = 0
    finished_at: float = 0
    failure: str = ""


class RevisionSpec(View, frozen=True):
    replicas: int = 0


class RevisionStatus(View, frozen=True):
    replicas: int = 0
    ready_replicas: int = 0
    available_replicas: int = 0
    observed_generation: int = 0
    conditions: tuple[Condition, ...] = ()


class Revision(Object, frozen=True):
    """A ReplicationController: one version of a DC. Its template is read from the snapshot instead."""

    spec: RevisionSpec = RevisionSpec()
    status: RevisionStatus = RevisionStatus()

    @property
    def name(self) -> str:
        return self.metadata.name

    @property
    def version(self) -> int:
        """If the annotation of an RC that has a snapshot is damaged, its name still tells."""
        meta = self.metadata
        version = _number(meta.annotations.get(names.VERSION, ""))
        if version < 0 and names.SNAPSHOT in meta.annotations:
            return _number(meta.name.removeprefix(f"{meta.labels.get(names.CONFIG_NAME)}-"))
        return version

    @property
    def phase(self) -> Phase:
        return _PHASES.get(self.metadata.annotations.get(names.PHASE, "")) or self._recorded_phase()

    def _recorded_phase(self) -> Phase:
        """For a phase that is missing or unknown. Taken for New, a good revision would lose its place."""
        annotations = self.metadata.annotations
        course = records.read(annotations.get(names.PROGRESS, "{}"), _Course)
        if course.finished_at:
            return Phase.FAILED if course.failure else Phase.COMPLETE
        if course.started_at:
            return Phase.RUNNING
        if names.DEPLOYER_COMPLETED_AT in annotations:
            # OpenShift rolled it out, and drops the desired size only on success.
            return Phase.FAILED if self.cancelled or names.DESIRED_REPLICAS in annotations else Phase.COMPLETE
        return Phase.NEW

    @property
    def cancelled(self) -> bool:
        return self.metadata.annotations.get(names.CANCELLED, "").lower() == "true"

    @property
    def rejected(self) -> bool:
        """Whether a rollback has left it behind."""
        return names.REJECTED_BY in self.metadata.annotations

    @property
    def good(self) -> bool:
        return self.phase is Phase.COMPLETE and not self.rejected

    @property
    def probation_seconds(self) -> int:
        """0 once its probation has been judged, and if it had none."""
        return max(0, _number(self.metadata.annotations.get(names.PROBATION, "")))

    @property
    def available(self) -> int:
        """Status lags a scale-down, so it counts only up to the requested size."""
        return min(self.status.available_replicas, self.spec.replicas)

    @property
    def settled(self) -> bool:
        """Whether the requested pods, and no others, exist."""
        return (
            self.status.replicas == self.spec.replicas
            and self.status.observed_generation >= self.metadata.generation
        )


def _number(text: str) -> int:
    return int(text) if text.isascii() and text.isdigit() and len(text) < 19 else -1


class Waiting(View, frozen=True):
    reason: str = ""
    message: str = ""


class Running(View, frozen=True):
    started_at: str | None = None


class Terminated(View, frozen=True):
    exit_code: int = 0
    reason: str = ""
    message: str = ""
    finished_at: str | None = None


class ContainerState(View, frozen=True):
    waiting: Waiting | None = None
    running: Running | None = None
    terminated: Terminated | None = None


class ContainerStatus(View, frozen=True):
    name: str = ""
    image: str = ""
    ready: bool = False
    restart_count: int = 0
    state: ContainerState = ContainerState()
    last_state: ContainerState = ContainerState()


class PodCondition(View, frozen=True):
    type: str = ""
    status: str = ""
    reason: str = ""
    message: str = ""


class PodStatus(View, frozen=True):
    phase: str = "Pending"
    reason: str = ""
    message: str = ""
    conditions: tuple[PodCondition, ...] = ()
    init_container_statuses: tuple[ContainerStatus, ...] = ()
    container_statuses: tuple[ContainerStatus, ...] = ()


class _Claim(View, frozen=True):
    claim_name: str = ""


class _Volume(View, frozen=True):
    persistent_volume_claim: _Claim | None = None


class PodSpec(View, frozen=True):
    node_name: str = ""
    restart_policy: str = ""
    volumes: tuple[_Volume, ...] = ()

    @property
    def claims(self) -> set[str]:
        return {claim.claim_name for volume in self.volumes if (claim := volume.persistent_volume_claim)}


class Pod(Object, frozen=True):
    status: PodStatus = PodStatus()
    spec: PodSpec = PodSpec()

    @property
    def finished(self) -> bool:
        return self.status.phase in ("Succeeded", "Failed")

    @property
    def terminating(self) -> bool:
        return self.metadata.deletion_timestamp is not None

    @property
    def ready(self) -> bool:
        return any(c.type == "Ready" and c.status == "True" for c in self.status.conditions)

    @property
    def restarts(self) -> int:
        status = self.status
        return sum(c.restart_count for c in status.init_container_statuses + status.container_statuses)


class ServiceSpec(View, frozen=True):
    selector: dict[str, str] = {}


class Service(Object, frozen=True):
    spec: ServiceSpec = ServiceSpec()
