"""From old manifests to today's objects. Needs no cluster, and reports every problem at once."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import partial
from typing import Any

from apis import defaults, legacy, processing, routerules, shapes, snapshot, validation
from apis.loose import Json, mapping, text, without_nulls
from apis.shapes import FieldError
from rollkeeper.errors import UserError
from rollkeeper.manifests import (
    configcopies,
    exported,
    guards,
    kinds,
    reliance,
    routeform,
    scalars,
    sources,
    unset,
)
from rollkeeper.manifests.limits import BadInput
from rollkeeper.manifests.sources import InputFile

_MAX_PROBLEMS_SHOWN = 30
_MAX_FIELDS_SHOWN = 5
_BASE64 = re.compile(r"(?:[A-Za-z0-9+/]{4})*+(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?")
_TEXT_MAPS = ("labels", "annotations", "data", "stringData")
_UNSERVED = (
    "left out, because this cluster serves no Routes; turn them on in Rollkeeper's chart (docs/routes.md), "
    "or translate them with rollkeeper convert --routes ingress or --routes gateway"
)

# A generated parameter: the position of its Template in the input, and its name.
ParameterKey = tuple[int, str]


class RouteHandling(Enum):
    """Whether Routes are kept, or else why they are left out."""

    KEPT = auto()
    UNASKED = auto()
    UNSERVED = auto()


@dataclass(frozen=True)
class Options:
    parameters: Mapping[str, str] = field(default_factory=dict)
    ignore_unknown_parameters: bool = False
    namespace: str = ""
    image_prefixes: Mapping[str, str] = field(default_factory=dict)
    # Values that an earlier run generated, used in place of new ones.
    remembered: Mapping[ParameterKey, str] = field(default_factory=dict)
    routes: RouteHandling = RouteHandling.UNASKED


@dataclass(frozen=True)
class Conversion:
    objects: list[Json]
    warnings: list[str]
    generated: dict[ParameterKey, str]
    lacks_routes: bool = False
    """Whether any was left out."""


@dataclass(frozen=True)
class Sighting:
    """One object of the input: in today's form if it has one, and otherwise as written."""

    obj: Json
    file: str = ""
    problems: tuple[str, ...] = ()
    unset: tuple[str, ...] = ()
    """The required parameters of its Template that have no value."""


@dataclass(frozen=True)
class Survey:
    sightings: list[Sighting]
    unreadable: list[tuple[str, str]]
    """A file, and why all or a part of it gave no objects."""


def convert(inputs: Sequence[InputFile], options: Options) -> Conversion:
    """Raises `UserError` unless every object is usable."""
    return _Converter(options).run(inputs)


def survey(inputs: Sequence[InputFile], options: Options) -> Survey:
    """Every object, those that `convert` leaves out or refuses included. Parameters may be unset."""
    return _Converter(replace(options, routes=RouteHandling.KEPT), allow_unset=True).survey(inputs)


def refusal(problems: Sequence[str], consequence: str = "") -> UserError:
    if len(problems) == 1:
        return UserError(problems[0] + (f" ({consequence})" if consequence else ""))
    lines = [f"{len(problems)} problems{f' ({consequence})' if consequence else ''}:"]
    lines += problems[:_MAX_PROBLEMS_SHOWN]
    if len(problems) > _MAX_PROBLEMS_SHOWN:
        lines.append(f"and {len(problems) - _MAX_PROBLEMS_SHOWN} more")
    return UserError("\n  ".join(lines))


