"""Images as the pages name them."""

from dataclasses import dataclass

from apis import imageref, snapshot
from apis.core import Revision
from apis.deploymentconfig import containers
from controller.summary import versions
from controller.summary.versions import StreamImage
from triggers.tags import TagRef


@dataclass(frozen=True, slots=True)
class ShownImage:
    reference: str
    chosen_tag: str = ""
    source: StreamImage | None = None
    """Where its version can be asked for."""
    container: str = ""
    note: str = ""
    """For an image that is only foreseen."""


def of_revision(revision: Revision | None) -> tuple[ShownImage, ...]:
    """Those from streams come first, since they are the app, and init containers last."""
    if not (revision and (past := snapshot.of(revision))):
        return ()
    sources = versions.stream_images(revision)
    listed = sorted(
        containers(past.spec.template),
        key=lambda each: (each[2].get("name") not in sources, each[0] != "containers"),
    )
    named = ((container.get("name", ""), container.get("image") or "") for _, _, container in listed)
    return tuple(
        ShownImage(image.strip(), past.chosen_tags.get(name, ""), sources.get(name), name)
        for name, image in named
    )


def of_tag(tag: TagRef, reference: str, chosen_tag: str = "", container: str = "") -> ShownImage:
    digest = imageref.digest_of(reference)
    source = StreamImage(tag.namespace, tag.stream, digest) if digest else None
    return ShownImage(reference, chosen_tag, source, container)
