"""A DC and everything that its handover touches, as last read."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from apis.loose import mapping, mappings, text
from apis.meta import Json
from controller.kube.resources import CONFIGS, Resource
from controller.summary.observation import Observation
from rollkeeper.leaving import record
from rollkeeper.leaving.deployments import HANDOVER, PAUSED_BEFORE
from rollkeeper.leaving.record import HandoverRecord

AUTOSCALERS = Resource("autoscaling", "v2", "horizontalpodautoscalers", "HorizontalPodAutoscaler")
DAEMON_SETS = Resource("apps", "v1", "daemonsets", "DaemonSet")
DEPLOYMENTS = Resource("apps", "v1", "deployments", "Deployment")
REPLICA_SETS = Resource("apps", "v1", "replicasets", "ReplicaSet")


@dataclass(frozen=True)
class Surroundings:
    namespace: str
    name: str
    seen: Observation | None = None
    """None if there is no such DC."""
    configs: Resource = CONFIGS
    """The version in which this cluster serves DCs."""
    config_map: Json | None = None
    """Whatever has the record's name."""
    policy: Json | None = None
    pods: tuple[Json, ...] = ()
    """Those with the DC's label, whoever owns them."""
    job_pods: tuple[Json, ...] = ()
    """The hook, deployer and rehearsal pods of its revisions."""
    # The rest are all those of the namespace.
    controllers: tuple[Json, ...] = ()
    replica_sets: tuple[Json, ...] = ()
    deployments: tuple[Json, ...] = ()
    daemon_sets: tuple[Json, ...] = ()
    services: tuple[Json, ...] = ()
    autoscalers: tuple[Json, ...] = ()
    copies: tuple[Json, ...] = ()
    """Only the DC's own: the kind and the metadata of its revisions' copies of ConfigMaps and Secrets."""
    notifiers: tuple[Json, ...] = ()
    """Empty if the user may not list them."""

    @cached_property
    def record(self) -> HandoverRecord | None:
        return record.read(self.config_map) if self.config_map else None

    @property
    def deployment(self) -> Json | None:
        return named(self.deployments, self.name)

    @property
    def is_frozen(self) -> bool:
        """Whether a handover has paused the DC."""
        return bool(self.seen and self.seen.paused and PAUSED_BEFORE in self.seen.stored.metadata.annotations)

    @property
    def paused_by_user(self) -> bool:
        if self.seen and self.is_frozen:
            return self.seen.stored.metadata.annotations[PAUSED_BEFORE] == "true"
        return bool(self.seen and self.seen.paused)

    @property
    def is_committed(self) -> bool:
        """Whether the record's DC has been deleted, so that the only way is forward."""
        if not self.record:
            return False
        meta = self.seen.stored.metadata if self.seen else None
        return not meta or meta.uid != self.record.config_uid or bool(meta.deletion_timestamp)

    def pods_of(self, selector: Mapping[str, str]) -> list[Json]:
        """Those that count: neither finished nor terminating."""
        return [
            pod
            for pod in self.pods
            if selector.items() <= labels_of(pod).items() and not (is_finished(pod) or is_going(pod))
        ]


def named(objects: tuple[Json, ...], name: str) -> Json | None:
    return next((obj for obj in objects if name_of(obj) == name), None)


def name_of(obj: Json) -> str:
    return text(obj["metadata"].get("name"))


def labels_of(obj: Json) -> dict[str, str]:
    return mapping(mapping(obj.get("metadata")).get("labels"))


def annotations_of(obj: Json) -> dict[str, str]:
    return mapping(obj["metadata"].get("annotations"))


def owner_of(obj: Json) -> Json:
    """The reference to its controller, or {}."""
    return next((o for o in mappings(obj["metadata"].get("ownerReferences")) if o.get("controller")), {})


def is_going(obj: Json) -> bool:
    return bool(obj["metadata"].get("deletionTimestamp"))


def is_finished(pod: Json) -> bool:
    return mapping(pod.get("status")).get("phase") in ("Succeeded", "Failed")


def came_from(obj: Json, config_uid: str) -> bool:
    return annotations_of(obj).get(HANDOVER) == config_uid
