"""The verdict for tools that wait, such as Helm 4 and Flux: at most one of two conditions.

`Reconciling` tells them to go on waiting, and `Stalled` to give up. With neither, the release has succeeded.
"""

from dataclasses import dataclass

from apis import reasons
from apis.causes import Hold
from apis.deploymentconfig import ConfigStatus, DeploymentConfig, RolloutStatus
from apis.meta import Condition, find_condition

RECONCILING = "Reconciling"
STALLED = "Stalled"

_HOLDS: dict[str, str] = {Hold.APPROVAL: reasons.AWAITING_APPROVAL, Hold.TIME: reasons.TIMED_HOLD}
_OUTCOMES = (reasons.FAILED, reasons.CANCELLED)
_ENDINGS = ("", reasons.COMPLETE, *_OUTCOMES)


@dataclass(frozen=True)
class Circumstances:
    """What `Progressing` does not tell, since it is about the latest revision alone."""

    importing: str = ""
    """Names a spec tag whose new image is on its way."""
    not_imported: str = ""
    """Names one whose new image is not coming."""
    import_fault: str = ""
    """Names one whose import has failed, if only for now."""
    taken_back: bool = False
    """The template is the good revision's again, so the latest one's failure no longer counts."""
    watched: str = ""
    """The active revision, in the first seconds of its probation."""
    held: str = ""
    """Names a spec tag whose new image a ReleaseRule holds."""


def verdict(config: DeploymentConfig, status: ConfigStatus, around: Circumstances) -> Condition | None:
    progressing = find_condition(status.conditions, "Progressing") or Condition()
    reason, message = progressing.reason, progressing.message
    # A first image that is missing may be about to be pushed. A later one is a bad release.
    lacks_a_later_image = reason == reasons.WAITING_FOR_IMAGE and status.latest_version > 0
    if lacks_a_later_image and around.not_imported and not around.importing:
        return Condition(STALLED, "True", reasons.NOT_IMPORTED, around.not_imported)
    if reason not in _ENDINGS:
        if progressing.status == "False":
            return Condition(STALLED, "True", reason, message)
        hold = (status.rollout or RolloutStatus()).hold
        return Condition(RECONCILING, "True", _HOLDS.get(hold, reason), message)
    if around.importing:
        return Condition(RECONCILING, "True", reasons.IMPORTING, around.importing)
    if around.not_imported:
        return Condition(STALLED, "True", reasons.NOT_IMPORTED, around.not_imported)
    if around.import_fault:
        return Condition(RECONCILING, "True", reasons.IMPORTING, around.import_fault)
    if around.held:
        return Condition(RECONCILING, "True", reasons.HELD, around.held)
    if reason in _OUTCOMES and not around.taken_back:
        return Condition(STALLED, "True", reason, message)
    return _of_pods(config, status, around.watched)


def has_ended(status: ConfigStatus) -> bool:
    """Whether a tool that waits would stop here, on an outcome that a new image would overturn."""
    reason = (find_condition(status.conditions, "Progressing") or Condition()).reason
    is_waiting = find_condition(status.conditions, RECONCILING)
    return reason in (*_ENDINGS, reasons.WAITING_FOR_IMAGE) and not is_waiting


def _of_pods(config: DeploymentConfig, status: ConfigStatus, watched: str) -> Condition | None:
    wanted = config.spec.replicas
    if wanted and not status.latest_version:
        message = f"no trigger starts the first rollout; run `rollkeeper rollout {config.metadata.name}`"
        return Condition(RECONCILING, "True", reasons.NOT_ROLLED_OUT, message)
    if config.spec.test or not wanted:
        return None
    if status.available_replicas < wanted:
        message = f"{status.available_replicas} of {wanted} pods are available"
        return Condition(RECONCILING, "True", reasons.PODS_UNAVAILABLE, message)
    if watched:
        message = f'replication controller "{watched}" has rolled out, and is being watched for a crash'
        return Condition(RECONCILING, "True", reasons.ON_PROBATION, message)
    return None
