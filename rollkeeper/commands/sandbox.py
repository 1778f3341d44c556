"""`rollkeeper sandbox up|env|down`."""

import shlex
import signal
import sys
from pathlib import Path
from typing import Annotated

import typer

Directory = Annotated[
    Path | None,
    typer.Option("--dir", help="The sandbox's folder.", show_default="~/.cache/rollkeeper/sandbox"),
]


def register(app: typer.Typer) -> None:
    group = typer.Typer(no_args_is_help=True, help="Run a local cluster with a simulated node.")
    for command in (up, env, down):
        group.command()(command)
    app.add_typer(group, name="sandbox")


def up(
    directory: Directory = None,
    controller: Annotated[bool, typer.Option(help="Start the controller.")] = True,
    gateway: Annotated[bool, typer.Option(help="Start the gateway for oc.")] = True,
    kubernetes: Annotated[
        str | None,
        typer.Option(
            metavar="VERSION", help="The Kubernetes to run, such as 1.29.", show_default="the newest"
        ),
    ] = None,
) -> None:
    """Start a real control plane, a registry, a simulated node and Rollkeeper, on loopback."""
    from rollkeeper.sandbox import lifecycle

    # As an exception, a signal stops whatever has been started so far.
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    sandbox = lifecycle.up(
        directory,
        controller=controller,
        gateway=gateway,
        kubernetes=kubernetes,
        report=lambda line: typer.echo(line, err=True),
    )
    option = f" --dir {shlex.quote(sandbox.path)}" if directory else ""
    typer.echo("The sandbox is up. Its node is simulated: pods report status, but no container runs.")
    typer.echo(f'  eval "$(rollkeeper sandbox env{option})"')


def env(directory: Directory = None) -> None:
    """Print the `export` lines that point a shell at the sandbox."""
    from rollkeeper.sandbox.state import Sandbox

    for name, value in Sandbox.load(directory).env().items():
        typer.echo(f"export {name}={shlex.quote(value)}")


def down(directory: Directory = None) -> None:
    """Stop the sandbox and delete its data. The logs stay."""
    from rollkeeper.sandbox import lifecycle

    typer.echo("The sandbox is down." if lifecycle.down(directory) else "No sandbox was running.")
