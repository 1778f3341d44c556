"""A label selector as it is written in our own kinds, and what may be wrong with one."""

from collections.abc import Iterator

from apis.strict import Strict


class _Requirement(Strict, frozen=True):
    key: str
    operator: str
    values: tuple[str, ...] = ()


class WrittenSelector(Strict, frozen=True):
    match_labels: dict[str, str] = {}
    match_expressions: tuple[_Requirement, ...] = ()


def errors(selector: WrittenSelector | None) -> Iterator[str]:
    """Each starts with its path below the selector."""
    for index, term in enumerate(selector.match_expressions if selector else ()):
        if term.operator not in ("In", "NotIn", "Exists", "DoesNotExist"):
            yield f".matchExpressions[{index}].operator: write In, NotIn, Exists or DoesNotExist"
        elif bool(term.values) != (term.operator in ("In", "NotIn")):
            yield f".matchExpressions[{index}].values: give some for In and NotIn, and none for the others"
