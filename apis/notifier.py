"""Notifier: where messages about rollouts go, and which ones. `apis.notices` has its status."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from functools import lru_cache

import msgspec

from apis import labelselector, names, podrules, selectors, strict
from apis.deploymentconfig import to_json
from apis.labelselector import WrittenSelector
from apis.meta import Json, Object, raw_spec
from apis.notices import NotifierEvent, NotifierStatus
from apis.snapshot import Invalid
from apis.strict import Strict

API_VERSION = f"{names.ROLLKEEPER_GROUP}/v1"
KIND = "Notifier"
DEFAULT_EVENTS = frozenset(NotifierEvent) - {NotifierEvent.COMPLETED}
"""Those that need a person."""


class NotifierFormat(StrEnum):
    SLACK = "slack"
    TEAMS = "teams"
    JSON = "json"


class NotifierSpec(Strict, frozen=True):
    secret: str = ""
    format: str = ""
    events: tuple[str, ...] | None = None
    selector: WrittenSelector | None = None
    namespace_selector: WrittenSelector | None = None


class StoredNotifier(Object, frozen=True):
    spec: msgspec.Raw = msgspec.Raw(b"{}")
    status: NotifierStatus = NotifierStatus()

    def __post_init__(self) -> None:
        msgspec.structs.force_setattr(self, "spec", raw_spec(self.spec))

    @property
    def is_observed(self) -> bool:
        """Whether its status is its own, and is about its present spec."""
        meta = self.metadata
        return (self.status.uid, self.status.observed_generation) == (meta.uid, meta.generation)

    @property
    def test_request(self) -> str:
        """The test message that is asked for. A request that came along in a backup does not count."""
        uid, _, nonce = self.metadata.annotations.get(names.NOTIFY_TEST, "").partition("/")
        return nonce[:64] if uid == self.metadata.uid else ""


@dataclass(frozen=True)
class Notifier:
    """A Notifier as read. One with a `problem` wants no event."""

    problem: str = ""
    secret: str = ""
    format: NotifierFormat = NotifierFormat.JSON
    events: frozenset[NotifierEvent] = frozenset()
    selector: Json = field(default_factory=dict)
    namespace_selector: Json | None = None

    def selects(self, labels: Mapping[str, str]) -> bool:
        return selectors.selects(self.selector, dict(labels))

    def reported_as(self, event: NotifierEvent, *, completes: bool = False) -> NotifierEvent | None:
        """A rollback that `completes` is a completed rollout too, for those who listen only for that."""
        wanted = (event, NotifierEvent.COMPLETED) if completes else (event,)
        return next((each for each in wanted if each in self.events), None)


def read(stored: StoredNotifier, home: str) -> Notifier:
    """`home` is the controller's namespace, the only one whose Notifiers may reach others."""
    return _read(bytes(stored.spec), "" if stored.metadata.namespace == home else home)


@lru_cache(512)
def _read(written: bytes, home_elsewhere: str) -> Notifier:
    spec = strict.decode(written, NotifierSpec, KIND)
    if isinstance(spec, Invalid):
        return Notifier(spec.message)
    if problem := next(_errors(spec, home_elsewhere), ""):
        return Notifier(problem)
    return Notifier(
        secret=spec.secret,
        format=NotifierFormat(spec.format),
        events=DEFAULT_EVENTS if spec.events is None else frozenset(map(NotifierEvent, spec.events)),
        selector=to_json(spec.selector) if spec.selector else {},
        namespace_selector=None if spec.namespace_selector is None else to_json(spec.namespace_selector),
    )


def _errors(spec: NotifierSpec, home_elsewhere: str) -> Iterator[str]:
    # The value is never quoted: a URL may have been pasted here.
    if not podrules.is_dns_subdomain(spec.secret):
        yield "spec.secret: write the name of a Secret in this namespace that has the key url"
    if spec.format not in tuple(NotifierFormat):
        yield "spec.format: write slack, teams or json"
    if spec.events == ():
        yield "spec.events: is empty; add an event, or remove the field"
    for index, event in enumerate(spec.events or ()):
        if event not in tuple(NotifierEvent):
            yield f"spec.events[{index}]: write one of {', '.join(NotifierEvent)}"
    for path, selector in (("selector", spec.selector), ("namespaceSelector", spec.namespace_selector)):
        yield from (f"spec.{path}{error}" for error in labelselector.errors(selector))
    if spec.namespace_selector is not None and home_elsewhere:
        fix = f"remove it, or create the Notifier in {home_elsewhere}"
        yield f"spec.namespaceSelector: works only in the controller's namespace; {fix}"
