"""From an ImageStreamTag to an image, or to the reason why there is none."""

from dataclasses import dataclass, field, replace
from typing import Any

import msgspec

from apis.causes import Cause
from apis.deploymentconfig import ConfigSpec, StoredConfig, Trigger
from apis.imagestream import ImageStream
from apis.loose import text
from apis.meta import ObjectReference, View, parse_time
from triggers import history, sources

_PASSING_REASONS = ("TooManyRequests", "Timeout", "Unreachable", "InternalError")


@dataclass(frozen=True, slots=True)
class TagRef:
    namespace: str
    stream: str
    tag: str

    @classmethod
    def of(cls, reference: ObjectReference, default_namespace: str) -> "TagRef":
        stream, _, tag = reference.name.partition(":")
        return cls(reference.namespace or default_namespace, stream, tag or "latest")

    @property
    def name(self) -> str:
        return f"{self.stream}:{self.tag}"

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}"


@dataclass(frozen=True, slots=True)
class Head:
    image: str = ""
    why_not: str = ""
    """Why there is no image, and the fix."""
    cause: Cause = field(default=Cause.OTHER, compare=False)
    moved_at: float = field(default=0, compare=False)
    """When the tag got this image."""
    declared: bool = field(default=False, compare=False)
    """Whether it is a spec tag, which a manifest may move together with the DC."""
    importing: bool = field(default=False, compare=False)
    """Whether the spec tag has been pointed elsewhere, and any `image` is still from before that."""
    import_failure: str = field(default="", compare=False)
    """Why the import from where the spec tag now points has failed, so that any `image` is an earlier one."""
    may_pass: bool = field(default=False, compare=False)
    """Whether that failure is the registry's or the network's, and the next try may well succeed."""
    stream: ImageStream | None = field(default=None, compare=False, repr=False)
    """Where `image` is from, with the tag's earlier images."""


class _PodSpec(View, frozen=True):
    service_account_name: Any = None
    service_account: Any = None


class _Template(View, frozen=True):
    spec: _PodSpec = _PodSpec()


class _Spec(View, frozen=True):
    triggers: tuple[Trigger, ...] | None = None
    template: _Template = _Template()


def followed(config: StoredConfig) -> tuple[list[TagRef], str]:
    """The tags that a DC's triggers name, and its service account. It is cheap enough for every event."""
    try:
        spec = msgspec.json.decode(config.spec, type=_Spec)
    except msgspec.DecodeError:
        # The rollout reconciler reports it.
        return [], "default"
    pod, triggers = spec.template.spec, ConfigSpec(triggers=spec.triggers or ()).image_triggers
    account = text(pod.service_account_name) or text(pod.service_account) or "default"
    return [TagRef.of(trigger.source, config.metadata.namespace) for trigger in triggers], account


def resolve(tag: TagRef, stream: ImageStream | None, home: str = "") -> Head:
    """`home` is the namespace of the workload that follows the tag, which therefore exists."""
    if stream is None:
        # Not a push: whether that creates a stream depends on the flags, the namespace and the webhooks.
        fix = f"run `oc create imagestream {tag.stream} -n {tag.namespace}`"
        if tag.namespace != home:
            fix = f"run `oc create namespace {tag.namespace}` if that is missing too, then {fix}"
        return Head(why_not=f"there is no ImageStream {tag.stream}; {fix}", cause=Cause.NO_IMAGE)
    entry = stream.status_tag(tag.tag)
    failed = next((c for c in (entry.conditions if entry else ()) if c.status == "False"), None)
    failure = f"its import failed: {failed.message or failed.reason}" if failed else ""
    if (item := stream.head(tag.tag)) and item.docker_image_reference.strip():
        head = Head(item.docker_image_reference.strip(), moved_at=parse_time(item.created), stream=stream)
    elif failure:
        head = Head(why_not=failure, cause=Cause.IMPORT_FAILED)
    else:
        why_not = f"the tag has no image yet; {history.how_to_fill(stream, tag.tag)}"
        head = Head(why_not=why_not, cause=Cause.NO_IMAGE)
    if not any(spec.name == tag.tag and spec.source for spec in stream.spec.tags):
        return head
    is_behind = stream.status.observed_generation != stream.metadata.generation
    imported = failure and any(seen.tag == tag.tag and seen.imported for seen in stream.status.observed_tags)
    return replace(
        head,
        declared=True,
        importing=is_behind and not sources.is_settled(stream, tag.tag),
        import_failure="" if imported else failure,
        may_pass=bool(failed and failed.reason in _PASSING_REASONS),
    )


def denied(tag: TagRef, namespace: str, account: str) -> Head:
    """Says nothing of whether the stream or its namespace exists."""
    return Head(
        why_not=f"service account {namespace}/{account} may not read it; bind that account to the "
        f"ClusterRole system:image-puller in namespace {tag.namespace}, "
        "creating that first if it is missing",
        cause=Cause.IMAGE_ACCESS,
    )
