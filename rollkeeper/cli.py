"""The `rollkeeper` command. Commands import what they need when they run, so that `--help` is quick."""

import io
import os
import sys
from typing import Annotated

import typer

from rollkeeper.commands import (
    assess,
    console,
    demo,
    doctor,
    export,
    freeze,
    gateway,
    leave,
    migrate,
    notify,
    run,
    sandbox,
    status,
    steer,
)
from rollkeeper.commands.arguments import in_typer_order
from rollkeeper.commands.helptext import PlainHelp
from rollkeeper.errors import UserError

app = typer.Typer(
    cls=PlainHelp,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"rollkeeper {version('rollkeeper')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """OpenShift's DeploymentConfigs and image triggers for any Kubernetes."""


for _module in (
    status,
    console,
    steer,
    freeze,
    notify,
    run,
    gateway,
    doctor,
    demo,
    sandbox,
    assess,
    migrate,
    export,
    leave,
):
    _module.register(app)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(in_typer_order(sys.argv[1:]), prog_name="rollkeeper")
    except UserError as error:
        # Messages quote the cluster, which must not get to drive the terminal.
        message = "".join(c if c.isprintable() or c == "\n" else " " for c in str(error))
        print(f"error: {message}", file=sys.stderr)
        sys.exit(error.exit_code)
    finally:
        _flush()


def _flush() -> None:
    """Python would otherwise meet a closed pipe as it exits, and complain."""
    try:
        if sys.stdout:
            sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
