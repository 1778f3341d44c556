"""`trackConfig` with the real API server, garbage collector and `oc`."""

import base64
import hashlib
import json

from apis import names
from tests.e2e.harness import container, dc, eventually, pages
from tests.e2e.harness.builders import IMAGE, policy, secret


def copy_of(ns, version, kind):
    [app] = ns.get("rc", f"web-{version}")["spec"]["template"]["spec"]["containers"]
    [reference] = app["envFrom"][0].values()
    return ns.get(kind, reference["name"])


def test_the_example_and_the_commands_of_its_page(ns):
    [manifest], (commands, _) = (pages.blocks("configuration", language=kind) for kind in ("yaml", "sh"))
    assert (pages.DOCS.parent / "examples/tracked-config.yaml").read_text().endswith(manifest)
    (file := ns.cluster.directory / "examples/tracked-config.yaml").parent.mkdir()
    file.write_text(manifest.replace("registry.example.com/shop/web:1", IMAGE))
    assert "GREETING" in ns.shell(commands).stdout
    assert ns.settle()["status"]["latestVersion"] == 3
    assert [copy_of(ns, n, "configmap")["data"]["GREETING"] for n in (1, 2, 3)] == ["hello", "hi", "hello"]
    ns.wait_condition("web", "ConfigCurrent", reason="RolledBack")


def test_a_secret_rolls_back_with_oc_is_never_shown_and_its_copies_go_with_their_rcs(ns):
    values = ["first-password", "second-password"]
    ns.kubectl("apply", "-f", "-", input=secret(PASSWORD=values[0]))
    ns.create(policy(trackConfig=True, probationSeconds=0))
    written = ns.create(dc(containers=[container(envFrom=[{"secretRef": {"name": "login"}}])]))
    ns.wait_complete("web", 1)
    ns.kubectl("apply", "-f", "-", input=secret(PASSWORD=values[1]))
    ns.wait_complete("web", 2)
    ns.oc("rollout", "undo", "dc/web")
    ns.wait_complete("web", 3)
    config = ns.settle()
    assert config["status"]["latestVersion"] == 3
    assert config["spec"]["template"] == written["spec"]["template"]
    assert names.ROLLBACK_TO not in config["metadata"].get("annotations", {})
    first, second, restored = (copy_of(ns, version, "secret") for version in (1, 2, 3))
    assert base64.b64decode(second["data"]["PASSWORD"]).decode() == values[1]
    assert restored["metadata"]["uid"] == first["metadata"]["uid"] and restored["immutable"]

    history = ns.rollkeeper("history", "web", "--revision=2").stdout
    assert "PASSWORD" in history
    visible = [config, ns.list("rc"), ns.events(), first["metadata"], second["metadata"], history]
    said = json.dumps(visible) + ns.sandbox.process("controller").log_file.read_text()
    for value in values:
        for form in (value.encode(), base64.b64encode(value.encode())):
            assert form.decode() not in said and hashlib.sha256(form).hexdigest()[:10] not in said

    ns.apply(secret(PASSWORD="third"))
    ns.wait_complete("web", 4)
    ns.set_env(A="1")
    ns.wait_complete("web", 5)
    ns.patch("dc", "web", {"spec": {"revisionHistoryLimit": 0}})
    last = copy_of(ns, 5, "secret")["metadata"]["name"]
    eventually(
        lambda: [copy["metadata"]["name"] for copy in ns.list("secret", names.COPY_FOR)], equals=[last]
    )
