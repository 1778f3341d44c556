"""Keeps our writes within the 256 KiB that all of an RC's annotations share.

The snapshot takes most of a full RC. What can go is the journal, then the records that only inform, and
last the rollout itself: it fails, with a write that needs no room.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import msgspec

from apis import names, snapshot
from apis.causes import Cause
from apis.core import Phase, Revision
from strategies.actions import UpdateRevision
from strategies.progress import Progress
from strategies.steps import Note

# For a user's cancel or approval.
_SPARE_BYTES = 512
# The request adds the progress's serial number.
_SERIAL_BYTES = len(names.PROGRESS_SERIAL) + 20
_MAX_FAILURE_CHARS = 120
_FULL = "its template leaves no room in the RC's annotations; move large values to a ConfigMap"
_INFORMATIVE = (
    *(names.DESIRED_REPLICAS, names.FINAL_REPLICAS, names.ORIGINAL_REPLICAS, names.UPDATE_SOURCE),
    *(names.DEPLOYER_CREATED_AT, names.DEPLOYER_STARTED_AT, names.DEPLOYER_COMPLETED_AT),
    *(names.SCALED_DOWN_AT, names.NUDGE, names.APPROVED),
)


def fitted(update: UpdateRevision, now: float) -> UpdateRevision | None:
    """`update`, or as much of it as fits. None if that is nothing."""
    if _fits(update):
        return update
    lean = next(filter(_fits, _leaner(update, now)), None)
    return lean if lean and lean.result() != update.revision else None


def is_full(revision: Revision) -> bool:
    """If so, `fitted` makes something even of an empty update."""
    return not _fits(UpdateRevision(revision))


def _fits(update: UpdateRevision) -> bool:
    result = update.result()
    reserved = _SERIAL_BYTES * bool(update.annotations.get(names.PROGRESS))
    reserved += 0 if result.phase.terminal else _SPARE_BYTES
    return snapshot.annotation_bytes(result.metadata.annotations) + reserved <= snapshot.MAX_ANNOTATION_BYTES


def _leaner(update: UpdateRevision, now: float) -> Iterator[UpdateRevision]:
    progress = Progress.of(update.result())
    dropped = progress.dropped_lines + len(progress.journal)
    progress = msgspec.structs.replace(progress, journal=(), dropped_lines=dropped, pod_lines=())
    yield _with(update, {names.PROGRESS: progress.encode_over(update.revision)})

    if not update.result().phase.terminal:
        note = Note("RolloutFailed", f'Rollout of "{update.name}" failed: {_FULL}', True)
        update = UpdateRevision(update.revision, None, {names.PHASE: Phase.FAILED.value}, notes=(note,))
        progress = msgspec.structs.replace(progress, finished_at=now, failure=_FULL, cause=Cause.REFUSED)
    outcome = Progress(
        started_at=progress.started_at,
        finished_at=progress.finished_at,
        failure=progress.failure[:_MAX_FAILURE_CHARS],
        cause=progress.cause,
    )
    update = _with(update, dict.fromkeys(_INFORMATIVE))
    yield _with(update, {names.PROGRESS: outcome.encode()})
    yield _with(update, {names.PROGRESS: None})
    kept = {key: value for key, value in update.annotations.items() if key == names.PHASE or value is None}
    yield replace(update, annotations=kept | {names.PROGRESS: None})


def _with(update: UpdateRevision, annotations: Mapping[str, str | None]) -> UpdateRevision:
    return replace(update, annotations={**update.annotations, **annotations})
