"""How large an ImageStream may be. etcd stores it as one value, spec and status together.

The messages hold no count, so that an edit which shrinks an oversized stream brings no new fault.
"""

import msgspec

from apis.imagestream import has_rule
from apis.loose import Json, items
from apis.shapes import FieldError

MAX_SPEC_TAGS = 2500
"""Aliases count, so this bounds a chain of them too."""
MAX_BYTES = 1536 * 1024
"""etcd's default."""
SPLIT = "remove tags, or move some to another stream"
TOO_MANY = f"has more than {MAX_SPEC_TAGS:,} tags, aliases included; {SPLIT}"

# An imported tag has a history item and an `observedTags` entry. Besides the names, they hold the digest
# three times, a time, and their keys.
_STATUS_BYTES_PER_IMPORT = 390
# A rule adds its mark, and the chosen tag twice.
_STATUS_BYTES_PER_RULE = 40


def size_errors(spec: Json) -> list[FieldError]:
    """For a spec whose types are right."""
    tags = spec.get("tags", ())
    errors = [FieldError("spec.tags", TOO_MANY)] if len(tags) > MAX_SPEC_TAGS else []
    if len(msgspec.json.encode(spec)) + sum(map(_least_status_bytes, tags)) > MAX_BYTES:
        errors.append(FieldError("spec.tags", f"would pass etcd's limit of 1.5 MiB once imported; {SPLIT}"))
    return errors


def growth_errors(spec: Json, stored_spec: Json) -> list[FieldError]:
    """A stream that is already past the limit may be edited, but a tag added to it would get no image."""
    is_growing = len(items(spec.get("tags"))) > max(len(items(stored_spec.get("tags"))), MAX_SPEC_TAGS)
    return [FieldError("spec.tags", TOO_MANY)] if is_growing else []


def _least_status_bytes(tag: Json) -> int:
    source = tag.get("from", {})
    if source.get("kind") != "DockerImage" or tag.get("reference"):
        return 0
    image = source.get("name", "")
    repository = image.partition("@")[0].rsplit(":", 1)[0]
    fixed = _STATUS_BYTES_PER_IMPORT + (_STATUS_BYTES_PER_RULE if has_rule(tag) else 0)
    return fixed + 2 * len(tag.get("name", "")) + len(image) + 2 * len(repository)
