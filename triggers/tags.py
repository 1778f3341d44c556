"""From an ImageStreamTag to an image, or to the reason why there is none."""

from dataclasses import dataclass

from apis.imagestream import ImageStream
from apis.meta import ObjectReference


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


def resolve(tag: TagRef, stream: ImageStream | None) -> Head:
    if stream is None:
        return Head(why_not=f"there is no ImageStream {tag.stream}; create it, or push an image to it")
    if (item := stream.head(tag.tag)) and item.docker_image_reference.strip():
        return Head(item.docker_image_reference.strip())
    entry = stream.status_tag(tag.tag)
    for condition in entry.conditions if entry else ():
        if condition.status == "False":
            return Head(why_not=f"its import failed: {condition.message or condition.reason}")
    return Head(why_not="the tag has no image yet; push or tag one")


def denied(tag: TagRef, namespace: str, account: str) -> Head:
    """Says nothing of whether the stream exists."""
    return Head(
        why_not=f"service account {namespace}/{account} may not read it; bind that account to the "
        f"ClusterRole system:image-puller in namespace {tag.namespace}"
    )
