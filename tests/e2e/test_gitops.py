"""Argo CD's rules in real interpreters over real rollouts, and the requests that Flux makes."""

import json
import subprocess

import pytest

from apis import kubeyaml
from tests.e2e.harness import container, dc, eventually, image_trigger, pages, stream, tools
from tests.e2e.harness.builders import policy
from tests.e2e.harness.oc import rolled

ROOT = pages.DOCS.parent
(SETTINGS,) = (
    found["data"] for found in kubeyaml.load_all((ROOT / "deploy/argocd/argocd-cm.yaml").read_text())
)
# Argo CD gives a rule `obj` and Lua's base functions, and no `string` or `math`.
RUNNER = """
local rule = assert(loadstring(%s))
setfenv(rule, {obj = %s, ipairs = ipairs, pairs = pairs})
local health = rule()
io.write(health.status, "\\n", health.message or "")
"""


def in_lua(value):
    if isinstance(value, dict):
        return "{" + ",".join(f"[{in_lua(key)}]={in_lua(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "{" + ",".join(map(in_lua, value)) + "}"
    if isinstance(value, str):
        return '"' + "".join(f"\\{byte:03}" for byte in value.encode()) + '"'
    return "nil" if value is None else json.dumps(value)


def output(program, *args, input):
    argv = [tools.argo_rules(program), *args]
    return subprocess.run(argv, input=input, capture_output=True, text=True, check=True).stdout


def setting(kind, obj):
    return SETTINGS[f"resource.customizations.{kind}.{obj['apiVersion'].partition('/')[0]}_{obj['kind']}"]


def health(obj):
    return tuple(output("lua", "-", input=RUNNER % (in_lua(setting("health", obj)), in_lua(obj))).split("\n"))


def reads_as(ns, status, containing="", name="web"):
    def matches():
        found = health(ns.v1.get("dc", name))
        assert found[0] == status and containing in found[1], found
        return True

    eventually(matches)


def ignoring(obj):
    (rules,) = kubeyaml.load_all(setting("ignoreDifferences", obj))
    program = " | ".join(f"del({path})" for path in rules["jqPathExpressions"])
    return json.loads(output("jq", program, input=json.dumps(obj)))


def differences(wanted, live, path=""):
    """Argo CD compares only what the manifest states."""
    if isinstance(wanted, dict):
        return [d for k, v in wanted.items() for d in differences(v, live.get(k), f"{path}.{k}")]
    if isinstance(wanted, list) and len(wanted) == len(live):
        return [
            d
            for i, pair in enumerate(zip(wanted, live, strict=True))
            for d in differences(*pair, f"{path}[{i}]")
        ]
    return [] if wanted == live else [path]


def test_the_health_rule_follows_a_config_through_its_life(ns):
    ns.create(stream())
    created = ns.v1.create(dc(replicas=2, tag="web:latest"))
    assert health(created) == ("Progressing", "Waiting for Rollkeeper to see the change")
    reads_as(ns, "Progressing", "waiting for an image")
    ns.push()
    reads_as(ns, "Healthy")
    assert health(ns.v1.get("is", "web"))[0] == "Healthy"

    ns.create(policy(steps=[{"percent": 50, "approval": True}, {"percent": 60, "holdSeconds": 3600}]))
    ns.push()
    reads_as(ns, "Suspended", "rollkeeper promote")
    ns.rollkeeper("promote", "web")
    ns.wait_condition("web", "Reconciling", reason="TimedHold")
    reads_as(ns, "Suspended")
    ns.rollkeeper("cancel", "web")
    reads_as(ns, "Degraded", "cancelled")

    ns.push(behavior="crash")
    reads_as(ns, "Progressing", "CrashLoopBackOff")
    ns.patch(("rollkeeper.io/v1", "RolloutPolicy"), "web", {"spec": {"failFast": True}})
    ns.push(behavior="crash")
    reads_as(ns, "Degraded", "CrashLoopBackOff")
    ns.rollkeeper("rollback", "web")
    reads_as(ns, "Healthy")

    ns.patch("dc", "web", {"spec": {"paused": True}})
    reads_as(ns, "Suspended", "paused")
    ns.patch("dc", "web", {"spec": {"strategy": {"type": "Sideways"}}})
    reads_as(ns, "Degraded", "spec.strategy.type")

    # Every status that was ever stored: Healthy only with a complete rollout and all its pods.
    versions = [c.obj for c in ns.recorder.history().changes if c.kind == "dc"]
    healthy = [obj["status"] for obj in versions if health(obj)[0] == "Healthy"]
    assert healthy and len(healthy) < len(versions)
    assert all("rollout" not in status and status["availableReplicas"] >= 2 for status in healthy)


def test_a_stream_is_progressing_until_its_tags_are_imported(bare_ns):
    source = {"kind": "DockerImage", "name": bare_ns.push("vendor:1").tagged}
    assert health(bare_ns.create(stream(tags=[{"name": "a", "from": source}])))[0] == "Progressing"
    bare_ns.start_controller()
    eventually(lambda: health(bare_ns.get("is", "web"))[0], equals="Healthy")


def test_a_push_is_no_difference_but_another_containers_image_is(ns):
    wanted = dc(tag="web:latest", containers=[container(image=" "), container("side")])
    wanted["spec"]["triggers"][1]["imageChangeParams"]["lastTriggeredImage"] = ""
    source = {"kind": "DockerImage", "name": ns.push("vendor:1").tagged}
    wanted_stream = stream(tags=[{"name": "latest", "from": source, "generation": 0}])
    ns.v1.create(wanted_stream)
    ns.v1.create(wanted)
    ns.wait_complete("web", 1)
    for manifest, live in ((wanted, ns.v1.get("dc", "web")), (wanted_stream, ns.v1.get("is", "web"))):
        assert differences(manifest, live)
        assert differences(ignoring(manifest), ignoring(live)) == []

    wanted["spec"]["template"]["spec"]["containers"][1]["image"] = "registry.invalid/app:2"
    live = ignoring(ns.v1.get("dc", "web"))
    assert differences(ignoring(wanted), live) == [".spec.template.spec.containers[1].image"]


@pytest.mark.parametrize("triggers", [[], None, [image_trigger("web:latest", automatic=False)]])
def test_no_image_is_ignored_without_an_automatic_trigger(triggers):
    config = dc()
    config["spec"]["triggers"] = triggers
    assert ignoring(config) == config


def test_the_pages_patch_and_objects_are_what_they_claim(ns):
    ns.create(
        {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "argocd-cm"}, "data": {"url": "x"}}
    )
    ns.shell(pages.blocks("gitops", language="sh")[0], cwd=ROOT, env={"ARGOCD_NAMESPACE": ns.name})
    assert ns.get("configmap", "argocd-cm")["data"] == {"url": "x", **SETTINGS}
    application, kustomization = (
        next(iter(kubeyaml.load_all(b))) for b in pages.blocks("gitops", language="yaml")
    )
    assert kustomization["spec"]["wait"] is True

    # Argo CD renders a chart, and applies it client-side.
    rendered = ns.helm("template", "web", ROOT / application["spec"]["source"]["path"]).stdout
    ns.kubectl("apply", "-f", "-", input=rendered)
    ns.push()
    reads_as(ns, "Healthy")
    ns.kubectl("apply", "-f", "-", input=rendered)
    rolled(ns, 1)


@pytest.mark.parametrize("placeholder", [" ", "web:latest"])
def test_a_forced_dry_run_as_flux_makes_it_finds_no_drift_after_a_push(ns, placeholder):
    wanted = dc(tag="web:latest", image=placeholder)
    ns.create(stream())
    ns.v1.apply(wanted, manager="kustomize-controller")
    for version in (1, 2):
        ns.push()
        ns.wait_complete("web", version)
        params = {"fieldManager": "kustomize-controller", "force": "true", "dryRun": "All"}
        path, content_type = ns.v1.path("dc", "web"), "application/apply-patch+yaml"
        tried = ns.client.request("PATCH", path, wanted, params=params, content_type=content_type)
        live = ns.v1.get("dc", "web")
        assert tried["spec"] == live["spec"]
        assert tried["metadata"]["generation"] == live["metadata"]["generation"]
