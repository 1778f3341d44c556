"""Makes Kubernetes try again to create pods that a quota has refused.

Its RC controller doubles its pause after each refusal, and nothing tells it when there is room again, as
when an old pod has stopped. Any write to the RC makes it try at once.
"""

from apis import names, snapshot
from apis.core import Revision
from apis.meta import find_condition, parse_time
from strategies.actions import UpdateRevision
from strategies.attempt import stored_time
from strategies.scene import Scene
from strategies.steps import Wait

SHORTEST_SECONDS = 2
GIVE_UP_SECONDS = 600


def nudge(scene: Scene, revision: Revision) -> UpdateRevision | Wait:
    """Every 2 s while old pods may be stopping. The pause then grows to a tenth of the time since."""
    failure = find_condition(revision.status.conditions, "ReplicaFailure")
    if not (failure and failure.status == "True") or revision.status.replicas >= revision.spec.replicas:
        return Wait()
    refused_at = parse_time(failure.last_transition_time)
    written = (r.metadata.annotations.get(names.SCALED_DOWN_AT, "") for r in scene.revisions)
    last_change = max(refused_at, *(time for time in map(stored_time, written) if time <= scene.now), 0)
    quiet_seconds = scene.now - last_change - max(map(_grace_seconds, scene.revisions))
    if quiet_seconds > GIVE_UP_SECONDS:
        return Wait()
    nudged_at = stored_time(revision.metadata.annotations.get(names.NUDGED_AT, ""))
    last_try = max(refused_at, nudged_at if nudged_at <= scene.now else 0)
    due_at = last_try + max(SHORTEST_SECONDS, quiet_seconds / 10)
    if scene.now < due_at:
        return Wait(due_at)
    return UpdateRevision(revision, None, {names.NUDGED_AT: repr(scene.now)})


def _grace_seconds(revision: Revision) -> int:
    return int(snapshot.template_of(revision).get("spec", {}).get("terminationGracePeriodSeconds", 0))
