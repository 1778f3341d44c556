"""Fields that a kind does not have. The request's `fieldValidation` decides, as for any other kind.

The API server finds most of them. These are the ones in parts of a CRD that keep every field.
"""

from collections.abc import Sequence

from apis import shapes
from apis.loose import Json, mapping
from controller.gateway.calls import Call
from controller.gateway.refusals import MAX_CAUSES, Refusal


def in_strategy(config: Json, stored: Json | None) -> list[str]:
    """Those that the write adds."""

    def found(obj: Json) -> list[str]:
        return of(mapping(obj.get("spec")).get("strategy"), "Strategy", "spec.strategy")

    known = set(found(stored or {}))
    return [field for field in found(config) if field not in known]


def of(value: object, shape: str, path: str = "") -> list[str]:
    fields: list[str] = []
    shapes.without_unknown(value, shape, fields, path)
    return fields


def report(call: Call, kind: str, fields: Sequence[str]) -> None:
    # The API server's own words, which clients and scripts look for.
    complaints = [f'unknown field "{field[:256]}"' for field in fields[:MAX_CAUSES]]
    mode = call.request.query.get("fieldValidation") or "Warn"
    if complaints and mode == "Strict":
        raise Refusal(
            400,
            f'{kind} in version "v1" cannot be handled as a {kind}: strict decoding error: '
            + ", ".join(complaints),
        )
    for complaint in complaints if mode == "Warn" else ():
        call.warn(complaint)
