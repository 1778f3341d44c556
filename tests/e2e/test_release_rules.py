"""ReleaseRules with the real API server, registry, `oc` and cosign, and the commands of their pages."""

import json
import shutil
import time

import pytest

from apis import names
from apis.meta import format_time, parse_time
from tests.e2e.harness import (
    ApiError,
    annotation,
    condition,
    cosign,
    dc,
    eventually,
    image_of,
    pages,
    stream,
    tools,
)
from tests.e2e.harness.builders import rule
from tests.e2e.images.workloads import trigger, workload

FREEZE = [{"kind": "deny"}]


@pytest.fixture
def web(ns):
    """The image of `web-1`, which is complete. The examples are at hand."""
    shutil.copytree(pages.DOCS.parent / "examples", ns.cluster.directory / "examples")
    image = ns.push()
    ns.create(stream())
    ns.create(dc(tag="web:latest"))
    ns.wait_complete("web", 1)
    return image


def held(ns, image, reason, containing=""):
    def find():
        hold = {h.get("image"): h for h in ns.get("dc", "web")["status"]["releaseHolds"]}[image.reference]
        assert hold["reason"] == reason and containing in hold["message"], hold
        return hold

    return eventually(find, f"{image.digest} to be held as {reason}")


def deployed(ns):
    ns.settle()
    return [image_of(rc) for rc in ns.revisions()]


def test_a_window_holds_all_but_a_rollback_and_opens_with_one_rollout(ns, web):
    [manifest], (start, freezing) = (
        pages.blocks("windows", language="yaml"),
        pages.blocks("windows", language="sh"),
    )
    assert (ns.cluster.directory / "examples/windows.yaml").read_text().endswith(manifest)
    second = ns.push()
    ns.wait_complete("web", 2)
    ns.shell(start)
    ns.wait_condition("weekend", "Valid", kind="rule", status="True")
    ns.shell(freezing)

    ns.patch("rule", "weekend", {"spec": {"windows": FREEZE}})
    ns.wait_condition("web", "Releasable", reason="Frozen", containing="nobody is on call")
    assert "only a rollback can start" in ns.oc("rollout", "latest", "dc/web", check=False).stderr
    ns.rollkeeper("rollback", "web")
    assert image_of(ns.wait_complete("web", 3)) == web.reference
    ns.push()
    held(ns, newest := ns.push(), "Frozen")
    ns.set_env(A="1")
    ns.wait_condition("web", "Progressing", reason="ReleaseHeld")
    ns.scale("web", 2)
    eventually(ns.sizes, equals={1: 0, 2: 0, 3: 2})
    assert ns.cluster.metrics().total("rollkeeper_held_releases", reason="Frozen") >= 1

    opens_at = format_time(time.time() + 2)
    ns.patch("rule", "weekend", {"spec": {"windows": [{"kind": "deny", "until": opens_at}]}})
    assert ns.wait_complete("web", 4)["metadata"]["creationTimestamp"] >= opens_at
    assert deployed(ns) == [image.reference for image in (web, second, web, newest)]
    assert condition(ns.get("dc", "web"), "Releasable")["status"] == "True"
    ns.wait_condition("weekend", "Open", kind="rule", status="True")


def test_an_image_waits_until_it_is_old_enough(ns, web):
    [manifest], [commands] = (pages.blocks("minimum-age", language=kind) for kind in ("yaml", "sh"))
    assert (ns.cluster.directory / "examples/minimum-age.yaml").read_text().endswith(manifest)
    ns.shell(commands)
    ns.wait_condition("web", "Releasable", status="True")
    hold = held(ns, young := ns.push(), "ImageTooNew")
    assert 3500 < parse_time(hold["until"]) - time.time() <= 3601
    assert hold["until"] in ns.rollkeeper("rollout", "web", check=False).stderr
    ns.v1.apply(dc(tag="web:latest", image=young.reference, env={"A": "1"}))
    ns.wait_complete("web", 2)

    seen_at = parse_time(hold["until"]) - 3600
    age = int(time.time() - seen_at) + 2
    ns.patch("rule", "one-hour", {"spec": {"minImageAgeSeconds": age}})
    assert parse_time(ns.wait_complete("web", 3)["metadata"]["creationTimestamp"]) >= seen_at + age - 1
    assert deployed(ns) == [web.reference, web.reference, young.reference]


