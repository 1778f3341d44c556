"""`oc rollout`, `oc rollback` and `oc logs`."""

from apis import names
from tests.e2e.harness import annotation, config_trigger, dc, eventually, image_of, image_trigger, stream
from tests.e2e.harness.oc import Shell, rolled


def hook(behavior, output="migrating", policy="Abort"):
    env = [{"name": "SANDBOX_BEHAVIOR", "value": behavior}, {"name": "SANDBOX_OUTPUT", "value": output}]
    return {"pre": {"failurePolicy": policy, "execNewPod": {"command": ["migrate"], "env": env}}}


def counters(config):
    return config["metadata"]["generation"], config["status"]["latestVersion"]


def test_latest_status_history_and_undo(ns):
    oc = Shell(ns)
    ns.create(dc())
    assert "successfully rolled out" in oc("rollout status dc/web")
    assert counters(oc.json("get dc/web")) == (1, 1)
    oc("scale dc/web --replicas=2")
    assert counters(oc.json("rollout latest dc/web")) == (3, 2)
    assert '"web-2" successfully rolled out' in oc("rollout status dc/web")
    rolled(ns, 2)

    # The template is the same, and still there is a new revision.
    oc("rollout undo dc/web")
    rolled(ns, 3)
    oc("set env dc/web A=1")
    rolled(ns, 4)
    assert oc.table("rollout history dc/web")[2:] == [
        ["1", "Complete", "config", "change"],
        ["2", "Complete", "manual", "change"],
        ["3", "Complete", "manual", "change"],
        ["4", "Complete", "config", "change"],
    ]
    assert "A:\t1" in oc("rollout history dc/web --revision=4")

    oc("rollback web --to-version=1 --change-scaling-settings")
    assert "env" not in rolled(ns, 5)["spec"]["template"]["spec"]["containers"][0]
    eventually(lambda: ns.sizes()[5], equals=1)
    assert "revision 9 does not exist" in oc("rollout undo dc/web --to-revision=9", fails=True)
    oc("rollout undo dc/web --to-revision=4")
    assert rolled(ns, 6)["spec"]["template"]["spec"]["containers"][0]["env"] == [{"name": "A", "value": "1"}]


def test_a_paused_config_refuses_rollouts_and_batches_edits(ns):
    oc = Shell(ns)
    ns.create(dc(paused=True))
    for command in ("rollout latest", "rollout cancel", "rollout retry", "rollback"):
        assert "paused" in oc(f"{command} dc/web", fails=True)
    assert ns.revisions() == []
    oc("rollout resume dc/web")
    rolled(ns, 1)
    oc("rollout pause dc/web")
    oc("set env dc/web A=1")
    oc("set env dc/web B=2")
    rolled(ns, 1)
    oc("rollout resume dc/web")
    assert len(rolled(ns, 2)["spec"]["template"]["spec"]["containers"][0]["env"]) == 2


def test_cancel_and_retry(ns):
    oc = Shell(ns)
    ns.create(dc())
    rolled(ns, 1)
    ns.set_env(SANDBOX_BEHAVIOR="never-ready")
    eventually(lambda: ns.pods(version=2))
    assert "already in progress" in oc("rollout latest dc/web", fails=True)
    oc("rollout cancel dc/web")
    assert annotation(ns.wait_failed("web", 2), names.STATUS_REASON) == "cancelled by the user"
    eventually(lambda: (ns.sizes(), ns.pods(version=2)), equals=({1: 1, 2: 0}, []))
    assert "cancelled" in oc("rollout status dc/web", fails=True)
    assert "cancelled" in oc("logs dc/web")

    oc("rollout retry dc/web")
    ns.set_behavior(eventually(lambda: ns.pods(version=2))[0], "ok")
    rolled(ns, 2)
    assert ns.sizes() == {1: 0, 2: 1}


def test_undo_holds_the_old_image_until_triggers_are_switched_on(ns):
    oc = Shell(ns)
    ns.create(stream())
    ns.create(dc(tag="web:latest"))
    first = ns.push()
    rolled(ns, 1)
    ns.push()
    rolled(ns, 2)
    oc("rollout undo dc/web")
    assert image_of(rolled(ns, 3)) == first.reference
    third = ns.push()
    ns.wait_tag("web:latest", third)
    assert image_of(rolled(ns, 3)) == image_of(ns.get("dc", "web")) == first.reference
    oc("set triggers dc/web --auto")
    assert image_of(rolled(ns, 4)) == third.reference


