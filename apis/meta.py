"""What every typed view shares: metadata, conditions and timestamps.

A view holds only the fields that we read, so it is never written back whole. Times are Unix seconds.
"""

from datetime import UTC, datetime
from typing import Any

import msgspec

from apis import nesting

Json = dict[str, Any]

_LAST_SECOND = datetime(9999, 12, 31, tzinfo=UTC).timestamp()


class View(msgspec.Struct, frozen=True, rename="camel", omit_defaults=True, gc=False):
    """A read-only view of part of an API object. Subclasses repeat `frozen=True` for type checkers."""


class OwnerReference(View, frozen=True):
    kind: str = ""
    name: str = ""
    uid: str = ""
    api_version: str = ""
    controller: bool = False


class ObjectMeta(View, frozen=True):
    name: str = ""
    namespace: str = ""
    uid: str = ""
    resource_version: str = ""
    generation: int = 0
    creation_timestamp: str | None = None
    deletion_timestamp: str | None = None
    deletion_grace_period_seconds: int = 0
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}
    owner_references: tuple[OwnerReference, ...] = ()
    finalizers: tuple[str, ...] = ()

    @property
    def controller_uid(self) -> str:
        return next((owner.uid for owner in self.owner_references if owner.controller), "")


class Object(View, frozen=True):
    """Any API object. On its own, a view of the metadata alone."""

    metadata: ObjectMeta = ObjectMeta()

    @property
    def has_status(self) -> bool:
        """Whether the server sent one, even an empty one. Without it the view holds its class's default."""
        return getattr(self, "status", None) is not getattr(type(self)(), "status", None)


class ObjectReference(View, frozen=True):
    kind: str = ""
    name: str = ""
    namespace: str = ""


class Condition(View, frozen=True):
    type: str = ""
    status: str = ""
    reason: str = ""
    message: str = ""
    last_update_time: str | None = None
    last_transition_time: str | None = None


def raw_spec(spec: msgspec.Raw) -> msgspec.Raw:
    """A copy that is safe to decode. The original points into the whole response, and would keep it alive."""
    return msgspec.Raw(nesting.cut(bytes(spec)))


def find_condition(conditions: tuple[Condition, ...], type_: str) -> Condition | None:
    return next((condition for condition in conditions if condition.type == type_), None)


def parse_time(text: str | None) -> float:
    """An RFC 3339 timestamp in Unix seconds; 0 if it is absent or malformed."""
    try:
        return datetime.fromisoformat(text).timestamp() if text else 0.0
    except (ValueError, OverflowError):
        return 0.0


def utc(seconds: float) -> datetime:
    """A time from a damaged record becomes the nearest one that a calendar has."""
    return datetime.fromtimestamp(min(max(0, seconds), _LAST_SECOND), UTC)


def format_time(seconds: float) -> str:
    return utc(seconds).strftime("%Y-%m-%dT%H:%M:%SZ")
