"""The CPU time of one scrape of the object metrics, at 10,000 DCs with 10 RCs each.

python -m benchmarks.scrape
"""

import time

from prometheus_client import CollectorRegistry, generate_latest

from apis import names, reasons
from apis.core import Revision
from apis.deploymentconfig import ConfigStatus, StoredConfig
from apis.meta import Condition, ObjectMeta
from controller.kube.store import Store
from controller.rollouts.collector import StateCollector

CONFIGS, REVISIONS_EACH = 10_000, 10
CONDITIONS = {
    "Complete": Condition("Progressing", "True", reasons.COMPLETE),
    "Running": Condition("Progressing", "True", reasons.UPDATED),
    "Failed": Condition("Progressing", "False", reasons.FAILED, "2 of 2 pods: CrashLoopBackOff"),
}


def measure(title, latest_phase):
    configs, revisions, registry = Store(), Store(), CollectorRegistry()
    registry.register(StateCollector(configs, revisions, lambda: True))
    for number in range(CONFIGS):
        name, phase = f"app{number}", latest_phase(number)
        status = ConfigStatus(conditions=(CONDITIONS[phase],))
        configs.put(StoredConfig(ObjectMeta(name, "shop", resource_version="1"), status=status))
        for version in range(1, REVISIONS_EACH + 1):
            meta = ObjectMeta(
                names.revision_name(name, version),
                "shop",
                resource_version="1",
                creation_timestamp="2026-01-01T00:00:00Z",
                labels={names.CONFIG_NAME: name},
                annotations={
                    names.VERSION: str(version),
                    names.PHASE: phase if version == REVISIONS_EACH else "Complete",
                },
            )
            revisions.put(Revision(meta))
    costs = []
    for _ in range(5):
        started = time.process_time()
        text = generate_latest(registry)
        costs.append(time.process_time() - started)
    series = sum(not line.startswith(b"#") for line in text.splitlines())
    print(f"{title}: median {sorted(costs)[2] * 1000:.1f} ms, {series} series")


if __name__ == "__main__":
    measure("all complete", lambda _: "Complete")
    measure("1% rolling, 1% failed", lambda number: {0: "Running", 1: "Failed"}.get(number % 100, "Complete"))
    measure("half rolling, half failed", lambda number: ("Running", "Failed")[number % 2])
