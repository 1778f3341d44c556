"""Processes an OpenShift Template as `oc process` does, for the CLI and the gateway."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from apis import expressions, jsontext, shapes
from apis.kubeyaml import VALUE_BYTES, BadInput
from apis.loose import Json, mapping, mappings, text

# What parameters and labels may add to one Template.
MAX_SUBSTITUTED_BYTES = 16 * 2**20
MAX_GENERATED_BYTES = 256 * 2**10

_NAME = re.compile(r"[A-Za-z0-9_]+")
_TEXT_REFERENCE = re.compile(r"\$\{([A-Za-z0-9_]+)\}")
JSON_REFERENCE = re.compile(r"\$\{\{([A-Za-z0-9_]+)\}\}")
_PARAMETER_SHAPES = {"value": "string", "generate": "string", "from": "string", "required": "boolean"}


@dataclass(frozen=True)
class Processed:
    objects: list[Any]
    generated: dict[str, str]
    message: str = ""


class MissingValues(BadInput):
    def __init__(self, names: list[str]) -> None:
        super().__init__(
            f"no value for the required {', '.join(names)}; pass -p {names[0]}=VALUE or --param-file"
        )
        self.names = names


def declared(template: Json) -> set[str]:
    return {text(parameter.get("name")) for parameter in mappings(template.get("parameters"))}


def process(
    template: Json, given: Mapping[str, str], warn: Callable[[str], None], *, may_be_empty: bool = False
) -> Processed:
    for key, shape in (("objects", "[]any"), ("parameters", "[]{}any"), ("labels", "{}string")):
        if template.get(key) is not None and (errors := shapes.type_errors(template[key], shape, key)):
            raise BadInput(str(errors[0]))
    originals = template.get("objects") or []
    if not (originals or may_be_empty):
        raise BadInput("objects: is empty; list the Template's objects there")
    values, generated = _values(mappings(template.get("parameters")), given)
    substitute = _Substitution(values)
    labels = {
        substitute.in_text(key): substitute.as_text(value)
        for key, value in mapping(template.get("labels")).items()
    }
    substitute.count(len(originals) * sum(VALUE_BYTES + len(k) + len(v) for k, v in labels.items()))
    objects = []
    for original in originals:
        obj = substitute(original)
        if labels and isinstance(obj, dict) and obj.get("metadata") is None:
            obj["metadata"] = {}
        metadata = mapping(mapping(obj).get("metadata"))
        namespace = text(mapping(mapping(original).get("metadata")).get("namespace"))
        if namespace and "${" not in namespace and metadata.pop("namespace", None):
            name = metadata.get("name") or metadata.get("generateName") or "(unnamed)"
            warn(f"{obj.get('kind')}/{name}: a Template ignores the fixed namespace {namespace!r}")
        if labels and isinstance(metadata.get("labels") or {}, dict):
            metadata["labels"] = {**mapping(metadata.get("labels")), **labels}
        objects.append(obj)
    return Processed(objects, generated, substitute.in_text(text(template.get("message"))))


def _values(declarations: list[Json], given: Mapping[str, str]) -> tuple[dict[str, str], dict[str, str]]:
    values: dict[str, str] = {}
    generated: dict[str, str] = {}
    missing: list[str] = []
    generated_bytes = 0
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
                values[name] = generated[name] = expressions.generate(parameter.get("from") or "")
            except BadInput as error:
                raise BadInput(f"parameter {name}: {error}") from None
            generated_bytes += len(values[name])
            if generated_bytes > MAX_GENERATED_BYTES:
                raise BadInput(
                    f"parameter {name}: the generated values exceed {MAX_GENERATED_BYTES >> 10} KiB in all; "
                    "shorten their expressions"
                )
        if parameter.get("required") and not values[name]:
            missing.append(name)
    if missing:
        raise MissingValues(missing)
    return values, generated


class _Substitution:
    """Replaces references in keys and values, in one pass: a parameter's value is never searched."""

    def __init__(self, values: Mapping[str, str]) -> None:
        self._values = values
        self._added_bytes = 0

    def __call__(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self.in_text(key): self(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self(item) for item in value]
        if not isinstance(value, str) or "${" not in value:
            return value
        whole = JSON_REFERENCE.fullmatch(value)
        if whole is None:
            return self.in_text(value)
        replaced = self._look_up(whole)
        # A list or a map takes far more memory than its spelling.
        self.count(VALUE_BYTES * sum(map(replaced.count, ",[{")))
        try:
            return jsontext.json_value(replaced)
        except json.JSONDecodeError:
            return replaced

    def as_text(self, value: str | None) -> str:
        """For a label, which is text even if it is written as `${{NAME}}`."""
        whole = JSON_REFERENCE.fullmatch(value or "")
        return self._look_up(whole) if whole else self.in_text(value or "")

    def in_text(self, value: str) -> str:
        return _TEXT_REFERENCE.sub(self._look_up, value)

    def _look_up(self, reference: re.Match[str]) -> str:
        # An undeclared name stays as written: it is usually a shell variable in a script.
        value = self._values.get(reference[1], reference[0])
        self.count(len(value))
        return value

    def count(self, added_bytes: int) -> None:
        self._added_bytes += added_bytes
        if self._added_bytes > MAX_SUBSTITUTED_BYTES:
            raise BadInput(
                f"parameters and labels expand to more than {MAX_SUBSTITUTED_BYTES >> 20} MiB; "
                "move large values into a ConfigMap or Secret"
            )
