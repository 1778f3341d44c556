"""YAML as Kubernetes reads it, which is neither YAML 1.1 nor 1.2.

`y` and `n` are booleans, `1e3` and `0o17` are numbers, and dates and `1:30` are text. PyYAML differs
on each, so only its parser is used. Building values here also bounds depth and aliases as they arrive.
"""

import base64
import json
import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import yaml

from apis.nesting import MAX_DEPTH

# What aliases may add to one file, counting each value as its length plus VALUE_BYTES.
MAX_ALIAS_BYTES = 8 * 2**20
VALUE_BYTES = 16

_WORDS: dict[str, bool | None] = {
    **dict.fromkeys(("y", "Y", "yes", "Yes", "YES", "on", "On", "ON", "true", "True", "TRUE"), True),
    **dict.fromkeys(("n", "N", "no", "No", "NO", "off", "Off", "OFF", "false", "False", "FALSE"), False),
    **dict.fromkeys(("", "~", "null", "Null", "NULL"), None),
}
_INTEGER = re.compile(r"[-+]?(?:0[xX][0-9a-fA-F]+|0[oO][0-7]+|0[bB][01]+|(0[0-7]*)|[1-9][0-9]*)")
_FLOAT = re.compile(r"[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?")
_NOT_FINITE = re.compile(r"[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN)")
_TAG = "tag:yaml.org,2002:"
_MERGE = object()


class BadInput(Exception):
    """Input that cannot be used. The message gives the cause and the fix; the caller adds the file."""


class TooLarge(BadInput):
    pass


@dataclass(frozen=True, slots=True)
class Spelt:
    """A number or a boolean with the text that it was typed as: 1.1 and `1.10`, True and `yes`."""

    value: bool | int | float
    text: str

    def __str__(self) -> str:
        return self.text


def too_deep(where: str = "") -> BadInput:
    return BadInput(f"{where}values are nested more than {MAX_DEPTH} levels deep; flatten them")


def plain_value(text: str) -> Any:
    """What an unquoted scalar means."""
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in "+-.0123456789" or len(text) > 400:
        return text
    digits = text.replace("_", "")
    if integer := _INTEGER.fullmatch(digits):
        number = int(digits, 8 if integer[1] else 0)
        if -(2**63) <= number < 2**64:
            return number
    if _FLOAT.fullmatch(digits) and math.isfinite(float(digits)):
        return whole_if_possible(float(digits))
    return math.nan if _NOT_FINITE.fullmatch(text) else text


def whole_if_possible(number: float) -> int | float:
    """Go writes 2.0 as 2, so `replicas: 2.0` has always worked."""
    return int(number) if number.is_integer() and abs(number) < 2**63 else number


def text_of(data: bytes) -> str:
    """From UTF-8, or from the UTF-16 that PowerShell's `>` writes."""
    return data.decode(json.detect_encoding(data))


