"""The `rollkeeper` command."""

import sys

import typer

from rollkeeper.commands import migrate, run, sandbox
from rollkeeper.errors import UserError

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False)


@app.callback()
def _root() -> None:
    """OpenShift's DeploymentConfigs and image triggers for any Kubernetes."""


for _module in (run, sandbox, migrate):
    _module.register(app)


def main() -> None:
    try:
        app(prog_name="rollkeeper")
    except UserError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(error.exit_code)
