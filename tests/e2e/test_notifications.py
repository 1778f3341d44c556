"""Notifiers with the real API server and registry, and with receivers on loopback."""

import base64
import contextlib
import json

import pytest
from standardwebhooks import Webhook

from apis import names
from tests.e2e.harness import condition, dc, eventually, pages, pki, stream
from tests.e2e.harness.builders import notifier, policy, secret
from tests.e2e.harness.receivers import Receiver

EVERYTHING = ["failed", "stuck", "approval", "completed", "rolledBack"]
KEY = "whsec_" + base64.b64encode(b"a key of twenty-four bytes").decode()
OCI = "org.opencontainers.image"
OUTPUT = "a customer's address"


@pytest.fixture
def receiver():
    """Makes receivers, which stop with the test."""
    with contextlib.ExitStack() as stack:
        yield lambda *args, **options: stack.enter_context(Receiver(*args, **options))


def subscribe(ns, url, name="team", *, keys=None, **spec):
    """Returns once the controller has taken the Notifier up."""
    if url:
        ns.create(secret(name, url=url, **(keys or {})))
    ns.create(notifier(name, **{"events": EVERYTHING, **spec}))
    ns.wait_condition(name, "Delivering", kind="notifier")


def status(ns, name="team"):
    return ns.get("notifier", name)["status"]


def wait_reason(ns, name, reason):
    return ns.wait_condition(name, "Delivering", kind="notifier", reason=reason)["message"]


def wait_delivered(ns, count, name="team"):
    eventually(lambda: (status(ns, name)["delivered"], status(ns, name)["pending"]), equals=(count, 0))


def failing(name, **options):
    """Its hook prints something private, and fails at once."""
    hook = {"failurePolicy": "Abort", "execNewPod": {"containerName": "app", "command": ["migrate"]}}
    return dc(name, behavior="crash", env={"SANDBOX_OUTPUT": OUTPUT}, params={"pre": hook}, **options)


def test_the_guide_works_and_every_event_is_told_once(ns, receiver):
    slack, teams, hook = receiver(), receiver(), receiver()
    ns.create(stream())
    ns.create(dc(tag="web:latest", replicas=2))
    ns.push()
    ns.wait_complete("web", 1)

    [example] = pages.blocks("notifications", "Send messages to Slack", "sh")
    printed = ns.shell(example, env={"SLACK_URL": slack.url}).stdout
    assert f"Notifier {ns.name}/team delivered the test message" in printed
    assert [post.json["text"] for post in slack.posts] == [f"Test message from the Notifier {ns.name}/team"]
    assert names.NOTIFY_TEST not in ns.get("notifier", "team")["metadata"]["annotations"]
    with_login = teams.url.replace("//", "//u:%E2%82%AC@")
    subscribe(ns, f"{with_login}?sp=%2Frun&sig=a%2Bb", "teams", format="teams", events=["approval"])
    subscribe(ns, f"  {hook.url}\n", "hook", keys={"signingKey": f"{KEY}\n"})

    ns.create(policy(steps=[{"percent": 50, "approval": True}]))
    ns.create(failing("job"))
    ns.create(dc("slow", behavior="crash", params={"timeoutSeconds": 600}))
    image = ns.push(
        labels={f"{OCI}.version": "<!channel> 1.4.2", f"{OCI}.revision": "3f9a1c2d4e5f" + "0" * 28}
    )
    asked = hook.wait_for("web", 2, "approval").data
    assert (asked["version"], asked["images"][0]["image"]) == ("<!channel> 1.4.2", image.reference)
    ns.rollkeeper(*asked["command"].split()[1:])
    hook.wait_for("web", 2, "completed")
    ns.rollkeeper("rollback", "web")
    assert "in place of revision 2" in hook.wait_for("web", 3, "rolledBack").data["detail"]

    failed = hook.wait_for("job", 1, "failed")
    ns.wait_condition("job", "Progressing", containing=OUTPUT)
    assert failed.data["detail"] == "the pre hook failed: pod job-1-hook-pre failed, exit code 1"
    [documented] = map(json.loads, pages.blocks("notifications", "JSON", "json"))
    assert (failed.json.keys(), failed.data.keys()) == (documented.keys(), documented["data"].keys())
    assert hook.wait_for("slow", 1, "stuck").data["cause"] == "crash_loop"
    ns.rollkeeper("retry", "job")
    ns.rollkeeper("cancel", "slow")
    ns.wait_failed("slow", 1)

    for name, count in (("hook", 6), ("team", 6), ("teams", 1)):
        wait_delivered(ns, count, name)
    assert sorted(post.gist for post in hook.posts) == [
        *[("job", 1, "failed")] * 2,
        ("slow", 1, "stuck"),
        ("web", 2, "approval"),
        ("web", 2, "completed"),
        ("web", 3, "rolledBack"),
    ]
    assert len({post.id for post in hook.posts + slack.posts}) == 13
    assert all(Webhook(KEY).verify(post.body, post.headers) for post in hook.posts)
    in_slack = b"".join(post.body for post in slack.posts).decode()
    assert "Version: &lt;!channel&gt; 1.4.2, commit 3f9a1c2d4e5f" in in_slack
    assert "<!channel>" not in in_slack and OUTPUT not in in_slack
    [card] = teams.posts
    assert card.headers["authorization"] == f"Basic {base64.b64encode('u:€'.encode()).decode()}"
    assert card.path.endswith("?sp=%2Frun&sig=a%2Bb") and f"rollkeeper promote web -n {ns.name}" in str(
        card.json
    )


