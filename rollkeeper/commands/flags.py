"""Turns a settings dataclass into a command: one flag, and one `ROLLKEEPER_` variable, per field."""

import dataclasses
import inspect
from collections.abc import Callable
from typing import Any, TypeVar

import typer

S = TypeVar("S")


def settings_command(settings_type: type[S], action: Callable[[S], None]) -> Callable[..., None]:
    fields = dataclasses.fields(settings_type)  # type: ignore[arg-type]
    lists = {field.name for field in fields if isinstance(field.default, tuple)}
    whole = {field.name for field in fields if field.metadata.get("has_commas")}

    def command(**values: Any) -> None:
        for name in lists:
            given = values[name] or ()
            parts = given if name in whole else (part.strip() for value in given for part in value.split(","))
            values[name] = tuple(part for part in parts if part)
        action(settings_type(**values))

    parameters = [
        inspect.Parameter(
            field.name,
            inspect.Parameter.KEYWORD_ONLY,
            annotation=list[str] if field.name in lists else field.type,
            default=typer.Option(
                [*field.default] if isinstance(field.default, tuple) else field.default,
                help=field.metadata["help"],
                min=field.metadata["minimum"],
                envvar=f"ROLLKEEPER_{field.name.upper()}",
                show_default=bool(field.default),
            ),
        )
        for field in fields
    ]
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    command.__doc__ = action.__doc__
    return command
