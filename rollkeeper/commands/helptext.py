"""What `--help` shows after a flag: `--namespace NAMESPACE`, where Typer would show a Python type."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from typer.core import TyperArgument, TyperGroup, TyperOption

# By a flag's last word, where that word would not do itself.
_VALUES = {"kubeconfig": "FILE", "filename": "FILE"}
# At 80 columns, Typer's boxes would cut a longer one short. Its plain layout cuts nothing.
_WIDEST_FLAG_IN_A_BOX = 24


class PlainHelp(TyperGroup):
    """As the class of the root, it reaches every command, however that is registered."""

    # Typer exports neither the class of this context nor that of a command.
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        for command in _commands(self):
            parameters = command.get_params(ctx)
            for parameter in parameters:
                # `metavar` would not do: an argument's type is shown beside it.
                parameter.display_type_rich = partial(_value_name, parameter)
            if any(len(flag) > _WIDEST_FLAG_IN_A_BOX for each in parameters for flag in each.opts):
                command.rich_markup_mode = None
        return super().parse_args(ctx, args)


def _commands(command: Any) -> Iterator[Any]:
    yield command
    for below in getattr(command, "commands", {}).values():
        yield from _commands(below)


def _value_name(parameter: TyperArgument | TyperOption, ctx: Any) -> str:
    """An option's `metavar` if it has one, or its choices, `N` for a number, or the flag's last word."""
    kind = parameter.type_descriptor
    choices = "|".join(str(getattr(choice, "value", choice)) for choice in kind.choices or ())
    if isinstance(parameter, TyperArgument):
        return choices
    if parameter.is_flag or parameter.count:
        return ""
    number = "N" if kind.annotation in (int, float) else ""
    word = max(parameter.opts, key=len).rpartition("-")[2]
    return parameter.metavar or choices or number or _VALUES.get(word, word.upper())
