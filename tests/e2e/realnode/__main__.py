"""`make test-real-node`: starts the node, builds our image and runs pytest inside, with any arguments."""

import os
import shutil
import signal
import sys
import tempfile
import time
from pathlib import Path

from hack import build_image
from rollkeeper.errors import UserError
from rollkeeper.sandbox import programs
from tests.e2e.harness import tools
from tests.e2e.realnode.node import host
from tests.e2e.realnode.node.state import PORTS, RealNode

_PASSED_ON = ("CI", "E2E_TIMEOUT_SECONDS", "TERM", "COLUMNS")
# Most tests spend their time waiting for the kubelet. Those that change the installation cannot overlap.
_PARTS = (("-m", "not alone", "-n", "3", "--dist=worksteal"), ("-m", "alone"))


def main(arguments):
    if lacking := host.missing():
        if os.environ.get("CI") == "true":
            raise UserError(f"the real-node tests need {'; '.join(lacking)}")
        print(f"SKIPPED: the real-node tests need {'; '.join(lacking)}")
        return 0
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    node = RealNode(
        bin_path=str(programs.install(report=print)),
        helm=str(programs.install(programs.HELM, report=print) / "helm"),
        helm_3=str(tools.helm_3()),
        traefik=str(tools.traefik()),
        distribution=shutil.which("docker-registry", path=host.PATH),
        ports=PORTS,
        # The node puts scratch folders over /run and /var/lib, which TMPDIR could point into.
        path=tempfile.mkdtemp(prefix="rollkeeper-node-", dir="/tmp"),
    )
    exit_code = 1
    try:
        exit_code = _test(node, arguments)
    finally:
        _clear(node, keep_logs=exit_code != 0)
    return exit_code


def _test(node, arguments):
    started = time.monotonic()
    node.save()
    with host.Containment(node) as containment:
        # Out here, because the node has no network.
        build_image.build(node.image_layout)
        containment.wait_ready()
        print(
            f"The image is built and the node is ready after {time.monotonic() - started:.0f} s", flush=True
        )
        options = ("-p", "no:cacheprovider", "-o", f"testpaths={Path(__file__).parent}")
        env = {name: os.environ[name] for name in _PASSED_ON if name in os.environ}
        env["E2E_FORK"] = "false"  # Too few commands run here to repay a fork server.
        codes = [
            containment.run(sys.executable, "-m", "pytest", *options, *arguments, *part, env=env)
            for part in (_PARTS if all(map(_is_for_output, arguments)) else [()])
        ]
        return max(codes)


def _is_for_output(argument):
    """Any other argument may choose tests or need the terminal, so everything then runs in one process."""
    return argument.startswith(("-q", "-v", "--durations=", "--tb="))


def _clear(node, *, keep_logs):
    if keep_logs:
        logs = Path(f"{node.path}-logs")
        shutil.move(node.directory / "logs", logs)
        if (pods := node.directory / "var" / "log" / "pods").exists():
            shutil.move(pods, logs)
        print(f"The logs of the node and its pods are in {logs}")
    shutil.rmtree(node.directory)


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except UserError as error:
        sys.exit(f"error: {error}")
