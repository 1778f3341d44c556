"""`rollkeeper export`: what a cluster holds, as files for `apply`."""

import typer

from rollkeeper.cluster import Context, Kubeconfig, Namespace
from rollkeeper.commands.arguments import Format
from rollkeeper.commands.manifestio import Output, print_objects, warn
from rollkeeper.errors import UserError


def register(app: typer.Typer) -> None:
    app.command(rich_help_panel="Migrating")(export)


def export(
    namespace: Namespace = "",
    context: Context = "",
    kubeconfig: Kubeconfig = "",
    output: Output = Format.yaml,
) -> None:
    """Print a namespace's DeploymentConfigs, streams, revisions and policies, for apply. Uses oc."""
    from rollkeeper.manifests import export as exporting

    objects = exporting.portable(
        exporting.fetch(namespace=namespace, context=context, kubeconfig=kubeconfig, warn=warn), warn
    )
    if not objects:
        place = f"the namespace {namespace}" if namespace else "oc's current project"
        raise UserError(f"{place} has no DeploymentConfigs or ImageStreams; choose another with -n")
    print_objects(objects, output)
