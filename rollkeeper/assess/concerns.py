"""What an assessment says. Scripts read these names, so fields are only ever added."""

from enum import StrEnum

import msgspec

from apis.loose import Json
from rollkeeper.manifests import kinds
from rollkeeper.manifests.reliance import Topic


class Effort(StrEnum):
    BLOCKER = "blocker"
    """`convert` and `apply` refuse the object."""
    WORK = "work"
    """The app, or a part of it, does not work after the move until this is done."""
    CHECK = "check"
    """It depends on something that cannot be seen from here, such as the image or the new cluster."""


class Readiness(StrEnum):
    READY = "ready"
    NEEDS_WORK = "needs-work"
    BLOCKED = "blocked"


class Concern(msgspec.Struct, frozen=True):
    level: Effort
    topic: Topic
    object: str
    cause: str
    fix: str


class AppAssessment(msgspec.Struct, frozen=True):
    """A workload with what belongs to it; or, with no kind and name, objects that belong to none."""

    namespace: str
    kind: str
    name: str
    file: str
    verdict: Readiness
    moves: list[str]
    """The objects that need no work."""
    concerns: list[Concern]


class Unread(msgspec.Struct, frozen=True):
    source: str
    cause: str


class Assessment(msgspec.Struct, frozen=True, rename="camel"):
    complete: bool
    summary: dict[str, int]
    """How many apps have each verdict."""
    apps: list[AppAssessment]
    others: list[AppAssessment]
    unread: list[Unread]
    skipped_namespaces: list[str]


def work(topic: Topic, obj: Json, cause: str, fix: str) -> Concern:
    return Concern(Effort.WORK, topic, kinds.label(obj), cause, fix)


def check(topic: Topic, obj: Json, cause: str, fix: str) -> Concern:
    return Concern(Effort.CHECK, topic, kinds.label(obj), cause, fix)
