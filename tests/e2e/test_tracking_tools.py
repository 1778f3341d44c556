"""`export`, `apply` and `to-deployment` with tracked configuration and ReleaseRules."""

import base64
import json

from apis import names
from tests.e2e.harness import annotation, condition, container, dc, eventually, stream
from tests.e2e.harness.builders import config_map, policy, rule, secret

POLICY = ("rollkeeper.io/v1", "RolloutPolicy")
KINDS = (("v1", "ConfigMap"), ("v1", "Secret"))
SOURCES = [{"configMapRef": {"name": "settings"}}, {"secretRef": {"name": "login"}}]
FREEZE = {"kind": "deny", "from": "2020-01-01T00:00:00Z", "until": "2099-01-01T00:00:00Z"}


def start_tracked(ns):
    guard = policy(trackConfig=True, probationSeconds=0)
    config = dc(containers=[container() | {"envFrom": SOURCES}])
    for obj in (config_map(COLOR="red"), secret(PASSWORD="first-password"), guard, config):
        ns.create(obj)
    ns.wait_complete("web", 1)


def copies(ns):
    return [obj for kind in KINDS for obj in ns.list(kind, names.COPY_FOR)]


def seen_by(ns, version):
    """The variables that a revision's pods get."""
    spec = ns.get("rc", f"web-{version}")["spec"]["template"]["spec"]
    settings, login = spec["containers"][0]["envFrom"]
    color = ns.get(KINDS[0], settings["configMapRef"]["name"])["data"]["COLOR"]
    password = ns.get(KINDS[1], login["secretRef"]["name"])["data"]["PASSWORD"]
    return color, base64.b64decode(password).decode()


def test_a_tracked_config_is_restored_without_a_rollout_and_rolls_back(ns):
    start_tracked(ns)
    ns.patch(KINDS[0], "settings", {"data": {"COLOR": "blue"}})
    ns.patch(KINDS[1], "login", {"stringData": {"PASSWORD": "second-password"}})
    version = eventually(
        lambda: next((v for v in ns.phases() if seen_by(ns, v) == ("blue", "second-password")), None)
    )
    ns.wait_complete("web", version)
    ns.create(rule("weekend", windows=[FREEZE]))
    whole, plain = ns.rollkeeper("export", "--with-secrets"), ns.rollkeeper("export")
    assert "kind: Secret" not in plain.stdout
    assert "copies of Secret login are left out" in plain.stderr

    full, keyed, bare = (ns.cluster.namespace() for _ in range(3))
    keyed.create(secret(PASSWORD="third-password"))
    said = [
        home.rollkeeper("apply", "-n", home.name, "-f", "-", input=backup.stdout).stderr
        for home, backup in ((full, whole), (keyed, plain), (bare, plain))
    ]
    assert ("get its present content" in said[1], "name the Secret itself" in said[2]) == (True, True)
    for home in (full, keyed):
        home.wait_complete("web", version)
        eventually(lambda home=home: all(copy["metadata"].get("ownerReferences") for copy in copies(home)))
        config = home.settle("web")
        assert (home.phases(), config["status"]["latestVersion"]) == (ns.phases(), version)
        # A rollout that was due would be held by the rule, and not show in the version.
        assert condition(config, "Progressing")["status"] == "True"
        assert home.get("rule", "weekend")["spec"] == {"windows": [FREEZE]}
        home.rollkeeper("rollback", "web", "--to", "1")
    for home, password in ((full, "first-password"), (keyed, "third-password")):
        home.wait_complete("web", version + 1)
        assert seen_by(home, version + 1) == ("red", password)

    bare.create(secret(PASSWORD="fourth-password"))
    assert seen_by(bare, version) == ("blue", "fourth-password")
    bare.delete("rule", "weekend")
    bare.wait_complete("web", version + 1)


def test_a_tracked_config_leaves_once_tracking_is_off_and_no_copy_stays(ns):
    start_tracked(ns)
    for flags in (["--dry-run"], []):
        refused = ns.rollkeeper("to-deployment", "web", "--accept-losses", *flags, check=False)
        assert (refused.returncode, "use copies of ConfigMap settings" in refused.stderr) == (1, True)
    assert not ns.get("dc", "web")["spec"].get("paused")

    ns.shell(refused.stderr.split("`")[1])
    ns.wait_complete("web", 2)
    ownerless = secret("login-0123456789", PASSWORD="old")
    ownerless["metadata"]["labels"] = {names.COPY_FOR: "web"}
    ns.create(ownerless)
    ns.rollkeeper("to-deployment", "web", "--accept-losses")
    template = ns.get(("apps/v1", "Deployment"), "web")["spec"]["template"]
    assert (template["spec"]["containers"][0]["envFrom"], copies(ns)) == (SOURCES, [])


def test_an_editor_applies_nothing_unguarded_and_hears_of_an_image_that_passes_a_rule(ns):
    ns.create(stream("web", lookupPolicy={"local": True}))
    ns.wait_tag("web:latest", ns.push("web:latest"))
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "once"}}
    pod["spec"] = {"containers": [container(image="web")]}
    guard = rule("weekend", windows=[FREEZE])
    manifest = json.dumps([pod, guard])
    editor = ns.as_account("editor", cluster_role="edit")

    refused = editor.rollkeeper("apply", "-f", "-", input=manifest, check=False)
    assert (refused.returncode, "have an admin apply the rule" in refused.stderr) == (1, True)
    assert ns.find("pod", "once") is None

    ns.create(guard)
    applied = editor.rollkeeper("apply", "-f", "-", input=manifest)
    assert applied.stdout.splitlines() == ["ReleaseRule/weekend unchanged", "Pod/once created"]
    assert "ReleaseRule weekend selects it" in applied.stderr
    assert not annotation(ns.get("rule", "weekend"), names.LAST_APPLIED)