def test_nothing_old_is_replayed(bare_cluster, receiver):
    ns, copy, hook = bare_cluster.namespace(), bare_cluster.namespace(), receiver()
    controller = bare_cluster.start_controller("--notifier-stuck-seconds=0")
    # This one is older than all that will be restored beside it, as one that covers every namespace would be.
    subscribe(copy, hook.url, "earlier")
    ns.create(failing("old"))
    ns.create(dc("stuck", behavior="crash", params={"timeoutSeconds": 600}))
    ns.wait_failed("old", 1)
    eventually(lambda: ns.get("dc", "stuck")["status"]["rollout"]["stuck"])
    subscribe(ns, hook.url, events=["stuck", "failed"], selector={"matchLabels": {"tier": "prod"}})
    ns.create(failing("other"))
    ns.create(dc("web") | {"metadata": {"name": "web", "labels": {"tier": "prod"}}})
    ns.wait_complete("web", 1)
    ns.wait_failed("other", 1)
    eventually(lambda: len(status(ns)["cursors"][0]["ended"].split()), equals=2)

    for name in ("old", "stuck", "other"):
        ns.patch("dc", name, {"metadata": {"labels": {"tier": "prod"}}})
    ns.patch("notifier", "team", {"spec": {"events": EVERYTHING}})
    ns.settle("stuck")
    ns.rollkeeper("cancel", "stuck")
    ns.wait_failed("stuck", 1)
    copy.create(secret("team", url=hook.url))
    copy.rollkeeper("apply", "-f", "-", "-n", copy.name, input=ns.rollkeeper("export").stdout)
    copy.wait_condition("team", "Delivering", kind="notifier", status="True")
    # A revision from before the Notifier comes back from a backup, beside its own DC.
    saved = ns.get("rc", "old-1")
    kept = ("name", "labels", "annotations", "ownerReferences")
    controller.freeze()
    ns.delete("rc", "old-1", propagationPolicy="Background")
    ns.create(saved | {"metadata": {key: saved["metadata"][key] for key in kept}})
    controller.thaw()
    ns.settle("old")
    controller.restart()

    for place in (ns, copy):
        place.set_env("web", A="1")
    for place, name in ((ns, "team"), (copy, "team"), (copy, "earlier")):
        wait_delivered(place, 1, name)
    assert hook.gists() == [("web", 2, "completed")] * 3


def test_a_rollout_that_sticks_again_and_a_failed_probation_are_told(bare_ns, receiver):
    ns, hook = bare_ns, receiver()
    ns.start_controller("--notifier-stuck-seconds=0", "--probation-seconds=600")
    subscribe(ns, hook.url)
    ns.create(dc("web"))
    ns.create(policy("canary", probationSeconds=0, steps=[{"percent": 50, "holdSeconds": 3600}]))
    ns.create(dc("canary", replicas=2))
    ns.wait_complete("canary", 1)
    ns.set_env("canary", A="1")
    ns.wait_condition("canary", "Progressing", containing="holding until")
    ns.wait_complete("web", 1)
    ns.set_env("web", A="1")
    ns.wait_complete("web", 2)
    ns.set_behavior(ns.pods("web", 2)[0], "crash")

    def stuck():
        return [post for post in hook.accepted() if post.gist == ("canary", 2, "stuck")]

    ns.set_behavior(ns.pods("canary", 2)[0], "crash")
    eventually(stuck)
    ns.delete("pod", ns.pods("canary", 2)[0]["metadata"]["name"], gracePeriodSeconds=0)
    eventually(lambda: not status(ns)["cursors"][0].get("waiting"))
    [pod] = eventually(lambda: ns.pods("canary", 2))
    ns.set_behavior(pod, "crash")
    eventually(lambda: len(stuck()), equals=2)

    assert "revision 1 takes over" in hook.wait_for("web", 2, "rolledBack").data["detail"]
    told = [gist[1:] for gist in hook.gists() if gist[0] == "web"]
    assert told == [(1, "completed"), (2, "completed"), (2, "failed"), (2, "rolledBack")]


