"""Tells a DC that a backup tool is restoring from a new one.

Such a tool creates objects one at a time: the DC, with no status, then its streams, then its RCs in the order
of their names, and last its policy. Until all are there, whatever looks due may be due to what is missing.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from apis import snapshot
from apis.core import Revision
from apis.deploymentconfig import DeploymentConfig
from apis.meta import parse_time

RESTORE_LABEL = "velero.io/restore-name"
QUIET_SECONDS = 60
"""Nothing says which RC is the last, so a restore is over once none has arrived for this long."""


class Restore(NamedTuple):
    why: str
    until: float | None
    lacks_pods: bool
    """The RC that has the pods is yet to come."""


def under_way(config: DeploymentConfig, revisions: Sequence[Revision], now: float) -> Restore | None:
    meta, spec = config.metadata, config.spec
    if RESTORE_LABEL not in meta.labels:
        return None
    if not revisions:
        why = (
            f"it has the label {RESTORE_LABEL}, and waits for its replication controllers to be restored; "
            "if the backup has none, remove that label"
        )
        return Restore(why, None, lacks_pods=True)
    # The label stays for good. A revision that this very object made shows that the restore is long over.
    if any((past := snapshot.of(r)) and past.metadata.uid == meta.uid for r in reversed(revisions)):
        return None
    arrivals = (parse_time(obj.metadata.creation_timestamp) for obj in (config, *revisions))
    if now >= (until := max(arrivals) + QUIET_SECONDS):
        return None
    why = (
        f"it is being restored, and starts nothing until {QUIET_SECONDS}s after its last revision has arrived"
    )
    has_pods = any(revision.spec.replicas for revision in revisions)
    return Restore(why, until, lacks_pods=bool(spec.replicas) and not spec.test and not has_pods)


def moved_holds(holds: Mapping[str, str], old_namespace: str, namespace: str) -> dict[str, str]:
    """Rollback holds are filed by namespace, and a restore may be into another one."""
    old = f"{old_namespace}/"
    moved = {
        f"{namespace}/{key.removeprefix(old)}": held for key, held in holds.items() if key.startswith(old)
    }
    return {**moved, **holds}
