"""Writes a stream's status, and reports what changed or why it could not be written."""

from collections.abc import Iterable
from functools import partial

import structlog

from apis import patches
from apis.deploymentconfig import to_json
from apis.imagestream import ImageStream, StreamStatus
from apis.meta import Json
from controller.images import agenda, metrics
from controller.kube import resources
from controller.kube.aside import Aside
from controller.kube.errors import ApiError, Conflict, NotFound, Unavailable
from controller.runtime import Runtime

log = structlog.get_logger()

MAX_EVENTS = 25
"""For one write. Every failure is in a condition too."""
MAX_EDITED_ENTRIES = 200
# The API server passes the refusals of etcd and of its gRPC client on as a 500, with nothing but their text.
_TOO_LARGE = ("request is too large", "message larger than max")


class StatusTooLarge(Exception):
    """The API server cannot store the stream with that status."""


def is_too_large(error: ApiError) -> bool:
    return error.status == 413 or any(text in error.message for text in _TOO_LARGE)


def status_patch(stream: ImageStream, status: StreamStatus) -> list[Json]:
    before, after, old = to_json(stream.status), to_json(status), stream.status
    for key, changed in (
        ("tags", set(status.tags) - set(old.tags)),
        ("observedTags", set(status.observed_tags) - set(old.observed_tags)),
    ):
        # The list would be replaced whole anyway, after a search for edits that takes quadratic time.
        if len(changed) > MAX_EDITED_ENTRIES:
            before.pop(key, None)
    return patches.set_status(stream, before, after)


class Statuses:
    def __init__(self, runtime: Runtime, aside: Aside) -> None:
        self._runtime = runtime
        self._aside = aside

    async def write(self, stream: ImageStream, status: StreamStatus) -> ImageStream:
        """The stream as written, or the same one if it has that status. Raises `StatusTooLarge`."""
        if status == stream.status:
            return stream
        namespace, is_large = stream.metadata.namespace, agenda.is_large(stream)
        patch = await self._aside.run(namespace, partial(status_patch, stream, status), is_large=is_large)
        try:
            written = await self._runtime.streams.patch(self._runtime.writer, stream, patch, "status")
        except ApiError as error:
            if is_too_large(error):
                raise StatusTooLarge from None
            if not isinstance(error, Conflict | NotFound | Unavailable):
                self.warn(stream, [f"the API server refused the stream's status: {error.message}"])
            raise
        self.warn(
            written, await self._aside.run(namespace, partial(_log_moves, stream, written), is_large=is_large)
        )
        return written

    def warn(self, stream: ImageStream, messages: Iterable[str]) -> None:
        for message in list(dict.fromkeys(messages))[:MAX_EVENTS]:
            self._runtime.recorder.record(
                resources.STREAMS,
                stream.metadata,
                "ImportFailed",
                message,
                warning=True,
                component="imagestream-controller",
            )


def _log_moves(old: ImageStream, new: ImageStream) -> list[str]:
    """Returns the messages of the new failures, the stream's own first."""
    meta = new.metadata
    before = {entry.tag: entry for entry in old.status.tags}
    failures = [c.message for c in new.status.conditions if c not in old.status.conditions]
    for entry in new.status.tags:
        was = before.get(entry.tag)
        failures += [c.message for c in entry.conditions if not (was and c in was.conditions)]
        image = entry.items[0].docker_image_reference if entry.items else ""
        if image and not (was and was.items and was.items[0].docker_image_reference == image):
            metrics.TAG_MOVES.inc()
            log.info("tag moved", namespace=meta.namespace, name=meta.name, tag=entry.tag, image=image)
    return failures
