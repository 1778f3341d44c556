"""Keeps a cut-over's Services pinned to the right revision, and lets them go afterwards. Pure."""

from dataclasses import dataclass

from apis import names, snapshot
from apis.causes import Cause
from apis.core import Service
from apis.deploymentconfig import DeploymentConfig
from controller.rollouts.actions import PinService
from controller.rollouts.world import World
from strategies import cutover
from strategies.diagnosis import clean
from strategies.scene import Scene
from strategies.steps import Note

_NOT_OURS = "Service {} does not select this DeploymentConfig's pods; fix its selector"

Pins = dict[str, str | None]
"""The revision that each Service should select. None leaves it open."""


@dataclass(frozen=True)
class Routing:
    write: PinService | None = None
    problem: str = ""
    """Why a Service is not where it should be."""
    cause: Cause = Cause.SERVICE


def route(
    world: World, config: DeploymentConfig | None, scene: Scene, pins: Pins, recorded: tuple[str, ...]
) -> Routing:
    """The next write towards `pins`. Any other Service that is `recorded` as pinned is opened."""
    strayed = [name for name in pins if config and _strayed(world.services.get(name), config, scene)]
    owner = world.policy or world.stored
    stray_problem = _NOT_OURS.format(strayed[0]) if strayed else ""
    found = Routing(problem=stray_problem)
    for name, revision in (dict.fromkeys(recorded) | pins | dict.fromkeys(strayed)).items():
        service = world.services.get(name)
        if service is None or not service.spec.selector:
            if name in pins:
                found = Routing(problem=f"Service {name} is missing or has no selector; restore it")
        elif service.spec.selector.get(names.REVISION_LABEL) != revision:
            is_anothers_key = revision is None and owner and not _pinned_by(service, owner.metadata.name)
            goes_dark = cutover.would_go_dark(scene, service, revision) and not _is_preview(scene, name)
            if is_anothers_key or goes_dark:
                continue
            message = f'Pointed Service {name} at "{revision}"' if revision else f"Unpinned Service {name}"
            write = PinService(service, revision, notes=(Note("ServiceSwitched", message),))
            if not (refusal := world.refusals.get(write.key)):
                return Routing(write, stray_problem)
            found = Routing(None, f"cannot update Service {name}: {clean(refusal.message)}", Cause.REFUSED)
    return found


def unfit(name: str, service: Service | None, config: DeploymentConfig) -> str:
    """Why a policy cannot name this Service, or ""."""
    if service is None:
        return f"there is no Service {name}; create it, or fix spec.cutover"
    return "" if _selects(service, config) else _NOT_OURS.format(name)


def _selects(service: Service, config: DeploymentConfig) -> bool:
    """Whatever its pin."""
    labels = config.spec.template.get("metadata", {}).get("labels", {})
    selector = {key: value for key, value in service.spec.selector.items() if key != names.REVISION_LABEL}
    return (
        bool(selector) and selector.items() <= (labels | {names.CONFIG_LABEL: config.metadata.name}).items()
    )


def _strayed(service: Service | None, config: DeploymentConfig, scene: Scene) -> bool:
    """Whether someone has pointed a Service at other pods. With our pin it would select none at all."""
    if service is None or not service.spec.selector:
        return False
    if service.spec.selector.keys() == {names.REVISION_LABEL}:
        return not _pinned_by(service, config.metadata.name)
    in_play = (snapshot.of(r) for r in scene.revisions if r.spec.replicas or not r.phase.terminal)
    return not _selects(service, config) and not any(past and _selects(service, past) for past in in_play)


def _pinned_by(service: Service, config_name: str) -> bool:
    """The key is not ours alone: `oc new-app` labels a Deployment's pods with it too."""
    name, _, version = service.spec.selector.get(names.REVISION_LABEL, "").rpartition("-")
    return name == config_name and version.isdigit()


def _is_preview(scene: Scene, service: str) -> bool:
    in_progress = cutover.running(scene)
    return bool(in_progress and in_progress[1] and service in in_progress[1].preview_services)
