"""Blue-green: which revision each Service should select. That follows from the RCs alone."""

from apis import names, policy, snapshot
from apis.core import Phase, Revision, Service
from apis.policy import Cutover, Policy
from strategies import health
from strategies.progress import Progress
from strategies.scene import Scene


def running(scene: Scene) -> tuple[Revision, Cutover | None] | None:
    """The rollout in progress, and the cut-over that was fixed for it."""
    for revision in scene.revisions:
        if not revision.phase.terminal:
            fixed = policy.of(revision)
            return revision, fixed.cutover if isinstance(fixed, Policy) else None
    return None


def holder_of(scene: Scene) -> Revision | None:
    """The revision that keeps the traffic until a rollout switches.

    That is the active one, unless the traffic has yet to leave a rejected or failed one.
    """
    active = scene.active
    if active is None or active.available:
        return active
    for other in reversed(scene.beside(active)):
        had_traffic = other.phase is Phase.COMPLETE or (other.phase.terminal and Progress.of(other).switched)
        if had_traffic and (other.available or (other.phase is Phase.COMPLETE and not active.spec.replicas)):
            return other
    return active


def pins(scene: Scene, cutover: Cutover, target: Revision | None) -> dict[str, str | None]:
    """The `deployment` selector of each Service. With no good revision yet, a Service is left open."""
    holder, active = holder_of(scene), scene.active
    if not (target or (holder and active and health.has_fallen(holder) and health.fault(scene, active))):
        holder = active
    old = holder.name if holder else None
    going = target if target and target.phase is not Phase.NEW and not target.cancelled else None
    live = going.name if going and Progress.of(going).switched else old
    preview = going.name if going else old
    return dict.fromkeys(cutover.services, live) | dict.fromkeys(cutover.preview_services, preview)


def would_go_dark(scene: Scene, service: Service, revision: str | None) -> bool:
    """Whether pinning to `revision` would take a Service from pods that answer to none."""
    pinned = service.spec.selector.get(names.REVISION_LABEL)
    available = {other.name: other.available for other in scene.revisions}
    answering = available.get(pinned) if pinned else any(available.values())
    return bool(revision and answering and not available.get(revision))


def only_keeping_old(revision: Revision) -> bool:
    """Whether a rollout has switched over and has nothing left to do but keep the old pods."""
    progress, config = Progress.of(revision), snapshot.of(revision)
    if revision.cancelled or revision.phase is not Phase.RUNNING or not progress.switched or not config:
        return False
    post = progress.hooks.get("post")
    return config.spec.strategy.params.post is None or (post is not None and post.state.ended)
