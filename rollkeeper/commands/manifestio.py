"""The flags and output that the commands for manifests share."""

import json
import sys
from collections.abc import Callable
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rollkeeper.commands.arguments import Format
from rollkeeper.errors import EXIT_USAGE, UserError

if TYPE_CHECKING:
    from rollkeeper.manifests.convert import Options
    from rollkeeper.manifests.routetargets import OfflineTarget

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


class RouteForm(StrEnum):
    keep = "keep"
    ingress = "ingress"
    gateway = "gateway"


def _route_flag(name: str, metavar: str, explanation: str) -> Any:
    """A long `metavar` would cut the flags' names short in an 80-column help."""
    return typer.Option(name, metavar=metavar, help=explanation, rich_help_panel="Routes", show_default=False)


RoutesAs = Annotated[
    RouteForm | None,
    _route_flag("--routes", "FORM", "keep, or translate to ingress or gateway. Default: leave Routes out."),
]
RouteDomain = Annotated[str, _route_flag("--route-domain", "DOMAIN", "The domain of Routes with no host.")]
RouteGateway = Annotated[
    str, _route_flag("--route-gateway", "NS/NAME", "The Gateway. Default: default/gateway.")
]
RouteListeners = Annotated[
    list[str] | None,
    _route_flag(
        "--route-listener",
        "SPEC",
        "PROTOCOL=NAME[:PORT], for HTTP, HTTPS or TLS. Repeatable. Default: HTTP=http:80, HTTPS=https:443.",
    ),
]
RouteClass = Annotated[str, _route_flag("--route-ingress-class", "NAME", "The class of the Ingresses.")]
RouteHttpsOnly = Annotated[
    list[str] | None,
    _route_flag("--route-https-only-annotations", "KEY=VAL", "With these, an Ingress serves no plain HTTP."),
]
RouteRedirect = Annotated[
    list[str] | None,
    _route_flag("--route-redirect-annotations", "KEY=VAL", "With these, an Ingress redirects to HTTPS."),
]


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


def route_target_of(
    form: RouteForm | None,
    domain: str,
    gateway: str,
    listeners: list[str] | None,
    class_name: str,
    https_only: list[str] | None,
    redirect: list[str] | None,
) -> "OfflineTarget | None":
    """None unless Routes are translated."""
    for flag, value, forms in (
        ("--route-domain", domain, ("ingress", "gateway")),
        ("--route-gateway", gateway, ("gateway",)),
        ("--route-listener", listeners, ("gateway",)),
        ("--route-ingress-class", class_name, ("ingress",)),
        ("--route-https-only-annotations", https_only, ("ingress",)),
        ("--route-redirect-annotations", redirect, ("ingress",)),
    ):
        if value and form not in forms:
            message = f"{flag} belongs to --routes {' or '.join(forms)}; add that, or drop this"
            raise UserError(message, exit_code=EXIT_USAGE)
    if form in (None, RouteForm.keep):
        return None
    from rollkeeper.manifests import routetargets

    try:
        if form is RouteForm.gateway:
            return routetargets.gateway(domain, gateway, listeners or ())
        return routetargets.ingress(domain, class_name, https_only or (), redirect or ())
    except ValueError as error:
        raise UserError(str(error), exit_code=EXIT_USAGE) from None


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
