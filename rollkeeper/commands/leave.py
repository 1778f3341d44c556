"""`rollkeeper to-deployment`."""

from typing import TYPE_CHECKING, Annotated

import typer

from rollkeeper.cluster import Context, Kubeconfig, Namespace, with_cluster
from rollkeeper.commands.arguments import Name, config_name

if TYPE_CHECKING:
    from controller.kube.client import Client


def register(app: typer.Typer) -> None:
    app.command("to-deployment", rich_help_panel="Migrating")(to_deployment)


def to_deployment(
    target: Name,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the plan and change nothing.")] = False,
    accept_losses: Annotated[
        bool, typer.Option("--accept-losses", help="Drop what a Deployment cannot do, such as hooks.")
    ] = False,
    namespace: Namespace = "",
    context: Context = "",
    kubeconfig: Kubeconfig = "",
) -> None:
    """Hand a DeploymentConfig's running pods to a Deployment. If it is interrupted, run it again."""
    name = config_name(target)

    from rollkeeper.leaving.handover import HandoverRun
    from rollkeeper.rollouts import display

    async def work(client: "Client", home: str) -> None:
        await HandoverRun(client, home, name, accept_losses, dry_run, typer.echo, display.warn).run()

    with_cluster(work, namespace=namespace, context=context, kubeconfig=kubeconfig)
