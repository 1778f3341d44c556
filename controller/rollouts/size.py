"""Keeps a DC's size when an update drops `spec.replicas`, or makes the DC invalid. Pure.

The CRD has no default for the field, so that a dropped one can be told from a 0.
"""

from collections.abc import Sequence

import msgspec

from apis import names, snapshot, validation
from apis.core import Revision
from apis.deploymentconfig import ConfigSpec, DeploymentConfig, StoredConfig
from controller.rollouts.actions import DisownSize, RestoreSize, SizeOwner
from controller.rollouts.world import World
from controller.summary import standing
from strategies.progress import Progress
from strategies.steps import Note


def last_known(stored: StoredConfig, revisions: Sequence[Revision]) -> int:
    """0 for a new DC. A status that an earlier release wrote has no size, but then the RCs tell."""
    if stored.status.desired_replicas is not None:
        return max(0, stored.status.desired_replicas)
    if not revisions:
        return 0
    newest, past = revisions[-1], snapshot.of(revisions[-1])
    if not newest.phase.terminal or (past and past.spec.test):
        return max(0, Progress.of(newest).desired) or (past.spec.replicas if past else 0)
    return sum(revision.spec.replicas for revision in revisions)


def filled_in(
    stored: StoredConfig, config: DeploymentConfig, revisions: Sequence[Revision]
) -> DeploymentConfig:
    if config.spec.replicas or standing.outline(stored).replicas is not None:
        return config
    spec = msgspec.structs.replace(config.spec, replicas=last_known(stored, revisions))
    return msgspec.structs.replace(config, spec=spec)


def stand_in(stored: StoredConfig, revisions: Sequence[Revision]) -> DeploymentConfig:
    """For an invalid DC: the spec of its newest revision, at the size that is asked for now."""
    asked, past = standing.outline(stored), next(filter(None, map(snapshot.of, reversed(revisions))), None)
    replicas = (
        last_known(stored, revisions) if asked.replicas is None or asked.replicas < 0 else asked.replicas
    )
    spec = msgspec.structs.replace(
        past.spec if past else ConfigSpec(), replicas=replicas, test=bool(asked.test)
    )
    return DeploymentConfig(stored.metadata, spec, stored.status)


def restore(world: World, stored: StoredConfig, replicas: int) -> RestoreSize | SizeOwner | DisownSize | None:
    """Autoscalers cannot read the scale of a DC that lacks the field."""
    if standing.outline(stored).replicas is None and msgspec.json.decode(stored.spec):
        is_new = stored.status.desired_replicas is None and not stored.status.latest_version
        note = Note("ReplicasKept", f"An update dropped spec.replicas, so it stays at {replicas}")
        write = RestoreSize(
            stored, replicas, notes=(Note("NoReplicas", validation.NO_REPLICAS, True) if is_new else note,)
        )
        return None if write.key in world.refusals else write
    meta = stored.metadata
    if names.SIZE_RESTORED not in meta.annotations or DisownSize.key_for(meta.name) in world.refusals:
        return None
    owner = SizeOwner(meta.resource_version)
    return DisownSize(stored, owner.answer_in(world.answers)) if owner in world.answers else owner
