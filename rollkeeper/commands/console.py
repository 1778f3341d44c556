"""`rollkeeper console`."""

import os
from typing import Annotated

import typer

from rollkeeper.cluster import Context, Kubeconfig, with_cluster
from rollkeeper.errors import EXIT_USAGE, UserError

TOKEN_VARIABLE = "ROLLKEEPER_CONSOLE_TOKEN"


def register(app: typer.Typer) -> None:
    app.command(rich_help_panel="Rollouts")(console)


def console(
    port: Annotated[
        int, typer.Option(min=0, max=65535, show_default=False, help="The port. Default: a free one.")
    ] = 0,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Only print the URL.")] = False,
    read_only: Annotated[bool, typer.Option("--read-only", help="Offer no action, and accept none.")] = False,
    address: Annotated[
        str, typer.Option(help="Where to listen; * is everywhere. Beyond loopback, it needs --read-only.")
    ] = "127.0.0.1",
    allowed_host: Annotated[
        list[str] | None, typer.Option(help="A name that browsers reach it by. Repeat it for several.")
    ] = None,
    no_token: Annotated[
        bool, typer.Option("--no-token", help="With --read-only: leave signing in to a proxy in front.")
    ] = False,
    namespace: Annotated[
        list[str] | None,
        typer.Option(
            "--namespace", "-n", help="Show only this one. Repeat it for several. Default: all that you may."
        ),
    ] = None,
    context: Context = "",
    kubeconfig: Kubeconfig = "",
) -> None:
    """Open a live web page of every app and stream, with your own rights."""
    from rollkeeper.console import server

    given = os.environ.get(TOKEN_VARIABLE, "").strip() or None
    if given and no_token:
        raise UserError(f"--no-token contradicts {TOKEN_VARIABLE}; drop one of them", exit_code=EXIT_USAGE)
    options = server.ConsoleOptions(
        address=address.strip("[]"),
        port=port,
        namespaces=_split(namespace),
        read_only=read_only,
        browser=not no_browser,
        allowed_hosts=_split(allowed_host),
        token="" if no_token else given,
        context=context,
        kubeconfig=kubeconfig,
    )
    with_cluster(
        lambda client, home: server.serve(client, home, options, server.until_stopped),
        context=context,
        kubeconfig=kubeconfig,
    )


def _split(values: list[str] | None) -> tuple[str, ...]:
    return tuple(filter(None, (part.strip() for value in values or () for part in value.split(","))))
