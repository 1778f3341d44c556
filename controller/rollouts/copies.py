"""The copies of ConfigMaps and Secrets that revisions use: making them, and giving them to their RCs. Pure.

A copy belongs to the DC until an RC needs it, and from then on to each RC that does. So Kubernetes deletes
it with the last of them.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from apis import configsources, names, patches
from apis.configsources import ConfigSource, SourceRef
from apis.core import Revision
from apis.deploymentconfig import API_VERSION, KIND, TrackedConfig, to_json
from apis.meta import Json, ObjectMeta
from strategies import jobpods
from strategies.steps import Copy, Delete, Kind, Patch, Question, Write
from triggers import tracking
from triggers.tracking import Differences, Pair

KINDS = {configsources.CONFIG_MAP: Kind.CONFIG_MAPS, configsources.SECRET: Kind.SECRETS}

Sources = Mapping[SourceRef, ConfigSource]


@dataclass(frozen=True)
class Compare(Question[Differences]):
    pairs: tuple[Pair, ...]


@dataclass(frozen=True)
class LiveSources(Question[None]):
    """Reread these ConfigMaps and Secrets."""

    refs: tuple[SourceRef, ...]


@dataclass(frozen=True)
class CopyWrite(Write):
    ref: SourceRef
    """Of the copy."""

    @property
    def kind(self) -> Kind:  # type: ignore[override]
        return KINDS[self.ref.kind]

    @property
    def name(self) -> str:
        return self.ref.name


@dataclass(frozen=True)
class CreateCopy(CopyWrite):
    original: ConfigSource
    config: ObjectMeta

    verb = "create the copy"
    refusal_reason = "ConfigCopyFailed"

    def request(self) -> Copy:
        """It has none of the original's labels, by which a GitOps tool would claim and prune it."""
        owner = {"apiVersion": API_VERSION, "kind": KIND, "name": self.config.name, "uid": self.config.uid}
        metadata = {
            "name": self.name,
            "labels": {names.COPY_FOR: self.config.name},
            "annotations": {names.COPY_OF: self.original.metadata.name},
            "ownerReferences": [owner],
        }
        return Copy(self.original, metadata)


@dataclass(frozen=True)
class SetCopyOwners(CopyWrite):
    copy: ConfigSource
    owners: list[Json]

    verb = "set the owners of"
    refusal_reason = "ConfigCopyFailed"
    if_ignored = "an admission webhook undoes it"

    def request(self) -> Patch:
        owners = patches.add("/metadata/ownerReferences", self.owners)
        return Patch(self.copy, [patches.at_version(self.copy.metadata), owners])


@dataclass(frozen=True)
class DeleteCopy(CopyWrite):
    copy: ConfigSource

    verb = "delete the copy"

    def request(self) -> Delete:
        return Delete(self.copy, unchanged=True)


def lacking(config: ObjectMeta, entries: Iterable[TrackedConfig], sources: Sources) -> Iterator[CreateCopy]:
    """The missing copies whose originals are still at the version that they are named after."""
    for entry in entries:
        ref, original = SourceRef(entry.kind, entry.copy), sources.get(SourceRef(entry.kind, entry.name))
        if original and ref not in sources and entry.copy == tracking.copy_name(config, entry.name, original):
            yield CreateCopy(ref, original, config)


def upkeep(
    config: ObjectMeta, revisions: Sequence[Revision], sources: Sources
) -> Iterator[SetCopyOwners | DeleteCopy]:
    """A copy is deleted only if no RC ever had it, as when its original was edited during a crash."""
    copies = {
        ref: found
        for ref, found in sources.items()
        if found.metadata.labels.get(names.COPY_FOR) == config.name
    }
    users: dict[SourceRef, list[Revision]] = {}
    for revision in revisions if copies else ():
        for entry in tracking.entries_of(revision).values():
            for name in {entry.copy, entry.restored, *entry.rejected}:
                users.setdefault(SourceRef(entry.kind, name), []).append(revision)
    for ref, copy in copies.items():
        owners = copy.metadata.owner_references
        others = {owner.uid: to_json(owner) for owner in owners if owner.uid != config.uid}
        wanted = others | {
            user.metadata.uid: jobpods.owner_reference(user)
            for user in users.get(ref, ())
            if not user.metadata.deletion_timestamp
        }
        if copy.metadata.deletion_timestamp or wanted.keys() == {owner.uid for owner in owners}:
            continue
        yield SetCopyOwners(ref, copy, list(wanted.values())) if wanted else DeleteCopy(ref, copy)
