"""The rollout controller, as the manager sees it."""

from controller.kube.store import Key
from controller.kube.workqueue import WorkQueue
from controller.rollouts.caches import Caches
from controller.rollouts.reconciler import Reconciler
from controller.runtime import Runtime


class Rollouts:
    def __init__(self, runtime: Runtime) -> None:
        self._workers = runtime.settings.workers
        self._queue: WorkQueue[Key] = WorkQueue("rollouts")
        self.caches = Caches(runtime, self._queue.add)
        self._reconciler = Reconciler(runtime, self.caches, self._queue)

    async def serve(self) -> None:
        """A standby only keeps its caches warm, and its queue holds each key once."""

    async def lead(self) -> None:
        await self._queue.run(self._reconciler.reconcile, workers=self._workers)
