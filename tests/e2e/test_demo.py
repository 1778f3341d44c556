"""`rollkeeper demo`, run from an unpacked wheel and outside the checkout."""

import re
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder

from rollkeeper.sandbox import processes
from tests.e2e.harness import eventually
from tests.e2e.harness.console import Console

ROOT = Path(__file__).resolve().parents[2]
PACKAGES = {"apis", "controller", "rollkeeper", "strategies", "triggers"}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    directory = tmp_path_factory.mktemp("wheel")
    [wheel] = WheelBuilder(str(ROOT)).build(directory=str(directory), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(directory / "site")
    return directory / "site"


@pytest.fixture
def start(site, tmp_path):
    """Python puts its working directory first on the path, so the wheel's code is what runs."""
    started = []

    def demo(*flags, prelude="", **env):
        code = f"{prelude}\nfrom rollkeeper.cli import main\nmain()"
        started.append(
            subprocess.Popen(
                [sys.executable, "-B", "-c", code, "demo", *flags],
                cwd=site,
                env=processes.clean_environment() | {"TMPDIR": str(tmp_path), **env},
                text=True,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
            )
        )
        return started[-1]

    yield demo
    for process in started:
        with process:
            process.terminate()


def files_under(directory):
    found = (path for path in directory.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return {path.relative_to(directory) for path in found}


def test_the_wheel_has_the_code_its_data_and_nothing_else(site):
    [info] = site.glob("*.dist-info")
    assert {path.name for path in site.iterdir()} == {*PACKAGES, info.name}
    assert (site / "apis/podshapes.json").is_file()
    for folder in ("crds", "rbac"):
        assert files_under(site / "rollkeeper/_deploy" / folder) == files_under(ROOT / "deploy" / folder)
    assert "rollkeeper = rollkeeper.cli:main" in (info / "entry_points.txt").read_text()


def test_the_demo_tells_its_story_and_leaves_nothing(start, tmp_path):
    demo = start()
    out, err = demo.communicate(timeout=400)
    assert (demo.returncode, err) == (0, ""), out
    story = (
        "Waiting  waiting for an image at default/web:latest",
        "web-1 rolled out",
        "web-2 rolled out",
        "web-3 failed: [^\n]*CrashLoopBackOff, exit code 1",
        "web-2 is still serving",
    )
    assert re.search(".*".join(story), out, re.DOTALL), out
    assert "\x1b" not in out and not list(tmp_path.iterdir())


def test_with_the_console_the_cluster_stays_until_ctrl_c(start, tmp_path):
    demo = start("--console", "--no-browser")
    line = next((line for line in demo.stdout if line.startswith("Approve api")), "")
    assert line, demo.stderr.read()
    console = Console(line.split()[-1])
    wanted = "web.*Failed.*1.1.0.*1.2.0.*api.*Needs approval"
    eventually(lambda: re.search(wanted, console.text(), re.DOTALL), "both apps, with their versions")
    assert "The schema is up to date" in console.text("/apps/default/api")
    assert "EventSource" in console.text("/static/console.js")
    demo.send_signal(signal.SIGINT)
    out, err = demo.communicate(timeout=120)
    assert (demo.returncode, err) == (0, "") and "the cluster is gone" in out
    assert not list(tmp_path.iterdir())


def test_ctrl_c_takes_the_sandbox_down(start, tmp_path):
    demo = start()
    assert any(line.startswith("2. Push") for line in demo.stdout), demo.stderr.read()
    [directory] = tmp_path.glob("rollkeeper-demo-*")
    running = {p.pid: processes.identity(p.pid) for p in processes.recorded(directory) if p.running}
    demo.send_signal(signal.SIGINT)
    _, err = demo.communicate(timeout=120)
    assert (demo.returncode, err) == (130, "")
    assert len(running) >= 6 and not any(processes.identity(pid) == was for pid, was in running.items())
    assert not directory.exists()


def test_without_the_sandbox_extra_the_demo_says_what_to_install(start, tmp_path):
    demo = start(prelude="import sys; sys.modules['rattler'] = None", XDG_CACHE_HOME=str(tmp_path / "cache"))
    _, err = demo.communicate(timeout=120)
    assert demo.returncode == 1 and re.fullmatch(r"error: .*install 'rollkeeper\[sandbox\]'\n", err)
    assert not list(tmp_path.glob("rollkeeper-demo-*"))