def test_tag_then_latest_then_status_reports_the_new_revision(ns):
    oc = Shell(ns)
    good, bad = ns.push("builds:good"), ns.push("builds:bad", behavior="never-ready")
    triggers = [config_trigger(), image_trigger("web:prod", automatic=False)]
    ns.create(dc(image=" ", triggers=triggers))
    assert "unresolved images" in oc("rollout latest dc/web", fails=True)
    assert ns.settle()["status"]["latestVersion"] == 0 and ns.revisions() == []

    oc(f"tag --source=docker {good.tagged} web:prod")
    oc("rollout latest dc/web")
    assert '"web-1" successfully rolled out' in oc("rollout status dc/web")
    assert image_of(rolled(ns, 1)) == good.reference

    ns.patch("dc", "web", {"spec": {"strategy": {"rollingParams": {"timeoutSeconds": 1}}}})
    oc(f"tag --source=docker {bad.tagged} web:prod")
    oc("rollout latest dc/web")
    assert '"web-2" has failed progressing' in oc("rollout status dc/web", fails=True)
    assert ns.phases() == {1: "Complete", 2: "Failed"}
    assert image_of(ns.revisions()[1]) == bad.reference


def test_status_after_a_tag_follows_the_automatic_rollout(ns):
    oc = Shell(ns)
    ns.create(dc(tag="web:prod"))
    for version in (1, 2):
        oc(f"tag --source=docker {ns.push(f'builds:{version}').tagged} web:prod")
        assert f'"web-{version}" successfully rolled out' in oc("rollout status dc/web")
    rolled(ns, 2)


def test_logs_tell_the_rollout_and_then_show_the_application(ns):
    oc = Shell(ns)
    ns.create(dc(params=hook("never-ready"), env={"SANDBOX_OUTPUT": "serving"}))
    eventually(lambda: ns.get("pod", "web-1-hook-pre")["status"]["phase"], equals="Running")
    so_far = oc("logs dc/web").splitlines()
    assert (so_far[0], so_far[-1]) == ("--> pre: Running hook pod ...", "migrating")
    follower = ns.oc("logs", "-f", "dc/web", background=True)
    assert follower.stdout.readline() == "--> pre: Running hook pod ...\n"
    ns.set_behavior("web-1-hook-pre", "ok")
    told = follower.stdout.read().splitlines()
    assert follower.wait() == 0
    assert "--> pre: Success" in told and told[-1] == "--> Success"
    rolled(ns, 1)
    assert oc("logs dc/web --tail=1") == "serving\n"

    ns.patch("dc", "web", {"spec": {"strategy": {"rollingParams": hook("crash", "no such table")}}})
    oc("rollout latest dc/web")
    assert "has failed progressing" in oc("rollout status dc/web", fails=True)
    *_, output, cause = oc("logs dc/web").splitlines()
    assert output == "no such table" and cause.startswith("error: the pre hook failed")
    assert oc("logs dc/web --tail=1 --timestamps").split(" ", 1)[1] == cause + "\n"
    assert "serving" in oc("logs dc/web --previous")
    assert "the latest is 2" in oc("logs dc/web --version=3", fails=True)
    assert ns.phases() == {1: "Complete", 2: "Failed"}

    assert ["web-2-hook-pre", "0/1", "Error"] in [row[:3] for row in oc.table("get pods")]
    oc("delete dc/web")
    eventually(lambda: ns.list("pod"), equals=[])


def test_logs_show_a_hooks_retries(ns):
    ns.create(dc(params=hook("crash", "locked", policy="Retry")))
    eventually(lambda: "retry #1" in annotation(ns.get("rc", "web-1"), names.PROGRESS))
    told = Shell(ns)("logs dc/web").splitlines()
    assert told[0] == "--> pre: Running hook pod ..."
    assert "locked" in told and "--> pre: Retrying hook pod (retry #1)" in told
    assert ns.phases() == {1: "Running"}


def test_a_test_config_returns_to_zero_and_keeps_its_story(ns):
    oc = Shell(ns)
    ns.create(dc(replicas=2, test=True, params=hook("ok")))
    rolled(ns, 1)
    oc("scale dc/web --replicas=1")
    oc("rollout latest dc/web")
    rolled(ns, 2)
    eventually(lambda: (ns.sizes(), ns.pods()), equals=({1: 0, 2: 0}, []))
    told = oc("logs dc/web")
    assert "--> pre: Success" in told and "to 1\n" in told and told.endswith("--> Success\n")


def test_edits_and_cancels_in_quick_succession_end_on_the_last_edit(ns):
    oc = Shell(ns)
    ns.create(dc(minReadySeconds=1))
    for number, step in enumerate(["edit", "cancel", "edit", "edit", "cancel", "cancel", "edit"]):
        if step == "edit":
            oc(f"set env dc/web STEP={number}")
        else:
            # It fails if the rollout has just ended.
            oc("rollout cancel dc/web", fails=None)
    assert "successfully rolled out" in oc("rollout status dc/web")
    last = ns.revisions()[-1]
    assert last["spec"]["template"]["spec"]["containers"][0]["env"] == [{"name": "STEP", "value": "6"}]
    assert len(ns.revisions()) <= 5
    rolled(ns, len(ns.revisions()))
