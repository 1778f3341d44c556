"""Imports modules, then forks a `python -m rollkeeper` for each request. Arguments: a socket and the modules.

`forks.py` is the other end. This file imports nothing of the tests, which its children must not see.
"""

import gc
import importlib
import json
import os
import runpy
import signal
import socket
import sys


def serve(requests):
    """Returns only in a child, with its request and descriptors."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while True:
        message, descriptors, _, _ = socket.recv_fds(requests, 2**20, 4)
        if not message:
            os._exit(0)
        if os.fork() == 0:
            requests.close()
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            # Only a parent learns an exit code, so each child has one that waits for it.
            if child := os.fork():
                try:
                    os.write(descriptors[-1], b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
                finally:
                    os._exit(0)
            return json.loads(message), descriptors
        for descriptor in descriptors:
            os.close(descriptor)


def become(request, descriptors):
    *streams, report = descriptors
    os.setsid()
    os.write(report, b"%d\n" % os.getpid())
    for number, descriptor in enumerate(streams):
        os.dup2(descriptor, number)
    for descriptor in descriptors:
        os.close(descriptor)
    os.chdir(request["cwd"])
    os.environ.clear()
    os.environ.update(request["env"])
    sys.argv[1:] = request["args"]
    runpy.run_module("rollkeeper", run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    for name in sys.argv[2:]:
        importlib.import_module(name)
    # A collection writes to each object that it walks, and so would copy the shared pages.
    gc.freeze()
    become(*serve(socket.socket(fileno=int(sys.argv[1]))))
