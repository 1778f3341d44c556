"""How much input the migration commands take. docs/migrating.md states the same figures."""

from apis.expressions import MAX_GENERATED_LENGTH as MAX_GENERATED_LENGTH
from apis.kubeyaml import MAX_ALIAS_BYTES as MAX_ALIAS_BYTES
from apis.kubeyaml import VALUE_BYTES as VALUE_BYTES
from apis.kubeyaml import BadInput as BadInput
from apis.kubeyaml import too_deep as too_deep
from apis.nesting import MAX_DEPTH as MAX_DEPTH
from apis.processing import MAX_SUBSTITUTED_BYTES as MAX_SUBSTITUTED_BYTES

MAX_INPUT_BYTES = 64 * 2**20
