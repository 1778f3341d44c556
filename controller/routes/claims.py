"""Which of the Routes that ask for one host may have it. Nothing behind us would decide that.

OpenShift gives a host to the namespace of the oldest Route. Here a namespace also keeps the host for as long
as it has a Route that holds it, so an older Route that is pointed at the host later cannot take it.
"""

from collections.abc import Iterator, Sequence

from apis import route as api
from apis.meta import find_condition
from apis.route import Route, RouteReason
from controller.routes import annotations
from controller.routes.outcomes import Displaced, Refused

WILDCARD = "wildcard Routes are not served; make a Route for each host, or write an Ingress or HTTPRoute"


def judge(host: str, routes: Sequence[Route]) -> Iterator[tuple[Route, Refused | None]]:
    """Each Route with its refusal, in the order of their claims."""
    claims = sorted(routes, key=lambda route: _rank(route, host))
    first = next((route for route in claims if not is_wildcard(route)), None)
    by_path: dict[str, Route] = {}
    secure: Route | None = None
    for route in claims:
        if first is None or is_wildcard(route):
            yield route, Refused(RouteReason.WILDCARD, WILDCARD)
        elif route.metadata.namespace != first.metadata.namespace:
            # It is not named, since this tenant may not see it.
            message = f"a Route in another namespace holds {host}; use another host"
            yield route, Refused(RouteReason.HOST_CLAIMED, message)
        elif holder := by_path.get(prefix(route)):
            taken = f"Route/{holder.metadata.name} already holds {host}{holder.spec.path}"
            yield route, Displaced(f"{taken}; change the path, or delete one of the two")
        elif (
            secure and route.spec.tls and api.PASSTHROUGH in (secure.spec.termination, route.spec.termination)
        ):
            cause = f"it shares {host} with Route/{secure.metadata.name}, and passthrough takes a whole host"
            yield route, Displaced(f"{cause}; use another host")
        else:
            by_path[prefix(route)] = route
            secure = secure or (route if route.spec.tls else None)
            yield route, None


def is_wildcard(route: Route) -> bool:
    return route.spec.wildcard_policy == "Subdomain"


def prefix(route: Route) -> str:
    """Both targets ignore a final slash."""
    return route.spec.path.rstrip("/")


def covers(route: Route, other: Route) -> bool:
    """Whether `route` would get the requests of `other`, if that were not there."""
    return route is not other and f"{prefix(other)}/".startswith(f"{prefix(route)}/")


def bypassed(judged: Sequence[tuple[Route, Refused | None]]) -> dict[str, Route]:
    """By name, the Routes that would get the requests of one whose allow-list keeps it from being served.

    With `/admin` refused, `/` would answer for `/admin/users`, to anyone. So would `/admin` for `/admin/`,
    which is another path on OpenShift.
    """
    holders = [route for route, refusal in judged if refusal is None]
    paths = {route.spec.path for route in holders}
    displaced = [r for r, refusal in judged if isinstance(refusal, Displaced) and r.spec.path not in paths]
    return {
        holder.metadata.name: guarded
        for guarded in filter(annotations.allow_list, holders + displaced)
        for holder in holders
        if covers(holder, guarded)
    }


def _rank(route: Route, host: str) -> tuple[int, str, int]:
    """Those that hold a path, those that wait in the holder's namespace, and then the rest."""
    verdict, meta = route.verdict, route.metadata
    holds_path = verdict.admitted.reason not in (RouteReason.HOST_CLAIMED, RouteReason.WILDCARD)
    waits_inside = find_condition(verdict.conditions, api.HOLDS_HOST) is not None
    standing = 2 if verdict.host != host else 0 if holds_path else 1 if waits_inside else 2
    # Creation times are whole seconds. Versions tell which of two new Routes came first.
    return standing, meta.creation_timestamp or "", int(meta.resource_version or 0)
