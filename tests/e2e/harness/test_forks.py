"""A fork cannot be told from a new process."""

import json
import os
import subprocess
import sys

import pytest

from rollkeeper.sandbox import processes
from tests.e2e.harness import dc, forks

PROGRAM = [sys.executable, "-m", "rollkeeper"]


@pytest.mark.parametrize(
    ("line", "code"),
    [("convert -f -", 0), ("convert -f here.json", 0), ("status", 1), ("no-such-command", 2)],
)
def test_input_folder_environment_output_and_exit_code_are_the_same(tmp_path, line, code):
    argv, text = [*PROGRAM, *line.split()], json.dumps(dc(env={"WORD": "é"}))
    (tmp_path / "here.json").write_text(text)
    env = processes.clean_environment() | {"KUBECONFIG": str(tmp_path / "absent")}
    options = {"input": text, "env": env, "cwd": tmp_path, "timeout": 180}
    forked, new = forks.run(argv, **options), subprocess.run(argv, text=True, capture_output=True, **options)
    assert (forked.returncode, forked.stdout, forked.stderr) == (code, new.stdout, new.stderr)
    assert new.returncode == code


def test_a_command_that_overruns_is_killed(tmp_path):
    os.mkfifo(silent := tmp_path / "kubeconfig")
    env = processes.clean_environment() | {"KUBECONFIG": str(silent)}
    with pytest.raises(subprocess.TimeoutExpired):
        forks.run([*PROGRAM, "status"], input="", env=env, cwd=tmp_path, timeout=0.5)


def test_only_our_program_is_forked_and_only_if_it_would_load_the_same(monkeypatch):
    monkeypatch.setattr(forks, "_ENABLED", True)
    env = processes.clean_environment()
    assert forks.can_start(PROGRAM, env | {"KUBECONFIG": "a", "ROLLKEEPER_WORKERS": "1"})
    assert not forks.can_start(PROGRAM, env | {"PYTHONPATH": "elsewhere"})
    assert not forks.can_start([sys.executable, "-m", "pip"], env)
