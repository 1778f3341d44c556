"""Decides the one next thing to do for a DC. It is pure: the reconciler does the reading and writing.

The order is what makes rollouts exact: ownership, catching up, which revision is good, images into the spec,
the version into the status, the RC, the strategy, and last the status that reports it all.
"""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

from apis import names, patches, reasons, snapshot
from apis.causes import Cause
from apis.configsources import CONFIG_CURRENT
from apis.deploymentconfig import ConfigStatus, DeploymentConfig, StoredConfig, images
from apis.meta import find_condition
from apis.releaseholds import RELEASABLE
from controller.rollouts import configuring, creation, guard, releasing, revisions, size, status
from controller.rollouts.actions import (
    DeleteRevision,
    LiveConfig,
    LivePolicy,
    LiveRevisions,
    LiveStream,
    PatchSpec,
    WriteStatus,
)
from controller.rollouts.copies import Compare
from controller.rollouts.status import Outlook
from controller.rollouts.world import World
from controller.summary import kstatus
from strategies import counting, diagnosis, jobs, nudging, probation, rehearsal, rollout, room, settling
from strategies.actions import ReleasePod, UpdateRevision
from strategies.scene import Scene
from strategies.steps import Note, Step, Wait, Write
from triggers import (
    evaluator,
    gathering,
    injection,
    lookup,
    requests,
    restores,
    returns,
    shortnames,
    tracking,
)
from triggers.evaluator import Evaluation
from triggers.tags import TagRef


def plan(world: World) -> Step:
    stored = world.stored
    if stored is None or stored.metadata.deletion_timestamp:
        return _let_go(world)
    for claim in revisions.claims(stored.metadata, world.revisions):
        if claim.key not in world.refusals:
            # The cached DC may be one that was just deleted in order to orphan these very RCs.
            return claim if LiveConfig() in world.answers else LiveConfig()
    return _Planner(world, stored).next_step()


def _let_go(world: World) -> Step:
    """Garbage collection does the rest, once no finalizer of ours is in its way."""
    if write := guard.review(world, None, Scene(world.now, 0, ())).write:
        return write if LiveConfig() in world.answers else LiveConfig()
    releases = (
        ReleasePod(pod) for pod in world.job_pods if names.OUTCOME_FINALIZER in pod.metadata.finalizers
    )
    if release := next((release for release in releases if release.key not in world.refusals), None):
        return release if LiveConfig() in world.answers else LiveConfig()
    return Wait()


