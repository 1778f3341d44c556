"""What a DC's stored state has to tell. Pure.

An *ending* is a moment: a rollout completed, failed or was rolled back. A *wait* lasts: a rollout is stuck or
needs approval. Each has a mark, which is the same in every process that reads the same state.
"""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass

from apis import format1, imageref, names, snapshot
from apis.causes import Hold
from apis.core import Phase, Revision
from apis.deploymentconfig import StoredConfig
from apis.meta import format_time, parse_time
from apis.notices import Notice, NoticeImage, NotifierEvent
from controller.notifications.redaction import one_line, without_output
from controller.summary import guarded, report, standing, versions
from controller.summary.observation import Observation
from strategies import gates
from strategies.diagnosis import clean
from strategies.progress import CLOCK_SKEW_SECONDS, Probation, Progress
from strategies.scene import active_of

MAX_IMAGES = 3
MAX_IMAGE_CHARS = 400
MAX_WORD_CHARS = 130
_MAX_REVISION = 2**53
# A message has commands of its own, and approving is no advice for a rollout that is stuck.
_PROMOTE = re.compile(r"; run `rollkeeper promote [^`]*`")


@dataclass(frozen=True)
class Occurrence:
    mark: str
    at: float
    notice: Notice
    labels: Mapping[str, str]
    """The DC's, at that time."""
    completes: bool = False
    """Whether it is a rollback that has rolled out."""
    episode: str = ""
    """Tells a rollout that sticks again from the first time, which had the same mark."""


def ended_at(revision: Revision) -> float:
    """When its last attempt completed or failed; 0 if it has not, or was cancelled.

    A retry sets the phase back to New, and leaves the progress until the controller starts it again.
    """
    progress = Progress.of(revision)
    if revision.phase is Phase.COMPLETE:
        return progress.finished_at
    stopped = revision.cancelled or progress.failure in (names.CANCELLED_BY_USER, names.SUPERSEDED)
    has_failed = revision.phase in (Phase.FAILED, Phase.NEW) and progress.failure and not stopped
    return progress.finished_at if has_failed else 0


def endings(seen: Observation, revision: Revision, now: float) -> list[Occurrence]:
    at = ended_at(revision)
    if not 0 < at <= now + CLOCK_SKEW_SECONDS or _ended_elsewhere(seen, revision, at):
        return []
    progress = Progress.of(revision)

    def ending(event: NotifierEvent, detail: str, cause: str = "", *, completes: bool = False) -> Occurrence:
        # Not by its UID: an RC that is restored from a backup has a new one, and the same ending.
        mark = _digest(revision.metadata.namespace, revision.name, event, at)
        notice = _notice(seen, revision.version, revision, event, at, cause, detail)
        return Occurrence(mark, at, notice, seen.stored.metadata.labels, completes)

    if revision.phase is Phase.COMPLETE:
        if progress.returning:
            return [ending(NotifierEvent.ROLLED_BACK, _rollback(seen, revision), completes=True)]
        return [ending(NotifierEvent.COMPLETED, "")]
    why, cause = without_output(progress.failure), progress.failure_cause.value
    found = [ending(NotifierEvent.FAILED, why, cause)]
    if progress.probation is Probation.FAILED:
        back = active_of([earlier for earlier in seen.revisions if earlier.version < revision.version])
        successor = f"revision {back.version}" if back else "the revision before it"
        found.append(ending(NotifierEvent.ROLLED_BACK, f"{successor} takes over, because {why}", cause))
    return found


def is_waiting(config: StoredConfig) -> bool:
    """Whether `waits` may find any. It needs no RC."""
    found = standing.of(config)
    return found.stuck or found.hold == Hold.APPROVAL


def waits(seen: Observation, now: float) -> list[Occurrence]:
    published, facts = standing.of(seen.stored), format1.rollout_status(seen.stored.status)
    version, meta = facts.revision or seen.version, seen.stored.metadata
    revision = seen.revision(version)
    if meta.deletion_timestamp or (revision and (revision.phase.terminal or revision.cancelled)):
        return []
    progress, found = Progress.of(revision) if revision else Progress(), []
    # The condition was last written when this wait began, or later.
    at = min(parse_time(seen.progressing.last_update_time) or now, now)
    if published.stuck:
        detail, cause = without_output(_PROMOTE.sub("", facts.message)), str(published.cause)
        notice = _notice(seen, version, revision, NotifierEvent.STUCK, at, cause, detail)
        mark = _digest(meta.uid, version, progress.started_at)
        found.append(Occurrence(mark, at, notice, meta.labels, episode=meta.resource_version))
    gate = guarded.gate_of(revision, now) if published.hold == Hold.APPROVAL else None
    if gate and gate.reached and gate.approval == "Needed" and not gate.seconds_left:
        notice = _notice(seen, version, revision, NotifierEvent.APPROVAL, at, "", f"it waits: {gate.title}")
        mark = _digest(meta.uid, version, gates.approval_token(progress))
        found.append(Occurrence(mark, at, notice, meta.labels))
    return found


def notice_id(notifier_uid: str, *parts: object) -> str:
    """Two Notifiers may share a receiver, which must not take one's message for a repeat of the other's."""
    return f"msg_{_digest(notifier_uid, *parts, length=24)}"


def _ended_elsewhere(seen: Observation, revision: Revision, at: float) -> bool:
    """Whether another DC made this RC, and it had ended before it was restored into this cluster."""
    past = snapshot.of(revision)
    is_own = past is not None and past.metadata.uid == seen.stored.metadata.uid
    # A creation time is rounded down to the second.
    return not is_own and at < parse_time(revision.metadata.creation_timestamp) + 1


def _rollback(seen: Observation, revision: Revision) -> str:
    left = [
        other.version
        for other in seen.revisions
        if other.metadata.annotations.get(names.REJECTED_BY) == str(revision.version)
    ]
    return "it runs an earlier template again" + (f", in place of revision {left[-1]}" if left else "")


def _notice(
    seen: Observation,
    version: int,
    revision: Revision | None,
    event: NotifierEvent,
    at: float,
    cause: str,
    detail: str,
) -> Notice:
    """Anyone with `edit` may have written the RC's records, so every value from them is bounded."""
    facts = report.of_revision(revision) if revision else None
    return Notice(
        event=event.value,
        namespace=seen.stored.metadata.namespace,
        name=seen.name,
        revision=max(0, min(version, _MAX_REVISION)),
        at=format_time(at),
        cause=cause,
        detail=detail,
        trigger=clean(facts.cause, MAX_WORD_CHARS) if facts else "",
        images=_images(revision, facts) if revision and facts else (),
    )


def _images(revision: Revision, facts: report.RevisionReport) -> tuple[NoticeImage, ...]:
    """Those from streams come first: they are the app, and the others are mostly its sidecars."""
    streams = {name: f"{s.namespace}/{s.stream}" for name, s in versions.stream_images(revision).items()}
    return tuple(
        NoticeImage(
            one_line(name, MAX_WORD_CHARS),
            _image(facts.images[name]),
            one_line(facts.chosen_tags.get(name, ""), MAX_WORD_CHARS),
            streams.get(name, ""),
        )
        for name in sorted(facts.images, key=lambda name: name not in streams)[:MAX_IMAGES]
    )


def _image(written: str) -> str:
    """What is no image reference may be a URL with a login."""
    try:
        imageref.parse(written.strip())
    except imageref.InvalidReference:
        return ""
    return one_line(written, MAX_IMAGE_CHARS)


def _digest(*parts: object, length: int = 12) -> str:
    return hashlib.sha256(" ".join(map(str, parts)).encode()).hexdigest()[:length]
