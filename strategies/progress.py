"""What a rollout has done so far, kept as JSON in one annotation on its RC."""

from enum import StrEnum
from functools import lru_cache

import msgspec

from apis import names
from apis.core import Revision
from apis.meta import View

MAX_JOURNAL_LINES = 60


class HookState(StrEnum):
    RUNNING = "Running"
    SUCCEEDED = "Succeeded"
    FAILED = "Failed"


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


class Progress(View, frozen=True):
    """Times are Unix seconds. Unknown keys are ignored and absent ones default, so the format can grow."""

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

    @classmethod
    def of(cls, revision: Revision) -> "Progress":
        return _decode(revision.metadata.annotations.get(names.PROGRESS, "{}"))

    def encode(self) -> str:
        return msgspec.json.encode(self).decode()

    def restarted(self, now: float) -> "Progress":
        """With the timeout counting from `now`."""
        return msgspec.structs.replace(self, progress_at=now)

    def noting(self, now: float, *lines: str) -> "Progress":
        journal = self.journal + tuple((now, line) for line in lines)
        excess = max(0, len(journal) - MAX_JOURNAL_LINES)
        return msgspec.structs.replace(
            self, journal=journal[excess:], dropped_lines=self.dropped_lines + excess
        )


@lru_cache(256)
def _decode(text: str) -> Progress:
    try:
        return msgspec.json.decode(text, type=Progress)
    except (msgspec.DecodeError, RecursionError):
        return Progress()
