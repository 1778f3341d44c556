"""What a workload uses, and what selects its pods. Pure, and safe on objects that are not valid."""

from collections.abc import Iterator
from dataclasses import dataclass

from apis import defaults, names, podspec
from apis.loose import Json, mapping, mappings, text
from apis.selectors import selects
from rollkeeper.manifests import kinds
from triggers import annotation
from triggers.tags import TagRef

CLAIM = "PersistentVolumeClaim"


@dataclass(frozen=True)
class Use:
    """An object in the workload's own namespace."""

    kind: str
    name: str
    optional: bool = False

    @property
    def key(self) -> tuple[str, str]:
        return self.kind, self.name


def name_of(obj: Json) -> str:
    metadata = mapping(obj.get("metadata"))
    return text(metadata.get("name")) or text(metadata.get("generateName"))


def namespace_of(obj: Json) -> str:
    return text(mapping(obj.get("metadata")).get("namespace"))


def is_platform_namespace(name: str) -> bool:
    """Whether it holds the cluster's own parts, which nobody moves."""
    return name in ("openshift", "rollkeeper-system") or name.startswith(("openshift-", "kube-"))


def pod_of(obj: Json) -> Json:
    """A workload's pod template, or a Pod itself; {} for other kinds."""
    return obj if (obj.get("apiVersion"), obj.get("kind")) == ("v1", "Pod") else kinds.pod_template(obj)[1]


def pod_spec(obj: Json) -> Json:
    return mapping(pod_of(obj).get("spec"))


def strategy_of(obj: Json) -> Json:
    return mapping(mapping(obj.get("spec")).get("strategy")) if kinds.is_config(obj) else {}


def hooks(obj: Json) -> Iterator[tuple[str, Json]]:
    """The hooks of the strategy in force, each with its point."""
    strategy = strategy_of(obj)
    params = mapping(
        strategy.get("recreateParams" if strategy.get("type") == "Recreate" else "rollingParams")
    )
    return ((point, mapping(params[point])) for point in ("pre", "mid", "post") if point in params)


def account_of(obj: Json) -> str:
    spec = pod_spec(obj)
    return text(spec.get("serviceAccountName")) or text(spec.get("serviceAccount")) or "default"


def pull_secrets(holder: Json) -> list[str]:
    """Those of a pod's spec, or of a ServiceAccount."""
    return [name for entry in mappings(holder.get("imagePullSecrets")) if (name := text(entry.get("name")))]


def settings(obj: Json) -> list[Use]:
    """The ConfigMaps, Secrets, claims and service account of a workload's pods and hooks."""
    spec = pod_spec(obj)
    if not spec:
        return []
    found = [Use("ServiceAccount", account_of(obj)), *(Use("Secret", name) for name in pull_secrets(spec))]
    deployer = {"env": mapping(strategy_of(obj).get("customParams")).get("environment")}
    hook_pods = (mapping(hook.get("execNewPod")) for _, hook in hooks(obj))
    for container in (*podspec.containers_of(pod_of(obj)), *hook_pods, deployer):
        for variable in mappings(container.get("env")):
            found += _named(mapping(variable.get("valueFrom")), "configMapKeyRef", "secretKeyRef")
        for source in mappings(container.get("envFrom")):
            found += _named(source, "configMapRef", "secretRef")
    for volume in mappings(spec.get("volumes")):
        for source in (volume, *mappings(mapping(volume.get("projected")).get("sources"))):
            found += _named(source, "configMap", "secret")
        found.append(Use(CLAIM, text(mapping(volume.get("persistentVolumeClaim")).get("claimName"))))
        for driver in map(mapping, volume.values()):
            for key in ("secretRef", "nodePublishSecretRef"):
                found.append(Use("Secret", text(mapping(driver.get(key)).get("name"))))
        found.append(Use("Secret", text(mapping(volume.get("azureFile")).get("secretName"))))
    return [use for use in dict.fromkeys(found) if use.name]


