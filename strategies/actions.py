"""The writes and questions of the strategies."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import msgspec

from apis import names, patches
from apis.core import Pod, Revision, RevisionSpec
from apis.meta import Json, ObjectMeta
from strategies import tallies
from strategies.steps import Create, Delete, Kind, Patch, SetTags, WriteKey
from strategies.steps import Note as Note
from strategies.steps import Question as Question
from strategies.steps import Step as Step
from strategies.steps import Wait as Wait
from strategies.steps import Write as Write
from strategies.tallies import Metric, Tally

# What a decision about an RC rests on. Its resourceVersion would not do: the RC's own status updates and
# other people's annotations would then conflict with us all the time. The server compares a `test` by its
# JSON spelling, in which Go and Python differ for `>` and non-ASCII text. So a serial number stands in for
# the progress annotation, and an odd value falls back to the resourceVersion.
_GUARDED_ANNOTATIONS = (names.PHASE, names.CANCELLED, names.PROGRESS_SERIAL)


@dataclass(frozen=True)
class RevisionWrite(Write):
    revision: Revision

    kind = Kind.REVISIONS

    @property
    def name(self) -> str:
        return self.revision.name


@dataclass(frozen=True)
class UpdateRevision(RevisionWrite):
    """Conditional on the RC's size, phase, cancellation and progress being as in `revision`."""

    replicas: int | None = None
    annotations: Mapping[str, str | None] = field(default_factory=dict)

    @property
    def key(self) -> WriteKey:
        return "annotate" if self.replicas is None else "scale", self.name

    @property
    def refusal_reason(self) -> str:
        return "" if self.replicas is None else "ReplicationControllerScaleFailed"

    def request(self) -> Patch:
        meta, changes = self.revision.metadata, dict(self.annotations)
        if names.PROGRESS in changes:
            # Each write is made from a later version than the one before, so this never repeats.
            changes[names.PROGRESS_SERIAL] = changes[names.PROGRESS] and meta.resource_version
        resize = [] if self.replicas is None else [patches.add("/spec/replicas", self.replicas)]
        return Patch(self.revision, [*_guards(meta), *resize, *patches.annotate(meta, changes)])

    def tallies(self, now: float) -> Iterator[Tally]:
        updated = self.result()
        yield from tallies.of_probation(self.revision, updated)
        if not self.revision.phase.terminal:
            yield from tallies.of_outcome(updated)
            yield from tallies.of_guards(self.revision, updated)

    def result(self) -> Revision:
        """The RC as this write leaves it."""
        meta, spec = self.revision.metadata, self.revision.spec
        merged = {
            key: value for key, value in {**meta.annotations, **self.annotations}.items() if value is not None
        }
        meta = msgspec.structs.replace(meta, annotations=merged)
        if self.replicas not in (None, spec.replicas):
            meta = msgspec.structs.replace(meta, generation=meta.generation + 1)
            spec = RevisionSpec(self.replicas or 0)
        return msgspec.structs.replace(self.revision, metadata=meta, spec=spec)

    def then(self, later: "UpdateRevision") -> "UpdateRevision":
        """Both updates as one write."""
        return replace(
            self,
            replicas=self.replicas if later.replicas is None else later.replicas,
            annotations={**self.annotations, **later.annotations},
            notes=self.notes + later.notes,
        )


def _guards(meta: ObjectMeta) -> list[Json]:
    guarded = {key: meta.annotations.get(key) for key in _GUARDED_ANNOTATIONS}
    if not meta.annotations:
        rest = [patches.at_version(meta), patches.add("/metadata/annotations", {})]
    elif all(value is None or (value.isascii() and value.isalnum()) for value in guarded.values()):
        rest = [patches.expect(patches.annotation(key), value) for key, value in guarded.items()]
    else:
        rest = [patches.at_version(meta)]
    return patches.same_spec(meta) + rest


@dataclass(frozen=True)
class CreatePod(Write):
    body: Json

    kind = Kind.JOB_PODS
    verb = "create pod"
    refusal_reason = "FailedCreate"

    @property
    def name(self) -> str:
        return str(self.body["metadata"]["name"])

    def request(self) -> Create:
        return Create(self.body)


@dataclass(frozen=True)
class PodWrite(Write):
    pod: Pod

    kind = Kind.JOB_PODS

    @property
    def name(self) -> str:
        return self.pod.metadata.name

    @classmethod
    def key_for(cls, name: str) -> WriteKey:
        return cls.__name__, name


class DeletePod(PodWrite):
    def request(self) -> Delete:
        return Delete(self.pod)


class CreateRehearsal(CreatePod):
    kind = Kind.REHEARSALS
    # The planner reports a refusal, which may well be harmless.
    refusal_reason = ""

    def tallies(self, now: float) -> Iterator[Tally]:
        yield Tally(Metric.REHEARSALS)


class DeleteRehearsal(DeletePod):
    kind = Kind.REHEARSALS


class ReleasePod(PodWrite):
    """Remove our finalizer."""

    def request(self) -> Patch:
        meta = self.pod.metadata
        path = patches.pointer("metadata", "finalizers", meta.finalizers.index(names.OUTCOME_FINALIZER))
        guards = [patches.same_object(meta), patches.expect(path, names.OUTCOME_FINALIZER)]
        return Patch(self.pod, [*guards, patches.remove(path)])


@dataclass(frozen=True)
class OwnPod(PodWrite):
    """Tie a pod that a deployer made to its RC, for garbage collection."""

    owner: Json

    def request(self) -> Patch:
        return Patch(self.pod, patches.set_owner(self.pod.metadata, self.owner))


@dataclass(frozen=True)
class TagImages(Write):
    """Write each (namespace, `stream:tag`, image), which is safe to repeat."""

    tags: tuple[tuple[str, str, str], ...]
    account: str

    kind = Kind.STREAMS
    # Its request reads each stream afresh.
    name = ""

    @property
    def key(self) -> WriteKey:
        return "tag", ", ".join(f"{namespace}/{tag} as {image}" for namespace, tag, image in self.tags)

    @property
    def settles(self) -> tuple[Question[Any], ...]:
        return (Tagged(self.tags),)

    def request(self) -> SetTags:
        return SetTags(self.tags, self.account)


@dataclass(frozen=True)
class Tagged(Question[None]):
    """Never asked: `TagImages` answers it by landing."""

    tags: tuple[tuple[str, str, str], ...]


@dataclass(frozen=True)
class LiveRevision(Question[Revision | None]):
    """Reread an RC, before a write to some other object that only its state justifies."""

    name: str


@dataclass(frozen=True)
class LivePods(Question[list[Pod]]):
    """The DC's application pods, from the server."""

    ages = True


@dataclass(frozen=True)
class AccountExists(Question[bool]):
    name: str


@dataclass(frozen=True)
class PodWarning(Question[str]):
    """The message of the pod's newest Warning event, or ""."""

    name: str
    uid: str
