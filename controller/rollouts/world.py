"""The input of `plan`, and the writes and questions that it adds to those of the strategies."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from apis.core import Pod, Revision, Service
from apis.deploymentconfig import ConfigStatus, StoredConfig
from apis.meta import Json
from apis.policy import PolicyStatus, StoredPolicy
from strategies.actions import Question, Write
from strategies.scene import Refusal
from triggers.hosts import Hosts
from triggers.tags import Head, TagRef


@dataclass(frozen=True)
class World:
    """One DC and what belongs to it, as the caches have it."""

    now: float
    stored: StoredConfig | None
    revisions: tuple[Revision, ...] = ()
    """RCs that the DC owns, that carry its label, or that hold the name of its latest version."""
    pods: tuple[Pod, ...] = ()
    job_pods: tuple[Pod, ...] = ()
    heads: Mapping[TagRef, Head] = field(default_factory=dict)
    policy: StoredPolicy | None = None
    services: Mapping[str, Service] = field(default_factory=dict)
    rival_claims: Mapping[str, str] = field(default_factory=dict)
    """For each of the policy's Services, another policy that claims it too."""
    has_prometheus: bool = False
    hosts: Hosts = field(default_factory=Hosts)
    deployer_image: str = ""
    counters_due_at: float = 0
    """Until then, a running rollout's counters and wording are not worth a write. Outcomes always are."""
    answers: Mapping[Question, Any] = field(default_factory=dict)
    refusals: Mapping[tuple[str, str], Refusal] = field(default_factory=dict)


@dataclass(frozen=True)
class LiveConfig(Question):
    """Reread the DC. Our own write to it in this reconcile answers this too."""


@dataclass(frozen=True)
class LiveRevisions(Question):
    """Reread every RC with the DC's label."""


@dataclass(frozen=True)
class LivePolicy(Question):
    """Reread the RolloutPolicy."""


@dataclass(frozen=True)
class LiveStream(Question):
    namespace: str
    name: str


@dataclass(frozen=True)
class PatchSpec(Write):
    stored: StoredConfig
    patch: list[Json]

    @property
    def key(self) -> tuple[str, str]:
        return "inject", self.stored.metadata.name


@dataclass(frozen=True)
class WriteStatus(Write):
    stored: StoredConfig
    status: ConfigStatus

    @property
    def key(self) -> tuple[str, str]:
        return "status", self.stored.metadata.name


@dataclass(frozen=True)
class CreateRevision(Write):
    body: Json

    @property
    def key(self) -> tuple[str, str]:
        return "create", self.body["metadata"]["name"]


@dataclass(frozen=True)
class DeleteRevision(Write):
    revision: Revision

    @property
    def key(self) -> tuple[str, str]:
        return "delete", self.revision.name


@dataclass(frozen=True)
class SetOwner(Write):
    """Adopt an RC with this owner reference, or release it with None."""

    revision: Revision
    owner: Json | None

    @property
    def key(self) -> tuple[str, str]:
        return "adopt" if self.owner else "release", self.revision.name


@dataclass(frozen=True)
class PinService(Write):
    """Set the `deployment` key of a Service's selector, or remove it with None."""

    service: Service
    revision: str | None

    @property
    def key(self) -> tuple[str, str]:
        return "update Service", self.service.metadata.name


@dataclass(frozen=True)
class PolicyWrite(Write):
    stored: StoredPolicy

    @property
    def key(self) -> tuple[str, str]:
        return "update RolloutPolicy", self.stored.metadata.name


@dataclass(frozen=True)
class SetPolicyFinalizer(PolicyWrite):
    present: bool


@dataclass(frozen=True)
class WritePolicyStatus(PolicyWrite):
    status: PolicyStatus
