"""Loopback ports that stay free between choosing one and binding it."""

import fcntl
import random
import socket

from rollkeeper.errors import UserError
from rollkeeper.sandbox.programs import cache_dir

# Below Linux's ephemeral range, so no outgoing connection takes a port while its process restarts.
_PORTS = range(12000, 30000)


def free_port() -> int:
    """Take the next unused port from a per-user counter, so that concurrent callers never get the same."""
    cache_dir().mkdir(parents=True, exist_ok=True)
    with (cache_dir() / "last-port").open("a+") as counter:
        fcntl.flock(counter, fcntl.LOCK_EX)
        counter.seek(0)
        text = counter.read()
        last = int(text) if text.isdigit() else random.SystemRandom().choice(_PORTS)
        for step in range(1, len(_PORTS) + 1):
            port = _PORTS[(last - _PORTS.start + step) % len(_PORTS)]
            if _is_free(port):
                counter.truncate(0)
                counter.write(str(port))
                return port
    raise UserError(f"no free loopback port from {_PORTS.start} to {_PORTS.stop}; stop other sandboxes")


def _is_free(port: int) -> bool:
    with socket.socket() as probe:
        try:
            probe.bind(("127.0.0.1", port))
        except OSError:
            return False
    return True
