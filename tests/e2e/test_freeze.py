"""`rollkeeper freeze` and `unfreeze`, and how `status` shows what they hold."""

import json

from rollkeeper.errors import EXIT_TIMED_OUT
from tests.e2e.harness import dc, stream
from tests.e2e.harness.builders import rule


def refusal(ns, *arguments, code=1):
    result = ns.rollkeeper(*arguments, check=False)
    assert result.returncode == code, result.stdout + result.stderr
    return result.stderr


def test_a_freeze_holds_a_push_until_it_is_lifted(ns):
    ns.create(stream())
    first = ns.push()
    ns.create(dc(tag="web:latest") | {"metadata": {"name": "web", "labels": {"tier": "prod"}}})
    ns.wait_complete("web", 1)

    assert "Selects: dc/web\n" in ns.rollkeeper("freeze", "-l", "tier=prod", "--for", "2h").stdout
    ns.rollkeeper("freeze", "-l", "tier in (prod)", "--reason", "stocktaking")
    assert [found["spec"]["windows"] for found in ns.list("rule")] == [[{"kind": "deny"}]]

    second = ns.push()
    ns.wait_condition("web", "Releasable", containing="waits at web:latest")
    shown = json.loads(ns.rollkeeper("status", "web", "-o", "json").stdout)
    assert (shown["state"], shown["cause"]) == ("Held", "held")
    assert "(stocktaking) freezes rollouts until it is lifted" in shown["message"]
    assert [(hold["reason"], hold["image"]) for hold in shown["holds"]] == [
        ("Frozen", second.reference),
        ("Frozen", ""),
    ]
    ns.rollkeeper("status", "web", "--wait", "--image", first.digest, "--timeout=60s")

    assert "unfreeze --name freeze-" in refusal(ns, "unfreeze")
    assert "No rule holds dc/web" in ns.rollkeeper("unfreeze", "-l", "tier=prod").stdout
    ns.wait_complete("web", 2)


def test_a_freeze_touches_no_other_rule_and_claims_no_false_success(bare_ns):
    ns = bare_ns
    ns.create(rule("freeze", minImageAgeSeconds=60))
    for command in ("freeze", "unfreeze"):
        assert "was not made by `rollkeeper freeze`" in refusal(ns, command)
    assert ns.get("rule", "freeze")["spec"] == {"minImageAgeSeconds": 60}

    reading = {"apiGroups": ["rollkeeper.io"], "resources": ["releaserules"], "verbs": ["get", "list"]}
    editor = ns.as_account("editor", rules=[reading])
    assert "the right to create releaserules.rollkeeper.io" in refusal(editor, "freeze", "-l", "a")

    unheard = refusal(ns, "freeze", "-l", "a", "--timeout=300ms", code=EXIT_TIMED_OUT)
    assert "no controller has put it in force" in unheard
