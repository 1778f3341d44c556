"""Tells the ways of going back from a new release: a rollback, and a return to the good template."""

from collections.abc import Sequence

from apis import snapshot
from apis.core import Phase, Revision
from apis.deploymentconfig import DeploymentConfig, RolloutRequest
from apis.meta import Json
from triggers.evaluator import same_template
from triggers.hosts import Hosts


def runs(revision: Revision, template: Json, hosts: Hosts) -> bool:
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
    """What a rollback to `target` rejects: the newest Complete revision, and any other with its template."""
    complete = [revision for revision in revisions if revision.phase is Phase.COMPLETE]
    template = snapshot.template_of(complete[-1]) if complete else {}
    if not complete or complete[-1] is target or runs(target, template, hosts):
        return []
    return [revision for revision in complete if revision is complete[-1] or runs(revision, template, hosts)]


def has_completed(template: Json, revisions: Sequence[Revision], hosts: Hosts) -> bool:
    return any(revision.phase is Phase.COMPLETE and runs(revision, template, hosts) for revision in revisions)


def takes_back(template: Json, newest: Revision, active: Revision | None, hosts: Hosts) -> bool:
    """Whether `template` is the active revision's again, after the `newest` one tried another."""
    if active is None or newest is active or snapshot.of(newest) is None:
        return False
    return not runs(newest, template, hosts) and runs(active, template, hosts)
