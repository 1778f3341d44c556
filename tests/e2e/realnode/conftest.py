"""Points the e2e fixtures `ns` and `cluster`, and so the invariant watcher, at the real node."""

import tempfile
from pathlib import Path

import pytest
from filelock import FileLock

from tests.e2e.harness import require
from tests.e2e.realnode.node.state import RealNode
from tests.e2e.realnode.release import Release

if not RealNode.entered():
    collect_ignore_glob = ["test_*.py"]


def _one_at_a_time():
    return FileLock(Path(tempfile.gettempdir(), "release.lock"))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if report.failed and (release := item.funcargs.get("release")):
        report.sections.append(("Rollkeeper's pods", release.log_tails()))
    return report


@pytest.fixture(scope="session")
def node():
    entered = RealNode.entered()
    require(entered, "the real node; run `make test-real-node`")
    return entered


@pytest.fixture(scope="session")
def session_release(node):
    with _one_at_a_time():
        return Release(node)


@pytest.fixture
def release(session_release):
    """The chart with its standard values. A test that is marked `alone` may upgrade or uninstall it."""
    with _one_at_a_time():
        session_release.ensure_standard()
    return session_release


@pytest.fixture
def sandbox(node, release):
    return node
