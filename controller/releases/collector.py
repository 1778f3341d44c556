"""Metrics of what ReleaseRules hold back."""

import heapq
from collections.abc import Callable, Iterator, Sequence

from prometheus_client.core import GaugeMetricFamily

from apis import releaserule
from apis.meta import parse_time
from apis.releaseholds import HoldReason, ReleaseHold
from controller.kube.gauges import LeaderCollector, Row, by_label, gauge
from controller.kube.store import key_of
from controller.releases.rulebook import Rulebook

MAX_NAMED_PER_REASON = 200


class HoldCollector(LeaderCollector):
    def __init__(self, book: Rulebook, leading: Callable[[], bool]) -> None:
        self._book = book
        self._leading = leading
        self._waiting: dict[tuple[str, str, str], ReleaseHold] = {}

    def note(self, namespace: str, kind: str, name: str, waiting: Sequence[ReleaseHold]) -> None:
        """What keeps a release from that workload now. A closed window with nothing behind it does not."""
        if waiting:
            # The others end by themselves or are meant, and this one has an alert.
            unsigned = (hold for hold in waiting if hold.reason is HoldReason.SIGNATURE)
            self._waiting[namespace, kind, name] = next(unsigned, waiting[0])
        else:
            self._waiting.pop((namespace, kind, name), None)

    def collect(self) -> Iterator[GaugeMetricFamily]:
        if not self._leading():
            return
        keys: dict[HoldReason, list[tuple[str, str, str]]] = {reason: [] for reason in HoldReason}
        for key, hold in self._waiting.items():
            keys[hold.reason].append(key)
        counts = by_label((reason, len(group)) for reason, group in keys.items())
        yield gauge(
            "rollkeeper_held_releases", "Workloads with a release that a rule holds.", ["reason"], counts
        )

        # A cap for each reason, so that a freeze of the whole cluster hides no unsigned image.
        shown = (key for group in keys.values() for key in heapq.nsmallest(MAX_NAMED_PER_REASON, group))
        named = ((key, self._waiting[key]) for key in shown)
        rows = (((*key, hold.reason, hold.rule), parse_time(hold.until)) for key, hold in named)
        labels = ["namespace", "kind", "name", "reason", "rule"]
        help = "When each hold ends, in Unix time, or 0 if that is not known."
        yield gauge("rollkeeper_release_held_until_seconds", help, labels, rows)

        stored = {key_of(rule): rule for cache in (self._book.rules, self._book.home_rules) for rule in cache}
        invalid: list[Row] = [
            ([], sum(bool(releaserule.read(r, self._book.home).problem) for r in stored.values()))
        ]
        yield gauge(
            "rollkeeper_invalid_release_rules", "ReleaseRules that hold all that they select.", [], invalid
        )
