"""Build Rollkeeper's image with no container engine and no root: `make image`.

The layers are this machine's C and C++ libraries, conda-forge's Python with our pinned dependencies, and our
wheel. The result is an OCI layout, which `crane` pushes.
"""

import argparse
import gzip
import hashlib
import io
import json
import platform
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from rollkeeper.errors import UserError
from rollkeeper.sandbox import programs

ROOT = Path(__file__).resolve().parent.parent
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
PYTHON = {"python": "3.12.15", "pip": "26.2.1"}
PREFIX = "usr/local"
PACKAGES = f"{PREFIX}/lib/python3.12/site-packages"
USER_ID = 65532
CA_FILE = "etc/ssl/certs/ca-certificates.crt"

_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}
_OCI = "application/vnd.oci.image"
_GLIBC = ("c", "m", "dl", "pthread", "rt", "util", "resolv", "nss_dns", "nss_files")
# RE2's wheel expects these of the system. conda-forge's libstdc++ is ten times the size.
_CXX = ("libstdc++.so.6", "libgcc_s.so.1")
_UNUSED = shutil.ignore_patterns(
    *("__pycache__", "site-packages", "ensurepip", "idlelib", "tkinter", "config-3*", "pkgconfig", "cmake"),
    *("*.a", "python3.1", "terminfo", "tcl*", "tk*", "itcl*", "tdbc*", "libtcl*", "libtk*"),
    *("libicu*", "icu", "libsqlite*", "_sqlite3*", "_tkinter*", "libpython*"),
)
# Most of the image's Python. We send raw requests, and the package loads these only on demand.
_NEVER_IMPORTED = r"/kubernetes/(aio/)?client/(api|models)/[^_]"
_FILES = {
    "etc/passwd": f"root:x:0:0::/:/sbin/nologin\nrollkeeper:x:{USER_ID}:{USER_ID}::/:/sbin/nologin\n",
    "etc/group": f"root:x:0:\nrollkeeper:x:{USER_ID}:\n",
    "etc/nsswitch.conf": "hosts: files dns\n",
}


def build(layout: Path) -> Path:
    """Write the image to the folder `layout`, replacing an earlier one."""
    if sys.platform != "linux" or platform.libc_ver()[0] != "glibc":
        raise UserError("this build needs Linux with glibc; use `make image BUILDER=docker`")
    if layout.exists() and not (layout / "oci-layout").exists():
        raise UserError(f"{layout} exists and holds no image; name another folder")
    python = programs.install(PYTHON, report=print) / "python3"
    shutil.rmtree(layout, ignore_errors=True)
    blobs = layout / "blobs" / "sha256"
    blobs.mkdir(parents=True)
    (layout / "oci-layout").write_text(json.dumps({"imageLayoutVersion": "1.0.0"}))

    def blob(data: bytes, kind: str) -> dict[str, Any]:
        digest = hashlib.sha256(data).hexdigest()
        (blobs / digest).write_bytes(data)
        return {"mediaType": f"{_OCI}.{kind}", "digest": f"sha256:{digest}", "size": len(data)}

    layers = [_layer(_add_system, python), _runtime_layer(python), _layer(_add_rollkeeper, python)]
    contents = [f"sha256:{hashlib.sha256(gzip.decompress(layer)).hexdigest()}" for layer in layers]
    config = {
        "architecture": _ARCHITECTURES[platform.machine()],
        "os": "linux",
        "config": {
            "User": f"{USER_ID}:{USER_ID}",
            "Entrypoint": ["rollkeeper"],
            "Cmd": ["run"],
            # conda's OpenSSL would look for authorities in the folder that it was installed in.
            "Env": [f"PATH=/{PREFIX}/bin", f"SSL_CERT_FILE=/{CA_FILE}", "PYTHONUNBUFFERED=1", "LANG=C.UTF-8"],
            "Labels": {
                "org.opencontainers.image.title": PROJECT["name"],
                "org.opencontainers.image.version": PROJECT["version"],
            },
        },
        "rootfs": {"type": "layers", "diff_ids": contents},
    }
    manifest = {
        "schemaVersion": 2,
        "mediaType": f"{_OCI}.manifest.v1+json",
        "config": blob(json.dumps(config).encode(), "config.v1+json"),
        "layers": [blob(layer, "layer.v1.tar+gzip") for layer in layers],
    }
    index = {"schemaVersion": 2, "manifests": [blob(json.dumps(manifest).encode(), "manifest.v1+json")]}
    (layout / "index.json").write_text(json.dumps(index))
    return layout


