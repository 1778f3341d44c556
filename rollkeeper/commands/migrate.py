"""`rollkeeper convert`, `apply` and `export`: from OpenShift's manifests to a running application."""

import json
import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rollkeeper.cluster import Context, Kubeconfig, Namespace, with_cluster
from rollkeeper.commands.arguments import Format
from rollkeeper.errors import UserError

if TYPE_CHECKING:
    from rollkeeper.manifests.convert import Conversion, Options
    from rollkeeper.manifests.sources import InputFile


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
    list[str] | None, typer.Option("--param-file", help="A file of NAME=VALUE lines. Repeatable; -p wins.")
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
Strict = Annotated[bool, typer.Option("--strict", help="Stop if converting gives any warning.")]
Output = Annotated[Format, typer.Option("--output", "-o", help="YAML documents, or a JSON List.")]


def register(app: typer.Typer) -> None:
    for command in (convert, apply, export):
        app.command(rich_help_panel="Migrating")(command)


def convert(
    files: Files,
    param: Parameters = None,
    param_file: ParameterFiles = None,
    ignore_unknown_parameters: IgnoreUnknown = False,
    recursive: Recursive = False,
    rewrite_image: Rewrites = None,
    namespace: Annotated[str, typer.Option("--namespace", "-n", help="Move exported objects here.")] = "",
    strict: Strict = False,
    output: Output = Format.yaml,
    omit_placeholders: Annotated[
        bool,
        typer.Option(
            "--omit-placeholders",
            help="Leave out blank images that a trigger fills in, for server-side apply.",
        ),
    ] = False,
) -> None:
    """Print today's form of old manifests and Templates. Needs no cluster."""
    options = _options(files, param, param_file, ignore_unknown_parameters, rewrite_image, namespace)
    _, conversion = _convert(files, options, recursive=recursive, strict=strict)
    if names := sorted({name for _, name in conversion.generated}):
        _warn(f"generated {', '.join(names)}; each run differs, so keep this output or set them with -p")
    if omit_placeholders:
        from rollkeeper.manifests import placeholders

        for obj in conversion.objects:
            placeholders.omit(obj)
    _print(conversion.objects, output)


def apply(
    files: Files,
    param: Parameters = None,
    param_file: ParameterFiles = None,
    ignore_unknown_parameters: IgnoreUnknown = False,
    recursive: Recursive = False,
    rewrite_image: Rewrites = None,
    strict: Strict = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Check with the server and change nothing.")
    ] = False,
    namespace: Namespace = "",
    context: Context = "",
    kubeconfig: Kubeconfig = "",
) -> None:
    """Convert manifests, check them all with the cluster, then create or update them."""
    options = _options(files, param, param_file, ignore_unknown_parameters, rewrite_image, namespace)
    inputs, conversion = _convert(files, options, recursive=recursive, strict=strict)
    if not conversion.objects:
        raise UserError("nothing to apply: every object was left out; see the warnings above")

    from rollkeeper.manifests import apply as applying

    warned: set[str] = set()

    def warn_once(message: str) -> None:
        if message not in warned:
            warned.add(message)
            _warn(message)

    output = applying.Output(result=print, warn=warn_once)
    with_cluster(
        lambda client, default: applying.apply(
            client, default, inputs, options, conversion, output, dry_run=dry_run
        ),
        namespace=namespace,
        context=context,
        kubeconfig=kubeconfig,
    )


def export(
    namespace: Namespace = "",
    context: Context = "",
    kubeconfig: Kubeconfig = "",
    output: Output = Format.yaml,
) -> None:
    """Print a namespace's DeploymentConfigs, streams, revisions and policies, for apply. Uses oc."""
    from rollkeeper.manifests import export as exporting

    objects = exporting.portable(
        exporting.fetch(namespace=namespace, context=context, kubeconfig=kubeconfig, warn=_warn), _warn
    )
    if not objects:
        place = f"the namespace {namespace}" if namespace else "oc's current project"
        raise UserError(f"{place} has no DeploymentConfigs or ImageStreams; choose another with -n")
    _print(objects, output)


def _options(
    files: list[str],
    assignments: list[str] | None,
    parameter_files: list[str] | None,
    ignore_unknown: bool,
    rewrites: list[str] | None,
    namespace: str,
) -> "Options":
    from rollkeeper.manifests import exported, parameters, sources
    from rollkeeper.manifests.convert import Options

    if [*files, *(parameter_files or ())].count("-") > 1:
        raise UserError("standard input can be read only once; give '-' to one flag, and a file to the other")
    try:
        prefixes = exported.parse_prefixes(rewrites or ())
    except ValueError as error:
        raise UserError(f"--rewrite-image: {error}") from None
    return Options(
        parameters=parameters.collect(assignments or (), sources.read(parameter_files or ())),
        ignore_unknown_parameters=ignore_unknown,
        namespace=namespace,
        image_prefixes=prefixes,
    )


def _convert(
    files: list[str], options: "Options", *, recursive: bool, strict: bool
) -> tuple[list["InputFile"], "Conversion"]:
    from rollkeeper.manifests import convert as converting
    from rollkeeper.manifests import sources

    inputs = sources.read(files, recursive=recursive)
    conversion = converting.convert(inputs, options)
    for message in conversion.warnings:
        _warn(message)
    if strict and conversion.warnings:
        raise UserError("stopped at the warnings above; fix them, or drop --strict")
    return inputs, conversion


def _warn(message: str) -> None:
    print(f"warning: {message}", file=sys.stderr)


def _print(objects: list[dict[str, Any]], output: Format) -> None:
    from apis import kubeyaml

    if output is Format.json:
        text = json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}, indent=2) + "\n"
    else:
        text = kubeyaml.dump_all(objects)
    # Manifests are UTF-8 whatever the terminal's locale.
    sys.stdout.buffer.write(text.encode())
