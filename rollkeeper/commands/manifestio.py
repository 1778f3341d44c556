"""The flags and output that the commands for manifests share."""

import json
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rollkeeper.commands.arguments import Format
from rollkeeper.errors import UserError

if TYPE_CHECKING:
    from rollkeeper.manifests.convert import Options

Files = Annotated[
    list[str],
    typer.Option("--filename", "-f", help="A YAML or JSON file, a folder, or - for stdin. Repeatable."),
]
Recursive = Annotated[bool, typer.Option("--recursive", "-R", help="Read subfolders too.")]
Parameters = Annotated[
    list[str] | None,
    typer.Option("--param", "-p", metavar="NAME=VALUE", help="A Template parameter. Repeatable."),
]
ParameterFiles = Annotated[
    list[str] | None,
    typer.Option("--param-file", help="NAME=VALUE or NAME: VALUE lines. Repeatable; -p wins."),
]
IgnoreUnknown = Annotated[
    bool, typer.Option("--ignore-unknown-parameters", help="Allow parameters that no Template has.")
]
Rewrites = Annotated[
    list[str] | None,
    typer.Option(
        "--rewrite-image", metavar="OLD=NEW", help="Replace a host or host/path in images. Repeatable."
    ),
]
Strict = Annotated[
    bool, typer.Option("--strict", help="Stop at any warning about the files, image names or Pod Security.")
]
Output = Annotated[Format, typer.Option("--output", "-o", help="YAML documents, or a JSON List.")]


def options_of(
    files: list[str],
    assignments: list[str] | None,
    parameter_files: list[str] | None,
    ignore_unknown: bool,
    rewrites: list[str] | None,
    namespace: str,
    on_warning: Callable[[str], None] | None = None,
) -> "Options":
    """Warnings about the parameter files are printed, unless `on_warning` takes them."""
    from rollkeeper.manifests import exported, parameters, sources
    from rollkeeper.manifests.convert import Options

    if [*files, *(parameter_files or ())].count("-") > 1:
        raise UserError("standard input can be read only once; give '-' to one flag, and a file to the other")
    try:
        prefixes = exported.parse_prefixes(rewrites or ())
    except ValueError as error:
        raise UserError(f"--rewrite-image: {error}") from None
    return Options(
        parameters=parameters.collect(
            assignments or (), sources.read(parameter_files or ()), on_warning or warn
        ),
        ignore_unknown_parameters=ignore_unknown,
        namespace=namespace,
        image_prefixes=prefixes,
    )


def warn(message: str) -> None:
    from rollkeeper import escaping

    print(f"warning: {escaping.plain_text(message)}", file=sys.stderr)


def print_objects(objects: list[dict[str, Any]], output: Format) -> None:
    from rollkeeper import escaping

    if output is Format.json:
        text = json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}, indent=2) + "\n"
    else:
        text = escaping.yaml_text(objects)
    # Manifests are UTF-8 whatever the terminal's locale.
    sys.stdout.buffer.write(text.encode())
