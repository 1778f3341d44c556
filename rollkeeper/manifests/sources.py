"""Turns files, folders and standard input into JSON values."""

import json
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from apis import jsontext, kubeyaml
from apis.jsontext import json_value as json_value
from rollkeeper.errors import UserError
from rollkeeper.manifests import limits
from rollkeeper.manifests.limits import BadInput

_SUFFIXES = (".yaml", ".yml", ".json")


@dataclass(frozen=True)
class InputFile:
    name: str
    data: bytes


def read(
    paths: Sequence[str], *, recursive: bool = False, unreadable: Callable[[str, str], None] | None = None
) -> list[InputFile]:
    """The bytes of each file, of each folder's manifests in name order, and of `-`.

    `unreadable` hears the name and the fault of a folder's file that cannot be opened, in place of an error.
    """
    sources: list[InputFile] = []
    left_bytes = limits.MAX_INPUT_BYTES
    try:
        for name in _files(paths, recursive):
            if name == "-":
                name, data = "standard input", sys.stdin.buffer.read(left_bytes + 1)
            else:
                try:
                    with open(name, "rb") as file:
                        data = file.read(left_bytes + 1)
                except OSError as error:
                    if unreadable is None or name in paths:
                        raise
                    unreadable(name, f"{error.strerror}; check the file")
                    continue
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


def parse(data: bytes, warn: Callable[[str], None], *, spelt: bool = False) -> list[Any]:
    """Each document of a YAML or JSON stream. The content decides which, as it does for kubectl."""
    text = decode(data)
    if not text.lstrip().startswith(("{", "[")):
        return kubeyaml.load_all(text, warn, spelt=spelt)
    repeated: list[str] = []
    try:
        documents = list(jsontext.json_values(text, repeated.append, spelt=spelt))
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, column {error.colno}: "
        # YAML would take a comment for part of the next key.
        if re.search(r"(?m)(?:^|[\s,{\[])(?://|/\*)", re.sub(r'"(?:[^"\\\n]|\\.)*+"', '""', text)):
            raise BadInput(f"{where}JSON has no comments; remove them, or write YAML") from None
        try:
            return kubeyaml.load_all(text, warn, spelt=spelt)
        except BadInput:
            raise BadInput(f"{where}not valid JSON: {error.msg}; fix the syntax there") from None
    for message in repeated:
        warn(message)
    return documents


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
            if path.suffix.lower() in _SUFFIXES
            and not path.name.startswith(".")
            # A link to nothing is a file that is missing, and must be named.
            and (path.is_file() or not path.exists())
        )
        if not found:
            fix = "check the path" if recursive else "add -R to look in its subfolders"
            raise UserError(f"{name}: the folder has no .yaml, .yml or .json file; {fix}")
        yield from map(str, found)


# Released name.
Source = InputFile
