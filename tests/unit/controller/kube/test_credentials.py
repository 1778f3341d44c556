import math
import ssl

import pytest

from controller.kube import plugins
from controller.kube.credentials import Credentials
from controller.kube.errors import NoCredentials
from controller.kube.kubeconfig import Cluster, Plugin
from controller.kube.logins import Login
from controller.kube.trust import like_go
from tests.e2e.harness import pki
from tests.e2e.harness.kubeconfigs import V1, V1BETA1

AUTHORITY = pki.issue("ca").certificate.encode()
FAILS, REFUSED = "fails", "refused"


def login(token, renew_at=math.inf, expires_at=math.inf, key_pair=b""):
    return Login(token, key_pair, AUTHORITY, renew_at, expires_at)


# What each read gives, and then at each time what a request gets.
STORIES = {
    "kept until it is due": ([login("a", 50), login("b")], [(0, "a"), (49, "a"), (50, "b"), (9999, "b")]),
    "renewed when refused, but not in a tight loop": (
        [login("a"), login("b")],
        [(0, "a"), (0, REFUSED), (0.5, "a"), (1, "b")],
    ),
    "a failed renewal leaves what still holds": (
        [login("a", 50, 60), FAILS, FAILS, login("b")],
        [(0, "a"), (55, "a"), (60, FAILS), (60.5, FAILS), (61, "b")],
    ),
    "but not what was refused": ([login("a"), FAILS], [(0, "a"), (0, REFUSED), (1, FAILS)]),
    "half of a new key pair is waited out": (
        [login("a", 5), login("b", key_pair=AUTHORITY), login("c")],
        [(0, "a"), (5, "a"), (6, "c")],
    ),
    "a clock set back does not stop renewals": ([FAILS, login("a")], [(100, FAILS), (3, "a")]),
}


@pytest.mark.parametrize(("reads", "steps"), STORIES.values(), ids=STORIES)
def test_when_a_login_is_renewed(reads, steps):
    left, now = list(reads), [0]

    def read():
        if (found := left.pop(0)) == FAILS:
            raise NoCredentials("no")
        return found

    credentials = Credentials(read, clock=lambda: now[0])
    for now[0], expected in steps:
        if expected == REFUSED:
            credentials.refused(credentials.blocking())
        elif expected == FAILS:
            with pytest.raises(NoCredentials):
                credentials.blocking()
        else:
            assert credentials.blocking().headers == {"Authorization": expected}
    assert left == []


def test_connections_outlive_a_new_token_but_not_a_new_authority():
    reads = iter([login("a", 1), login("b", 2), Login("b", authority=pki.issue("new").certificate.encode())])
    now = [0]
    credentials = Credentials(lambda: next(reads), clock=lambda: now[0])
    contexts = []
    for now[0] in range(3):
        contexts.append(credentials.blocking().tls)
    assert contexts[0] is contexts[1] is not contexts[2]


def test_the_strict_checks_of_newer_pythons_are_turned_off():
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.verify_flags |= ssl.VERIFY_X509_STRICT
    flags = like_go(context).verify_flags
    assert ssl.VERIFY_X509_PARTIAL_CHAIN in flags and ssl.VERIFY_X509_STRICT not in flags
    assert context.verify_mode == ssl.CERT_REQUIRED and context.check_hostname


@pytest.mark.parametrize(
    ("version", "mode", "terminal", "interactive"),
    [
        (V1BETA1, "", True, True),
        (V1BETA1, "", False, False),
        (V1, "IfAvailable", True, True),
        (V1, "Never", True, False),
        (V1, "Always", True, True),
    ],
)
def test_when_a_plugin_gets_the_terminal(version, mode, terminal, interactive):
    plugin = Plugin("login", version, interactive_mode=mode)
    assert plugins.is_interactive(plugin, terminal=terminal) == interactive


def test_a_plugin_that_hangs_with_nobody_at_a_terminal_is_ended(monkeypatch):
    monkeypatch.setattr(plugins, "TIMEOUT_SECONDS", 0.05)
    monkeypatch.setattr("os.isatty", lambda _: False)
    with pytest.raises(NoCredentials, match="'sleep' gave no answer"):
        plugins.run(Plugin("sleep", V1BETA1, ("600",)), Cluster(), b"")
