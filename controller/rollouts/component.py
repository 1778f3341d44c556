"""The rollout controller, as the manager sees it."""

from functools import partial

from apis.deploymentconfig import KIND, StoredConfig
from controller.kube.store import Key
from controller.kube.workqueue import WorkQueue
from controller.releases.collector import HoldCollector
from controller.rollouts.caches import Caches
from controller.rollouts.collector import StateCollector
from controller.rollouts.lookups import Lookups
from controller.rollouts.pacing import Pacing
from controller.rollouts.prometheus import Prometheus
from controller.rollouts.reconciler import Reconciler
from controller.runtime import Runtime
from controller.summary import holds


class Rollouts:
    def __init__(self, runtime: Runtime) -> None:
        self._workers = runtime.settings.workers
        self._queue: WorkQueue[Key] = WorkQueue("rollouts")
        hurry = partial(self._queue.add, urgent=True)
        self.caches = Caches(runtime, self._queue.add, hurry)
        self._pacing = Pacing(
            self.caches.configs, self.caches.revisions, self._workers, self._queue.waiting_in
        )
        self._prometheus = Prometheus(runtime.settings, hurry)
        lookups = Lookups(runtime, self.caches, self._prometheus)
        self._reconciler = Reconciler(
            runtime, self.caches, lookups, self._queue, gives_way=self._pacing.gives_way
        )
        self._collector = StateCollector(
            self.caches.configs, self.caches.revisions, lambda: runtime.writer.may_write
        )
        if runtime.releases:
            self.caches.configs.listen(partial(_note_holds, runtime.releases.holds))

    async def serve(self) -> None:
        """A standby only keeps its caches warm, and its queue holds each key once."""

    async def lead(self) -> None:
        try:
            with self._collector.exposed():
                await self._queue.run(
                    self._reconciler.reconcile, workers=self._workers, admits=self._pacing.admits
                )
        finally:
            await self._prometheus.close()


def _note_holds(collector: HoldCollector, old: StoredConfig | None, new: StoredConfig | None) -> None:
    if config := new or old:
        waiting = holds.waiting(new.status) if new else ()
        collector.note(config.metadata.namespace, KIND, config.metadata.name, waiting)
