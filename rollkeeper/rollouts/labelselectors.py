"""kubectl's `-l` as a LabelSelector. Spellings that differ only in order, spacing or `==` give the same."""

import re
from typing import NamedTuple

from apis import podrules
from apis.meta import Json
from rollkeeper.errors import EXIT_USAGE, UserError

_WORD = r"[^\s,()=!<>]"
_EXISTS = re.compile(rf"(!?)\s*({_WORD}+)")
_EQUALS = re.compile(rf"({_WORD}+)\s*(==?|!=)\s*({_WORD}*)")
_AMONG = re.compile(rf"({_WORD}+)\s+(in|notin)\s*\(([^()]*)\)")
_COMMA_BETWEEN_TERMS = re.compile(r",(?![^()]*\))")
_FIX = "write it like tier=prod, 'tier in (prod,edge),team!=ops' or '!canary'"


class _Term(NamedTuple):
    key: str
    operator: str
    values: tuple[str, ...] = ()


def parse(text: str) -> Json:
    terms = sorted({_term(part.strip(), text) for part in _COMMA_BETWEEN_TERMS.split(text)})
    labels: dict[str, str] = {}
    expressions = []
    for key, operator, values in terms:
        for value in values or ("",):
            if fault := next(iter(podrules.check_labels({key: value}, "")), None):
                raise _bad(text, fault.message)
        if operator == "In" and len(values) == 1 and key not in labels:
            labels[key] = values[0]
        else:
            expressions.append(
                {"key": key, "operator": operator, **({"values": [*values]} if values else {})}
            )
    selector = {"matchLabels": labels, "matchExpressions": expressions}
    return {field: value for field, value in selector.items() if value}


def _term(part: str, text: str) -> _Term:
    if found := _EXISTS.fullmatch(part):
        return _Term(found[2], "DoesNotExist" if found[1] else "Exists")
    if found := _EQUALS.fullmatch(part):
        return _Term(found[1], "NotIn" if found[2] == "!=" else "In", (found[3],))
    if found := _AMONG.fullmatch(part):
        values = sorted({value.strip() for value in found[3].split(",")})
        return _Term(found[1], "In" if found[2] == "in" else "NotIn", tuple(values))
    if "<" in part or ">" in part:
        raise _bad(text, "it cannot compare numbers; list them, as in 'shard in (1,2)'")
    raise _bad(text, f"{part!r} is not a requirement; {_FIX}" if part else f"a requirement is empty; {_FIX}")


def _bad(text: str, why: str) -> UserError:
    return UserError(f"-l {text!r} is not a usable selector: {why}", exit_code=EXIT_USAGE)
