import re
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import pytest
import typer
from typer.testing import CliRunner

from rollkeeper.cli import app
from rollkeeper.commands.helptext import PlainHelp

PYTHON_TYPE = re.compile(r"<(str|int|float|bool|path|file|dir)\b|\b(list|tuple)\[|\b(str|int|bool|Path)\b")


def help_of(root, *path):
    result = CliRunner().invoke(root, [*path, "--help"], env={"COLUMNS": "80"})
    assert result.exit_code == 0, result.output
    return re.sub(r"\x1b\[[0-9;]*m", "", result.stdout)


def paths(command, *path):
    yield path
    for name, below in getattr(command, "commands", {}).items():
        yield from paths(below, *path, name)


EVERY = {" ".join(("rollkeeper", *path)): path for path in paths(typer.main.get_command(app))}


def test_the_walk_reaches_subcommands():
    assert {"rollkeeper", "rollkeeper run", "rollkeeper sandbox up"} < set(EVERY)


@pytest.mark.parametrize("path", EVERY.values(), ids=EVERY)
def test_help_shows_no_python_type_and_cuts_no_flag_short(path):
    text = help_of(app, *path)
    assert "--help" in text
    assert [line for line in text.splitlines() if PYTHON_TYPE.search(line)] == []
    assert re.findall(r"--[\w-]*…", text) == []


class Colour(StrEnum):
    red = "red"
    blue = "blue"


def newcomer(
    names: list[str],
    port: int = 0,
    wait_seconds: float | None = None,
    ca_file: Path | None = None,
    kubeconfig: str = "",
    label: list[str] | None = None,
    colour: Colour = Colour.red,
    until: Annotated[str, typer.Option(metavar="TIME")] = "",
    quiet: Annotated[bool, typer.Option("--quiet", help="Say less.")] = False,
):
    """A command that has done nothing about its help."""


def with_newcomer(**options):
    root, group = typer.Typer(**options), typer.Typer()
    group.command()(newcomer)
    root.add_typer(group, name="group")
    return " ".join(help_of(root, "group", "newcomer").split())


@pytest.mark.parametrize(
    "row",
    [
        "--port N",
        "--wait-seconds N",
        "--ca-file FILE",
        "--kubeconfig FILE",
        "--label LABEL",
        "--colour red|blue",
        "--until TIME",
        "--quiet Say less.",
        "names... [required]",
    ],
)
def test_a_new_command_gets_names_for_its_values(row):
    assert row in with_newcomer(cls=PlainHelp)


def test_the_pattern_finds_what_typer_would_show():
    assert PYTHON_TYPE.search(with_newcomer()) and not PYTHON_TYPE.search(with_newcomer(cls=PlainHelp))
