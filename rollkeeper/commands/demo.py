"""`rollkeeper demo`."""

from typing import Annotated

import typer


def register(app: typer.Typer) -> None:
    app.command()(demo)


def demo(
    console: Annotated[
        bool,
        typer.Option("--console", help="Show it in the web console too, and keep the cluster until Ctrl-C."),
    ] = False,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Only print the console's URL.")] = False,
) -> None:
    """Watch three pushes roll out, one of them broken, on a throwaway local cluster."""
    from rollkeeper.sandbox import demo as story

    story.run(console=console, browser=not no_browser)