def field_errors(obj: Json) -> list[FieldError]:
    """What can be found wrong with one of today's objects without a cluster."""
    if kinds.is_config(obj):
        errors = validation.validate_config(defaults.default_config(obj, creating=True))
        return errors or snapshot.size_errors(obj)
    if kinds.is_stream(obj):
        history = mapping(obj.get("status")).get("tags", [])
        return validation.validate_stream(obj) + shapes.type_errors(history, "[]StatusTag", "status.tags")
    errors = shapes.type_errors(obj["metadata"], "ObjectMeta", "metadata")
    if not (obj["metadata"].get("name") or obj["metadata"].get("generateName")):
        errors.append(FieldError("metadata.name", "is missing; name the object"))
    if kinds.is_route(obj):
        # Its rules stop at the first wrong type, which may be one that is named already.
        errors += routerules.errors(obj | {"metadata": {}} if errors else obj)
    path, pod = kinds.pod_template(obj)
    errors += shapes.type_errors(pod, "PodTemplateSpec", path)
    if path and obj["kind"] in kinds.WORKLOADS:
        selector = mapping(mapping(obj.get("spec")).get("selector"))
        if not (selector.get("matchLabels") or selector.get("matchExpressions")):
            errors.append(
                FieldError("spec.selector", "has no matchLabels; put the pods' labels under that key")
            )
    if obj["apiVersion"] == "v1" and obj["kind"] == "Service":
        errors += shapes.type_errors(obj.get("spec", {}), "ServiceSpec", "spec")
    if obj["apiVersion"] == "v1" and obj["kind"] in ("Secret", "ConfigMap"):
        for key in ("data", "stringData"):
            errors += shapes.type_errors(obj.get(key, {}), "{}string", key)
        # The server's own refusal of a patch would print the whole Secret.
        for key, value in mapping(obj.get("data")).items() if obj["kind"] == "Secret" else ():
            if not _BASE64.fullmatch(text(value).replace("\n", "").replace("\r", "")):
                errors.append(FieldError(f"data[{key}]", "is not base64; encode it, or use stringData"))
    return errors


@dataclass(frozen=True)
class _Origin:
    """The Template that an object comes from: its unset parameters as `${NAME}`, and the required ones."""

    references: tuple[str, ...]
    required: tuple[str, ...]


