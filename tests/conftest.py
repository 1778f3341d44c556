import gc
import os
import shutil
import signal
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# The same examples on every run, and no verdict that depends on how busy the machine is.
settings.register_profile(
    "repeatable", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("repeatable")


def pytest_configure(config):
    # A shell starts a background job with SIGINT ignored, and children inherit that. A handler they do not.
    if signal.getsignal(signal.SIGINT) is signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    config.addinivalue_line(
        "markers", "ignore_invariants(*rules): rollout invariants that this test may break"
    )
    config.addinivalue_line("markers", "oldest: runs again on the oldest Kubernetes; see tests/oldest.txt")
    config.addinivalue_line("markers", "alone: on the real node, no other test runs beside it")
    # Here rather than in e2e/conftest.py, which xdist's main process does not always load.
    if not hasattr(config, "workerinput"):
        os.environ["E2E_RUN_DIR"] = tempfile.mkdtemp(prefix="rollkeeper-e2e-")
        os.environ["E2E_RUN_PID"] = str(os.getpid())


@pytest.hookimpl(tryfirst=True)  # Before `-m` reads the markers.
def pytest_collection_modifyitems(items):
    lines = Path(__file__).with_name("oldest.txt").read_text().splitlines()
    chosen = tuple(line + end for line in lines for end in ("/", "::", "["))
    for item in items:
        if f"{item.nodeid}::".startswith(chosen):
            item.add_marker("oldest")


def pytest_collection_finish():
    # Every full collection would otherwise walk all modules and tests.
    gc.collect()
    gc.freeze()


def pytest_unconfigure(config):
    if hasattr(config, "workerinput"):
        return
    run_dir = Path(os.environ["E2E_RUN_DIR"])
    for directory in run_dir.glob("*/"):
        from rollkeeper.sandbox import lifecycle

        lifecycle.down(directory)
    shutil.rmtree(run_dir, ignore_errors=True)
