"""The machine's side of the node: prerequisites, cgroups, namespaces and their removal."""

import contextlib
import os
import platform
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

from rollkeeper.errors import UserError
from tests.e2e.realnode.node.state import CNI_PLUGINS, FOLDER_VARIABLE

ROOT = Path(__file__).resolve().parents[4]
PATH = "/usr/sbin:/usr/bin:/sbin:/bin"
START_SECONDS = 180

_PACKAGES = {
    "containerd": "containerd",
    "runc": "runc",
    str(CNI_PLUGINS / "bridge"): "containernetworking-plugins",
    "docker-registry": "docker-registry",
    "busybox": "busybox-static",
    "iptables": "iptables",
    "ip": "iproute2",
    "unshare": "util-linux",
    "openssl": "openssl",
}
_SYS_ADMIN, _NET_ADMIN = 1 << 21, 1 << 12


def missing():
    """What this machine lacks to run the node."""
    if (sys.platform, platform.machine()) != ("linux", "x86_64"):
        return ["Linux on x86_64"]
    lacking = [package for program, package in _PACKAGES.items() if not shutil.which(program, path=PATH)]
    busybox = shutil.which("busybox", path=PATH)
    if busybox and b"ld-linux" in Path(busybox).read_bytes()[:4096]:
        lacking.append("busybox-static")
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    cgroups = _own_cgroups()
    if os.geteuid() != 0 or ~int(status["CapEff"], 16) & (_SYS_ADMIN | _NET_ADMIN):
        lacking.append("root, with CAP_SYS_ADMIN and CAP_NET_ADMIN")
    elif not cgroups or not all(os.access(folder, os.W_OK) for folder in cgroups):
        lacking.append("writable cgroup v1 hierarchies")
    if not Path("/proc/sys/net/bridge").exists():
        lacking.append("the kernel module br_netfilter")
    return lacking


class Containment:
    """Starts the node in cgroups and namespaces of its own. Leaving the block removes all of it."""

    def __init__(self, node):
        self._node = node
        self._cgroups = [folder / node.directory.name for folder in _own_cgroups()]
        self._log = node.directory / "logs" / "init.log"
        self._unshare = None
        self._environment = {
            "PATH": PATH,
            "TMPDIR": "/run/tmp",
            "HOME": "/run/home",
            "HYPOTHESIS_STORAGE_DIRECTORY": "/run/home/hypothesis",
            "PYTHONPATH": str(ROOT),
            FOLDER_VARIABLE: node.path,
        }

    def __enter__(self):
        try:
            self._start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        if self._unshare:
            for pid in self._init_pids():
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            self._unshare.stdin.close()
            self._unshare.wait()
        for top in self._cgroups:
            for folder, _, _ in os.walk(top, topdown=False):
                os.rmdir(folder)

    def wait_ready(self):
        deadline = time.monotonic() + START_SECONDS
        while not self._node.ready_file.exists():
            if self._unshare.poll() is not None or time.monotonic() > deadline:
                raise UserError(f"the node did not start:\n{self._log.read_text()}")
            time.sleep(0.1)

    def run(self, *argv, env):
        """Run a command inside, in the repository's root, and return its exit code."""
        (pid,) = self._init_pids()
        enter = ("nsenter", "-t", str(pid), "-n", "-m", "-u", "-i", "-p", "-C", "env", "-C", ROOT)
        return subprocess.call([*enter, *argv], env=self._environment | env)

    def _start(self):
        for folder in self._cgroups:
            folder.mkdir()
            for name in ("cpuset.cpus", "cpuset.mems"):
                if (folder / name).exists():
                    (folder / name).write_text((folder.parent / name).read_text())
        namespaces = ("--net", "--mount", "--uts", "--ipc", "--cgroup", "--pid")
        argv = [
            *("unshare", *namespaces, "--fork", "--kill-child", "--mount-proc"),
            *("bash", Path(__file__).with_name("contain.sh"), self._node.directory),
            *(sys.executable, "-m", "tests.e2e.realnode.node.init"),
        ]
        self._log.parent.mkdir()
        with self._log.open("w") as log:
            self._unshare = subprocess.Popen(
                argv,
                env=self._environment,
                cwd="/",
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                start_new_session=True,
                preexec_fn=self._join_cgroups,
            )

    def _join_cgroups(self):
        for folder in self._cgroups:
            (folder / "cgroup.procs").write_text(str(os.getpid()))

    def _init_pids(self):
        if self._unshare.poll() is not None:
            return []
        pid = self._unshare.pid
        return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def _own_cgroups():
    """This process's folder in each v1 hierarchy. The node goes below, so that its limits apply."""
    rows = (line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines())
    return [Path(f"/sys/fs/cgroup/{names.removeprefix('name=')}{path}") for _, names, path in rows if names]
