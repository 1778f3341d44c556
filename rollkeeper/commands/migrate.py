"""`rollkeeper convert` and `apply`: from OpenShift's manifests to a running application."""

from dataclasses import replace
from functools import partial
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
    RouteClass,
    RouteDomain,
    RouteForm,
    RouteGateway,
    RouteHttpsOnly,
    RouteListeners,
    RouteRedirect,
    RoutesAs,
    Strict,
    options_of,
    print_objects,
    route_target_of,
    warn,
)
from rollkeeper.errors import STOPPED_BY_STRICT, UserError

if TYPE_CHECKING:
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
        typer.Option(
            "--accept-losses", help="Drop what a Deployment cannot do, and Routes that cannot be translated."
        ),
    ] = False,
    routes: RoutesAs = None,
    route_domain: RouteDomain = "",
    route_gateway: RouteGateway = "",
    route_listener: RouteListeners = None,
    route_ingress_class: RouteClass = "",
    route_https_only_annotations: RouteHttpsOnly = None,
    route_redirect_annotations: RouteRedirect = None,
) -> None:
    """Print today's form of old manifests and Templates. Needs no cluster."""
    from rollkeeper.manifests import convert as converting
    from rollkeeper.manifests import ordering
    from rollkeeper.manifests import routes as routing

    if accept_losses and not (deployments or routes in (RouteForm.ingress, RouteForm.gateway)):
        raise UserError(
            "--accept-losses belongs to --deployments or to a translation of Routes; add one, or drop this"
        )
    route_target = route_target_of(
        routes,
        route_domain,
        route_gateway,
        route_listener,
        route_ingress_class,
        route_https_only_annotations,
        route_redirect_annotations,
    )
    doubts: list[str] = []
    options = options_of(
        files, param, param_file, ignore_unknown_parameters, rewrite_image, namespace, doubts.append
    )
    if routes:
        options = replace(options, routes=converting.RouteHandling.KEPT)
    conversion = converting.convert(_read(files, doubts, recursive=recursive), options)
    unservable = routing.foretell(conversion.objects) if routes is RouteForm.keep else ()
    _report([*conversion.warnings, *unservable], doubts, strict=strict)
    if names := ", ".join(sorted({name for _, name in conversion.generated})):
        fix = _KEEP_RUNNING_VALUES if deployments else "keep this output or set them with -p"
        warn(f"generated {names}; each run differs, so {fix}")
        if deployments and strict:
            raise UserError(STOPPED_BY_STRICT)
    objects = ordering.settings_first(conversion.objects)
    if route_target:
        objects = routing.translate(
            objects, route_target, namespace=namespace, accept_losses=accept_losses, strict=strict, warn=warn
        )
    if deployments:
        from rollkeeper.leaving import files as leaving

        objects = leaving.to_deployments(objects, accept_losses=accept_losses, strict=strict, warn=warn)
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
    from rollkeeper.manifests import convert as converting
    from rollkeeper.manifests import localnames

    connected = partial(with_cluster, namespace=namespace, context=context, kubeconfig=kubeconfig)
    doubts: list[str] = []
    options = options_of(
        files, param, param_file, ignore_unknown_parameters, rewrite_image, namespace, doubts.append
    )
    inputs = _read(files, doubts, recursive=recursive)
    conversion = converting.convert(inputs, options)
    # A Route's faults count only where it would be applied.
    if conversion.lacks_routes:
        from rollkeeper.manifests.target import TargetCluster

        is_served = connected(lambda client, default: TargetCluster(client, default).serves_routes())
        options = replace(
            options, routes=converting.RouteHandling.KEPT if is_served else converting.RouteHandling.UNSERVED
        )
        conversion = converting.convert(inputs, options)
    _report(localnames.without_moot(conversion.warnings, conversion.objects), doubts, strict=strict)
    if not conversion.objects:
        raise UserError("nothing to apply: every object was left out; see the warnings above")

    from rollkeeper.manifests import apply as applying

    warned: set[str] = set()

    def warn_once(message: str) -> None:
        if message not in warned:
            warned.add(message)
            warn(message)

    output = applying.Output(result=print, warn=warn_once)
    connected(
        lambda client, default: applying.apply(
            client, default, inputs, options, conversion, output, dry_run=dry_run, strict=strict
        )
    )


def _read(files: list[str], doubts: list[str], *, recursive: bool) -> list["InputFile"]:
    """`doubts` are the warnings about the flags."""
    from rollkeeper.manifests import sources

    for message in doubts:
        warn(message)
    return sources.read(files, recursive=recursive)


def _report(warnings: list[str], doubts: list[str], *, strict: bool) -> None:
    for message in warnings:
        warn(message)
    if strict and (doubts or warnings):
        raise UserError(STOPPED_BY_STRICT)
