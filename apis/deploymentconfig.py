"""Typed views of a DeploymentConfig.

`StoredConfig` is what the API server holds, valid or not, with the spec left as bytes.
`DeploymentConfig` is the same object after `apis.defaults` and `apis.validation`.
"""

from collections.abc import Iterator
from typing import Any

import msgspec

from apis import causes
from apis.loose import mapping, mappings, text
from apis.meta import Condition, Json, Object, ObjectReference, View, raw_spec
from apis.releaseholds import ReleaseHold

API_VERSION = "apps.openshift.io/v1"
KIND = "DeploymentConfig"
DEFAULT_TIMEOUT_SECONDS = 600
CONTAINER_LISTS = ("initContainers", "containers")
# Stands for the image of `customParams` among the names of containers, none of which can be this.
DEPLOYER_IMAGE = "customParams"


class ExecNewPod(View, frozen=True):
    command: tuple[str, ...] = ()
    container_name: str = ""
    env: tuple[Json, ...] = ()
    volumes: tuple[str, ...] = ()


class TagImage(View, frozen=True):
    container_name: str = ""
    to: ObjectReference = ObjectReference()


class Hook(View, frozen=True):
    failure_policy: str = ""
    exec_new_pod: ExecNewPod | None = None
    tag_images: tuple[TagImage, ...] = ()


class StrategyParams(View, frozen=True):
    """`rollingParams` or `recreateParams`. Each strategy reads only its own fields."""

    timeout_seconds: int = DEFAULT_TIMEOUT_SECONDS
    update_period_seconds: int = 1
    max_surge: int | str = "25%"
    max_unavailable: int | str = "25%"
    pre: Hook | None = None
    mid: Hook | None = None
    post: Hook | None = None


class CustomParams(View, frozen=True):
    image: str = ""
    command: tuple[str, ...] = ()
    environment: tuple[Json, ...] = ()


_NO_PARAMS = StrategyParams()


class Strategy(View, frozen=True):
    type: str = "Rolling"
    active_deadline_seconds: int = 21600
    rolling_params: StrategyParams | None = None
    recreate_params: StrategyParams | None = None
    custom_params: CustomParams | None = None
    resources: Json = {}
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}

    @property
    def params(self) -> StrategyParams:
        """The block of this strategy's type. A block left over from another type is ignored."""
        blocks = {"Rolling": self.rolling_params, "Recreate": self.recreate_params}
        return blocks.get(self.type) or _NO_PARAMS


class ImageChangeParams(View, frozen=True):
    automatic: bool = False
    container_names: tuple[str, ...] = ()
    source: ObjectReference = msgspec.field(name="from", default=ObjectReference())


class Trigger(View, frozen=True):
    type: str = ""
    image_change_params: ImageChangeParams | None = None


class Rollback(View, frozen=True):
    to: int = 0
    version: int = 0
    """That of its request. A merge patch with a later request leaves this behind, and it must not count."""


class RolloutRequest(View, frozen=True):
    uid: str = ""
    version: int = 0
    latest: bool = False
    rollback: Rollback | None = None

    @property
    def rollback_to(self) -> int:
        """The revision whose template this restores, or 0."""
        return self.rollback.to if self.rollback and self.rollback.version == self.version else 0


class ConfigSpec(View, frozen=True):
    replicas: int = 0
    selector: dict[str, str] = {}
    template: Json = {}
    triggers: tuple[Trigger, ...] = ()
    strategy: Strategy = Strategy()
    revision_history_limit: int | None = None
    min_ready_seconds: int = 0
    test: bool = False
    paused: bool = False
    rollout_request: RolloutRequest | None = None

    @property
    def image_triggers(self) -> list[ImageChangeParams]:
        return [
            t.image_change_params for t in self.triggers if t.type == "ImageChange" and t.image_change_params
        ]

    @property
    def service_account(self) -> str:
        pod = self.template.get("spec") or {}
        return str(pod.get("serviceAccountName") or pod.get("serviceAccount") or "default")

    @property
    def has_config_trigger(self) -> bool:
        return any(trigger.type == "ConfigChange" for trigger in self.triggers)

    @property
    def is_automatic(self) -> bool:
        """Whether any trigger starts rollouts by itself."""
        return self.has_config_trigger or any(trigger.automatic for trigger in self.image_triggers)


