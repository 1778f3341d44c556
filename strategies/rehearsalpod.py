"""The manifest of a rehearsal pod: all that a template needs to start, and nothing that could run."""

from collections.abc import Collection, Iterator

from apis import names, podspec
from apis.core import Revision
from apis.loose import Json, mapping, mappings
from strategies import jobpods
from strategies.jobpods import pick

# No image can have this file, since /dev/null is no folder.
COMMAND = "/dev/null/rollkeeper-rehearsal"
MAX_PREFERRED_NODES = 10

_PLACEMENT = ("nodeName", "nodeSelector", "tolerations", "runtimeClassName", "schedulerName")
_POD_INHERITS = (
    *_PLACEMENT,
    *("imagePullSecrets", "serviceAccountName", "automountServiceAccountToken", "securityContext"),
    *("hostUsers", "os"),
)
_CONTAINER_INHERITS = ("name", "image", "imagePullPolicy", "securityContext", "envFrom")
# Every other volume may be one that only one pod can have.
_SHAREABLE = ("configMap", "secret", "projected", "emptyDir", "image")
# It makes the Secret that a template may read only once a pod mounts its volume.
_SECRET_DRIVER = "secrets-store.csi.k8s.io"
# A quota that covers these insists on them. The template's own amounts might not fit beside the old pods.
_RESOURCES = {"requests": {"cpu": "10m", "memory": "32Mi"}, "limits": {"cpu": "100m", "memory": "64Mi"}}


def manifest(revision: Revision, template: Json, nodes: Collection[str]) -> Json:
    """`nodes` are those of the old pods, where the images are most likely to be needed."""
    spec: Json = proof(template) | {"restartPolicy": "Never", "terminationGracePeriodSeconds": 1}
    if any(any(mapping(c.get("resources")).values()) for c in podspec.containers_of(template)):
        spec["containers"] = [container | {"resources": _RESOURCES} for container in spec["containers"]]
    preferred = [
        {
            "weight": 100,
            "preference": {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]},
        }
        for node in sorted(nodes)[:MAX_PREFERRED_NODES]
    ]
    if preferred:
        affinity = _required_affinity(template) | {
            "preferredDuringSchedulingIgnoredDuringExecution": preferred
        }
        spec["affinity"] = {"nodeAffinity": affinity}
    return {
        "metadata": {
            "name": names.rehearsal_pod_name(revision.name),
            "labels": {names.REHEARSAL_FOR: revision.name},
            "ownerReferences": [jobpods.owner_reference(revision)],
        },
        "spec": spec,
    }


def proof(template: Json) -> Json:
    """The part of a pod spec that a rehearsal proves. Init containers start beside the others."""
    pod = mapping(template.get("spec"))
    volumes = [
        volume
        for volume in mappings(pod.get("volumes"))
        if volume.keys() & _SHAREABLE or mapping(volume.get("csi")).get("driver") == _SECRET_DRIVER
    ]
    kept = {volume.get("name") for volume in volumes}
    containers = [_container(container, kept) for container in podspec.containers_of(template)]
    inherited = {key: value for key, value in pick(pod, _POD_INHERITS).items() if value not in ("", [], {})}
    spec = inherited | {"containers": containers, "volumes": volumes}
    required = _required_affinity(template)
    return spec | {"affinity": {"nodeAffinity": required}} if required else spec


def placement(template: Json) -> Json:
    return pick(proof(template), (*_PLACEMENT, "affinity"))


def can_go_stale(template: Json) -> bool:
    """Whether it needs something that may have vanished since its running pods started."""
    spec = proof(template)
    pulls_again = any(container.get("imagePullPolicy") == "Always" for container in spec["containers"])
    return pulls_again or any(not reference.get("optional") for reference in _references(spec))


def _references(spec: Json) -> Iterator[Json]:
    """To ConfigMaps and Secrets."""
    holders = [
        source
        for volume in spec["volumes"]
        for source in (volume, *mappings(mapping(volume.get("projected")).get("sources")))
    ]
    for container in spec["containers"]:
        holders += mappings(container.get("envFrom")) + [
            variable["valueFrom"] for variable in container["env"]
        ]
    for holder in holders:
        yield from (
            mapping(value) for key, value in holder.items() if key.startswith(("configMap", "secret"))
        )


def _container(container: Json, volumes: Collection[object]) -> Json:
    # Other variables prove nothing, and a `subPathExpr` may need one of them.
    env = [
        variable
        for variable in mappings(container.get("env"))
        if mapping(variable.get("valueFrom")).keys() & {"configMapKeyRef", "secretKeyRef"}
    ]
    mounts = [
        {key: value for key, value in mount.items() if key != "subPathExpr"}
        for mount in mappings(container.get("volumeMounts"))
        if mount.get("name") in volumes
    ]
    return pick(container, _CONTAINER_INHERITS) | {
        "image": str(container.get("image", "")).strip(),
        "command": [COMMAND],
        "env": env,
        "volumeMounts": mounts,
    }


def _required_affinity(template: Json) -> Json:
    """Affinity to other pods is left out: the old pods themselves would often repel the rehearsal."""
    affinity = mapping(mapping(mapping(template.get("spec")).get("affinity")).get("nodeAffinity"))
    return pick(affinity, ("requiredDuringSchedulingIgnoredDuringExecution",))
