"""The input of `plan`."""

from collections.abc import Container, Mapping
from dataclasses import dataclass, field

from apis.configsources import ConfigSource, SourceRef
from apis.core import Pod, Revision, Service
from apis.deploymentconfig import StoredConfig
from apis.imagestream import ImageStream
from apis.policy import StoredPolicy
from apis.releaserule import Rule
from controller.rollouts.actions import (
    CreateRevision,
    DeleteRevision,
    LiveConfig,
    LivePolicy,
    LiveRevisions,
    LiveStream,
    PatchSpec,
    PinService,
    PolicyWrite,
    SetOwner,
    SetPolicyFinalizer,
    WritePolicyStatus,
    WriteStatus,
)
from strategies.scene import RefusedWrite
from strategies.steps import Answers, WriteKey
from triggers.eligibility import Signatures
from triggers.hosts import Hosts
from triggers.tags import Head, TagRef

# All but `World` were released under this module's name.
__all__ = [
    "CreateRevision",
    "DeleteRevision",
    "LiveConfig",
    "LivePolicy",
    "LiveRevisions",
    "LiveStream",
    "PatchSpec",
    "PinService",
    "PolicyWrite",
    "SetOwner",
    "SetPolicyFinalizer",
    "World",
    "WritePolicyStatus",
    "WriteStatus",
]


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
    answers: Answers = field(default_factory=dict)
    refusals: Mapping[WriteKey, RefusedWrite] = field(default_factory=dict)
    rehearsals: tuple[Pod, ...] = ()
    probation_seconds: int = 0
    rehearse: bool = False
    gathering_since: float = 0
    """When a due rollout began to wait for the rest of its release, or else now."""
    just_ready: Container[str] = ()
    streams: Mapping[str, ImageStream] = field(default_factory=dict)
    """Those of the DC's namespace that its short image names may mean, by name."""
    rules: tuple[Rule, ...] = ()
    """The ReleaseRules that select the DC."""
    signatures: Signatures = lambda _: None
    sources: Mapping[SourceRef, ConfigSource] = field(default_factory=dict)
    """The ConfigMaps and Secrets that it tracks, and its copies of them."""
    may_track: bool = False
    """Whether the controller watches those."""
