"""A DC's RolloutPolicy in force: whether it is usable, and the writes that keep its Services pinned. Pure."""

from dataclasses import dataclass

import msgspec

from apis import names, policy, reasons, snapshot
from apis.core import Service
from apis.deploymentconfig import DeploymentConfig
from apis.meta import Condition
from apis.policy import Cutover, Policy, PolicyStatus, StoredPolicy
from apis.snapshot import Invalid
from controller.rollouts import status
from controller.rollouts.world import PinService, SetPolicyFinalizer, World, WritePolicyStatus
from strategies import cutover
from strategies.actions import Note, Write
from strategies.diagnosis import clean
from strategies.scene import Scene

_NOT_OURS = "Service {} does not select this DeploymentConfig's pods; fix its selector"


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


def review(world: World, config: DeploymentConfig | None, scene: Scene) -> Guard:
    """`config` is None if the DC is gone, which releases its Services."""
    stored = world.policy
    in_progress = cutover.running(scene) if config else None
    if stored is None and not (in_progress and in_progress[1]):
        return Guard()
    wanted, condition = _assess(world, stored, config) if stored else (None, None)
    recorded = stored.status.pinned_services if stored else ()

    pins: dict[str, str | None] = {}
    if in_progress:
        # A rollout keeps the policy that it started with. One without a cut-over needs its Services open.
        pins = cutover.pins(scene, in_progress[1], in_progress[0]) if in_progress[1] else {}
    elif config and wanted and wanted.cutover:
        pins = cutover.pins(scene, wanted.cutover, None)
    elif config and condition and condition.status == "False":
        pins = cutover.pins(scene, Cutover(recorded), None)

    strayed = [name for name in pins if config and _strayed(world.services.get(name), config, scene)]
    routes = dict.fromkeys(recorded) | pins | dict.fromkeys(strayed)
    write: Write | None
    write, problem = _route(world, scene, routes, required=set(pins))
    problem = problem or (_NOT_OURS.format(strayed[0]) if strayed else "")
    if stored:
        # A Service is recorded before it is pinned, and forgotten only after it is unpinned.
        stuck = recorded if write or problem else ()
        services = tuple(sorted({*pins, *stuck}))
        write = _record(world, stored, services, condition) or write
    if write and (refusal := world.refusals.get(write.key)):
        return Guard(wanted, condition, None, f"cannot {' '.join(write.key)}: {clean(refusal.message)}")
    return Guard(wanted, condition, write, problem)


def _assess(
    world: World, stored: StoredPolicy, config: DeploymentConfig | None
) -> tuple[Policy | None, Condition | None]:
    if stored.metadata.deletion_timestamp:
        return None, None
    name, wanted = stored.metadata.name, policy.read(stored)

    def unusable(reason: str, cause: str) -> tuple[None, Condition]:
        return None, Condition("PolicyValid", "False", reason, f"RolloutPolicy {name}: {cause}"[:1000])

    if isinstance(wanted, Invalid):
        return unusable(reasons.INVALID_POLICY, wanted.message)
    if config is None:
        return unusable(reasons.NO_CONFIG, f"there is no DeploymentConfig {name}; give both the same name")
    if cause := policy.mismatch(wanted, config.spec, has_prometheus=world.has_prometheus):
        return unusable(reasons.INVALID_POLICY, cause)
    for service in wanted.services:
        if rival := world.rival_claims.get(service):
            cause = f"Service {service} is also claimed by RolloutPolicy {rival}; remove it from one of them"
            return unusable(reasons.SERVICE_CONFLICT, cause)
        if cause := _unfit(service, world.services.get(service), config):
            return unusable(reasons.INVALID_POLICY, cause)
    return wanted, Condition("PolicyValid", "True")


def _unfit(name: str, service: Service | None, config: DeploymentConfig) -> str:
    if service is None:
        return f"there is no Service {name}; create it, or fix spec.cutover"
    return "" if _selects(service, config) else _NOT_OURS.format(name)


def _selects(service: Service, config: DeploymentConfig) -> bool:
    """Whatever its pin."""
    labels = config.spec.template.get("metadata", {}).get("labels", {})
    selector = {key: value for key, value in service.spec.selector.items() if key != names.REVISION_LABEL}
    return (
        bool(selector) and selector.items() <= (labels | {names.CONFIG_LABEL: config.metadata.name}).items()
    )


def _strayed(service: Service | None, config: DeploymentConfig, scene: Scene) -> bool:
    """Whether someone has pointed a Service at other pods. With our pin it would select none at all."""
    if service is None or not service.spec.selector:
        return False
    if service.spec.selector.keys() == {names.REVISION_LABEL}:
        return not _pinned_by(service, config.metadata.name)
    in_play = (snapshot.of(r) for r in scene.revisions if r.spec.replicas or not r.phase.terminal)
    return not _selects(service, config) and not any(past and _selects(service, past) for past in in_play)


def _pinned_by(service: Service, config_name: str) -> bool:
    """The key is not ours alone: `oc new-app` labels a Deployment's pods with it too."""
    name, _, version = service.spec.selector.get(names.REVISION_LABEL, "").rpartition("-")
    return name == config_name and version.isdigit()


def _route(
    world: World, scene: Scene, pins: dict[str, str | None], *, required: set[str]
) -> tuple[PinService | None, str]:
    problem, owner = "", world.policy or world.stored
    for name, revision in pins.items():
        service = world.services.get(name)
        if service is None or not service.spec.selector:
            if name in required:
                problem = f"Service {name} is missing or has no selector; restore it"
        elif service.spec.selector.get(names.REVISION_LABEL) != revision:
            if revision is None and owner and not _pinned_by(service, owner.metadata.name):
                continue
            if cutover.would_go_dark(scene, service, revision) and not _is_preview(scene, name):
                continue
            message = f'Pointed Service {name} at "{revision}"' if revision else f"Unpinned Service {name}"
            write = PinService(service, revision, notes=(Note("ServiceSwitched", message),))
            if not (refusal := world.refusals.get(write.key)):
                return write, ""
            problem = f"cannot update Service {name}: {clean(refusal.message)}"
    return None, problem


def _is_preview(scene: Scene, service: str) -> bool:
    in_progress = cutover.running(scene)
    return bool(in_progress and in_progress[1] and service in in_progress[1].preview_services)


def _record(
    world: World, stored: StoredPolicy, services: tuple[str, ...], condition: Condition | None
) -> Write | None:
    meta = stored.metadata
    finalized = names.UNPIN_FINALIZER in meta.finalizers
    if services and not finalized and not meta.deletion_timestamp:
        return SetPolicyFinalizer(stored, present=True)
    if finalized and not services and (meta.deletion_timestamp or not stored.status.pinned_services):
        return SetPolicyFinalizer(stored, present=False)
    if meta.deletion_timestamp:
        return None
    valid = msgspec.structs.replace(condition, type="Valid") if condition else None
    conditions = status.with_condition(stored.status.conditions, "Valid", valid, world.now)
    new = PolicyStatus(meta.generation, conditions, services)
    return None if new == stored.status else WritePolicyStatus(stored, new)
