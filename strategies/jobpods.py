"""The manifests of hook pods and deployer pods."""

import math
from collections.abc import Collection
from typing import Any

from apis import names
from apis.core import Revision
from apis.deploymentconfig import CustomParams, ExecNewPod
from apis.loose import Json, mapping, mappings
from strategies.attempt import Attempt

GRACE_SECONDS = 10
HOOK_CONTAINER = "lifecycle"
DEPLOYER_CONTAINER = "deployment"
OWN_CONTAINERS = (HOOK_CONTAINER, DEPLOYER_CONTAINER)

_DEPLOYER_INHERITS = (
    *("nodeSelector", "tolerations", "imagePullSecrets", "dnsPolicy", "dnsConfig", "enableServiceLinks"),
)
# OpenShift gives a hook only the security context, node selector and pull secrets.
_HOOK_INHERITS = (
    *_DEPLOYER_INHERITS,
    *("securityContext", "serviceAccountName", "serviceAccount", "automountServiceAccountToken"),
    *("hostAliases", "runtimeClassName", "hostUsers", "os"),
)
_BASE_INHERITS = ("image", "imagePullPolicy", "workingDir", "securityContext", "resources", "envFrom")


def hook_pod(attempt: Attempt, point: str, hook: ExecNewPod, base: Json, *, retry: bool) -> Json:
    pod_spec = attempt.spec.template["spec"]
    # A variable keeps its place when the hook overrides it, so that later `$(NAME)` references still work.
    overrides = {variable["name"]: variable for variable in hook.env}
    env = [overrides.get(variable.get("name"), variable) for variable in base.get("env", ())]
    env += [variable for variable in hook.env if variable not in env]
    container = pick(base, _BASE_INHERITS) | {
        "name": HOOK_CONTAINER,
        "command": list(hook.command),
        "env": [_rehomed(variable) for variable in env if _file_volume(variable) in (None, *hook.volumes)],
        "volumeMounts": _named(base.get("volumeMounts"), hook.volumes),
    }
    if devices := _named(base.get("volumeDevices"), hook.volumes):
        container["volumeDevices"] = devices
    spec = pick(pod_spec, _HOOK_INHERITS) | {
        "volumes": _rehomed(_named(pod_spec.get("volumes"), hook.volumes)),
        "restartPolicy": "OnFailure" if retry else "Never",
    }
    resources = attempt.strategy.resources
    if not any(resources.values()):
        resources = mapping(base.get("resources"))
        spec |= pick(pod_spec, ("resources",))
    claimed = [claim.get("name") for claim in mappings(resources.get("claims"))]
    if resource_claims := _named(pod_spec.get("resourceClaims"), claimed):
        spec["resourceClaims"] = resource_claims
    name = names.hook_pod_name(attempt.target.name, point)
    return _pod(attempt, name, {names.DEPLOYER_POD_TYPE: f"hook-{point}"}, spec, container)


def deployer_pod(attempt: Attempt, params: CustomParams, image: str) -> Json:
    container: Json = {
        "name": DEPLOYER_CONTAINER,
        "image": image,
        "imagePullPolicy": "IfNotPresent",
        "env": list(params.environment),
    }
    if params.command:
        container["command"] = list(params.command)
    spec = pick(attempt.spec.template["spec"], _DEPLOYER_INHERITS) | {
        "serviceAccountName": names.DEPLOYER_ACCOUNT,
        "restartPolicy": "Never",
        "shareProcessNamespace": False,
    }
    return _pod(attempt, names.deployer_pod_name(attempt.target.name), {}, spec, container)


def owner_reference(revision: Revision) -> Json:
    return {
        "apiVersion": "v1",
        "kind": "ReplicationController",
        "name": revision.name,
        "uid": revision.metadata.uid,
    }


def _pod(attempt: Attempt, name: str, labels: dict[str, str], spec: Json, container: Json) -> Json:
    target, strategy = attempt.target, attempt.strategy
    own = {
        "OPENSHIFT_DEPLOYMENT_NAME": target.name,
        "OPENSHIFT_DEPLOYMENT_NAMESPACE": target.metadata.namespace,
    }
    container["env"] = [variable for variable in container["env"] if variable.get("name") not in own]
    container["env"] += [{"name": key, "value": value} for key, value in own.items()]
    # The kubelet then copies the end of the log into the status, where a failure message can find it.
    container["terminationMessagePolicy"] = "FallbackToLogsOnError"
    if any(strategy.resources.values()):
        container["resources"] = strategy.resources
    config_name = target.metadata.labels.get(names.CONFIG_NAME, "")
    return {
        "metadata": {
            "name": name,
            "labels": strategy.labels | labels | {names.DEPLOYER_POD_FOR: target.name},
            "annotations": strategy.annotations
            | {names.REVISION_NAME: target.name, names.CONFIG_NAME: config_name},
            "ownerReferences": [owner_reference(target)],
            "finalizers": [names.OUTCOME_FINALIZER],
        },
        "spec": spec
        | {
            "containers": [container],
            "terminationGracePeriodSeconds": GRACE_SECONDS,
            "activeDeadlineSeconds": min(2**31 - 1, max(1, math.ceil(attempt.final_deadline - attempt.now))),
        },
    }


def pick(source: Json, keys: tuple[str, ...]) -> Json:
    return {key: source[key] for key in keys if key in source}


def _named(entries: object, wanted: Collection[object]) -> list[Json]:
    return [entry for entry in mappings(entries) if entry.get("name") in wanted]


def _file_volume(variable: Json) -> object:
    """The volume that a variable is read from. Without that volume, the server would refuse the pod."""
    return mapping(mapping(variable.get("valueFrom")).get("fileKeyRef")).get("volumeName")


def _rehomed(value: Any) -> Any:
    """Whatever reads a container's resources must name the one container that a hook pod has."""
    if isinstance(value, list):
        return [_rehomed(item) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        key: mapping(item) | {"containerName": HOOK_CONTAINER}
        if key == "resourceFieldRef"
        else _rehomed(item)
        for key, item in value.items()
    }
