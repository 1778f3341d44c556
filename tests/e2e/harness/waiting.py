"""Waiting without fixed sleeps."""

import os
import pprint
import time

import pytest

from rollkeeper.sandbox.client import ApiError

TIMEOUT_SECONDS = float(os.environ.get("E2E_TIMEOUT_SECONDS", "90"))


def eventually(probe, what="", *, equals=..., timeout=TIMEOUT_SECONDS):
    """Return `probe()` once it is truthy, or once it equals `equals`.

    A failed assertion, a missing key or index, and a 404 count as "not yet".
    """
    __tracebackhide__ = True
    deadline = time.monotonic() + timeout
    pause_seconds = 0.02
    while True:
        started = time.thread_time()
        try:
            value = probe()
        except (AssertionError, LookupError, ApiError) as error:
            if isinstance(error, ApiError) and error.status != 404:
                raise
            last = f"{type(error).__name__}: {error}"
        else:
            if bool(value) if equals is ... else value == equals:
                return value
            last = pprint.pformat(value)
        if time.monotonic() > deadline:
            wanted = "" if equals is ... else f" to be {equals!r}"
            raise AssertionError(f"waited {timeout:g} s for {what or 'a value'}{wanted}; last: {last[:2000]}")
        # A large answer costs the server far more than us, and the awaited work needs the cores.
        time.sleep(max(pause_seconds, min(1, 40 * (time.thread_time() - started))))
        pause_seconds = min(0.25, pause_seconds * 1.4)


def require(present, what):
    """Skip when a prerequisite is missing, but fail in CI."""
    if not present:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"needs {what}")
