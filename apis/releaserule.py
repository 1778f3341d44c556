"""ReleaseRule: when the workloads that it selects may roll out, and with which images."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache

import msgspec

from apis import labelselector, names, publickeys, selectors, strict, windows
from apis.deploymentconfig import to_json
from apis.labelselector import WrittenSelector
from apis.loose import Json, mapping
from apis.meta import Condition, Object, View, find_condition, parse_time, raw_spec
from apis.snapshot import Invalid
from apis.strict import Int32, Strict
from apis.windows import Window, WindowSpec

API_VERSION = f"{names.ROLLKEEPER_GROUP}/v1"
KIND = "ReleaseRule"
OPEN = "Open"
"""The type of a condition."""
MAX_WINDOWS = 50
MAX_RECURRING = 10
MAX_KEYS = 10
MAX_DESCRIPTION_CHARS = 200


class RuleSpec(Strict, frozen=True):
    description: str = ""
    selector: WrittenSelector | None = None
    namespace_selector: WrittenSelector | None = None
    windows: tuple[WindowSpec, ...] = ()
    min_image_age_seconds: Int32 = 0
    public_keys: tuple[str, ...] | None = None


class RuleStatus(View, frozen=True):
    observed_generation: int = 0
    conditions: tuple[Condition, ...] = ()


class StoredRule(Object, frozen=True):
    spec: msgspec.Raw = msgspec.Raw(b"{}")
    status: RuleStatus = RuleStatus()

    def __post_init__(self) -> None:
        msgspec.structs.force_setattr(self, "spec", raw_spec(self.spec))


@dataclass(frozen=True)
class Rule:
    """A ReleaseRule as read. One with a `problem` has only its selectors, and holds all that they select."""

    name: str = ""
    """With its namespace, if it reaches others."""
    problem: str = ""
    description: str = ""
    windows: tuple[Window, ...] = ()
    min_age_seconds: int = 0
    keys: tuple[str, ...] = ()
    selector: Json = field(default_factory=dict, compare=False)
    namespace_selector: Json | None = field(default=None, compare=False)
    closed_at: float = field(default=0, compare=False)
    """Since when its status has said that it is closed, if it does."""

    def selects(self, labels: Mapping[str, str]) -> bool:
        return selectors.selects(self.selector, dict(labels))


def read(stored: StoredRule, home: str) -> Rule:
    """`home` is the controller's namespace, the only one whose rules may reach others."""
    meta = stored.metadata
    rule = _read(meta.namespace, meta.name, bytes(stored.spec), home)
    is_open = find_condition(stored.status.conditions, OPEN)
    is_closed = is_open and is_open.status == "False"
    return (
        replace(rule, closed_at=parse_time(is_open.last_transition_time)) if is_open and is_closed else rule
    )


@lru_cache(2048)
def _read(namespace: str, name: str, spec: bytes, home: str) -> Rule:
    written = mapping(msgspec.json.decode(spec))
    reaches = written.get("namespaceSelector") is not None
    rule = Rule(name, selector=_selector(written.get("selector")))
    if reaches and namespace == home:
        rule = replace(
            rule, name=f"{home}/{name}", namespace_selector=_selector(written["namespaceSelector"])
        )
    elif reaches:
        fix = f"remove it, or create the rule in {home}"
        return replace(
            rule, problem=f"spec.namespaceSelector: works only in the controller's namespace; {fix}"
        )
    parsed = strict.decode(spec, RuleSpec, KIND)
    if isinstance(parsed, Invalid):
        return replace(rule, problem=parsed.message)
    if problem := next(_errors(parsed), ""):
        return replace(rule, problem=problem)
    return replace(
        rule,
        description=" ".join(parsed.description.split()),
        windows=tuple(map(windows.read, parsed.windows)),
        min_age_seconds=parsed.min_image_age_seconds,
        keys=parsed.public_keys or (),
    )


def _selector(written: object) -> Json:
    """One that cannot be read selects everything."""
    try:
        selector = msgspec.convert(written or {}, WrittenSelector)
    except msgspec.ValidationError:
        return {}
    return {} if any(labelselector.errors(selector)) else to_json(selector)


def _errors(spec: RuleSpec) -> Iterator[str]:
    keys, recurring = spec.public_keys or (), [window for window in spec.windows if window.schedule]
    for path, count, what, limit in (
        ("description", len(spec.description), "characters", MAX_DESCRIPTION_CHARS),
        ("windows", len(spec.windows), "entries", MAX_WINDOWS),
        ("windows", len(recurring), "schedules", MAX_RECURRING),
        ("publicKeys", len(keys), "entries", MAX_KEYS),
    ):
        if count > limit:
            yield f"spec.{path}: has {count} {what}; use at most {limit}"
    for path, selector in (("selector", spec.selector), ("namespaceSelector", spec.namespace_selector)):
        yield from (f"spec.{path}{error}" for error in labelselector.errors(selector))
    if not 0 <= spec.min_image_age_seconds <= windows.MAX_SECONDS:
        yield f"spec.minImageAgeSeconds: is {spec.min_image_age_seconds}; use 0 to {windows.MAX_SECONDS}"
    if spec.public_keys == ():
        yield "spec.publicKeys: is empty; add a key, or remove the field"
    for index, key in enumerate(keys):
        if problem := publickeys.problem(key):
            yield f"spec.publicKeys[{index}]: {problem}"
    for index, window in enumerate(spec.windows):
        try:
            windows.read(window)
        except windows.BadWindow as error:
            yield f"spec.windows[{index}]{error}"
