"""OpenShift's validation of DeploymentConfigs and ImageStreams.

Types are checked first, and alone, so that each rule after them can trust what it reads.
"""

import re
from collections.abc import Set

from apis import defaults, imageref, imagestream, podrules, podspec, shapes, streamlimits
from apis.loose import Json, without_nulls
from apis.podrules import Errors, quoted
from apis.shapes import FieldError

__all__ = [
    "NO_REPLICAS",
    "FieldError",
    "is_stream_name",
    "name_warning",
    "validate_config",
    "validate_stream",
]

NO_REPLICAS = "spec.replicas: is not set, so no pod runs; set it, or scale the DeploymentConfig"

_STREAM_NAME = re.compile(r"[a-z0-9]+(?:[._-][a-z0-9]+)*")
_STREAM_NAME_FIX = "use lower-case letters and digits, joined by single '.', '_' or '-'"
_VERSION_DIGITS = 4
_BEST_NAME_LENGTH = podrules.MAX_LABEL_LENGTH - _VERSION_DIGITS - 1
_PERCENTAGE = re.compile(r"[0-9]{1,9}%")
_C_IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


def validate_config(defaulted: Json) -> list[FieldError]:
    """What is wrong with the result of `default_config`."""
    if too_deep := shapes.depth_errors({"spec": defaulted.get("spec")}):
        return too_deep
    return shapes.type_errors(defaulted, "DeploymentConfig") or list(_check_config(defaulted))


def validate_stream(obj: Json) -> list[FieldError]:
    """What is wrong with an ImageStream, defaulted or not."""
    return shapes.type_errors(obj, "ImageStream") or list(_check_stream(without_nulls(obj)))


def name_warning(name: str) -> FieldError | None:
    """For a DC whose name is valid today, but leaves its revision numbers little room."""
    digits = podrules.MAX_LABEL_LENGTH - len(name) - 1
    if not 0 < digits < _VERSION_DIGITS:
        return None
    return FieldError(
        "metadata.name",
        f"has {len(name)} characters, so no revision after {10**digits - 1} can be created: "
        f"NAME-VERSION must fit a 63-character label value; shorten it to {_BEST_NAME_LENGTH} or fewer",
    )


def is_stream_name(name: str) -> bool:
    return len(name) <= 253 and _STREAM_NAME.fullmatch(name) is not None


def _check_config(config: Json) -> Errors:
    spec = config.get("spec", {})
    yield from _check_config_name(config)
    yield from podrules.check_metadata(config.get("metadata", {}), "metadata")
    yield from _at_least(0, spec, "spec", "replicas", "revisionHistoryLimit", "minReadySeconds")
    for index, trigger in enumerate(spec.get("triggers", ())):
        yield from _check_trigger(trigger, f"spec.triggers[{index}]")
    triggered = defaults.triggered_containers(spec)
    if "template" in spec:
        yield from _check_selector(spec)
        yield from podrules.check_template(spec["template"], triggered, "spec.template")
    else:
        yield FieldError("spec.template", "is missing; add the pod template")
    yield from _check_strategy(spec, triggered)
    yield from _check_time_order(spec)


def _check_config_name(config: Json) -> Errors:
    metadata, status = config.get("metadata", {}), config.get("status")
    name = metadata.get("name") or (metadata.get("generateName") and metadata["generateName"] + "xxxxx") or ""
    version = status.get("latestVersion") if isinstance(status, dict) else 0
    # The revision in use, not the next: a running DeploymentConfig must stay scalable.
    suffix = f"-{max(version, 1) if isinstance(version, int) else 1}"
    if not podrules.is_dns_subdomain(name):
        yield FieldError(
            "metadata.name",
            f"{quoted(name)} is not a valid name; use lower-case letters, digits, '-' or '.', "
            "with a letter or digit at each end",
        )
    elif len(name + suffix) > podrules.MAX_LABEL_LENGTH:
        yield FieldError(
            "metadata.name",
            f"has {len(name)} characters, and with {suffix!r} it must fit a 63-character label value; "
            f"shorten it, best to {_BEST_NAME_LENGTH} or fewer",
        )