def test_a_bad_receiver_loses_nothing_and_delays_nobody_else(bare_cluster, receiver):
    ns, neighbour = bare_cluster.namespace(), bare_cluster.namespace()
    down, slow, late, healthy = receiver(down=True), receiver(), receiver(), receiver()
    slow.answer = slow.hang
    limited = receiver(lambda post: (429, {"Retry-After": 3}) if len(limited.posts) == 1 else 200)
    picky = receiver(lambda post: 400 if post.data["revision"] == 1 else 200)
    controller = bare_cluster.start_controller("--notifier-timeout-seconds=600")
    receivers = {"down": down, "limited": limited, "picky": picky}
    for name, each in receivers.items():
        subscribe(ns, each.url, name)
    subscribe(ns, None, "late")
    subscribe(neighbour, healthy.url)
    # More than there are workers.
    ns.create(secret("slow", url=slow.url))
    for number in range(34):
        ns.create(notifier(f"slow-{number}", secret="slow", events=["completed"]))
    eventually(lambda: all(condition(each, "Delivering") for each in ns.list("notifier")))

    ns.create(dc("web", revisionHistoryLimit=0))
    ns.wait_complete("web", 1)
    eventually(lambda: len(slow.posts) >= 32)
    ns.set_env("web", A="1")
    ns.wait_complete("web", 2)
    neighbour.create(dc("api"))
    healthy.wait_for("api", 1, "completed")
    assert not slow.accepted()

    ns.delete("dc", "web")
    ns.delete("rc")
    for number in range(1, 34):
        ns.delete("notifier", f"slow-{number}")
    slow.released.set()
    assert "Connection refused" in wait_reason(ns, "down", "Unreachable")
    assert "Secret late does not exist" in wait_reason(ns, "late", "BadSecret")
    eventually(lambda: status(ns, "down")["pending"], equals=2)
    samples = controller.metrics()
    assert samples.total("rollkeeper_notifier_failing", name="down", reason="Unreachable") == 1
    assert samples.total("rollkeeper_notifier_oldest_pending_seconds", name="down") > 0
    down.listen()
    ns.create(secret("late", url=late.url))

    for name in ("down", "limited", "late", "slow-0"):
        wait_delivered(ns, 2, name)
    for each in (down, limited, late):
        assert each.gists() == [("web", 1, "completed"), ("web", 2, "completed")]
    refused, again, _ = limited.posts
    assert again.id == refused.id and again.at >= refused.at + 3

    wait_delivered(ns, 1, "picky")
    assert [(post.data["revision"], post.status) for post in picky.posts] == [*[(1, 400)] * 3, (2, 200)]
    [dropped] = status(ns, "picky")["lastDropped"]
    assert (dropped["id"], dropped["reason"], status(ns, "picky")["dropped"]) == (
        picky.posts[0].id,
        "Rejected",
        1,
    )
    assert controller.metrics().total("rollkeeper_notifications_total", result="dropped") == 1


def test_a_secret_that_goes_bad_shows_while_there_is_nothing_to_send(bare_ns, receiver, tmp_path):
    ns, hook = bare_ns, receiver()
    (tmp_path / "sitecustomize.py").write_text(
        "from controller.notifications import courier\n"
        "courier.RECHECK_SECONDS = courier.RECHECK_GOOD_SECONDS = 0.5\n"
    )
    ns.start_controller(env={"PYTHONPATH": str(tmp_path)})
    subscribe(ns, hook.url)
    ns.wait_condition("team", "Delivering", kind="notifier", status="True")

    ns.delete("secret", "team")
    assert "Secret team does not exist" in wait_reason(ns, "team", "BadSecret")
    ns.create(secret("team", url=hook.url))
    ns.wait_condition("team", "Delivering", kind="notifier", status="True")
    assert not hook.posts


