"""An image's manifest and configuration, as the fields of OpenShift's `Image`.

Whoever pushed the image wrote both, and `oc` fails on a value of the wrong type. So only known fields of
the right type are taken.
"""

from collections.abc import Callable
from typing import Any

from apis import imageref
from apis.loose import Json, items, mapping, mappings, text
from apis.meta import format_time, parse_time

_USUAL_PLATFORM = ("linux", "amd64")


def platforms(index: Json) -> list[Json]:
    """The images of an index, as `dockerImageManifests`. Attestations have the platform `unknown`."""
    found = []
    for entry in mappings(index.get("manifests")):
        platform, digest = mapping(entry.get("platform")), text(entry.get("digest"))
        if imageref.is_digest(digest) and platform.get("os") != "unknown":
            facts = {key: text(platform.get(key)) for key in ("architecture", "os", "variant")}
            size = {"mediaType": text(entry.get("mediaType")), "manifestSize": _size(entry)}
            found.append({"digest": digest, **size, **facts})
    return found


def representative(index: Json) -> str:
    """The digest of the image whose ports and labels stand for an index, or "" if it is no index."""
    found = platforms(index)
    usual = [entry for entry in found if (entry["os"], entry["architecture"]) == _USUAL_PLATFORM]
    return str((usual or found)[0]["digest"]) if found else ""


def facts(media_type: str, index: Json, manifest: Json, config: Json) -> Json:
    """`index` is what the image's digest names. For one platform it is `manifest` itself."""
    layers = [
        {"name": text(layer.get("digest")), "size": _size(layer), "mediaType": text(layer.get("mediaType"))}
        for layer in mappings(manifest.get("layers"))
    ]
    created = parse_time(text(config.get("created")))
    metadata = {
        "Id": text(mapping(manifest.get("config")).get("digest")),
        "Created": format_time(created) if created > 0 else "",
        "Author": text(config.get("author")),
        "Architecture": text(config.get("architecture")),
        "Size": min(_size(mapping(manifest.get("config"))) + sum(map(_size, layers)), _MAX_SIZE),
        "Config": _present({key: read(mapping(config.get("config")).get(key)) for key, read in _RUN.items()}),
    }
    return _present(
        {
            "dockerImageManifestMediaType": media_type,
            "dockerImageManifests": platforms(index),
            "dockerImageLayers": layers,
            "dockerImageMetadata": _present(metadata),
        }
    )


def with_facts(image: Json, known: Json) -> Json:
    metadata = image["dockerImageMetadata"] | known.get("dockerImageMetadata", {})
    return image | known | {"dockerImageMetadata": metadata}


def _size(descriptor: Json) -> int:
    size = descriptor.get("size")
    return size if type(size) is int and 0 <= size <= _MAX_SIZE else 0


def _present(fields: Json) -> Json:
    return {key: value for key, value in fields.items() if value}


def _words(value: Any) -> list[str]:
    return [word for word in items(value) if isinstance(word, str)]


def _keys(value: Any) -> Json:
    return {key: {} for key in mapping(value)}


def _labels(value: Any) -> dict[str, str]:
    return {key: label for key, label in mapping(value).items() if isinstance(label, str)}


_MAX_SIZE = 2**63 - 1
_RUN: dict[str, Callable[[Any], object]] = {
    **dict.fromkeys(("User", "WorkingDir"), text),
    **dict.fromkeys(("Env", "Cmd", "Entrypoint"), _words),
    **dict.fromkeys(("ExposedPorts", "Volumes"), _keys),
    "Labels": _labels,
}
