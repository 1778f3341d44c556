"""How much input the migration commands take. docs/migrating.md states the same figures."""

from apis.kubeyaml import MAX_ALIAS_BYTES as MAX_ALIAS_BYTES
from apis.kubeyaml import VALUE_BYTES as VALUE_BYTES
from apis.kubeyaml import BadInput as BadInput
from apis.kubeyaml import too_deep as too_deep
from apis.nesting import MAX_DEPTH as MAX_DEPTH

MAX_INPUT_BYTES = 64 * 2**20
# What parameters may add to one Template.
MAX_SUBSTITUTED_BYTES = 16 * 2**20
MAX_GENERATED_LENGTH = 255
