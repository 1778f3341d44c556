"""What a handover needs once the DC and its RC are gone. A ConfigMap keeps it until the end."""

import hashlib

import msgspec

from apis.loose import mapping, text
from apis.meta import Json, View
from rollkeeper.leaving.deployments import HANDOVER, HASH_LABEL
from triggers.annotation import ANNOTATION

KEY = "record.json"


class HandoverRecord(View, frozen=True):
    config_uid: str
    revision: str
    """The RC whose pods are handed over."""
    selector: dict[str, str]
    """That RC's."""
    labels: dict[str, str]
    """Those that it gives its pods."""
    deployment: Json
    """As it is to end up."""
    pods: tuple[str, ...] = ()
    """Their UIDs."""
    autoscalers: tuple[str, ...] = ()
    """Listed before they are repointed, so that they can be given back."""
    losses: tuple[str, ...] = ()
    """Those that the user has accepted."""

    @property
    def name(self) -> str:
        return str(self.deployment["metadata"]["name"])

    @property
    def template_hash(self) -> str:
        """Any value does, since a Deployment knows its ReplicaSet by the template.

        One that the pods have already is kept: their RC may select it.
        """
        return self.labels.get(HASH_LABEL) or hashlib.sha256(self.config_uid.encode()).hexdigest()[:10]

    @property
    def replica_set_name(self) -> str:
        return f"{self.name}-{self.template_hash}"

    @property
    def triggers(self) -> str:
        return text(self.deployment["metadata"].get("annotations", {}).get(ANNOTATION))

    def replica_set(self) -> Json:
        spec, hashed = self.deployment["spec"], {HASH_LABEL: self.template_hash}
        pod_meta = spec["template"]["metadata"]
        labels = pod_meta["labels"] | hashed
        return {
            "metadata": {
                "name": self.replica_set_name,
                "labels": labels,
                "annotations": {HANDOVER: self.config_uid},
            },
            "spec": {
                "replicas": spec["replicas"],
                "minReadySeconds": spec.get("minReadySeconds", 0),
                "selector": {"matchLabels": spec["selector"]["matchLabels"] | hashed},
                "template": spec["template"] | {"metadata": pod_meta | {"labels": labels}},
            },
        }

    def held_deployment(self) -> Json:
        """Paused and without triggers, it can start no pod before it has taken the ReplicaSet for its own."""
        meta = self.deployment["metadata"]
        annotations = {key: value for key, value in meta.get("annotations", {}).items() if key != ANNOTATION}
        return {
            "metadata": meta | {"annotations": annotations | {HANDOVER: self.config_uid}},
            "spec": self.deployment["spec"] | {"paused": True},
        }

    def config_map(self) -> Json:
        return {
            "metadata": {"name": name_for(self.name), "labels": {HANDOVER: self.config_uid}},
            "data": {KEY: msgspec.json.encode(self).decode()},
        }


class _Selector(View, frozen=True):
    match_labels: dict[str, str]


class _Labelled(View, frozen=True):
    labels: dict[str, str]


class _Template(View, frozen=True):
    metadata: _Labelled


class _Spec(View, frozen=True):
    replicas: int
    selector: _Selector
    template: _Template


class _Named(View, frozen=True):
    name: str
    annotations: dict[str, str] = {}


class _Deployment(View, frozen=True):
    """The fields that a record's Deployment must have."""

    metadata: _Named
    spec: _Spec


def name_for(config_name: str) -> str:
    return f"{config_name}-to-deployment"


def read(config_map: Json) -> HandoverRecord | None:
    """None if the ConfigMap is someone else's, or damaged."""
    try:
        record = msgspec.json.decode(text(mapping(config_map.get("data")).get(KEY)), type=HandoverRecord)
        msgspec.convert(record.deployment, _Deployment)
    except (msgspec.DecodeError, RecursionError):
        return None
    return record if record.selector and name_for(record.name) == config_map["metadata"]["name"] else None
