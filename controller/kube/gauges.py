"""For metrics that are worked out from the caches when Prometheus asks."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from prometheus_client import REGISTRY
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

Row = tuple[Sequence[str], float]


class LeaderCollector(Collector):
    @contextmanager
    def exposed(self) -> Iterator[None]:
        REGISTRY.register(self)
        try:
            yield
        finally:
            REGISTRY.unregister(self)


def gauge(name: str, help: str, labels: list[str], rows: Iterable[Row]) -> GaugeMetricFamily:
    family = GaugeMetricFamily(name, help, labels=labels)
    for values, value in rows:
        family.add_metric(values, value)
    return family


def by_label(counts: Iterable[tuple[str, int]]) -> list[Row]:
    return [([str(label)], count) for label, count in counts]
