"""The windows of a ReleaseRule: how they are written, and when each one is active."""

import math
import re
import zoneinfo
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache, lru_cache

from cronsim import CronSim, CronSimError

from apis.podrules import quoted
from apis.strict import Strict

DAY_SECONDS = 86400
MAX_SECONDS = 366 * DAY_SECONDS
MAX_SCHEDULE_CHARS = 200

_DURATION = re.compile(r"(?:([0-9]{1,9})d)?(?:([0-9]{1,9})h)?(?:([0-9]{1,9})m)?(?:([0-9]{1,9})s)?")
_UNIT_SECONDS = (DAY_SECONDS, 3600, 60, 1)
# No clock is set back or forward by more.
_SHIFT_SECONDS = 2 * 3600


class BadWindow(ValueError):
    """The message starts with the field, such as `.duration: `."""


class WindowSpec(
    Strict, frozen=True, rename={"since": "from", "time_zone": "timeZone", "allow_manual": "allowManual"}
):
    kind: str
    schedule: str = ""
    duration: str = ""
    time_zone: str = ""
    since: str = ""
    until: str = ""
    allow_manual: bool = False


@dataclass(frozen=True)
class Window:
    denies: bool
    allow_manual: bool = False
    schedule: str = ""
    """With none, it is active once: from `start` until `end`."""
    seconds: int = 0
    zone: str = "UTC"
    start: float = -math.inf
    end: float = math.inf

    def at(self, now: float) -> tuple[bool, float]:
        """Whether it is active, and the first time at which that may change."""
        if not self.schedule:
            if now < self.start:
                return False, self.start
            return (True, self.end) if now < self.end else (False, math.inf)
        # The length is real time, so a window that spans a clock change ends an hour off by the wall clock.
        last, following = _firings(self.schedule, self.zone, int(now // 60) * 60)
        return (True, last + self.seconds) if now < last + self.seconds else (False, following)


def read(spec: WindowSpec) -> Window:
    """Raises `BadWindow`."""
    if spec.kind not in ("allow", "deny"):
        raise BadWindow(f".kind: is {quoted(spec.kind)}; write allow or deny")
    denies, zone = spec.kind == "deny", spec.time_zone.strip()
    if zone and zone not in _zones():
        raise BadWindow(f".timeZone: {quoted(zone)} is unknown; use an IANA name, such as Europe/Berlin")
    if spec.schedule or spec.duration:
        if spec.since or spec.until:
            raise BadWindow(": is both recurring and one-off; use schedule and duration, or from and until")
        schedule = " ".join(spec.schedule.split())
        _check_schedule(schedule)
        if not 0 < (seconds := duration_seconds(spec.duration)) <= MAX_SECONDS:
            raise BadWindow(
                f".duration: is {quoted(spec.duration)}; write one like 1h30m or 2d, of up to 366d"
            )
        return Window(denies, spec.allow_manual, schedule, seconds, zone or "UTC")
    start = _instant(".from", spec.since, zone) if spec.since else -math.inf
    end = _instant(".until", spec.until, zone) if spec.until else math.inf
    if start >= end:
        raise BadWindow(".until: is not after from; correct one of them")
    if not (denies or spec.since or spec.until):
        raise BadWindow(": would allow every time; give it a schedule and a duration, or from and until")
    return Window(denies, spec.allow_manual, start=start, end=end)


def duration_seconds(text: str) -> int:
    """Of `1h30m` and the like; 0 for anything else."""
    found = _DURATION.fullmatch(text.replace(" ", ""))
    return (
        sum(int(n or 0) * unit for n, unit in zip(found.groups(), _UNIT_SECONDS, strict=True)) if found else 0
    )


@cache
def _zones() -> set[str]:
    return zoneinfo.available_timezones() - {"localtime"}


def _check_schedule(schedule: str) -> None:
    fix = 'write five cron fields, such as "0 16 * * 5" for Fridays at 16:00'
    if len(schedule) > MAX_SCHEDULE_CHARS or len(schedule.split()) != 5:
        raise BadWindow(f".schedule: is {quoted(schedule)}; {fix}")
    try:
        first = next(CronSim(schedule, datetime(2025, 12, 31, 23, 59, tzinfo=UTC)), None)
    except CronSimError as error:
        # The week starts on Sunday, so the usual SAT-SUN runs backwards.
        fix += ", or 6,0 for Saturday and Sunday" * ("-" in schedule.split()[4])
        raise BadWindow(f".schedule: {quoted(schedule)} has a {str(error).lower()}; {fix}") from None
    # Finding the next firing of such a schedule is slow, too.
    if first is None or first.year != 2026:
        raise BadWindow(f".schedule: {quoted(schedule)} does not fire every year; use from and until")


def _instant(field: str, text: str, zone: str) -> float:
    try:
        moment = datetime.fromisoformat(text.strip())
        if moment.tzinfo or zone:
            return moment.replace(tzinfo=moment.tzinfo or zoneinfo.ZoneInfo(zone)).timestamp()
    except (ValueError, OverflowError):
        raise BadWindow(f"{field}: {quoted(text)} is no time; write it like 2026-12-24T00:00:00Z") from None
    raise BadWindow(
        f"{field}: {quoted(text)} names no time zone; end it with Z or an offset, or set timeZone"
    )


@lru_cache(4096)
def _firings(schedule: str, zone: str, minute: int) -> tuple[float, float]:
    """The last firing up to `minute`, and the first after it."""

    def local(seconds: int) -> datetime:
        return datetime.fromtimestamp(seconds, zoneinfo.ZoneInfo(zone))

    # CronSim goes by the wall clock. From the second 02:10 of an autumn night it would miss the first 02:30.
    shifts = local(minute - _SHIFT_SECONDS).utcoffset() != local(minute + _SHIFT_SECONDS).utcoffset()
    margin = 2 * _SHIFT_SECONDS + 60 if shifts else 0
    earlier = (firing.timestamp() for firing in CronSim(schedule, local(minute + margin + 1), reverse=True))
    later = (firing.timestamp() for firing in CronSim(schedule, local(minute - margin)))
    return next((t for t in earlier if t <= minute), -math.inf), next(
        (t for t in later if t > minute), math.inf
    )
