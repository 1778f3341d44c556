"""Everything that a strategy may look at."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field, replace

from apis import names, snapshot
from apis.causes import Cause
from apis.core import Phase, Pod, Revision
from strategies.steps import Answers, WriteKey


@dataclass(frozen=True)
class RefusedWrite:
    message: str
    permanent: bool
    """True for a malformed object; False where quota or a permission might yet be granted."""


def active_of(revisions: Sequence[Revision]) -> Revision | None:
    """The revision that has the pods between rollouts: the newest good one of `revisions`, oldest first.

    A rejected one takes that place only if there is no good one, or as a stand-in for one that cannot run.
    It stands in for one latest version, so after each new failure the good one is tried again.
    """
    complete = [revision for revision in reversed(revisions) if revision.phase is Phase.COMPLETE]
    for revision in complete:
        if not revision.rejected:
            return revision
        latest = revisions[-1]
        if latest.phase.terminal and revision.metadata.annotations.get(names.STANDS_IN) == latest.name:
            return revision
    return complete[0] if complete else None


def belongs(pod: Pod, revision: Revision) -> bool:
    """By its owner. A pod without one belongs to the RC that selects it, which is about to adopt it."""
    labels = pod.metadata.labels
    if labels.get(names.REVISION_LABEL) != revision.name:
        return False
    if owner := pod.metadata.controller_uid:
        return owner == revision.metadata.uid
    past = snapshot.of(revision)
    return past is None or past.spec.selector.items() <= labels.items()


@dataclass(frozen=True)
class Scene:
    now: float
    replicas: int
    """The DC's `spec.replicas` at this moment."""
    revisions: tuple[Revision, ...]
    """The DC's RCs, oldest first."""
    test: bool = False
    pods: tuple[Pod, ...] = ()
    job_pods: tuple[Pod, ...] = ()
    """Hook and deployer pods."""
    deployer_image: str = ""
    routing_problem: str = ""
    """Why a cut-over's Service does not select the revision that it should."""
    answers: Answers = field(default_factory=dict)
    refusals: Mapping[WriteKey, RefusedWrite] = field(default_factory=dict)
    """Writes that the server has refused in this reconcile."""
    routing_cause: Cause = Cause.SERVICE
    rehearsals: tuple[Pod, ...] = ()
    probation_seconds: int = 0
    """This and `rehearse` apply where a policy does not set them."""
    rehearse: bool = False
    just_ready: Container[str] = ()
    """The UIDs of RCs whose pods in `pods` are newer than their status. See `strategies.counting`."""

    @property
    def active(self) -> Revision | None:
        return active_of(self.revisions)

    @property
    def resting_replicas(self) -> int:
        """The size between rollouts."""
        return 0 if self.test else self.replicas

    def pods_of(self, revision: Revision) -> list[Pod]:
        return [pod for pod in self.pods if belongs(pod, revision)]

    def beside(self, revision: Revision) -> list[Revision]:
        """The other RCs that ask for pods."""
        return [other for other in self.revisions if other.spec.replicas and other.name != revision.name]

    def job_pods_of(self, revision: Revision) -> list[Pod]:
        return [p for p in self.job_pods if p.metadata.labels.get(names.DEPLOYER_POD_FOR) == revision.name]

    def job_pod(self, name: str) -> Pod | None:
        return next((pod for pod in self.job_pods if pod.metadata.name == name), None)

    def with_revision(self, revision: Revision) -> "Scene":
        rest = [other for other in self.revisions if other.name != revision.name]
        return replace(self, revisions=tuple(sorted([*rest, revision], key=lambda r: r.version)))


# Released name.
Refusal = RefusedWrite
