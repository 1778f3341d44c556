"""What an object becomes when a manifest is applied to it.

This is kubectl's three-way merge, with its annotation, so that `oc apply` and `rollkeeper apply` can
take turns. It differs where a manifest would undo a controller: injected images and autoscaled sizes.
"""

import base64
import json
from typing import Any

from apis import defaults, names, route, routerules, strategic_merge
from apis.loose import Json, items, mapping, text, without_nulls
from rollkeeper.manifests import kinds, routeform
from rollkeeper.manifests.exported import EXPORTED, LAST_APPLIED
from triggers import annotation, injection

# All of an object's annotations share 256 KiB.
_MAX_RECORD_BYTES = 200 * 1024
_MERGE_KEYS = {
    **dict.fromkeys(("containers", "initContainers", "env", "volumes", "tags"), ("name",)),
    **dict.fromkeys(("imagePullSecrets", "secrets"), ("name",)),
    "volumeMounts": ("mountPath",),
    "ports": ("containerPort", "port"),
}
# Each of these holds one choice among several, and a merge of two choices is invalid.
_REPLACED_WHOLE = ("env", "volumes", "from")
_ACCOUNT_FIELDS = ("serviceAccount", "serviceAccountName")


def to_send(obj: Json) -> Json:
    """The manifest as it is sent, with the record that the next apply compares against."""
    body: Json = without_nulls({key: value for key, value in obj.items() if key != "status"})
    annotations = body["metadata"].setdefault("annotations", {})
    annotations.pop(EXPORTED, None)
    record = body
    if (body["apiVersion"], body["kind"]) == ("v1", "Secret"):
        for key, value in body.pop("stringData", {}).items():
            body.setdefault("data", {})[key] = base64.b64encode(value.encode()).decode()
        # The record only has to say which keys were there.
        record = {**body, "data": dict.fromkeys(body.get("data", {}), "")}
    elif kinds.is_route(body) and (tls := routeform.tls_of(body)):
        # `oc describe` and others print annotations.
        recorded = dict.fromkeys(tls, "") | routeform.without_keys(tls)
        record = {**body, "spec": {**body["spec"], "tls": recorded}}
    elif names.REJECTED_IMAGES in annotations:
        # An export carries a rollback's hold, which a later manifest without it must not release.
        recorded = {key: value for key, value in annotations.items() if key != names.REJECTED_IMAGES}
        record = {**body, "metadata": {**body["metadata"], "annotations": recorded}}
    encoded = json.dumps(record, separators=(",", ":"), sort_keys=True)
    is_history = kinds.config_of_revision(body) or kinds.config_of_copy(body)
    if len(encoded) <= _MAX_RECORD_BYTES and not is_history:
        annotations[LAST_APPLIED] = encoded
    return body


def merged(manifest: Json, live: Json, *, is_autoscaled: bool = False) -> Json:
    """`manifest` is the result of `to_send`. Neither argument is changed."""
    last, base = last_applied(live), without_nulls(live)
    base["metadata"].get("annotations", {}).pop(LAST_APPLIED, None)
    _clear_stale_defaults(base, last, manifest)
    result: Json = without_nulls(_merge(last, manifest, base, ""))
    result["apiVersion"] = live["apiVersion"]
    spec, live_spec = mapping(result.get("spec")), mapping(live.get("spec"))
    # An autoscaler never scales to or from 0, so either of those is the user's decision.
    stated = mapping(manifest.get("spec")).get("replicas")
    if "replicas" in live_spec and (stated is None or (is_autoscaled and stated and live_spec["replicas"])):
        spec["replicas"] = live_spec["replicas"]
    _keep_injected_images(result, live)
    if kinds.is_route(result):
        _keep_host_and_key(result, manifest, live)
    if "spec" in live and _means_the_same(result, live):
        result["spec"] = live_spec
    return result


def difference(live: Json, wanted: Json) -> Json:
    """The JSON merge patch from one to the other."""
    return strategic_merge.merge_diff(live, wanted)


def item_key(field: str, item: Any) -> tuple[str, str] | None:
    """What identifies an item of the list named `field`; None if only its position does."""
    for key in _MERGE_KEYS.get(field, ()):
        if key in mapping(item):
            return str(item[key]), str(item.get("protocol") or "TCP")
    return None


def last_applied(live: Json) -> Json:
    try:
        record = mapping(json.loads(text(mapping(live["metadata"].get("annotations")).get(LAST_APPLIED))))
    except (ValueError, RecursionError):
        return {}
    # `oc apply` records whatever an exported manifest held, the server's own fields included.
    metadata = mapping(record.get("metadata"))
    record.pop("status", None)
    return {**record, "metadata": {key: metadata.get(key) for key in ("labels", "annotations")}}


