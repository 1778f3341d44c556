"""Reads JSON as people write it, within the limits that YAML has too."""

import json
import math
import re
from collections.abc import Callable, Iterator
from typing import Any

from apis import kubeyaml, nesting
from apis.kubeyaml import BadInput

_WHITESPACE = re.compile(r"\s*")
_SURROGATE = re.compile("[\ud800-\udfff]")


def json_value(text: str) -> Any:
    """One JSON value, within the limits. Raises `json.JSONDecodeError` if the text is anything else."""
    values = list(json_values(text, lambda _: None))
    if len(values) != 1:
        raise json.JSONDecodeError("Expecting one value", text, 0)
    return values[0]


def json_values(text: str, warn: Callable[[str], None]) -> Iterator[Any]:
    def build(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        result: dict[str, Any] = {}
        for key, value in pairs:
            if key in result:
                warn(f"the key {key!r} is repeated; the last value is used")
            result[key] = value
        return result

    def number(spelling: str) -> int | float:
        if not math.isfinite(value := float(spelling)):
            raise json.JSONDecodeError("Number is not finite", text, max(text.find(spelling), 0))
        return kubeyaml.whole_if_possible(value)

    decoder = json.JSONDecoder(
        object_pairs_hook=build,
        parse_float=number,
        parse_constant=number,
        parse_int=lambda spelling: int(spelling) if len(spelling) <= 20 else number(spelling),
    )
    position = 0
    while (gap := _WHITESPACE.match(text, position)) and gap.end() < len(text):
        try:
            value, position = decoder.raw_decode(text, gap.end())
        except RecursionError:
            raise kubeyaml.too_deep() from None
        _check(value, 1)
        yield value


def _check(value: Any, depth: int) -> None:
    if depth > nesting.MAX_DEPTH:
        raise kubeyaml.too_deep()
    if isinstance(value, str):
        if not value.isascii() and _SURROGATE.search(value):
            raise BadInput("a \\u escape is half of a surrogate pair; write the whole character")
    elif isinstance(value, dict | list):
        for item in (*value, *value.values()) if isinstance(value, dict) else value:
            _check(item, depth + 1)
