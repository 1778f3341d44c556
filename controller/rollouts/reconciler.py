"""One reconcile of one DC: observe, plan, do that one thing, and again until there is only waiting left."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from apis import names, snapshot
from apis.deploymentconfig import DeploymentConfig, StoredConfig
from apis.meta import Object
from controller.kube import metrics as kube_metrics
from controller.kube import resources, warnings
from controller.kube.converge import ROUNDS
from controller.kube.errors import ApiError, Conflict, NotFound, NotLeading, Unavailable
from controller.kube.store import Key
from controller.kube.workqueue import WorkQueue
from controller.rollouts import metrics, writes
from controller.rollouts.actions import CreateRevision, LiveConfig
from controller.rollouts.caches import Caches, cache_of
from controller.rollouts.lookups import Lookups
from controller.rollouts.plan import plan
from controller.rollouts.slimming import Slimming
from controller.rollouts.world import World
from controller.runtime import Runtime
from strategies import diagnosis
from strategies.scene import RefusedWrite
from strategies.steps import Create, Kind, Note, Question, Wait, Write, WriteKey
from triggers.signatures import SignatureCheck, SignatureResult
from triggers.tags import Head, TagRef

# A reconcile that keeps finding work goes to the back of the queue, so that it cannot hold a worker.
MAX_STEPS = 50
# Sooner, if its namespace is giving way. Two writes take one old pod away and ask for a new one.
WRITES_BEFORE_GIVING_WAY = 2
UNWATCHED_SECONDS = 5


@dataclass
class _Pass:
    key: Key
    answers: dict[Question[Any], Any] = field(default_factory=dict)
    refusals: dict[WriteKey, RefusedWrite] = field(default_factory=dict)
    writes: int = 0
    conflicts: int = 0
    unwatched: bool = False


class Reconciler:
    def __init__(
        self,
        runtime: Runtime,
        caches: Caches,
        lookups: Lookups,
        queue: WorkQueue[Key],
        clock: Callable[[], float] = time.time,
        gives_way: Callable[[str], bool] = lambda _: False,
    ) -> None:
        self._gives_way = gives_way
        self._clock = clock
        self._runtime = runtime
        self._caches = caches
        self._queue = queue
        self._lookups = lookups
        self._slimming = Slimming()
        # None is state that matters: they time status writes and a short wait, and note a write in doubt.
        self._gathering_since: dict[Key, float] = {}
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
                self._gathering_since.pop(key, None)
                if step.gathering:
                    self._gathering_since[key] = world.gathering_since
                return self._finish(this, step)
            if isinstance(step, Question):
                this.answers[step] = await self._lookups.answer(key, step)
                continue
            # A new pass would forget the refusals, and never get past them.
            if this.writes >= WRITES_BEFORE_GIVING_WAY and not this.refusals and self._gives_way(key[0]):
                break
            this.writes += 1
            await self._write(this, world, step)
        return 0

    async def _observe(self, this: _Pass) -> World:
        caches, key, releases = self._caches, this.key, self._runtime.releases
        # An answer stands for the whole pass, so an event may bring news that the pass will not see.
        if not any(question.ages for question in this.answers):
            self._queue.caught_up(key)
        while True:
            stored = caches.configs.get(*key)
            config = snapshot.read_config(stored) if stored else None
            heads: dict[TagRef, Head] = {}
            rules = (
                await releases.book.applying(key[0], stored.metadata.labels) if releases and stored else ()
            )
            if config and not isinstance(config, snapshot.Invalid):
                heads, this.unwatched = await self._lookups.heads(config, this.answers)
            # A permission check may have let the cache move on.
            if caches.configs.get(*key) is stored:
                break
        revisions = caches.revisions_of(key, stored.status.latest_version if stored else 0)
        # Counters are written once a second. A status write is the dearest that we make, so with more than
        # two rollouts running they share two such writes a second, down to one each in ten seconds.
        running = len(self._status_written_at)
        now, settings = round(self._clock(), 3), self._runtime.settings
        return World(
            now=now,
            stored=stored,
            revisions=revisions,
            pods=tuple(caches.pods_by_config.get(key)),
            job_pods=tuple(caches.job_pods_by_config.get(key)),
            heads=heads,
            policy=caches.policies.get(*key),
            services=caches.services_of(key, revisions),
            rival_claims=caches.rival_claims(key),
            has_prometheus=bool(settings.prometheus_url),
            hosts=self._runtime.hosts,
            deployer_image=settings.deployer_image,
            counters_due_at=self._status_written_at.get(key, 0) + min(max(1, running / 2), 10),
            answers=this.answers,
            refusals=this.refusals,
            rehearsals=tuple(caches.rehearsals_by_config.get(key)),
            probation_seconds=settings.probation_seconds,
            rehearse=settings.rehearse,
            gathering_since=self._gathering_since.get(key, now),
            just_ready=caches.just_ready,
            streams=caches.streams_of(config) if isinstance(config, DeploymentConfig) else {},
            rules=rules,
            signatures=partial(self._signature, key),
            sources=caches.sources_of(key, config if isinstance(config, DeploymentConfig) else None),
            may_track=settings.track_config,
        )

    def _signature(self, key: Key, check: SignatureCheck) -> SignatureResult | None:
        releases = self._runtime.releases
        return releases.signatures.ask(key, partial(self._queue.add, key), check) if releases else None

    def _finish(self, this: _Pass, wait: Wait) -> float | None:
        if wait.until is None or wait.resting:
            self._status_written_at.pop(this.key, None)
        delays = [] if wait.until is None else [max(0.001, wait.until - self._clock())]
        delay = min(delays + [UNWATCHED_SECONDS] * this.unwatched, default=None)
        if this.refusals:
            if delay is not None:
                self._queue.add_after(this.key, delay)
            (verb, name), refusal = next(iter(this.refusals.items()))
            raise ApiError(0, f"{verb} {name}: {diagnosis.clean(refusal.message)}")
        return delay

    async def _write(self, this: _Pass, world: World, write: Write) -> None:
        cache, namespace = cache_of(self._caches, write.kind), this.key[0]
        before = cache.get(namespace, write.name)
        try:
            await self._send(this, write)
        except Unavailable as error:
            may_have_landed = error.status not in (401, 429) and not isinstance(error, NotLeading)
            if may_have_landed:
                self._in_doubt[this.key] = write
            raise
        except (Conflict, NotFound) as error:
            await self._converge(this, write, error)
        except ApiError as error:
            this.refusals[write.key] = RefusedWrite(error.message, permanent=error.status in (400, 422))
            if write.refusal_reason:
                message = f"Cannot {' '.join(write.key)}: {diagnosis.clean(error.message)}"
                self._record(world.stored, (Note(write.refusal_reason, message, warning=True),))
        else:
            after = cache.get(namespace, write.name)
            if write.if_ignored and after == before:
                this.refusals[write.key] = RefusedWrite(write.if_ignored, permanent=False)
                return
            self._queue.progressed(this.key)
            this.answers.update(dict.fromkeys(write.settles, after))
            if write.paced:
                self._status_written_at[this.key] = world.now
            self._record(world.stored, write.notes)
            metrics.observe(write)

    async def _send(self, this: _Pass, write: Write) -> None:
        writer = self._runtime.writer
        if isinstance(write, CreateRevision):
            writer = writer.hearing(partial(self._report_unknown_fields, this.key))
        sending = writes.send(writer, self._caches, this.key[0], write, self._slimming)
        if not write.alongside:
            return await sending
        readings = (self._lookups.answer(this.key, question) for question in write.alongside)
        sent, *answers = await asyncio.gather(sending, *readings, return_exceptions=True)
        if isinstance(sent, BaseException):
            raise sent
        for question, answer in zip(write.alongside, answers, strict=True):
            if not isinstance(answer, BaseException):
                this.answers[question] = answer
        return None

    async def _converge(self, this: _Pass, write: Write, error: ApiError) -> None:
        """Reread at once, so that the next plan decides again. What was learnt before is now suspect."""
        cache = cache_of(self._caches, write.kind)
        kube_metrics.CONFLICTS.labels(cache.resource.plural).inc()
        this.conflicts += 1
        if this.conflicts >= ROUNDS:
            raise error
        this.answers.clear()
        live = await self._reread(this.key, write)
        if live and not cache.selects(live) and isinstance(write.request(), Create):
            # No watch of ours would report that object, so the planner cannot see it in the way.
            cause = f"an unrelated {cache.resource.kind.lower()} is named {write.name}; delete it"
            this.refusals[write.key] = RefusedWrite(cause, permanent=False)
        this.answers[LiveConfig()] = self._caches.configs.get(*this.key)

    async def _reread(self, key: Key, write: Write) -> Object | None:
        """Refresh the DC, its RCs that are in play, and the object of `write`, which is returned."""
        client, caches, (namespace, name) = self._runtime.client, self._caches, key
        stored = await caches.configs.reread(client, namespace, name)
        if write.kind is Kind.CONFIGS:
            return stored
        in_play = [
            r.name for r in caches.revisions_by_config.get(key) if r.spec.replicas or not r.phase.terminal
        ]
        if stored and stored.status.latest_version:
            in_play.append(names.revision_name(name, stored.status.latest_version))
        wanted = dict.fromkeys([(write.kind, write.name), *((Kind.REVISIONS, rc) for rc in in_play)])
        reads = (cache_of(caches, kind).reread(client, namespace, name) for kind, name in wanted if name)
        found: list[Object | None] = await asyncio.gather(*reads)
        return found[0] if write.name else None

    def _report_unknown_fields(self, key: Key, said: list[str]) -> None:
        """The CRD keeps every field of a template, so without the gateway this is the first to tell."""
        if fields := ", ".join(filter(None, map(warnings.unknown_field, said))):
            message = (
                f"Pods have no such field, so it is left out; check the spelling of {diagnosis.clean(fields)}"
            )
            self._record(self._caches.configs.get(*key), (Note("UnknownField", message, warning=True),))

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