class _Converter:
    def __init__(self, options: Options, *, allow_unset: bool = False) -> None:
        self._options = options
        self._allow_unset = allow_unset
        self._survey = Survey([], [])
        self._origins: dict[tuple[object, ...], str] = {}
        self._objects: dict[tuple[object, ...], Json] = {}
        self._warnings: list[str] = []
        self._problems: list[str] = []
        self._generated: dict[ParameterKey, str] = {}
        self._declared: set[str] = set()
        self._old_registries: set[str] = set()
        self._template_count = 0
        self._lacks_routes = False

    def survey(self, inputs: Sequence[InputFile]) -> Survey:
        self._read(inputs)
        if self._survey.sightings and not self._survey.unreadable:
            self._check_parameters()
        return self._survey

    def run(self, inputs: Sequence[InputFile]) -> Conversion:
        self._read(inputs)
        if self._objects and not self._problems:
            self._check_parameters()
        if self._problems:
            raise refusal(self._problems)
        if not self._objects and not self._warnings:
            raise UserError(
                f"{', '.join(source.name for source in inputs)}: no objects found; check the input"
            )
        self._warnings += [
            f"images name OpenShift's internal registry; copy them, and pass --rewrite-image {host}=NEW_HOST"
            for host in sorted(self._old_registries)
        ]
        objects = self._without_stray_copies(list(self._objects.values()))
        return Conversion(objects, self._warnings, self._generated, self._lacks_routes)

    def _without_stray_copies(self, objects: list[Json]) -> list[Json]:
        strays = {id(obj): obj for obj in configcopies.strays(objects)}
        for obj in strays.values():
            self._warn(
                kinds.label(obj),
                f"left out, because it is a copy for a revision of {kinds.config_of_copy(obj)} that is not "
                "in the input; pass both in one run, or remove it",
            )
        return [obj for obj in objects if id(obj) not in strays]

    def _read(self, inputs: Sequence[InputFile]) -> None:
        for source in inputs:
            refuse = partial(self._refuse, source.name)
            try:
                documents = sources.parse(source.data, partial(self._warn, source.name), spelt=True)
            except BadInput as error:
                refuse(str(error))
                continue
            for obj in _flatten(documents, refuse):
                if kinds.is_template(obj):
                    self._process(obj, source.name)
                else:
                    self._add(obj, source.name)

    def _check_parameters(self) -> None:
        unknown = sorted(self._options.parameters.keys() - self._declared)
        if unknown and not self._options.ignore_unknown_parameters:
            raise UserError(
                f"no Template has the parameter {', '.join(unknown)}; "
                "check the spelling, or pass --ignore-unknown-parameters"
            )

    def _warn(self, where: str, message: str) -> None:
        self._warnings.append(f"{where}: {message}")

    def _refuse(self, file: str, message: str) -> None:
        if (file, message) not in self._survey.unreadable[-1:]:
            self._problems.append(f"{file}: {message}")
            self._survey.unreadable.append((file, message))

    def _process(self, original: Json, file: str) -> None:
        self._template_count += 1
        position, label = self._template_count, kinds.label(original)
        given = {name: value for (at, name), value in self._options.remembered.items() if at == position}
        given |= self._options.parameters
        converted: list[str] = []
        obj = scalars.settle_template(original, given, converted)
        if converted:
            self._warn(f"{file}: {label}", _retyped(converted))
        self._declared |= processing.declared(obj)
        stand_ins = unset.stand_ins(obj, given) if self._allow_unset else {}
        try:
            processed = processing.process(obj, given | stand_ins, partial(self._warn, file))
        except BadInput as error:
            self._refuse(file, f"{label}: {error}")
            return
        self._generated |= {(position, name): value for name, value in processed.generated.items()}
        origin = _Origin(tuple(stand_ins.values()), tuple(unset.required(obj, stand_ins)))
        for item in _flatten(processed.objects, lambda message: self._refuse(file, f"{label}: {message}")):
            self._add(item, file, origin)

    def _add(self, written: Json, file: str, origin: _Origin | None = None) -> None:
        converted: list[str] = []
        original = scalars.settle(written, converted)
        where = f"{file}: {kinds.label(original)}"
        warn = partial(self._warn, where)
        references, required = (origin.references, origin.required) if origin else ((), ())

        def record(obj: Json, problems: Sequence[str] = ()) -> None:
            self._problems += [f"{where}: {problem}" for problem in problems]
            self._survey.sightings.append(Sighting(obj, file, tuple(problems), required))

        instead = kinds.replacement(original)
        if kinds.is_meant_as_route(original):
            if self._options.routes is not RouteHandling.KEPT:
                warn(_UNSERVED if self._options.routes is RouteHandling.UNSERVED else f"left out; {instead}")
                self._lacks_routes = True
                return
        elif instead:
            warn(f"left out, because only OpenShift serves it; {instead}")
            record(original)
            return
        try:
            obj = self._modernise(original, warn, references)
        except BadInput as error:
            record(original, [str(error)])
            return
        if obj is None:
            return
        errors = unset.own_errors(obj, references, field_errors)
        problems = [f"{problem}{_hint(problem, origin is not None)}" for problem in errors]
        if not (errors or references) and (problem := guards.problem(obj)):
            # A stored policy or Notifier may be invalid, and a backup that has one must still restore.
            (problems.append if kinds.is_rule(obj) else warn)(problem)
        record(obj, problems)
        if problems or self._allow_unset:
            return
        if converted:
            warn(_retyped(converted))
        metadata = obj["metadata"]
        if kinds.is_config(obj) and (warning := validation.name_warning(metadata.get("name", ""))):
            warn(str(warning))
        for found in reliance.of(obj):
            warn(str(found))
        group = obj["apiVersion"].rpartition("/")[0]
        key = (group, obj["kind"], metadata.get("namespace"), metadata.get("name") or len(self._objects))
        home, other = text(original["metadata"].get("namespace")), self._origins.get(key)
        if home and other and home != other:
            self._problems.append(
                f"{where}: is in the namespaces {other!r} and {home!r}, and -n would make one of the two; "
                "drop -n, or export each namespace by itself"
            )
        elif key in self._objects:
            warn("appears more than once; the last one is used")
        self._objects[key], self._origins[key] = obj, home

    def _modernise(
        self, original: Json, warn: Callable[[str], None], references: Collection[str]
    ) -> Json | None:
        if not text(original.get("apiVersion")):
            raise BadInput("apiVersion: is missing; add it, such as v1")
        if "items" in original and original["apiVersion"] == "v1":
            kinds.check_kind(original)  # A misspelt List has no metadata either.
        if not isinstance(original.get("metadata"), dict):
            raise BadInput("metadata: is missing or not a map; add it, with a name")
        nulls: list[str] = []
        obj: Json = without_nulls(_blank_null_text(original, "", nulls))
        if exported.is_made_by_owner(obj):
            warn("left out, because its owner makes it")
            return None
        if kinds.is_meant_as_route(obj) and routeform.lost_its_claim(obj):
            warn("left out, because another Route held its host or path; remove its status to take it along")
            return None
        is_export = exported.is_export(obj)
        legacy.upgrade(obj)
        kinds.check_kind(obj)
        exported.strip(obj, warn)
        if not any(reference in text(obj["metadata"].get("namespace")) for reference in references):
            self._place(obj, is_export=is_export)
        self._old_registries |= exported.rewrite_images(obj, self._options.image_prefixes)

        unknown: list[str] = []
        path, pod = kinds.pod_template(obj)
        if kinds.is_config(obj) or kinds.is_stream(obj):
            obj = shapes.without_unknown(obj, obj["kind"], unknown)
        elif kinds.is_route(obj):
            obj = routeform.tidied(obj, unknown)
        elif pod:
            known = shapes.without_unknown(pod, "PodTemplateSpec", unknown, path)
            pod.clear()
            pod.update(known)
        if nulls:
            warn(f"null is taken as empty: {_some(nulls)}")
        if unknown:
            warn(f"unknown fields were dropped, as OpenShift drops them: {_some(unknown)}")
        return obj

    def _place(self, obj: Json, *, is_export: bool) -> None:
        wanted, stated = self._options.namespace, obj["metadata"].get("namespace")
        if stated == "":
            del obj["metadata"]["namespace"]
        elif wanted and stated and stated != wanted:
            if not is_export:
                raise BadInput(f"metadata.namespace: is {stated!r}, but -n says {wanted!r}; drop one of them")
            exported.move(obj, wanted)


