"""Compares pod templates by meaning, ignoring what a typed client or server changes in a round trip."""

import math
from collections.abc import Callable
from typing import Any

from apis import podspec, quantity
from apis.loose import Json, mapping

# Go omits these when they are false or 0. Every other false or 0 counts, as `runAsUser: 0` must.
_ZERO_IS_ABSENT = frozenset(
    {
        *("hostNetwork", "hostPID", "hostIPC", "stdin", "stdinOnce", "tty", "readOnly"),
        *("initialDelaySeconds", "hostPort", "partition", "generation"),
        *("chapAuthDiscovery", "chapAuthSession", "sslEnabled"),
    }
)
# Keys here are the user's own, and an empty value counts.
_STRING_MAPS = frozenset(
    {"labels", "annotations", "nodeSelector", "matchLabels", "volumeAttributes", "options", "userAnnotations"}
)
_RESOURCE_LISTS = frozenset({"limits", "requests", "overhead"})
# Maps and non-pointer structs. Every other {} counts: `emptyDir: {}`, or a selector that matches all.
_EMPTY_IS_ABSENT = _STRING_MAPS | _RESOURCE_LISTS | {"metadata", "resources", "preference", "podAffinityTerm"}


def canonical(template: Json, image_identity: Callable[[str], str]) -> Any:
    """A form that is equal for two defaulted templates exactly when they mean the same.

    The result is only for `==`: it is not a template, and not JSON.
    """
    form = _object(mapping(template))
    spec = mapping(form.get("spec"))
    if "serviceAccount" in spec:
        spec.setdefault("serviceAccountName", spec.pop("serviceAccount"))
    for container in podspec.containers_of(form):
        image = container.get("image", "")
        if isinstance(image, str):
            container["image"] = image_identity(image)
    return form


def _object(source: Json) -> Json:
    form: Json = {}
    for key, value in source.items():
        if isinstance(value, dict):
            if key in _STRING_MAPS:
                value = {name: item for name, item in value.items() if item is not None}
            elif key in _RESOURCE_LISTS:
                value = {name: _thousandths(item) for name, item in value.items() if item is not None}
            else:
                value = _object(value)
            counts = bool(value) or key not in _EMPTY_IS_ABSENT
        elif isinstance(value, list):
            value = [_object(item) if isinstance(item, dict) else item for item in value]
            counts = bool(value)
        elif key in ("divisor", "sizeLimit") and (amount := quantity.parse(value)) is not None:
            # Go writes an unset divisor as "0".
            value, counts = amount, bool(amount) or key == "sizeLimit"
        elif isinstance(value, str):
            # An empty class name asks for no class, while an absent one asks for the default.
            counts = bool(value) or key == "storageClassName"
        else:
            counts = value is not None and (bool(value) or key not in _ZERO_IS_ABSENT)
        if counts:
            form[key] = value
    return form


def _thousandths(value: Any) -> Any:
    """The API server rounds resource amounts up to a thousandth."""
    amount = quantity.parse(value)
    return value if amount is None else math.ceil(amount * 1000)
