"""The commands among pipes, signals, terminals, missing rights and a failing API server."""

import json
import os
import pty
import signal
import subprocess
import sys

import pytest

from tests.e2e.harness import condition, dc, eventually

READ = {
    "apiGroups": ["apps.openshift.io", ""],
    "resources": ["deploymentconfigs", "replicationcontrollers"],
    "verbs": ["get", "list"],
}


def through(ns, proxy):
    return {"KUBECONFIG": str(ns.cluster.kubeconfig(ns.client.token, server=proxy.url, namespace=ns.name))}


def error(ns, *args, **options):
    result = ns.rollkeeper(*args, check=False, **options)
    assert result.returncode == 1 and result.stderr.startswith("error: "), result
    assert result.stderr.count("\n") == 1, result
    return result.stderr


def read_until(process, text):
    assert any(text in line for line in process.stdout), process.stderr.read()


def test_errors_are_one_line_with_a_fix(ns):
    assert f"no dc/web in namespace {ns.name}" in error(ns, "--context", "sandbox", "history", "dc/web")
    assert "check --context" in error(ns, "status", "--context", "elsewhere")
    proxy = ns.cluster.proxy()
    proxy.answer(404, path="/apis/apps.openshift.io", times=None)
    assert "CRDs are not in this cluster" in error(ns, "rollout", "web", env=through(ns, proxy))
    proxy.clear()
    proxy.refuse()
    assert "check that the cluster is up" in error(ns, "status", env=through(ns, proxy))


def test_a_reader_who_may_not_watch_can_follow_but_not_steer(ns):
    ns.create(dc())
    reader = ns.as_account("reader", rules=[READ])
    watching = reader.rollkeeper("status", "--watch", background=True)
    read_until(watching, "web-1 rolled out")
    ns.set_env(COLOUR="blue")
    read_until(watching, "web-2 rolled out")
    watching.send_signal(signal.SIGINT)
    assert (watching.wait(60), watching.stderr.read()) == (130, "")
    assert json.loads(reader.rollkeeper("status", "web", "-o=json").stdout)["pods"] is None
    assert "cannot patch" in error(reader, "pause", "web")


def test_a_watch_outlives_an_outage_and_ends_quietly_with_its_pipe(ns):
    ns.create(dc())
    proxy = ns.cluster.proxy()
    watching = ns.rollkeeper("status", "web", "-w", env=through(ns, proxy), background=True)
    read_until(watching, "web-1 rolled out")
    outage = proxy.answer(503, times=None)
    ns.set_env(COLOUR="blue")
    assert "trying again" in watching.stderr.readline()
    outage.remove()
    read_until(watching, "web-2 rolled out")
    watching.stdout.close()
    ns.set_env(COLOUR="green")
    assert (watching.wait(60), watching.stderr.read()) == (1, "")


def test_a_conflict_is_converged_and_a_lost_reply_is_not_repeated(ns):
    ns.create(dc())
    ns.wait_complete("web", 1)
    proxy = ns.cluster.proxy()
    proxy.before(lambda _: ns.annotate("dc", "web", {"other": "edit"}), method="PATCH")
    ns.rollkeeper("rollout", "web", env=through(ns, proxy))
    ns.wait_complete("web", 2)
    assert proxy.writes[0].status == 409
    # Or the controller's last status write could make the lost reply a conflict.
    eventually(lambda: not condition(ns.get("dc", "web"), "Reconciling"))
    proxy.lose_reply(method="PATCH")
    assert "may have been made" in error(ns, "rollout", "web", env=through(ns, proxy))
    ns.wait_complete("web", 3)
    assert ns.settle()["metadata"]["annotations"]["other"] == "edit" and len(ns.revisions()) == 3


def test_completion_offers_the_names_in_the_typed_namespace(ns):
    other = ns.cluster.namespace()
    for name in ("web", "worker", "api"):
        other.create(dc(name, triggers=[]))
    typed = f"rollkeeper rollback -n {other.name} dc/w"
    env = {"_ROLLKEEPER_COMPLETE": "complete_bash", "COMP_WORDS": typed, "COMP_CWORD": "4"}
    assert ns.rollkeeper(env=env).stdout.split() == ["dc/web", "dc/worker"]


def test_a_terminal_gets_bars_and_its_cursor_back(ns):
    ns.create(dc(replicas=2))
    ours, theirs = pty.openpty()
    env = {"KUBECONFIG": str(ns.kubeconfig), "TERM": "xterm", "COLUMNS": "100", "PYTHONUTF8": "1"}
    env["HOME"] = str(ns.cluster.directory)
    argv = [sys.executable, "-m", "rollkeeper", "status", "web", "--wait", "--timeout=90s"]
    drawn = b""
    with subprocess.Popen(argv, stdout=theirs, env=env) as process:
        os.close(theirs)
        # Linux ends a terminal with EIO.
        with open(ours, "rb", buffering=0) as terminal, pytest.raises(OSError):
            while chunk := terminal.read(4096):
                drawn += chunk
    assert process.returncode == 0 and "█" * 24 in drawn.decode()
    assert drawn.rindex(b"\x1b[?25h") > drawn.rindex(b"\x1b[?25l")