def test_only_a_signed_image_rolls_out(ns, web):
    directory = ns.cluster.directory
    (directory / "bin").mkdir()
    (directory / "bin/cosign").symlink_to(tools.cosign())
    set_up, pipeline = (
        f'PATH="$PWD/bin:$PATH"\n{block}' for block in pages.blocks("signatures", language="sh")
    )
    ns.shell(set_up, env={"COSIGN_PASSWORD": "", "HOME": str(directory)})
    ns.wait_condition("signed", "Valid", kind="rule", status="True")
    key = cosign.Key(directory / "cosign.key", (directory / "cosign.pub").read_text())

    held(ns, late := ns.push(), "NotSigned", "is not signed")
    ns.shell(pipeline, env={"COSIGN_PASSWORD": "", "HOME": str(directory), "IMAGE": late.reference})
    assert ns.phases() == {1: "Complete", 2: "Complete"}

    cosign.copy_signature(late, copied := ns.push())
    held(ns, copied, "NotSigned", "another digest")
    cosign.sign(wrong := ns.push(), cosign.key_pair(directory), legacy=True)
    held(ns, wrong, "NotSigned", "none of the rule's keys")
    ns.set_env(A="1")
    ns.wait_complete("web", 3)
    cosign.sign(wrong, key, legacy=True)
    ns.wait_complete("web", 4)
    assert deployed(ns) == [image.reference for image in (web, late, late, wrong)]


def test_an_editor_cannot_lift_a_rule_and_an_invalid_one_holds(ns, web):
    admin, editor = (ns.as_account(role, cluster_role=role) for role in ("admin", "edit"))
    admin.create(rule(windows=[{"kind": "deny", "schedule": "0 16 * * 5", "duraton": "1h"}]))
    assert "duraton" in editor.wait_condition("rule", "Valid", kind="rule", status="False")["message"]
    for attempt in (
        lambda: editor.delete("rule", "rule"),
        lambda: editor.patch("rule", "rule", {"spec": {"windows": []}}),
        lambda: editor.create(rule("open")),
        lambda: editor.patch("dc", "web", {"status": {"releaseHolds": []}}, subresource="status"),
        lambda: editor.patch("is", "web", {"status": {"tags": []}}, subresource="status"),
    ):
        with pytest.raises(ApiError, match="forbidden"):
            attempt()
    held(ns, image := ns.push(), "InvalidRule")
    request = {"uid": ns.get("dc", "web")["metadata"]["uid"], "version": 2, "latest": True}
    editor.patch("dc", "web", {"spec": {"rolloutRequest": request}})
    ns.wait_condition("web", "Progressing", reason="ReleaseHeld", containing="ReleaseRule rule is invalid")
    admin.delete("rule", "rule")
    ns.wait_complete("web", 2)
    assert deployed(ns) == [web.reference, image.reference]
    assert condition(ns.get("dc", "web"), "Releasable") == {}


def test_a_rule_in_the_controllers_namespace_reaches_others(bare_cluster):
    home = bare_cluster.namespace()
    prod, test = bare_cluster.namespace(labels={"stage": "prod"}), bare_cluster.namespace()
    reaching = rule(namespaceSelector={"matchLabels": {"stage": "prod"}}, windows=FREEZE)
    home.create(reaching)
    test.create(rule(namespaceSelector={}, selector={"matchLabels": {"no": "such"}}))
    for ns in (prod, test):
        ns.create(dc())
    bare_cluster.start_controller(f"--lease-namespace={home.name}", namespaces=[prod, test])
    test.wait_complete()
    test.wait_condition("rule", "Valid", kind="rule", containing=f"create the rule in {home.name}")
    prod.wait_condition("web", "Progressing", reason="ReleaseHeld", containing=f"{home.name}/rule freezes")
    home.wait_condition("rule", "Open", kind="rule", status="False")
    prod.client.request(
        "PATCH",
        f"/api/v1/namespaces/{prod.name}",
        {"metadata": {"labels": {"stage": None}}},
        content_type="application/merge-patch+json",
    )
    prod.wait_complete()

    # The label keeps other tests' DCs out of the commands' answers.
    for ns in (prod, test):
        ns.patch("dc", "web", {"metadata": {"labels": {"of": home.name}}})
    everywhere = ("-A", "--controller-namespace", home.name, "-l", f"of={home.name}")
    frozen = test.rollkeeper("freeze", *everywhere).stdout
    for ns in (prod, test):
        assert f"{ns.name}/web" in frozen
        ns.wait_condition("web", "Releasable", reason="Frozen", containing=f"{home.name}/freeze-all-")
    assert "No rule holds" in test.rollkeeper("unfreeze", *everywhere).stdout


def test_an_annotated_workload_keeps_its_image_through_a_freeze(ns):
    first, manifest = ns.push(), workload("Deployment", [trigger("web:latest")])
    ns.create(stream())
    ns.create(manifest)

    def image():
        return image_of(ns.get("deployment", "web"))

    def record():
        return json.loads(annotation(ns.get("deployment", "web"), names.RELEASE) or "{}")

    eventually(image, equals=first.reference)
    ns.create(rule(windows=FREEZE))
    eventually(record, equals={"images": {"app": first.reference}})
    second = ns.push()
    eventually(lambda: record()["holds"][0]["image"], equals=second.reference)
    eventually(lambda: ns.events("web", reason="ReleaseHeld"))
    assert image() == first.reference
    ns.replace(manifest)
    eventually(image, equals=first.reference)
    ns.delete("rule", "rule")
    eventually(image, equals=second.reference)
    assert annotation(ns.get("deployment", "web"), names.RELEASE) is None
