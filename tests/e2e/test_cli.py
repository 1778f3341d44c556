"""What each rollout command does to the cluster, and what it reports."""

import json
import re

import pytest
from typer.testing import CliRunner

from apis import names
from rollkeeper.cli import app
from rollkeeper.errors import UserError
from tests.e2e.harness import annotation, condition, dc, eventually, image_of, image_trigger, stream


def cli(ns, *args):
    """In this process, because a new one spends a second importing the Kubernetes client."""
    result = CliRunner().invoke(app, [*args, "--kubeconfig", str(ns.kubeconfig)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def data(ns, *args):
    return json.loads(cli(ns, *args, "-o", "json"))


def refusal(ns, *args):
    with pytest.raises(UserError) as raised:
        cli(ns, *args)
    assert raised.value.exit_code == 1
    return str(raised.value)


def test_a_manual_rollout_resolves_the_tag_first_or_is_refused(ns):
    ns.create(stream())
    ns.create(dc(image=" ", triggers=[image_trigger("web:latest", automatic=False)]))
    assert f"needs an image at {ns.name}/web:latest" in refusal(ns, "rollout", "web")
    assert "rolloutRequest" not in ns.settle()["spec"] and ns.revisions() == []

    first = ns.push()
    ns.wait_tag("web:latest", first)
    assert cli(ns, "rollout", "dc/web") == "dc/web: revision 1 requested\n"
    assert image_of(ns.wait_complete("web", 1)) == first.reference

    second = ns.push()
    ns.wait_tag("web:latest", second)
    assert data(ns, "rollout", "web", "--again")["revision"] == 2
    assert image_of(ns.wait_complete("web", 2)) == first.reference
    cli(ns, "rollout", "web")
    assert cli(ns, "status", "web", "--wait").endswith("dc/web  Complete  web-3 rolled out\n")
    assert image_of(ns.get("rc", "web-3")) == second.reference
    ns.settle()
    assert ns.sizes() == {1: 0, 2: 0, 3: 1}


def test_a_rollback_sticks_until_the_next_push(ns):
    manifest = dc(tag="web:latest")
    ns.create(stream())
    ns.apply(manifest)
    a = ns.push()
    ns.wait_complete("web", 1)
    b = ns.push()
    ns.wait_complete("web", 2)

    assert "back to revision 1, as revision 3" in cli(ns, "rollback", "web")
    assert image_of(ns.wait_complete("web", 3)) == a.reference
    ns.apply(manifest)
    assert image_of(ns.settle()) == a.reference
    assert ns.sizes() == {1: 0, 2: 0, 3: 1}
    shown = cli(ns, "status", "web")
    assert shown.startswith("dc/web  Complete") and f"Hold: web@{b.digest[:19]} was rolled back" in shown
    assert re.search(r"^web-3-\w+ +0 +\w+ +Ready$", shown, re.MULTILINE)

    c = ns.push()
    facts = data(ns, "status", "web", "--wait", "--revision", "4")
    assert facts["triggers"] == [
        {"tag": "web:latest", "automatic": True, "image": c.reference, "rejected": ""}
    ]
    cli(ns, "rollback", "web", "--to", "2")
    ns.wait_complete("web", 5)
    ns.settle()

    revisions = data(ns, "history", "web")["items"]
    assert [r["images"]["app"] for r in revisions] == [image.reference for image in (a, b, a, c, b)]
    assert [r["cause"] for r in revisions[1:4]] == ["image change", "manual change", "image change"]
    assert all(r["outcome"] == "Complete" and r["durationSeconds"] is not None for r in revisions)
    diff = cli(ns, "history", "web", "--revision", "4", "--against", "2")
    assert re.findall(r"^([-+]) .*image: (\S+)", diff, re.MULTILINE) == [
        ("-", b.reference),
        ("+", c.reference),
    ]


def test_a_script_that_waits_for_a_failing_rollout_fails(ns):
    ns.create(dc())
    ns.wait_complete("web", 1)
    ns.kubectl("wait", "dc/web", "--for=condition=Available", "--timeout=90s")
    ns.patch("dc", "web", {"spec": {"strategy": {"rollingParams": {"timeoutSeconds": 4}}}})
    ns.set_env(SANDBOX_BEHAVIOR="crash")

    result = ns.rollkeeper("status", "web", "--wait", check=False)
    assert result.returncode == 3
    assert re.search("web-2 failed: .*CrashLoopBackOff, exit code 1", result.stderr)
    assert "\x1b" not in result.stdout and "available: web-1 1/1" in result.stdout
    ns.kubectl("wait", "dc/web", "--for=condition=Progressing=False", "--timeout=90s")
    assert ns.kubectl("wait", "dc/web", "--for=condition=Progressing", "--timeout=0", check=False).returncode


def test_cancel_then_retry_runs_the_hook_again(ns):
    env = [{"name": "SANDBOX_BEHAVIOR", "value": "never-ready"}]
    pod = {"containerName": "app", "command": ["migrate"], "env": env}
    ns.create(dc(params={"pre": {"failurePolicy": "Abort", "execNewPod": pod}}))
    earlier = eventually(lambda: ns.get("pod", "web-1-hook-pre"))["metadata"]["uid"]
    waited = ns.rollkeeper("status", "web", "--wait", "--timeout", "2s", "-o", "json", check=False)
    assert waited.returncode == 4 and "timed out after 2s" in waited.stderr

    cli(ns, "cancel", "web")
    assert annotation(ns.wait_failed("web", 1), names.STATUS_REASON) == names.CANCELLED_BY_USER
    cli(ns, "retry", "web")
    eventually(lambda: ns.get("pod", "web-1-hook-pre")["metadata"]["uid"] != earlier)
    assert [pod["name"] for pod in data(ns, "status", "web")["pods"]] == ["web-1-hook-pre"]
    ns.set_behavior("web-1-hook-pre", "ok")
    ns.wait_complete("web", 1)
    assert ns.sizes() == {1: 1}


def test_a_paused_config_refuses_new_rollouts_and_holds_changes_back(ns):
    ns.create(dc())
    ns.wait_complete("web", 1)
    cli(ns, "pause", "web")
    ns.set_env(COLOUR="blue")
    ns.wait_condition("web", "Progressing", reason="DeploymentConfigPaused")
    for verb in ("rollout", "retry"):
        assert "is paused; run `rollkeeper resume web" in refusal(ns, verb, "web")
    table = cli(ns, "status", "-A")
    assert re.search(rf"^{ns.name} +web +1 +1/1 +Paused ", table, re.MULTILINE)
    assert ns.phases() == {1: "Complete"}

    cli(ns, "resume", "web")
    ns.wait_complete("web", 2)


def test_a_wait_never_gives_an_earlier_result(bare_ns):
    """With the controller frozen, the DC's condition is certain to be stale. There is no gateway either."""
    ns = bare_ns
    controller = ns.start_controller("--lease-seconds=120")

    def wait_across_a_thaw(expected_first):
        waiting = ns.rollkeeper("status", "web", "--wait", background=True)
        headline = next(line for line in waiting.stdout if line.startswith("dc/web"))
        assert expected_first in headline and waiting.poll() is None
        controller.thaw()
        return waiting

    ns.create(dc(behavior="never-ready"))
    eventually(ns.pods)
    ns.annotate("rc", "web-1", {names.CANCELLED: "true"})
    ns.wait_failed("web", 1)
    eventually(ns.pods, equals=[])
    controller.freeze()
    cli(ns, "retry", "web")
    assert condition(ns.get("dc", "web"), "Progressing")["status"] == "False"
    waiting = wait_across_a_thaw("Running  web-1 is starting")
    ns.set_behavior(eventually(ns.pods)[0], "ok")
    assert waiting.wait(90) == 0

    controller.freeze()
    cli(ns, "rollout", "web")
    waiting = wait_across_a_thaw("Pending")
    ns.wait_phase("web", 2, "Running")
    ns.annotate("rc", "web-2", {names.CANCELLED: "true"})
    assert waiting.wait(90) == 3 and "web-2 was stopped" in waiting.stderr.read()
