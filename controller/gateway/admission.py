"""Turns the object that a user wants into the object to store, and finds what is wrong with it.

A user edits what `views.show` gave, so the result echoes defaults that were never stored. They are taken
out again, unless the edit would change them: adding a pod label must not change a defaulted selector.
"""

import re
from collections.abc import Set
from typing import Any

import msgspec

from apis import defaults, names, podspec, shapes, snapshot, streamlimits, validation
from apis.loose import Json, items, mapping, mappings, text, without_nulls
from apis.shapes import FieldError
from controller.gateway import views
from controller.kube.resources import CONFIGS, STREAMS, Resource
from triggers import injection
from triggers.tagrules import edits

# What OpenShift's own types have, and so all that a typed client can send back.
_OPENSHIFT_STATUS = {
    CONFIGS: (
        *("latestVersion", "observedGeneration", "details", "conditions", "replicas", "updatedReplicas"),
        *("readyReplicas", "availableReplicas", "unavailableReplicas"),
    ),
    STREAMS: ("dockerImageRepository", "publicDockerImageRepository", "tags"),
}
_IDLED_AT = "idling.alpha.openshift.io/idled-at"
_NO_IDLING = (
    "`oc idle` is refused, since no traffic would ever wake the pods here; "
    "use `oc scale --replicas=0`, or an autoscaler that scales from zero"
)


def to_store(resource: Resource, wanted: Json, stored: Json | None) -> Json:
    result = as_direct(resource, wanted, stored)
    if shapes.type_errors(result, resource.kind):
        return result
    if resource == CONFIGS:
        drop_last_triggered(result)
    elif tags := mappings(mapping(result.get("spec")).get("tags")):
        # The CRD would refuse a repeated name, where OpenShift takes the last.
        result["spec"]["tags"] = list({tag.get("name"): tag for tag in tags}.values())
    if stored is None:
        result.pop("status", None)
        return result
    shown = views.show(stored)
    if resource == CONFIGS:
        drop_last_triggered(shown)
        result["spec"] = _config_spec(result, shown["spec"], stored)
    else:
        result["spec"] = _without_echoes(result.get("spec", {}), shown["spec"], stored.get("spec", {}))
    if not result["spec"] and "spec" not in stored:
        del result["spec"]
    result.pop("status", None)
    return result | ({"status": stored["status"]} if "status" in stored else {})


def status_to_store(resource: Resource, wanted: Json, stored: Json) -> Json:
    """A write to `/status`. Typed clients drop the fields that OpenShift lacks, which are kept."""
    result = as_direct(resource, wanted, stored)
    ours = {k: value for k, value in stored.get("status", {}).items() if k not in _OPENSHIFT_STATUS[resource]}
    return {**result, "spec": stored.get("spec", {}), "status": ours | mapping(result.get("status"))}


def as_direct(resource: Resource, wanted: Json, stored: Json | None) -> Json:
    """A copy in the version that the gateway writes, with no nulls."""
    given = mapping(wanted.get("metadata"))
    if stored and "managedFields" in given and _echoes_owners(given["managedFields"], stored):
        wanted = {**wanted, "metadata": {k: value for k, value in given.items() if k != "managedFields"}}
    result = {**without_nulls(wanted), "apiVersion": resource.api_version, "kind": resource.kind}
    metadata = mapping(result.get("metadata"))
    for entry in mappings(metadata.get("managedFields")):
        if entry.get("apiVersion") == resource.public.api_version:
            entry["apiVersion"] = resource.api_version
    return result


def _echoes_owners(given: object, stored: Json) -> bool:
    """They are half of a DC, and nearly always the same as they were shown, so a copy comes last."""
    shown = views.managed_fields(stored["metadata"])
    return bool(given == shown or without_nulls(given) == shown)


def drop_last_triggered(config: Json) -> None:
    for params in views.image_triggers(config.get("spec")):
        params.pop("lastTriggeredImage", None)


def new_errors(resource: Resource, result: Json, stored: Json | None) -> list[FieldError]:
    """Faults that came in through `direct` do not count, or nobody could remove a finalizer."""

    def errors(obj: Json) -> list[FieldError]:
        if resource == CONFIGS:
            return validation.validate_config(defaults.default_config(obj))
        return validation.validate_stream(obj)

    found = errors(result)
    if resource == CONFIGS and stored and _is_idled(result) and not _is_idled(stored):
        return [FieldError(f"metadata.annotations[{_IDLED_AT}]", _NO_IDLING)]
    if resource == CONFIGS and not found and (too_large := snapshot.size_errors(result)):
        was_so = stored and _template(result) == _template(stored) and snapshot.size_errors(stored)
        return [] if was_so else too_large
    known = set(errors(stored)) if found and stored else set()
    new = [error for error in found if error not in known]
    if resource == STREAMS and not new:
        new = edits.errors(result, stored)
    if resource == STREAMS and stored and not new:
        return streamlimits.growth_errors(mapping(result.get("spec")), mapping(stored.get("spec")))
    return new


def _is_idled(config: Json) -> bool:
    return _IDLED_AT in mapping(mapping(config.get("metadata")).get("annotations"))


def _template(config: Json) -> object:
    return mapping(config.get("spec")).get("template")


def next_request(stored: Json) -> Json:
    """What a `rolloutRequest` must say to count."""
    version = mapping(stored.get("status")).get("latestVersion", 0) + 1
    return {"uid": mapping(stored.get("metadata")).get("uid"), "version": version}


