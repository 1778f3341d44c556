"""Processes an OpenShift Template, as `oc process --local` does."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from apis import shapes
from apis.loose import Json, mapping, mappings, text
from rollkeeper.manifests import kinds, limits, parameters, sources
from rollkeeper.manifests.limits import BadInput

_NAME = re.compile(r"[A-Za-z0-9_]+")
_TEXT_REFERENCE = re.compile(r"\$\{([A-Za-z0-9_]+)\}")
_JSON_REFERENCE = re.compile(r"\$\{\{([A-Za-z0-9_]+)\}\}")
_PARAMETER_SHAPES = {"value": "string", "generate": "string", "from": "string", "required": "boolean"}


@dataclass(frozen=True)
class Processed:
    objects: list[Any]
    generated: dict[str, str]


def declared(template: Json) -> set[str]:
    return {text(parameter.get("name")) for parameter in mappings(template.get("parameters"))}


def process(template: Json, given: Mapping[str, str], warn: Callable[[str], None]) -> Processed:
    for key, shape in (("objects", "[]any"), ("parameters", "[]{}any"), ("labels", "{}string")):
        if template.get(key) is not None and (errors := shapes.type_errors(template[key], shape, key)):
            raise BadInput(str(errors[0]))
    if not template.get("objects"):
        raise BadInput("objects: is empty; list the Template's objects there")
    values, generated = _values(mappings(template.get("parameters")), given)
    substitute = _Substitution(values)
    labels = substitute(template.get("labels") or {})
    objects = []
    for original in template["objects"]:
        obj = substitute(original)
        metadata = mapping(mapping(obj).get("metadata"))
        namespace = text(mapping(mapping(original).get("metadata")).get("namespace"))
        if namespace and "${" not in namespace:
            del metadata["namespace"]
            warn(f"{kinds.label(obj)}: a Template ignores the fixed namespace {namespace!r}")
        if labels and isinstance(metadata.get("labels") or {}, dict):
            metadata["labels"] = {**mapping(metadata.get("labels")), **labels}
        objects.append(obj)
    return Processed(objects, generated)


def _values(declarations: list[Json], given: Mapping[str, str]) -> tuple[dict[str, str], dict[str, str]]:
    values: dict[str, str] = {}
    generated: dict[str, str] = {}
    missing: list[str] = []
    for index, parameter in enumerate(declarations):
        name = text(parameter.get("name"))
        if not _NAME.fullmatch(name):
            raise BadInput(f"parameters[{index}].name: is not a name; use letters, digits and '_'")
        for key, shape in _PARAMETER_SHAPES.items():
            if parameter.get(key) is not None and (errors := shapes.type_errors(parameter[key], shape, key)):
                raise BadInput(f"parameter {name}: {errors[0]}")
        values[name] = given.get(name, parameter.get("value") or "")
        if not values[name] and name not in given and parameter.get("generate"):
            if parameter["generate"] != "expression":
                raise BadInput(f"parameter {name}: generate: the only generator is 'expression'; use that")
            try:
                values[name] = generated[name] = parameters.generate(parameter.get("from") or "")
            except BadInput as error:
                raise BadInput(f"parameter {name}: {error}") from None
        if parameter.get("required") and not values[name]:
            missing.append(name)
    if missing:
        raise BadInput(
            f"no value for the required {', '.join(missing)}; pass -p {missing[0]}=VALUE or --param-file"
        )
    return values, generated


class _Substitution:
    """Replaces references in keys and values, in one pass: a parameter's value is never searched."""

    def __init__(self, values: Mapping[str, str]) -> None:
        self._values = values
        self._added_bytes = 0

    def __call__(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self._in_text(key): self(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self(item) for item in value]
        if not isinstance(value, str) or "${" not in value:
            return value
        whole = _JSON_REFERENCE.fullmatch(value)
        if whole is None:
            return self._in_text(value)
        replaced = self._look_up(whole)
        try:
            return sources.json_value(replaced)
        except json.JSONDecodeError:
            return replaced

    def _in_text(self, value: str) -> str:
        return _TEXT_REFERENCE.sub(self._look_up, value)

    def _look_up(self, reference: re.Match[str]) -> str:
        # An undeclared name stays as written: it is usually a shell variable in a script.
        value = self._values.get(reference[1], reference[0])
        self._added_bytes += len(value)
        if self._added_bytes > limits.MAX_SUBSTITUTED_BYTES:
            raise BadInput(
                f"parameters expand to more than {limits.MAX_SUBSTITUTED_BYTES >> 20} MiB; "
                "move large values into a ConfigMap or Secret"
            )
        return value
