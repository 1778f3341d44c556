"""The objects that are made from Routes: our marks on them, and whether one is up to date."""

import hashlib
from typing import Any

import msgspec
from msgspec.structs import replace

from apis import names
from apis import route as api
from apis.loose import Json, mapping
from apis.meta import Object
from controller.routes.outcomes import RouteOutcome


class Made(Object, frozen=True):
    spec: Json = {}
    data: dict[str, str] = {}
    status: Json = {}


def marked(obj: Json, outcome: RouteOutcome) -> Json:
    """As the controller applies it. The label's value changes with the content, so a dropped field shows."""
    meta = outcome.route.metadata
    owner = {"apiVersion": api.API_VERSION, "kind": api.KIND, "name": meta.name, "uid": meta.uid}
    # A Secret has the same two keys for ever, and no hash of a private key belongs in a label.
    content = {key: value for key, value in obj.items() if (obj["kind"], key) != ("Secret", "data")}
    digest = hashlib.sha256(msgspec.json.encode(content, order="sorted")).hexdigest()[:16]
    metadata = {
        "name": obj["metadata"]["name"],
        "namespace": meta.namespace,
        "labels": {names.MADE_FROM_ROUTE: digest},
        "annotations": obj["metadata"].get("annotations", {}) | {names.ROUTE_HOST: outcome.host},
        "ownerReferences": [owner | {"controller": True}],
    }
    return obj | {"metadata": metadata}


def host_of(live: Made) -> str:
    return live.metadata.annotations.get(names.ROUTE_HOST, "")


def gist(live: Made | None) -> object:
    """All that we read of it. Traefik rewrites the times in a policy's status several times a second."""
    return live and (
        replace(live.metadata, resource_version=""),
        live.spec,
        live.data,
        _timeless(live.status),
    )


def _timeless(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _timeless(item) for key, item in value.items() if key != "lastTransitionTime"}
    return list(map(_timeless, value)) if isinstance(value, list) else value


def is_current(live: Made, wanted: Json) -> bool:
    """Defaults, and whatever else others add to a map, are no difference."""
    meta = live.metadata
    stored = {"labels": meta.labels, "annotations": meta.annotations, "spec": live.spec, "data": live.data}
    return meta.controller_uid == wanted["metadata"]["ownerReferences"][0]["uid"] and all(
        contains(value, (wanted | wanted["metadata"]).get(key, {})) for key, value in stored.items()
    )


def contains(live: Any, wanted: Any) -> bool:
    if isinstance(wanted, dict):
        return all(contains(mapping(live).get(key), value) for key, value in wanted.items())
    if isinstance(wanted, list):
        return isinstance(live, list) and len(live) == len(wanted) and all(map(contains, live, wanted))
    return bool(live == wanted)
