"""`rollkeeper doctor`."""

import itertools
from collections import Counter
from typing import TYPE_CHECKING, Annotated

import typer

from rollkeeper.cluster import Context, Kubeconfig, with_cluster
from rollkeeper.commands.arguments import Output

if TYPE_CHECKING:
    from controller.kube.client import Client
    from rollkeeper.doctor.findings import Finding

MAX_SHOWN_PER_CHECK = 20
_COLOURS = {"ok": "green", "warning": "yellow", "error": "red", "skipped": "cyan"}


def register(app: typer.Typer) -> None:
    app.command(rich_help_panel="Processes")(doctor)


def doctor(
    namespace: Annotated[
        str, typer.Option("--namespace", "-n", help="Check users' objects only here. Default: everywhere.")
    ] = "",
    controller_namespace: Annotated[
        str, typer.Option(help="Where Rollkeeper is installed, in case no Lease says so.")
    ] = "rollkeeper-system",
    strict: Annotated[
        bool, typer.Option("--strict", help="Exit 1 for warnings and skipped checks too.")
    ] = False,
    output: Output = None,
    context: Context = "",
    kubeconfig: Kubeconfig = "",
) -> None:
    """Check an installation, and say how to fix what is wrong. Exits 1 if it finds an error."""
    from rollkeeper.doctor.checks import Checks
    from rollkeeper.doctor.findings import Level
    from rollkeeper.rollouts import display

    async def work(client: "Client", _: str) -> list["Finding"]:
        return await Checks(client, namespace=namespace, controller_namespace=controller_namespace).run()

    findings = with_cluster(work, context=context, kubeconfig=kubeconfig)
    healthy = all(f.level is Level.OK if strict else f.level is not Level.ERROR for f in findings)
    if output:
        display.show_data({"healthy": healthy, "findings": findings}, output)
    else:
        _show(findings)
    raise typer.Exit(0 if healthy else 1)


def _show(findings: list["Finding"]) -> None:
    from rollkeeper.rollouts.rendering import printable

    for check, group in itertools.groupby(findings, lambda finding: finding.check):
        # Errors first, so that the cap never hides one behind lesser findings.
        listed = sorted(group, key=lambda finding: finding.level != "error")
        for finding in listed[:MAX_SHOWN_PER_CHECK]:
            level = typer.style(f"{finding.level:8}", fg=_COLOURS[finding.level])
            typer.echo(f"{level}{check}: {printable(finding.message)}")
            if finding.fix:
                typer.echo(f"{'':8}fix: {printable(finding.fix)}")
        if (more := len(listed) - MAX_SHOWN_PER_CHECK) > 0:
            typer.echo(f"{'':8}{check}: and {more} more; -o json lists all")
    counts = Counter(finding.level.value for finding in findings)
    typer.echo(f"\nerrors: {counts['error']}, warnings: {counts['warning']}, skipped: {counts['skipped']}")
