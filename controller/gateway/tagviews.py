"""ImageStreamTags and Images, which are never stored: they are read off a stream."""

from collections.abc import Iterator

from apis import names
from apis.imagestream import API_VERSION
from apis.loose import Json, mappings
from controller.kube.resources import Resource

TAGS = Resource(names.IMAGE_GROUP, "v1", "imagestreamtags", "ImageStreamTag")


def spec_tag(stream: Json, tag: str) -> Json | None:
    return next((entry for entry in spec_tags(stream) if entry.get("name") == tag), None)


def spec_tags(stream: Json) -> list[Json]:
    return mappings(stream.get("spec", {}).get("tags"))


def status_tags(stream: Json) -> list[Json]:
    return mappings(stream.get("status", {}).get("tags"))


def status_tag(stream: Json, tag: str) -> Json:
    return next((entry for entry in status_tags(stream) if entry.get("tag") == tag), {})


def head(stream: Json, tag: str) -> Json:
    return _newest(status_tag(stream, tag))


def image(item: Json, annotations: Json | None = None) -> Json:
    """The Image behind a history item, as far as the stream knows it. `metadata` adds the rest."""
    digest, created = item.get("image", ""), item.get("created")
    return {
        "metadata": {"name": digest, "creationTimestamp": created, "annotations": annotations or {}},
        "dockerImageReference": item.get("dockerImageReference", ""),
        "dockerImageMetadata": {
            "kind": "DockerImage",
            "apiVersion": f"{names.IMAGE_GROUP}/1.0",
            "Id": digest,
            # The true time is unknown, and without one `oc describe` says "292 years ago".
            "Created": created,
            "Config": {},
        },
        "dockerImageMetadataVersion": "1.0",
        "dockerImageLayers": [],
    }


def stream_tag(shown: Json, tag: str) -> Json:
    """One tag of a stream that `views.show` has defaulted."""
    return _stream_tag(shown, tag, spec_tag(shown, tag), status_tag(shown, tag))


def stream_tags(shown: Json) -> Iterator[Json]:
    """Each of its tags that has an image."""
    specs = {entry.get("name"): entry for entry in reversed(spec_tags(shown))}
    for status in status_tags(shown):
        if "tag" in status and _newest(status).get("image"):
            yield _stream_tag(shown, status["tag"], specs.get(status["tag"]), status)


def _newest(status: Json) -> Json:
    return next(iter(status.get("items") or ()), {})


def _stream_tag(shown: Json, tag: str, spec: Json | None, status: Json) -> Json:
    owner, newest = shown["metadata"], _newest(status)
    metadata = {
        **{key: owner.get(key) for key in ("namespace", "uid", "resourceVersion", "labels")},
        "name": f"{owner['name']}:{tag}",
        "annotations": (spec or {}).get("annotations"),
        "creationTimestamp": newest.get("created"),
    }
    conditions = status.get("conditions")
    return {
        "kind": TAGS.kind,
        "apiVersion": API_VERSION,
        "metadata": {key: value for key, value in metadata.items() if value},
        "tag": spec,
        "generation": newest.get("generation", 0),
        **({"conditions": conditions} if conditions else {}),
        "lookupPolicy": shown["spec"]["lookupPolicy"],
        "image": image(newest, metadata["annotations"]),
    }
