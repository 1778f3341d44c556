"""`rollkeeper rollout`, `cancel`, `retry`, `pause`, `resume`, `rollback`, and `promote` or `approve`."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from rollkeeper.cluster import Context, Kubeconfig, Namespace, with_cluster
from rollkeeper.commands.arguments import (
    Format,
    Name,
    OptionalName,
    Output,
    Selector,
    config_name,
    label_selector,
    refuse,
)
from rollkeeper.errors import UserError

if TYPE_CHECKING:
    from controller.kube.client import Client
    from controller.summary.observation import Observation
    from rollkeeper.rollouts.changes import Change

_Every = Annotated[bool, typer.Option("--all", help="Every DeploymentConfig of the namespace.")]
_Everywhere = Annotated[
    bool, typer.Option("--all-namespaces", "-A", help="With -l or --all, look in every namespace.")
]


def register(app: typer.Typer) -> None:
    for command in (rollout, cancel, retry, pause, resume, rollback, promote):
        app.command(rich_help_panel="Rollouts")(command)
    app.command("approve", rich_help_panel="Rollouts", help="Another name for promote.")(promote)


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
    target: OptionalName = None,
    output: Output = None,
    namespace: Namespace = "",
    context: Context = "",
    kubeconfig: Kubeconfig = "",
    selector: Selector = None,
    every: _Every = False,
    all_namespaces: _Everywhere = False,
) -> None:
    """Hold new revisions back. A running rollout and scaling carry on."""
    _set_paused(target, selector, every, all_namespaces, output, namespace, context, kubeconfig, paused=True)


def resume(
    target: OptionalName = None,
    output: Output = None,
    namespace: Namespace = "",
    context: Context = "",
    kubeconfig: Kubeconfig = "",
    selector: Selector = None,
    every: _Every = False,
    all_namespaces: _Everywhere = False,
) -> None:
    """Let new revisions start again."""
    _set_paused(target, selector, every, all_namespaces, output, namespace, context, kubeconfig, paused=False)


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


def _set_paused(
    target: list[str] | None,
    selector: str | None,
    every: bool,
    everywhere: bool,
    output: Format | None,
    namespace: str,
    context: str,
    kubeconfig: str,
    *,
    paused: bool,
) -> None:
    ways = {"a name": target, "-l": selector is not None, "--all": every}
    given = [way for way, used in ways.items() if used]
    refuse(not given, "name a DeploymentConfig, or choose several with -l SELECTOR or --all")
    refuse(given[1:], f"{' and '.join(given)} each choose the DeploymentConfigs; keep only one")
    refuse(everywhere and target, "-A goes with -l or --all; for one DeploymentConfig, use -n")
    refuse(everywhere and namespace, "-A means every namespace; drop it, or drop -n")
    labels = label_selector(selector)

    from rollkeeper.rollouts import changes

    if target:
        _steer(partial(changes.set_paused, paused=paused), target, output, namespace, context, kubeconfig)
        return

    from rollkeeper.rollouts import display, listing, pausing

    def tell(outcome: pausing.PauseOutcome) -> None:
        where = f" in {outcome.namespace}" if everywhere else ""
        line = f"dc/{outcome.name}{where}: {outcome.message}"
        if outcome.failed:
            display.tell(f"error: {line}")
        elif not output:
            typer.echo(line)

    async def work(client: "Client", home: str) -> list[pausing.PauseOutcome]:
        scope = listing.Selection("" if everywhere else home, labels)
        return await pausing.set_paused(client, scope, paused=paused, tell=tell)

    outcomes = with_cluster(work, namespace=namespace, context=context, kubeconfig=kubeconfig)
    if output:
        display.show_data({"items": outcomes}, output)
    if failed := sum(outcome.failed for outcome in outcomes):
        verb = "pause" if paused else "resume"
        raise UserError(f"could not {verb} {failed} of {len(outcomes)} DeploymentConfigs; see above")
