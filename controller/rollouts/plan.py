"""Decides the one next thing to do for a DC. It is pure: the reconciler does the reading and writing.

The order is what makes rollouts exact: ownership, catching up, images into the spec, the version into the
status, the RC, the strategy, and last the status that reports it all.
"""

from dataclasses import replace

import msgspec

from apis import names, reasons, snapshot
from apis.core import Phase, Revision
from apis.deploymentconfig import DeploymentConfig, StoredConfig
from apis.meta import Condition, Json, find_condition
from controller.rollouts import guard, revisions, status
from controller.rollouts.world import (
    CreateRevision,
    DeleteRevision,
    LiveConfig,
    LivePolicy,
    LiveRevisions,
    LiveStream,
    PatchSpec,
    World,
    WriteStatus,
)
from strategies import diagnosis, jobs, rollout, settling
from strategies.actions import Note, ReleasePod, Step, UpdateRevision, Wait, Write
from strategies.scene import Scene
from triggers import evaluator, injection, requests
from triggers.evaluator import Verdict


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
    condition = status.progressing("False", reasons.INVALID, message)
    new = status.compute(stored, None, owned, condition, world.now)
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
            self.scene = replace(self.scene, routing_problem=self.guard.routing_problem)

    def next_step(self) -> Step:
        owned = self.scene.revisions
        if owned and owned[-1].version > self.version:
            return self._allowed(self._write_version(owned[-1].version)) or Wait()
        verdict = evaluator.evaluate(
            self.config,
            self.world.heads,
            self.newest_snapshot,
            self.world.hosts,
            latest_exists=bool(self.latest),
        )
        if verdict.edits or verdict.rejected is not None:
            write = self._inject(verdict)
            if not (refusal := self.world.refusals.get(write.key)):
                streams = (LiveStream(tag.namespace, tag.stream) for tag in verdict.moved)
                return next((stream for stream in streams if stream not in self.world.answers), write)
            cause = f"the new image cannot be written to the spec: {diagnosis.clean(refusal.message)}"
            verdict = Verdict(self.config.status.last_triggered_images, waiting=cause)

        held = self._held_back(verdict)
        if verdict.due and not held:
            if not self.version and LiveRevisions() not in self.world.answers:
                # A restore creates the RCs just before the DC, and their watch may be the slower one.
                return LiveRevisions()
            changes = {"details": verdict.due, "last_triggered_images": verdict.triggered}
            if step := self._allowed(self._write_version(self.version + 1, **changes)):
                return step

        step = self.guard.write or next(jobs.tidy(self.scene), None) or self._move_pods(may_create=not held)
        step = self._allowed(step) or Wait()
        if not isinstance(step, Wait):
            return step
        return self._prune() or self._report(verdict, held, step)

    def _allowed(self, step: Step) -> Step | None:
        """A write that was refused is tried again in a later reconcile, not in this one."""
        return None if isinstance(step, Write) and step.key in self.world.refusals else step

    def _held_back(self, verdict: Verdict) -> Condition | None:
        """Why no new RC may be made now, if one would be."""
        if verdict.waiting:
            return status.progressing("Unknown", reasons.WAITING_FOR_IMAGE, verdict.waiting)
        if not verdict.due and (self.latest or not self.version):
            return None
        if (valid := self.guard.condition) and valid.status == "False":
            return status.progressing("False", valid.reason, f"a rollout is due, but {valid.message}")
        if self.config.spec.paused:
            message = (
                f"a rollout is due, but it is paused; run `rollkeeper resume {self.config.metadata.name}`"
            )
            return status.progressing("Unknown", reasons.PAUSED, message)
        return None

    def _inject(self, verdict: Verdict) -> PatchSpec:
        meta = self.config.metadata
        patch: list[Json] = [
            {"op": "replace", "path": "/metadata/resourceVersion", "value": meta.resource_version}
        ]
        patch += injection.json_patch(verdict.edits)
        if verdict.rejected is not None:
            path = "/metadata/annotations/" + names.REJECTED_IMAGES.replace("/", "~1")
            value = requests.encode_rejected(verdict.rejected)
            patch.append(
                {"op": "add", "path": path, "value": value} if value else {"op": "remove", "path": path}
            )
        notes = tuple(
            Note("ImageTriggered", f"Took {image} from {tag}") for tag, image in verdict.arrived.items()
        )
        return PatchSpec(self.stored, patch, notes=notes)

    def _write_version(self, version: int, **changes: object) -> WriteStatus:
        condition = status.pending(names.revision_name(self.config.metadata.name, version))
        new = status.compute(
            self.stored,
            self.config,
            self.scene.revisions,
            condition,
            self.world.now,
            self.guard.condition,
            latest_version=version,
            **changes,
        )
        return WriteStatus(self.stored, new)

    def _move_pods(self, *, may_create: bool) -> Step:
        scene = self.scene
        for revision in scene.revisions:
            if not revision.phase.terminal and revision is not self.latest:
                return rollout.supersede(scene, revision, self.version, by_rollback=self._is_rollback())
        if self.latest and not self.latest.phase.terminal:
            deleting = self.latest.metadata.deletion_timestamp
            return Wait() if deleting else rollout.advance(scene, self.latest)
        if self.version and not self.latest and may_create and not self._creation_error():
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
        """The RC is born with its first step taken, which saves two writes."""
        body = revisions.manifest(self.stored, self.config)
        if policy := self.guard.policy:
            ungated = self.scene.active is None or self._is_rollback()
            body["metadata"]["annotations"][names.POLICY] = (
                policy.without_gates() if ungated else policy
            ).encode()
        first = rollout.with_next_step(self.scene, UpdateRevision(msgspec.convert(body, Revision)))
        body["metadata"]["annotations"] = first.result().metadata.annotations
        body["spec"]["replicas"] = first.replicas or 0
        message = f'Created new replication controller "{self.latest_name}" for version {self.version}'
        return CreateRevision(body, notes=(Note("DeploymentCreated", message), *first.notes))

    def _creation_error(self) -> str:
        if refusal := self.world.refusals.get(("create", self.latest_name)):
            return diagnosis.clean(refusal.message, 600)
        if any(revision.name == self.latest_name for revision in self.world.revisions):
            return (
                f'replication controller "{self.latest_name}" exists but belongs to something else; delete it'
            )
        return ""

    def _prune(self) -> DeleteRevision | None:
        old = revisions.expired(
            self.scene.revisions, self.scene.active, self.config.spec.revision_history_limit
        )
        return next((step for step in map(DeleteRevision, old) if self._allowed(step)), None)

    def _report(self, verdict: Verdict, held: Condition | None, wait: Wait) -> Step:
        latest, before, now = self.latest, self.stored.status, self.world.now
        running = latest is not None and not latest.phase.terminal
        notes: tuple[Note, ...] = ()
        condition = held
        if latest and (running or not held):
            condition = status.of_revision(latest, before, self.scene.revisions, wait.message)
            if latest.phase is Phase.FAILED and wait.stuck:
                condition = status.progressing(
                    "False", condition.reason, f"{condition.message}; {wait.message}"
                )
            if running and wait.stuck:
                notes = (Note("RolloutStuck", f'Rollout of "{latest.name}" is stuck: {wait.message}', True),)
        elif self.version and not held:
            condition = status.pending(self.latest_name, wait.message)
            if error := self._creation_error():
                condition = status.progressing("False", reasons.CREATE_ERROR, error)
                notes = (
                    Note(
                        "DeploymentCreationFailed", f"Cannot roll out version {self.version}: {error}", True
                    ),
                )
            elif wait.message:
                notes = (Note("DeploymentAwaitingCancellation", f"Version {self.version} is {wait.message}"),)

        new = status.compute(
            self.stored,
            self.config,
            self.scene.revisions,
            condition,
            now,
            self.guard.condition,
            last_triggered_images=verdict.triggered,
        )
        if new == before:
            return wait
        due = self.world.counters_due_at
        if running and now < due and status.is_minor(before, new):
            return replace(wait, until=min(wait.until or due, due))
        if find_condition(new.conditions, "Progressing") == find_condition(before.conditions, "Progressing"):
            notes = ()
        return self._allowed(WriteStatus(self.stored, new, notes=notes)) or wait
