import pytest
from typer.testing import CliRunner

from rollkeeper.cli import app
from rollkeeper.errors import UserError

WRONG = {
    "a name and a selector": (["web", "-l", "a=b"], "-l chooses among many"),
    "a name and --trouble": (["web", "--trouble"], "--trouble chooses among many"),
    "a wait for many": (["-l", "a=b", "--wait"], "need a DeploymentConfig's name"),
    "an empty selector": (["-l", ""], "-l is empty"),
    "a broken selector": (["-l", "a b"], "write it like tier=prod"),
}


@pytest.mark.parametrize(("arguments", "message"), WRONG.values(), ids=WRONG)
def test_wrong_usage_is_refused_before_the_cluster_is_asked(arguments, message, tmp_path):
    argv = ["status", *arguments, "--kubeconfig", str(tmp_path / "none")]
    with pytest.raises(UserError, match=message) as raised:
        CliRunner().invoke(app, argv, catch_exceptions=False)
    assert raised.value.exit_code == 2
