"""Drives `oc` and `kubectl` through `openshift-client`, as users' Python scripts do."""

import json
import shlex
from concurrent.futures import ThreadPoolExecutor

import openshift_client

from tests.e2e.harness.waiting import TIMEOUT_SECONDS


class Shell:
    """`Shell(ns)("get dc")` is the command's output.

    With `fails=True` it must fail, and its errors are included. With `fails=None` either outcome will do.
    """

    def __init__(self, ns, program="oc"):
        self._ns = ns
        self._program = ns.sandbox.program(program)

    def __call__(self, line, *more, input=None, fails=False):
        __tracebackhide__ = True
        verb, *args = [
            *shlex.split(line),
            *(json.dumps(a) if isinstance(a, dict | list) else a for a in more),
        ]
        text = json.dumps(input) if isinstance(input, dict) else input
        # The library inspects the whole stack for each context, which under pytest costs more than `oc` does.
        with ThreadPoolExecutor(1) as thread:
            result = thread.submit(self._invoke, verb, args, text).result()
        code, out, errors = result.status(), result.out(), result.err()
        if fails is not None and bool(code) != fails:
            raise AssertionError(f"{line}: exit {code}\n{out}{errors}")
        return out + errors if fails else out

    def json(self, line, *more, **options):
        return json.loads(self(line, *more, "-o", "json", **options))

    def table(self, line):
        """The output's rows, each as a list of words."""
        return [row.split() for row in self(line).splitlines() if row.strip()]

    def _invoke(self, verb, args, text):
        cache = self._ns.sandbox.directory / "data" / "kube-cache"
        with (
            openshift_client.client_path(self._program),
            openshift_client.api_server(kubeconfig_path=str(self._ns.kubeconfig)),
            openshift_client.timeout(TIMEOUT_SECONDS),
        ):
            return openshift_client.invoke(verb, [f"--cache-dir={cache}", *args], text, auto_raise=False)


def rolled(ns, count, name="web"):
    """Assert that exactly `count` revisions were made and that the last is complete, and return it."""
    __tracebackhide__ = True
    revision = ns.wait_complete(name, count)
    assert ns.settle(name)["status"]["latestVersion"] == count
    return revision
