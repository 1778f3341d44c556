"""What becomes of a stored stream that is past a limit: it keeps what it has, and takes no new spec tag."""

from apis import streamlimits
from apis.imagestream import TOO_LARGE, TOO_MANY_TAGS, ImageStream
from triggers import sources
from triggers.history import Failure


def too_many_tags(stream: ImageStream) -> Failure | None:
    if len(stream.spec.tags) <= streamlimits.MAX_SPEC_TAGS:
        return None
    count = (
        f"{len(stream.spec.tags):,} tags, aliases included, and the limit is {streamlimits.MAX_SPEC_TAGS:,}"
    )
    return Failure(TOO_MANY_TAGS, f"{_name(stream)} imports no new tag: it has {count}; {streamlimits.SPLIT}")


def too_large(stream: ImageStream) -> Failure:
    cause = "the API server refuses its status as too large (etcd's limit is usually 1.5 MiB)"
    return Failure(TOO_LARGE, f"{_name(stream)} cannot record every image, as {cause}; {streamlimits.SPLIT}")


def new_tags(stream: ImageStream) -> set[str]:
    """Those with a source that the importer has never acted on."""
    known = {entry.tag for entry in stream.status.observed_tags if entry.source}
    return sources.sources(stream).keys() - known


def _name(stream: ImageStream) -> str:
    return f"ImageStream {stream.metadata.namespace}/{stream.metadata.name}"
