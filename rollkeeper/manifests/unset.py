"""Lets a Template be judged before its parameters are known. Pure.

A parameter that is required or generated, and has no value, stands for itself as `${NAME}`. Objects then
still refer to each other by the same names, and no two runs differ.
"""

import copy
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

from apis.loose import Json, mapping, mappings, text
from apis.shapes import FieldError
from rollkeeper.manifests import kinds

_MATCHED = ("spec.selector.", "spec.template.metadata.labels.")


def stand_ins(template: Json, given: Mapping[str, str]) -> dict[str, str]:
    return {
        name: f"${{{name}}}"
        for parameter in mappings(template.get("parameters"))
        if (name := text(parameter.get("name")))
        and not given.get(name, parameter.get("value"))
        and (parameter.get("required") or (parameter.get("generate") and name not in given))
    }


def required(template: Json, names: Collection[str]) -> list[str]:
    """Those of the names that the user must supply."""
    parameters = mappings(template.get("parameters"))
    return [p["name"] for p in parameters if text(p.get("name")) in names and not p.get("generate")]


def own_errors(
    obj: Json, references: Collection[str], check: Callable[[Json], list[FieldError]]
) -> list[FieldError]:
    """What `check` finds wrong whatever values the references get."""
    errors = check(obj)
    if not (errors and references):
        return errors
    obj = copy.deepcopy(obj)
    open_fields = dict(_open_fields(obj, "", references))
    # A field of the wrong type stops validation early, so those go and it runs again.
    for path in {_dotted(error.field) for error in errors if error.wrong_type} & open_fields.keys():
        holder, key = open_fields[path]
        holder[key] = None
    # Whether a selector matches the pods' labels is open as long as either of them is.
    open_labels = any(path.startswith(_MATCHED) for path in open_fields)
    never_match = _lacks_a_selected_label(obj)

    def may_pass(error: FieldError) -> bool:
        path = _dotted(error.field)
        if never_match and f"{path}." in _MATCHED:
            return False
        if path in open_fields or any(reference in str(error) for reference in references):
            return True
        return open_labels and f"{path}." in _MATCHED

    return [error for error in check(_without_holes(obj)) if not may_pass(error)]


def _lacks_a_selected_label(obj: Json) -> bool:
    selector = mapping(mapping(obj.get("spec")).get("selector")) if kinds.is_config(obj) else {}
    labels = mapping(mapping(kinds.pod_template(obj)[1].get("metadata")).get("labels"))
    return bool(selector.keys() - labels.keys()) and "${" not in "".join((*selector, *labels))


def _without_holes(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_holes(item) for key, item in value.items() if item is not None}
    return [_without_holes(item) for item in value] if isinstance(value, list) else value


def _dotted(field: str) -> str:
    return field.replace("[", ".").replace("]", "")


def _open_fields(value: Any, path: str, references: Collection[str]) -> Iterator[tuple[str, tuple[Any, Any]]]:
    """The path of each text that holds a reference, with its list or map and its place there."""
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        here = f"{path}.{key}" if path else str(key)
        if isinstance(item, dict | list):
            yield from _open_fields(item, here, references)
        elif isinstance(item, str) and "${" in item and any(reference in item for reference in references):
            yield _dotted(here), (value, key)
