"""Which revision a wait for one image is about."""

from typing import NamedTuple

from apis import imageref, snapshot
from apis.deploymentconfig import images
from apis.meta import Json
from controller.summary.ending import Ending
from controller.summary.observation import Observation
from controller.summary.standing import State
from controller.summary.verdict import judge
from triggers import requests


class AwaitedImage(NamedTuple):
    digest: str
    since: int
    """The latest version when the wait began. An earlier revision of the image is an earlier release."""

    def version(self, seen: Observation) -> int:
        """The revision to judge. With 0 it is the latest, once nothing newer is on its way."""
        found = self._newest(seen)
        is_newest = found and self._is_in(seen.config.spec.template) and found == seen.revisions[-1].version
        if is_newest and not _holds_later_image(seen):
            return 0
        return found or (seen.version if seen.version and not seen.latest else seen.version + 1)

    def ending(self, seen: Observation, end: Ending) -> Ending:
        """`end` is that of `version`."""
        holds = requests.rejected_images(seen.stored.metadata).values()
        found = self._newest(seen)
        # `oc rollout undo` leaves no hold.
        is_rejected = any(r.rejected for r in seen.revisions if r.version == found)
        is_turned_down = is_rejected or self.digest in map(imageref.digest_of, holds)
        if is_turned_down and not self._is_in(seen.config.spec.template):
            fix = f"push another, or run `{seen.command('rollout')}`"
            return Ending(True, f"a rollback has turned down the image {self.digest}; {fix}")
        if found:
            return end
        return Ending(end.final, f"no new revision has the image {self.digest}: {end.problem}")

    def _newest(self, seen: Observation) -> int:
        recent = (revision for revision in reversed(seen.revisions) if revision.version >= self.since)
        return next((r.version for r in recent if self._is_in(snapshot.template_of(r))), 0)

    def _is_in(self, template: Json) -> bool:
        return self.digest in map(imageref.digest_of, images(template).values())


def _holds_later_image(seen: Observation) -> bool:
    """That is no part of this release. An edit that the controller has yet to see may be."""
    return any(hold.tag for hold in seen.stored.status.release_holds) and judge(seen).state is State.HELD
