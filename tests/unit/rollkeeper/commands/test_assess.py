import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from rollkeeper.cli import app
from rollkeeper.errors import UserError
from tests.unit import corpus
from tests.unit.sample_manifests import config

EXAMPLE = Path(__file__).parents[4] / "examples" / "legacy-template.yaml"


def assess(*arguments, **options):
    return CliRunner().invoke(app, ["assess", *map(str, arguments)], **options)


def test_the_json_keeps_its_keys_and_is_the_same_on_each_run():
    printed = assess("-f", EXAMPLE, "-p", "NAME=shop", "-o", "json").stdout
    found = json.loads(printed)
    assert list(found) == ["complete", "summary", "apps", "others", "unread", "skippedNamespaces"]
    assert found["summary"] == {"ready": 1, "needs-work": 0, "blocked": 0}
    [shop] = found["apps"]
    assert list(shop) == ["namespace", "kind", "name", "file", "verdict", "moves", "concerns"]
    assert list(shop["concerns"][0]) == ["level", "topic", "object", "cause", "fix"]
    assert assess("-f", EXAMPLE, "-p", "NAME=shop", "-o", "json").stdout == printed


def test_the_table_is_followed_by_what_to_do():
    unreachable = EXAMPLE.read_text() + "      port: {targetPort: 80}\n"
    lines = assess("-f", "-", "-p", "NAME=shop", "-n", "team", input=unreachable).stdout.splitlines()
    assert lines[0].split() == ["NAMESPACE", "APP", "VERDICT", "WORK", "CHECK", "FILE"]
    assert lines[1].split()[:4] == ["team", "DeploymentConfig/shop", "needs-work", "route"]
    assert any(line.startswith("    fix: set spec.port.targetPort") for line in lines)
    assert lines[-1] == "1 app: 0 ready, 1 needs-work, 0 blocked."


def test_broken_files_are_named_and_the_rest_is_assessed(tmp_path):
    (tmp_path / "gone.yaml").symlink_to("nowhere")
    (tmp_path / "half.json").write_text(json.dumps([{"image": "a"}, config()]))
    (tmp_path / "tabs.yaml").write_text("a:\n\tb: hunter2")
    result = assess("-f", tmp_path, "-o", "json")
    found = json.loads(result.stdout)
    assert (result.exit_code, found["complete"], found["summary"]["ready"]) == (0, False, 1)
    assert [Path(unread["source"]).name for unread in found["unread"]] == [
        "gone.yaml",
        "half.json",
        "tabs.yaml",
    ]
    strict = assess("-f", tmp_path, "--strict")
    assert isinstance(strict.exception, UserError)
    assert "tabs.yaml: line 2" in strict.stdout
    assert "hunter2" not in strict.stdout


@pytest.mark.parametrize("flags", [(), ("-o", "json"), ("-o", "yaml")], ids=["table", "json", "yaml"])
def test_a_name_cannot_steer_the_terminal(flags):
    route = {"apiVersion": "v1", "kind": "Route", "metadata": {"name": "a\x1b[2J\x9b\u202e[red]z"}}
    printed = assess("-f", "-", *flags, input=json.dumps(route)).stdout
    assert "[red]z" in printed
    assert printed.replace("\n", "").isprintable()


REFUSED = {
    "files and every namespace": (("-f", EXAMPLE, "-A"), "drop one"),
    "one and every namespace": (("-n", "a", "-A"), "drop one"),
    "a parameter and no file": (("-p", "A=1"), "add -f"),
    "a misspelt parameter": (("-f", EXAMPLE, "-p", "NAEM=a"), "no Template has the parameter NAEM"),
    "no such file": (("-f", "absent.yaml"), "absent.yaml: No such file"),
    "nothing readable": (("-f", Path(__file__)), "nothing was assessed"),
    "an unread file under --strict": (("-f", EXAMPLE, "-f", Path(__file__), "--strict"), "drop --strict"),
}


@pytest.mark.parametrize(("arguments", "cause"), REFUSED.values(), ids=REFUSED)
def test_refusals_give_the_cause(arguments, cause):
    error = assess(*arguments).exception
    assert isinstance(error, UserError)
    assert cause in str(error)


@corpus.needed
def test_with_no_parameters_only_the_faulty_files_of_the_corpus_are_blocked():
    found = json.loads(assess("-R", "-f", corpus.DIRECTORY, "-o", "json").stdout)
    rows = [*found["apps"], *found["others"]]
    assert found["complete"]
    assert {Path(row["file"]).name for row in rows if row["verdict"] == "blocked"} == {
        *(
            "envoy-dc.yaml",
            "smtplogger-dc.yaml",
            "deployment-simple-sleep.yaml",
            "motepair-deploymentconfig.yaml",
        )
    }
