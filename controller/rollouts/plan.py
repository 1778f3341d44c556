"""Decides the one next thing to do for a DC. It is pure: the reconciler does the reading and writing.

The order is what makes rollouts exact: ownership, catching up, images into the spec, the version into the
status, the RC, the strategy, and last the status that reports it all.
"""

from dataclasses import replace

import msgspec

from apis import names, patches, reasons, snapshot, validation
from apis.causes import Cause
from apis.core import Phase, Revision
from apis.deploymentconfig import ConfigStatus, DeploymentConfig, StoredConfig
from apis.meta import find_condition, parse_time
from controller.rollouts import guard, revisions, status
from controller.rollouts.actions import (
    CreateRevision,
    DeleteRevision,
    LiveConfig,
    LivePolicy,
    LiveRevisions,
    LiveStream,
    PatchSpec,
    WriteStatus,
)
from controller.rollouts.status import Outlook
from controller.rollouts.world import World
from strategies import diagnosis, jobs, rollout, settling
from strategies.actions import ReleasePod, UpdateRevision
from strategies.scene import Scene
from strategies.steps import Note, Step, Wait, Write
from triggers import evaluator, injection, requests
from triggers.evaluator import Evaluation


def plan(world: World) -> Step:
    stored = world.stored
    if stored is None or stored.metadata.deletion_timestamp:
        return _let_go(world)
    for claim in revisions.claims(stored.metadata, world.revisions):
        if claim.key not in world.refusals:
            # The cached DC may be one that was just deleted in order to orphan these very RCs.
            return claim if LiveConfig() in world.answers else LiveConfig()
    config = snapshot.read_config(stored)
    if isinstance(config, snapshot.Invalid):
        return _report_invalid(world, stored, config.message)
    return _Planner(world, stored, config).next_step()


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


def _report_invalid(world: World, stored: StoredConfig, message: str) -> Step:
    owned = revisions.owned(stored.metadata, world.revisions)
    scene = Scene(
        world.now, 0, owned, job_pods=world.job_pods, answers=world.answers, refusals=world.refusals
    )
    if chore := next(jobs.tidy(scene), None):
        return chore
    policy_leaving = world.policy and world.policy.metadata.deletion_timestamp
    if policy_leaving and (unpin := guard.review(world, None, scene).write):
        return unpin
    outlook = status.held("False", reasons.INVALID, message)
    new = status.compute(stored, None, owned, outlook.condition, world.now, rollout=outlook.rollout)
    write = WriteStatus(stored, new, notes=(Note(reasons.INVALID, message, warning=True),))
    return Wait() if new == stored.status or write.key in world.refusals else write


