"""A DC's tracked ConfigMaps and Secrets in force. Pure.

`triggers.tracking` chooses the copies, and `copies` has their writes. This puts those in order.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from apis import configsources
from apis.configsources import CONFIG_CURRENT, SourceRef
from apis.core import Revision
from apis.deploymentconfig import DeploymentConfig, RolloutRequest
from apis.meta import Condition
from controller.rollouts import copies
from controller.rollouts.actions import LiveConfig, LiveRevisions
from controller.rollouts.copies import Compare, CopyWrite, CreateCopy, DeleteCopy, LiveSources
from controller.rollouts.guard import Guard
from controller.rollouts.world import World
from strategies import diagnosis
from strategies.scene import Scene
from strategies.steps import Step
from triggers import tracking
from triggers.tracking import Binding


@dataclass(frozen=True)
class Tracking:
    world: World
    config: DeploymentConfig
    binding: Binding
    is_on: bool = False

    @property
    def is_due(self) -> bool:
        return bool(self.binding.edited) and self.config.spec.is_automatic

    @property
    def condition(self) -> Condition | None:
        """Present only while something about the content needs a person."""
        binding, command = self.binding, f"run `rollkeeper rollout {self.config.metadata.name}`"
        if lost := next(self._lost(), None):
            message = f"{lost} has been deleted, so pods that need it cannot start; restore it, or {command}"
            return Condition(CONFIG_CURRENT, "False", "CopyMissing", message)
        if binding.rejected:
            message = f"{binding.rejected[0]} has content that a rollback turned down; edit it, or {command}"
            return Condition(CONFIG_CURRENT, "False", "RolledBack", message)
        if binding.edited and not self.is_due:
            message = f"{binding.edited[0]} has changed, and no automatic trigger rolls it out; {command}"
            return Condition(CONFIG_CURRENT, "False", "NoTrigger", message)
        return None

    def unread(self) -> LiveSources | None:
        """Comes before acting on the originals. A cache that lags would turn back time, or miss an edit."""
        question = (
            LiveSources(tuple(configsources.named_by(self.config.spec.template))) if self.is_on else None
        )
        return None if question in self.world.answers else question

    def lacking(self) -> list[CreateCopy]:
        """The copies to make before the next RC."""
        return list(copies.lacking(self.config.metadata, self.binding.entries, self.world.sources))

    def error(self) -> str:
        """Why the next RC cannot have its copies."""
        for write in self.lacking():
            if refusal := self.world.refusals.get(write.key):
                original = f"{write.ref.kind} {write.original.metadata.name}"
                return f"cannot copy {original}: {diagnosis.clean(refusal.message, 600)}"
        return ""

    def tidy(self, revisions: tuple[Revision, ...], *, lacks_latest: bool) -> tuple[Step | None, bool]:
        """The next chore, and whether every copy is owned by the RCs that need it.

        Until it is, deleting an old RC could take a later one's copy along.
        """
        meta, world = self.config.metadata, self.world
        if not world.sources:
            # Without the flag we cannot see who owns them.
            return None, world.may_track or not (revisions and tracking.entries_of(revisions[-1]))
        in_use = (r for r in revisions if r.spec.replicas or r is revisions[-1])
        running = (entry for revision in in_use for entry in tracking.entries_of(revision).values())
        upkeep = list(copies.upkeep(meta, revisions, world.sources))
        owners = [write for write in upkeep if not isinstance(write, DeleteCopy)]
        step: Step | None = self._allowed([*copies.lacking(meta, running, world.sources), *owners])
        if not (step or lacks_latest) and (step := self._allowed(w for w in upkeep if w not in owners)):
            # The caches may have yet to learn of the version that it was made for.
            step = next((q for q in (LiveConfig(), LiveRevisions()) if q not in world.answers), step)
        return step, not owners

    def _lost(self) -> Iterator[SourceRef]:
        """Copies that cannot be made again, and that no due rollout replaces."""
        if not self.is_on or self.binding.edited or not self.config.status.latest_version:
            return
        optional, to_make = (
            configsources.named_by(self.config.spec.template),
            {write.ref for write in self.lacking()},
        )
        for original, name in configsources.to_copies(self.binding.entries).items():
            copy = SourceRef(original.kind, name)
            if not (optional[original] or copy in self.world.sources or copy in to_make):
                yield copy

    def _allowed(self, writes: Iterable[CopyWrite]) -> CopyWrite | None:
        return next((write for write in writes if write.key not in self.world.refusals), None)


def review(
    world: World,
    config: DeploymentConfig,
    scene: Scene,
    guard: Guard,
    request: RolloutRequest | None,
    rollback: Revision | None,
) -> Tracking:
    is_on, answers = bool(guard.policy and guard.policy.track_config), world.answers
    is_unusable = guard.condition is not None and guard.policy is None
    compared = (question.answer_in(answers) for question in answers if isinstance(question, Compare))
    binding = tracking.bind(
        config,
        scene.revisions,
        world.sources,
        {pair: keys for differences in compared for pair, keys in differences.items()},
        tracks=None if is_unusable else is_on,
        active=scene.active,
        rollback=rollback,
        forced=bool(request and request.latest),
    )
    return Tracking(world, config, binding, is_on)
