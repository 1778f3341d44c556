"""Files that ship beside the code."""

from pathlib import Path


def deploy_dir() -> Path:
    """The `deploy/` folder: the wheel's own copy, or else the checkout's."""
    package = Path(__file__).resolve().parent
    packaged = package / "_deploy"
    return packaged if packaged.is_dir() else package.parent / "deploy"
