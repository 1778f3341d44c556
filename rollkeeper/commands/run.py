"""`rollkeeper run`."""

import typer

from controller.settings import Settings
from rollkeeper.commands.flags import settings_command
from rollkeeper.errors import UserError


def run(settings: Settings) -> None:
    """Run the controller."""
    import uvloop

    from controller import manager
    from controller.kube.errors import ConnectionSettingsError
    from controller.kube.leader import LeadershipLost
    from controller.serving import StartupError

    try:
        uvloop.run(manager.run(settings))
    except (ConnectionSettingsError, LeadershipLost, StartupError) as error:
        raise UserError(str(error)) from None


def register(app: typer.Typer) -> None:
    app.command("run", rich_help_panel="Processes")(settings_command(Settings, run))
