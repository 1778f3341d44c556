"""How long a warm standby takes to lead and to write, with default settings.

python -m benchmarks.takeover [--rounds 5] [--dir SANDBOX]
"""

import argparse
import contextlib
import os
import random
import signal
import statistics
import sys
import tempfile
import time
from pathlib import Path

from rollkeeper.sandbox import lifecycle
from rollkeeper.sandbox.state import Sandbox
from tests.e2e.harness import dc, eventually
from tests.e2e.harness.cluster import Cluster

POLL_SECONDS = 0.02
GIVE_UP_SECONDS = 120


def takeover_seconds(ns, leader, standby, number):
    """From the signal until the standby has answered a change that the old leader never saw."""
    eventually(lambda: leader.metrics().total("rollkeeper_leader"))
    standby.start()
    # Anywhere in the cycles of renewing and polling.
    time.sleep(random.uniform(1, 3))
    started = time.monotonic()
    leader.send(number)
    leader.wait_exit(GIVE_UP_SECONDS)
    change = {"spec": {"strategy": {"annotations": {"round": str(started)}}}}
    generation = ns.patch("dc", "web", change)["metadata"]["generation"]
    while ns.get("dc", "web")["status"]["observedGeneration"] < generation:
        if time.monotonic() - started > GIVE_UP_SECONDS:
            sys.exit(f"no takeover in {GIVE_UP_SECONDS} s:\n{standby.log_tail()}")
        time.sleep(POLL_SECONDS)
    return time.monotonic() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--dir", type=Path, help="a sandbox that is up with --no-controller")
    options = parser.parse_args()
    with contextlib.ExitStack() as stack:
        work = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        if options.dir:
            sandbox = Sandbox.load(options.dir)
        else:
            sandbox = lifecycle.up(work / "sandbox", controller=False, gateway=False, owner_pid=os.getpid())
            stack.callback(lifecycle.down, work / "sandbox")
        ns = stack.enter_context(contextlib.closing(Cluster(sandbox, work))).namespace()
        leader = ns.start_controller()
        ns.create(dc())
        ns.wait_complete()
        standby = ns.start_controller()
        for what, number in (("clean stop", signal.SIGTERM), ("crash", signal.SIGKILL)):
            seconds = []
            for _ in range(options.rounds):
                seconds.append(takeover_seconds(ns, leader, standby, number))
                leader, standby = standby, leader
            print(
                f"{what}: median {statistics.median(seconds):.2f} s, worst {max(seconds):.2f} s", flush=True
            )
        print(f"{options.rounds} rounds, {os.cpu_count()} cores, load average {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    main()