def _flatten(
    values: list[Any], refuse: Callable[[str], None], defaults: Json | None = None
) -> Iterator[Json]:
    """The objects in documents, arrays and Lists. The items of a typed List may omit their kind."""
    for value in values:
        if value is None or value == {}:
            continue
        if isinstance(value, list):
            yield from _flatten(value, refuse)
            continue
        if not isinstance(value, dict):
            refuse("holds a plain value where an object belongs; a manifest has apiVersion and kind")
            continue
        obj = {**(defaults or {}), **value}
        kind = text(obj.get("kind"))
        if not kind:
            keys = _some([repr(key[:40]) for key in obj])
            refuse(f"an object has no kind (its keys are {keys}); add one, or leave this file out")
        elif kind != "List" and not (kind.endswith("List") and "items" in obj):
            yield obj
        elif not isinstance(obj.get("items") or [], list):
            refuse(f"{kind}: items: is not a list; start each object with '- '")
        else:
            inherited = {"apiVersion": obj.get("apiVersion"), "kind": kind.removesuffix("List")}
            yield from _flatten(obj.get("items") or [], refuse, None if kind == "List" else inherited)


def _blank_null_text(value: Any, path: str, nulls: list[str]) -> Any:
    """Note the nulls that a person wrote. In a map of text a null was "", so its key stays."""
    if isinstance(value, list):
        nulls += [f"{path}[{index}]" for index, item in enumerate(value) if item is None]
        return [_blank_null_text(item, f"{path}[{index}]", nulls) for index, item in enumerate(value)]
    if not isinstance(value, dict) or path in ("status", "metadata.managedFields"):
        return value
    copy = {}
    for key, item in value.items():
        here = f"{path}.{key}" if path else key
        is_text = path.rpartition(".")[2] in _TEXT_MAPS
        # Go itself writes these as null.
        is_gos = (
            key in ("creationTimestamp", "generation", "annotations", "status") or here == "spec.to.weight"
        )
        if item is None and (is_text or not is_gos):
            nulls.append(here)
        copy[key] = "" if item is None and is_text else _blank_null_text(item, here, nulls)
    return copy


def _hint(problem: FieldError, from_template: bool) -> str:
    if from_template and problem.needs_unquoting:
        return " (for a parameter, write ${{NAME}} and give it a value)"
    if "${" in problem.message:
        return " (only the parameters that a Template declares are filled in)"
    return " (this looks like a Helm chart: run helm template first)" if "{{" in problem.message else ""


def _retyped(fields: Sequence[str]) -> str:
    # Values are not echoed: an environment variable may hold a password.
    return (
        f"converted to the field's type, from the text as typed: {_some(fields)}; "
        "put text in quotes and leave numbers and booleans bare, since other tools refuse these"
    )


def _some(words: Sequence[str]) -> str:
    more = len(words) - _MAX_FIELDS_SHOWN
    return ", ".join(words[:_MAX_FIELDS_SHOWN]) + (f" and {more} more" if more > 0 else "")
