import subprocess
import sys
from importlib.metadata import version

import pytest

from rollkeeper.commands.arguments import config_name, duration_seconds, in_typer_order
from rollkeeper.errors import UserError


@pytest.mark.parametrize("text", ["web", "dc/web", "dc web", "DeploymentConfig.apps.openshift.io/web"])
def test_spellings_of_a_name(text):
    assert config_name(text.split()) == "web"


@pytest.mark.parametrize("text", ["", "dc/", "deployment/web", "web api", "dc/web dc/api", "..", "a,b=c"])
def test_what_is_not_one_name_is_a_usage_error(text):
    with pytest.raises(UserError, match="NAME or dc/NAME") as raised:
        config_name(text.split(" "))
    assert raised.value.exit_code == 2


@pytest.mark.parametrize(("text", "seconds"), [("90", 90), ("1.5s", 1.5), ("1h30m", 5400), ("500ms", 0.5)])
def test_durations(text, seconds):
    assert duration_seconds(text) == seconds


@pytest.mark.parametrize("text", ["", "-1", "nan", "5 m", "1d", "1m30"])
def test_bad_durations(text):
    with pytest.raises(UserError, match="not a duration"):
        duration_seconds(text)


@pytest.mark.parametrize(
    ("typed", "parsed"),
    [
        ("-n shop --context=prod status web", "status -n shop --context=prod web"),
        ("status -n=shop -o=json", "status -n shop -o json"),
        ("apply -p A=b=c", "apply -p A=b=c"),
        ("-n", "-n"),
    ],
)
def test_kubectl_flag_habits(typed, parsed):
    assert in_typer_order(typed.split()) == parsed.split()


def python(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, check=True)


def test_help_imports_no_kubernetes_client():
    result = python("-X", "importtime", "-m", "rollkeeper", "--help")
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in result.stderr.splitlines()}
    assert "rollback" in result.stdout and "typer" in imported
    assert not imported & {"kubernetes", "aiohttp", "openshift_client", "rattler"}


def test_version():
    assert python("-m", "rollkeeper", "--version").stdout == f"rollkeeper {version('rollkeeper')}\n"
