"""The rolling step: the next resize that moves any number of RCs towards one target.

Rollouts, superseding, rollback and plain scaling all use it, with different targets.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from apis.core import Revision
from apis.deploymentconfig import Strategy


@dataclass(frozen=True, slots=True)
class Size:
    name: str
    replicas: int
    available: int
    shrinking: bool = False
    """Status still counts pods from before a scale-down. Growing now would make them look real again."""

    @classmethod
    def of(cls, revision: Revision) -> "Size":
        replicas = revision.spec.replicas
        return cls(revision.name, replicas, revision.available, revision.status.available_replicas > replicas)


@dataclass(frozen=True, slots=True)
class Resize:
    name: str
    replicas: int


@dataclass(frozen=True, slots=True)
class Limits:
    desired: int
    floor: int
    """We never take the available pods below this."""
    ceiling: int
    """We never take the requested pods above this."""


def limits(desired: int, max_surge: int | str, max_unavailable: int | str) -> Limits:
    """Of 10 replicas, 25% is a surge of 3 (rounded up) and 2 unavailable (rounded down): 8 to 13."""
    surge = -(-_hundredths(max_surge, desired) // 100)
    unavailable = _hundredths(max_unavailable, desired) // 100
    if surge == unavailable == 0:
        unavailable = 1
    return Limits(desired, max(0, desired - unavailable), desired + surge)


def limits_of(strategy: Strategy, desired: int) -> Limits:
    return limits(desired, strategy.params.max_surge, strategy.params.max_unavailable)


def _hundredths(limit: int | str, desired: int) -> int:
    if isinstance(limit, int):
        return max(0, limit) * 100
    percent = limit.removesuffix("%")
    return desired * (int(percent) if percent.isascii() and percent.isdigit() else 25)


def step(
    target: Size,
    others: Sequence[Size],
    bounds: Limits,
    *,
    active: str = "",
    backfill: bool = False,
    cap: int | None = None,
    keep: int = 0,
    regrow: bool = True,
) -> Resize | None:
    """One resize, or None if only time can help.

    `active` names the last good RC among `others`; its pods go last. Take 10 replicas, so a floor of 8 and
    a ceiling of 13. The target grows to 3, which fills the ceiling, and the active RC shrinks to the floor
    of 8. That makes room for 5, and each new pod that becomes available frees one more old one.

    `backfill` is for a DC that was scaled up before any new pod had proved itself. Scaled from 10 to 20
    (15 to 25) with 8 old and 5 new pods, the active RC first grows to 15, and only then the target to 10.

    `cap` stops the target short of the desired size. At a canary step of 20% it is 2, so the target grows
    to 2 and not to 3.

    `keep` is a size that the active RC holds, growing to it if need be. At that step it is 8. Without it,
    the active RC would go down to 6 once the 2 new pods were available, and 8 pods would serve, not 10.

    Without `regrow`, the RC named `active` never grows. That is for a rejected one which still has traffic.
    """
    goal = bounds.desired if cap is None else min(cap, bounds.desired)
    good = next((size for size in others if size.name == active), None)
    leftovers = [size for size in others if size is not good]
    room = bounds.ceiling - target.replicas - sum(size.replicas for size in others)
    available_elsewhere = target.available + sum(size.available for size in leftovers)
    # With a floor of 8 and 5 new pods available, the active RC must keep 3. Its pods count whatever
    # their health: some may be starting, and an RC gives up its unavailable pods first.
    reserve = max(bounds.floor - available_elsewhere, keep, 0)

    if target.replicas > bounds.desired:
        return Resize(target.name, bounds.desired)
    short_of_reserve = good is not None and good.replicas < reserve
    if good and short_of_reserve and regrow and (backfill or keep) and room > 0:
        return None if good.shrinking else Resize(good.name, min(reserve, good.replicas + room))
    if target.replicas < goal and room > 0 and not target.shrinking:
        return Resize(target.name, min(goal, target.replicas + room))
    for size in leftovers:
        if size.replicas > size.available:
            return Resize(size.name, size.available)
    spare = available_elsewhere + (good.available if good else 0) - bounds.floor
    for size in leftovers:
        if size.replicas and spare > 0:
            return Resize(size.name, max(0, size.replicas - spare))
    if good and good.replicas > reserve:
        return Resize(good.name, reserve)
    return None
