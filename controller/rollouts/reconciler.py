"""One reconcile of one DC: observe, plan, do that one thing, and again until there is only waiting left."""

import asyncio
import time
from dataclasses import dataclass, field
from typing import Any

from apis import names, snapshot
from apis.core import Pod
from apis.deploymentconfig import StoredConfig
from controller.kube import metrics as kube_metrics
from controller.kube import resources
from controller.kube.converge import ROUNDS
from controller.kube.errors import ApiError, Conflict, NotFound, NotLeading, Unavailable
from controller.kube.resources import Resource
from controller.kube.store import Key
from controller.kube.workqueue import WorkQueue
from controller.rollouts import metrics, writes
from controller.rollouts.caches import Caches
from controller.rollouts.lookups import Lookups
from controller.rollouts.plan import plan
from controller.rollouts.world import (
    DeleteRevision,
    LiveConfig,
    LivePolicy,
    PatchSpec,
    PinService,
    PolicyWrite,
    SetOwner,
    World,
    WriteStatus,
)
from controller.runtime import Runtime
from strategies import diagnosis
from strategies.actions import CreatePod, LivePods, Note, PodWrite, Question, UpdateRevision, Wait, Write
from strategies.checks import Measure
from strategies.scene import Refusal
from triggers.tags import Head, TagRef

# A reconcile that keeps finding work goes to the back of the queue, so that it cannot hold a worker.
MAX_STEPS = 50
UNWATCHED_SECONDS = 5

_REFUSAL_REASONS = {
    "scale": "ReplicationControllerScaleFailed",
    "delete": "ReplicationControllerCleanupFailed",
}


@dataclass
class _Pass:
    key: Key
    answers: dict[Question, Any] = field(default_factory=dict)
    refusals: dict[tuple[str, str], Refusal] = field(default_factory=dict)
    conflicts: int = 0
    unwatched: bool = False


