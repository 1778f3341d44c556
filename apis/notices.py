"""A Notifier's status: the messages that it has yet to deliver, and what it has already seen.

Only the controller writes it. A *notice* is one message as facts, before it is given a format.
"""

from enum import StrEnum

from apis.meta import Condition, View

# The types of its conditions.
VALID = "Valid"
DELIVERING = "Delivering"


class NotifierEvent(StrEnum):
    FAILED = "failed"
    STUCK = "stuck"
    APPROVAL = "approval"
    COMPLETED = "completed"
    ROLLED_BACK = "rolledBack"


class DeliveryReason(StrEnum):
    """Why a message is not delivered. Users alert on these values."""

    INVALID = "InvalidNotifier"
    BAD_SECRET = "BadSecret"
    NOT_ALLOWED = "HostNotAllowed"
    UNREACHABLE = "Unreachable"
    TIMEOUT = "Timeout"
    RATE_LIMITED = "RateLimited"
    RECEIVER_ERROR = "ReceiverError"
    REJECTED = "Rejected"
    EXPIRED = "Expired"
    OVERFLOW = "Overflow"


class NoticeImage(View, frozen=True):
    container: str = ""
    image: str = ""
    tag: str = ""
    """The registry's tag that a tag rule picked."""
    stream: str = ""
    """`<namespace>/<name>`, if it came from an ImageStream. Only then are its labels read."""


class Notice(View, frozen=True):
    id: str = ""
    event: str = ""
    """A `NotifierEvent`."""
    namespace: str = ""
    name: str = ""
    revision: int = 0
    at: str | None = None
    """When it happened."""
    cause: str = ""
    """A `Cause`, for a rollout that has failed or is stuck."""
    detail: str = ""
    trigger: str = ""
    """Why the revision was made."""
    images: tuple[NoticeImage, ...] = ()
    queued_at: str | None = None
    shard: str = ""
    """The `Cursor` whose controller sends it."""
    attempts: int = 0
    rejections: int = 0


class DroppedNotice(View, frozen=True):
    """A message that was given up. One that never reached the outbox has no id and no app."""

    id: str = ""
    event: str = ""
    namespace: str = ""
    name: str = ""
    revision: int = 0
    dropped_at: str | None = None
    reason: str = ""
    message: str = ""


class Cursor(View, frozen=True):
    """How far one shard of the controller has read. Times are Unix seconds."""

    shard: str = ""
    """The name of its Lease. A Notifier that cannot reach other namespaces has one cursor, with no name."""
    through: float = 0
    """Every rollout that ended until then has been dealt with."""
    ended: str = ""
    """`<mark>@<time>` for each later ending that has been dealt with, separated by spaces."""
    waiting: str = ""
    """The marks of rollouts that are still stuck or awaiting approval, and have been dealt with."""
    untold: int = 0
    """How many more of those there is no room to mark."""
    written_at: float = 0


class TrialOutcome(View, frozen=True):
    """Of the last test message. While it is being sent it has no `finished_at`."""

    request: str = ""
    shard: str = ""
    finished_at: str | None = None
    reason: str = ""
    """Empty if it was delivered."""
    message: str = ""


class NotifierStatus(View, frozen=True):
    observed_generation: int = 0
    uid: str = ""
    """Of the Notifier that this belongs to, since a backup tool may restore it onto another."""
    conditions: tuple[Condition, ...] = ()
    pending: int = 0
    delivered: int = 0
    dropped: int = 0
    last_delivered_at: str | None = None
    failed_attempts: int = 0
    """In a row."""
    retry_at: str | None = None
    outbox: tuple[Notice, ...] = ()
    last_dropped: tuple[DroppedNotice, ...] = ()
    cursors: tuple[Cursor, ...] = ()
    test: TrialOutcome | None = None
