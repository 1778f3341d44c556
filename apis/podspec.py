"""The defaults that the API server gives a pod template."""

from collections.abc import Set

from apis import imageref
from apis.loose import Json, fill, mapping, mappings, text, without_nulls

CONTAINER_LISTS = ("initContainers", "containers")

_POD = {"dnsPolicy": "ClusterFirst", "restartPolicy": "Always", "schedulerName": "default-scheduler"}
_CONTAINER = {"terminationMessagePath": "/dev/termination-log", "terminationMessagePolicy": "File"}
_PROBE = {"timeoutSeconds": 1, "periodSeconds": 10, "successThreshold": 1, "failureThreshold": 3}
_FILE_MODE = {"defaultMode": 0o644}

# Pointers in Go, so that an explicit 0 or "" is kept.
_VOLUME_IF_ABSENT: dict[str, Json] = {
    "secret": _FILE_MODE,
    "configMap": _FILE_MODE,
    "downwardAPI": _FILE_MODE,
    "projected": _FILE_MODE,
    "hostPath": {"type": ""},
    "azureDisk": {"cachingMode": "ReadWrite", "kind": "Shared", "fsType": "ext4", "readOnly": False},
}
_VOLUME_IF_EMPTY: dict[str, Json] = {
    "iscsi": {"iscsiInterface": "default"},
    "rbd": {"pool": "rbd", "user": "admin", "keyring": "/etc/ceph/keyring"},
    "scaleIO": {"storageMode": "ThinProvisioned", "fsType": "xfs"},
}


def default_template(template: Json, triggered: Set[str] = frozenset()) -> Json:
    """A defaulted copy with no nulls. `triggered` names the containers that image triggers fill."""
    copy = mapping(without_nulls(template))
    fill_template(copy, triggered)
    return copy


def fill_template(template: Json, triggered: Set[str]) -> None:
    """Default, in place, a template that the caller has already copied."""
    template.setdefault("metadata", {})
    spec = mapping(template.setdefault("spec", {}))
    fill(spec, _POD)
    spec.setdefault("securityContext", {})
    spec.setdefault("terminationGracePeriodSeconds", 30)
    account = spec.get("serviceAccountName") or spec.get("serviceAccount")
    if account and isinstance(account, str):
        spec["serviceAccountName"] = spec["serviceAccount"] = account
    for container in containers_of(template):
        _fill_container(container, is_triggered=text(container.get("name")) in triggered)
    for volume in mappings(spec.get("volumes")):
        _fill_volume(volume)


def containers_of(template: Json) -> list[Json]:
    """Init containers, then regular ones."""
    spec = mapping(template.get("spec"))
    return [container for key in CONTAINER_LISTS for container in mappings(spec.get(key))]


def fill_env(variables: object) -> None:
    for variable in mappings(variables):
        if "valueFrom" in variable:
            source = mapping(variable["valueFrom"])
            fill(mapping(source.get("fieldRef")), {"apiVersion": "v1"})
            mapping(source.get("fileKeyRef")).setdefault("optional", False)


def _fill_container(container: Json, *, is_triggered: bool) -> None:
    image = container.setdefault("image", "")
    if container.get("imagePullPolicy", "") == "":
        # A placeholder such as `app:latest` must default like the digest that replaces it, or
        # applying the manifest again would look like a template change.
        container["imagePullPolicy"] = "IfNotPresent" if is_triggered else _pull_policy(image)
    fill(container, _CONTAINER)
    container.setdefault("resources", {})
    for port in mappings(container.get("ports")):
        fill(port, {"protocol": "TCP"})
    fill_env(container.get("env"))
    for key in ("livenessProbe", "readinessProbe", "startupProbe"):
        if key in container:
            probe = mapping(container[key])
            fill(probe, _PROBE)
            _fill_handler(probe)
    for handler in mapping(container.get("lifecycle")).values():
        _fill_handler(mapping(handler))


def _fill_handler(handler: Json) -> None:
    fill(mapping(handler.get("httpGet")), {"path": "/", "scheme": "HTTP"})
    mapping(handler.get("grpc")).setdefault("service", "")


def _pull_policy(image: object) -> str:
    try:
        reference = imageref.parse(image)
    except imageref.InvalidReference:
        return "IfNotPresent"
    follows_latest = reference.tag == "latest" or not (reference.tag or reference.digest)
    return "Always" if follows_latest else "IfNotPresent"


def _fill_volume(volume: Json) -> None:
    if volume.keys() <= {"name"}:
        volume["emptyDir"] = {}
    for kind, value in volume.items():
        if not isinstance(value, dict):
            continue
        for key, default in _VOLUME_IF_ABSENT.get(kind, {}).items():
            value.setdefault(key, default)
        fill(value, _VOLUME_IF_EMPTY.get(kind, {}))
        if kind == "image":
            fill(value, {"pullPolicy": _pull_policy(value.get("reference"))})
        elif kind == "ephemeral":
            claim = mapping(value.get("volumeClaimTemplate"))
            mapping(claim.get("spec")).setdefault("volumeMode", "Filesystem")
    for source in (volume, *mappings(mapping(volume.get("projected")).get("sources"))):
        mapping(source.get("serviceAccountToken")).setdefault("expirationSeconds", 3600)
        for item in mappings(mapping(source.get("downwardAPI")).get("items")):
            fill(mapping(item.get("fieldRef")), {"apiVersion": "v1"})
