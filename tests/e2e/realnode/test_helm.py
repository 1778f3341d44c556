"""Helm's verdict on a real container that has no probe, and so is Ready for a moment before it crashes."""

import json
import os
import shutil
from pathlib import Path

import pytest

from tests.e2e.harness import eventually, image_of, pages
from tests.e2e.realnode.apps import PORT, push_app

COMMAND = f'command: [sh, -c, "httpd -p {PORT} -h /www; sleep 1; test -e /www/index.html && exec sleep 3600"]'


@pytest.fixture
def checkout(tmp_path):
    """The example chart, with a command that exits after a second if the image is broken."""
    chart = shutil.copytree(pages.DOCS.parent / "examples/helm/web", tmp_path / "examples/helm/web")
    template = chart / "templates" / "web.yaml"
    marker = "        - name: web\n"
    pod = "      terminationGracePeriodSeconds: 1\n      containers:\n"
    template.write_text(
        template.read_text()
        .replace(marker, f"{marker}          {COMMAND}\n")
        .replace("      containers:\n", pod)
    )
    return tmp_path


def run_page(ns, helm, heading, checkout, **env):
    (script,) = pages.blocks("helm", heading, "sh")
    path = os.pathsep.join([str(Path(helm).parent), *os.get_exec_path()])
    return ns.shell(script, cwd=checkout, env={"PATH": path, **env}, check=False)


def assert_rolled_back(ns, helm, good):
    history = json.loads(ns.run(helm, "history", "web", "-o", "json").stdout)
    assert [entry["status"] for entry in history][1:] == ["failed", "deployed"]
    assert ns.phases()[2] == "Failed"
    eventually(lambda: {image_of(pod) for pod in ns.pods()}, equals={good})


def test_helm_4_fails_and_rolls_back(ns, node, checkout):
    good, bad = push_app(ns, "good", "app:1"), push_app(ns, "bad", "app:2", broken=True)
    result = run_page(ns, node.helm, "Helm 4", checkout, IMAGE=good, NEW_IMAGE=bad)
    assert result.returncode and "exit code 1" in result.stderr, result.stderr
    assert_rolled_back(ns, node.helm, good)


def test_helm_3_fails_by_the_hook_job_and_rolls_back(ns, node, checkout):
    good, bad = push_app(ns, "good", "app:1"), push_app(ns, "bad", "app:2", broken=True)
    ours = f"{node.registry}/rollkeeper:test"
    installed = run_page(ns, node.helm_3, "Helm 3", checkout, IMAGE=good, ROLLKEEPER_IMAGE=ours)
    assert installed.returncode == 0, installed.stderr
    assert ns.phases() == {1: "Complete"}
    result = run_page(ns, node.helm_3, "Helm 3", checkout, IMAGE=bad, ROLLKEEPER_IMAGE=ours)
    assert result.returncode and "exit code 1" in result.stdout + result.stderr, result.stdout + result.stderr
    assert_rolled_back(ns, node.helm_3, good)
