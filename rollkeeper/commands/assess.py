"""`rollkeeper assess`: what a move from OpenShift takes, app by app."""

from typing import TYPE_CHECKING, Annotated

import typer

from rollkeeper.cluster import Context, Kubeconfig, Namespace, with_cluster
from rollkeeper.commands.arguments import Output
from rollkeeper.commands.manifestio import (
    IgnoreUnknown,
    ParameterFiles,
    Parameters,
    Recursive,
    Rewrites,
    options_of,
)
from rollkeeper.errors import EXIT_USAGE, UserError

if TYPE_CHECKING:
    from rollkeeper.assess.concerns import Assessment
    from rollkeeper.manifests.convert import Options


def register(app: typer.Typer) -> None:
    app.command(rich_help_panel="Migrating")(assess)


def assess(
    files: Annotated[
        list[str] | None,
        typer.Option("--filename", "-f", help="A YAML or JSON file, a folder, or - for stdin. Repeatable."),
    ] = None,
    param: Parameters = None,
    param_file: ParameterFiles = None,
    ignore_unknown_parameters: IgnoreUnknown = False,
    recursive: Recursive = False,
    rewrite_image: Rewrites = None,
    namespace: Namespace = "",
    all_namespaces: Annotated[
        bool, typer.Option("--all-namespaces", "-A", help="Every namespace but the cluster's own.")
    ] = False,
    context: Context = "",
    kubeconfig: Kubeconfig = "",
    strict: Annotated[
        bool, typer.Option("--strict", help="Exit with 1 unless all was read and nothing needs work.")
    ] = False,
    output: Output = None,
) -> None:
    """Say for each app what moves from OpenShift as it is, and what needs work. With -f, needs no cluster."""
    from rollkeeper.assess import printing
    from rollkeeper.assess.concerns import Readiness
    from rollkeeper.rollouts import display

    if all_namespaces and (files or namespace):
        raise UserError(
            f"-A and {'-f' if files else '-n'} both say what to assess; drop one", exit_code=EXIT_USAGE
        )
    if files:
        options = options_of(files, param, param_file, ignore_unknown_parameters, rewrite_image, namespace)
        assessment = _of_files(files, options, recursive=recursive)
    elif param or param_file or ignore_unknown_parameters or recursive or rewrite_image:
        raise UserError("-p, -R and the like are for files; add -f, or drop them", exit_code=EXIT_USAGE)
    else:
        assessment = _of_cluster(namespace, context, kubeconfig, everywhere=all_namespaces)

    if output:
        display.show_data(assessment, output)
    else:
        display.show(printing.lines(assessment))
    judged = [*assessment.apps, *assessment.others]
    if assessment.unread and not judged:
        raise UserError(f"nothing was assessed: {assessment.unread[0].source}: {assessment.unread[0].cause}")
    if strict and (assessment.unread or any(app.verdict is not Readiness.READY for app in judged)):
        raise UserError("not everything moves as it is; do the work above, or drop --strict")


def _of_files(files: list[str], options: "Options", *, recursive: bool) -> "Assessment":
    from apis.loose import mapping
    from rollkeeper.assess import judgement
    from rollkeeper.assess.concerns import Unread
    from rollkeeper.assess.inventory import Inventory
    from rollkeeper.manifests import convert, sources

    unread: list[Unread] = []
    inputs = sources.read(files, recursive=recursive, unreadable=lambda *why: unread.append(Unread(*why)))
    survey = convert.survey(inputs, options)
    unread += [Unread(*why) for why in survey.unreadable]
    if not survey.sightings and not unread:
        raise UserError(f"{', '.join(source.name for source in inputs)}: no objects found; check the input")
    if options.namespace:
        for sighting in survey.sightings:
            mapping(sighting.obj.get("metadata")).setdefault("namespace", options.namespace)
    return judgement.assess(Inventory(survey.sightings, live=False), unread)


def _of_cluster(namespace: str, context: str, kubeconfig: str, *, everywhere: bool) -> "Assessment":
    from rollkeeper.assess import judgement, live
    from rollkeeper.assess.inventory import Inventory

    found = with_cluster(
        lambda client, default: live.read(client, "" if everywhere else default),
        namespace=namespace,
        context=context,
        kubeconfig=kubeconfig,
    )
    inventory = Inventory(found.sightings, live=True, pods=found.pods)
    return judgement.assess(inventory, found.unread, found.skipped_namespaces)