class _Planner:
    def __init__(self, world: World, stored: StoredConfig) -> None:
        self.world = world
        self.stored = stored
        owned, read = revisions.owned(stored.metadata, world.revisions), snapshot.read_config(stored)
        self.invalid = read.message if isinstance(read, snapshot.Invalid) else ""
        self.version = stored.status.latest_version
        if isinstance(read, snapshot.Invalid):
            # Nothing new starts. What runs goes on from its snapshot, and follows the size.
            self.config: DeploymentConfig = size.stand_in(stored, owned)
            self.version = max(self.version, owned[-1].version if owned else 0)
        else:
            self.config = size.filled_in(stored, read, owned)
        self.latest_name = names.revision_name(stored.metadata.name, self.version)
        self.latest = next((r for r in owned if r.version == self.version), None) if self.version else None
        self.lacks_latest = bool(self.version) and not self.latest
        self.newest_snapshot = snapshot.of(owned[-1]) if owned else None
        self.request = (
            None if self.invalid else requests.open_request(self.config, latest_exists=bool(self.latest))
        )
        self.rollback = returns.rollback_target(self.config, self.request, owned, world.hosts)
        self.restore = None if self.request else restores.under_way(self.config, owned, world.now)
        self.scene = Scene(
            now=world.now,
            replicas=self.config.spec.replicas,
            revisions=owned,
            test=self.config.spec.test,
            pods=world.pods,
            job_pods=world.job_pods,
            deployer_image=world.deployer_image,
            answers=world.answers,
            refusals=world.refusals,
            rehearsals=world.rehearsals,
            probation_seconds=world.probation_seconds,
            rehearse=world.rehearse,
            just_ready=world.just_ready,
        )
        self.guard = guard.review(world, self.config, self.scene)
        if self.guard.routing_problem:
            self.scene = replace(
                self.scene, routing_problem=self.guard.routing_problem, routing_cause=self.guard.routing_cause
            )

    @cached_property
    def is_rollback(self) -> bool:
        """Whether a rollback awaits its RC, with the template still as it was restored."""
        return bool(
            self.rollback and returns.runs(self.rollback, self.config.spec.template, self.world.hosts)
        )

    @cached_property
    def permit(self) -> releasing.Permit:
        if self.invalid or not self.world.rules:
            return releasing.UNRULED
        remembered = self._standing_holds()
        return releasing.review(
            self.world, self.config, self.scene, self.request, remembered, lacks_latest=self.lacks_latest
        )

    @cached_property
    def tracked(self) -> configuring.Tracking:
        if self.invalid:
            return configuring.Tracking(self.world, self.config, tracking.Binding())
        rollback = self.rollback if self.is_rollback else None
        return configuring.review(self.world, self.config, self.scene, self.guard, self.request, rollback)

    @cached_property
    def takes_back(self) -> bool:
        if self.invalid or not (owned := self.scene.revisions):
            return False
        template = shortnames.with_copies(self.config.spec.template, self.tracked.binding.entries)
        return returns.takes_back(template, owned[-1], self.scene.active, self.world.hosts)

    @cached_property
    def is_return(self) -> bool:
        """Whether the next RC goes back to a template that has completed, which no gate should delay."""
        owned, hosts, active = self.scene.revisions, self.world.hosts, self.scene.active
        if self.is_rollback and self.rollback:
            return self.takes_back or returns.has_completed(snapshot.template_of(self.rollback), owned, hosts)
        # A manual rollout looks the names up again, and another image is no return.
        resolved = self.resolution.resolved if self.takes_back else {}
        ran = images(snapshot.template_of(active)) if active else {}
        return self.takes_back and all(
            hosts.same_image(found.image, ran[key]) for key, found in resolved.items() if key in ran
        )

    @cached_property
    def resolution(self) -> lookup.Resolution:
        """What the short image names would stand for in the next RC."""
        owned, request = self.scene.revisions, self.request
        forced = bool(request and request.latest)
        repeating = None
        if self.is_rollback:
            repeating = self.rollback
        elif self.takes_back and not forced:
            repeating = self.scene.active
        elif request and not forced and owned:
            repeating = owned[-1]
        return lookup.resolve(
            self.config,
            self.world.streams,
            owned,
            self.world.hosts,
            repeating=repeating,
            forced=forced,
            eligible=self.permit.clearance.heads,
        )

    def next_step(self) -> Step:
        owned = self.scene.revisions
        if owned and owned[-1].version > self.version:
            return self._allowed(self._write_version(owned[-1].version)) or Wait()
        if restoring := size.restore(self.world, self.stored, self.config.spec.replicas):
            return restoring
        trial = Wait() if self.restore else probation.judge(self.scene)
        if verdict := self._first_allowed(
            [*self._rejections(), *([trial] if isinstance(trial, Write) else ())]
        ):
            return verdict
        if unknown := self.tracked.binding.unknown:
            return Compare(unknown)

        if self.invalid:
            evaluation = Evaluation(self.stored.status.last_triggered_images)
        elif not isinstance(found := self._evaluate(), Evaluation):
            return found
        else:
            evaluation = found
        held, delay = self._held_back(evaluation), None
        if evaluation.due and not held:
            if delay := self._delay():
                held = status.held("Unknown", reasons.PENDING, f"a rollout is due, but {delay.why}")
            elif step := self._start_version(evaluation):
                return step

        if self.restore:
            # Any move could be towards the wrong revision, while the good one is yet to arrive.
            guarding = None if self.restore.lacks_pods else self.guard.write
            resting = Wait(self.restore.until, resting=True)
            return (guarding and self._allowed(guarding)) or self._report(evaluation, held, resting)

        tidying = next(jobs.tidy(self.scene), None) or next(rehearsal.tidy(self.scene), None)
        step = self.guard.write or tidying or self._move_pods(may_create=not held)
        step = self._allowed(step) or Wait()
        if not isinstance(step, Wait):
            return step
        nudges = [nudging.nudge(self.scene, revision) for revision in owned if revision.spec.replicas]
        if chore := self._first_allowed(n for n in nudges if isinstance(n, Write)) or self._keep_house():
            return chore
        for timer in (*nudges, Wait(delay and delay.until)):
            step = step.no_later_than(timer.until) if isinstance(timer, Wait) else step
        step = replace(step, resting=step.until is None, gathering=delay is not None)
        step = step.no_later_than(probation.watched_until(self.scene))
        step = step.no_later_than(self.permit.clearance.changes_at)
        return self._report(
            evaluation, held, step.no_later_than(trial.until) if isinstance(trial, Wait) else step
        )

    def _allowed(self, step: Step) -> Step | None:
        """A write that was refused is tried again in a later reconcile, not in this one."""
        if isinstance(step, UpdateRevision):
            fitted = room.fitted(step, self.world.now)
            return None if fitted is None or fitted.key in self.world.refusals else fitted
        return None if isinstance(step, Write) and step.key in self.world.refusals else step

    def _first_allowed(self, writes: Iterable[Write]) -> Step | None:
        return next(filter(None, map(self._allowed, writes)), None)

    def _rejections(self) -> Iterable[Write]:
        """They come before the rollback's RC. If they were refused then, they are tried while it runs."""
        owned, hosts, request, target = self.scene.revisions, self.world.hosts, self.request, self.rollback
        running = snapshot.of(self.latest) if self.latest and not self.latest.phase.terminal else None
        if running and not request:
            request = requests.granted(self.config)
            target = returns.rollback_target(running, request, owned, hosts)
        if not (request and target):
            return ()
        return revisions.rejections(returns.left_behind(target, owned, hosts), request.version)

    def _evaluate(self) -> Evaluation | Step:
        """The step is a write of new images to the spec, or a read that must come before it."""
        owned, named = self.scene.revisions, self.request and self.request.rollback_to
        evaluation = evaluator.evaluate(
            self.config,
            {**self.world.heads, **self.permit.clearance.heads},
            self.newest_snapshot,
            self.world.hosts,
            latest_exists=bool(self.latest),
            latest_complete=bool(owned) and owned[-1].good,
            restoring=snapshot.of(self.rollback) if self.rollback and named else None,
            remembered=self._standing_holds(),
        )
        writes = bool(evaluation.edits) or evaluation.rejected is not None
        if self.tracked.is_due and not (writes or evaluation.waiting or evaluation.due or self.lacks_latest):
            evaluation = replace(evaluation, due=evaluator.CONFIG_CHANGE)
        if self.restore and (writes or evaluation.due or self.lacks_latest or self.restore.lacks_pods):
            return Evaluation(self.config.status.last_triggered_images, self.restore.why)
        if not writes:
            return self._awaiting_names(evaluation)
        write = self._inject(evaluation)
        if not (refusal := self.world.refusals.get(write.key)):
            return self._unread(evaluation.moved) or write
        why = f"the new image cannot be written to the spec: {diagnosis.clean(refusal.message)}"
        return Evaluation(self.config.status.last_triggered_images, why, cause=Cause.REFUSED)

    def _awaiting_names(self, evaluation: Evaluation) -> Evaluation:
        """Only a revision that is due waits for the tag behind a short name."""
        if evaluation.waiting or not (evaluation.due or self.lacks_latest) or not self.resolution.waiting:
            return evaluation
        return Evaluation(evaluation.triggered, self.resolution.waiting, cause=self.resolution.cause)

    def _standing_holds(self) -> dict[str, str]:
        holds, past = returns.standing_holds(self.scene.revisions), self.newest_snapshot
        namespace = self.config.metadata.namespace
        return restores.moved_holds(holds, past.metadata.namespace, namespace) if past else holds

    def _unread(self, tags: Iterable[TagRef]) -> LiveStream | None:
        streams = (LiveStream(tag.namespace, tag.stream) for tag in tags)
        return next((stream for stream in streams if stream not in self.world.answers), None)

    def _held_back(self, evaluation: Evaluation) -> Outlook | None:
        """Why no new RC may be made now, if one would be."""
        if self.invalid:
            return status.held("False", reasons.INVALID, self.invalid)
        if self.restore and evaluation.waiting == self.restore.why:
            return status.held("Unknown", reasons.RESTORING, evaluation.waiting, evaluation.cause)
        if evaluation.waiting and evaluation.cause is Cause.HELD:
            return status.held("Unknown", reasons.HELD, evaluation.waiting, Cause.HELD)
        if evaluation.waiting:
            return status.held("Unknown", reasons.WAITING_FOR_IMAGE, evaluation.waiting, evaluation.cause)
        if not (evaluation.due or self.lacks_latest) or self.is_rollback:
            return None
        if (valid := self.guard.condition) and valid.status == "False":
            return status.held("False", valid.reason, f"a rollout is due, but {valid.message}")
        if self.config.spec.paused:
            message = (
                f"a rollout is due, but it is paused; run `rollkeeper resume {self.config.metadata.name}`"
            )
            return status.held("Unknown", reasons.PAUSED, message)
        if self.permit.blocker and evaluation.due and not (self.is_return or self._reverts()):
            return status.held(
                "Unknown", reasons.HELD, f"a rollout is due, but {self.permit.blocker}", Cause.HELD
            )
        return None

    def _reverts(self) -> bool:
        """Whether the template is again that of the good revision before the active one."""
        previous, active, hosts = releasing.previous_good(self.scene), self.scene.active, self.world.hosts
        if self.request or not (previous and active):
            return False
        template = shortnames.with_copies(self.config.spec.template, self.tracked.binding.entries)
        return returns.runs(previous, template, hosts) and not returns.runs(active, template, hosts)

    def _delay(self) -> gathering.Delay | None:
        since, now = self.world.gathering_since, self.world.now
        delay = gathering.delay(self.config, self.world.heads, since, now)
        delay = delay or lookup.delay(self.config, self.resolution, since, now)
        delay = delay or self.permit.delay(since, now)
        delay = delay or tracking.delay(self.config, self.tracked.binding, since, now)
        return None if delay and (self.takes_back or self.is_rollback) else delay

    def _start_version(self, evaluation: Evaluation) -> Step | None:
        if not self.version and LiveRevisions() not in self.world.answers:
            # A restore creates the RCs just before the DC, and their watch may be the slower one.
            return LiveRevisions()
        changes = {"details": evaluation.due, "last_triggered_images": evaluation.triggered}
        named = shortnames.of_config(self.config).values()
        unread = self._unread([*gathering.declared_tags(self.config, self.world.heads), *named])
        return (
            unread or self.tracked.unread() or self._allowed(self._write_version(self.version + 1, **changes))
        )

    def _inject(self, evaluation: Evaluation) -> PatchSpec:
        meta = self.config.metadata
        patch = [patches.at_version(meta), *injection.json_patch(evaluation.edits)]
        if evaluation.rejected is not None:
            patch += [] if meta.annotations else [patches.add("/metadata/annotations", {})]
            patch += patches.annotate(
                meta, {names.REJECTED_IMAGES: requests.encode_rejected(evaluation.rejected)}
            )
        notes = tuple(
            Note("ImageTriggered", f"Took {image} from {tag}") for tag, image in evaluation.arrived.items()
        )
        return PatchSpec(self.stored, patch, notes=notes)

    def _write_version(self, version: int, **changes: object) -> WriteStatus:
        outlook = status.starting(names.revision_name(self.config.metadata.name, version), version, Wait())
        return WriteStatus(self.stored, self._status(outlook, latest_version=version, **changes))

    def _status(self, outlook: Outlook | None, **changes: object) -> ConfigStatus:
        condition, facts = outlook or (None, None)
        # Old pods that have gone, beside new ones that are not yet reported, would look like an outage.
        revisions = [counting.counted(self.scene, revision) for revision in self.scene.revisions]
        now = self.world.now
        new = status.compute(
            self.stored,
            self.config if self.config.spec.template else None,
            revisions,
            condition,
            now,
            self.guard.condition,
            rollout=facts,
            **changes,
        )
        extra = {RELEASABLE: self.permit.condition, CONFIG_CURRENT: self.tracked.condition}
        new = status.with_releases(new, self.permit.clearance.holds, extra, now)
        heads, active = self.world.heads, self.scene.active
        around = kstatus.Circumstances(
            importing=gathering.importing(self.config, heads),
            not_imported=gathering.not_imported(self.config, heads, lasting=True),
            import_fault=gathering.not_imported(self.config, heads),
            taken_back=self.takes_back,
            watched=active.name if active and probation.watched_until(self.scene) else "",
            held=self.permit.undelivered,
        )
        return status.with_verdict(new, kstatus.verdict(self.config, new, around), now)

    def _move_pods(self, *, may_create: bool) -> Step:
        scene = self.scene
        for revision in scene.revisions:
            if revision.phase.terminal:
                continue
            if room_made := self._allowed(UpdateRevision(revision)) if room.is_full(revision) else None:
                return room_made
            if revision is not self.latest:
                going_back = self.is_rollback or self.takes_back
                return rollout.supersede(scene, revision, self.version, by_rollback=going_back)
        if self.latest and not self.latest.phase.terminal:
            if (why := self.permit.no_retry) and (again := rollout.refuse_retry(scene, self.latest, why)):
                return again
            withdrawn = not self.latest.cancelled and self.takes_back
            if withdrawn and (unread := self.tracked.unread()):
                return unread
            return (rollout.withdraw if withdrawn else rollout.advance)(scene, self.latest)
        if self.lacks_latest and may_create and not self._creation_error():
            # The RC may be missing because the DC is being deleted, and a policy may have been applied just
            # before the change that it should guard. The caches may have yet to learn of either.
            unasked = (
                question for question in (LiveConfig(), LivePolicy()) if question not in self.world.answers
            )
            if question := next(unasked, None) or self._unread(shortnames.of_config(self.config).values()):
                return question
            if copying := self.tracked.unread() or next(iter(self.tracked.lacking()), None):
                return copying
            return creation.create(
                self.world,
                scene,
                self.config,
                self.guard.policy,
                returning=self.is_return,
                resolution=self.resolution,
                tracked=self.tracked.binding.entries,
            )
        if (policy := self.guard.policy) and policy.rehearse is not None:
            scene = replace(scene, rehearse=policy.rehearse)
        step = settling.settle(scene, (self.newest_snapshot or self.config).spec.strategy)
        if scene.routing_problem and isinstance(step, UpdateRevision) and step.revision is not scene.active:
            selected = {s.spec.selector.get(names.REVISION_LABEL) for s in self.world.services.values()}
            if step.replicas is not None and step.name in selected:
                # Its pods still have the traffic.
                return Wait(message=scene.routing_problem)
        return step

    def _creation_error(self) -> str:
        return self.tracked.error() or creation.error(self.world, self.stored, returning=self.is_return)

    def _keep_house(self) -> Step | None:
        chore, may_prune = self.tracked.tidy(self.scene.revisions, lacks_latest=self.lacks_latest)
        return chore or (self._first_allowed(self._housekeeping()) if may_prune else None)

    def _housekeeping(self) -> list[Write]:
        scene, limit = self.scene, None if self.invalid else self.config.spec.revision_history_limit
        expired = revisions.expired(scene.revisions, scene.active, limit, probation.fallback(scene))
        return [*revisions.missing_phases(scene.revisions), *map(DeleteRevision, expired)]

    def _report(self, evaluation: Evaluation, held: Outlook | None, wait: Wait) -> Step:
        before = self.stored.status
        running = self.latest is not None and not self.latest.phase.terminal
        outlook, notes = (held, ()) if held and (self.invalid or not running) else self._outlook(wait)
        if self.invalid:
            notes = (Note(reasons.INVALID, self.invalid, warning=True),)
        elif outlook is held and evaluation.waiting and evaluation.waiting == self.resolution.waiting:
            notes = (creation.not_resolved(evaluation.waiting),)
        new = self._status(outlook, last_triggered_images=evaluation.triggered)
        if new == before:
            return wait
        due = self.world.counters_due_at
        if running and self.world.now < due and status.is_minor(before, new):
            return replace(wait.no_later_than(due), resting=False)
        if find_condition(new.conditions, "Progressing") == find_condition(before.conditions, "Progressing"):
            notes = ()
        if not before.observed_generation:
            notes += creation.name_warnings(self.config.metadata.name)
        return self._allowed(WriteStatus(self.stored, new, notes=notes)) or wait

    def _outlook(self, wait: Wait) -> tuple[Outlook | None, tuple[Note, ...]]:
        """Of the latest version, with the event that tells of it."""
        if latest := self.latest:
            note = Note("RolloutStuck", f'Rollout of "{latest.name}" is stuck: {wait.message}', True)
            outlook = status.of_latest(latest, self.stored.status, self.scene.revisions, wait)
            return outlook, (note,) if wait.stuck and not latest.phase.terminal else ()
        if not self.version:
            return None, ()
        if error := self._creation_error():
            note = Note("DeploymentCreationFailed", f"Cannot roll out version {self.version}: {error}", True)
            return status.refused(self.version, error), (note,)
        note = Note("DeploymentAwaitingCancellation", f"Version {self.version} is {wait.message}")
        return status.starting(self.latest_name, self.version, wait), (note,) if wait.message else ()
