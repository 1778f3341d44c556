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


def json_values(text: str, warn: Callable[[str], None], *, spelt: bool = False) -> Iterator[Any]:
    """With `spelt`, each number and boolean is a `kubeyaml.Spelt`."""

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

    def integer(spelling: str) -> int | float:
        return int(spelling) if len(spelling) <= 20 else number(spelling)

    def keeping(read: Callable[[str], int | float]) -> Callable[[str], Any]:
        return (lambda spelling: kubeyaml.Spelt(read(spelling), spelling)) if spelt else read

    decoder = json.JSONDecoder(
        object_pairs_hook=build,
        parse_float=keeping(number),
        parse_constant=number,
        parse_int=keeping(integer),
    )
    position = 0
    while (gap := _WHITESPACE.match(text, position)) and gap.end() < len(text):
        try:
            value, position = decoder.raw_decode(text, gap.end())
        except RecursionError:
            raise kubeyaml.too_deep() from None
        _check(value, 1)
        yield _spell_booleans(value) if spelt else value


def _spell_booleans(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _spell_booleans(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_spell_booleans(item) for item in value]
    return kubeyaml.Spelt(value, json.dumps(value)) if isinstance(value, bool) else value


def _check(value: Any, depth: int) -> None:
    if depth > nesting.MAX_DEPTH:
        raise kubeyaml.too_deep()
    if isinstance(value, str):
        if not value.isascii() and _SURROGATE.search(value):
            raise BadInput("a \\u escape is half of a surrogate pair; write the whole character")
    elif isinstance(value, dict | list):
        for item in (*value, *value.values()) if isinstance(value, dict) else value:
            _check(item, depth + 1)
