import pytest
from typer.testing import CliRunner

from rollkeeper.cli import app
from rollkeeper.errors import UserError

WRONG = {
    "nothing chosen": ([], "name a DeploymentConfig, or choose several"),
    "-A alone": (["-A"], "-l SELECTOR or --all"),
    "a name and a selector": (["web", "-l", "a=b"], "a name and -l each choose"),
    "a name and an empty selector": (["web", "-l", ""], "a name and -l each choose"),
    "a name and --all": (["web", "--all"], "a name and --all each choose"),
    "a selector and --all": (["-l", "a=b", "--all"], "-l and --all each choose"),
    "a name and -A": (["web", "-A"], "for one DeploymentConfig, use -n"),
    "one namespace and all": (["--all", "-A", "-n", "shop"], "drop it, or drop -n"),
    "an empty selector": (["-l", ""], "-l is empty"),
    "a blank selector": (["-l", " \t"], "-l is empty"),
    "only a comma": (["-l", ","], "a requirement is empty"),
    "a byte that no URL can carry": (["-l", "\udcff"], "not a usable selector"),
}


@pytest.mark.parametrize("command", ["pause", "resume"])
@pytest.mark.parametrize(("arguments", "message"), WRONG.values(), ids=WRONG)
def test_an_unclear_choice_is_refused_before_the_cluster_is_asked(command, arguments, message, tmp_path):
    argv = [command, *arguments, "--kubeconfig", str(tmp_path / "none")]
    with pytest.raises(UserError, match=message) as raised:
        CliRunner().invoke(app, argv, catch_exceptions=False)
    assert raised.value.exit_code == 2
