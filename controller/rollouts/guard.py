"""A DC's RolloutPolicy in force. Pure.

`policies` says whether it is usable, and `routing` moves its Services. This puts their writes in order.
"""

from dataclasses import dataclass

from apis.causes import Cause
from apis.deploymentconfig import DeploymentConfig
from apis.meta import Condition
from apis.policy import Cutover, Policy
from controller.rollouts import policies, routing
from controller.rollouts.world import World
from strategies import cutover
from strategies.diagnosis import clean
from strategies.scene import Scene
from strategies.steps import Write


@dataclass(frozen=True)
class Guard:
    policy: Policy | None = None
    """For new rollouts."""
    condition: Condition | None = None
    """`PolicyValid`. While it is False, new rollouts are held back."""
    write: Write | None = None
    """Comes before any change to pods."""
    routing_problem: str = ""
    """Why a Service of the running cut-over is not where it should be."""
    routing_cause: Cause = Cause.SERVICE


def review(world: World, config: DeploymentConfig | None, scene: Scene) -> Guard:
    """`config` is None if the DC is gone, which releases its Services."""
    stored = world.policy
    in_progress = cutover.running(scene) if config else None
    if stored is None and not (in_progress and in_progress[1]):
        return Guard()
    wanted, condition = policies.assess(world, stored, config) if stored else (None, None)
    recorded = stored.status.pinned_services if stored else ()

    pins: routing.Pins = {}
    if in_progress:
        # A rollout keeps the policy that it started with. One without a cut-over needs its Services open.
        pins = cutover.pins(scene, in_progress[1], in_progress[0]) if in_progress[1] else {}
    elif config and wanted and wanted.cutover:
        pins = cutover.pins(scene, wanted.cutover, None)
    elif config and condition and condition.status == "False":
        pins = cutover.pins(scene, Cutover(recorded), None)

    routed = routing.route(world, config, scene, pins, recorded)
    write: Write | None = routed.write
    if stored:
        # A Service is recorded before it is pinned, and forgotten only after it is unpinned.
        unsettled = recorded if routed.write or routed.problem else ()
        write = policies.record(world, stored, tuple(sorted({*pins, *unsettled})), condition) or write
    if write and (refusal := world.refusals.get(write.key)):
        problem = f"cannot {' '.join(write.key)}: {clean(refusal.message)}"
        return Guard(wanted, condition, None, problem, Cause.REFUSED)
    return Guard(wanted, condition, write, routed.problem, routed.cause)
