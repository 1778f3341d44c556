"""Values for Template parameters: from flags and from files."""

import io
import re
from collections.abc import Sequence

from dotenv.parser import parse_stream

from apis.expressions import generate as generate
from rollkeeper.errors import UserError
from rollkeeper.manifests import sources
from rollkeeper.manifests.limits import BadInput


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
