"""Rewrites objects from API versions that no current cluster serves. Each function edits in place."""

from apis import deploymentconfig, names, route, versions
from apis.loose import Json, items, mapping, mappings, text

_RBAC_GROUP = "rbac.authorization.k8s.io"
_GROUP_OF_RESOURCE = {
    "deploymentconfigs": names.APPS_GROUP,
    **dict.fromkeys(("imagestreams", "imagestreamtags", "imagestreamimports"), names.IMAGE_GROUP),
    "routes": route.GROUP,
}


def upgrade(obj: Json) -> None:
    old_version, kind = obj["apiVersion"], obj["kind"]
    obj["apiVersion"] = versions.todays_version(obj)
    was_old = obj["apiVersion"] != old_version
    spec = mapping(obj.get("spec"))
    if kind == "HorizontalPodAutoscaler":
        _upgrade_autoscaler(obj, spec)
    elif kind in ("Project", "ProjectRequest") and obj["apiVersion"] == "v1":
        obj["kind"] = "Namespace"
        for key in ("spec", "displayName", "description"):
            obj.pop(key, None)
    elif kind in versions.ROLES and obj["apiVersion"] == versions.RBAC_VERSION:
        _upgrade_rules(obj)
    elif kind in versions.BINDINGS and obj["apiVersion"] == versions.RBAC_VERSION:
        _upgrade_binding(obj)
    elif kind in versions.WORKLOADS and was_old:
        _upgrade_workload(kind, old_version, spec)
    elif kind == "Ingress" and was_old:
        _upgrade_ingress(spec)
    elif kind == "PodDisruptionBudget" and was_old and spec.get("selector") == {}:
        # An empty selector matched no pod then, and matches every pod now.
        del spec["selector"]


def _upgrade_autoscaler(obj: Json, spec: Json) -> None:
    if obj["apiVersion"] in ("extensions/v1beta1", "v1"):
        obj["apiVersion"] = "autoscaling/v1"
        if "scaleRef" in spec:
            spec["scaleTargetRef"] = spec.pop("scaleRef")
        if percentage := mapping(spec.pop("cpuUtilization", None)).get("targetPercentage"):
            spec["targetCPUUtilizationPercentage"] = percentage
    elif obj["apiVersion"] in ("autoscaling/v2beta1", "autoscaling/v2beta2"):
        if obj["apiVersion"].endswith("1"):
            for metric in mappings(spec.get("metrics")):
                for kind, source in metric.items():
                    _upgrade_metric(kind, mapping(source))
        obj["apiVersion"] = "autoscaling/v2"
    target = mapping(spec.get("scaleTargetRef"))
    target.pop("subresource", None)
    if target.get("kind") == deploymentconfig.KIND:
        target["apiVersion"] = deploymentconfig.API_VERSION
    elif "apiVersion" in target:
        target["apiVersion"] = versions.todays_version(target)


def _upgrade_metric(kind: str, source: Json) -> None:
    if kind == "object" and "target" in source:
        source["describedObject"] = source.pop("target")
    if "metricName" in source:
        source["metric"] = {"name": source.pop("metricName")}
        if selector := source.pop("selector", None) or source.pop("metricSelector", None):
            source["metric"]["selector"] = selector
    for old, new, target_type in (
        ("targetValue", "value", "Value"),
        ("targetAverageValue", "averageValue", "AverageValue"),
        ("averageValue", "averageValue", "AverageValue"),
        ("targetAverageUtilization", "averageUtilization", "Utilization"),
    ):
        if old in source:
            source["target"] = {"type": target_type, new: source.pop(old)}


def _upgrade_rules(role: Json) -> None:
    """A rule for `deploymentconfigs` in the group-less API grants nothing today, so add its group."""
    rules = mappings(role.get("rules"))
    for rule in rules:
        rule.pop("attributeRestrictions", None)
        if rule.get("resources") and not rule.get("apiGroups"):
            rule["apiGroups"] = [""]
    for rule in rules:
        groups = items(rule.get("apiGroups"))
        for group in dict.fromkeys(_GROUP_OF_RESOURCE.values()):
            moved = [
                resource
                for resource in items(rule.get("resources"))
                if _GROUP_OF_RESOURCE.get(text(resource).partition("/")[0]) == group
            ]
            added = {**rule, "apiGroups": [group], "resources": moved}
            if moved and "" in groups and group not in groups and added not in role["rules"]:
                role["rules"].append(added)


def _upgrade_binding(binding: Json) -> None:
    role = mapping(binding.get("roleRef"))
    # OpenShift's own bindings meant a ClusterRole unless they gave the role's namespace.
    role.setdefault("kind", "Role" if role.get("namespace") else "ClusterRole")
    role.setdefault("apiGroup", _RBAC_GROUP)
    role.pop("namespace", None)
    role.pop("apiVersion", None)
    users, groups = items(binding.pop("userNames", None)), items(binding.pop("groupNames", None))
    if (users or groups) and not binding.get("subjects"):
        binding["subjects"] = [
            *map(user_subject, users),
            *({"kind": "Group", "name": name} for name in groups),
        ]
    for subject in mappings(binding.get("subjects")):
        subject.pop("apiVersion", None)
        if subject.get("kind") in ("User", "Group", "SystemUser", "SystemGroup"):
            subject["kind"] = subject["kind"].removeprefix("System")
            subject.setdefault("apiGroup", _RBAC_GROUP)


def user_subject(name: object) -> Json:
    match text(name).split(":"):
        case ["system", "serviceaccount", namespace, account]:
            return {"kind": "ServiceAccount", "namespace": namespace, "name": account}
    return {"kind": "User", "name": name}


def _upgrade_workload(kind: str, old_version: str, spec: Json) -> None:
    spec.pop("rollbackTo", None)
    spec.pop("templateGeneration", None)
    labels = mapping(mapping(spec.get("template")).get("metadata")).get("labels")
    if labels:
        spec.setdefault("selector", {"matchLabels": labels})
    # These two did not update their pods by default.
    if (kind, old_version) in (("DaemonSet", "extensions/v1beta1"), ("StatefulSet", "apps/v1beta1")):
        spec.setdefault("updateStrategy", {"type": "OnDelete"})


def _upgrade_ingress(spec: Json) -> None:
    if "backend" in spec:
        spec["defaultBackend"] = spec.pop("backend")
    backends = [spec.get("defaultBackend")]
    for rule in mappings(spec.get("rules")):
        for path in mappings(mapping(rule.get("http")).get("paths")):
            path.setdefault("pathType", "ImplementationSpecific")
            backends.append(path.get("backend"))
    for backend in mappings(backends):
        if "serviceName" in backend:
            port = backend.pop("servicePort", "")
            backend["service"] = {
                "name": backend.pop("serviceName"),
                "port": {"number" if isinstance(port, int) else "name": port},
            }
