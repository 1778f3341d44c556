"""A Route's entry in `status.ingress`."""

from collections.abc import Iterable, Iterator

import msgspec

from apis import route as api
from apis.loose import Json, mappings, text
from apis.meta import Condition, format_time
from apis.route import RouteIngress, RouteReason
from controller.routes import made
from controller.routes.made import Made
from controller.routes.outcomes import Displaced, RouteOutcome

MAX_MESSAGE_CHARS = 2000
WITH_WARNINGS = "WithWarnings"
PENDING = "Pending"


def entry(outcome: RouteOutcome, attached: Iterable[Made], now: float) -> RouteIngress:
    """`attached` are its HTTPRoutes and TLSRoutes, on which the Gateway's controller answers."""
    condition, before = _admitted(outcome, attached), outcome.route.verdict.admitted
    since = before.last_transition_time if before.status == condition.status else None
    condition = msgspec.structs.replace(
        condition,
        message=condition.message[:MAX_MESSAGE_CHARS],
        last_transition_time=since or format_time(now),
    )
    holds = [Condition(api.HOLDS_HOST, "True")] if isinstance(outcome.refusal, Displaced) else []
    policy = outcome.route.spec.wildcard_policy or api.NONE
    return RouteIngress(outcome.host, api.ROUTER_NAME, policy, (condition, *holds))


def _admitted(outcome: RouteOutcome, attached: Iterable[Made]) -> Condition:
    if outcome.refusal:
        return Condition(api.ADMITTED, "False", outcome.refusal.reason, str(outcome.refusal))
    answers = [answer for obj in attached for answer in _answers(obj)]
    # We name only listeners that exist, so the controller has yet to see a new one.
    refusals = (a for a in answers if a.get("status") == "False" and a.get("reason") != "NoMatchingParent")
    if refusal := next(refusals, None):
        cause = ": ".join(filter(None, (text(refusal.get("reason")), text(refusal.get("message")))))
        message = f"the Gateway does not accept it ({cause}); ask its operator to check the listeners"
        return Condition(api.ADMITTED, "False", RouteReason.NOT_ACCEPTED, message)
    if any(answer.get("status") != "True" for answer in answers):
        message = "the Gateway has not taken it yet; if this lasts, check the Gateway's controller and status"
        return Condition(api.ADMITTED, "Unknown", PENDING, message)
    message = ". ".join([*outcome.unreachable, *outcome.warnings])
    return Condition(api.ADMITTED, "True", WITH_WARNINGS if message else "", message)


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
