"""Fail if a public name or parameter of the release is gone or has changed: `python -m hack.check_api`."""

import contextlib
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import griffe

from hack import release


class _OurIdioms(griffe.Extension):
    def on_attribute_instance(self, *, attr: griffe.Attribute, **_: Any) -> None:
        """In `flag(default, help)`, the help text is no part of the default."""
        if isinstance(attr.value, griffe.ExprCall) and str(attr.value.function) == "flag":
            default, _help, *limits = attr.value.arguments
            attr.value.arguments = [default, *limits]

    def on_module_members(self, *, mod: griffe.Module, **_: Any) -> None:
        """A class's old name, kept as `Old = New`, is compared with the class that it names.

        A type variable is nobody's API.
        """
        for name, member in list(mod.members.items()):
            value = member.value if isinstance(member, griffe.Attribute) else None
            if str(value).startswith("TypeVar("):
                member.public = False
            if isinstance(value, griffe.ExprName) and isinstance(mod.members.get(value.name), griffe.Class):
                mod.del_member(name)
                mod.set_member(name, griffe.Alias(name, mod.members[value.name]))


def breakages(old_root: Path, new_root: Path, packages: tuple[str, ...] = release.PACKAGES) -> list[str]:
    old, new = _load(old_root, packages), _load(new_root, packages)
    _follow_moves(new, packages)
    found = (each for name in packages for each in griffe.find_breaking_changes(old[name], new[name]))
    # A constant may get a new value, but may not go.
    kept = (each for each in found if each.kind is not griffe.BreakageKind.ATTRIBUTE_CHANGED_VALUE)
    return sorted({f"{each.obj.path}: {each.kind.value} {_parameter(each)}".strip() for each in kept})


def _parameter(breakage: griffe.Breakage) -> str:
    named = (
        value for value in (breakage.old_value, breakage.new_value) if isinstance(value, griffe.Parameter)
    )
    return next((f"({parameter.name})" for parameter in named), "")


def _load(root: Path, packages: tuple[str, ...]) -> griffe.ModulesCollection:
    extensions = griffe.load_extensions(_OurIdioms())
    loader = griffe.GriffeLoader(extensions=extensions, search_paths=[root], allow_inspection=False)
    modules = [loader.load(name, try_relative_path=False) for name in packages]
    loader.resolve_aliases(implicit=True, external=False)
    holders = [holder for module in modules for holder in _holders(module)]
    for cls in (holder for holder in holders if isinstance(holder, griffe.Class)):
        _add_constructor(cls)
    return loader.modules_collection


def _follow_moves(tree: griffe.ModulesCollection, packages: tuple[str, ...]) -> None:
    """griffe passes over a definition that is now imported or inherited, so put each in its old place."""
    holders = [holder for name in packages for holder in _holders(tree[name])]
    for holder, members in [(holder, dict(holder.all_members)) for holder in holders]:
        for name, member in members.items():
            with contextlib.suppress(griffe.AliasResolutionError):
                if member.is_alias and not member.final_target.is_module:
                    holder.members[name] = member.final_target


def _holders(parent: Any) -> Iterator[griffe.Module | griffe.Class]:
    yield parent
    for member in parent.members.values():
        if isinstance(member, griffe.Module | griffe.Class):
            yield from _holders(member)


def _add_constructor(cls: griffe.Class) -> None:
    """griffe derives one from the fields of a dataclass, but not of a msgspec struct or a named tuple."""
    lineage = [*reversed(cls.mro()), cls]
    if not any(str(base).endswith(("Struct", "NamedTuple")) for each in lineage for base in each.bases):
        return
    kinds = {False: griffe.ParameterKind.positional_or_keyword, True: griffe.ParameterKind.keyword_only}
    fields = {
        name: griffe.Parameter(name, kind=kinds[each.keywords.get("kw_only") == "True"], default=member.value)
        for each in lineage
        for name, member in each.members.items()
        if isinstance(member, griffe.Attribute) and member.annotation and "property" not in member.labels
    }
    parameters = sorted(fields.values(), key=lambda field: field.kind is kinds[True])
    cls.set_member("__init__", griffe.Function("__init__", parameters=griffe.Parameters(*parameters)))


def main() -> None:
    with tempfile.TemporaryDirectory() as directory:
        try:
            found = breakages(release.unpack(Path(directory)), release.ROOT)
        except release.Missing as error:
            sys.exit(f"error: {error}")
    if found:
        advice = "Keep a moved name importable, and put a new parameter last, with a default."
        sys.exit("\n".join([f"Programs written against {release.COMMIT} would break:", *found, advice]))
    print(f"The API of {release.COMMIT} is kept.")


if __name__ == "__main__":
    main()