class ImageCause(View, frozen=True):
    source: ObjectReference = msgspec.field(name="from", default=ObjectReference())


class TriggerCause(View, frozen=True):
    type: str = ""
    image_trigger: ImageCause | None = None


class Details(View, frozen=True):
    message: str = ""
    causes: tuple[TriggerCause, ...] = ()


class TriggeredImage(View, frozen=True):
    """The image last taken from the ImageStreamTag `name` (`stream:tag`) in `namespace`."""

    namespace: str = ""
    name: str = ""
    image: str = ""


class RolloutStatus(View, frozen=True):
    """The `Progressing` condition as facts. A DC whose latest rollout is complete has none."""

    revision: int = 0
    """The version that this is about, if it is about one."""
    message: str = ""
    """What is waited for, or what went wrong."""
    cause: causes.Cause | None = None
    stuck: bool = False
    """Whether a rollout that has not ended has a fault that someone should look at."""
    hold: str = ""
    """A `causes.Hold`."""


class ConfigStatus(View, frozen=True):
    latest_version: int = 0
    observed_generation: int = 0
    replicas: int = 0
    updated_replicas: int = 0
    ready_replicas: int = 0
    available_replicas: int = 0
    unavailable_replicas: int = 0
    details: Details | None = None
    conditions: tuple[Condition, ...] = ()
    selector: str = ""
    triggered_by: str = ""
    last_triggered_images: tuple[TriggeredImage, ...] = ()
    rollout: RolloutStatus | None = None
    desired_replicas: int | None = None
    """`spec.replicas` as last seen. It is put back if an update drops that field."""
    release_holds: tuple[ReleaseHold, ...] = ()

    def to_json(self) -> Json:
        """Scripts compare these counters with 0, so they are present even then."""
        zeros = ("latestVersion", "replicas", "updatedReplicas", "availableReplicas", "unavailableReplicas")
        return {**dict.fromkeys(zeros, 0), **to_json(self)}


class StoredConfig(Object, frozen=True):
    spec: msgspec.Raw = msgspec.Raw(b"{}")
    status: ConfigStatus = ConfigStatus()

    def __post_init__(self) -> None:
        msgspec.structs.force_setattr(self, "spec", raw_spec(self.spec))


class TrackedConfig(View, frozen=True):
    """A ConfigMap or Secret that a template names, and the copy that one revision has of it."""

    kind: str = ""
    name: str = ""
    copy: str = ""
    changed: tuple[str, ...] = ()
    """The keys that differ from the revision before."""
    rejected: tuple[str, ...] = ()
    """The copies that rollbacks turned down."""
    restored: str = ""
    """The copy that the last of those rollbacks returned to."""
    replaces: bool = False
    """Whether the original had none of their content. Their hold then ends once this revision is good."""


class DeploymentConfig(Object, frozen=True):
    spec: ConfigSpec = ConfigSpec()
    status: ConfigStatus = ConfigStatus()
    resolved_names: dict[str, str] = {}
    """Only in a snapshot: by container, the short name that the DC had where this has the image."""
    tracked_config: tuple[TrackedConfig, ...] = ()
    """Only in a snapshot: what the DC named where this names a copy."""
    chosen_tags: dict[str, str] = {}
    """Only in a snapshot: by container, the registry's tag that a tag rule picked."""


def to_json(view: View) -> Json:
    """A view as plain JSON values: lists, not tuples."""
    result: Json = msgspec.json.decode(msgspec.json.encode(view))
    return result


def containers(template: Json) -> Iterator[tuple[str, int, dict[str, Any]]]:
    """Each container of a pod template, with the name of its list and its index there."""
    spec = template.get("spec") or {}
    for field in CONTAINER_LISTS:
        for index, container in enumerate(spec.get(field) or ()):
            yield field, index, container


def images(template: Json) -> dict[str, str]:
    """The image of each container and init container, by name."""
    return {c.get("name", ""): c.get("image") or "" for _, _, c in containers(template)}


def claims(template: Json) -> set[str]:
    """The PersistentVolumeClaims that a pod template names."""
    volumes = mappings(mapping(template.get("spec")).get("volumes"))
    return {text(mapping(volume.get("persistentVolumeClaim")).get("claimName")) for volume in volumes} - {""}


# Released name.
Cause = TriggerCause
