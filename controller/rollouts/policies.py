"""Whether a DC's RolloutPolicy is usable, and the writes that record that on the policy. Pure."""

import msgspec

from apis import names, policy, reasons
from apis.deploymentconfig import DeploymentConfig
from apis.meta import Condition
from apis.policy import Policy, PolicyStatus, StoredPolicy
from apis.snapshot import Invalid
from controller.rollouts import routing, status
from controller.rollouts.actions import SetPolicyFinalizer, WritePolicyStatus
from controller.rollouts.world import World
from strategies.steps import Write


def assess(
    world: World, stored: StoredPolicy, config: DeploymentConfig | None
) -> tuple[Policy | None, Condition | None]:
    """The policy for new rollouts, if it is usable, and the condition `PolicyValid`."""
    if stored.metadata.deletion_timestamp:
        return None, None
    name, wanted = stored.metadata.name, policy.read(stored)

    def unusable(reason: str, cause: str) -> tuple[None, Condition]:
        return None, Condition("PolicyValid", "False", reason, f"RolloutPolicy {name}: {cause}"[:1000])

    if isinstance(wanted, Invalid):
        return unusable(reasons.INVALID_POLICY, wanted.message)
    if config is None:
        return unusable(reasons.NO_CONFIG, f"there is no DeploymentConfig {name}; give both the same name")
    if cause := policy.mismatch(
        wanted, config.spec, has_prometheus=world.has_prometheus, may_track=world.may_track
    ):
        return unusable(reasons.INVALID_POLICY, cause)
    for service in wanted.services:
        if rival := world.rival_claims.get(service):
            cause = f"Service {service} is also claimed by RolloutPolicy {rival}; remove it from one of them"
            return unusable(reasons.SERVICE_CONFLICT, cause)
        if cause := routing.unfit(service, world.services.get(service), config):
            return unusable(reasons.INVALID_POLICY, cause)
    return wanted, Condition("PolicyValid", "True")


def record(
    world: World, stored: StoredPolicy, services: tuple[str, ...], condition: Condition | None
) -> Write | None:
    """`services` are those that are pinned, or about to be."""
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
