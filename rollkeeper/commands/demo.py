"""`rollkeeper demo`."""

import typer


def register(app: typer.Typer) -> None:
    app.command()(demo)


def demo() -> None:
    """Watch three pushes roll out, one of them broken, on a throwaway local cluster."""
    from rollkeeper.sandbox import demo as story

    story.run()
