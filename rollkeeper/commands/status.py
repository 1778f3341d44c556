"""`rollkeeper status` and `history`."""

import time
from typing import TYPE_CHECKING, Annotated

import typer

from rollkeeper.cluster import Context, Kubeconfig, Namespace, with_cluster
from rollkeeper.commands.arguments import (
    Name,
    OptionalName,
    Output,
    Selector,
    config_name,
    duration_seconds,
    label_selector,
    refuse,
)

if TYPE_CHECKING:
    from controller.kube.client import Client


def register(app: typer.Typer) -> None:
    for command in (status, history):
        app.command(rich_help_panel="Rollouts")(command)


def status(
    target: OptionalName = None,
    watch: Annotated[bool, typer.Option("--watch", "-w", help="Show progress until stopped.")] = False,
    wait: Annotated[
        bool, typer.Option("--wait", help="Show progress until the rollout ends. Exits 0 only on success.")
    ] = False,
    timeout: Annotated[
        str | None, typer.Option(metavar="DURATION", help="Stop waiting or watching after, say, 90s or 5m.")
    ] = None,
    revision: Annotated[
        int | None, typer.Option(min=1, help="Judge this revision, not the latest. It need not exist yet.")
    ] = None,
    all_namespaces: Annotated[
        bool, typer.Option("--all-namespaces", "-A", help="List the DeploymentConfigs of every namespace.")
    ] = False,
    output: Output = None,
    namespace: Namespace = "",
    context: Context = "",
    kubeconfig: Kubeconfig = "",
    through_probation: Annotated[
        bool,
        typer.Option("--through-probation", help="With --wait, also wait until the probation has passed."),
    ] = False,
    image: Annotated[
        str | None,
        typer.Option(
            metavar="[NAME@]DIGEST", help="With --wait, judge the rollout of this image, once it starts."
        ),
    ] = None,
    selector: Selector = None,
    trouble: Annotated[
        bool, typer.Option("--trouble", help="List only those that are in trouble or wait for a person.")
    ] = False,
) -> None:
    """Show a DeploymentConfig's URLs, revisions, pods and what it waits for, or list them all."""
    name = config_name(target) if target else ""
    refuse(name and all_namespaces, "-A lists every DeploymentConfig; drop the name, or use -n")
    refuse(name and selector is not None, "-l chooses among many DeploymentConfigs; drop it, or the name")
    refuse(name and trouble, "--trouble chooses among many DeploymentConfigs; drop it, or the name")
    refuse(not name and (wait or revision), "--wait and --revision need a DeploymentConfig's name")
    refuse(timeout is not None and not (wait or watch), "--timeout needs --wait or --watch")
    refuse(through_probation and not wait, "--through-probation needs --wait")
    refuse(image is not None and not wait, "--image needs --wait")
    refuse(image is not None and revision, "--image and --revision each choose the revision; drop one")
    labels = label_selector(selector)
    digest = "" if image is None else _digest(image)
    seconds, form, version = (
        duration_seconds("0" if timeout is None else timeout),
        output or "",
        revision or 0,
    )

    from rollkeeper.rollouts import watching

    async def work(client: "Client", home: str) -> None:
        if not name:
            scope = "" if all_namespaces else home
            await watching.show_all(
                client,
                scope,
                form=form,
                watch=watch,
                timeout_seconds=seconds,
                selector=labels,
                trouble=trouble,
            )
        elif wait or watch:
            await watching.watch_one(
                client,
                home,
                name,
                version=version,
                form=form,
                wait=wait,
                timeout_seconds=seconds,
                through_probation=through_probation,
                digest=digest,
            )
        else:
            await watching.show_one(client, home, name, version=version, form=form)

    with_cluster(work, namespace=namespace, context=context, kubeconfig=kubeconfig)


def history(
    target: Name,
    revision: Annotated[
        int | None, typer.Option(min=1, help="Show this revision's steps and its changes to the template.")
    ] = None,
    against: Annotated[
        int | None, typer.Option(min=1, help="Compare with this revision. Default: the one before.")
    ] = None,
    output: Output = None,
    namespace: Namespace = "",
    context: Context = "",
    kubeconfig: Kubeconfig = "",
) -> None:
    """List revisions with their cause, image, outcome and duration, or compare two."""
    name = config_name(target)

    from controller.summary import report
    from controller.summary.observation import Observation
    from rollkeeper.rollouts import display, reading, rendering
    from rollkeeper.rollouts.history import Detail, detail
    from rollkeeper.rollouts.imagelabels import ImageLabels

    async def read(client: "Client", home: str) -> tuple[Observation, list[report.RevisionReport]]:
        seen = await reading.one(client, home, name)
        reports: list[report.RevisionReport]
        if revision or against:
            reports = [detail(seen, revision or seen.version, against or 0)]
        else:
            reports = [report.of_revision(each) for each in seen.revisions]
        async with ImageLabels(client) as labels:
            return seen, await labels.awaited(seen, reports)

    seen, revisions = with_cluster(read, namespace=namespace, context=context, kubeconfig=kubeconfig)
    data: object
    if revisions and isinstance(revisions[0], Detail):
        data, lines = revisions[0], rendering.revision_detail(revisions[0])
    else:
        data, lines = {"items": revisions}, rendering.history(revisions, time.time())
    if output:
        display.show_data(data, output)
    elif seen.revisions:
        display.show(lines)
    else:
        display.warn(f"dc/{name} has no revisions yet; `{seen.command('status')}` says why")


def _digest(image: str) -> str:
    from apis import imageref

    digest = imageref.digest_of(f"image@{image.strip().rpartition('@')[2]}")
    refuse(
        not digest,
        "--image needs a digest, since a tag can move; pass what the push printed, like web@sha256:…",
    )
    return digest
