"""Chooses the Services and settings that go along with exported DeploymentConfigs. Pure."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

from apis.loose import Json, mapping, mappings, text
from rollkeeper.manifests import configcopies, exported, kinds, reliance, routeform, uses

_SELECTING = ("Service", "HorizontalPodAutoscaler", "PodDisruptionBudget")
_IN_EVERY_NAMESPACE = (("ConfigMap", "kube-root-ca.crt"), ("ConfigMap", reliance.SERVICE_CA))
# Controllers of the old cluster wrote these.
_CLUSTER_ANNOTATIONS = (
    *("volume.beta.kubernetes.io/storage-provisioner", "volume.kubernetes.io/storage-provisioner"),
    *("volume.kubernetes.io/storage-resizer", "openshift.io/internal-registry-pull-secret-ref"),
    *(f"service.{stage}.openshift.io/serving-cert-signed-by" for stage in ("alpha", "beta")),
    *(f"autoscaling.alpha.kubernetes.io/{key}" for key in ("conditions", "current-metrics")),
)
_ISSUED_BY_CLUSTER = (
    *("kubernetes.io/service-account.name", "openshift.io/internal-registry-auth-token.service-account"),
    *(f"service.{stage}.openshift.io/originating-service-name" for stage in ("alpha", "beta")),
)

# A namespace, a kind and a name.
ObjectKey = tuple[str, str, str]


def key_of(obj: Json) -> ObjectKey:
    return uses.namespace_of(obj), obj["kind"], uses.name_of(obj)


def needed(objects: Iterable[Json]) -> dict[ObjectKey, bool]:
    """What DeploymentConfigs, their revisions, Routes and Notifiers name, and whether they can do without it.

    Where a revision names a copy, this has the original, which it can do without.
    """
    found: dict[ObjectKey, bool] = {}
    accounts = {}
    for obj in objects:
        if obj["kind"] == "ServiceAccount":
            accounts[key_of(obj)] = obj
        elif kinds.is_route(obj):
            if secret := text(mapping(routeform.tls_of(obj).get("externalCertificate")).get("name")):
                found[uses.namespace_of(obj), "Secret", secret] = False
        elif kinds.is_notifier(obj):
            if secret := text(mapping(obj.get("spec")).get("secret")):
                found[uses.namespace_of(obj), "Secret", secret] = False
        elif kinds.is_config(obj) or kinds.config_of_revision(obj):
            # An idle revision's settings may be long gone. They are taken if they are there, for a rollback.
            is_idle = not kinds.is_config(obj) and not mapping(obj.get("spec")).get("replicas")
            copied = {(entry.kind, entry.copy): entry.name for entry in configcopies.entries(obj)}
            for use in uses.settings(obj):
                key = (uses.namespace_of(obj), *use.key)
                if use.key in copied:
                    found.setdefault((key[0], use.kind, copied[use.key]), True)
                elif use.key not in _IN_EVERY_NAMESPACE:
                    found[key] = found.get(key, True) and (use.optional or is_idle)
    for key in found.keys() & accounts.keys():
        for name in uses.pull_secrets(accounts[key]):
            if not exported.is_generated_secret(name):
                found.setdefault((key[0], "Secret", name), False)
    return found


def select(objects: list[Json], warn: Callable[[str], None]) -> list[Json]:
    """Those of the objects that a DeploymentConfig among them uses, without what their cluster added."""
    configs = defaultdict(list)
    for config in filter(kinds.is_config, objects):
        configs[uses.namespace_of(config)].append(config)
    wanted, chosen = needed(objects), []
    for obj in sorted(objects, key=key_of):
        if obj["kind"] in _SELECTING:
            if any(uses.serves(obj, config) for config in configs[uses.namespace_of(obj)]):
                chosen.append(obj)
        elif key_of(obj) in wanted:
            if is_issued(obj):
                warn(f"{placed(obj)}: left out, because the old cluster issued it; issue a new one")
            elif key_of(obj)[1:] != ("ServiceAccount", "default") or exported.is_customised_account(obj):
                chosen.append(obj)
    for obj in chosen:
        for caveat in _clean(obj):
            warn(f"{placed(obj)}: {caveat}")
    return chosen


def is_issued(obj: Json) -> bool:
    """Whether it is a Secret that only its own cluster honours."""
    return obj["kind"] == "Secret" and any(key in _annotations(obj) for key in _ISSUED_BY_CLUSTER)


def placed(obj: Json) -> str:
    return f"{kinds.label(obj)} in {uses.namespace_of(obj)}"


def _annotations(obj: Json) -> Json:
    return mapping(obj["metadata"].get("annotations"))


def _clean(obj: Json) -> Iterator[str]:
    """Edits in place, and yields what the user must know."""
    spec = mapping(obj.get("spec"))
    for key in _CLUSTER_ANNOTATIONS:
        _annotations(obj).pop(key, None)
    # Their controllers add them again, and one that the new cluster lacks would block deletion for ever.
    obj["metadata"].pop("finalizers", None)
    if obj["kind"] == uses.CLAIM:
        _annotations(obj).pop("pv.kubernetes.io/bound-by-controller", None)
        if spec.pop("volumeName", None):
            yield "its volume stays in the old cluster; copy the data before the pods start"
    elif obj["kind"] == "Service":
        if spec.get("clusterIP") != "None":
            spec.pop("clusterIP", None)
        spec.pop("clusterIPs", None)
        if spec.get("ipFamilyPolicy") == "SingleStack":
            spec.pop("ipFamilies", None)
        _drop_allocated_ports(obj, spec)


def _drop_allocated_ports(service: Json, spec: Json) -> None:
    """A node port that someone chose has an owner in `managedFields`. Any other may be taken elsewhere."""
    owned = [
        mapping(mapping(entry.get("fieldsV1")).get("f:spec"))
        for entry in mappings(service["metadata"].get("managedFields"))
    ]
    if not owned:
        return
    if not any("f:healthCheckNodePort" in fields for fields in owned):
        spec.pop("healthCheckNodePort", None)
    for port in mappings(spec.get("ports")):
        key = f'k:{{"port":{port.get("port")},"protocol":"{text(port.get("protocol"))}"}}'
        if not any("f:nodePort" in mapping(mapping(fields.get("f:ports")).get(key)) for fields in owned):
            port.pop("nodePort", None)
