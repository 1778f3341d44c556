"""Where a rollout under a RolloutPolicy stands, as `status` shows it."""

import math

import msgspec

from apis import policy
from apis.core import Phase, Revision
from apis.meta import format_time
from strategies import gates
from strategies.progress import CheckRecord, Progress


class CheckReport(msgspec.Struct, frozen=True, rename="camel"):
    name: str
    result: str
    """Passed, Failed, Unknown, or Pending before the first measurement."""
    detail: str
    measured_at: str | None
    failures: int
    failure_limit: int


class GateReport(msgspec.Struct, frozen=True, rename="camel"):
    title: str
    reached: bool
    """Whether its pods are available, so that its hold has begun."""
    seconds_left: int
    hold_until: str | None
    approval: str
    """Needed, Given or None."""
    checks: list[CheckReport]


def gate_of(revision: Revision | None, now: float) -> GateReport | None:
    """The gate that a running rollout is at or is heading for."""
    if revision is None or revision.phase is not Phase.RUNNING or revision.cancelled:
        return None
    fixed, progress = policy.of(revision), Progress.of(revision)
    if not isinstance(fixed, policy.Policy) or not (gate := gates.current(fixed, progress)):
        return None
    if gate.after_switch and not progress.switched:
        return None
    hold_until = (progress.hold_started_at or now) + gate.hold_seconds
    return GateReport(
        title=gate.title,
        reached=progress.hold_started_at > 0,
        seconds_left=max(0, math.ceil(round(hold_until - now, 3))),
        hold_until=format_time(hold_until) if progress.hold_started_at else None,
        approval="None" if not gate.approval else "Given" if gates.approved(revision) else "Needed",
        checks=[_check(check, progress.checks.get(check.name)) for check in fixed.checks],
    )


def _check(check: policy.Check, record: CheckRecord | None) -> CheckReport:
    if record is None:
        return CheckReport(check.name, "Pending", "", None, 0, check.failure_limit)
    at = format_time(record.at)
    return CheckReport(
        check.name, record.result.value, record.detail, at, record.failures, check.failure_limit
    )
