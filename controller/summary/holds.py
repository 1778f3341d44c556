"""What ReleaseRules hold back for a DC, by what the controller has published in its status.

Users may not be allowed to read the rules that reach them, and only the controller checks signatures.
"""

from apis import reasons
from apis.configsources import CONFIG_CURRENT
from apis.deploymentconfig import ConfigStatus
from apis.meta import find_condition, parse_time
from apis.releaseholds import HoldReason, ReleaseHold

_UNSIGNED = (HoldReason.SIGNATURE, HoldReason.CHECKING)


def waiting(status: ConfigStatus) -> list[ReleaseHold]:
    """The holds that keep back something which would otherwise roll out now."""
    progressing = find_condition(status.conditions, "Progressing")
    is_due = progressing is not None and progressing.reason == reasons.HELD
    return [hold for hold in status.release_holds if hold.automatic or is_due]


def stale_config(status: ConfigStatus) -> str:
    """Names a tracked ConfigMap or Secret whose content will not roll out by itself, or is ""."""
    current = find_condition(status.conditions, CONFIG_CURRENT)
    return current.message if current and current.status == "False" else ""


def closure(status: ConfigStatus, now: float) -> str:
    """Why not even a person may start a rollout, or ""."""
    closed = (hold for hold in _standing(status, now) if not (hold.tag or hold.allow_manual))
    return next((f"{hold.message}; only a rollback can start" for hold in closed), "")


def refusal(status: ConfigStatus, now: float, *, latest: bool) -> str:
    """Why a manual rollout, with the tags' `latest` images or without, would wait for a set time; or "".

    It is better refused than started by surprise. A signature may be about to come, so it is waited for.
    """
    if closed := closure(status, now):
        return closed
    young = (hold for hold in _standing(status, now) if hold.reason is HoldReason.AGE and not hold.instead)
    if (latest or not status.latest_version) and (first := next(young, None)):
        return first.message + ("; use --again to keep the current image" if status.latest_version else "")
    return ""


def warnings(status: ConfigStatus, *, latest: bool) -> list[str]:
    """For a manual rollout that is not refused."""
    return [
        f"{hold.message}; the rollout {f'takes {hold.instead}' if hold.instead else 'waits for it'}"
        for hold in status.release_holds
        if latest and (hold.instead or hold.reason in _UNSIGNED)
    ]


def _standing(status: ConfigStatus, now: float) -> list[ReleaseHold]:
    return [hold for hold in status.release_holds if not hold.until or now < parse_time(hold.until)]
