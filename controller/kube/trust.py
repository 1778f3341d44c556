"""Which certificates are accepted: those that Go accepts, and so kubectl and the API server."""

import os
import ssl
import tempfile
from typing import IO


def like_go(context: ssl.SSLContext) -> ssl.SSLContext:
    """Changes `context` and returns it."""
    # Any certificate in the bundle is an anchor. OpenSSL would go on to look for a self-signed root.
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    # On by default since Python 3.13. It refuses older clusters' certificates, which lack key identifiers.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context


def key_file(pem: bytes) -> IO[bytes]:
    """A private file that goes when it is closed, since `ssl` reads keys only from files.

    /dev/shm is memory, and writable even under a read-only root.
    """
    file = tempfile.NamedTemporaryFile(dir="/dev/shm" if os.access("/dev/shm", os.W_OK) else None)  # noqa: SIM115
    file.write(pem)
    file.flush()
    return file


def present(context: ssl.SSLContext, pem: bytes) -> None:
    """`pem` holds a certificate, its chain and its key."""
    with key_file(pem) as file:
        # Without a password, OpenSSL would ask the terminal for that of an encrypted key.
        context.load_cert_chain(file.name, password=b"")
