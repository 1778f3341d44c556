"""Process records, ports and the sandbox's folder, with no cluster."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from rollkeeper.errors import UserError
from rollkeeper.sandbox import lifecycle, processes
from rollkeeper.sandbox.ports import free_port
from tests.e2e.harness import eventually


@pytest.fixture
def stubborn(tmp_path):
    command = processes.Command(["sh", "-c", "trap '' TERM; echo started; sleep 600"])
    process = processes.Process(tmp_path, "stubborn").define(command).start()
    eventually(process.log_tail, equals="started")
    yield process
    process.kill()


def test_stop_falls_back_to_sigkill_and_start_runs_the_same_command(stubborn):
    first = stubborn.pid
    stubborn.stop(grace_seconds=0.1)
    assert (stubborn.running, stubborn.exit_code) == (False, -9)
    assert stubborn.start().pid not in (None, first)


def test_a_reused_pid_is_left_alone(stubborn, tmp_path):
    record = json.loads((tmp_path / "processes" / "stubborn.json").read_text())
    (tmp_path / "processes" / "earlier.json").write_text(json.dumps(record | {"identity": "another/1"}))
    processes.Process(tmp_path, "earlier").kill()
    assert stubborn.running


def test_settings_for_another_cluster_stay_out(monkeypatch):
    foreign = {"ROLLKEEPER_REGISTRY", "KUBECONFIG", "https_proxy", "REGISTRY_HTTP_ADDR"}
    for name in foreign:
        monkeypatch.setenv(name, "elsewhere")
    assert foreign.isdisjoint(processes.clean_environment())


def test_concurrent_callers_get_different_ports():
    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(lambda _: free_port(), range(50)))) == 50


def test_a_folder_with_someone_elses_data_is_not_touched(tmp_path):
    (tmp_path / "data").write_text("precious")
    with pytest.raises(UserError, match="choose an empty --dir"):
        lifecycle.up(tmp_path)
    assert not lifecycle.down(tmp_path)
    assert (tmp_path / "data").read_text() == "precious"
