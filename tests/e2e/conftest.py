"""The fixtures that docs/testing.md describes."""

import fcntl
import os
from pathlib import Path

import pytest

from rollkeeper.errors import UserError
from rollkeeper.sandbox import lifecycle
from rollkeeper.sandbox.state import STATE_FILE, Sandbox

pytest.register_assert_rewrite("tests.e2e.harness")

from tests.e2e.harness.cluster import Cluster  # noqa: E402

_CLUSTERS = pytest.StashKey[list]()
_KUBERNETES = os.environ.get("E2E_KUBERNETES") or None


def _shared(name, reuse_variable, **options):
    """One sandbox for all xdist workers. The first to need it starts it; tests/conftest.py stops it."""
    if reused := os.environ.get(reuse_variable):
        return Sandbox.load(Path(reused))
    directory = Path(os.environ["E2E_RUN_DIR"]) / name
    failure = directory.with_suffix(".failure")
    with directory.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if (directory / STATE_FILE).exists():
            return Sandbox.load(directory)
        if not failure.exists():
            try:
                owner = int(os.environ["E2E_RUN_PID"])
                return lifecycle.up(directory, owner_pid=owner, kubernetes=_KUBERNETES, **options)
            except UserError as error:
                failure.write_text(str(error))
        pytest.fail(failure.read_text(), pytrace=False)


def _cluster(request, sandbox):
    cluster = Cluster(sandbox, request.getfixturevalue("tmp_path_factory").mktemp("cluster"))
    request.node.stash.setdefault(_CLUSTERS, []).append(cluster)
    ignored = {rule for mark in request.node.iter_markers("ignore_invariants") for rule in mark.args}
    try:
        yield cluster
        if broken := [str(found) for found in cluster.violations() if found.rule not in ignored]:
            pytest.fail(
                "\n".join(["Rollout invariants were broken:", *broken, cluster.dump()]), pytrace=False
            )
    finally:
        cluster.close()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if report.failed and call.when != "teardown":
        for cluster in item.stash.get(_CLUSTERS, []):
            report.sections.append(("cluster state", cluster.dump()))
    return report


@pytest.fixture(scope="session")
def sandbox():
    return _shared("full", "E2E_SANDBOX")


@pytest.fixture(scope="session")
def bare_sandbox():
    return _shared("bare", "E2E_BARE_SANDBOX", controller=False, gateway=False)


@pytest.fixture
def private_sandbox(tmp_path_factory):
    directory = tmp_path_factory.mktemp("sandbox")
    yield lifecycle.up(
        directory, controller=False, gateway=False, owner_pid=os.getpid(), kubernetes=_KUBERNETES
    )
    lifecycle.down(directory)


@pytest.fixture
def cluster(request, sandbox):
    yield from _cluster(request, sandbox)


@pytest.fixture
def bare_cluster(request, bare_sandbox):
    yield from _cluster(request, bare_sandbox)


@pytest.fixture
def private_cluster(request, private_sandbox):
    yield from _cluster(request, private_sandbox)


@pytest.fixture
def ns(cluster):
    """A fresh namespace that the shared controller serves."""
    return cluster.namespace()


@pytest.fixture
def bare_ns(bare_cluster):
    """A fresh namespace with no controller until the test calls `start_controller`."""
    return bare_cluster.namespace()


@pytest.fixture
def private_ns(private_cluster):
    """Like `bare_ns`, in a sandbox that the test may break."""
    return private_cluster.namespace()
