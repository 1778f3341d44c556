"""`rollkeeper rollout`, `cancel`, `retry`, `pause`, `resume`, `rollback` and `promote`."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from rollkeeper.cluster import Context, Kubeconfig, Namespace, with_cluster
from rollkeeper.commands.arguments import Format, Name, Output, config_name

if TYPE_CHECKING:
    from controller.kube.client import Client
    from controller.summary.observation import Observation
    from rollkeeper.rollouts.changes import Change


def register(app: typer.Typer) -> None:
    for command in (rollout, cancel, retry, pause, resume, rollback, promote):
        app.command(rich_help_panel="Rollouts")(command)


def rollout(
    target: Name,
    again: Annotated[bool, typer.Option("--again", help="Keep the current images.")] = False,
    output: Output = None,
    namespace: Namespace = "",
    context: Context = "",
    kubeconfig: Kubeconfig = "",
) -> None:
    """Start a new revision, with the newest image at each trigger's tag."""
    from rollkeeper.rollouts import changes

    _steer(partial(changes.rollout, again=again), target, output, namespace, context, kubeconfig)


def cancel(
    target: Name,
    output: Output = None,
    namespace: Namespace = "",
    context: Context = "",
    kubeconfig: Kubeconfig = "",
) -> None:
    """Stop the running rollout and return to the last good revision."""
    from rollkeeper.rollouts import changes

    _steer(changes.cancel, target, output, namespace, context, kubeconfig)


def retry(
    target: Name,
    output: Output = None,
    namespace: Namespace = "",
    context: Context = "",
    kubeconfig: Kubeconfig = "",
) -> None:
    """Run a failed or cancelled rollout again, hooks included."""
    from rollkeeper.rollouts import changes

    _steer(changes.retry, target, output, namespace, context, kubeconfig)


def pause(
    target: Name,
    output: Output = None,
    namespace: Namespace = "",
    context: Context = "",
    kubeconfig: Kubeconfig = "",
) -> None:
    """Hold new revisions back. A running rollout and scaling carry on."""
    from rollkeeper.rollouts import changes

    _steer(partial(changes.set_paused, paused=True), target, output, namespace, context, kubeconfig)


def resume(
    target: Name,
    output: Output = None,
    namespace: Namespace = "",
    context: Context = "",
    kubeconfig: Kubeconfig = "",
) -> None:
    """Let new revisions start again."""
    from rollkeeper.rollouts import changes

    _steer(partial(changes.set_paused, paused=False), target, output, namespace, context, kubeconfig)


def rollback(
    target: Name,
    to: Annotated[int | None, typer.Option(min=1, help="The revision. Default: the last good one.")] = None,
    output: Output = None,
    namespace: Namespace = "",
    context: Context = "",
    kubeconfig: Kubeconfig = "",
) -> None:
    """Return to an earlier revision, and stay there until the next push."""
    from rollkeeper.rollouts import changes

    _steer(partial(changes.rollback, to=to or 0), target, output, namespace, context, kubeconfig)


def promote(
    target: Name,
    output: Output = None,
    namespace: Namespace = "",
    context: Context = "",
    kubeconfig: Kubeconfig = "",
) -> None:
    """Approve the canary step or cut-over that the rollout waits at."""
    from rollkeeper.rollouts import changes

    _steer(changes.promote, target, output, namespace, context, kubeconfig)


def _steer(
    decide: Callable[["Observation"], "Change"],
    target: list[str],
    output: Format | None,
    namespace: str,
    context: str,
    kubeconfig: str,
) -> None:
    name = config_name(target)

    from rollkeeper.rollouts import display, steering

    async def work(client: "Client", home: str) -> None:
        change = await steering.steer(client, home, name, decide)
        for warning in change.warnings:
            display.warn(warning)
        if output:
            result = {"namespace": home, "name": name, "revision": change.revision, "message": change.message}
            display.show_data(result, output)
        else:
            typer.echo(f"dc/{name}: {change.message}")

    with_cluster(work, namespace=namespace, context=context, kubeconfig=kubeconfig)
