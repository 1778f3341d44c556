"""A Route's entry in `status.ingress`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import msgspec

from apis import route as api
from apis.loose import Json, mapping, mappings, text
from apis.meta import Condition, format_time
from apis.route import RouteIngress, RouteReason
from controller.routes import made
from controller.routes.made import Made
from controller.routes.outcomes import ENTRANCES, Displaced, RouteOutcome

MAX_MESSAGE_CHARS = 2000
WITH_WARNINGS = "WithWarnings"
PENDING = "Pending"


def entry(
    outcome: RouteOutcome, live: Mapping[str, Sequence[Made]], now: float, listener: Json | None = None
) -> RouteIngress:
    """`live` has its objects by kind, and `listener` is the status of its host's own listener."""
    condition, before = _admitted(outcome, live, listener or {}), outcome.route.verdict.admitted
    since = before.last_transition_time if before.status == condition.status else None
    condition = msgspec.structs.replace(
        condition,
        message=condition.message[:MAX_MESSAGE_CHARS],
        last_transition_time=since or format_time(now),
    )
    holds = [Condition(api.HOLDS_HOST, "True")] if isinstance(outcome.refusal, Displaced) else []
    policy, generation = outcome.route.spec.wildcard_policy or api.NONE, outcome.route.metadata.generation
    return RouteIngress(outcome.host, api.ROUTER_NAME, policy, (condition, *holds), generation)


def _admitted(outcome: RouteOutcome, live: Mapping[str, Sequence[Made]], listener: Json) -> Condition:
    if outcome.refusal:
        return Condition(api.ADMITTED, "False", outcome.refusal.reason, str(outcome.refusal))
    answers = [answer for kind in ENTRANCES for obj in live.get(kind, ()) for answer in _answers(obj)]
    # We name only listeners that exist, so the controller has yet to see a new one, or finds it invalid.
    if cause := _objection(answer for answer in answers if answer.get("reason") != "NoMatchingParent"):
        message = f"the Gateway does not accept it{cause}; ask its operator to check the listeners"
        return Condition(api.ADMITTED, "False", RouteReason.NOT_ACCEPTED, message)
    if any(answer.get("status") != "True" for answer in answers):
        cause = _objection(c for c in mappings(listener.get("conditions")) if c.get("type") != "Conflicted")
        message = f"the Gateway has not taken it yet{cause}; if this lasts, ask the Gateway's operator"
        return Condition(api.ADMITTED, "Unknown", PENDING, message)
    message = ". ".join(
        [*outcome.unreachable, *outcome.warnings, *_overruled(live.get("BackendTLSPolicy", ()))]
    )
    return Condition(api.ADMITTED, "True", WITH_WARNINGS if message else "", message)


def _objection(conditions: Iterable[Json]) -> str:
    """The first that is False, in brackets."""
    found = next((condition for condition in conditions if condition.get("status") == "False"), None)
    words = ": ".join(filter(None, (text(mapping(found).get(key)) for key in ("reason", "message"))))
    return f" ({words})" if found else ""


def _overruled(policies: Iterable[Made]) -> Iterator[str]:
    for policy in policies:
        ancestors = mappings(policy.status.get("ancestors"))
        if any(
            c.get("reason") == "Conflicted" for each in ancestors for c in mappings(each.get("conditions"))
        ):
            yield (
                f"Service/{policy.spec['targetRefs'][0]['name']} is verified by an older BackendTLSPolicy; "
                "give every Route to that port the same CA and name"
            )


def _answers(obj: Made) -> Iterator[Json]:
    """`Accepted` from each parent. An older answer stands, so that a change of weights causes no flicker."""
    for parent in mappings(obj.spec.get("parentRefs")):
        # Controllers spell the defaults of the other fields differently.
        wanted = {key: parent[key] for key in ("name", "sectionName") if key in parent}
        conditions = (
            condition
            for answer in mappings(obj.status.get("parents"))
            if made.contains(answer.get("parentRef"), wanted)
            for condition in mappings(answer.get("conditions"))
        )
        yield next((condition for condition in conditions if condition.get("type") == "Accepted"), {})
