"""Reads request bodies within fixed limits, and applies the three kinds of patch."""

import contextlib
import zlib
from typing import Any

import jsonpatch
import jsonpointer
import msgspec

from apis import kubeyaml, nesting, strategic_merge
from apis.loose import Json, mappings
from controller.gateway.refusals import Refusal
from controller.kube.client import APPLY_PATCH, JSON_PATCH, MERGE_PATCH

STRATEGIC_PATCH = "application/strategic-merge-patch+json"
MAX_BYTES = 3 * 1024 * 1024
# YAML is slow to read. kubectl and oc always send JSON.
MAX_YAML_BYTES = 256 * 1024
MAX_DEPTH = 64
MAX_VALUES = 200_000
MAX_OPERATIONS = 1000
# The stored object may be deeper than a body. It reaches us cut, and its values are one level below that.
_MAX_PATCHED_DEPTH = nesting.CUT_DEPTH + 1
_EITHER_HEADER = 32


def too_large() -> Refusal:
    return Refusal(413, f"the body is larger than {MAX_BYTES} bytes; send less")


def inflate(data: bytes, encoding: str) -> bytes:
    """Stops at the limit, however much more the data would give."""
    if encoding.lower() == "identity":
        return data
    if encoding.lower() not in ("gzip", "deflate"):
        raise Refusal(415, "the gateway does not read this Content-Encoding; use gzip, or none")
    inflater = zlib.decompressobj(zlib.MAX_WBITS | _EITHER_HEADER)
    with contextlib.suppress(zlib.error):
        inflated = inflater.decompress(data, MAX_BYTES + 1)
        if len(inflated) > MAX_BYTES:
            raise too_large()
        if inflater.eof and not inflater.unused_data:
            return inflated
    raise Refusal(400, f"the body is not one whole {encoding} stream; send it uncompressed")


def is_yaml(data: bytes, content_type: str) -> bool:
    """A server-side apply calls its body YAML, but most clients send JSON."""
    if "yaml" not in content_type.lower():
        return False
    try:
        msgspec.json.decode(data, type=msgspec.Raw)
    except (ValueError, RecursionError):
        return True
    return False


def may_multiply(body: Any) -> bool:
    """Whether it is a JSON patch that can make an object much larger than itself."""
    return any(operation.get("op") == "copy" for operation in mappings(body))


def decode(data: bytes, content_type: str) -> Any:
    media_type = content_type.partition(";")[0].strip().lower()
    if media_type and not media_type.endswith(("json", "yaml")):
        raise Refusal(415, f"the gateway does not read {media_type}; send application/json")
    try:
        value = _yaml(data) if media_type.endswith("yaml") else msgspec.json.decode(data)
    except RecursionError:
        raise _too_deep() from None
    except kubeyaml.TooLarge as error:
        raise Refusal(413, str(error)) from None
    except (ValueError, kubeyaml.BadInput) as error:
        cause = "it is not UTF-8" if isinstance(error, UnicodeError) else error
        raise Refusal(400, f"the body is not valid {media_type}: {cause}") from None
    check_size(value)
    return value


def _yaml(data: bytes) -> Any:
    with contextlib.suppress(msgspec.DecodeError):
        return msgspec.json.decode(data)
    if len(data) > MAX_YAML_BYTES:
        raise Refusal(413, f"a YAML body may have {MAX_YAML_BYTES} bytes; send it as JSON")
    documents = [document for document in kubeyaml.load_all(kubeyaml.text_of(data)) if document is not None]
    if len(documents) > 1:
        raise kubeyaml.BadInput("it holds several documents; send one at a time")
    value = documents[0] if documents else None
    check_size(value)
    # An alias is the same object twice, and defaulting edits in place.
    return msgspec.json.decode(msgspec.json.encode(value))


def _too_deep() -> Refusal:
    return Refusal(400, f"the body nests deeper than {MAX_DEPTH} levels; flatten it")


def check_size(value: Any, max_depth: int = MAX_DEPTH) -> None:
    """Counts every use of a YAML alias or a JSON patch's `copy`, which can multiply a small body."""
    _measure(value, max_depth)


def _measure(value: Any, max_depth: int, values: int = 0, characters: int = 0) -> tuple[int, int]:
    """The counts of values and characters, added to those given."""
    level = [value]
    for _ in range(max_depth):
        below: list[Any] = []
        for item in level:
            if isinstance(item, dict):
                below += [*item, *item.values()]
            elif isinstance(item, list | tuple):
                below += item
            elif isinstance(item, str | bytes):
                characters += len(item)
            if values + len(below) > MAX_VALUES or characters > MAX_BYTES:
                raise Refusal(413, f"the object exceeds {MAX_VALUES} values or {MAX_BYTES} bytes; send less")
        if not below:
            return values, characters
        level, values = below, values + len(below)
    raise _too_deep()


def patched(original: Json, patch: Any, content_type: str, schema: strategic_merge.Schema) -> Json:
    if content_type == JSON_PATCH:
        return _json_patched(original, patch)
    if content_type not in (MERGE_PATCH, STRATEGIC_PATCH):
        known = ", ".join((JSON_PATCH, MERGE_PATCH, STRATEGIC_PATCH))
        raise Refusal(
            415, f"{content_type} is not a patch here; use {known} or, on stored kinds, {APPLY_PATCH}"
        )
    if not isinstance(patch, dict):
        raise Refusal(400, "a merge patch is an object; for a list of operations use --type=json")
    if content_type == MERGE_PATCH:
        return dict(strategic_merge.merge_patch(original, patch))
    try:
        return strategic_merge.apply(original, patch, schema)
    except strategic_merge.InvalidPatch as error:
        raise Refusal(400, f"the patch cannot be applied: {error}") from None


def _json_patched(original: Json, patch: Any) -> Json:
    if not isinstance(patch, list) or not all(isinstance(operation, dict) for operation in patch):
        raise Refusal(400, "a JSON patch is a list of operations; send one")
    if len(patch) > MAX_OPERATIONS:
        raise Refusal(413, f"a JSON patch may have {MAX_OPERATIONS} operations; split it")
    # Copies, since a conflict applies the same patch again.
    result, operations = msgspec.json.decode(msgspec.json.encode([original, patch]))
    copied = (0, 0)
    for index, operation in enumerate(operations):
        try:
            if operation.get("op") == "copy":
                source = jsonpointer.resolve_pointer(result, operation["from"])
                copied = _measure(source, _MAX_PATCHED_DEPTH, *copied)
            result = _operate(result, operation)
        except RecursionError:
            raise _too_deep() from None
        except (jsonpatch.JsonPatchException, jsonpointer.JsonPointerException, TypeError, LookupError):
            what = f"{operation.get('op')} {operation.get('path')}"
            raise Refusal(
                422, f"operation {index} of the JSON patch ({what}) does not fit the object"
            ) from None
    if not isinstance(result, dict):
        raise Refusal(422, "the JSON patch leaves no object")
    check_size(result, _MAX_PATCHED_DEPTH)
    return result


def _operate(document: Any, operation: Json) -> Any:
    try:
        return jsonpatch.apply_patch(document, [operation], in_place=True)
    except jsonpatch.JsonPatchConflict:
        # Kubernetes lets `replace` set a missing key, and scripts rely on it.
        if operation["op"] != "replace" or operation["path"].rpartition("/")[2].isdigit():
            raise
        return jsonpatch.apply_patch(document, [{**operation, "op": "add"}], in_place=True)
