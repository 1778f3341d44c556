"""Makes Kubernetes try again to create pods that a quota has refused.

Its RC controller doubles its pause after each refusal, and nothing tells it when there is room again, as
when an old pod has stopped. Any write to the RC makes it try at once.
"""

import msgspec

from apis import names, records
from apis.core import Revision
from apis.meta import View, find_condition, parse_time
from strategies.actions import UpdateRevision
from strategies.scene import Scene
from strategies.steps import Wait

SHORTEST_SECONDS = 2
GIVE_UP_SECONDS = 600


class _Nudge(View, frozen=True):
    at: float = 0
    stopping: int = 0
    """How many of the DC's pods were stopping then."""
    changed_at: float = 0
    """When that number was last seen to change."""


def nudge(scene: Scene, revision: Revision) -> UpdateRevision | Wait:
    """Every 2 s after the refusal or an old pod's end. The pause then grows to a tenth of the time since."""
    failure = find_condition(revision.status.conditions, "ReplicaFailure")
    if not (failure and failure.status == "True") or revision.status.replicas >= revision.spec.replicas:
        return Wait()
    last = records.read(revision.metadata.annotations.get(names.NUDGE, "{}"), _Nudge)
    if max(last.at, last.changed_at) > scene.now:
        last = _Nudge()
    refused_at = parse_time(failure.last_transition_time)
    stopping = sum(pod.terminating and not pod.finished for pod in scene.pods)
    changed_at = scene.now if stopping != last.stopping else max(refused_at, last.changed_at)
    if scene.now - changed_at > GIVE_UP_SECONDS:
        return Wait()
    due_at = max(refused_at, last.at) + max(SHORTEST_SECONDS, (scene.now - changed_at) / 10)
    if scene.now < due_at:
        return Wait(due_at)
    record = msgspec.json.encode(_Nudge(scene.now, stopping, changed_at)).decode()
    return UpdateRevision(revision, None, {names.NUDGE: record})