def _at_least(minimum: int, block: Json, path: str, *keys: str) -> Errors:
    for key in keys:
        if block.get(key, minimum) < minimum:
            yield FieldError(f"{path}.{key}", f"is {block[key]}; use {minimum} or more")


def _check_selector(spec: Json) -> Errors:
    selector = spec.get("selector", {})
    labels = spec["template"].get("metadata", {}).get("labels", {})
    if not selector:
        yield FieldError("spec.selector", "is empty; give spec.template.metadata.labels at least one label")
    for key, value in selector.items():
        if labels.get(key) != value:
            yield FieldError(
                "spec.template.metadata.labels",
                f"do not match the selector's {quoted(f'{key}={value}')}; make the two agree",
            )


def _check_trigger(trigger: Json, path: str) -> Errors:
    if not trigger.get("type"):
        yield FieldError(f"{path}.type", "is missing; use ConfigChange or ImageChange")
    if trigger.get("type") != "ImageChange":
        return
    params, path = trigger.get("imageChangeParams"), f"{path}.imageChangeParams"
    if params is None:
        yield FieldError(path, "is missing; add it, with from and containerNames")
        return
    if not params.get("containerNames"):
        yield FieldError(f"{path}.containerNames", "is empty; list the containers that get the image")
    yield from _check_tag_reference(params.get("from", {}), f"{path}.from")


def _check_tag_reference(reference: Json, path: str, *, default_tag: str = "") -> Errors:
    if reference.get("kind") != "ImageStreamTag":
        yield FieldError(f"{path}.kind", f"is {quoted(reference.get('kind', ''))}; use ImageStreamTag")
        return
    name = reference.get("name", "")
    stream, colon, tag = name.partition(":")
    if not imageref.is_tag(tag if colon else default_tag):
        yield FieldError(f"{path}.name", f"{quoted(name)} is not stream:tag; write it like web:latest")
    elif not is_stream_name(stream):
        yield FieldError(f"{path}.name", f"{quoted(stream)} is not a stream name; {_STREAM_NAME_FIX}")
    yield from _check_namespace(reference, path)


def _check_namespace(reference: Json, path: str) -> Errors:
    namespace = reference.get("namespace", "")
    if namespace and not podrules.is_dns_subdomain(namespace):
        yield FieldError(
            f"{path}.namespace", f"{quoted(namespace)} is not a namespace; {podrules.DNS_LABEL_FIX}"
        )


def _check_strategy(spec: Json, triggered: Set[str]) -> Errors:
    strategy, path = spec.get("strategy", {}), "spec.strategy"
    kind = strategy.get("type", "")
    if kind not in ("Rolling", "Recreate", "Custom"):
        yield FieldError(f"{path}.type", f"is {quoted(kind)}; use Rolling, Recreate or Custom")
    if kind == "Custom" and "customParams" not in strategy:
        yield FieldError(
            f"{path}.customParams", "is missing; a Custom strategy needs an image or a command there"
        )
    yield from _check_env(
        strategy.get("customParams", {}).get("environment", []), f"{path}.customParams.environment"
    )
    yield from podrules.check_metadata(strategy, path)
    yield from podrules.check_resources(strategy.get("resources", {}), f"{path}.resources")

    for key, owner in (("rollingParams", "Rolling"), ("recreateParams", "Recreate")):
        if key not in strategy or kind not in (owner, "Custom"):
            continue
        params = strategy[key]
        yield from _at_least(1, params, f"{path}.{key}", "timeoutSeconds")
        if owner == "Rolling":
            yield from _check_rolling(params, f"{path}.{key}")
        for point in ("pre", "post") if owner == "Rolling" else ("pre", "mid", "post"):
            if point in params:
                yield from _check_hook(params[point], spec, triggered, f"{path}.{key}.{point}")


