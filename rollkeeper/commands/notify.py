"""`rollkeeper notify test`. The controller sends the message, so it takes the path that real ones take."""

import secrets
from typing import TYPE_CHECKING, Annotated

import typer

from rollkeeper.cluster import Context, Kubeconfig, Namespace, with_cluster
from rollkeeper.commands.arguments import duration_seconds
from rollkeeper.errors import EXIT_TIMED_OUT, EXIT_USAGE, UserError

if TYPE_CHECKING:
    from apis.notices import TrialOutcome
    from apis.notifier import StoredNotifier
    from controller.kube.client import Client

POLL_SECONDS = 0.2


def register(app: typer.Typer) -> None:
    group = typer.Typer(no_args_is_help=True, help="Try out a Notifier.")
    group.command("test")(send_test)
    app.add_typer(group, name="notify", rich_help_panel="Rollouts")


def send_test(
    name: Annotated[str, typer.Argument(metavar="NAME", help="A Notifier.")],
    timeout: Annotated[
        str, typer.Option(metavar="DURATION", help="How long to wait for the outcome.")
    ] = "45s",
    namespace: Namespace = "",
    context: Context = "",
    kubeconfig: Kubeconfig = "",
) -> None:
    """Have the controller send one message, and say whether the receiver accepted it."""
    from apis import podrules

    name, seconds = name.removeprefix("notifier/"), duration_seconds(timeout)
    if not podrules.is_dns_subdomain(name):
        raise UserError("NAME is not a Notifier's name; see `kubectl get notifiers`", exit_code=EXIT_USAGE)

    async def work(client: "Client", place: str) -> str:
        outcome = await _ask(client, place, name, seconds)
        if outcome.reason:
            raise UserError(f"Notifier {place}/{name} could not deliver the test message: {outcome.message}")
        return f"Notifier {place}/{name} delivered the test message"

    typer.echo(with_cluster(work, namespace=namespace, context=context, kubeconfig=kubeconfig))


async def _ask(client: "Client", namespace: str, name: str, seconds: float) -> "TrialOutcome":
    import asyncio
    import contextlib

    from apis import names, patches
    from controller.kube.errors import ApiError
    from controller.kube.resources import NOTIFIERS

    subject, nonce = f"Notifier {namespace}/{name}", secrets.token_hex(8)
    stored = await _read(client, namespace, name)
    request, path = f"{stored.metadata.uid}/{nonce}", patches.annotation(names.NOTIFY_TEST)
    await client.patch(
        NOTIFIERS, namespace, name, {"metadata": {"annotations": {names.NOTIFY_TEST: request}}}
    )
    try:
        async with asyncio.timeout(seconds):
            while True:
                stored = await _read(client, namespace, name)
                if (outcome := stored.status.test) and outcome.request == nonce and outcome.finished_at:
                    return outcome
                if stored.test_request != nonce:
                    raise UserError(f"another test or an edit of {subject} replaced this test; run it again")
                await asyncio.sleep(POLL_SECONDS)
    except TimeoutError:
        is_begun = stored.status.test is not None and stored.status.test.request == nonce
        why = (
            f"the controller was still sending the test of {subject} after {seconds:g}s; raise --timeout"
            if is_begun
            else f"no controller took up the test of {subject} within {seconds:g}s; run `rollkeeper doctor`"
        )
        raise UserError(why, exit_code=EXIT_TIMED_OUT) from None
    finally:
        # A request that stayed would be sent by surprise when a controller returns.
        with contextlib.suppress(ApiError):
            await client.patch(
                NOTIFIERS, namespace, name, [patches.expect(path, request), patches.remove(path)]
            )


async def _read(client: "Client", namespace: str, name: str) -> "StoredNotifier":
    from apis.notifier import StoredNotifier
    from controller.kube.resources import NOTIFIERS

    if stored := await client.get(NOTIFIERS, namespace, name, StoredNotifier):
        return stored
    if NOTIFIERS.plural not in await client.discover(NOTIFIERS.api_version):
        raise UserError("the Notifier CRD is not in this cluster; upgrade Rollkeeper, or check --context")
    raise UserError(f"there is no Notifier {name} in namespace {namespace}; see `kubectl get notifiers -A`")
