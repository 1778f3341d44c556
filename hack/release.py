"""The last release, which every later one must stay compatible with."""

import io
import subprocess
import tarfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
COMMIT = "42c5a0e"
# Each after those that it imports.
PACKAGES = ("apis", "strategies", "triggers", "controller", "rollkeeper")


class Missing(Exception):
    pass


def unpack(directory: Path) -> Path:
    """Its source and `deploy/crds`, from git's history."""
    argv = ["git", "-C", str(ROOT), "archive", COMMIT, *PACKAGES, "deploy/crds"]
    archive = subprocess.run(argv, capture_output=True)
    if archive.returncode:
        raise Missing(f"the release {COMMIT} is not in this checkout; run `git fetch --unshallow`")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as tar:
        tar.extraction_filter = getattr(tarfile, "data_filter", None)
        tar.extractall(directory)
    return directory
