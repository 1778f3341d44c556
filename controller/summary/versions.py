"""An image's version and commit, from its standard labels, and the stream that can tell of them."""

from collections.abc import Mapping
from typing import NamedTuple

import msgspec

from apis import imageref, snapshot
from apis.core import Revision
from apis.deploymentconfig import images
from triggers import shortnames
from triggers.sources import is_object_name
from triggers.tags import TagRef

# Enough for a SHA-256 commit. Whoever built the image chose the text.
MAX_CHARS = 64
_VERSION_LABELS = ("org.opencontainers.image.version", "org.label-schema.version", "version")
_COMMIT_LABELS = (
    *("org.opencontainers.image.revision", "org.label-schema.vcs-ref"),
    *("vcs-ref", "io.openshift.build.commit.id"),
)


class ImageVersion(msgspec.Struct, frozen=True):
    version: str = ""
    commit: str = ""


class StreamImage(NamedTuple):
    namespace: str
    stream: str
    digest: str


def from_labels(labels: Mapping[str, object]) -> ImageVersion | None:
    def first(keys: tuple[str, ...]) -> str:
        values = (value.strip() for key in keys if isinstance(value := labels.get(key), str))
        value = next(filter(None, values), "")
        return value if len(value) <= MAX_CHARS else f"{value[: MAX_CHARS - 3]}..."

    found = ImageVersion(first(_VERSION_LABELS), first(_COMMIT_LABELS))
    return found if found.version or found.commit else None


def stream_images(revision: Revision) -> dict[str, StreamImage]:
    """By container. Without a trigger or a short name, only the path `<namespace>/<stream>` tells."""
    past, namespace = snapshot.of(revision), revision.metadata.namespace
    if past is None:
        return {}
    tags = {name: shortnames.tag_of(short, namespace) for name, short in past.resolved_names.items()}
    for trigger in past.spec.image_triggers:
        tags |= dict.fromkeys(trigger.container_names, TagRef.of(trigger.source, namespace))
    found = {}
    for name, image in images(past.spec.template).items():
        digest, tag = imageref.digest_of(image.strip()), tags.get(name)
        *_, folder, last = "", *image.partition("@")[0].split("/")
        stream = (tag.namespace, tag.stream) if tag else (folder, last.partition(":")[0])
        if digest and (tag or folder == namespace) and all(map(is_object_name, stream)):
            found[name] = StreamImage(*stream, digest)
    return found
