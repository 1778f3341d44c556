from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from apis import windows
from apis.meta import format_time, parse_time
from apis.releaserule import Rule
from triggers.closures import MAX_RULES, closure


def rule(*specs, name="rule"):
    return Rule(
        name, windows=tuple(windows.read(msgspec.convert(spec, windows.WindowSpec)) for spec in specs)
    )


def deny(schedule, duration, zone="Europe/Berlin", **more):
    return {"kind": "deny", "schedule": schedule, "duration": duration, "timeZone": zone, **more}


def allow(*args, **more):
    return deny(*args, **more) | {"kind": "allow"}


def until(rules, now):
    """`open`, or when it opens."""
    hold = closure(tuple(rules), parse_time(f"{now}Z")).hold
    return "open" if hold is None else hold.until and hold.until[:16]


WEEKEND, NIGHT, OFFICE = deny("0 16 * * 5", "64h"), deny("30 2 * * *", "20m"), allow("0 9 * * 1-5", "8h")
# In UTC. Berlin's clocks change at 01:00 UTC on 28 March and 31 October 2027.
CASES = {
    "just before a start": ([WEEKEND], "2027-01-08T14:59:59", "open"),
    "at a start": ([WEEKEND], "2027-01-08T15:00:00", "2027-01-11T07:00"),
    "at an end": ([WEEKEND], "2027-01-11T07:00:00", "open"),
    "across spring, 9:00 by the clock": ([WEEKEND], "2027-03-28T12:00:00", "2027-03-29T07:00"),
    "across autumn, 7:00 by the clock": ([WEEKEND], "2027-10-31T12:00:00", "2027-11-01T06:00"),
    "a 02:30 that is skipped comes at 03:00": ([NIGHT], "2027-03-28T01:00:00", "2027-03-28T01:20"),
    "and not before": ([NIGHT], "2027-03-28T00:59:00", "open"),
    "the first 02:30": ([NIGHT], "2027-10-31T00:35:00", "2027-10-31T00:50"),
    "not the second": ([NIGHT], "2027-10-31T01:35:00", "open"),
    "the first lasts into the second 02:10": (
        [deny("30 2 * * *", "1h")],
        "2027-10-31T01:10:00",
        "2027-10-31T01:30",
    ),
    "an allow opens by Monday's clock": ([OFFICE], "2027-03-27T12:00:00", "2027-03-29T07:00"),
    "inside an allow": ([OFFICE], "2027-03-29T07:00:00", "open"),
    "a deny wins": ([OFFICE, deny("0 8 * * *", "2h")], "2027-01-11T08:30:00", "2027-01-11T09:00"),
    "either allow does": ([OFFICE, allow("0 20 * * *", "1h")], "2027-01-11T17:00:00", "2027-01-11T19:00"),
    "a freeze that ends on a Saturday": (
        [OFFICE, {"kind": "deny", "until": "2027-01-16T00:00:00Z"}],
        "2027-01-11T09:00:00",
        "2027-01-18T08:00",
    ),
    "a freeze yet to come": (
        [{"kind": "deny", "from": "2027-02-01T00:00:00Z"}],
        "2027-01-11T09:00:00",
        "open",
    ),
    "a freeze with no end": ([{"kind": "deny"}], "2027-01-11T09:00:00", None),
    "windows without a gap": ([deny("* * * * *", "1h")], "2027-01-11T09:00:00", None),
    "an allow that is over": (
        [{"kind": "allow", "until": "2027-01-01T00:00:00Z"}],
        "2027-01-11T09:00:00",
        None,
    ),
}


@pytest.mark.parametrize(("specs", "now", "expected"), CASES.values(), ids=CASES)
def test_when_a_rule_opens(specs, now, expected):
    assert until([rule(*specs)], now) == expected


def test_every_rule_must_be_open():
    assert until([rule(OFFICE), rule(allow("0 15 * * *", "8h"))], "2027-01-11T09:00:00") == "2027-01-11T14:00"


@pytest.mark.parametrize(("second", "allowed"), [(True, True), (False, False)])
def test_a_person_needs_the_leave_of_every_window_in_the_way(second, allowed):
    rules = (rule(WEEKEND | {"allowManual": True}), rule(OFFICE | {"allowManual": second}))
    assert closure(rules, parse_time("2027-01-09T12:00:00Z")).hold.allow_manual is allowed


def test_too_many_rules_hold_but_freezes_that_have_ended_do_not_count():
    ended = (rule({"kind": "deny", "until": "2020-01-01T00:00:00Z"}),) * 100
    assert closure(ended + (Rule(min_age_seconds=1),) * MAX_RULES, 2e9).hold is None
    assert closure((Rule(min_age_seconds=1),) * (MAX_RULES + 1), 2e9).hold.reason == "InvalidRule"


CHANGES = {
    "Europe/Berlin": ("2027-03-28T01:00:00Z", "2027-10-31T01:00:00Z"),
    "America/New_York": ("2027-03-14T07:00:00Z", "2027-11-07T06:00:00Z"),
    "Australia/Lord_Howe": ("2027-04-03T15:00:00Z", "2027-10-02T15:30:00Z"),
}


def starts(zone, hour, minute, around):
    """Worked out without cron: each day, the first minute whose wall clock shows that time or a later one."""
    today = datetime.fromtimestamp(around, ZoneInfo(zone)).date()
    for day in (today + timedelta(days) for days in range(-3, 4)):
        wanted = datetime(day.year, day.month, day.day, hour, minute, tzinfo=ZoneInfo(zone))
        near = range(int(wanted.timestamp()) - 7200, int(wanted.timestamp()) + 7200, 600)
        yield next(t for t in near if datetime.fromtimestamp(t, wanted.tzinfo) >= wanted)


@given(
    st.sampled_from([(zone, change) for zone, both in CHANGES.items() for change in both]),
    st.integers(0, 4),
    st.sampled_from([0, 10, 30, 50]),
    st.integers(1, 20 * 6).map(lambda tens: tens * 600),
    st.integers(-4 * 3600, 4 * 3600) | st.integers(-86400, 86400),
    st.booleans(),
)
def test_a_daily_window_is_right_around_both_clock_changes(place, hour, minute, seconds, offset, denies):
    zone, now = place[0], parse_time(place[1]) + offset
    spec = (deny if denies else allow)(f"{minute} {hour} * * *", f"{seconds}s", zone)
    every = list(starts(zone, hour, minute, now))
    active = [start for start in every if start <= now < start + seconds]
    change = active[0] + seconds if active else min(start for start in every if start > now)
    hold, changes_at = closure((rule(spec),), now)
    assert changes_at == change
    assert (hold and hold.until) == (format_time(change) if bool(active) == denies else None)