def _check_rolling(params: Json, path: str) -> Errors:
    yield from _at_least(1, params, path, "intervalSeconds")
    # OpenShift needs 1 or more here, because its deployer sleeps that long between polls.
    yield from _at_least(0, params, path, "updatePeriodSeconds")
    amounts = []
    for key in ("maxSurge", "maxUnavailable"):
        value = params.get(key, 0)
        if isinstance(value, int):
            yield from _at_least(0, params, path, key)
            amounts.append(value)
        elif not _PERCENTAGE.fullmatch(value):
            yield FieldError(
                f"{path}.{key}", f"is {quoted(value)}; use a number without quotes, or a share like 25%"
            )
        else:
            amounts.append(int(value[:-1]))
            if key == "maxUnavailable" and amounts[-1] > 100:
                yield FieldError(f"{path}.{key}", f"is {value}; use 100% or less")
    if amounts == [0, 0]:
        yield FieldError(
            f"{path}.maxUnavailable", "is 0 and so is maxSurge, so no pod could move; raise either"
        )


def _check_time_order(spec: Json) -> Errors:
    strategy = spec.get("strategy", {})
    # OpenShift prefers rollingParams even when it is left over; here only the block in use counts.
    key = "recreateParams" if strategy.get("type") == "Recreate" else "rollingParams"
    params = strategy.get(key) or strategy.get("recreateParams")
    timeout = (params or {}).get("timeoutSeconds", defaults.DEFAULT_TIMEOUT_SECONDS)
    deadline = strategy.get("activeDeadlineSeconds", defaults.DEFAULT_ACTIVE_DEADLINE_SECONDS)
    min_ready = spec.get("minReadySeconds", 0)
    least_deadline = max(timeout, 0) if params else 0
    if deadline <= least_deadline:
        limit = f"timeoutSeconds ({timeout})" if params else "0"
        yield FieldError(
            "spec.strategy.activeDeadlineSeconds", f"is {deadline}; make it greater than {limit}"
        )
    elif timeout > 0 and min_ready >= min(timeout, deadline):
        yield FieldError(
            "spec.minReadySeconds",
            f"is {min_ready}, so no pod is available within the limit of {min(timeout, deadline)} seconds; "
            "lower it, or raise the strategy's timeoutSeconds and activeDeadlineSeconds",
        )


def _check_hook(hook: Json, spec: Json, triggered: Set[str], path: str) -> Errors:
    if not hook.get("failurePolicy"):
        yield FieldError(f"{path}.failurePolicy", "is missing; use Abort, Retry or Ignore")
    if ("execNewPod" in hook) == bool(hook.get("tagImages")):
        yield FieldError(path, "needs exactly one action; give either execNewPod or tagImages")
    elif "execNewPod" in hook:
        yield from _check_hook_pod(hook["execNewPod"], f"{path}.execNewPod")
    else:
        images = {c.get("name"): c.get("image", "") for c in podspec.containers_of(spec.get("template", {}))}
        for index, entry in enumerate(hook["tagImages"]):
            here, name = f"{path}.tagImages[{index}]", entry.get("containerName", "")
            if name not in images:
                yield FieldError(
                    f"{here}.containerName", f"no container is named {quoted(name)}; name one that exists"
                )
            elif name not in triggered:
                yield from _check_image(
                    images[name].strip(), f"{here}.containerName", "fix that container's image"
                )
            yield from _check_tag_reference(entry.get("to", {}), f"{here}.to", default_tag="latest")


def _check_hook_pod(pod: Json, path: str) -> Errors:
    if not pod.get("command"):
        yield FieldError(f"{path}.command", "is empty; give the command to run")
    if not pod.get("containerName"):
        yield FieldError(f"{path}.containerName", "is missing; name the container that the hook copies")
    yield from _check_env(pod.get("env", []), f"{path}.env")
    for index, volume in enumerate(pod.get("volumes", ())):
        if not volume:
            yield FieldError(f"{path}.volumes[{index}]", "is empty; name one of the template's volumes")


