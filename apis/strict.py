"""Reads the spec of a guard, in which a misspelt field must not pass for an absent one."""

from typing import Annotated, TypeVar

import msgspec

from apis import nesting, shapes
from apis.meta import View
from apis.snapshot import Invalid

Int32 = Annotated[int, msgspec.Meta(lt=2**31)]


class Strict(View, frozen=True, forbid_unknown_fields=True):
    pass


S = TypeVar("S", bound=Strict)


def decode(spec: bytes, view: type[S], kind: str) -> S | Invalid:
    try:
        if nesting.too_deep(spec):
            [too_deep] = shapes.depth_errors({"spec": msgspec.json.decode(nesting.cut(spec))})
            return Invalid(str(too_deep))
        return msgspec.json.decode(spec, type=view)
    except msgspec.DecodeError as error:
        cause, _, path = str(error).partition(" - at `$")
        return Invalid(f"spec{path.rstrip('`')}: {cause[:200]}; see `kubectl explain {kind.lower()}.spec`")