def test_a_controller_killed_around_each_send_loses_nothing(bare_ns, receiver):
    ns, hook, proxy = bare_ns, receiver(), bare_ns.cluster.proxy()
    # With no Lease to wait for, each successor starts at once.
    controller = ns.start_controller("--no-leader-elect", proxy=proxy)
    subscribe(ns, hook.url)
    writes = {"method": "PATCH", "path": "notifiers/team/status"}

    def successor():
        eventually(lambda: not controller.running)
        proxy.clear()
        controller.start()

    # Before the message is written down. The retry then sets the failed RC back to New.
    hanging = proxy.hang(**writes)
    ns.create(failing("job"))
    ns.wait_failed("job", 1)
    eventually(lambda: hanging.hits)
    controller.kill()
    ns.annotate("rc", "job-1", {names.PHASE: "New"})
    # Its successor runs the retry before it has even read the Notifier.
    proxy.clear()
    unread = proxy.hang(path="/notifiers$")
    controller.start()
    ns.wait_failed("job", 1)
    # It dies once both failures are written down, before either is sent.
    proxy.after(lambda _: controller.kill(), **writes)
    proxy.refuse(path="/secrets", where=lambda request: "team" in request.query.get("fieldSelector", ""))
    unread.remove()
    eventually(lambda: not controller.running)
    assert (status(ns)["pending"], hook.posts) == (2, [])
    successor()
    wait_delivered(ns, 2)
    assert hook.gists() == [("job", 1, "failed")] * 2

    # While the receiver has it.
    hook.answer = lambda post: (controller.kill(), 200)[1]
    ns.create(dc("web"))
    eventually(lambda: hook.posts[2].status)
    hook.answer = lambda post: 200
    successor()
    wait_delivered(ns, 3)

    # After it is marked as sent.
    proxy.after(
        lambda _: controller.kill(), where=lambda request: b"/status/delivered" in request.body, **writes
    )
    ns.set_env("web", A="1")
    successor()

    # No crash, but the answers to both writes are lost.
    losses = [
        proxy.lose_reply(where=lambda request, word=word: word in request.body, **writes)
        for word in (b"queuedAt", b"/status/delivered")
    ]
    ns.set_env("web", A="2")
    wait_delivered(ns, 5)
    ns.rollkeeper("notify", "test", "team")
    assert [rule.hits for rule in losses] == [1, 1]
    assert [post.data["revision"] for post in hook.posts[2:-1]] == [1, 1, 2, 3]
    assert hook.posts[2].id == hook.posts[3].id and len(hook.accepted()) == 6


def test_a_url_reaches_only_allowed_hosts_and_shows_nowhere(bare_ns, receiver, tmp_path):
    ns, authority = bare_ns, pki.issue("receivers")
    outside, down, slow = receiver(host="127.0.0.2"), receiver(down=True), receiver()
    slow.answer = slow.hang
    redirecting = receiver(lambda post: (307, {"Location": outside.url}))
    broken = receiver(lambda post: (500, {"Content-Length": f"nonsense {post.path}"}))
    unnamed = receiver()
    trusted, untrusted = (
        receiver(tls=pki.issue("localhost", issuer).write(tmp_path / name))
        for name, issuer in (("trusted", authority), ("untrusted", pki.issue("strangers")))
    )

    def by_name(each):
        return each.url.replace("http://127.0.0.1", "https://localhost")

    hosts = f"*,127.0.0.1:*,localhost:{trusted.port},localhost:{untrusted.port}"
    flags = ("--notifier-timeout-seconds=2", f"--notifier-ca-file={authority.write(tmp_path / 'ca')[0]}")
    controller = ns.start_controller(f"--allowed-notifier-hosts={hosts}", "--log-level=debug", *flags)
    flag = "--allowed-notifier-hosts"
    cases = {
        "outside": (outside.url, "HostNotAllowed", flag),
        "resolved": (by_name(unnamed), "HostNotAllowed", flag),
        "redirecting": (redirecting.url, "ReceiverError", "redirects are not followed"),
        "down": (down.url, "Unreachable", "Connection refused"),
        "slow": (slow.url, "Timeout", "within 2s"),
        "broken": (broken.url, "Unreachable", "did not answer in HTTP"),
        "untrusted": (by_name(untrusted), "Unreachable", "--notifier-ca-file"),
        "malformed": (f'"{unnamed.url}"', "BadSecret", "without quotes"),
    }
    for name, (url, _, _) in cases.items():
        subscribe(ns, url, name)
    subscribe(ns, by_name(trusted), "trusted")
    ns.create(notifier("invalid", namespaceSelector={}))
    ns.create(dc("web"))
    trusted.wait_for("web", 1, "completed")
    for name, (_, reason, words) in cases.items():
        eventually(lambda name=name: status(ns, name)["outbox"][0]["attempts"], f"an attempt of {name}")
        assert words in wait_reason(ns, name, reason)

    said = {
        name: ns.rollkeeper("notify", "test", name, check=False) for name in ("outside", "invalid", "none")
    }
    assert [result.returncode for result in said.values()] == [1, 1, 1]
    assert flag in said["outside"].stderr and "there is no Notifier none" in said["none"].stderr
    assert "spec.namespaceSelector: works only in" in said["invalid"].stderr
    subscribe(ns, by_name(unnamed), "idle")
    assert flag in ns.rollkeeper("notify", "test", "idle", check=False).stderr
    assert not outside.posts and not unnamed.posts and not untrusted.posts
    visible = str([ns.list("notifier"), ns.events(), controller.log(), controller.metrics(), said])
    every = (outside, down, slow, redirecting, broken, unnamed, trusted, untrusted)
    hidden = ["127.0.0.2", "localhost", *(each.token for each in every)]
    assert [
        word for word in (*hidden, *(f"127.0.0.1:{each.port}" for each in every)) if word in visible
    ] == []

    assert condition(ns.get("notifier", "idle"), "Delivering")["reason"] == "HostNotAllowed"

    controller.kill()
    unanswered = ns.rollkeeper("notify", "test", "trusted", "--timeout=300ms", check=False)
    assert unanswered.returncode == 4 and "no controller took up the test" in unanswered.stderr
    assert not ns.get("notifier", "trusted")["metadata"].get("annotations")


