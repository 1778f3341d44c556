"""Values for Template parameters: from flags and from files."""

import re
from collections.abc import Callable, Sequence

from apis.expressions import generate as generate
from rollkeeper.errors import UserError
from rollkeeper.manifests import paramfiles, sources
from rollkeeper.manifests.limits import BadInput


def collect(
    assignments: Sequence[str],
    files: Sequence[sources.InputFile],
    warn: Callable[[str], None] = lambda _: None,
) -> dict[str, str]:
    """Values by name. A later file wins over an earlier one, and a flag over any file.

    `warn` hears of each value in use that `oc process` would read differently.
    """
    values: dict[str, str] = {}
    warnings: dict[str, str] = {}
    for file in files:
        try:
            for name, value, line, difference in paramfiles.read(sources.decode(file.data)):
                values[name] = value
                warnings[name] = difference and f"{file.name}: line {line}: {name}: {difference}"
        except BadInput as error:
            raise UserError(f"{file.name}: {error}") from None
    for position, assignment in enumerate(assignments, start=1):
        name, equals, value = assignment.partition("=")
        if not (name and equals):
            raise UserError(f"-p number {position} is not an assignment; write -p NAME=VALUE")
        if re.search("[\ud800-\udfff]", assignment):
            raise UserError(f"-p number {position} is not UTF-8 text; encode binary values as base64")
        values[name], warnings[name] = value, ""
    for warning in filter(None, warnings.values()):
        warn(warning)
    return values
