"""The Deployment that stands for a DC. Files and running DCs share it, since a selector cannot be changed."""

import copy
import json

from apis import names
from apis.deploymentconfig import KIND, ConfigSpec, DeploymentConfig, ImageChangeParams, containers, images
from apis.loose import mapping
from apis.meta import Json
from rollkeeper.manifests.exported import EXPORTED
from triggers import requests
from triggers.annotation import ANNOTATION
from triggers.tags import TagRef

API_VERSION = "apps/v1"
HASH_LABEL = "pod-template-hash"
# On a DC that `to-deployment` has paused: "true" if it was paused already, or else "false".
PAUSED_BEFORE = "rollkeeper.io/paused-before-handover"
# The UID of the DC: an annotation of its Deployment and first ReplicaSet, and a label of the record.
HANDOVER = "rollkeeper.io/handover"

REVISION_ANNOTATIONS = (names.CONFIG_NAME, names.VERSION, names.REVISION_NAME)
"""What an RC adds to its pods' annotations."""

_LEFT_BEHIND = (
    *(names.LAST_APPLIED, names.SIZE_RESTORED, names.IGNORE_DEPLOYER, names.RELEASE),
    *(PAUSED_BEFORE, EXPORTED, ANNOTATION),
)
_MAX_INT32 = 2**31 - 1


def manifest(config: DeploymentConfig, template: Json) -> Json:
    """`template` is the DC's own, or that of its active RC."""
    meta, spec = config.metadata, config.spec
    annotations = {key: value for key, value in meta.annotations.items() if key not in _LEFT_BEHIND}
    if entries := _trigger_entries(config):
        annotations[ANNOTATION] = json.dumps(entries, separators=(",", ":"))
    else:
        annotations.pop(names.REJECTED_IMAGES, None)
    metadata = {
        "name": meta.name,
        "namespace": meta.namespace,
        "labels": dict(meta.labels),
        "annotations": annotations,
    }
    wanted: Json = {"replicas": spec.replicas}
    if spec.paused:
        wanted["paused"] = True
    if spec.min_ready_seconds:
        wanted["minReadySeconds"] = spec.min_ready_seconds
    if spec.revision_history_limit is not None:
        wanted["revisionHistoryLimit"] = spec.revision_history_limit
    wanted |= {
        "progressDeadlineSeconds": _deadline_seconds(spec),
        "strategy": _strategy(spec),
        "selector": {"matchLabels": pod_labels(meta.name, spec.selector)},
        "template": _pod_template(meta.name, template),
    }
    return {
        "apiVersion": API_VERSION,
        "kind": "Deployment",
        "metadata": {key: value for key, value in metadata.items() if value},
        "spec": wanted,
    }


def pod_labels(name: str, labels: dict[str, str]) -> dict[str, str]:
    """`deploymentconfig` stays for good: Services and network policies select it though no file sets it."""
    kept = {key: value for key, value in labels.items() if key not in (names.REVISION_LABEL, HASH_LABEL)}
    return kept | {names.CONFIG_LABEL: name}


def followers(spec: ConfigSpec) -> dict[str, ImageChangeParams]:
    """Each container's trigger. Of several, the last automatic one decides, as in a DC."""
    present = images(spec.template)
    ranked = sorted(spec.image_triggers, key=lambda trigger: trigger.automatic)
    return {name: trigger for trigger in ranked for name in trigger.container_names if name in present}


def rejected_images(config: DeploymentConfig, tag: TagRef) -> list[str]:
    return list(requests.holds_on(tag, requests.rejected_images(config.metadata)).values())


def target(name: str) -> Json:
    """For an autoscaler."""
    return {"apiVersion": API_VERSION, "kind": "Deployment", "name": name}


def scaled_config(reference: object) -> str:
    """The DC that an autoscaler's target names, or ""."""
    return str(mapping(reference).get("name", "")) if mapping(reference).get("kind") == KIND else ""


def is_revision_of(name: str, revision: str) -> bool:
    config, _, version = revision.rpartition("-")
    return config == name and version.isdigit()


def unpinned(name: str, selector: dict[str, str], *, by_policy: bool) -> dict[str, str]:
    """The selector of a Service that was tied to one revision.

    A policy added its pin to a selector that was complete. In any other, the pin may be all that keeps
    another application's pods out, so the DC's name takes its place.
    """
    rest = {key: value for key, value in selector.items() if key != names.REVISION_LABEL}
    return rest if rest and by_policy else rest | {names.CONFIG_LABEL: name}


def _pod_template(name: str, source: Json) -> Json:
    template = copy.deepcopy(source)
    meta = template.pop("metadata", {})
    meta.pop("creationTimestamp", None)
    meta["labels"] = pod_labels(name, meta.get("labels", {}))
    annotations = meta.pop("annotations", {})
    if kept := {key: value for key, value in annotations.items() if key not in REVISION_ANNOTATIONS}:
        meta["annotations"] = kept
    return {"metadata": meta, **template}


def _strategy(spec: ConfigSpec) -> Json:
    if spec.strategy.type == "Recreate":
        return {"type": "Recreate"}
    params = spec.strategy.params
    limits = {"maxSurge": params.max_surge, "maxUnavailable": params.max_unavailable}
    return {"type": "RollingUpdate", "rollingUpdate": limits}


def _deadline_seconds(spec: ConfigSpec) -> int:
    """Kubernetes wants it above `minReadySeconds`."""
    timeout, least = spec.strategy.params.timeout_seconds, spec.min_ready_seconds
    return min(timeout if timeout > least else least + max(1, timeout), _MAX_INT32)


def _trigger_entries(config: DeploymentConfig) -> list[Json]:
    namespace, triggers = config.metadata.namespace, followers(config.spec)
    entries = []
    for field, _, container in containers(config.spec.template):
        if not (trigger := triggers.get(container["name"])):
            continue
        tag = TagRef.of(trigger.source, namespace)
        source = {"kind": "ImageStreamTag", "name": tag.name}
        entry: Json = {
            "from": source if tag.namespace == namespace else source | {"namespace": tag.namespace},
            "fieldPath": f'spec.template.spec.{field}[?(@.name=="{container["name"]}")].image',
        }
        if not trigger.automatic:
            entry["paused"] = True
        elif rejected := rejected_images(config, tag):
            entry |= {"paused": True, "pausedFor": rejected}
        entries.append(entry)
    return entries
