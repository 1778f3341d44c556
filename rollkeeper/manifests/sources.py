"""Turns files, folders and standard input into JSON values."""

import json
import math
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from apis import kubeyaml
from rollkeeper.errors import UserError
from rollkeeper.manifests import limits
from rollkeeper.manifests.limits import BadInput

_SUFFIXES = (".yaml", ".yml", ".json")
_WHITESPACE = re.compile(r"\s*")
_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True)
class InputFile:
    name: str
    data: bytes


def read(paths: Sequence[str], *, recursive: bool = False) -> list[InputFile]:
    """The bytes of each file, of each folder's manifests in name order, and of `-`."""
    sources: list[InputFile] = []
    left_bytes = limits.MAX_INPUT_BYTES
    try:
        for name in _files(paths, recursive):
            if name == "-":
                name, data = "standard input", sys.stdin.buffer.read(left_bytes + 1)
            else:
                with open(name, "rb") as file:
                    data = file.read(left_bytes + 1)
            left_bytes -= len(data)
            if left_bytes < 0:
                raise UserError(
                    f"{name}: the input is larger than {limits.MAX_INPUT_BYTES >> 20} MiB in all; "
                    "split it over several runs"
                )
            sources.append(InputFile(name, data))
    except OSError as error:
        raise UserError(f"{error.filename or 'input'}: {error.strerror}; check the path") from None
    return sources


def decode(data: bytes) -> str:
    try:
        # Files joined with `cat` keep their byte-order marks.
        return kubeyaml.text_of(data).replace("\n\ufeff", "\n")
    except UnicodeDecodeError as error:
        line = data[: error.start].count(b"\n") + 1
        raise BadInput(f"line {line}: the text is not UTF-8; save the file as UTF-8") from None


def parse(data: bytes, warn: Callable[[str], None]) -> list[Any]:
    """Each document of a YAML or JSON stream. The content decides which, as it does for kubectl."""
    text = decode(data)
    if not text.lstrip().startswith(("{", "[")):
        return kubeyaml.load_all(text, warn)
    repeated: list[str] = []
    try:
        documents = list(_json_values(text, repeated.append))
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, column {error.colno}: "
        # YAML would take a comment for part of the next key.
        if re.search(r"(?m)(?:^|[\s,{\[])(?://|/\*)", re.sub(r'"(?:[^"\\\n]|\\.)*+"', '""', text)):
            raise BadInput(f"{where}JSON has no comments; remove them, or write YAML") from None
        try:
            return kubeyaml.load_all(text, warn)
        except BadInput:
            raise BadInput(f"{where}not valid JSON: {error.msg}; fix the syntax there") from None
    for message in repeated:
        warn(message)
    return documents


def json_value(text: str) -> Any:
    """One JSON value, within the limits. Raises `json.JSONDecodeError` if the text is anything else."""
    values = list(_json_values(text, lambda _: None))
    if len(values) != 1:
        raise json.JSONDecodeError("Expecting one value", text, 0)
    return values[0]


def _files(paths: Sequence[str], recursive: bool) -> Iterator[str]:
    for name in paths:
        if re.match(r"https?://", name):
            raise UserError(
                "-f takes a file, a folder or '-', not a URL; use: curl -fsSL URL | rollkeeper ... -f -"
            )
        if name == "-" or not Path(name).is_dir():
            yield name
            continue
        found = sorted(
            path
            for path in Path(name).glob("**/*" if recursive else "*")
            if path.suffix.lower() in _SUFFIXES and not path.name.startswith(".") and path.is_file()
        )
        if not found:
            fix = "check the path" if recursive else "add -R to look in its subfolders"
            raise UserError(f"{name}: the folder has no .yaml, .yml or .json file; {fix}")
        yield from map(str, found)


def _json_values(text: str, warn: Callable[[str], None]) -> Iterator[Any]:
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
            raise limits.too_deep() from None
        _check(value, 1)
        yield value


def _check(value: Any, depth: int) -> None:
    if depth > limits.MAX_DEPTH:
        raise limits.too_deep()
    if isinstance(value, str):
        if not value.isascii() and _SURROGATE.search(value):
            raise BadInput("a \\u escape is half of a surrogate pair; write the whole character")
    elif isinstance(value, dict | list):
        for item in (*value, *value.values()) if isinstance(value, dict) else value:
            _check(item, depth + 1)


# Released name.
Source = InputFile
