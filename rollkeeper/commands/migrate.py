"""`rollkeeper convert` and `apply`: from OpenShift's manifests to a running application."""

from typing import TYPE_CHECKING, Annotated

import typer

from rollkeeper.cluster import Context, Kubeconfig, Namespace, with_cluster
from rollkeeper.commands.arguments import Format
from rollkeeper.commands.export import export as export
from rollkeeper.commands.manifestio import (
    Files,
    IgnoreUnknown,
    Output,
    ParameterFiles,
    Parameters,
    Recursive,
    Rewrites,
    Strict,
    options_of,
    print_objects,
    warn,
)
from rollkeeper.errors import STOPPED_BY_STRICT, UserError

if TYPE_CHECKING:
    from rollkeeper.manifests.convert import Conversion, Options
    from rollkeeper.manifests.sources import InputFile

_KEEP_RUNNING_VALUES = (
    "this output would replace the passwords of an app that already runs; pass its values with -p"
)


def register(app: typer.Typer) -> None:
    for command in (convert, apply):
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
    deployments: Annotated[
        bool, typer.Option("--deployments", help="Print a Deployment in place of each DeploymentConfig.")
    ] = False,
    accept_losses: Annotated[
        bool,
        typer.Option("--accept-losses", help="With --deployments: drop what a Deployment cannot do."),
    ] = False,
) -> None:
    """Print today's form of old manifests and Templates. Needs no cluster."""
    doubts: list[str] = []
    options = options_of(
        files, param, param_file, ignore_unknown_parameters, rewrite_image, namespace, doubts.append
    )
    _, conversion = _convert(files, options, doubts, recursive=recursive, strict=strict)
    if names := ", ".join(sorted({name for _, name in conversion.generated})):
        fix = _KEEP_RUNNING_VALUES if deployments else "keep this output or set them with -p"
        warn(f"generated {names}; each run differs, so {fix}")
        if deployments and strict:
            raise UserError(STOPPED_BY_STRICT)
    objects = conversion.objects
    if deployments:
        from rollkeeper.leaving import files as leaving

        objects = leaving.to_deployments(objects, accept_losses=accept_losses, strict=strict, warn=warn)
    elif accept_losses:
        raise UserError("--accept-losses belongs to --deployments; add that, or drop this")
    if omit_placeholders:
        from rollkeeper.manifests import placeholders

        for obj in objects:
            placeholders.omit(obj)
    print_objects(objects, output)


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
    doubts: list[str] = []
    options = options_of(
        files, param, param_file, ignore_unknown_parameters, rewrite_image, namespace, doubts.append
    )
    inputs, conversion = _convert(files, options, doubts, recursive=recursive, strict=strict, applying=True)
    if not conversion.objects:
        raise UserError("nothing to apply: every object was left out; see the warnings above")

    from rollkeeper.manifests import apply as applying

    warned: set[str] = set()

    def warn_once(message: str) -> None:
        if message not in warned:
            warned.add(message)
            warn(message)

    output = applying.Output(result=print, warn=warn_once)
    with_cluster(
        lambda client, default: applying.apply(
            client, default, inputs, options, conversion, output, dry_run=dry_run, strict=strict
        ),
        namespace=namespace,
        context=context,
        kubeconfig=kubeconfig,
    )


def _convert(
    files: list[str],
    options: "Options",
    doubts: list[str],
    *,
    recursive: bool,
    strict: bool,
    applying: bool = False,
) -> tuple[list["InputFile"], "Conversion"]:
    """`doubts` are the warnings about `options`."""
    from rollkeeper.manifests import convert as converting
    from rollkeeper.manifests import localnames, sources

    for message in doubts:
        warn(message)
    inputs = sources.read(files, recursive=recursive)
    conversion = converting.convert(inputs, options)
    warnings = conversion.warnings
    if applying:
        warnings = localnames.without_moot(warnings, conversion.objects)
    for message in warnings:
        warn(message)
    if strict and (doubts or warnings):
        raise UserError(STOPPED_BY_STRICT)
    return inputs, conversion
