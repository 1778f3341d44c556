"""The limits of a rollout, worked out apart from `strategies/` so that the two cannot share a mistake."""

import json
from dataclasses import dataclass

from apis import names
from tests.e2e.harness.reading import annotation

POLICY_ANNOTATION = "rollkeeper.io/policy"


@dataclass(frozen=True)
class Limits:
    ceiling: int
    floor: int
    exclusive: bool
    may_be_empty: bool


def of_rollout(latest_rc, rcs, dc_specs):
    """The loosest limits over the DC specs that the controller may be acting on; None if it has none."""
    snapshot = _json(latest_rc, names.SNAPSHOT).get("spec")
    if not snapshot or not dc_specs:
        return None
    strategy = snapshot.get("strategy") or {}
    if strategy.get("type") == "Custom" or strategy.get("customParams") is not None:
        return None
    is_test = any(spec.get("test") for spec in [snapshot, *dc_specs])
    cutover = any(
        "cutover" in _json(rc, POLICY_ANNOTATION) for rc in rcs if rc is latest_rc or rc["spec"]["replicas"]
    )
    recreate = strategy.get("type") == "Recreate"
    params = strategy.get("rollingParams") or {}
    ceilings, floors = [], []
    # A spec that drops the field keeps the size of the one before.
    sizes = {spec["replicas"] for spec in dc_specs if spec.get("replicas", -1) >= 0}
    if not sizes:
        return None
    for desired in sizes:
        surge = 0 if recreate else _pods(params.get("maxSurge"), desired, round_up=True)
        unavailable = _pods(params.get("maxUnavailable"), desired, round_up=False)
        if surge == unavailable == 0:
            unavailable = 1
        ceilings.append(max(desired + surge, 2 * desired if cutover else 0, 1 if is_test else 0))
        floors.append(0 if recreate or is_test else max(0, desired - unavailable))
    return Limits(max(ceilings), min(floors), recreate and not cutover, may_be_empty=is_test or 0 in sizes)


def _pods(value, desired, *, round_up):
    value = "25%" if value is None else value
    if isinstance(value, int):
        return value
    return (int(value.rstrip("%")) * desired + (99 if round_up else 0)) // 100


def _json(rc, key):
    try:
        value = json.loads(annotation(rc, key) or "{}")
    except ValueError:
        return {}
    return value if isinstance(value, dict) else {}
