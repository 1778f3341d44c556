"""Metrics of the Notifiers that have something undelivered, worked out when Prometheus asks."""

import heapq
import time
from collections.abc import Callable, Iterable, Iterator

from prometheus_client.core import GaugeMetricFamily

from apis.meta import find_condition, parse_time
from apis.notices import DELIVERING, DeliveryReason
from apis.notifier import StoredNotifier
from controller.kube.gauges import LeaderCollector, Row, gauge
from controller.kube.store import key_of

MAX_NAMED = 200


class NotifierCollector(LeaderCollector):
    def __init__(self, served: Callable[[], Iterable[StoredNotifier]], leading: Callable[[], bool]) -> None:
        self._served = served
        self._leading = leading

    def collect(self) -> Iterator[GaugeMetricFamily]:
        if not self._leading():
            return
        now = time.time()
        ages: list[Row] = []
        failing: list[Row] = []
        for stored in self._served():
            if outbox := stored.status.outbox:
                ages.append((key_of(stored), max(0, now - parse_time(outbox[0].queued_at))))
            if reason := _fault(stored):
                failing.append(((*key_of(stored), reason), 1))
        yield gauge(
            "rollkeeper_notifier_oldest_pending_seconds",
            "How long the oldest message in a Notifier's outbox has waited.",
            ["namespace", "name"],
            heapq.nlargest(MAX_NAMED, ages, key=lambda row: row[1]),
        )
        yield gauge(
            "rollkeeper_notifier_failing",
            "1 for each Notifier that cannot deliver.",
            ["namespace", "name", "reason"],
            heapq.nsmallest(MAX_NAMED, failing, key=lambda row: tuple(row[0])),
        )


def _fault(stored: StoredNotifier) -> str:
    delivering = find_condition(stored.status.conditions, DELIVERING)
    if delivering and delivering.status == "False":
        return delivering.reason
    return DeliveryReason.OVERFLOW.value if any(cursor.untold for cursor in stored.status.cursors) else ""
