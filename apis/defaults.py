"""OpenShift's defaults for DeploymentConfigs and ImageStreams.

Each function returns a copy with no nulls. A value of the wrong type is left for validation to name.
"""

from collections.abc import Iterator

from apis import podspec
from apis.loose import Json, fill, items, mapping, mappings, text, without_nulls

DEFAULT_TIMEOUT_SECONDS = 600
DEFAULT_ACTIVE_DEADLINE_SECONDS = 21600
DEFAULT_REVISION_HISTORY_LIMIT = 10


def default_config(obj: Json, *, creating: bool = False) -> Json:
    """Default a whole DeploymentConfig. As upstream, only a new one gets a history limit."""
    config = mapping(without_nulls(obj))
    spec = mapping(config.setdefault("spec", {}))
    spec.setdefault("replicas", 0)
    spec.setdefault("test", False)
    if creating:
        spec.setdefault("revisionHistoryLimit", DEFAULT_REVISION_HISTORY_LIMIT)

    spec.setdefault("triggers", [{"type": "ConfigChange"}])
    namespace = text(mapping(config.get("metadata")).get("namespace"))
    for trigger in mappings(spec["triggers"]):
        _fill_image_source(mapping(mapping(trigger.get("imageChangeParams")).get("from")), namespace)

    template = mapping(spec.get("template"))
    podspec.fill_template(template, triggered_containers(spec))
    labels = mapping(mapping(template["metadata"]).get("labels"))
    if labels and spec.get("selector", {}) == {}:
        spec["selector"] = dict(labels)

    strategy = mapping(spec.setdefault("strategy", {}))
    _fill_strategy(strategy)
    containers = mappings(mapping(template["spec"]).get("containers"))
    _fill_hooks(strategy, text(containers[0].get("name")) if len(containers) == 1 else "")
    return config


def default_stream(obj: Json) -> Json:
    """Default an ImageStream. Its tags come back sorted by name, and the last duplicate wins."""
    stream = mapping(without_nulls(obj))
    spec = mapping(stream.setdefault("spec", {}))
    mapping(spec.setdefault("lookupPolicy", {})).setdefault("local", False)
    tags = mappings(spec.get("tags"))
    for tag in tags:
        fill(mapping(tag.setdefault("importPolicy", {})), {"importMode": "Legacy"})
        fill(mapping(tag.setdefault("referencePolicy", {})), {"type": "Source"})
    if tags and len(tags) == len(spec["tags"]) and all(text(tag.get("name")) for tag in tags):
        by_name = {tag["name"]: tag for tag in tags}
        spec["tags"] = [by_name[name] for name in sorted(by_name)]
    return stream


def triggered_containers(spec: Json) -> frozenset[str]:
    """The container names that a DeploymentConfig's ImageChange triggers list."""
    return frozenset(
        name
        for trigger in mappings(spec.get("triggers"))
        if trigger.get("type") == "ImageChange"
        for name in items(mapping(trigger.get("imageChangeParams")).get("containerNames"))
        if isinstance(name, str)
    )


def automatic_containers(spec: Json) -> frozenset[str]:
    """Those of them that an automatic trigger lists."""
    triggers = mappings(spec.get("triggers"))
    automatic = [
        trigger for trigger in triggers if mapping(trigger.get("imageChangeParams")).get("automatic")
    ]
    return triggered_containers({"triggers": automatic})


def _fill_image_source(source: Json, namespace: str) -> None:
    if source.get("kind") in ("ImageStream", "ImageRepository"):
        source["kind"] = "ImageStreamTag"
        name = text(source.get("name"))
        if name and ":" not in name:
            source["name"] = f"{name}:latest"
    fill(source, {"kind": "ImageStreamTag"})
    if namespace:
        fill(source, {"namespace": namespace})


def _fill_strategy(strategy: Json) -> None:
    fill(strategy, {"type": "Rolling"})
    strategy.setdefault("activeDeadlineSeconds", DEFAULT_ACTIVE_DEADLINE_SECONDS)
    strategy.setdefault("resources", {})
    if strategy["type"] == "Rolling":
        strategy.setdefault("rollingParams", {})
    elif strategy["type"] == "Recreate":
        strategy.setdefault("recreateParams", {})
    mapping(strategy.get("recreateParams")).setdefault("timeoutSeconds", DEFAULT_TIMEOUT_SECONDS)
    podspec.fill_env(mapping(strategy.get("customParams")).get("environment"))

    rolling = mapping(strategy.get("rollingParams"))
    rolling.setdefault("timeoutSeconds", DEFAULT_TIMEOUT_SECONDS)
    rolling.setdefault("intervalSeconds", 1)
    rolling.setdefault("updatePeriodSeconds", 1)
    # With one limit given the other is 0, unless both would then be 0 and nothing could move.
    given = rolling.get("maxSurge", rolling.get("maxUnavailable", 0))
    other = "25%" if given in (0, "0%") else 0
    rolling.setdefault("maxSurge", other)
    rolling.setdefault("maxUnavailable", other)


def _fill_hooks(strategy: Json, sole_container: str) -> None:
    for hook in _hooks(strategy):
        pod = mapping(hook.get("execNewPod"))
        podspec.fill_env(pod.get("env"))
        if sole_container:
            for action in (pod, *mappings(hook.get("tagImages"))):
                fill(action, {"containerName": sole_container})


def _hooks(strategy: Json) -> Iterator[Json]:
    for block in ("rollingParams", "recreateParams"):
        params = mapping(strategy.get(block))
        yield from (mapping(params[point]) for point in ("pre", "mid", "post") if point in params)