def test_shards_share_a_notifier_and_without_one_only_watch(bare_cluster, receiver):
    home, hook, proxy = bare_cluster.namespace(), receiver(), bare_cluster.proxy()
    label = f"shard-{home.name}"
    east, west, staging = (
        bare_cluster.namespace(labels={label: shard, "stage": stage})
        for shard, stage in (("a", "production"), ("b", "production"), ("b", "staging"))
    )
    for shard in "ab":
        env = {"ROLLKEEPER_LEASE_NAME": shard, "ROLLKEEPER_LEASE_NAMESPACE": home.name}
        bare_cluster.start_controller(
            f"--shard-selector={label}={shard}", namespaces=[], env=env, proxy=proxy
        )
    eventually(lambda: len(proxy.open_watches("/notifiers")), equals=2)
    east.create(dc("before"))
    east.wait_complete("before", 1)
    about_notifiers = [r.method for r in proxy.requests if "/notifiers" in r.path and not r.is_watch]
    assert about_notifiers == ["GET", "GET"]

    home.shell(pages.blocks("notifications", "JSON", "sh")[0], env={"HOOK_URL": hook.url})
    [example] = pages.blocks("notifications", "Choose the apps and the events", "yaml")
    home.kubectl("apply", "-f", "-", input=example.replace("rollkeeper-system", home.name))
    eventually(
        lambda: [cursor["shard"] for cursor in status(home, "production")["cursors"]], equals=["a", "b"]
    )
    for ns, name in ((staging, "trial"), (east, "east"), (west, "west")):
        ns.create(dc(name))
    for ns, name in ((staging, "trial"), (east, "east"), (west, "west")):
        ns.wait_complete(name, 1)
    wait_delivered(home, 2, "production")

    # A namespace moves to the other shard, which does not repeat what the first has told.
    home.kubectl("label", "--overwrite", "namespace", east.name, f"{label}=b")
    cached = {"resource": "deploymentconfigs"}
    eventually(
        lambda: bare_cluster.controllers[1].metrics().total("rollkeeper_cached_objects", **cached), equals=4
    )
    east.set_env("east", A="1")
    wait_delivered(home, 3, "production")
    home.rollkeeper("notify", "test", "production")
    assert sorted(post.gist for post in hook.posts) == [
        ("east", 1, "completed"),
        ("east", 2, "completed"),
        ("production", 0, "test"),
        ("west", 1, "completed"),
    ]
    key = base64.b64decode(home.get("secret", "platform-hook")["data"]["signingKey"]).decode()
    assert all(Webhook(key).verify(post.body, post.headers) for post in hook.posts)
