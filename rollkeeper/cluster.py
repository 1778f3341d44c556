"""How a command reaches the cluster: kubectl's flags in, an API client out, and no tracebacks."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from rollkeeper.errors import UserError

if TYPE_CHECKING:
    from controller.kube.client import Client

T = TypeVar("T")

MANAGER = "rollkeeper-cli"

Namespace = Annotated[str, typer.Option("--namespace", "-n", help="Namespace. Default: the context's.")]
Context = Annotated[str, typer.Option("--context", help="Kubeconfig context.")]
Kubeconfig = Annotated[
    str, typer.Option("--kubeconfig", help="Kubeconfig file. Default: KUBECONFIG, then ~/.kube/config.")
]

_FIXES = {
    0: "; check that the cluster is up, and KUBECONFIG",
    401: "; log in to the cluster again",
    403: "; check -n and --context, or ask the cluster's administrator for that right",
}


def with_cluster(
    work: Callable[["Client", str], Awaitable[T]],
    *,
    namespace: str = "",
    context: str = "",
    kubeconfig: str = "",
) -> T:
    """Run `work(client, namespace)` as the user."""
    import asyncio

    import msgspec

    from controller.kube.client import Client
    from controller.kube.connection import Connection, connect
    from controller.kube.errors import ApiError, ConnectionSettingsError, NoCredentials

    complained: set[tuple[str, str]] = set()

    def complain(resource: str, name: str, problem: str) -> None:
        from rollkeeper.rollouts import display

        if (resource, name) not in complained:
            complained.add((resource, name))
            display.warn(f"{resource} {name}: {problem}")

    async def main(connection: Connection) -> T:
        async with Client(connection, manager=MANAGER, complain=complain) as client:
            return await work(client, namespace or connection.namespace)

    try:
        # Before the loop starts, so that Ctrl-C ends a plugin's prompt.
        connection = connect(kubeconfig, context, command=True)
        return asyncio.run(main(connection))
    except (ConnectionSettingsError, NoCredentials) as error:
        raise UserError(str(error)) from None
    except ApiError as error:
        raise UserError(error.message + _FIXES.get(error.status, "")) from None
    except msgspec.DecodeError as error:
        raise UserError(
            f"cannot read the cluster's answer: {error}; check that KUBECONFIG names a Kubernetes API server"
        ) from None