def _add_system(root: Path, python: Path) -> None:
    linked = [Path(path) for path in re.findall(r"(/\S+) \(0x", _run("ldd", python))]
    folder = next(path.parent for path in linked if path.name == "libc.so.6")
    loaders = [path for path in linked if path.name.startswith("ld-")]
    cxx = [folder / name for name in _CXX]
    if missing := [file for file in cxx if not file.exists()]:
        raise UserError(
            f"the image needs {missing[0]}; install libstdc++, or use `make image BUILDER=docker`"
        )
    for file in loaders + cxx + [file for name in _GLIBC for file in folder.glob(f"lib{name}.so.*")]:
        _write(root / file.relative_to("/"), file.read_bytes(), 0o755)
    for name, text in _FILES.items():
        _write(root / name, text.encode())
    _write(root / CA_FILE, (python.parent.parent / "ssl" / "cacert.pem").read_bytes())
    (root / "tmp").mkdir()


def _runtime_layer(python: Path) -> bytes:
    """Cached, since it takes most of the time and changes only with the pins."""
    inputs = [Path(__file__).read_text(), (ROOT / "constraints.txt").read_text(), PROJECT["dependencies"]]
    key = hashlib.sha256(json.dumps([*inputs, platform.libc_ver()]).encode()).hexdigest()[:12]
    cached = programs.cache_dir() / "image" / f"runtime-{key}.tar.gz"
    if not cached.exists():
        layer = _layer(_add_runtime, python)
        shutil.rmtree(cached.parent, ignore_errors=True)
        _write(cached.with_suffix(".part"), layer)
        cached.with_suffix(".part").rename(cached)
    return cached.read_bytes()


def _add_runtime(root: Path, python: Path) -> None:
    shutil.copytree(python.parent.parent / "lib", root / PREFIX / "lib", symlinks=True, ignore=_UNUSED)
    _write(root / PREFIX / "bin" / "python3", python.read_bytes(), 0o755)
    (root / PREFIX / "bin" / "python").symlink_to("python3")
    _install(root, python, "--only-binary=:all:", *PROJECT["dependencies"])


def _add_rollkeeper(root: Path, python: Path) -> None:
    script = f"#!/{PREFIX}/bin/python3\nfrom rollkeeper.cli import main\n\nmain()\n"
    _write(root / PREFIX / "bin" / "rollkeeper", script.encode(), 0o755)
    _install(root, python, "--no-deps", ROOT)


def _install(root: Path, python: Path, *what: str | Path) -> None:
    options = ("--quiet", "--no-compile", "--constraint", ROOT / "constraints.txt")
    _run(python, "-I", "-m", "pip", "install", *options, "--target", root / PACKAGES, *what)
    # These scripts name this machine's interpreter.
    shutil.rmtree(root / PACKAGES / "bin", ignore_errors=True)
    # The root file system is read-only, so what is not compiled now is compiled at every start.
    compiling = ("-q", "-j0", "--invalidation-mode=unchecked-hash", "-s", root, "-p", "/")
    _run(python, "-I", "-m", "compileall", *compiling, "-x", _NEVER_IMPORTED, root / PREFIX / "lib")


def _layer(fill: Callable[[Path, Path], None], python: Path) -> bytes:
    def neutral(entry: tarfile.TarInfo) -> tarfile.TarInfo:
        mode = 0o1777 if entry.name == "tmp" else 0o755 if entry.isdir() or entry.mode & 0o100 else 0o644
        entry.mode, entry.mtime, entry.uid, entry.gid, entry.uname, entry.gname = mode, 0, 0, 0, "", ""
        return entry

    buffer = io.BytesIO()
    with tempfile.TemporaryDirectory() as folder, tarfile.open(fileobj=buffer, mode="w") as archive:
        fill(Path(folder), python)
        for child in sorted(Path(folder).iterdir()):
            archive.add(child, child.name, filter=neutral)
    return gzip.compress(buffer.getbuffer(), compresslevel=3, mtime=0)


def _write(file: Path, data: bytes, mode: int = 0o644) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(data)
    file.chmod(mode)


def _run(*argv: str | Path) -> str:
    result = subprocess.run(argv, capture_output=True, text=True)
    if result.returncode:
        raise UserError(f"{' '.join(map(str, argv[:5]))} failed:\n{result.stdout}{result.stderr}")
    return result.stdout


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--layout", type=Path, default=ROOT / "dist" / "image", help="folder to write")
    parser.add_argument("--push", metavar="REFERENCE", help="also push the image there")
    options = parser.parse_args()
    try:
        print(f"Wrote {build(options.layout)}")
        if options.push:
            crane = programs.install({"crane": programs.SANDBOX_PROGRAMS["crane"]}, report=print) / "crane"
            print(f"Pushed {_run(crane, 'push', options.layout, options.push).strip()}")
    except UserError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
