"""Kubernetes' rules for names, labels and pod templates, applied to values of the right type.

These are the common mistakes. The API server finds the rest when the ReplicationController is created.
"""

import re
from collections.abc import Iterator, Set

from apis import podspec, quantity
from apis.loose import Json
from apis.shapes import FieldError

Errors = Iterator[FieldError]

MAX_LABEL_LENGTH = 63
_DNS_LABEL = r"[a-z0-9](?:[-a-z0-9]*[a-z0-9])?"
_DNS_LABEL_PATTERN = re.compile(_DNS_LABEL)
_DNS_SUBDOMAIN_PATTERN = re.compile(rf"{_DNS_LABEL}(?:\.{_DNS_LABEL})*")
_LABEL_WORD = re.compile(r"[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?")
_LABEL_FIX = "use up to 63 letters, digits, '-', '_' or '.', with a letter or digit at each end"
DNS_LABEL_FIX = "use up to 63 lower-case letters, digits or '-', with a letter or digit at each end"


def quoted(text: str) -> str:
    """A user's text for a message, cut short so that a condition stays small."""
    return repr(text if len(text) <= 80 else text[:77] + "...")


def is_dns_label(text: str) -> bool:
    return len(text) <= MAX_LABEL_LENGTH and _DNS_LABEL_PATTERN.fullmatch(text) is not None


def is_dns_subdomain(text: str) -> bool:
    return len(text) <= 253 and _DNS_SUBDOMAIN_PATTERN.fullmatch(text) is not None


def check_labels(labels: dict[str, str], path: str) -> Errors:
    for key, value in labels.items():
        yield from _check_key(key, path)
        if value and not _LABEL_WORD.fullmatch(value):
            yield FieldError(f"{path}[{key}]", f"{quoted(value)} is not a label value; {_LABEL_FIX}")


def check_metadata(metadata: Json, path: str) -> Errors:
    yield from check_labels(metadata.get("labels", {}), f"{path}.labels")
    for key in metadata.get("annotations", {}):
        yield from _check_key(key.lower(), f"{path}.annotations")


def check_resources(resources: Json, path: str) -> Errors:
    limits = resources.get("limits", {})
    for block in ("limits", "requests"):
        for name, spelling in resources.get(block, {}).items():
            amount = quantity.parse(spelling) or 0
            if amount < 0:
                yield FieldError(f"{path}.{block}[{name}]", "is negative; use 0 or more")
            elif block == "requests" and name in limits and amount > (quantity.parse(limits[name]) or 0):
                yield FieldError(
                    f"{path}.requests[{name}]",
                    f"{spelling} is above the limit of {limits[name]}; lower the request or raise the limit",
                )


def check_template(template: Json, triggered: Set[str], path: str) -> Errors:
    yield from check_metadata(template.get("metadata", {}), f"{path}.metadata")
    spec, path = template.get("spec", {}), f"{path}.spec"
    if spec.get("restartPolicy", "Always") != "Always":
        yield FieldError(f"{path}.restartPolicy", "must be Always; remove it, or use a Job for one-off work")
    if "activeDeadlineSeconds" in spec:
        yield FieldError(f"{path}.activeDeadlineSeconds", "is not allowed on replicated pods; remove it")
    if not spec.get("containers"):
        yield FieldError(f"{path}.containers", "is empty; add at least one container")
    yield from check_labels(spec.get("nodeSelector", {}), f"{path}.nodeSelector")

    volumes: set[str] = set()
    for index, volume in enumerate(spec.get("volumes", ())):
        yield from _check_unique_name(volume.get("name", ""), volumes, f"{path}.volumes[{index}].name")
    names: set[str] = set()
    for key in podspec.CONTAINER_LISTS:
        for index, container in enumerate(spec.get(key, ())):
            here = f"{path}.{key}[{index}]"
            name = container.get("name", "")
            yield from _check_unique_name(name, names, f"{here}.name")
            if not container.get("image", "").strip() and name not in triggered:
                yield FieldError(
                    f"{here}.image",
                    f"is blank, and no ImageChange trigger names container {quoted(name)}; "
                    "set an image or add the name to a trigger's containerNames",
                )
            yield from _check_container(container, volumes, here)


def _check_container(container: Json, volumes: Set[str], path: str) -> Errors:
    if container.get("imagePullPolicy", "Always") not in ("Always", "IfNotPresent", "Never"):
        yield FieldError(f"{path}.imagePullPolicy", "is not a pull policy; use Always, IfNotPresent or Never")
    yield from check_resources(container.get("resources", {}), f"{path}.resources")
    for index, variable in enumerate(container.get("env", ())):
        if not variable.get("name"):
            yield FieldError(f"{path}.env[{index}].name", "is missing; name the variable")
        elif variable.get("value") and "valueFrom" in variable:
            yield FieldError(f"{path}.env[{index}]", "has both value and valueFrom; keep one")
    for index, port in enumerate(container.get("ports", ())):
        if not 0 < port.get("containerPort", 0) < 65536:
            yield FieldError(f"{path}.ports[{index}].containerPort", "is not a port; use 1 to 65535")
        if port.get("protocol", "TCP") not in ("TCP", "UDP", "SCTP"):
            yield FieldError(f"{path}.ports[{index}].protocol", "is not a protocol; use TCP, UDP or SCTP")
    for index, mount in enumerate(container.get("volumeMounts", ())):
        if mount.get("name", "") not in volumes:
            yield FieldError(
                f"{path}.volumeMounts[{index}].name",
                f"no volume is named {quoted(mount.get('name', ''))}; add it to volumes or remove the mount",
            )


def _check_key(key: str, path: str) -> Errors:
    prefix, slash, name = key.rpartition("/")
    if not _LABEL_WORD.fullmatch(name) or (slash and not is_dns_subdomain(prefix)):
        yield FieldError(path, f"{quoted(key)} is not a key; {_LABEL_FIX}, after an optional 'dns.name/'")


def _check_unique_name(name: str, seen: set[str], path: str) -> Errors:
    if not is_dns_label(name):
        yield FieldError(path, f"{quoted(name)} is not a valid name; {DNS_LABEL_FIX}")
    elif name in seen:
        yield FieldError(path, f"{quoted(name)} is used twice; give each its own name")
    seen.add(name)
