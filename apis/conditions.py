"""Setting a condition in a status."""

import msgspec

from apis.meta import Condition, find_condition, format_time


def with_condition(
    conditions: tuple[Condition, ...], type_: str, new: Condition | None, now: float
) -> tuple[Condition, ...]:
    old = find_condition(conditions, type_)
    if old and new and (old.status, old.reason, old.message) == (new.status, new.reason, new.message):
        return conditions
    rest = tuple(condition for condition in conditions if condition.type != type_)
    if new is None:
        return rest
    time = format_time(now)
    since = old.last_transition_time if old and old.status == new.status else time
    return (*rest, msgspec.structs.replace(new, last_update_time=time, last_transition_time=since))
