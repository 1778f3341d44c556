"""What the last release has begun, this one finishes. What a later one has added, this one keeps."""

import json

from apis import names
from hack import release
from tests.e2e.harness import annotation, dc, eventually, image_of, stream
from tests.e2e.harness.builders import notifier, policy, rule
from tests.e2e.harness.exactness import assert_rolled_out_once, hooked_dc
from tests.e2e.harness.released import Released, install_crds


def status(ns, name):
    return json.loads(ns.rollkeeper("status", name, "-o", "json").stdout)


def test_a_canary_and_a_rollback_hold_outlive_the_upgrade(private_ns, tmp_path):
    ns, old = private_ns, Released(tmp_path)
    install_crds(ns, old.root)
    controller = ns.start_controller(env=old.env)
    ns.create(policy("canary", steps=[{"percent": 25, "approval": True}, {"percent": 50, "approval": True}]))
    for name, build, replicas in (("canary", hooked_dc, 4), ("held", dc, 1)):
        ns.create(stream(name))
        good = ns.push(name)
        ns.create(build(name, replicas=replicas, tag=f"{name}:latest"))
        ns.wait_complete(name, 1)
        ns.push(name)
    ns.create(dc("broken", behavior="crash", params={"timeoutSeconds": 3}))
    ns.wait_complete("held", 2)
    old.rollkeeper(ns, "rollback", "held")
    ns.wait_complete("held", 3)
    ns.wait_condition("canary", "Progressing", containing="step 1 of 2 (25%): waiting for approval")
    ns.wait_condition("broken", "Progressing", status="False", containing="CrashLoopBackOff")
    controller.stop()
    # Stored while no controller runs, for the new one to honour.
    old.rollkeeper(ns, "promote", "canary")
    assert "cause" not in json.loads(annotation(ns.get("rc", "broken-1"), names.PROGRESS))
    assert status(ns, "broken")["cause"] == "crash_loop"

    install_crds(ns, release.ROOT)
    # As with `crds.enabled=false`, the controller may come before a new kind does.
    ns.kubectl("delete", "crd", "releaserules.rollkeeper.io", "notifiers.rollkeeper.io")
    ns.start_controller()
    ns.wait_condition("canary", "Progressing", containing="step 2 of 2 (50%): waiting for approval")
    assert ns.get("dc", "canary")["status"]["rollout"]["hold"] == "approval"
    assert json.loads(old.rollkeeper(ns, "status", "canary", "-o", "json").stdout)["state"] == "Running"
    ns.rollkeeper("promote", "canary")
    assert_rolled_out_once(ns, "canary", 2)

    held = ns.settle("held")
    assert (held["status"]["latestVersion"], image_of(held)) == (3, good.reference)
    assert status(ns, "held")["triggers"][0]["rejected"]
    fixed = ns.push("held")
    assert image_of(ns.wait_complete("held", 4)) == fixed.reference
    assert_rolled_out_once(ns, "held", 4)
    eventually(lambda: ns.get("dc", "broken")["status"]["rollout"]["cause"], equals="crash_loop")
    assert ns.phases("broken") == {1: "Failed"}
    install_crds(ns, release.ROOT)
    eventually(lambda: ns.apply(rule(windows=[{"kind": "deny"}])))
    ns.wait_condition("held", "Releasable", reason="Frozen")
    eventually(lambda: ns.apply(notifier()))
    ns.wait_condition("team", "Delivering", kind="notifier", reason="BadSecret")


def test_what_a_later_release_stored_is_kept(private_ns):
    def add_a_field(crd):
        for version in crd["spec"]["versions"]:
            fields = version["schema"]["openAPIV3Schema"]["properties"]["status"]["properties"]
            fields["novelty"] = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}

    ns, kinds = private_ns, ("dc", "is", ("rollkeeper.io/v1", "RolloutPolicy"))
    install_crds(ns, release.ROOT, add_a_field)
    ns.create(stream())
    ns.create(policy("web", steps=[{"percent": 50, "approval": True}]))
    ns.create(hooked_dc(replicas=2, tag="web:latest"))
    for kind in kinds:
        eventually(
            lambda k=kind: ns.patch(k, "web", {"status": {"novelty": {"a": 1}}}, subresource="status")[
                "status"
            ]["novelty"]
        )
    ns.start_controller()
    ns.push()
    ns.wait_complete("web", 1)
    ns.push()
    ns.wait_condition("web", "Progressing", containing="waiting for approval")

    rc = ns.get("rc", "web-2")
    progress, fixed = (json.loads(annotation(rc, key)) for key in (names.PROGRESS, names.POLICY))
    progress["hooks"]["pre"]["state"], progress["novelty"], fixed["novelty"] = "Waived", 1, 1
    ns.delete("pod", "web-2-hook-pre")
    ns.annotate("rc", "web-2", {names.PROGRESS: json.dumps(progress), names.POLICY: json.dumps(fixed)})
    ns.settle()
    assert ns.sizes() == {1: 1, 2: 1}
    ns.rollkeeper("promote", "web")
    progress = json.loads(annotation(ns.wait_complete("web", 2), names.PROGRESS))
    assert (progress["hooks"]["pre"]["state"], progress["novelty"]) == ("Waived", 1)
    assert [ns.get(kind, "web")["status"]["novelty"] for kind in kinds] == [{"a": 1}] * 3
