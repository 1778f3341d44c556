"""Start and stop a sandbox: `up()` returns a ready `Sandbox`, and `down()` leaves no process."""

import contextlib
import fcntl
import os
import shutil
import signal
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import msgspec

from rollkeeper.errors import UserError
from rollkeeper.sandbox import bootstrap, components, processes, programs
from rollkeeper.sandbox.ports import free_port
from rollkeeper.sandbox.state import ROUTE_DOMAIN, STATE_FILE, Sandbox, resolve_directory

# The lock file also marks the folder as ours, and so its contents as safe to delete.
_LOCK_FILE = "sandbox.lock"
_STATE = (STATE_FILE, "processes", "credentials", "data")


def up(
    directory: Path | None = None,
    *,
    controller: bool = True,
    gateway: bool = True,
    owner_pid: int | None = None,
    report: Callable[[str], None] = lambda _: None,
    kubernetes: str | None = None,
) -> Sandbox:
    """Start a new, empty cluster. With `owner_pid`, it goes down by itself once that process has exited."""
    if sys.platform != "linux":
        raise UserError("the sandbox runs only on Linux; use a Linux container or virtual machine")
    pins = programs.for_sandbox(kubernetes)
    directory = resolve_directory(directory)
    _claim(directory)
    with _locked(directory):
        if any(process.running for process in processes.recorded(directory)):
            raise UserError(
                f"a sandbox is already up in {directory}; "
                f"run `rollkeeper sandbox down --dir {directory}` or choose another --dir"
            )
        _remove(directory, *_STATE, "logs")
        sandbox = Sandbox(
            path=str(directory),
            bin_path=str(programs.install(pins, report=report)),
            ports={name: free_port() for name in components.PORT_NAMES},
            distribution=shutil.which("docker-registry"),
            route_domain=ROUTE_DOMAIN if programs.has_routes(pins["kubernetes-server"]) else "",
        )
        try:
            if owner_pid:
                argv = [sys.executable, "-m", "rollkeeper.sandbox.watchdog", sandbox.path, str(owner_pid)]
                sandbox.process("watchdog").define(processes.Command(argv)).start()
            bootstrap.write_credentials(sandbox)
            (directory / STATE_FILE).write_bytes(msgspec.json.encode(sandbox))
            report("Starting etcd, kube-apiserver, kube-controller-manager, a registry and a simulated node")
            # Defined even when they are left off, so that `sandbox.process(name).start()` works later.
            sandbox.process("gateway").define(components.gateway(sandbox))
            settings = sandbox.controller_settings() | sandbox.route_settings()
            sandbox.process("controller").define(components.controller(settings))
            _start_cluster(sandbox, gateway=gateway)
            if controller:
                sandbox.process("controller").start()
        except BaseException:
            _tear_down(directory)
            raise
    return sandbox


def down(directory: Path | None = None) -> bool:
    """Stop every process and delete all but the logs. Return whether anything was running."""
    directory = resolve_directory(directory)
    if not (directory / _LOCK_FILE).exists():
        return False
    with _locked(directory):
        return _tear_down(directory)


def _start_cluster(sandbox: Sandbox, *, gateway: bool) -> None:
    if gateway:
        sandbox.process("gateway").start(wait=False)  # It loads while the API server starts.
    registry = sandbox.process("registry").define(components.registry(sandbox)).start(wait=False)
    sandbox.process("etcd").define(components.etcd(sandbox)).start()
    sandbox.process("apiserver").define(components.apiserver(sandbox)).start()
    node = sandbox.process("node").define(components.node(sandbox)).start(wait=False)
    with contextlib.closing(sandbox.client()) as client:
        bootstrap.install_manifests(client)
        if gateway:
            sandbox.process("gateway").wait_ready()
            bootstrap.wait_for_gateway(client)
        # After the CRDs and the gateway, because the garbage collector looks for new kinds only every 30 s.
        manager = sandbox.process("controller-manager").define(components.controller_manager(sandbox)).start()
        registry.wait_ready()
        node.wait_ready()
        bootstrap.wait_for_object(client, "/api/v1/namespaces/default/serviceaccounts/default")
        manager.wait_ready()


def _tear_down(directory: Path) -> bool:
    # The watchdog calls this too, and must live to finish it.
    running = [p for p in processes.recorded(directory) if p.pid not in (None, os.getpid())]
    # The data is about to be deleted, so a graceful stop would only take longer.
    for process in running:
        process.send(signal.SIGKILL)
    for process in running:
        process.kill()
    _remove(directory, *_STATE)
    return bool(running)


def _claim(directory: Path) -> None:
    if (directory / _LOCK_FILE).exists():
        return
    for name in (*_STATE, "logs"):
        if (directory / name).exists():
            raise UserError(f"{directory / name} exists and is not a sandbox's; choose an empty --dir")
    try:
        directory.mkdir(parents=True, exist_ok=True)
        (directory / _LOCK_FILE).touch()
    except OSError as error:
        raise UserError(f"cannot write to {directory}: {error.strerror}; choose another --dir") from error


@contextlib.contextmanager
def _locked(directory: Path) -> Iterator[None]:
    with (directory / _LOCK_FILE).open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _remove(directory: Path, *names: str) -> None:
    for path in (directory / name for name in names):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)
