"""What a message says, whatever its format. Pure."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from apis.notices import Notice, NoticeImage, NotifierEvent
from controller.notifications.redaction import one_line
from controller.summary.versions import ImageVersion

TEST = "test"
"""The event of a test message, whose namespace and name are the Notifier's."""

_HASH = re.compile(r"\b([0-9a-f]{12})[0-9a-f]{28,116}$")
_LOOK = ("To see where it stands", "status")
# The headline, and what to run: first the next step, then another choice.
_BY_EVENT: dict[str, tuple[str, tuple[tuple[str, str], ...]]] = {
    NotifierEvent.FAILED: ("failed", (("To see why", "status"), ("To try it again", "retry"))),
    NotifierEvent.STUCK: ("is stuck", (("To see why", "status"), ("To stop it", "cancel"))),
    NotifierEvent.APPROVAL: ("needs approval", (("To approve it", "promote"), ("To stop it", "cancel"))),
    NotifierEvent.COMPLETED: ("rolled out", (_LOOK, ("To undo it", "rollback"))),
    NotifierEvent.ROLLED_BACK: ("is a rollback, and has rolled out", (("To see what changed", "history"),)),
}


@dataclass(frozen=True)
class Wording:
    headline: str
    facts: tuple[tuple[str, str], ...]
    """Titles of ours, each with a user's text."""
    commands: tuple[tuple[str, str], ...]
    """What each is for, and the command line."""


def of(notice: Notice, versions: Mapping[str, ImageVersion]) -> Wording:
    """`versions` is by container."""
    app = f"{notice.namespace}/{notice.name}"
    if notice.event == TEST:
        look = f"kubectl get notifier {notice.name} -n {notice.namespace}"
        return Wording(f"Test message from the Notifier {app}", (), (("To see its deliveries", look),))
    what, steps = _BY_EVENT.get(notice.event, (notice.event, (_LOOK,)))
    if notice.event == NotifierEvent.ROLLED_BACK and notice.cause:
        what = "is rolled back"
    if notice.event == NotifierEvent.COMPLETED and notice.revision == 1:
        steps = (_LOOK,)
    facts = [("Cause" if notice.cause else "Detail", notice.detail)]
    for image in notice.images:
        suffix = f" of {image.container}" if notice.images[1:] else ""
        facts.append((f"Version{suffix}", _version(image, versions.get(image.container, ImageVersion()))))
        facts.append((f"Image{suffix}", _HASH.sub(r"\1", image.image.rpartition("/")[2])))
    facts.append(("Started by", notice.trigger))
    return Wording(
        f"{app}: revision {notice.revision} {what}",
        tuple((title, one_line(text, 600)) for title, text in facts if text),
        tuple((why, f"rollkeeper {verb} {notice.name} -n {notice.namespace}") for why, verb in steps),
    )


def _version(image: NoticeImage, labelled: ImageVersion) -> str:
    """As `rollkeeper status` puts it: `tag 1.4, 1.4.2, commit 0123456789ab`."""
    commit = _HASH.sub(r"\1", labelled.commit)
    version = labelled.version if labelled.version != image.tag else ""
    return ", ".join(filter(None, (image.tag and f"tag {image.tag}", version, commit and f"commit {commit}")))
