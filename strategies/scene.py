"""Everything that a strategy may look at."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from apis import names
from apis.causes import Cause
from apis.core import Phase, Pod, Revision
from strategies.steps import Answers, WriteKey


@dataclass(frozen=True)
class RefusedWrite:
    message: str
    permanent: bool
    """True for a malformed object; False where quota or a permission might yet be granted."""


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

    @property
    def active(self) -> Revision | None:
        """The last good revision."""
        return next((r for r in reversed(self.revisions) if r.phase is Phase.COMPLETE), None)

    @property
    def resting_replicas(self) -> int:
        """The size between rollouts."""
        return 0 if self.test else self.replicas

    def pods_of(self, revision: Revision) -> list[Pod]:
        return [pod for pod in self.pods if pod.metadata.labels.get(names.REVISION_LABEL) == revision.name]

    def job_pods_of(self, revision: Revision) -> list[Pod]:
        return [p for p in self.job_pods if p.metadata.labels.get(names.DEPLOYER_POD_FOR) == revision.name]

    def job_pod(self, name: str) -> Pod | None:
        return next((pod for pod in self.job_pods if pod.metadata.name == name), None)

    def with_revision(self, revision: Revision) -> "Scene":
        rest = [other for other in self.revisions if other.name != revision.name]
        return replace(self, revisions=tuple(sorted([*rest, revision], key=lambda r: r.version)))


# Released name.
Refusal = RefusedWrite