def load_all(text: str, warn: Callable[[str], None] = lambda _: None, *, spelt: bool = False) -> list[Any]:
    """With `spelt`, each number and boolean is a `Spelt`."""
    events = yaml.parse(text, Loader=getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    try:
        return list(_Builder(events, warn, spelt).documents())
    except yaml.MarkedYAMLError as error:
        # libyaml reads ahead, and can reach its own, higher limit before we reach ours.
        if "nesting depth" in str(error.problem):
            raise too_deep() from None
        raise BadInput(_syntax_message(error, text)) from None
    except yaml.reader.ReaderError as error:
        line = text.encode()[: error.position].count(b"\n") + 1
        raise BadInput(f"line {line}: a control character is not allowed in YAML; remove it") from None


def dump_all(documents: list[Any]) -> str:
    """YAML that Kubernetes and PyYAML both read back as the same values."""
    return yaml.dump_all(documents, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=2**20)


@dataclass(frozen=True, slots=True)
class _Anchored:
    value: Any
    size_bytes: int
    depth: int


class _Builder:
    def __init__(self, events: Iterator[Any], warn: Callable[[str], None], spelt: bool) -> None:
        self._events = events
        self._spelt = spelt
        self._warn = warn
        self._anchors: dict[str, _Anchored] = {}
        self._size_bytes = 0
        self._alias_bytes = 0
        self._deepest = 0

    def documents(self) -> Iterator[Any]:
        for event in self._events:
            if isinstance(event, yaml.DocumentStartEvent):
                self._anchors.clear()
                yield self._value(next(self._events), 1)

    def _value(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event, depth)
        if depth > MAX_DEPTH:
            raise too_deep(_at(event))
        size_before, deepest_before = self._size_bytes, self._deepest
        self._size_bytes += VALUE_BYTES
        self._deepest = depth
        if isinstance(event, yaml.ScalarEvent):
            self._size_bytes += len(event.value)
            value = _scalar(event)
            if (event.tag or "").startswith("!") and not event.value:
                # The tag is not quoted, since it is probably a password.
                self._warn(f"{_at(event)}a value that starts with ! reads as empty; quote it to keep it")
            if self._spelt and isinstance(value, int | float):
                value = Spelt(value, event.value)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self._value(item, depth + 1) for item in self._until(yaml.SequenceEndEvent)]
        else:
            value = self._mapping(depth)
        if event.anchor:
            self._anchors[event.anchor] = _Anchored(
                value, self._size_bytes - size_before, self._deepest - depth
            )
        self._deepest = max(self._deepest, deepest_before)
        return value

    def _until(self, end: type) -> Iterator[Any]:
        while not isinstance(event := next(self._events), end):
            yield event

    def _alias(self, event: Any, depth: int) -> Any:
        anchored = self._anchors.get(event.anchor)
        if anchored is None:
            # It is not named: it may be a password that starts with a star.
            raise BadInput(
                f"{_at(event)}an alias has no finished anchor before it in this document; "
                "define one, or quote the value"
            )
        self._size_bytes += anchored.size_bytes
        self._alias_bytes += anchored.size_bytes
        self._deepest = max(self._deepest, depth + anchored.depth)
        if self._deepest > MAX_DEPTH:
            raise too_deep(_at(event))
        if self._alias_bytes > MAX_ALIAS_BYTES:
            raise TooLarge(
                f"{_at(event)}aliases expand to more than {MAX_ALIAS_BYTES >> 20} MiB; "
                "use fewer, or split the file"
            )
        return anchored.value

    def _mapping(self, depth: int) -> dict[str, Any]:
        result: dict[str, Any] = {}
        written: set[str] = set()
        for event in self._until(yaml.MappingEndEvent):
            key = self._key(event, depth)
            value = self._value(next(self._events), depth + 1)
            if key is _MERGE:
                # Unlike the YAML specification, Kubernetes lets a merge override the keys above it.
                for source in reversed(value) if isinstance(value, list) else (value,):
                    if not isinstance(source, dict):
                        raise BadInput(f"{_at(event)}'<<' merges only maps; point it at one")
                    result.update(source)
                continue
            if key in written:
                self._warn(f"{_at(event)}the key {key!r} is repeated; the last value is used")
            written.add(key)
            result[key] = value
        return result

    def _key(self, event: Any, depth: int) -> Any:
        key = self._value(event, depth + 1)
        if isinstance(key, str):
            return _MERGE if key == "<<" and not getattr(event, "style", None) else key
        if key is None or isinstance(key, dict | list):
            raise BadInput(
                f"{_at(event)}a key must be text; quote it, or render any {{{{ }}}} placeholders first"
            )
        text = str(key.value if isinstance(key, Spelt) else key).lower()
        if text != getattr(event, "value", text):
            self._warn(f"{_at(event)}Kubernetes reads the key {event.value} as {text!r}; quote it to keep it")
        return text


def _scalar(event: Any) -> Any:
    text, tag = event.value, event.tag
    if tag == f"{_TAG}binary":
        try:
            return base64.b64decode(text).decode()
        except ValueError:
            raise BadInput(
                f"{_at(event)}!!binary does not hold base64 of UTF-8 text; remove the tag"
            ) from None
    is_typed = tag in (f"{_TAG}int", f"{_TAG}float", f"{_TAG}bool", f"{_TAG}null")
    if not is_typed and (tag or event.style):
        return text
    value = plain_value(text)
    if value is math.nan:
        raise BadInput(f"{_at(event)}{text} is not a number that JSON can hold; quote it")
    return value


def _at(event: Any) -> str:
    return f"line {event.start_mark.line + 1}: "


def _syntax_message(error: yaml.MarkedYAMLError, text: str) -> str:
    # PyYAML's own message quotes the line, which may hold a password.
    number = error.problem_mark.line if error.problem_mark else 0
    lines = text.split("\n", number + 1)
    line = "".join(lines[number : number + 1])
    indentation = line[: len(line) - len(line.lstrip())]
    if "\t" in indentation:
        fix = "indent with spaces, not tabs"
    elif line.startswith("```"):
        fix = "remove the Markdown fence"
    elif "\xa0" in "".join(lines[max(number - 1, 0) : number + 1]):
        fix = "replace the no-break spaces, there or just above, with plain ones"
    elif text.lstrip().startswith(("//", "/*")):
        fix = "remove the comment at the top, or start it with #"
    elif "{{" in line.replace("${{", ""):
        fix = "render the {{ }} placeholders first"
    else:
        fix = "check the indentation and quoting there"
    began = error.context_mark.line if error.context_mark else number
    context = f" {error.context} that starts on line {began + 1}" if began != number else ""
    return f"line {number + 1}: not valid YAML: {error.problem}{context}; {fix}"


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def _represent_text(dumper: yaml.SafeDumper, text: str) -> yaml.ScalarNode:
    style = None
    if not isinstance(plain_value(text), str) or re.search("[\x85\u2028\u2029]", text):
        style = '"'
    elif "\n" in text:
        style = "|"
    return dumper.represent_scalar(f"{_TAG}str", text, style=style)


_Dumper.add_representer(str, _represent_text)
