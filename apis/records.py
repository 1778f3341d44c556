"""Reads and rewrites the JSON records that we keep in annotations.

A later release may have added to one, and anyone with `edit` may have damaged it. Neither loses the rest.
"""

import math
from types import UnionType
from typing import Any, TypeVar, get_args, get_origin

import msgspec

from apis import loose, nesting, strategic_merge
from apis.meta import Json

T = TypeVar("T")

_MISFIT: Any = object()
# By itself msgspec refuses a whole document for one number such as 1e999.
_DECODER = msgspec.json.Decoder(float_hook=float)


def read(text: str, view: type[T]) -> T:
    """All that fits `view`, a map or a struct whose fields have defaults."""
    try:
        return msgspec.json.decode(text, type=view)
    except (msgspec.DecodeError, RecursionError):
        return msgspec.convert(_fitting(_parse(text), view, skip_misfits=True), view)


def without_unknown_keys(text: str, view: type) -> bytes:
    """For a record in which a damaged value must not pass for an absent one."""
    try:
        value = _DECODER.decode(nesting.cut(text.encode()))
    except msgspec.DecodeError:
        return text.encode()
    return msgspec.json.encode(_fitting(value, view, skip_misfits=False))


def rewrite(text: str, before: msgspec.Struct, after: msgspec.Struct) -> str:
    """`text`, which reads as `before`, changed to read as `after`. Keys that neither knows stay."""
    old, new = msgspec.json.encode(before), msgspec.json.encode(after)
    if text.encode() != old:
        changes = strategic_merge.merge_diff(msgspec.json.decode(old), msgspec.json.decode(new))
        new = msgspec.json.encode(strategic_merge.merge_patch(_parse(text), changes))
    return new.decode()


def _parse(text: str) -> Json:
    try:
        return loose.mapping(_DECODER.decode(nesting.cut(text.encode())))
    except msgspec.DecodeError:
        return {}


def _fitting(value: Any, shape: Any, *, skip_misfits: bool) -> Any:
    def fit(item: Any, item_shape: Any) -> Any:
        return _fitting(item, item_shape, skip_misfits=skip_misfits)

    origin, inner = get_origin(shape), get_args(shape)
    if origin is UnionType and value is not None:
        return fit(value, inner[0])
    if isinstance(value, dict) and (origin is dict or hasattr(shape, "__struct_fields__")):
        if origin is dict:
            shapes = dict.fromkeys(value, inner[1])
        else:
            shapes = {field.encode_name: field.type for field in msgspec.structs.fields(shape)}
        fitted = {key: fit(item, shapes[key]) for key, item in value.items() if key in shapes}
        return {key: item for key, item in fitted.items() if item is not _MISFIT}
    if isinstance(value, list) and origin is tuple:
        if inner[-1] is ...:
            return [kept for item in value if (kept := fit(item, inner[0])) is not _MISFIT]
        value = [fit(*pair) for pair in zip(value, inner, strict=False)]
    return value if not skip_misfits or _fits(value, shape) else _MISFIT


def _fits(value: Any, shape: Any) -> bool:
    try:
        converted = msgspec.convert(value, shape)
    except msgspec.ValidationError:
        return False
    return not isinstance(converted, float) or math.isfinite(converted)
