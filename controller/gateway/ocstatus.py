"""Ends `oc rollout status` when no rollout can start.

It knows three reasons for giving up, and would wait for ever on any other, such as `InvalidConfig`. People
alert on those reasons, so they stay as they are for every other reader.
"""

from collections.abc import Mapping

from apis import reasons
from apis.loose import Json, mapping, mappings

_ENDINGS = (reasons.FAILED, reasons.CANCELLED)


def is_asking(headers: Mapping[str, str], query: Mapping[str, str]) -> bool:
    """Whether this is its list or its watch. Only `oc wait` sends the same: `oc get` keeps no cache."""
    is_of_a_cache = "allowWatchBookmarks" in query if "watch" in query else "resourceVersion" in query
    return (
        headers.get("User-Agent", "").startswith("oc/")
        and is_of_a_cache
        and headers.get("Accept") == "application/json"
        and query.get("fieldSelector", "").startswith("metadata.name=")
    )


def with_an_end(shown: Json) -> Json:
    """For a DC or a list of them."""
    if "items" in shown:
        return {**shown, "items": [with_an_end(item) for item in shown["items"]]}
    status = mapping(shown.get("status"))
    conditions = mappings(status.get("conditions"))
    blocked = next(
        (c for c in conditions if (c.get("type"), c.get("status")) == ("Progressing", "False")), None
    )
    is_current = status.get("observedGeneration") == shown.get("metadata", {}).get("generation")
    if not (blocked and is_current) or blocked.get("reason") in _ENDINGS:
        return shown
    conditions = [c | {"reason": reasons.FAILED} if c is blocked else c for c in conditions]
    # Before the first revision, it looks at no condition if there is an image trigger, or no trigger.
    first = {} if status.get("latestVersion") else {"triggers": [{"type": "ConfigChange"}]}
    return {**shown, "spec": shown["spec"] | first, "status": status | {"conditions": conditions}}
