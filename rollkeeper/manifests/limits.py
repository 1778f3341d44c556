"""How much input the migration commands take. docs/migrating.md states the same figures."""

MAX_INPUT_BYTES = 64 * 2**20
MAX_DEPTH = 100
# What YAML aliases may add to one file, counting each value as its length plus VALUE_BYTES.
MAX_ALIAS_BYTES = 8 * 2**20
VALUE_BYTES = 16
# What parameters may add to one Template.
MAX_SUBSTITUTED_BYTES = 16 * 2**20
MAX_GENERATED_LENGTH = 255


class BadInput(Exception):
    """Input that cannot be used. The message gives the cause and the fix; the caller adds the file."""


def too_deep(where: str = "") -> BadInput:
    return BadInput(f"{where}values are nested more than {MAX_DEPTH} levels deep; flatten them")
