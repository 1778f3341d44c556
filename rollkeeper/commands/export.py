"""`rollkeeper export`: what a cluster holds, as files for `apply`."""

from typing import Annotated, Any

import typer

from rollkeeper.cluster import Context, Kubeconfig, Namespace
from rollkeeper.commands.arguments import Format
from rollkeeper.commands.manifestio import Output, print_objects
from rollkeeper.errors import EXIT_USAGE, UserError


def register(app: typer.Typer) -> None:
    app.command(rich_help_panel="Migrating")(export)


def export(
    namespace: Namespace = "",
    context: Context = "",
    kubeconfig: Kubeconfig = "",
    output: Output = Format.yaml,
    all_namespaces: Annotated[
        bool, typer.Option("--all-namespaces", "-A", help="Every namespace but the cluster's own.")
    ] = False,
    with_dependencies: Annotated[
        bool,
        typer.Option(
            "--with-dependencies",
            help="Also the Services, ConfigMaps, service accounts, claims, autoscalers and disruption "
            "budgets that the DeploymentConfigs use.",
        ),
    ] = False,
    with_secrets: Annotated[
        bool,
        typer.Option(
            "--with-secrets",
            help="As --with-dependencies, and their Secrets and the Routes' keys, unencrypted.",
        ),
    ] = False,
    images: Annotated[
        bool,
        typer.Option(
            "--images", help="In place of objects, list the images to copy: IMAGE PATH on each line."
        ),
    ] = False,
) -> None:
    """Print a namespace's DeploymentConfigs, streams, revisions, policies and Routes, for apply. Uses oc."""
    from rollkeeper.manifests import export as exporting
    from rollkeeper.manifests import kinds
    from rollkeeper.rollouts.display import warn

    if all_namespaces and namespace:
        raise UserError("-A and -n both say what to export; drop one", exit_code=EXIT_USAGE)
    if images and (with_dependencies or with_secrets):
        raise UserError("--images prints no objects; run it by itself, without --with-", exit_code=EXIT_USAGE)
    live = exporting.fetch(
        namespace=namespace,
        context=context,
        kubeconfig=kubeconfig,
        warn=warn,
        all_namespaces=all_namespaces,
        with_dependencies=with_dependencies or with_secrets,
        with_secrets=with_secrets,
    )
    if images:
        objects = [obj for obj in live if not kinds.is_route(obj)]
    else:
        objects = exporting.portable(live, warn, namespaces=all_namespaces, with_secrets=with_secrets)
    if not objects and all_namespaces:
        raise UserError("the cluster has no DeploymentConfigs or ImageStreams; check --context")
    if not objects:
        place = f"the namespace {namespace}" if namespace else "oc's current project"
        raise UserError(f"{place} has no DeploymentConfigs or ImageStreams; choose another with -n")
    if images:
        _print_images(objects, output)
    else:
        print_objects(objects, output)


def _print_images(objects: list[dict[str, Any]], output: Format) -> None:
    from rollkeeper.manifests import copies
    from rollkeeper.rollouts import display

    found = copies.images(objects)
    if output is Format.json:
        display.show_data({"images": found}, output)
        return
    for entry in found:
        for path in entry.paths:
            print(entry.image, path)
    if elsewhere := sum(not entry.paths for entry in found):
        display.warn(
            f"images in other registries need no copy and are left out ({elsewhere}); -o json lists all"
        )
