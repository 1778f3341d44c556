"""What a rollout has done so far, kept as JSON in one annotation on its RC."""

from enum import StrEnum
from functools import lru_cache

import msgspec

from apis import format1, names, records
from apis.causes import Cause
from apis.core import Revision
from apis.meta import View

MAX_JOURNAL_LINES = 60
CLOCK_SKEW_SECONDS = 60
_POINTS = ("pre", "mid", "post", names.DEPLOYER_POINT)


class HookState(StrEnum):
    RUNNING = "Running"
    SUCCEEDED = "Succeeded"
    FAILED = "Failed"
    UNKNOWN = "Unknown"
    """Any that a later release wrote. The hook counts as running if its pod exists, and as over if not."""

    @classmethod
    def _missing_(cls, value: object) -> "HookState":
        return cls.UNKNOWN

    @property
    def ended(self) -> bool:
        return self in (HookState.SUCCEEDED, HookState.FAILED)


class HookRecord(View, frozen=True):
    state: HookState = HookState.RUNNING
    created: bool = False
    """Whether its pod has been seen. From then on a missing pod is a failure, never a reason to run again."""
    restarts: int = 0
    message: str = ""


class CheckResult(StrEnum):
    PASSED = "Passed"
    FAILED = "Failed"
    UNKNOWN = "Unknown"


class CheckRecord(View, frozen=True):
    """The last measurement of a check, and its failures in this rollout."""

    at: float = 0
    result: CheckResult = CheckResult.UNKNOWN
    detail: str = ""
    failures: int = 0


class Probation(StrEnum):
    PASSED = "Passed"
    FAILED = "Failed"


class PodLine(View, frozen=True):
    """A line of the journal that a pod's output belongs after."""

    number: int = 0
    """Counted from the journal's first line ever."""
    point: str = ""
    retry: bool = False


class Progress(View, frozen=True):
    """Times are Unix seconds. It is read and rewritten by `apis.records`, so the format can grow."""

    started_at: float = 0
    progress_at: float = 0
    """When this RC was last resized or a hook ended. `timeoutSeconds` counts from here."""
    finished_at: float = 0
    desired: int = 0
    rescaled: bool = False
    """Whether the DC has been scaled since the rollout started."""
    hooks: dict[str, HookRecord] = {}
    """By `pre`, `mid` or `post`; a deployer pod is `deploy`."""
    gate: int = 0
    """How many of the policy's gates have been passed. See `strategies.gates`."""
    hold_started_at: float = 0
    released_at: float = 0
    checks: dict[str, CheckRecord] = {}
    switched: bool = False
    """Whether a cut-over's Services should select this RC."""
    failure: str = ""
    sizes: dict[str, int] = {}
    """The other RCs as the journal last saw them, so that their resizes cost no write to this one."""
    journal: tuple[tuple[float, str], ...] = ()
    dropped_lines: int = 0
    """How many lines have left the front of the journal."""
    cause: Cause | None = None
    pod_lines: tuple[PodLine, ...] = ()
    proven: bool = False
    """Whether a pod of this RC has been available."""
    returning: bool = False
    """Whether this is a rollback, or a return to the good revision's template."""
    unrehearsed: bool = False
    """Whether the rollout has gone on without a rehearsal that could not be held."""
    probation: Probation | None = None

    @classmethod
    def of(cls, revision: Revision) -> "Progress":
        return _decode(revision.metadata.annotations.get(names.PROGRESS, "{}"))

    def encode(self) -> str:
        return msgspec.json.encode(self).decode()

    def encode_over(self, revision: Revision) -> str:
        """As the next value of that RC's annotation, with whatever else the annotation holds."""
        stored = revision.metadata.annotations.get(names.PROGRESS, "{}")
        return records.rewrite(stored, _decode(stored), self)

    @property
    def failure_cause(self) -> Cause:
        return self.cause or format1.cause(self.failure)

    @property
    def announced_pods(self) -> tuple[PodLine, ...]:
        if self.pod_lines:
            return tuple(line for line in self.pod_lines if line.point in _POINTS)
        lines = enumerate(self.journal, self.dropped_lines)
        found = ((number, format1.announced_pod(line)) for number, (_, line) in lines)
        return tuple(PodLine(number, *pod) for number, pod in found if pod)

    def mended(self, now: float, gates: int) -> "Progress":
        """At one of the policy's `gates`, and with no time in the future, where no deadline would come."""
        if not 0 <= self.gate <= gates:
            # Nothing says that any was passed.
            return msgspec.structs.replace(self, gate=0, hold_started_at=0, released_at=0)
        return msgspec.structs.replace(
            self,
            # An approval names the start, so that moves only if no leader's clock can explain it.
            started_at=now if self.started_at > now + CLOCK_SKEW_SECONDS else self.started_at,
            progress_at=min(self.progress_at, now),
            hold_started_at=min(self.hold_started_at, now),
            released_at=min(self.released_at, now),
            checks={name: msgspec.structs.replace(c, at=min(c.at, now)) for name, c in self.checks.items()},
        )

    def restarted(self, now: float) -> "Progress":
        """With the timeout counting from `now`."""
        return msgspec.structs.replace(self, progress_at=now)

    def noting(self, now: float, *lines: str, point: str = "", retry: bool = False) -> "Progress":
        """With `lines` in the journal. With `point`, each of them announces that hook's or deployer's pod."""
        journal = self.journal + tuple((now, line) for line in lines)
        excess = max(0, len(journal) - MAX_JOURNAL_LINES)
        dropped, pod_lines = self.dropped_lines + excess, self.pod_lines
        if point:
            first = self.dropped_lines + len(self.journal)
            new = (PodLine(first + index, point, retry) for index in range(len(lines)))
            pod_lines = tuple(line for line in (*self.announced_pods, *new) if line.number >= dropped)
        return msgspec.structs.replace(
            self, journal=journal[excess:], dropped_lines=dropped, pod_lines=pod_lines
        )


@lru_cache(256)
def _decode(text: str) -> Progress:
    return records.read(text, Progress)
