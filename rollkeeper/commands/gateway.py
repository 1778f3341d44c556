"""`rollkeeper gateway`."""

import typer

from controller.gateway.settings import GatewaySettings
from rollkeeper.commands.flags import settings_command
from rollkeeper.errors import UserError


def gateway(settings: GatewaySettings) -> None:
    """Run the API gateway that `oc` needs."""
    import uvloop

    from controller.gateway import server
    from controller.kube.errors import ConnectionSettingsError
    from controller.serving import StartupError

    try:
        uvloop.run(server.run(settings))
    except (ConnectionSettingsError, StartupError) as error:
        raise UserError(str(error)) from None


def register(app: typer.Typer) -> None:
    app.command("gateway", rich_help_panel="Processes")(settings_command(GatewaySettings, gateway))
