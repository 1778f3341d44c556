"""`rollkeeper freeze` and `unfreeze`."""

import time
from typing import TYPE_CHECKING, Annotated

import typer

from rollkeeper.cluster import Context, Kubeconfig, Namespace, with_cluster
from rollkeeper.commands.arguments import Format, duration_seconds
from rollkeeper.errors import EXIT_USAGE, UserError

if TYPE_CHECKING:
    from controller.kube.client import Client
    from rollkeeper.rollouts.freezing import FreezeOutcome

_Selector = Annotated[
    str | None,
    typer.Option("--selector", "-l", help="Only workloads with these labels, as in kubectl. Default: all."),
]
_RuleName = Annotated[
    str | None, typer.Option("--name", help="The ReleaseRule's name. Default: one that follows from -l.")
]
_Everywhere = Annotated[
    bool, typer.Option("--all-namespaces", "-A", help="Every namespace, by a rule in the controller's own.")
]
_ControllerNamespace = Annotated[
    str, typer.Option(help="With -A, where Rollkeeper is installed. Default: where its Lease is.")
]
_Timeout = Annotated[str, typer.Option(metavar="DURATION", help="How long to wait for the controller.")]


def register(app: typer.Typer) -> None:
    for command in (freeze, unfreeze):
        app.command(rich_help_panel="Rollouts")(command)


def freeze(
    selector: _Selector = None,
    duration: Annotated[
        str | None, typer.Option("--for", metavar="DURATION", help="End after, say, 2h or 3d.")
    ] = None,
    until: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="End at, say, 2027-01-02T08:00Z. Default: when it is lifted."),
    ] = None,
    since: Annotated[
        str | None, typer.Option("--from", metavar="TIME", help="Start then. Default: at once.")
    ] = None,
    reason: Annotated[str, typer.Option(help="Shown to those whom it holds.")] = "",
    allow_manual: Annotated[
        bool, typer.Option("--allow-manual", help="Hold only what triggers start.")
    ] = False,
    name: _RuleName = None,
    all_namespaces: _Everywhere = False,
    controller_namespace: _ControllerNamespace = "",
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print the rule, and write nothing.")] = False,
    output: Annotated[Format | None, typer.Option("--output", "-o", help="Print the rule.")] = None,
    timeout: _Timeout = "30s",
    namespace: Namespace = "",
    context: Context = "",
    kubeconfig: Kubeconfig = "",
) -> None:
    """Let no new rollout start in a namespace. Running rollouts, rollbacks and scaling carry on."""
    from rollkeeper.rollouts import display, freezes, freezing

    _check_place(namespace, controller_namespace, everywhere=all_namespaces)
    aim, seconds = freezes.target(selector, name, everywhere=all_namespaces), duration_seconds(timeout)
    wanted = freezes.spec(
        aim,
        time.time(),
        since=since,
        until=until,
        duration=duration,
        reason=reason,
        allow_manual=allow_manual,
    )

    async def work(client: "Client", home: str) -> None:
        if all_namespaces:
            home = controller_namespace or await freezing.controller_namespace(client)
        if dry_run:
            await freezing.replaceable(client, home, aim)
        else:
            _show(await freezing.freeze(client, home, aim, wanted, seconds), only_warnings=bool(output))
        if dry_run or output:
            display.show_data(freezes.manifest(home, aim.name, wanted), output or Format.yaml)

    with_cluster(work, namespace=namespace, context=context, kubeconfig=kubeconfig)


def unfreeze(
    selector: _Selector = None,
    name: _RuleName = None,
    all_namespaces: _Everywhere = False,
    controller_namespace: _ControllerNamespace = "",
    timeout: _Timeout = "30s",
    namespace: Namespace = "",
    context: Context = "",
    kubeconfig: Kubeconfig = "",
) -> None:
    """Lift the freeze that was made with the same -l or --name. What it held then rolls out."""
    from rollkeeper.rollouts import freezes, freezing

    _check_place(namespace, controller_namespace, everywhere=all_namespaces)
    aim, seconds = freezes.target(selector, name, everywhere=all_namespaces), duration_seconds(timeout)

    async def work(client: "Client", home: str) -> None:
        if all_namespaces:
            home = controller_namespace or await freezing.controller_namespace(client)
        _show(await freezing.unfreeze(client, home, aim, seconds))

    with_cluster(work, namespace=namespace, context=context, kubeconfig=kubeconfig)


def _check_place(namespace: str, controller_namespace: str, *, everywhere: bool) -> None:
    if everywhere and namespace:
        raise UserError("-A means every namespace; drop it, or drop -n", exit_code=EXIT_USAGE)
    if controller_namespace and not everywhere:
        raise UserError("--controller-namespace needs -A", exit_code=EXIT_USAGE)


def _show(outcome: "FreezeOutcome", *, only_warnings: bool = False) -> None:
    from rollkeeper.rollouts import display, rendering

    if not only_warnings:
        display.show(map(rendering.words, outcome.lines))
    for warning in outcome.warnings:
        display.warn(warning)