def _check_env(variables: list[Json], path: str) -> Errors:
    for index, variable in enumerate(variables):
        if not _C_IDENTIFIER.fullmatch(name := variable.get("name", "")):
            yield FieldError(
                f"{path}[{index}].name",
                f"{quoted(name)} is not a variable name; use letters, '_' and, after them, digits",
            )


def _check_image(image: str, path: str, fix: str) -> Errors:
    try:
        imageref.parse(image)
    except imageref.InvalidReference as error:
        yield FieldError(path, f"{error}; {fix}")


def _check_stream(stream: Json) -> Errors:
    metadata, spec = stream.get("metadata", {}), stream.get("spec", {})
    name = metadata.get("name") or (metadata.get("generateName") and metadata["generateName"] + "xxxxx") or ""
    if not is_stream_name(name):
        yield FieldError("metadata.name", f"{quoted(name)} is not a stream name; {_STREAM_NAME_FIX}")
    elif len(f"{metadata.get('namespace', '')}/{name}") > imageref.MAX_REPOSITORY_LENGTH:
        yield FieldError("metadata.name", "makes namespace/name longer than 255 characters; shorten it")
    yield from podrules.check_metadata(metadata, "metadata")
    if repository := spec.get("dockerImageRepository"):
        errors = list(_check_image(repository, "spec.dockerImageRepository", "write host/path"))
        yield from errors
        if not errors and imageref.parse(repository).repository != repository:
            yield FieldError(
                "spec.dockerImageRepository", "has a tag or a digest; remove it, or use spec.tags"
            )
    yield from streamlimits.size_errors(spec)
    for index, tag in enumerate(spec.get("tags", ())):
        yield from _check_spec_tag(tag, f"spec.tags[{index}]")


def _check_rule_names(annotations: Json, path: str) -> Errors:
    """With a misspelt name there would be no rule, and the bare repository would mean `:latest`."""
    for name in annotations:
        if name.lower().startswith("rollkeeper.") and name not in imagestream.RULE_ANNOTATIONS:
            known = ", ".join(imagestream.RULE_ANNOTATIONS)
            yield FieldError(path, f"{quoted(name)} is no part of a tag rule; use one of {known}")


def _check_spec_tag(tag: Json, path: str) -> Errors:
    if not imageref.is_tag(name := tag.get("name", "")):
        yield FieldError(
            f"{path}.name",
            f"{quoted(name)} is not a tag; use 1 to 128 letters, digits, '_', '.' or '-'",
        )
    policy = tag.get("importPolicy", {})
    if policy.get("importMode", "") not in ("", "Legacy", "PreserveOriginal"):
        yield FieldError(
            f"{path}.importPolicy.importMode", "is not an import mode; use Legacy or PreserveOriginal"
        )
    if tag.get("referencePolicy", {}).get("type", "") not in ("", "Source", "Local"):
        yield FieldError(f"{path}.referencePolicy.type", "is not a reference policy; use Source or Local")
    if "from" not in tag:
        return
    kind, name = tag["from"].get("kind", ""), tag["from"].get("name", "")
    if not name:
        yield FieldError(f"{path}.from.name", "is missing; name the source, or remove from")
    elif kind == "DockerImage":
        yield from _check_image(name, f"{path}.from.name", "write host/path:tag")
        if "annotations" in tag and imagestream.is_bare(name):
            yield from _check_rule_names(tag["annotations"], f"{path}.annotations")
    elif kind not in ("ImageStreamTag", "ImageStreamImage"):
        yield FieldError(
            f"{path}.from.kind", f"is {quoted(kind)}; use DockerImage, ImageStreamTag or ImageStreamImage"
        )
    else:
        yield from _check_namespace(tag["from"], f"{path}.from")
        if policy.get("scheduled"):
            yield FieldError(
                f"{path}.importPolicy.scheduled", "works only for a DockerImage source; remove it"
            )
