"""What a decision can ask for: one write, one look at the world, or time.

The reconciler carries it out and decides again, so any of them may be the last before a crash.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import msgspec

from apis.core import Pod, Revision, RevisionSpec
from apis.meta import Json


@dataclass(frozen=True)
class Note:
    """An event on the DC, recorded once the write that carries it has landed."""

    reason: str
    message: str
    warning: bool = False
    component: str = "deploymentconfig-controller"


@dataclass(frozen=True)
class Write:
    notes: tuple[Note, ...] = field(default=(), kw_only=True)

    @property
    def key(self) -> tuple[str, str]:
        """The verb and the object's name, under which a refusal is reported back."""
        raise NotImplementedError


@dataclass(frozen=True)
class UpdateRevision(Write):
    """Conditional on the RC's size, phase, cancellation and progress being as in `revision`."""

    revision: Revision
    replicas: int | None = None
    annotations: Mapping[str, str | None] = field(default_factory=dict)

    @property
    def key(self) -> tuple[str, str]:
        return "annotate" if self.replicas is None else "scale", self.revision.name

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


@dataclass(frozen=True)
class CreatePod(Write):
    body: Json

    @property
    def key(self) -> tuple[str, str]:
        return "create pod", self.body["metadata"]["name"]


@dataclass(frozen=True)
class PodWrite(Write):
    pod: Pod

    @property
    def key(self) -> tuple[str, str]:
        return type(self).__name__, self.pod.metadata.name


class DeletePod(PodWrite):
    pass


class ReleasePod(PodWrite):
    """Remove our finalizer."""


@dataclass(frozen=True)
class OwnPod(PodWrite):
    """Tie a pod that a deployer made to its RC, for garbage collection."""

    owner: Json


@dataclass(frozen=True)
class Question:
    """I/O whose result comes back in `Scene.answers`, for the rest of this reconcile."""


@dataclass(frozen=True)
class LiveRevision(Question):
    """Reread an RC, before a write to some other object that only its state justifies."""

    name: str


@dataclass(frozen=True)
class LivePods(Question):
    """Answer: the DC's application pods, from the server."""


@dataclass(frozen=True)
class AccountExists(Question):
    name: str


@dataclass(frozen=True)
class PodWarning(Question):
    """Answer: the message of the pod's newest Warning event, or ""."""

    name: str
    uid: str


@dataclass(frozen=True)
class TagImages(Question):
    """Write each (namespace, `stream:tag`, image), which is safe to repeat. Answer: the errors, or ""."""

    tags: tuple[tuple[str, str, str], ...]
    account: str


@dataclass(frozen=True)
class Wait:
    until: float | None = None
    """When to look again even if nothing happens."""
    message: str = ""
    """What is being waited for."""
    stuck: bool = False
    """Whether `message` is a fault that someone should look at."""


Step = Write | Question | Wait
