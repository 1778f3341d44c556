"""Pinned programs from conda-forge, installed once per user and without root."""

import asyncio
import fcntl
import hashlib
import os
import shutil
from collections.abc import Callable, Mapping
from pathlib import Path

from rollkeeper.errors import UserError

SANDBOX_PROGRAMS: Mapping[str, str] = {
    "kubernetes-server": "1.34.3",
    "kubernetes-client": "1.34.3",
    "etcd": "3.4.16",
    "openshift-cli": "4.20.2",
    "crane": "0.21.6",
}
HELM: Mapping[str, str] = {"kubernetes-helm": "4.2.0"}
# From each minor version to the release of it that conda-forge has.
KUBERNETES: Mapping[str, str] = {
    "1.29": "1.29.4",
    "1.30": "1.30.3",
    "1.31": "1.31.4",
    "1.32": "1.32.3",
    "1.33": "1.33.4",
    "1.34": SANDBOX_PROGRAMS["kubernetes-server"],
}


def for_sandbox(kubernetes: str | None = None) -> Mapping[str, str]:
    """The pins of a sandbox that runs that Kubernetes (`1.29`, `v1.29.4`), or else the newest."""
    wanted = SANDBOX_PROGRAMS["kubernetes-server"] if kubernetes is None else kubernetes.removeprefix("v")
    release = KUBERNETES.get(wanted, wanted)
    if release not in KUBERNETES.values():
        choices = ", ".join(f"{minor} ({full})" for minor, full in KUBERNETES.items())
        raise UserError(f"the sandbox cannot run Kubernetes {kubernetes!r}; choose one of {choices}")
    return {**SANDBOX_PROGRAMS, **HELM, "kubernetes-server": release, "kubernetes-client": release}


def has_routes(kubernetes: str) -> bool:
    """Whether that release (`1.29.4`, `v1.34.3`) has the admission policies that Routes need."""
    return int(kubernetes.split(".")[1]) >= 30


def cache_dir() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute() / "rollkeeper"


def install(
    pins: Mapping[str, str] = SANDBOX_PROGRAMS, *, report: Callable[[str], None] = lambda _: None
) -> Path:
    """Return a folder with the programs of `pins` (package to version), downloading them the first time."""
    specs = sorted(f"{name}=={version}" for name, version in pins.items())
    prefix = cache_dir() / "programs" / hashlib.sha256(" ".join(specs).encode()).hexdigest()[:12]
    marker = prefix / ".complete"
    if marker.exists():
        return prefix / "bin"
    try:
        prefix.parent.mkdir(parents=True, exist_ok=True)
        lock = prefix.with_suffix(".lock").open("w")
    except OSError as error:
        raise UserError(f"cannot write to {prefix.parent}: {error.strerror}; set XDG_CACHE_HOME") from error
    with lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not marker.exists():
            report(f"Downloading {', '.join(specs)} from conda-forge (first run only)")
            shutil.rmtree(prefix, ignore_errors=True)
            asyncio.run(_download(specs, prefix))
            marker.touch()
    return prefix / "bin"


async def _download(specs: list[str], prefix: Path) -> None:
    try:
        import rattler
    except ImportError as error:
        raise UserError("the sandbox needs py-rattler; install 'rollkeeper[sandbox]'") from error
    try:
        records = await rattler.solve(
            ["conda-forge"],
            specs,
            gateway=rattler.Gateway(cache_dir=cache_dir() / "repodata"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(records, prefix, cache_dir=cache_dir() / "packages", show_progress=False)
    except Exception as error:  # rattler's errors share no base class
        raise UserError(
            f"cannot install {', '.join(specs)} from conda-forge: {error}; check the network and try again"
        ) from error