def _merge(last: Any, wanted: Any, live: Any, field: str) -> Any:
    if isinstance(wanted, list) and isinstance(live, list):
        return _merge_list(items(last), wanted, live, field)
    if not (isinstance(wanted, dict) and isinstance(live, dict)) or field in _REPLACED_WHOLE:
        return wanted
    last = mapping(last)
    result = dict(live)
    for key in last.keys() - wanted.keys():
        if key in ("labels", "annotations", "data", "tags") and isinstance(live.get(key), dict | list):
            # Others add entries to these, and only ours go.
            result[key] = _merge(last[key], type(live[key])(), live[key], key) or None
        else:
            result.pop(key, None)
    for key, value in wanted.items():
        result[key] = _merge(last.get(key), value, live.get(key), key)
    return result


def _merge_list(last: list[Any], wanted: list[Any], live: list[Any], field: str) -> list[Any]:
    wanted_keys = [item_key(field, item) for item in wanted]
    live_by_key = {item_key(field, item): item for item in live}
    if None in wanted_keys or None in live_by_key:
        return wanted
    last_by_key = {item_key(field, item): item for item in last}
    ours = {*wanted_keys, *last_by_key}
    return [
        *(
            _merge(last_by_key.get(key), item, live_by_key.get(key), field)
            for key, item in zip(wanted_keys, wanted, strict=True)
        ),
        *(item for item in live if item_key(field, item) not in ours),
    ]


def _clear_stale_defaults(base: Json, last: Json, manifest: Json) -> None:
    """Drop stored values that the server derived from something that the manifest now changes."""
    pod, last_pod, wanted_pod = (
        mapping(kinds.pod_template(obj)[1].get("spec")) for obj in (base, last, manifest)
    )
    if any(last_pod.get(key) != wanted_pod.get(key) for key in _ACCOUNT_FIELDS):
        for key in _ACCOUNT_FIELDS:
            pod.pop(key, None)
    if manifest["apiVersion"] == "apps/v1":
        for key in ("strategy", "updateStrategy"):
            if (
                mapping(mapping(manifest.get("spec")).get(key)).get("type", "RollingUpdate")
                != "RollingUpdate"
            ):
                mapping(mapping(base.get("spec")).get(key)).pop("rollingUpdate", None)


def _keep_injected_images(result: Json, live: Json) -> None:
    if kinds.is_config(result):
        triggered = defaults.triggered_containers(result["spec"])
        automatic = defaults.automatic_containers(result["spec"])
    else:
        triggered = automatic = frozenset(annotated_containers(result))
    template, live_template = kinds.pod_template(result)[1], kinds.pod_template(live)[1]
    injection.keep_images(template, live_template, live.get("status"), triggered, automatic=automatic)


def _keep_host_and_key(result: Json, manifest: Json, live: Json) -> None:
    """A Route that states no host keeps its own, and an export without keys must not take one away."""
    spec, host = result["spec"], manifest["spec"].get("host")
    if not host:
        spec.pop("host", None)
        routerules.fill_host(result, "", "", live)
    elif host != live["spec"].get("host"):
        result["metadata"].get("annotations", {}).pop(route.HOST_GENERATED, None)
    stated, stored = routeform.tls_of(manifest), routeform.tls_of(live)
    certificate = routeform.without_keys(stored).get("certificate")
    if certificate and stated.get("certificate") == certificate and "key" not in stated:
        spec["tls"] |= {field: stored[field] for field in ("certificate", "key") if field in stored}


def annotated_containers(workload: Json) -> set[str]:
    """The containers that an `image.openshift.io/triggers` annotation keeps up to date."""
    written = text(mapping(workload["metadata"].get("annotations")).get(annotation.ANNOTATION))
    path, template = kinds.pod_template(workload)
    return set(
        annotation.parse(written, workload["metadata"].get("namespace", "default"), template, path).tags
    )


def _means_the_same(result: Json, live: Json) -> bool:
    """The gateway stores defaults that a manifest leaves out. Writing them away would change nothing."""
    if kinds.is_config(live):
        return bool(defaults.default_config(result)["spec"] == defaults.default_config(live)["spec"])
    if kinds.is_stream(live):
        return bool(defaults.default_stream(result)["spec"] == defaults.default_stream(live)["spec"])
    return False
