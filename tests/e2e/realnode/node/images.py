"""Small real images, made from Debian's static busybox."""

import io
import shutil
import subprocess
import tarfile
import tempfile

# PID 1 gets no signal that it has no handler for. crane parses this as CSV, so no commas or double quotes.
_UNTIL_STOPPED = "/bin/sh,-c,trap exit TERM INT; {} & wait"


def push_base(node):
    """Busybox, which serves /www on port 8080, and the pause image."""
    busybox = shutil.which("busybox")
    applets = subprocess.check_output([busybox, "--list"], text=True).split()
    links = {f"bin/{name}": "busybox" for name in applets if name != "busybox"}
    with _layer({"bin/busybox": busybox}, links=links) as layer:
        crane(node, "append", "-f", layer.name, "-t", node.busybox_image)
    server = _UNTIL_STOPPED.format("httpd -f -p 8080 -h /www")
    settings = ("--set-platform=linux/amd64", "--env=PATH=/bin", f"--entrypoint={server}")
    crane(node, "mutate", node.busybox_image, *settings, "-t", node.busybox_image)
    pause = _UNTIL_STOPPED.format("sleep 2147483647")
    crane(node, "mutate", node.busybox_image, f"--entrypoint={pause}", "-t", f"{node.registry}/pause:1")


def push(node, reference, files):
    """Push busybox plus `files` (name to bytes, or to a path to copy). Return the digest."""
    with _layer(files) as layer:
        pushed = crane(node, "mutate", node.busybox_image, "--append", layer.name, "-t", reference)
    return pushed.strip().partition("@")[2]


def crane(node, *args):
    result = subprocess.run([node.program("crane"), *args], capture_output=True, text=True, timeout=180)
    assert result.returncode == 0, result.stderr
    return result.stdout


def _layer(files, links=None):
    layer = tempfile.NamedTemporaryFile(suffix=".tar")  # noqa: SIM115
    with tarfile.open(layer.name, "w", dereference=True) as archive:
        for name, content in files.items():
            if isinstance(content, bytes):
                entry = tarfile.TarInfo(name)
                entry.size = len(content)
                archive.addfile(entry, io.BytesIO(content))
            else:
                archive.add(content, name)
        for name, target in (links or {}).items():
            entry = tarfile.TarInfo(name)
            entry.type, entry.linkname = tarfile.SYMTYPE, target
            archive.addfile(entry)
    return layer