class _Planner:
    def __init__(self, world: World, stored: StoredConfig, config: DeploymentConfig) -> None:
        self.world = world
        self.stored = stored
        self.config = config
        self.version = config.status.latest_version
        self.latest_name = names.revision_name(config.metadata.name, self.version)
        owned = revisions.owned(config.metadata, world.revisions)
        self.latest = next((r for r in owned if r.version == self.version), None) if self.version else None
        self.lacks_latest = bool(self.version) and not self.latest
        self.newest_snapshot = snapshot.of(owned[-1]) if owned else None
        self.scene = Scene(
            now=world.now,
            replicas=config.spec.replicas,
            revisions=owned,
            test=config.spec.test,
            pods=world.pods,
            job_pods=world.job_pods,
            deployer_image=world.deployer_image,
            answers=world.answers,
            refusals=world.refusals,
        )
        self.guard = guard.review(world, config, self.scene)
        if self.guard.routing_problem:
            self.scene = replace(
                self.scene, routing_problem=self.guard.routing_problem, routing_cause=self.guard.routing_cause
            )

    def next_step(self) -> Step:
        owned = self.scene.revisions
        if owned and owned[-1].version > self.version:
            return self._allowed(self._write_version(owned[-1].version)) or Wait()
        evaluation = evaluator.evaluate(
            self.config,
            self.world.heads,
            self.newest_snapshot,
            self.world.hosts,
            latest_exists=bool(self.latest),
        )
        if evaluation.edits or evaluation.rejected is not None:
            write = self._inject(evaluation)
            if not (refusal := self.world.refusals.get(write.key)):
                streams = (LiveStream(tag.namespace, tag.stream) for tag in evaluation.moved)
                return next((stream for stream in streams if stream not in self.world.answers), write)
            why = f"the new image cannot be written to the spec: {diagnosis.clean(refusal.message)}"
            evaluation = Evaluation(self.config.status.last_triggered_images, why, cause=Cause.REFUSED)

        held = self._held_back(evaluation)
        if evaluation.due and not held:
            if not self.version and LiveRevisions() not in self.world.answers:
                # A restore creates the RCs just before the DC, and their watch may be the slower one.
                return LiveRevisions()
            changes = {"details": evaluation.due, "last_triggered_images": evaluation.triggered}
            if step := self._allowed(self._write_version(self.version + 1, **changes)):
                return step

        step = self.guard.write or next(jobs.tidy(self.scene), None) or self._move_pods(may_create=not held)
        step = self._allowed(step) or Wait()
        if not isinstance(step, Wait):
            return step
        return self._housekeeping() or self._report(evaluation, held, step)

    def _allowed(self, step: Step) -> Step | None:
        """A write that was refused is tried again in a later reconcile, not in this one."""
        return None if isinstance(step, Write) and step.key in self.world.refusals else step

    def _held_back(self, evaluation: Evaluation) -> Outlook | None:
        """Why no new RC may be made now, if one would be."""
        if evaluation.waiting:
            return status.held("Unknown", reasons.WAITING_FOR_IMAGE, evaluation.waiting, evaluation.cause)
        if not (evaluation.due or self.lacks_latest):
            return None
        if (valid := self.guard.condition) and valid.status == "False":
            return status.held("False", valid.reason, f"a rollout is due, but {valid.message}")
        if self.config.spec.paused:
            message = (
                f"a rollout is due, but it is paused; run `rollkeeper resume {self.config.metadata.name}`"
            )
            return status.held("Unknown", reasons.PAUSED, message)
        return None

    def _inject(self, evaluation: Evaluation) -> PatchSpec:
        meta = self.config.metadata
        patch = [patches.at_version(meta), *injection.json_patch(evaluation.edits)]
        if evaluation.rejected is not None:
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
        revisions, now = self.scene.revisions, self.world.now
        return status.compute(
            self.stored,
            self.config,
            revisions,
            condition,
            now,
            self.guard.condition,
            rollout=facts,
            **changes,
        )

    def _move_pods(self, *, may_create: bool) -> Step:
        scene = self.scene
        for revision in scene.revisions:
            if not revision.phase.terminal and revision is not self.latest:
                return rollout.supersede(scene, revision, self.version, by_rollback=self._is_rollback())
        if self.latest and not self.latest.phase.terminal:
            deleting = self.latest.metadata.deletion_timestamp
            return Wait() if deleting else rollout.advance(scene, self.latest)
        if self.lacks_latest and may_create and not self._creation_error():
            # The RC may be missing because the DC is being deleted, and a policy may have been applied just
            # before the change that it should guard. The caches may have yet to learn of either.
            unasked = (
                question for question in (LiveConfig(), LivePolicy()) if question not in self.world.answers
            )
            return next(unasked, None) or self._create()
        step = settling.settle(scene, (self.newest_snapshot or self.config).spec.strategy)
        if scene.routing_problem and isinstance(step, UpdateRevision) and step.revision is not scene.active:
            selected = {s.spec.selector.get(names.REVISION_LABEL) for s in self.world.services.values()}
            if step.revision.name in selected:
                # Its pods still have the traffic.
                return Wait(message=scene.routing_problem)
        return step

    def _is_rollback(self) -> bool:
        """Whether the latest version was asked for by hand, to run a template that has been good before."""
        request, template = requests.granted(self.config), self.config.spec.template
        good = (
            snapshot.of(revision) for revision in self.scene.revisions if revision.phase is Phase.COMPLETE
        )
        return bool(request and not request.latest) and any(
            past and evaluator.same_template(template, past.spec.template, self.world.hosts) for past in good
        )

    def _create(self) -> CreateRevision:
        body = revisions.manifest(self.stored, self.config)
        if policy := self.guard.policy:
            ungated = self.scene.active is None or self._is_rollback()
            body["metadata"]["annotations"][names.POLICY] = (
                policy.without_gates() if ungated else policy
            ).encode()
        first = rollout.first_step(self.scene, msgspec.convert(body, Revision))
        body["metadata"]["annotations"] = first.result().metadata.annotations
        body["spec"]["replicas"] = first.replicas or 0
        message = f'Created new replication controller "{self.latest_name}" for version {self.version}'
        notes = (Note("DeploymentCreated", message), *first.notes, *self._name_warnings())
        return CreateRevision(body, self._pushed_at(), notes=notes)

    def _pushed_at(self) -> float:
        details = self.config.status.details
        if not (details and any(cause.type == "ImageChange" for cause in details.causes)):
            return 0
        moved_at = max((head.moved_at for head in self.world.heads.values()), default=0)
        # A new DC that starts from last week's image was not a week late.
        return moved_at if moved_at >= parse_time(self.config.metadata.creation_timestamp) else 0

    def _name_warnings(self) -> tuple[Note, ...]:
        warning = validation.name_warning(self.config.metadata.name)
        return (Note("NameTooLong", str(warning), warning=True),) if warning else ()

    def _creation_error(self) -> str:
        if refusal := self.world.refusals.get(CreateRevision.key_for(self.latest_name)):
            return diagnosis.clean(refusal.message, 600)
        if any(revision.name == self.latest_name for revision in self.world.revisions):
            return (
                f'replication controller "{self.latest_name}" exists but belongs to something else; delete it'
            )
        return ""

    def _housekeeping(self) -> Write | None:
        owned, limit = self.scene.revisions, self.config.spec.revision_history_limit
        expired = map(DeleteRevision, revisions.expired(owned, self.scene.active, limit))
        chores: list[Write] = [*revisions.missing_phases(owned), *expired]
        return next((chore for chore in chores if self._allowed(chore)), None)

    def _report(self, evaluation: Evaluation, held: Outlook | None, wait: Wait) -> Step:
        before = self.stored.status
        running = self.latest is not None and not self.latest.phase.terminal
        outlook, notes = (held, ()) if held and not running else self._outlook(wait)
        new = self._status(outlook, last_triggered_images=evaluation.triggered)
        if new == before:
            return wait
        due = self.world.counters_due_at
        if running and self.world.now < due and status.is_minor(before, new):
            return replace(wait, until=min(wait.until or due, due))
        if find_condition(new.conditions, "Progressing") == find_condition(before.conditions, "Progressing"):
            notes = ()
        if not before.observed_generation:
            notes += self._name_warnings()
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
