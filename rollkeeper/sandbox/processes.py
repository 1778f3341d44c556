"""Background processes that outlive their starter and can be found again from a file."""

import contextlib
import os
import signal
import ssl
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Protocol

import msgspec
import urllib3

from rollkeeper.errors import UserError

# Settings meant for another cluster, registry or a proxy must not reach into the sandbox.
_FOREIGN_PREFIXES = ("HELM_", "ROLLKEEPER_", "REGISTRY_", "ETCD_", "KUBERNETES_", "KUBECONFIG")
_POLL_SECONDS = 0.05


class _Child(Protocol):
    pid: int

    def poll(self) -> int | None: ...

    def kill(self) -> None: ...


_children: dict[int, _Child] = {}


class Command(msgspec.Struct, frozen=True):
    argv: list[str]
    env: dict[str, str] = {}
    ready_url: str | None = None
    ca_file: str | None = None


class _Record(msgspec.Struct):
    command: Command
    pid: int = 0
    identity: str | None = None


def clean_environment() -> dict[str, str]:
    return {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(_FOREIGN_PREFIXES) and not name.lower().endswith("_proxy")
    }


def identity(pid: int) -> str | None:
    """What tells a process from a later one with the same pid; None once it has exited."""
    try:
        stat = Path(f"/proc/{pid}/stat").read_text(errors="replace")
    except (FileNotFoundError, ProcessLookupError):
        return None
    fields = stat.rpartition(")")[2].split()
    state, threads, start_ticks = fields[0], fields[17], fields[19]
    # The main thread turns zombie while the others may still hold sockets and file locks.
    if state in "ZX" and int(threads) <= 1:
        return None
    return f"{Path('/proc/sys/kernel/random/boot_id').read_text().strip()}/{start_ticks}"


@dataclass(frozen=True)
class Process:
    """A named process, with its record in `<directory>/processes` and its output in `<directory>/logs`."""

    directory: Path
    name: str

    @property
    def log_file(self) -> Path:
        return self.directory / "logs" / f"{self.name}.log"

    @property
    def _record_file(self) -> Path:
        return self.directory / "processes" / f"{self.name}.json"

    @property
    def pid(self) -> int | None:
        """The pid, if the process that we started still runs."""
        if not self._record_file.exists():
            return None
        record = self._read()
        if record.identity and identity(record.pid) == record.identity:
            return record.pid
        if child := _children.get(record.pid):
            child.poll()  # Reaps the zombie.
        return None

    @property
    def exit_code(self) -> int | None:
        """Known once it has exited, and only to the Python process that started it."""
        child = _children.get(self._read().pid)
        return child.poll() if child else None

    @property
    def running(self) -> bool:
        return self.pid is not None

    def define(self, command: Command) -> "Process":
        """Set what `start` runs."""
        if self.running:
            raise UserError(f"{self.name} is running; stop it before changing its command")
        self._record_file.parent.mkdir(parents=True, exist_ok=True)
        self.log_file.parent.mkdir(exist_ok=True)
        self._write(_Record(command))
        return self

    def start(self, *, wait: bool = True) -> "Process":
        if not self.running:
            command = self._read().command
            with self.log_file.open("ab") as log:
                child = self._spawn(command.argv, clean_environment() | command.env, log)
            try:
                _children[child.pid] = child
                self._write(_Record(command, child.pid, identity(child.pid)))
            except BaseException:
                child.kill()  # Without a record nobody could stop it later.
                raise
        if wait:
            self.wait_ready()
        return self

    def wait_ready(self, timeout_seconds: float = 180) -> None:
        command = self._read().command
        deadline = time.monotonic() + timeout_seconds
        tls = ssl.create_default_context(cafile=command.ca_file) if command.ca_file else None
        with urllib3.PoolManager(ssl_context=tls, retries=False, timeout=5) as http:
            while self.running:
                with contextlib.suppress(urllib3.exceptions.HTTPError):
                    if not command.ready_url or http.request("GET", command.ready_url).status == 200:
                        return
                if time.monotonic() > deadline:
                    raise self._failure(f"was not ready after {timeout_seconds:g} s")
                time.sleep(_POLL_SECONDS * 2)
        raise self._failure("exited while starting")

    def send(self, number: signal.Signals) -> None:
        if pid := self.pid:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(pid, number)

    def wait_exit(self, timeout_seconds: float) -> bool:
        deadline = time.monotonic() + timeout_seconds
        while self.running:
            if time.monotonic() > deadline:
                return False
            time.sleep(_POLL_SECONDS)
        return True

    def stop(self, grace_seconds: float = 10) -> None:
        """SIGTERM, then SIGKILL after the grace period."""
        self.send(signal.SIGTERM)
        self.send(signal.SIGCONT)
        if not self.wait_exit(grace_seconds):
            self.kill()

    def kill(self) -> None:
        self.send(signal.SIGKILL)
        if not self.wait_exit(60):
            raise UserError(f"{self.name} (pid {self.pid}) survived SIGKILL; check the machine's disks")

    def restart(self) -> None:
        self.stop()
        self.start()

    def log_tail(self, lines: int = 20) -> str:
        if not self.log_file.exists():
            return ""
        return "\n".join(self.log_file.read_text(errors="replace").splitlines()[-lines:])

    def _spawn(self, argv: list[str], env: dict[str, str], log: BinaryIO) -> _Child:
        return subprocess.Popen(
            argv,
            env=env,
            cwd=self.directory,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )

    def _failure(self, what: str) -> UserError:
        return UserError(f"the sandbox's {self.name} {what}; the end of {self.log_file}:\n{self.log_tail()}")

    def _read(self) -> _Record:
        try:
            return msgspec.json.decode(self._record_file.read_bytes(), type=_Record)
        except FileNotFoundError:
            raise UserError(f"the sandbox in {self.directory} has no process named {self.name}") from None

    def _write(self, record: _Record) -> None:
        draft = self._record_file.with_suffix(".draft")
        draft.write_bytes(msgspec.json.encode(record))
        draft.replace(self._record_file)


def recorded(directory: Path) -> list[Process]:
    return [Process(directory, file.stem) for file in sorted(directory.glob("processes/*.json"))]
