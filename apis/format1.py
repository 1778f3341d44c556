"""Reads the facts that format 1 stored only as sentences. Nothing else takes a state from one.

These patterns follow the wording of the release that wrote them, and never change with today's.
"""

import re

from apis import reasons
from apis.causes import Cause, Hold
from apis.deploymentconfig import ConfigStatus, RolloutStatus
from apis.meta import find_condition

_FAULTS = {
    Cause.IMAGE_PULL: r"pods: (ImagePullBackOff|ErrImage|InvalidImageName)",
    Cause.CRASH_LOOP: r"pods: CrashLoopBackOff",
    Cause.OUT_OF_MEMORY: r"pods: OOMKilled",
    Cause.NOT_READY: r"pods: ((\w+ or )?\w+ probe failing|not ready)",
    Cause.UNSCHEDULABLE: r"pods: (Unschedulable|SchedulingGated|Pending)",
    Cause.CONTAINER_SETUP: r"pods: (CreateContainer|RunContainer|ContainerCreating)",
    Cause.INIT_CONTAINER: r"pods: init container \S+ still running",
    Cause.REFUSED: r"cannot be (created|written)|cannot update |unrelated pod|belongs to something else",
    Cause.HOOK: r"hook \(pod \S+\): |hook failed",
    Cause.DEPLOYER: r"deployer \(pod \S+\): |the deployer pod|customParams has no image|no service account",
    Cause.CHECK: r"\bcheck \S+(: | failed )",
    Cause.SERVICE: r"Service \S+ is missing",
    Cause.NO_IMAGE: r"there is no ImageStream|has no image yet",
    Cause.IMPORT_FAILED: r"its import failed",
    Cause.IMAGE_ACCESS: r"may not read",
}
_FAULT = re.compile("|".join(f"(?P<{cause}>{pattern})" for cause, pattern in _FAULTS.items()))
# Anyone may edit a record, and the search is not linear.
_MAX_CHARS = 1000
_SLOW_START = re.compile(r"(pods|\)): (ContainerCreating|Pending|init container \S+ still running)$")
_REVISION = re.compile(r'replication controller "[^"]*-([0-9]{1,18})"')
_POD_STARTS = re.compile(r"--> (?:(pre|mid|post): (Running|Retrying) hook pod|Running deployer pod)")
HOLDS = {Hold.APPROVAL: ": waiting for approval", Hold.TIME: ": holding until"}


def rollout_status(status: ConfigStatus) -> RolloutStatus:
    """`status.rollout`, or what it would be if the controller that wrote `status` had known it."""
    if status.rollout is not None:
        return status.rollout
    condition = find_condition(status.conditions, "Progressing")
    if condition is None or condition.reason == reasons.COMPLETE:
        return RolloutStatus()
    message, named = condition.message, _REVISION.search(condition.message)
    revision, found = int(named[1]) if named else 0, cause(message)
    if condition.reason == reasons.CREATE_ERROR:
        return RolloutStatus(revision, message, Cause.REFUSED, stuck=True)
    if condition.reason not in reasons.UNDER_WAY:
        explained = condition.reason in (reasons.FAILED, reasons.WAITING_FOR_IMAGE)
        return RolloutStatus(revision, message, found if explained else None)
    # A check is named also while it is merely being measured.
    stuck = found not in (Cause.OTHER, Cause.CHECK) and not _SLOW_START.search(message)
    return RolloutStatus(revision, message.partition(": ")[2], found if stuck else None, stuck, hold(message))


def cause(message: str) -> Cause:
    """The first fault named: groups of pods come largest first, and a program's own output comes last."""
    match = _FAULT.search(message[:_MAX_CHARS])
    return next(cause for cause in _FAULTS if match[cause]) if match else Cause.OTHER


def hold(message: str) -> str:
    return next((hold.value for hold, wording in HOLDS.items() if wording in message), "")


def announced_pod(line: str) -> tuple[str, bool] | None:
    """The hook point, or `deploy`, whose pod a journal line announces, and whether as a retry."""
    match = _POD_STARTS.match(line)
    return (match[1] or "deploy", match[2] == "Retrying") if match else None
