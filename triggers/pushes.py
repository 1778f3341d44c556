"""Reads registries' webhook payloads. All that we take from one is which tag to look at."""

import base64
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import msgspec

from apis import imageref
from apis.imageref import ImageRef
from apis.loose import Json, items, mapping, mappings, text
from triggers.tagrules.rule import is_attachment

MAX_DEPTH = 32
MAX_PUSHES = 200


class InvalidPayload(ValueError):
    """The message never quotes the payload."""


class _Push(NamedTuple):
    repository: str
    tag: str = ""
    digest: str = ""


def parse(sender: str, body: bytes, cluster_registry: str = "") -> list[ImageRef]:
    """The distinct pushes that a body reports. One without a tag stands for the whole repository.

    A digest is never deployed. It only tells the importer when it can stop looking.
    """
    pushes: dict[ImageRef, None] = {}
    for repository, tag, digest in SENDERS[sender](_decode(body)):
        tag = tag if imageref.is_tag(tag) else ""
        digest = digest if tag and imageref.is_digest(digest) else ""
        names = [repository] if not repository.startswith("/") else []
        if cluster_registry:
            names += _as_cluster_registry(sender, repository.partition("/")[2], cluster_registry)
        for name in names:
            if (found := _reference(name)) and not (found.tag or found.digest):
                pushes[ImageRef(found.registry, found.path, tag, digest)] = None
        if len(pushes) >= MAX_PUSHES:
            break
    return list(pushes)


def _as_cluster_registry(sender: str, path: str, cluster_registry: str) -> list[str]:
    """What a repository may be called in the cluster registry, for senders that know it by another name."""
    host, _, prefix = cluster_registry.partition("/")
    if sender == "distribution":
        # It reports the name that the pusher used, which may be one we have never heard of.
        return [f"{host}/{path}"]
    if sender == "artifactory":
        # It reports the local repository. Pods may name a virtual one, in the path or by the host alone.
        image = path.partition("/")[2]
        return [f"{host}/{image}", *([f"{host}/{prefix.partition('/')[0]}/{image}"] if prefix else [])]
    return []


def _decode(body: bytes) -> Json:
    too_deep = InvalidPayload(f"the body is nested more than {MAX_DEPTH} levels deep")
    try:
        payload = msgspec.json.decode(body, type=dict)
    except RecursionError:
        raise too_deep from None
    except (msgspec.DecodeError, UnicodeDecodeError):
        raise InvalidPayload("the body is not a JSON object") from None
    level: list[Any] = [payload]
    for _ in range(MAX_DEPTH):
        children = (child for node in level for child in (node.values() if type(node) is dict else node))
        level = [child for child in children if isinstance(child, dict | list)]
    if level:
        raise too_deep
    return payload


def _reference(name: str) -> ImageRef | None:
    try:
        return imageref.parse(name)
    except imageref.InvalidReference:
        return None


def _at(value: Any, *path: str) -> str:
    for key in path:
        value = mapping(value).get(key)
    return text(value)


def _split(name: str) -> Iterator[_Push]:
    if found := _reference(name):
        yield _Push(found.repository, found.tag, found.digest)


def _event(event: Json) -> Iterator[_Push]:
    # Pulls are reported too, our own among them, and so is each layer.
    if event.get("action") == "push" and (tag := _at(event, "target", "tag")):
        yield _Push(
            f"{_at(event, 'request', 'host')}/{_at(event, 'target', 'repository')}",
            tag,
            _at(event, "target", "digest"),
        )


def _distribution(payload: Json) -> Iterator[_Push]:
    for event in mappings(payload.get("events")):
        yield from _event(event)


def _harbor(payload: Json) -> Iterator[_Push]:
    if payload.get("type") in ("PUSH_ARTIFACT", "harbor.artifact.pushed"):
        for resource in mappings(mapping(payload.get("event_data") or payload.get("data")).get("resources")):
            for repository, tag, _ in _split(_at(resource, "resource_url")):
                yield _Push(repository, _at(resource, "tag") or tag, _at(resource, "digest"))


def _docker_hub(payload: Json) -> Iterator[_Push]:
    yield _Push(f"docker.io/{_at(payload, 'repository', 'repo_name')}", _at(payload, "push_data", "tag"))


def _quay(payload: Json) -> Iterator[_Push]:
    for tag in items(payload.get("updated_tags")):
        yield _Push(_at(payload, "docker_url"), text(tag))


def _ghcr(payload: Json) -> Iterator[_Push]:
    package = mapping(payload.get("package") or payload.get("registry_package"))
    kind = _at(package, "package_type") or _at(package, "ecosystem")
    if payload.get("action") in ("published", "updated") and kind.lower() == "container":
        owner = _at(package, "owner", "login") or _at(package, "namespace")
        repository = f"ghcr.io/{owner}/{_at(package, 'name')}".lower()
        tag = _at(package, "package_version", "container_metadata", "tag", "name")
        yield _Push(repository, tag)
        if not is_attachment(tag):
            # A push of several tags may report only one of them.
            yield _Push(repository)


def _artifact_registry(payload: Json) -> Iterator[_Push]:
    if data := _at(payload, "message", "data"):
        try:
            payload = _decode(base64.urlsafe_b64decode(data + "=="))
        except ValueError:
            # Pub/Sub would deliver a refused message again and again.
            return
    if payload.get("action") == "INSERT":
        by_digest = _at(payload, "digest")
        for repository, tag, _ in _split(_at(payload, "tag") or by_digest):
            yield _Push(repository, tag, by_digest.rpartition("@")[2])


def _artifactory(payload: Json) -> Iterator[_Push]:
    if payload.get("domain") == "docker" and payload.get("event_type") == "pushed":
        data = payload.get("data")
        host = _at(payload, "jpd_origin").rpartition("://")[2].partition("/")[0]
        repository = f"{host}/{_at(data, 'repo_key')}/{_at(data, 'image_name')}"
        yield _Push(repository, _at(data, "tag"), f"sha256:{_at(data, 'sha256')}")


def _ecr(payload: Json) -> Iterator[_Push]:
    detail, region = mapping(payload.get("detail")), _at(payload, "region")
    if detail.get("action-type") in ("PUSH", "REPLICATE") and detail.get("result") == "SUCCESS":
        domain = "amazonaws.com.cn" if region.startswith("cn-") else "amazonaws.com"
        host = f"{_at(payload, 'account')}.dkr.ecr.{region}.{domain}"
        yield _Push(
            f"{host}/{_at(detail, 'repository-name')}", _at(detail, "image-tag"), _at(detail, "image-digest")
        )


def _generic(payload: Json) -> Iterator[_Push]:
    # A person wrote this payload, so a mistake is reported, not ignored.
    names = [payload["image"]] if "image" in payload else items(payload.get("images"))
    if not names or not all(_reference(text(name)) for name in names):
        raise InvalidPayload('send {"image": "HOST/REPOSITORY:TAG"}, or a list of such names as "images"')
    for name in names:
        yield from _split(name)


SENDERS: dict[str, Callable[[Json], Iterable[_Push]]] = {
    "distribution": _distribution,
    "gitlab": _distribution,
    "harbor": _harbor,
    "dockerhub": _docker_hub,
    "quay": _quay,
    "ghcr": _ghcr,
    "artifact-registry": _artifact_registry,
    "artifactory": _artifactory,
    "ecr": _ecr,
    "acr": _event,
    "generic": _generic,
}
