"""Holds an import's result back until the DCs that follow the tag say that they are waiting for it.

Helm and Flux return as soon as every object of a release is ready. If only the stream has changed and its
status came first, both would look ready for a moment, with the new image yet to roll out.
"""

import time
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from apis import snapshot
from apis.deploymentconfig import StoredConfig
from apis.imagestream import ImageStream
from controller.summary import kstatus
from triggers import gathering, sources, tags
from triggers.tags import Head, TagRef

LOOK_AGAIN_SECONDS = 0.02
# A DC whose status cannot be written must not keep an image from the others.
MAX_SECONDS = 5


@dataclass(slots=True)
class Handover:
    generation: int = 0
    until: float = 0

    def waits(self, stream: ImageStream, followed: Collection[str], configs: Iterable[StoredConfig]) -> bool:
        """`configs` holds at least the DCs that follow the stream."""
        if self.generation == stream.metadata.generation and time.monotonic() >= self.until:
            return False
        if not has_unaware_follower(stream, followed, configs):
            return False
        if self.generation != stream.metadata.generation:
            self.generation, self.until = stream.metadata.generation, time.monotonic() + MAX_SECONDS
        return time.monotonic() < self.until


def has_unaware_follower(
    stream: ImageStream, followed: Collection[str], configs: Iterable[StoredConfig]
) -> bool:
    meta = stream.metadata
    if stream.status.observed_generation == meta.generation:
        return False
    declared = [tag.name for tag in stream.spec.tags if tag.source and tag.name in followed]
    behind = sources.unsettled(stream, declared) if declared else ()
    heads = {TagRef(meta.namespace, meta.name, tag): Head(declared=True, importing=True) for tag in behind}
    for stored in configs if heads else ():
        if stored.metadata.namespace != meta.namespace or heads.keys().isdisjoint(tags.followed(stored)[0]):
            continue
        config = snapshot.read_config(stored)
        if isinstance(config, snapshot.Invalid) or not kstatus.has_ended(stored.status):
            continue
        if gathering.importing(config, heads):
            return True
    return False
