"""A Route as a file should hold it: without blanks, unknown fields, or what one cluster gave it. Pure."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from apis import route, routerules, shapes
from apis.loose import Json, mapping, mappings, text
from rollkeeper.manifests import scalars

_FIELDS: scalars.Shape = {
    "apiVersion": "string",
    "kind": "string",
    "metadata": "ObjectMeta",
    "spec": scalars.ROUTE_SPEC,
}
_PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY-----.*?(?:PRIVATE KEY-----\s*|\Z)", re.DOTALL)


def tidied(obj: Json, unknown: list[str]) -> Json:
    """A copy. The paths of the fields that a Route does not have are added to `unknown`."""
    result = mapping(_known(routerules.normalised(obj), _FIELDS, "", unknown))
    if mapping(result.get("spec")).get("host") == "":
        del result["spec"]["host"]
    return result


def drop_generated_host(obj: Json, warn: Callable[[str], None]) -> None:
    """The mark outlives an edit of the host, so the host must also look like `<name>-<namespace>`."""
    metadata, spec = obj["metadata"], mapping(obj.get("spec"))
    is_marked = mapping(metadata.get("annotations")).pop(route.HOST_GENERATED, None) == "true"
    if not (is_marked and (host := text(spec.get("host")))):
        return
    namespace = text(metadata.get("namespace"))
    start = route.generated_host(text(metadata.get("name")), namespace, "")
    if not host.startswith(start if namespace else start.removesuffix(".")):
        warn(
            "spec.host is marked as generated, but is not made from the Route's name and namespace, so it "
            "is kept; remove it to get a host under the new domain"
        )
        return
    del spec["host"]
    if not namespace:
        warn(f"spec.host {host} is dropped as generated; to keep it, remove {route.HOST_GENERATED}")


def lost_its_claim(obj: Json) -> bool:
    """Whether its status says that another Route has its host. Moved along, it might get there first."""
    entries = mappings(mapping(obj.get("status")).get("ingress"))
    verdicts = [
        c for entry in entries for c in mappings(entry.get("conditions")) if c.get("type") == route.ADMITTED
    ]
    return bool(verdicts) and all(each.get("reason") == route.RouteReason.HOST_CLAIMED for each in verdicts)


def without_keys(tls: Json) -> Json:
    """`spec.tls` with no private key. People also paste one among the certificates."""
    return {
        field: _PRIVATE_KEY.sub("", value) if isinstance(value, str) else value
        for field, value in tls.items()
        if not (field == "key" and value)
    }


def tls_of(obj: Json) -> Json:
    return mapping(mapping(obj.get("spec")).get("tls"))


def _known(value: Any, shape: scalars.Shape, path: str, unknown: list[str]) -> Any:
    if isinstance(shape, str):
        return shapes.without_unknown(value, shape, unknown, path)
    if isinstance(shape, list) and isinstance(value, list):
        return [_known(item, shape[0], f"{path}[{index}]", unknown) for index, item in enumerate(value)]
    if not (isinstance(shape, Mapping) and isinstance(value, dict)):
        return value
    paths = {key: f"{path}.{key}" if path else key for key in value}
    unknown += [paths[key] for key in value if key not in shape]
    return {key: _known(item, shape[key], paths[key], unknown) for key, item in value.items() if key in shape}
