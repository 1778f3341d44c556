"""When `status --wait` may end, and how. Complete is not enough: the revision must be serving."""

from typing import NamedTuple

from apis import snapshot
from controller.summary.observation import Observation
from controller.summary.report import Report
from controller.summary.standing import State
from strategies import diagnosis, probation
from strategies.scene import Scene
from triggers import gathering


class Ending(NamedTuple):
    final: bool
    problem: str = ""
    """Why it has failed, or what is still missing. A wait that has none succeeds, even at its timeout."""
    look_again_seconds: float | None = None


def is_dark(seen: Observation, facts: Report) -> bool:
    return (
        facts.state is State.COMPLETE and facts.replicas > 0 == facts.available and not seen.config.spec.test
    )


def of(
    seen: Observation, facts: Report, now: float, complete_seconds: float, *, through_probation: bool = False
) -> Ending:
    """`complete_seconds` is for how long this wait has seen the state Complete."""
    if facts.state is not State.COMPLETE:
        return Ending(facts.state.final, facts.message or facts.state)
    if missing := gathering.not_imported(seen.config, seen.heads):
        return Ending(True, f"{facts.message}, but {missing}")
    scene = Scene(now, facts.replicas, seen.revisions, pods=seen.pods or ())
    if not (active := scene.active):
        return Ending(True)
    if is_dark(seen, facts):
        found = (diagnosis.problem(pod, snapshot.template_of(active), now) for pod in scene.pods_of(active))
        troubles = sorted(filter(None, found), key=lambda trouble: not trouble.hopeless)
        why = f"{facts.message}, but none of its {facts.replicas} pods is available"
        overdue = complete_seconds >= seen.config.spec.strategy.params.timeout_seconds
        if not troubles:
            return Ending(overdue, why)
        return Ending(overdue or troubles[0].hopeless, f"{why}: {troubles[0].text}")
    if not facts.probation:
        return Ending(True)
    if through_probation:
        return Ending(False, f"{active.name} is on probation until {facts.probation.until}")
    # Our clock may be behind the controller's, so the time that we have seen bounds the rest.
    passed = max(complete_seconds, now - probation.ends_at(scene, active) + active.probation_seconds)
    left = min(probation.WATCH_SECONDS, active.probation_seconds) - passed
    return Ending(False, "", left) if left > 0 else Ending(True)
