"""What ReleaseRules hold back, as the controller publishes it for a DC or an annotated workload."""

from enum import StrEnum

from apis.meta import View

RELEASABLE = "Releasable"
"""The type of a DC's condition. It is there while a rule selects the DC."""


class HoldReason(StrEnum):
    """Also the reasons of `Releasable`, and a label of the metrics."""

    WINDOW = "WindowClosed"
    FREEZE = "Frozen"
    INVALID = "InvalidRule"
    AGE = "ImageTooNew"
    SIGNATURE = "NotSigned"
    CHECKING = "CheckingSignature"
    OTHER = "Other"

    @classmethod
    def _missing_(cls, value: object) -> "HoldReason":
        """A later release may have stored one that this one lacks."""
        return cls.OTHER


class SeenImage(View, frozen=True):
    image: str = ""
    since: str | None = None
    """When its tag first had it."""


class ReleaseHold(View, frozen=True):
    """With a `tag`, that tag's newest image waits. Without one, no rollout may start."""

    reason: HoldReason = HoldReason.OTHER
    rule: str = ""
    message: str = ""
    until: str | None = None
    allow_manual: bool = False
    tag: str = ""
    """As `namespace/stream:tag`."""
    image: str = ""
    automatic: bool = False
    """Whether a trigger will take the image as soon as it may."""
    instead: str = ""
    """An earlier image of the tag, which is new to the workload and may go in."""
    next_in_line: tuple[SeenImage, ...] = ()
    """A busy tag's history would forget these before they are old enough."""
