"""The places where a guarded rollout stops: each canary step, and before and after a cut-over.

A gate's hold starts once its pods are available. When the time is up and any approval is given, the gate
is released; it opens when the pods are still available and every check has passed since the release.
`timeoutSeconds` counts again from the release, so a hold never uses it up.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from apis import names
from apis.causes import Hold, first_known
from apis.core import Revision
from apis.meta import format_time
from apis.policy import Policy
from strategies import checks
from strategies.actions import UpdateRevision
from strategies.attempt import Attempt
from strategies.progress import Progress
from strategies.rolling import Limits
from strategies.steps import Note, Step, Wait


@dataclass(frozen=True)
class Gate:
    title: str
    percent: int
    hold_seconds: int = 0
    approval: bool = False
    after_switch: bool = False
    is_step: bool = field(default=False, compare=False)
    """Of a canary."""

    def replicas(self, desired: int) -> int:
        """Rounded up: 20% of 4 is 1."""
        return -(-desired * self.percent // 100)

    def share(self, bounds: Limits) -> int:
        """`replicas`, but below 100% the old revision keeps a pod: 60% of 2 is 1.

        Of one replica, the canary is the surge pod. With no surge there is none.
        """
        if self.percent >= 100:
            return bounds.desired
        most = bounds.ceiling - 1 if bounds.desired == 1 else bounds.desired - 1
        return max(0, min(self.replicas(bounds.desired), most))


def of(policy: Policy) -> list[Gate]:
    if cutover := policy.cutover:
        before = [Gate("before the cut-over", 100, approval=True)] if cutover.approval else []
        return [*before, Gate("after the cut-over", 100, cutover.keep_old_seconds, after_switch=True)]
    return [
        Gate(
            f"step {number} of {len(policy.steps)} ({step.percent}%)",
            step.percent,
            step.hold_seconds,
            step.approval,
            is_step=True,
        )
        for number, step in enumerate(policy.steps, 1)
    ]


def current(policy: Policy, progress: Progress) -> Gate | None:
    gates = of(policy)
    return gates[progress.gate] if 0 <= progress.gate < len(gates) else None


def approval_token(progress: Progress) -> str:
    """Good for one gate of one attempt, so an approval never carries over to the next, or to a retry."""
    return f"{progress.started_at:.3f}/{progress.gate}"


def approved(revision: Revision) -> bool:
    return revision.metadata.annotations.get(names.APPROVED) == approval_token(Progress.of(revision))


def pass_through(attempt: Attempt, gate: Gate, scale: Callable[[Attempt], Step | None]) -> Step:
    """`scale` gives the next step towards the gate's size, or None when its pods are available."""
    progress, now = attempt.progress, attempt.now
    if not progress.hold_started_at:
        return scale(attempt) or attempt.record(
            f"--> Holding {gate.title}",
            notes=(Note("RolloutHeld", f'Holding "{attempt.target.name}" {_at(gate)}'),),
            hold_started_at=now,
        )
    hold_until = progress.hold_started_at + gate.hold_seconds
    unapproved = gate.approval and not approved(attempt.target)
    holding = not progress.released_at
    if holding and now >= hold_until and not unapproved:
        return attempt.record(released_at=now, progress_at=now)

    scaling = scale(replace(attempt, progress=progress.restarted(now)) if holding else attempt)
    if scaling and not isinstance(scaling, Wait):
        return scaling
    # With no new pod there is nothing to measure.
    checking = checks.run(attempt) if gate.share(attempt.limits) else Wait()
    if not isinstance(checking, Wait):
        return checking
    waits = [wait for wait in (scaling, checking) if isinstance(wait, Wait)]
    if holding and now < hold_until:
        waits.insert(0, Wait(hold_until, f"holding until {format_time(hold_until)}", hold=Hold.TIME))
    elif holding:
        config = attempt.target.metadata.labels.get(names.CONFIG_NAME, "")
        message = f"waiting for approval; run `rollkeeper promote {config}`"
        waits.insert(0, Wait(message=message, hold=Hold.APPROVAL))
    elif not scaling and not checking.message:
        return _open(attempt, gate)
    wait = Wait(
        min((wait.until for wait in waits if wait.until), default=None),
        f"{gate.title}: " + "; ".join(wait.message for wait in waits if wait.message),
        any(wait.stuck for wait in waits),
        first_known(wait.cause for wait in sorted(waits, key=lambda wait: not wait.stuck)),
        waits[0].hold,
    )
    return wait if holding else attempt.wait_or_fail(wait)


def _open(attempt: Attempt, gate: Gate) -> UpdateRevision:
    return attempt.record(
        f"--> Passed {gate.title}",
        gate=attempt.progress.gate + 1,
        hold_started_at=0,
        released_at=0,
        progress_at=attempt.now,
    )


def _at(gate: Gate) -> str:
    return f"at {gate.title}" if gate.is_step else gate.title
