"""kubectl's habits: `dc/NAME`, `-o`, `-l`, durations, flags before the command, completion of names."""

import re
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from rollkeeper.cluster import with_cluster
from rollkeeper.errors import EXIT_USAGE, UserError

if TYPE_CHECKING:
    from controller.kube.client import Client

COMPLETION_SECONDS = 5

_KIND = re.compile(r"(dc|deploymentconfigs?)((\.v1|\.direct)?\.apps\.openshift\.io)?", re.IGNORECASE)
_NAME = re.compile(r"[a-z0-9]([-a-z0-9.]*[a-z0-9])?")
_NUMBER = r"[0-9]{1,9}(?:\.[0-9]{1,9})?"
_UNIT_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}
_CLUSTER_FLAGS = ("-n", "--namespace", "--context", "--kubeconfig")


class Format(StrEnum):
    json = "json"
    yaml = "yaml"


def config_name(words: list[str]) -> str:
    """From `web`, `dc/web` or `dc web`."""
    *kind, name = "/".join(words).split("/")
    if len(kind) > 1 or not all(map(_KIND.fullmatch, kind)) or not _NAME.fullmatch(name):
        raise UserError(
            f"{' '.join(words)!r} does not name one DeploymentConfig; write NAME or dc/NAME, in lower case",
            exit_code=EXIT_USAGE,
        )
    return name


def label_selector(text: str | None) -> str:
    """The value of `-l`, or "" without that flag. An unset shell variable must not select everything."""
    if text is None:
        return ""
    refuse(not text.strip(), "-l is empty, which would select everything; give a selector, like tier=prod")

    from rollkeeper.rollouts import labelselectors

    labelselectors.parse(text)
    return text


def refuse(wrong: object, message: str) -> None:
    if wrong:
        raise UserError(message, exit_code=EXIT_USAGE)


def duration_seconds(text: str) -> float:
    """From `90`, `90s` or `1h30m`."""
    if re.fullmatch(_NUMBER, text):
        return float(text)
    part = rf"({_NUMBER})(ms|s|m|h)"
    if not re.fullmatch(f"(?:{part})+", text):
        raise UserError(f"{text!r} is not a duration; write it like 90s, 5m or 1h30m", exit_code=EXIT_USAGE)
    return sum(float(number) * _UNIT_SECONDS[unit] for number, unit in re.findall(part, text))


def in_typer_order(arguments: list[str]) -> list[str]:
    """`-n=shop status` becomes `status -n shop`."""
    rest = [
        part for word in arguments for part in (word.split("=", 1) if re.match("-[nofl]=", word) else [word])
    ]
    leading: list[str] = []
    while rest and rest[0].partition("=")[0] in _CLUSTER_FLAGS:
        count = 1 if "=" in rest[0] else 2
        leading, rest = leading + rest[:count], rest[count:]
    return rest[:1] + leading + rest[1:]


def complete_name(ctx: typer.Context, incomplete: str) -> list[str]:
    import asyncio

    from rollkeeper.rollouts import reading

    async def names(client: "Client", namespace: str) -> list[str]:
        return await asyncio.wait_for(reading.config_names(client, namespace), COMPLETION_SECONDS)

    where = {flag: ctx.params.get(flag) or "" for flag in ("namespace", "context", "kubeconfig")}
    try:
        found = with_cluster(names, **where)
    except (UserError, TimeoutError):
        # An error would land in the middle of the line that is being typed.
        return []
    kind, slash, start = incomplete.rpartition("/")
    return [kind + slash + name for name in found if name.startswith(start)]


_NAME_ARGUMENT = typer.Argument(
    metavar="NAME", help="A DeploymentConfig: NAME or dc/NAME.", autocompletion=complete_name
)
Name = Annotated[list[str], _NAME_ARGUMENT]
OptionalName = Annotated[list[str] | None, _NAME_ARGUMENT]
Selector = Annotated[
    str | None,
    typer.Option("--selector", "-l", help="The DeploymentConfigs with these labels, such as tier=prod."),
]
Output = Annotated[Format | None, typer.Option("--output", "-o", help="Print data, for scripts.")]
