"""The image has what a real cluster needs and this node does not exercise."""

import json

from rollkeeper.sandbox.state import SYSTEM_NAMESPACE
from tests.e2e.harness import eventually

SCRIPT = """
import getpass, json, socket, ssl
print(json.dumps({
    "user": getpass.getuser(),
    "authorities": len(ssl.create_default_context().get_ca_certs()),
    "localhost": socket.gethostbyname("localhost"),
}))
"""


def test_it_trusts_public_authorities_and_resolves_names(ns):
    target = ("-n", SYSTEM_NAMESPACE, "deployment/rollkeeper-controller")
    facts = json.loads(ns.kubectl("exec", *target, "--", "python", "-c", SCRIPT).stdout)
    assert facts["authorities"] > 50
    assert (facts["user"], facts["localhost"]) == ("rollkeeper", "127.0.0.1")


def test_doctor_finds_the_installation_healthy(ns):
    def report():
        return json.loads(ns.rollkeeper("doctor", "-n", ns.name, "-o", "json", check=False).stdout)

    # A new installation may not have elected its leader yet.
    eventually(lambda: [finding for finding in report()["findings"] if finding["level"] != "ok"], equals=[])