def _config_spec(result: Json, shown: Json, stored: Json) -> Json:
    wanted, old = result.get("spec", {}), without_nulls(stored.get("spec", {}))
    if "replicas" in old:
        # A manifest drops the field when it gains an autoscaler. That is no wish for 0.
        wanted.setdefault("replicas", old["replicas"])
    namespace = stored["metadata"]["namespace"]
    request = next_request(stored)
    asks = mapping(result.get("status")).get("latestVersion") == request["version"]
    requested = (
        asks or request.items() <= mapping(wanted.get("rolloutRequest", old.get("rolloutRequest"))).items()
    )
    applied = _applied_again(result) & defaults.automatic_containers(wanted)
    _keep_injected_images(wanted, old, stored.get("status"), applied, requested=requested)
    lean = mapping(_without_echoes(wanted, shown, old))
    _release_defaults(wanted, lean)
    meaning = views.default_spec(wanted, namespace)
    spec = lean
    if lean != wanted and (defaulted := views.default_spec(lean, namespace)) != meaning:
        _restore(lean, wanted, defaulted, meaning)
        spec = lean if views.default_spec(lean, namespace) == meaning else mapping(wanted)

    # Typed clients drop the request. A spent one stays too, so that the generation does not move.
    if "rolloutRequest" in old:
        spec.setdefault("rolloutRequest", old["rolloutRequest"])
    named = text(mapping(mapping(result.get("metadata")).get("annotations")).pop(names.ROLLBACK_TO, ""))
    if asks:
        spec["rolloutRequest"] = request
        if re.fullmatch("[0-9]{1,9}", named):
            request["rollback"] = {"to": int(named), "version": request["version"]}
    return spec


def _keep_injected_images(
    wanted: Json, old: Json, status: object, applied: Set[str], *, requested: bool
) -> None:
    """The controller would put them back anyway; this way `diff` is quiet and nothing is written.

    What takes the RCs or the tags to judge is left to it: whether a digest that was set by hand is running,
    and whether a rollback's hold keeps an automatic trigger from acting as one. An image that is `applied`
    from a manifest is not set by hand, so under an automatic trigger it is a placeholder even then.
    """
    triggered = defaults.triggered_containers(wanted) & defaults.triggered_containers(old)
    template, live_template = wanted.get("template", {}), old.get("template", {})
    injection.keep_images(
        template, live_template, status, triggered, automatic=applied, requested=requested, any_digest=False
    )


def _applied_again(config: Json) -> set[str]:
    """The containers whose image is that of the manifest which client-side apply has recorded."""
    recorded = text(mapping(mapping(config.get("metadata")).get("annotations")).get(names.LAST_APPLIED))
    try:
        manifest = msgspec.json.decode(recorded, type=dict)
    except (msgspec.DecodeError, RecursionError):
        return set()
    return {name for name, _ in _images(manifest).items() & _images(config).items()}


def ignored_images(wanted: Json, result: Json) -> list[str]:
    """Warnings for the names that were taken for placeholders, though no trigger is about to replace them."""
    kept, automatic = _images(result), defaults.automatic_containers(mapping(result.get("spec")))
    return [
        f"container {name} keeps the image from its trigger, since a name without a digest is a placeholder; "
        "to run another, give its digest or remove the trigger"
        for name, image in _images(wanted).items()
        if image.strip() and image != kept.get(name, image) and name not in automatic
    ]


def _images(config: Json) -> dict[str, str]:
    containers = podspec.containers_of(mapping(_template(config)))
    return {text(container.get("name")): text(container.get("image")) for container in containers}


def _release_defaults(wanted: Json, lean: Json) -> None:
    """Forget the echoed defaults that should follow an edit rather than outlive it."""

    def release(full: Json, bare: Json, *keys: str) -> None:
        for key in set(keys) - bare.keys():
            full.pop(key, None)

    release(wanted.get("strategy", {}), lean.get("strategy", {}), "rollingParams", "recreateParams")
    template, bare_template = wanted.get("template", {}), lean.get("template", {})
    release(template.get("spec", {}), bare_template.get("spec", {}), "serviceAccount", "serviceAccountName")
    triggered = defaults.triggered_containers(wanted)
    for full, bare in zip(
        podspec.containers_of(template), podspec.containers_of(bare_template), strict=False
    ):
        # It was derived from an image that has now become a placeholder.
        if full.get("name") in triggered:
            release(full, bare, "imagePullPolicy")


def _without_echoes(wanted: Any, shown: Any, stored: Any) -> Any:
    """A copy of `wanted` without the values that were shown but not stored."""
    if isinstance(wanted, dict):
        shown, stored = mapping(shown), mapping(stored)
        return {
            key: _without_echoes(value, shown.get(key), stored.get(key))
            for key, value in wanted.items()
            if key in stored or shown.get(key) != value
        }
    if not isinstance(wanted, list):
        return wanted
    if wanted == shown and len(wanted) == len(items(stored)):
        return without_nulls(stored)
    shown_by_key, stored_by_key = dict(_keyed(items(shown))), dict(_keyed(items(stored)))
    return [
        _without_echoes(item, shown_by_key.get(key), stored_by_key.get(key)) for key, item in _keyed(wanted)
    ]


def _keyed(values: list[Any]) -> list[tuple[str | int, Any]]:
    return [(text(mapping(item).get("name")) or index, item) for index, item in enumerate(values)]


def _restore(lean: Any, wanted: Any, defaulted: Any, meaning: Any) -> None:
    """Put back into `lean` the values of `wanted` that defaulting would not bring back."""
    if defaulted == meaning:
        return
    if isinstance(lean, list):
        for parts in zip(lean, wanted, items(defaulted), items(meaning), strict=False):
            _restore(*parts)
    elif isinstance(lean, dict):
        for key, value in wanted.items():
            got, meant = mapping(defaulted).get(key), mapping(meaning).get(key)
            if key in lean:
                _restore(lean[key], value, got, meant)
            elif got != meant:
                lean[key] = value
