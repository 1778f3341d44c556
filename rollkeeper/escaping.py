"""JSON and YAML that are safe to show: no character in them can steer a terminal or reorder the text.

That is every character that is not printable, such as U+009B or U+202E. Each becomes an escape, so the
output still parses to the same value.
"""

import json
import re
import secrets
from collections.abc import Callable
from typing import Any

from apis import kubeyaml

_BEYOND_ASCII = re.compile(r"[^\n -~]+")


def json_text(encoded: str) -> str:
    """Outside its strings, JSON has nothing to escape."""
    return _escaped(encoded, lambda character: json.dumps(character)[1:-1])


def yaml_text(documents: list[Any]) -> str:
    """Only a double-quoted string can hold an escape, and a control character makes any string one."""
    token = secrets.token_hex(16)

    def marked(value: Any) -> Any:
        if isinstance(value, dict):
            return {marked(key): marked(item) for key, item in value.items()}
        if isinstance(value, list):
            return [marked(item) for item in value]
        is_unsafe = isinstance(value, str) and not value.replace("\n", "").isprintable()
        return f"\x01{token}{value}" if is_unsafe else value

    return plain_text(kubeyaml.dump_all(marked(documents)).replace(f"\\x01{token}", ""))


def plain_text(text: str) -> str:
    """With YAML's escapes, which also suit a message. Line breaks stay."""
    return _escaped(text, lambda c: f"\\u{ord(c):04X}" if ord(c) <= 0xFFFF else f"\\U{ord(c):08X}")


def _escaped(text: str, escape: Callable[[str], str]) -> str:
    return _BEYOND_ASCII.sub(lambda run: "".join(c if c.isprintable() else escape(c) for c in run[0]), text)
