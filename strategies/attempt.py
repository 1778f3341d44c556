"""One rollout in progress: its RC, its snapshot, and the writes that record each step on that RC."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import msgspec

from apis import names, policy
from apis.causes import Cause
from apis.core import Phase, Revision
from apis.deploymentconfig import ConfigSpec, Strategy, containers
from apis.policy import Policy
from strategies import rolling
from strategies.actions import UpdateRevision
from strategies.progress import CLOCK_SKEW_SECONDS, Progress
from strategies.rolling import Resize
from strategies.scene import Scene
from strategies.steps import Note, Wait

MAX_FAILURE_CHARS = 900
DEPLOYER = "deployer-controller"


@dataclass(frozen=True)
class Attempt:
    scene: Scene
    target: Revision
    spec: ConfigSpec
    """From the snapshot: later edits of the DC, other than its size, do not affect a running rollout."""
    progress: Progress

    @property
    def now(self) -> float:
        return self.scene.now

    @property
    def strategy(self) -> Strategy:
        return self.spec.strategy

    @property
    def policy(self) -> Policy:
        fixed = policy.of(self.target)
        return fixed if isinstance(fixed, Policy) else Policy()

    @property
    def probation_seconds(self) -> int:
        own = self.policy.probation_seconds
        return self.scene.probation_seconds if own is None else own

    @property
    def limits(self) -> rolling.Limits:
        return rolling.limits_of(self.strategy, self.scene.replicas)

    @property
    def others(self) -> list[Revision]:
        return [revision for revision in self.scene.revisions if revision.name != self.target.name]

    @property
    def last_scale_down_at(self) -> float:
        """0 if this rollout has removed no pod yet."""
        times = [
            stored_time(other.metadata.annotations.get(names.SCALED_DOWN_AT, "0")) for other in self.others
        ]
        # One from the far future is damaged. Taken for now, it would put the timeout off for ever.
        plausible = (t for t in times if self.progress.started_at <= t <= self.now + CLOCK_SKEW_SECONDS)
        return min(max(plausible, default=0), self.now)

    @property
    def timeout_seconds(self) -> int:
        return timeout_seconds(self.spec)

    @property
    def stall_deadline(self) -> float:
        return max(self.progress.progress_at, self.last_scale_down_at) + self.timeout_seconds

    @property
    def final_deadline(self) -> float:
        return self.progress.started_at + self.strategy.active_deadline_seconds

    def after(self, update: UpdateRevision) -> "Attempt":
        revision = update.result()
        return Attempt(self.scene.with_revision(revision), revision, self.spec, Progress.of(revision))

    def record(
        self,
        *lines: str,
        replicas: int | None = None,
        annotations: Mapping[str, str | None] | None = None,
        notes: tuple[Note, ...] = (),
        point: str = "",
        retry: bool = False,
        **changes: Any,
    ) -> UpdateRevision:
        """A write to the target with journal `lines`, and `changes` to the fields of its progress.

        With `point`, the lines announce the start of that hook's or deployer's pod, or its `retry`.
        """
        sizes = {other.name: other.spec.replicas for other in self.others}
        resized = [
            _scaling_line(name, before, size)
            for name, size in sizes.items()
            if size != (before := self.progress.sizes.get(name, 0))
        ]
        changes["sizes"] = {name: size for name, size in sizes.items() if size}
        changes["proven"] = self.progress.proven or self.target.available > 0
        progress = msgspec.structs.replace(self.progress, **changes).noting(self.now, *resized)
        progress = progress.noting(self.now, *lines, point=point, retry=retry)
        merged = {names.PROGRESS: progress.encode_over(self.target), **(annotations or {})}
        return UpdateRevision(self.target, replicas, merged, notes=notes)

    def resize(self, resize: Resize, *, in_steps: bool = True) -> UpdateRevision:
        if resize.name == self.target.name:
            line = _scaling_line(resize.name, self.target.spec.replicas, resize.replicas, in_steps=in_steps)
            return self.record(line, replicas=resize.replicas, progress_at=self.now)
        other = next(other for other in self.others if other.name == resize.name)
        annotations = {}
        if resize.replicas < other.spec.replicas:
            annotations[names.SCALED_DOWN_AT] = repr(self.now)
            if self.strategy.type == "Rolling" and names.ORIGINAL_REPLICAS not in other.metadata.annotations:
                annotations[names.ORIGINAL_REPLICAS] = str(other.spec.replicas)
        return UpdateRevision(other, resize.replicas, annotations)

    def wait_or_fail(self, wait: Wait) -> UpdateRevision | Wait:
        """Wait, unless `timeoutSeconds` have passed without progress."""
        if self.now >= self.stall_deadline:
            return self.fail(f"no progress in {self.timeout_seconds}s: {wait.message}", kind=wait.cause)
        return wait.no_later_than(self.stall_deadline)

    def complete(self) -> UpdateRevision:
        message = f'Rolled out "{self.target.name}" in {self.now - self.progress.started_at:.1f}s'
        # A first revision has nothing to give way to.
        probation = self.probation_seconds if self.scene.active and not self.scene.test else 0
        if probation:
            message += (
                f"; it is on probation for {probation}s{'' if self.scene.replicas else ' once it has pods'}"
            )
        return self.record(
            "--> Success",
            replicas=0 if self.scene.test and self.target.spec.replicas else None,
            annotations={
                names.PHASE: Phase.COMPLETE.value,
                names.FINAL_REPLICAS: str(self.scene.replicas),
                names.DESIRED_REPLICAS: None,
                names.UPDATE_SOURCE: None,
                names.DEPLOYER_COMPLETED_AT: go_time(self.now),
                **({names.PROBATION: str(probation)} if probation else {}),
            },
            notes=(Note("RolloutComplete", message),),
            finished_at=self.now,
        )

    def fail(
        self, cause: str, *, kind: Cause = Cause.OTHER, note: Note | None = None, status_reason: str = ""
    ) -> UpdateRevision:
        """Mark the RC Failed. `cause` is the sentence for people, and `kind` the same for programs.

        The way back is `strategies.settling`, which starts from that mark.
        """
        cause = cause[:MAX_FAILURE_CHARS]
        annotations = {names.PHASE: Phase.FAILED.value, names.DEPLOYER_COMPLETED_AT: go_time(self.now)}
        if status_reason:
            annotations[names.STATUS_REASON] = status_reason
        # With no good revision to return to, the pods that are available stay. They are counted once,
        # here: counting for ever would turn every later restart of a pod into a scale-down.
        keep = 0 if self.scene.test else self.target.available
        trim = (self.scene.active is None or self.scene.test) and keep < self.target.spec.replicas
        trim = trim and UpdateRevision(self.target, keep).key not in self.scene.refusals
        return self.record(
            f"error: {cause}",
            replicas=keep if trim else None,
            annotations=annotations,
            notes=(note or Note("RolloutFailed", f'Rollout of "{self.target.name}" failed: {cause}', True),),
            failure=cause,
            cause=kind,
            finished_at=self.now,
        )


def timeout_seconds(spec: ConfigSpec) -> int:
    """A pod cannot be ready before its probes start, so their delay does not count."""
    delays = (
        (container.get(probe) or {}).get("initialDelaySeconds", 0)
        for _, _, container in containers(spec.template)
        for probe in ("readinessProbe", "startupProbe")
    )
    return spec.strategy.params.timeout_seconds + int(max(delays, default=0))


def go_time(seconds: float) -> str:
    """The spelling that OpenShift uses in its deployer-pod annotations."""
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%d %H:%M:%S +0000 UTC")


def _scaling_line(name: str, before: int, after: int, *, in_steps: bool = True) -> str:
    direction = "" if not in_steps else "up " if after > before else "down "
    return f"--> Scaling {name} {direction}to {after}"


def stored_time(text: str) -> float:
    """From an annotation; 0 if it is no number."""
    try:
        return float(text)
    except ValueError:
        return 0
