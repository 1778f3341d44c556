"""Takes a sandbox down when its owner exits, even by SIGKILL. Arguments: the folder and the owner's pid."""

import sys
import time
from pathlib import Path

from rollkeeper.sandbox import lifecycle, processes


def main(directory: Path, owner_pid: int) -> None:
    owner = processes.identity(owner_pid)
    while owner and processes.identity(owner_pid) == owner:
        time.sleep(0.5)
    lifecycle.down(directory)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
