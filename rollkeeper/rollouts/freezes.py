"""A freeze is a ReleaseRule with one deny window: its name, its manifest, and who may change it. Pure."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import msgspec

from apis import podrules, releaserule, windows
from apis.loose import mapping
from apis.meta import Json, find_condition, format_time
from apis.releaserule import StoredRule
from rollkeeper.errors import EXIT_USAGE, UserError
from rollkeeper.rollouts import labelselectors

LABEL = "rollkeeper.io/freeze"
"""Marks the rules that `freeze` may replace and `unfreeze` may delete."""


@dataclass(frozen=True)
class FreezeTarget:
    name: str
    selector: Json
    everywhere: bool

    @property
    def selectors(self) -> Json:
        """As fields of the rule's spec."""
        reach: Json = {"namespaceSelector": {}} if self.everywhere else {}
        return ({"selector": self.selector} if self.selector else {}) | reach

    def published_name(self, namespace: str) -> str:
        """How a DC's status names the rule."""
        return f"{namespace}/{self.name}" if self.everywhere else self.name


def target(selector: str | None, name: str | None, *, everywhere: bool) -> FreezeTarget:
    """The default name follows from what is selected, so that a second run finds the first one's rule."""
    parsed = {} if selector is None else labelselectors.parse(selector)
    if name is None:
        mark = hashlib.sha256(msgspec.json.encode(parsed, order="sorted")).hexdigest()[:10]
        name = "freeze" + ("-all" if everywhere else "") + (f"-{mark}" if parsed else "")
    elif not podrules.is_dns_label(name):
        raise _usage(f"--name {name!r} cannot name a ReleaseRule; {podrules.DNS_LABEL_FIX}")
    return FreezeTarget(name, parsed, everywhere)


def spec(
    aim: FreezeTarget,
    now: float,
    *,
    since: str | None = None,
    until: str | None = None,
    duration: str | None = None,
    reason: str = "",
    allow_manual: bool = False,
) -> Json:
    if until is not None and duration is not None:
        raise _usage("--for and --until each say when the freeze ends; drop one")
    if len(reason) > (limit := releaserule.MAX_DESCRIPTION_CHARS):
        raise _usage(f"--reason has {len(reason)} characters; use at most {limit}")
    window: Json = {"kind": "deny"}
    start = now
    if since is not None:
        start = _future("--from", since, now, "drop it to freeze at once")
        window["from"] = format_time(start)
    if duration is not None:
        if not 0 < (seconds := windows.duration_seconds(duration)) <= windows.MAX_SECONDS:
            raise _usage(
                f"--for {duration!r} is not a duration of up to 366d; write it like 45m, 1h30m or 2d"
            )
        window["until"] = format_time(math.ceil(start + seconds))
    if until is not None:
        if (end := _future("--until", until, now, "give a later time, or use --for")) <= start:
            raise _usage(f"--until {until} is not after --from {since}; correct one of them")
        window["until"] = format_time(end)
    window |= {"allowManual": True} if allow_manual else {}
    return ({"description": reason} if reason else {}) | aim.selectors | {"windows": [window]}


def manifest(namespace: str, name: str, wanted: Json) -> Json:
    metadata = {"name": name, "namespace": namespace, "labels": {LABEL: "true"}}
    head = {"apiVersion": releaserule.API_VERSION, "kind": releaserule.KIND}
    return head | {"metadata": metadata, "spec": wanted}


def summary(wanted: Json) -> str:
    """Of a spec that `spec` has made."""
    [window] = wanted["windows"]
    start = f"from {window['from']} " if "from" in window else ""
    manual = "; manual rollouts are allowed" if window.get("allowManual") else ""
    return f"freezes rollouts {start}until {window.get('until', 'it is lifted')}{manual}"


def require_ours(stored: StoredRule, fix: str) -> None:
    if not _is_freeze(stored):
        raise UserError(f"{subject(stored)} was not made by `rollkeeper freeze`; {fix}")


def require_same_target(stored: StoredRule, aim: FreezeTarget, fix: str) -> None:
    if _selectors(stored) != aim.selectors:
        raise UserError(f"{subject(stored)} is a freeze with another selector; {fix}")


def reaches_everywhere(stored: StoredRule) -> bool:
    return "namespaceSelector" in _selectors(stored)


def closure(stored: StoredRule) -> str:
    """What the rule holds now, as far as the controller has said."""
    is_open = find_condition(stored.status.conditions, "Open")
    return is_open.message if is_open and is_open.status == "False" else ""


def nothing_to_lift(name: str, namespace: str, rules: Sequence[StoredRule]) -> str:
    lines = [
        f"  {lift_command(rule)}  # {closure(rule) or 'not in force now'}"
        for rule in filter(_is_freeze, rules)
    ]
    others = "; these exist:" if lines else ", nor any other; `rollkeeper status` shows what holds a DC"
    return "\n".join([f"there is no freeze {name} in namespace {namespace}{others}", *lines])


def lift_command(stored: StoredRule) -> str:
    meta = stored.metadata
    where = "-A --controller-namespace" if reaches_everywhere(stored) else "-n"
    return f"rollkeeper unfreeze --name {meta.name} {where} {meta.namespace}"


def subject(stored: StoredRule) -> str:
    return f"ReleaseRule {stored.metadata.name} in namespace {stored.metadata.namespace}"


def _is_freeze(stored: StoredRule) -> bool:
    return stored.metadata.labels.get(LABEL) == "true"


def _selectors(stored: StoredRule) -> Json:
    written = mapping(msgspec.json.decode(stored.spec))
    return {field: written[field] for field in ("selector", "namespaceSelector") if field in written}


def _future(flag: str, text: str, now: float, fix: str) -> int:
    try:
        moment = datetime.fromisoformat(text.strip())
    except ValueError:
        raise _usage(f"{flag} {text!r} is not a time; write it like {format_time(now + 3600)}") from None
    if moment.tzinfo is None:
        # A laptop and a pipeline would each read it in their own zone.
        example = moment.isoformat(timespec="minutes")
        raise _usage(f"{flag} {text} names no time zone; write {example}Z for UTC, or {example}+01:00")
    if moment.timestamp() <= now:
        raise _usage(f"{flag} {text} is in the past, since it is now {format_time(now)}; {fix}")
    return math.ceil(moment.timestamp())


def _usage(message: str) -> UserError:
    return UserError(message, exit_code=EXIT_USAGE)
