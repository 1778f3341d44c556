"""What is wrong with the rules that a write to a stream adds, changes or removes."""

import msgspec

from apis.imagestream import SpecTag, has_rule, is_bare
from apis.loose import Json, mapping, mappings, text, without_nulls
from apis.shapes import FieldError
from triggers.tagrules.rule import InvalidRule, ranking_of, repository_of


def errors(stream: Json, stored: Json | None) -> list[FieldError]:
    """For a stream whose types are right. A fault that is stored already does not count."""
    ruled = {tag.get("name"): tag for tag in _tags(stored or {}) if has_rule(tag)}
    found = []
    for tag in _tags(stream):
        before = ruled.get(tag.get("name"))
        if has_rule(tag):
            is_unchanged = before and _essence(before) == _essence(tag)
            fault = "" if is_unchanged else _fault(_view(tag))
            if before and fault and fault == _fault(_view(before)):
                continue
        else:
            fault = _fall_to_latest(tag, before) if before else ""
        if fault:
            found.append(FieldError(f"spec.tags[{tag['name']}]", fault))
    return found


def _tags(stream: Json) -> list[Json]:
    return mappings(mapping(stream.get("spec")).get("tags"))


def _essence(tag: Json) -> list[object]:
    return [tag.get(key) for key in ("from", "annotations", "reference")]


def _view(tag: Json) -> SpecTag:
    return msgspec.convert(without_nulls(tag), SpecTag)


def _fault(tag: SpecTag) -> str:
    assert tag.rule
    try:
        repository_of(tag)
        ranking_of(tag.rule)
    except InvalidRule as error:
        return str(error)
    return ""


def _fall_to_latest(tag: Json, before: Json) -> str:
    source = mapping(tag.get("from"))
    name = text(source.get("name")).strip()
    if source.get("kind") != "DockerImage" or source != before.get("from") or not is_bare(name):
        return ""
    return (
        f"would import {name}:latest once its tag rule is gone; name a tag or a digest in from.name, "
        "as `oc tag --source=docker IMAGE STREAM:TAG` does"
    )
