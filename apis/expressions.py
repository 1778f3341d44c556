"""Random values for a Template's parameters, from an expression such as `user[a-z0-9]{8}`."""

import re
import secrets
import string

from apis.kubeyaml import BadInput

MAX_GENERATED_LENGTH = 255

_GENERATOR = re.compile(r"\[([^\[\]]+)\]\{([0-9]+)\}")
_CLASS_PART = re.compile(r"\\(.)|(.)-([^\\])|(.)", re.DOTALL)
_MAX_EXPRESSION_LENGTH = 1024
_ALPHANUMERIC = string.ascii_letters + string.digits
# OpenShift's own classes: `\a` includes digits, and `\A` is punctuation.
_CLASSES = {"w": _ALPHANUMERIC + "_", "d": string.digits, "a": _ALPHANUMERIC, "A": string.punctuation}


def generate(expression: str) -> str:
    """Replace each `[characters]{length}` with that many random characters."""
    if len(expression) > _MAX_EXPRESSION_LENGTH:
        raise BadInput(f"its expression is longer than {_MAX_EXPRESSION_LENGTH} characters; shorten it")
    return _GENERATOR.sub(_random_text, expression)


def _random_text(match: re.Match[str]) -> str:
    length = int(match[2])
    if not 1 <= length <= MAX_GENERATED_LENGTH:
        raise BadInput(f"its expression asks for {length} characters; use 1 to {MAX_GENERATED_LENGTH}")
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
