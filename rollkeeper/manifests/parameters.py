"""Values for Template parameters: from flags, from files, and generated from an expression."""

import io
import re
import secrets
import string
from collections.abc import Sequence

from dotenv.parser import parse_stream

from rollkeeper.errors import UserError
from rollkeeper.manifests import limits, sources
from rollkeeper.manifests.limits import BadInput

_GENERATOR = re.compile(r"\[([^\[\]]+)\]\{([0-9]+)\}")
_CLASS_PART = re.compile(r"\\(.)|(.)-([^\\])|(.)", re.DOTALL)
_MAX_EXPRESSION_LENGTH = 1024
_ALPHANUMERIC = string.ascii_letters + string.digits
# OpenShift's own classes: `\a` includes digits, and `\A` is punctuation.
_CLASSES = {"w": _ALPHANUMERIC + "_", "d": string.digits, "a": _ALPHANUMERIC, "A": string.punctuation}


def collect(assignments: Sequence[str], files: Sequence[sources.InputFile]) -> dict[str, str]:
    """Values by name. A later file wins over an earlier one, and a flag over any file."""
    values: dict[str, str] = {}
    for file in files:
        try:
            values |= _from_file(sources.decode(file.data))
        except BadInput as error:
            raise UserError(f"{file.name}: {error}") from None
    for position, assignment in enumerate(assignments, start=1):
        name, equals, value = assignment.partition("=")
        if not (name and equals):
            raise UserError(f"-p number {position} is not an assignment; write -p NAME=VALUE")
        if re.search("[\ud800-\udfff]", assignment):
            raise UserError(f"-p number {position} is not UTF-8 text; encode binary values as base64")
        values[name] = value
    return values


def generate(expression: str) -> str:
    """Replace each `[characters]{length}` with that many random characters."""
    if len(expression) > _MAX_EXPRESSION_LENGTH:
        raise BadInput(f"its expression is longer than {_MAX_EXPRESSION_LENGTH} characters; shorten it")
    return _GENERATOR.sub(_random_text, expression)


def _from_file(text: str) -> dict[str, str]:
    values = {}
    for binding in parse_stream(io.StringIO(text, newline=None)):
        if binding.error or (binding.key and binding.value is None):
            written = binding.original.string
            line = binding.original.line + written[: len(written) - len(written.lstrip())].count("\n")
            raise BadInput(f"line {line}: not an assignment; write NAME=VALUE, and close any quotes")
        if binding.key:
            values[binding.key] = binding.value or ""
    return values


def _random_text(match: re.Match[str]) -> str:
    length = int(match[2])
    if not 1 <= length <= limits.MAX_GENERATED_LENGTH:
        raise BadInput(f"its expression asks for {length} characters; use 1 to {limits.MAX_GENERATED_LENGTH}")
    alphabet: set[str] = set()
    for escaped, first, last, single in _CLASS_PART.findall(match[1]):
        if first > last or not (first + last).isascii():
            raise BadInput(
                f"its expression has the range {first}-{last}; use a rising ASCII range such as a-z"
            )
        alphabet.update(
            map(chr, range(ord(first), ord(last) + 1)) if first else _CLASSES.get(escaped, escaped)
        )
        alphabet.update(single)
    choices = sorted(alphabet)
    return "".join(secrets.choice(choices) for _ in range(length))
