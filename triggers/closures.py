"""Whether a workload's ReleaseRules let a rollout start now, and if not, until when."""

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from apis.meta import format_time
from apis.releaseholds import HoldReason, ReleaseHold
from apis.releaserule import Rule
from apis.windows import Window

MAX_RULES = 20
"""For one workload."""
# Windows may follow one another for ever, so the search for an opening looks at no more than this many.
_MAX_LOOKS = 400


class Closure(NamedTuple):
    hold: ReleaseHold | None
    """None while rollouts may start."""
    changes_at: float = math.inf
    """When to ask again."""


class _Bar(NamedTuple):
    """One reason why a rule is closed."""

    lasts_until: float
    rule: Rule
    windows: tuple[Window, ...]


def closure(rules: tuple[Rule, ...], now: float) -> Closure:
    rules = tuple(rule for rule in rules if not _is_spent(rule, now))
    if len(rules) > MAX_RULES:
        message = f"{len(rules)} ReleaseRules select it, and the limit is {MAX_RULES}; merge or delete some"
        return Closure(ReleaseHold(HoldReason.INVALID, rules[MAX_RULES].name, message))
    if invalid := next((rule for rule in rules if rule.problem), None):
        message = f"ReleaseRule {invalid.name} is invalid: {invalid.problem}"
        return Closure(ReleaseHold(HoldReason.INVALID, invalid.name, message))
    changes_at = min((window.at(now)[1] for rule in rules for window in rule.windows), default=math.inf)
    if not (bars := list(_bars(rules, now))):
        return Closure(None, changes_at)
    longest = max(bars, key=lambda bar: bar.lasts_until)
    opens_at, rule, first = _opening(rules, longest.lasts_until), longest.rule, longest.windows[0]
    is_freeze = first.denies and not first.schedule
    until = format_time(math.ceil(opens_at)) if opens_at < math.inf else None
    ending = f"until {until}" if until else "until it is lifted" if is_freeze else "with no opening in sight"
    described = f" ({rule.description})" if rule.description else ""
    hold = ReleaseHold(
        HoldReason.FREEZE if is_freeze else HoldReason.WINDOW,
        rule.name,
        f"ReleaseRule {rule.name}{described} {'freezes' if is_freeze else 'holds'} rollouts {ending}",
        until,
        allow_manual=all(window.allow_manual for bar in bars for window in bar.windows),
    )
    return Closure(hold, changes_at)


def _is_spent(rule: Rule, now: float) -> bool:
    """Like a freeze that has ended. Such rules pile up, and must not count against the limit."""
    has_ended = all(window.denies and window.end <= now for window in rule.windows)
    return has_ended and not (rule.problem or rule.keys or rule.min_age_seconds)


def _bars(rules: tuple[Rule, ...], now: float) -> Iterator[_Bar]:
    for rule in rules:
        states = {window: window.at(now) for window in rule.windows}
        yield from (_Bar(end, rule, (w,)) for w, (active, end) in states.items() if w.denies and active)
        allows = {window: state for window, state in states.items() if not window.denies}
        if allows and not any(active for active, _ in allows.values()):
            yield _Bar(min(start for _, start in allows.values()), rule, tuple(allows))


@lru_cache(1024)
def _opening(rules: tuple[Rule, ...], time: float) -> float:
    """The first time from `time` on at which no rule is closed."""
    for _ in range(max(4, _MAX_LOOKS // sum(len(rule.windows) for rule in rules))):
        later = (
            max((bar.lasts_until for bar in _bars(rules, time)), default=time) if time < math.inf else time
        )
        if later == time:
            return time
        time = later
    return math.inf
