"""Starts `python -m rollkeeper` by forking a process that has done the imports, which take a second."""

import atexit
import contextlib
import itertools
import json
import os
import select
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

from rollkeeper.sandbox import processes

_PROGRAM = [sys.executable, "-m", "rollkeeper"]
_ENABLED = os.environ.get("E2E_FORK") != "false"
_ENVIRONMENT = processes.clean_environment()
# Any other variable could be one that Python or a library reads while it loads.
_READ_LATE = ("ROLLKEEPER_", "KUBE", "HELM_", "DOCKER_CONFIG", "PATH", "PYTEST_", "E2E_")


def can_start(argv, env):
    """Whether a fork would behave as a new process does."""
    changed = {name for name, _ in env.items() ^ _ENVIRONMENT.items()}
    return (
        _ENABLED
        and argv[: len(_PROGRAM)] == _PROGRAM
        and all(name.startswith(_READ_LATE) for name in changed)
    )


def start_controller(argv, *, env, cwd, log):
    with open(os.devnull) as nothing:
        return next(_controllers).fork(argv, env, cwd, (nothing, log, log))


def run(argv, *, input, env, cwd, timeout):
    """Like `subprocess.run`, with text and captured output."""
    with contextlib.ExitStack() as stack:
        streams = [stack.enter_context(tempfile.TemporaryFile("w+")) for _ in range(3)]
        streams[0].write(input)
        streams[0].seek(0)
        child = _commands.fork(argv, env, cwd or os.getcwd(), streams)
        stack.callback(child.kill)
        code = child.wait(timeout)
        for stream in streams:
            stream.seek(0)
        _, stdout, stderr = (stream.read() for stream in streams)
    if code is None:
        raise subprocess.TimeoutExpired(argv, timeout, stdout, stderr)
    return subprocess.CompletedProcess(argv, code, stdout, stderr)


class _Child:
    def __init__(self, report):
        self._report = report
        self._code = None
        self._lock = threading.Lock()
        self.pid = self._number()
        self._identity = processes.identity(self.pid)

    def poll(self):
        return None if self._running() else self.wait(None)

    def wait(self, timeout):
        """The exit code, or None after `timeout` seconds."""
        with self._lock:
            if self._code is None:
                poller = select.poll()
                poller.register(self._report, select.POLLIN)
                if poller.poll(timeout and timeout * 1000):
                    with self._report:
                        self._code = self._number()
            return self._code

    def kill(self):
        if self._running():
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.pid, signal.SIGKILL)
        self.wait(None)

    def _running(self):
        return self._identity and processes.identity(self.pid) == self._identity

    def _number(self):
        line = self._report.readline()
        assert line, "the fork server has failed; E2E_FORK=false does without it"
        return int(line)


class _Server:
    def __init__(self, *modules):
        self._modules = modules
        self._requests = None
        self._lock = threading.Lock()

    def fork(self, argv, env, cwd, streams):
        request = json.dumps({"args": argv[len(_PROGRAM) :], "env": env, "cwd": str(cwd)}).encode()
        ours, theirs = os.pipe()
        with self._lock, open(theirs, "wb") as report:
            self._requests = self._requests or self._start()
            socket.send_fds(self._requests, [request], [file.fileno() for file in (*streams, report)])
        return _Child(open(ours, "rb", buffering=0))

    def _start(self):
        ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        script = Path(__file__).with_name("forkserver.py")
        with theirs, tempfile.TemporaryFile() as output:
            # The children inherit its `sys.stdout`, which must not take itself for a terminal.
            server = subprocess.Popen(
                [sys.executable, "-P", script, str(theirs.fileno()), *self._modules],
                env=_ENVIRONMENT,
                stdin=subprocess.DEVNULL,
                stdout=output,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        atexit.register(server.wait)
        atexit.register(ours.close)
        return ours


# Not the commands' own modules, so that a circular import among them still shows.
_commands = _Server("rollkeeper.cli", "controller.kube.client", "controller.summary.report")
# Forks share a hash seed. With two servers, a replica or a restart has another one, as in a cluster.
_controllers = itertools.cycle([_Server("rollkeeper.cli", "uvloop", "controller.manager") for _ in range(2)])
