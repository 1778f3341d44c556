"""The writes and questions that `plan` adds to those of the strategies."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import msgspec

from apis import names, patches
from apis.core import Revision, Service
from apis.deploymentconfig import ConfigStatus, StoredConfig, to_json
from apis.imagestream import ImageStream
from apis.meta import Json
from apis.policy import PolicyStatus, StoredPolicy
from strategies import tallies
from strategies.actions import RevisionWrite
from strategies.steps import Create, Delete, Kind, Patch, Question, Write, WriteKey
from strategies.tallies import Metric, Tally

_OLD_CRD = "the CRD lacks a field of it; apply this release's CRDs"


@dataclass(frozen=True)
class LiveConfig(Question[StoredConfig | None]):
    """Reread the DC."""


@dataclass(frozen=True)
class LiveRevisions(Question[list[Revision]]):
    """Reread every RC with the DC's label."""


@dataclass(frozen=True)
class LivePolicy(Question[StoredPolicy | None]):
    """Reread the RolloutPolicy."""


@dataclass(frozen=True)
class LiveStream(Question[ImageStream | None]):
    namespace: str
    name: str


@dataclass(frozen=True)
class SizeOwner(Question[int | None]):
    """Which entry of the DC's `managedFields` gives us `spec.replicas`, at that version."""

    resource_version: str


@dataclass(frozen=True)
class ConfigWrite(Write):
    stored: StoredConfig

    kind = Kind.CONFIGS
    settles = (LiveConfig(),)

    @property
    def name(self) -> str:
        return self.stored.metadata.name


@dataclass(frozen=True)
class PatchSpec(ConfigWrite):
    patch: list[Json]

    verb = "inject"
    if_ignored = "an admission webhook undoes it; add a --registry-alias for the host it writes"

    def request(self) -> Patch:
        return Patch(self.stored, self.patch)


@dataclass(frozen=True)
class RestoreSize(ConfigWrite):
    replicas: int

    verb = "restore the size of"
    if_ignored = "an admission webhook removes spec.replicas"

    def request(self) -> Patch:
        meta = self.stored.metadata
        mark = patches.add("/metadata/annotations", meta.annotations | {names.SIZE_RESTORED: "true"})
        return Patch(
            self.stored, [patches.at_version(meta), patches.add("/spec/replicas", self.replicas), mark]
        )


@dataclass(frozen=True)
class DisownSize(ConfigWrite):
    """A field of ours would make a later server-side apply of another size a conflict."""

    entry: int | None

    verb = "disown the size of"
    if_ignored = "an admission webhook undoes it"

    def request(self) -> Patch:
        meta = self.stored.metadata
        patch = [patches.at_version(meta), *patches.annotate(meta, {names.SIZE_RESTORED: None})]
        if self.entry is not None:
            entry = ("metadata", "managedFields", self.entry)
            patch.append(patches.remove(patches.pointer(*entry, "fieldsV1", "f:spec", "f:replicas")))
        return Patch(self.stored, patch)


@dataclass(frozen=True)
class WriteStatus(ConfigWrite):
    status: ConfigStatus

    verb = "status"
    if_ignored = _OLD_CRD
    paced = True

    @property
    def alongside(self) -> tuple[Question[Any], ...]:
        """A new version's RC needs the live policy."""
        return (LivePolicy(),) if self.status.latest_version > self.stored.status.latest_version else ()

    def request(self) -> Patch:
        changes = patches.set_status(self.stored, to_json(self.stored.status), self.status.to_json())
        return Patch(self.stored, changes, "status")


@dataclass(frozen=True)
class CreateRevision(Write):
    body: Json
    pushed_at: float = field(default=0, compare=False)
    """When the tag moved, if that is what this rolls out."""

    kind = Kind.REVISIONS
    verb = "create"

    @property
    def name(self) -> str:
        return str(self.body["metadata"]["name"])

    def request(self) -> Create:
        return Create(self.body)

    def tallies(self, now: float) -> Iterator[Tally]:
        yield from tallies.of_outcome(msgspec.convert(self.body, Revision))
        if self.pushed_at:
            yield Tally(Metric.PUSH_TO_ROLLOUT_SECONDS, amount=max(0, now - self.pushed_at))


@dataclass(frozen=True)
class DeleteRevision(RevisionWrite):
    verb = "delete"
    refusal_reason = "ReplicationControllerCleanupFailed"

    def request(self) -> Delete:
        return Delete(self.revision, unchanged=True)


@dataclass(frozen=True)
class SetOwner(RevisionWrite):
    """Adopt an RC with this owner reference, or release it with None."""

    owner: Json | None

    @property
    def key(self) -> WriteKey:
        return "adopt" if self.owner else "release", self.name

    def request(self) -> Patch:
        return Patch(self.revision, patches.set_owner(self.revision.metadata, self.owner))


@dataclass(frozen=True)
class PinService(Write):
    """Set the `deployment` key of a Service's selector, or remove it with None."""

    service: Service
    revision: str | None

    kind = Kind.SERVICES
    verb = "update Service"

    @property
    def name(self) -> str:
        return self.service.metadata.name

    def request(self) -> Patch:
        """Conditional on that one key, so other edits of the Service neither conflict nor get lost."""
        path = patches.pointer("spec", "selector", names.REVISION_LABEL)
        pinned = patches.expect(path, self.service.spec.selector.get(names.REVISION_LABEL))
        change = patches.remove(path) if self.revision is None else patches.add(path, self.revision)
        return Patch(self.service, [patches.same_object(self.service.metadata), pinned, change])

    def tallies(self, now: float) -> Iterator[Tally]:
        yield Tally(Metric.SERVICE_SWITCHES)


@dataclass(frozen=True)
class PolicyWrite(Write):
    stored: StoredPolicy

    kind = Kind.POLICIES
    verb = "update RolloutPolicy"

    @property
    def name(self) -> str:
        return self.stored.metadata.name


@dataclass(frozen=True)
class SetPolicyFinalizer(PolicyWrite):
    present: bool

    def request(self) -> Patch:
        meta = self.stored.metadata
        kept = [name for name in meta.finalizers if name != names.UNPIN_FINALIZER]
        change = patches.add("/metadata/finalizers", kept + [names.UNPIN_FINALIZER] * self.present)
        return Patch(self.stored, [patches.at_version(meta), change])


@dataclass(frozen=True)
class WritePolicyStatus(PolicyWrite):
    status: PolicyStatus

    if_ignored = _OLD_CRD

    def request(self) -> Patch:
        changes = patches.set_status(self.stored, to_json(self.stored.status), to_json(self.status))
        return Patch(self.stored, changes, "status")