def _named(holder: Json, config_map_key: str, secret_key: str) -> Iterator[Use]:
    for kind, key in (("ConfigMap", config_map_key), ("Secret", secret_key)):
        source = mapping(holder.get(key))
        name = text(source.get("name")) or text(source.get("secretName"))
        yield Use(kind, name, source.get("optional") is True)


def tag_of(source: Json, namespace: str) -> TagRef:
    """The tag that a reference to an ImageStreamTag names."""
    stream, _, tag = text(source.get("name")).partition("@")[0].partition(":")
    return TagRef(text(source.get("namespace")) or namespace, stream, tag or "latest")


def followed_tags(obj: Json) -> list[TagRef]:
    """Those of a DeploymentConfig's triggers, or of another workload's annotation."""
    if not kinds.is_config(obj):
        return list(dict.fromkeys(_annotated(obj).values()))
    triggers = mappings(mapping(obj.get("spec")).get("triggers"))
    sources = (mapping(mapping(trigger.get("imageChangeParams")).get("from")) for trigger in triggers)
    return list(dict.fromkeys(tag_of(source, namespace_of(obj)) for source in sources if source))


def own_images(obj: Json) -> list[str]:
    """The images that a workload names and that no trigger replaces."""
    is_config = kinds.is_config(obj)
    triggered = defaults.triggered_containers(mapping(obj.get("spec"))) if is_config else _annotated(obj)
    holders = [c for c in podspec.containers_of(pod_of(obj)) if text(c.get("name")) not in triggered]
    holders.append(mapping(strategy_of(obj).get("customParams")))
    return list(dict.fromkeys(image for holder in holders if (image := text(holder.get("image")).strip())))


def _annotated(obj: Json) -> dict[str, TagRef]:
    written = text(mapping(mapping(obj.get("metadata")).get("annotations")).get(annotation.ANNOTATION))
    path, template = kinds.pod_template(obj)
    if not (written and mappings(pod_spec(obj).get("containers"))):
        return {}
    # The parser wants a valid namespace, and a file may name none.
    home, stand_in = namespace_of(obj), "its-own-namespace"
    checked = {"spec": {key: mappings(pod_spec(obj).get(key)) for key in podspec.CONTAINER_LISTS}}
    return {
        container: TagRef(home if tag.namespace == stand_in else tag.namespace, tag.stream, tag.tag)
        for container, tag in annotation.parse(written, stand_in, {**template, **checked}, path).tags.items()
    }


def serves(obj: Json, workload: Json) -> bool:
    """Whether a Service, autoscaler, disruption budget or NetworkPolicy is for that workload."""
    kind, spec = obj.get("kind"), mapping(obj.get("spec"))
    if kind == "HorizontalPodAutoscaler":
        target = mapping(spec.get("scaleTargetRef"))
        return (target.get("kind"), target.get("name")) == (workload.get("kind"), name_of(workload))
    if kind == "Service":
        return bool(spec.get("selector")) and _selects({"matchLabels": spec["selector"]}, workload)
    if kind == "PodDisruptionBudget":
        return "selector" in spec and _selects(mapping(spec["selector"]), workload)
    return kind == "NetworkPolicy" and _selects(mapping(spec.get("podSelector")), workload)


def _selects(selector: Json, workload: Json) -> bool:
    labels = mapping(mapping(pod_of(workload).get("metadata")).get("labels"))
    wanted = mapping(selector.get("matchLabels"))
    if kinds.is_config(workload):
        # The controller adds these two. A Service may be pinned to any one revision.
        labels = {**labels, names.CONFIG_LABEL: name_of(workload)}
        config, _, version = text(wanted.get(names.REVISION_LABEL)).rpartition("-")
        if config == name_of(workload) and version.isdigit():
            labels[names.REVISION_LABEL] = wanted[names.REVISION_LABEL]
    return selects(selector, labels)
