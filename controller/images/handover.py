"""Holds an import's result back until the DCs that follow the tag say that they are waiting for it.

Helm and Flux return as soon as every object of a release is ready. If only the stream has changed and its
status came first, both would look ready for a moment, with the new image yet to roll out.

The right order of writes is not enough. Those tools watch each kind on a connection of its own, so the
stream's news can overtake the DC's. The tag therefore moves at once, and `observedGeneration` a while later.
"""

import time
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass

from msgspec.structs import replace

from apis import snapshot
from apis.deploymentconfig import StoredConfig
from apis.imagestream import ImageStream, StreamStatus
from controller.summary import kstatus
from triggers import gathering, sources, tags
from triggers.tags import Head, TagRef

LOOK_AGAIN_SECONDS = 0.02
# A DC whose status cannot be written must not keep an image from the others.
MAX_SECONDS = 5
HEAD_START_SECONDS = 2


@dataclass(slots=True)
class Handover:
    generation: int = 0
    until: float = 0
    ready_at: float = 0
    """When the stream may say that it is ready, or 0 if nothing holds that back."""

    def waits(self, stream: ImageStream, followed: Collection[str], configs: Iterable[StoredConfig]) -> bool:
        """`configs` holds at least the DCs that follow the stream."""
        if self.generation == stream.metadata.generation and time.monotonic() >= self.until:
            return False
        if not has_unaware_follower(stream, followed, configs):
            return False
        if self.generation != stream.metadata.generation:
            self.generation, self.until = stream.metadata.generation, time.monotonic() + MAX_SECONDS
        return time.monotonic() < self.until

    def paced(
        self,
        stream: ImageStream,
        status: StreamStatus,
        followed: Collection[str],
        configs: Iterable[StoredConfig],
        now: float,
    ) -> StreamStatus:
        """`status`, with the old `observedGeneration` while the news of the DCs has its head start."""
        unready = replace(status, observed_generation=stream.status.observed_generation)
        # Before its first rollout, a DC has no earlier verdict for a tool to act on.
        judged = (stored.status.latest_version for stored in _awaiting(stream, followed, configs))
        if unready != stream.status and any(judged):
            self.ready_at = now + HEAD_START_SECONDS
        if now < self.ready_at:
            return unready
        self.ready_at = 0
        return status


def has_unaware_follower(
    stream: ImageStream, followed: Collection[str], configs: Iterable[StoredConfig]
) -> bool:
    return any(kstatus.has_ended(stored.status) for stored in _awaiting(stream, followed, configs))


def _awaiting(
    stream: ImageStream, followed: Collection[str], configs: Iterable[StoredConfig]
) -> Iterator[StoredConfig]:
    """The DCs that follow a spec tag whose import has not ended."""
    meta = stream.metadata
    if stream.status.observed_generation == meta.generation:
        return
    declared = [tag.name for tag in stream.spec.tags if tag.source and tag.name in followed]
    behind = sources.unsettled(stream, declared) if declared else ()
    heads = {TagRef(meta.namespace, meta.name, tag): Head(declared=True, importing=True) for tag in behind}
    for stored in configs if heads else ():
        if stored.metadata.namespace != meta.namespace or heads.keys().isdisjoint(tags.followed(stored)[0]):
            continue
        config = snapshot.read_config(stored)
        if not isinstance(config, snapshot.Invalid) and gathering.importing(config, heads):
            yield stored