class Reconciler:
    def __init__(self, runtime: Runtime, caches: Caches, lookups: Lookups, queue: WorkQueue[Key]) -> None:
        self._runtime = runtime
        self._caches = caches
        self._queue = queue
        self._lookups = lookups
        # Neither is state that matters: they pace status writes, and remember a write with no answer.
        self._status_written_at: dict[Key, float] = {}
        self._in_doubt: dict[Key, Write] = {}

    async def reconcile(self, key: Key) -> float | None:
        if not self._caches.configs.covers(key[0]):
            return None
        if doubtful := self._in_doubt.get(key):
            await self._reread(key, doubtful)
            del self._in_doubt[key]
        this = _Pass(key)
        for _ in range(MAX_STEPS):
            world = await self._observe(this)
            step = plan(world)
            if isinstance(step, Wait):
                return self._finish(this, step)
            if isinstance(step, Question):
                this.answers[step] = await self._lookups.answer(key, step)
            else:
                await self._write(this, world, step)
        return 0

    async def _observe(self, this: _Pass) -> World:
        caches, key = self._caches, this.key
        # These two answers stand for the whole pass, so an event may bring news that it will not see.
        if not any(isinstance(question, Measure | LivePods) for question in this.answers):
            self._queue.caught_up(key)
        while True:
            stored = caches.configs.get(*key)
            config = snapshot.read_config(stored) if stored else None
            heads: dict[TagRef, Head] = {}
            if config and not isinstance(config, snapshot.Invalid):
                heads, this.unwatched = await self._lookups.heads(config, this.answers)
            # A permission check may have let the cache move on.
            if caches.configs.get(*key) is stored:
                break
        revisions = caches.revisions_of(key, stored.status.latest_version if stored else 0)
        # Counters are written once a second. A status write is the dearest that we make, so with more than
        # ten rollouts running they share ten such writes a second, down to one each in ten seconds.
        running = len(self._status_written_at)
        return World(
            now=round(time.time(), 3),
            stored=stored,
            revisions=revisions,
            pods=tuple(caches.pods_by_config.get(key)),
            job_pods=tuple(caches.job_pods_by_config.get(key)),
            heads=heads,
            policy=caches.policies.get(*key),
            services=caches.services_of(key, revisions),
            rival_claims=caches.rival_claims(key),
            has_prometheus=bool(self._runtime.settings.prometheus_url),
            hosts=self._runtime.hosts,
            deployer_image=self._runtime.settings.deployer_image,
            counters_due_at=self._status_written_at.get(key, 0) + min(max(1, running / 10), 10),
            answers=this.answers,
            refusals=this.refusals,
        )

    def _finish(self, this: _Pass, wait: Wait) -> float | None:
        metrics.note_stuck(this.key, wait.message if wait.stuck else "")
        if wait.until is None:
            self._status_written_at.pop(this.key, None)
        delays = [] if wait.until is None else [max(0.001, wait.until - time.time())]
        delay = min(delays + [UNWATCHED_SECONDS] * this.unwatched, default=None)
        if this.refusals:
            if delay is not None:
                self._queue.add_after(this.key, delay)
            (verb, name), refusal = next(iter(this.refusals.items()))
            raise ApiError(0, f"{verb} {name}: {diagnosis.clean(refusal.message)}")
        return delay

    async def _write(self, this: _Pass, world: World, write: Write) -> None:
        try:
            await self._send(this, write)
        except Unavailable as error:
            if error.status not in (401, 429) and not isinstance(error, NotLeading):
                self._in_doubt[this.key] = write
            raise
        except (Conflict, NotFound) as error:
            await self._converge(this, write, error)
        except ApiError as error:
            this.refusals[write.key] = Refusal(error.message, permanent=error.status in (400, 422))
            reason = "FailedCreate" if isinstance(write, CreatePod) else _REFUSAL_REASONS.get(write.key[0])
            if reason:
                message = f"Cannot {' '.join(write.key)}: {diagnosis.clean(error.message)}"
                self._record(world.stored, (Note(reason, message, warning=True),))
        else:
            if isinstance(write, PatchSpec) and self._caches.configs.get(*this.key) == write.stored:
                cause = "an admission webhook undoes it; add a --registry-alias for the host it writes"
                this.refusals[write.key] = Refusal(cause, permanent=False)
                return
            if isinstance(write, PatchSpec | WriteStatus):
                this.answers[LiveConfig()] = self._caches.configs.get(*this.key)
            if isinstance(write, WriteStatus):
                self._status_written_at[this.key] = world.now
            self._record(world.stored, write.notes)
            metrics.observe(write, self._caches, world)

    async def _send(self, this: _Pass, write: Write) -> None:
        sending = writes.send(self._runtime.writer, self._caches, this.key[0], write)
        if not (
            isinstance(write, WriteStatus)
            and write.status.latest_version > write.stored.status.latest_version
        ):
            return await sending
        # A new version's RC needs the live policy. Reading it beside this write saves a round trip.
        reading = self._lookups.answer(this.key, LivePolicy())
        sent, policy = await asyncio.gather(sending, reading, return_exceptions=True)
        if isinstance(sent, BaseException):
            raise sent
        if not isinstance(policy, BaseException):
            this.answers[LivePolicy()] = policy
        return None

    async def _converge(self, this: _Pass, write: Write, error: ApiError) -> None:
        """Reread at once, so that the next plan decides again. What was learnt before is now suspect."""
        kube_metrics.CONFLICTS.labels(_resource_of(write).plural).inc()
        this.conflicts += 1
        if this.conflicts >= ROUNDS:
            raise error
        this.answers.clear()
        if stranger := await self._reread(this.key, write):
            this.refusals[write.key] = Refusal(f"an unrelated pod is named {stranger}; delete it", False)
        this.answers[LiveConfig()] = self._caches.configs.get(*this.key)

    async def _reread(self, key: Key, write: Write) -> str:
        """Refresh the DC, its RCs that are in play and the object of `write`.

        Returns the name of a pod that is in the way and that no watch of ours would report.
        """
        client, caches, (namespace, name) = self._runtime.client, self._caches, key
        stored = await caches.configs.reread(client, namespace, name)
        if isinstance(write, PatchSpec | WriteStatus):
            return ""
        in_play = {
            r.name for r in caches.revisions_by_config.get(key) if r.spec.replicas or not r.phase.terminal
        }
        if stored and stored.status.latest_version:
            in_play.add(names.revision_name(name, stored.status.latest_version))
        if isinstance(write, UpdateRevision | SetOwner | DeleteRevision):
            in_play.add(write.revision.name)
        await asyncio.gather(*(caches.revisions.reread(client, namespace, rc) for rc in in_play))
        if isinstance(write, PinService):
            await caches.services.reread(client, namespace, write.key[1])
        elif isinstance(write, PolicyWrite):
            await caches.policies.reread(client, namespace, name)
        elif isinstance(write, PodWrite):
            await caches.job_pods.reread(client, namespace, write.key[1])
        elif isinstance(write, CreatePod) and (
            pod := await client.get(resources.PODS, namespace, write.key[1], Pod)
        ):
            if names.DEPLOYER_POD_FOR not in pod.metadata.labels:
                return pod.metadata.name
            caches.job_pods.take(pod)
        return ""

    def _record(self, stored: StoredConfig | None, notes: tuple[Note, ...]) -> None:
        if stored is None:
            return
        for note in notes:
            self._runtime.recorder.record(
                resources.CONFIGS,
                stored.metadata,
                note.reason,
                note.message,
                warning=note.warning,
                component=note.component,
            )


def _resource_of(write: Write) -> Resource:
    match write:
        case PatchSpec() | WriteStatus():
            return resources.CONFIGS
        case CreatePod() | PodWrite():
            return resources.PODS
        case PinService():
            return resources.SERVICES
        case PolicyWrite():
            return resources.POLICIES
    return resources.REVISIONS
