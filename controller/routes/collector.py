"""Metrics of the Routes that exist, worked out when Prometheus asks. Only the leader answers."""

import heapq
from collections.abc import Callable, Iterator

from prometheus_client.core import GaugeMetricFamily

from apis.route import Route, RouteReason, RouteState
from controller.kube.gauges import LeaderCollector, by_label, gauge
from controller.kube.store import Store, key_of

MAX_NAMED = 200


class RouteCollector(LeaderCollector):
    def __init__(self, routes: Store[Route], leading: Callable[[], bool]) -> None:
        self._leading = leading
        self._groups = routes.index(lambda route: (route.state, ("reason", route.verdict.admitted.reason)))

    def collect(self) -> Iterator[GaugeMetricFamily]:
        if not self._leading():
            return
        states = by_label((state, self._groups.count(state)) for state in RouteState)
        yield gauge("rollkeeper_routes", "Routes by state.", ["state"], states)
        reasons = by_label((reason, self._groups.count(("reason", reason))) for reason in RouteReason)
        yield gauge(
            "rollkeeper_refused_routes", "Routes that are not admitted, by reason.", ["reason"], reasons
        )
        # By name, so that the same Routes are shown from one scrape to the next.
        named = heapq.nsmallest(MAX_NAMED, self._groups.get(RouteState.REFUSED), key=key_of)
        rows = (((*key_of(route), route.verdict.admitted.reason), 1) for route in named)
        labels = ["namespace", "name", "reason"]
        yield gauge("rollkeeper_route_refused", "1 for each Route that is not admitted.", labels, rows)
