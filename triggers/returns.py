"""Tells the ways of going back from a new release: a rollback, and a return to the good template."""

from collections.abc import Sequence

from apis import snapshot
from apis.core import Phase, Revision
from apis.deploymentconfig import DeploymentConfig, RolloutRequest, images
from apis.meta import Json
from triggers import requests, shortnames
from triggers.evaluator import MANUAL, same_template
from triggers.hosts import Hosts


def runs(revision: Revision, template: Json, hosts: Hosts) -> bool:
    """For a DC's template, in which a short name matches whatever image it stood for."""
    past = snapshot.of(revision)
    return past is not None and _has(revision, shortnames.as_run(template, past), hosts)


def _has(revision: Revision, template: Json, hosts: Hosts) -> bool:
    """For another revision's template."""
    past = snapshot.of(revision)
    return past is not None and same_template(template, past.spec.template, hosts)


def rollback_target(
    config: DeploymentConfig, request: RolloutRequest | None, revisions: Sequence[Revision], hosts: Hosts
) -> Revision | None:
    """The revision that `request` returns to. None for a rollout of new images, or of the latest again."""
    if request is None or request.latest:
        return None
    earlier = [revision for revision in reversed(revisions) if revision.version < request.version]
    if request.rollback_to:
        return next((revision for revision in earlier if revision.version == request.rollback_to), None)
    # `oc rollout undo` names no revision, and writes only its template.
    template = config.spec.template
    if not earlier or runs(earlier[0], template, hosts):
        return None
    return next((r for r in earlier if r.phase is Phase.COMPLETE and runs(r, template, hosts)), None)


def left_behind(target: Revision, revisions: Sequence[Revision], hosts: Hosts) -> list[Revision]:
    """What a rollback to `target` rejects: the Complete revisions since, and any with the newest's template.

    A failure would otherwise return to one of them, and so perhaps to the very image that is held.
    """
    complete = [revision for revision in revisions if revision.phase is Phase.COMPLETE]
    wanted = snapshot.template_of(target)
    if not complete or complete[-1].version <= target.version or _has(complete[-1], wanted, hosts):
        return []
    left = snapshot.template_of(complete[-1])
    return [
        revision
        for revision in complete
        if (revision.version > target.version and not _has(revision, wanted, hosts))
        or _has(revision, left, hosts)
    ]


def standing_holds(revisions: Sequence[Revision]) -> dict[str, str]:
    """The holds of the last rollback, from its snapshot, until another image has become good.

    The DC loses them to `oc replace`, or to an image that completes and then fails its probation.
    """
    since: list[tuple[Revision, DeploymentConfig]] = []
    holds: dict[str, str] = {}
    for revision in reversed(revisions):
        past = snapshot.of(revision)
        recorded = requests.rejected_images(past.metadata) if past else {}
        if not (past and recorded) or (since and recorded != holds):
            break
        holds = recorded
        since.append((revision, past))
    if not since or (rollback := since[-1][1]).status.details != MANUAL:
        return {}
    restored = images(rollback.spec.template)
    moved_on = any(revision.good and images(past.spec.template) != restored for revision, past in since)
    return {} if moved_on else holds


def has_completed(template: Json, revisions: Sequence[Revision], hosts: Hosts) -> bool:
    return any(revision.phase is Phase.COMPLETE and runs(revision, template, hosts) for revision in revisions)


def takes_back(template: Json, newest: Revision, active: Revision | None, hosts: Hosts) -> bool:
    """Whether `template` is the active revision's again, after the `newest` one tried another."""
    if active is None or newest is active or snapshot.of(newest) is None:
        return False
    return not runs(newest, template, hosts) and runs(active, template, hosts)
