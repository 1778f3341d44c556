"""Metric checks: when to ask Prometheus, and what its answer means. Only a number within bounds is a pass."""

import math
from dataclasses import dataclass
from string import Template

from apis import names
from apis.causes import Cause
from apis.policy import Check
from strategies.attempt import Attempt
from strategies.diagnosis import clean
from strategies.progress import CheckRecord, CheckResult
from strategies.steps import Question, Step, Wait


@dataclass(frozen=True)
class Sample:
    values: tuple[float, ...] = ()
    """One for each series."""
    error: str = ""


@dataclass(frozen=True)
class Measure(Question[Sample | None]):
    """The answer is None while the query is under way."""

    ages = True

    query: str
    round: float
    """Tells one measurement from the next."""


def judge(check: Check, sample: Sample) -> tuple[CheckResult, str]:
    """Every series must be within bounds."""
    if sample.error or not sample.values:
        return CheckResult.UNKNOWN, clean(sample.error) or "no data"
    numbers = [value for value in sample.values if not math.isnan(value)]
    if numbers and check.max is not None and max(numbers) > check.max:
        return CheckResult.FAILED, f"{max(numbers):g} is above the maximum of {check.max:g}"
    if numbers and check.min is not None and min(numbers) < check.min:
        return CheckResult.FAILED, f"{min(numbers):g} is below the minimum of {check.min:g}"
    if not all(map(math.isfinite, sample.values)):
        has_nan = len(numbers) < len(sample.values)
        return CheckResult.UNKNOWN, "the value is NaN" if has_nan else "the value is infinite"
    return CheckResult.PASSED, f"{min(numbers) if check.max is None else max(numbers):g}"


def run(attempt: Attempt) -> Step:
    """Take the measurements that are due. A `Wait` has a message while any check stands in the way."""
    progress, now = attempt.progress, attempt.now
    # A hold is judged afresh when it starts, and once more when it is over.
    since = max(progress.hold_started_at, progress.released_at)
    due_times, blockers, unknown = [], [], False
    for check in attempt.policy.checks:
        record = progress.checks.get(check.name, CheckRecord())
        fresh = record.at >= since
        if fresh and now < record.at + check.interval_seconds:
            due_times.append(record.at + check.interval_seconds)
        else:
            question = Measure(_query(attempt, check), max(record.at, since))
            if question not in attempt.scene.answers:
                return question
            if sample := question.answer_in(attempt.scene.answers):
                return _record(attempt, check, record, sample)
        if record.at >= progress.hold_started_at and record.result is not CheckResult.PASSED:
            blockers.append(f"check {check.name}: {record.detail}")
            unknown |= record.result is CheckResult.UNKNOWN
        elif not fresh:
            blockers.append(f"check {check.name}: measuring")
    stuck, cause = unknown and progress.released_at > 0, Cause.CHECK if blockers else Cause.OTHER
    return Wait(min(due_times, default=None), "; ".join(blockers), stuck, cause)


def _query(attempt: Attempt, check: Check) -> str:
    """The values are names of Kubernetes objects, so none can hold a quote."""
    meta, active = attempt.target.metadata, attempt.scene.active
    return Template(check.query).safe_substitute(
        namespace=meta.namespace,
        name=meta.labels.get(names.CONFIG_NAME, ""),
        revision=meta.name,
        previous=active.name if active else "",
    )


def _record(attempt: Attempt, check: Check, before: CheckRecord, sample: Sample) -> Step:
    result, detail = judge(check, sample)
    failures = before.failures + (result is CheckResult.FAILED)
    record = CheckRecord(attempt.now, result, detail, failures)
    news = result is CheckResult.FAILED or result is not before.result or not before.at
    lines = [f"--> Check {check.name}: {result.value.lower()} ({detail})"] if news else []
    update = attempt.record(*lines, checks=attempt.progress.checks | {check.name: record})
    if failures <= check.failure_limit:
        return update
    times = "once" if failures == 1 else f"{failures} times"
    message = f"check {check.name} failed {times}: {detail}"
    return update.then(attempt.after(update).fail(message, kind=Cause.CHECK))
