"""Keeps a server-side apply from claiming the fields that the controller fills in.

Otherwise a manifest's placeholder would conflict with the injected image, at every Helm upgrade.
"""

import re

import msgspec

from apis import defaults, names, podspec
from apis.loose import Json, mapping, mappings, text, without_nulls
from controller.gateway import admission
from controller.kube.resources import CONFIGS, Resource
from triggers import injection

_OWNER = re.compile(r'conflicts? with "([^"]*)"')


def claim(resource: Resource, manifest: Json, stored: Json | None, manager: str) -> Json:
    """What `manager` applies in place of `manifest`. A chart's empty `env:` is null, which a CRD refuses."""
    result = {**without_nulls(manifest), "apiVersion": resource.api_version}
    spec = mapping(result.get("spec"))
    if resource == CONFIGS:
        admission.drop_last_triggered(result)
        _leave_images(spec, stored or {}, manager)
    else:
        for tag in mappings(spec.get("tags")):
            tag.pop("generation", None)
    return result


def gives_way(resource: Resource, status: Json, manager: str) -> bool:
    """Whether every owner that a refusal names would hand its field over.

    The controller does: an image that is no placeholder is the user's wish, as when a trigger is removed.
    So does client-side apply to kubectl, which the API server would see to if it were not for `direct`.
    """
    willing = {names.FIELD_MANAGER} if resource == CONFIGS else set()
    willing |= {"kubectl-client-side-apply"} if manager == "kubectl" else set()
    causes = mappings(mapping(status.get("details")).get("causes"))
    owners = [_OWNER.match(text(cause.get("message"))) for cause in causes]
    return (
        status.get("code") == 409 and bool(owners) and all(owner and owner[1] in willing for owner in owners)
    )


def _leave_images(spec: Json, stored: Json, manager: str) -> None:
    old, metadata = mapping(stored.get("spec")), mapping(stored.get("metadata"))
    applied = _applied_by(metadata, manager)
    # A manager that stops stating its triggers removes them.
    with_triggers = spec if "triggers" in spec or "f:triggers" in applied else old
    triggered, template = defaults.triggered_containers(with_triggers), mapping(spec.get("template"))
    stated = [text(container.get("image")) for container in podspec.containers_of(template)]
    injection.keep_images(
        template,
        mapping(old.get("template")),
        stored.get("status"),
        triggered & defaults.triggered_containers(old),
        automatic=defaults.automatic_containers(with_triggers),
        requested=admission.next_request(stored).items() <= mapping(spec.get("rolloutRequest")).items(),
        any_digest=False,
    )
    owned = _images_in(applied)
    for container, image in zip(podspec.containers_of(template), stated, strict=True):
        name, is_kept = text(container.get("name")), text(container.get("image")) != image
        # To leave out a field that it owns would delete it, so then the manager repeats the running image.
        is_left_out = name not in owned if is_kept else name in triggered and not image.strip()
        if is_left_out:
            container.pop("image", None)


def _applied_by(metadata: Json, manager: str) -> Json:
    """The fields of the spec that the manager owns."""
    for entry in mappings(metadata.get("managedFields")):
        if (entry.get("manager"), entry.get("operation"), entry.get("subresource")) == (
            manager,
            "Apply",
            None,
        ):
            return mapping(mapping(entry.get("fieldsV1")).get("f:spec"))
    return {}


def _images_in(applied: Json) -> set[str]:
    """The containers whose image is among those fields."""
    pod = mapping(mapping(applied.get("f:template")).get("f:spec"))
    return {
        text(mapping(msgspec.json.decode(key.removeprefix("k:"))).get("name"))
        for field in podspec.CONTAINER_LISTS
        for key, fields in mapping(pod.get(f"f:{field}")).items()
        if key.startswith("k:") and "f:image" in mapping(fields)
    }
