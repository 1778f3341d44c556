"""`rollkeeper doctor` on a sound installation, and on one that is broken in many ways."""

import json
import re
import shlex

from apis import names
from rollkeeper.sandbox.state import SYSTEM_NAMESPACE
from tests.e2e.harness import dc, eventually, pod, stream

DEFINITIONS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
LEASE_RULE = {
    "apiGroups": ["coordination.k8s.io"],
    "resources": ["leases"],
    "verbs": ["get", "create", "patch"],
}
JSON_PATCH = "application/json-patch+json"


def diagnose(ns, *flags):
    """The exit code, and the findings that are not `ok`."""
    result = ns.rollkeeper("doctor", "-o", "json", *flags, check=False)
    assert result.stdout, result.stderr
    report = json.loads(result.stdout)
    assert report["healthy"] == (result.returncode == 0)
    problems = [finding for finding in report["findings"] if finding["level"] != "ok"]
    assert all(finding["fix"] for finding in problems)
    return result.returncode, problems


def only(problems, check, level, text):
    found = [p for p in problems if (p["check"], p["level"]) == (check, level) and text in p["message"]]
    assert len(found) == 1, problems
    return found[0]


def follow_advice(ns, finding):
    for command in re.findall(r"`kubectl ([^`]+)`", finding["fix"]):
        ns.kubectl(*shlex.split(command))


def test_a_sound_installation_passes_and_users_faults_are_warnings(ns):
    ns.create(dc())
    ns.wait_complete("web", 1)
    text = ns.rollkeeper("doctor", "-n", ns.name, "--strict").stdout
    assert "through both v1 and direct" in text
    assert "reaches the gateway" in text and "errors: 0, warnings: 0, skipped: 0" in text

    missing = {"kind": "DockerImage", "name": f"{ns.sandbox.registry}/{ns.name}/missing:1"}
    ns.create(stream("base", tags=[{"name": "1", "from": missing}]))
    ns.create(dc("waiting", tag="base:1"))
    ns.create(dc("crashing", behavior="crash"))
    ns.create(dc("invalid", selector={"app": "another"}))
    ns.create(dc("custom", strategy="Custom", params={"image": "registry.invalid/deployer:1"}, triggers=[]))
    ns.wait_condition("waiting", "Progressing", containing="import failed")
    ns.wait_condition("crashing", "Progressing", containing="CrashLoopBackOff")
    code, problems = diagnose(ns, "-n", ns.name)
    assert code == 0
    for text in ("waiting is deferred", "crashing is stuck", "invalid is invalid"):
        only(problems, "deploymentconfigs", "warning", text)
    only(problems, "imagestreams", "warning", "base cannot import")

    follow_advice(ns, only(problems, "deployers", "warning", "no service account deployer"))
    code, problems = diagnose(ns, "-n", ns.name, "--strict")
    assert code == 1
    assert {finding["check"] for finding in problems} == {"deploymentconfigs", "imagestreams"}

    rules = [{"apiGroups": [names.APPS_GROUP], "resources": ["deploymentconfigs"], "verbs": ["list"]}]
    code, problems = diagnose(ns.as_account("tenant", rules=rules), "-n", ns.name)
    assert code == 0
    only(problems, "crds", "skipped", "forbidden")
    only(problems, "deploymentconfigs", "warning", "crashing is stuck")


def test_a_broken_installation_gets_a_finding_for_each_fault(private_ns):
    ns, client, elsewhere = private_ns, private_ns.client, private_ns.cluster.namespace()
    elsewhere.create(dc())
    elsewhere.create(stream())
    held = pod("web-1-hook-pre")
    held["metadata"] |= {"labels": {names.DEPLOYER_POD_FOR: "web-1"}, "finalizers": [names.OUTCOME_FINALIZER]}
    elsewhere.create(held)
    elsewhere.delete("pod", "web-1-hook-pre", gracePeriodSeconds=0)
    controller = ns.start_controller(env={"ROLLKEEPER_REGISTRY": ""})
    eventually(lambda: controller.metrics().total("rollkeeper_leader"))

    code, problems = diagnose(ns)
    assert code == 1
    only(problems, "leader", "error", f"no controller serves the DeploymentConfigs in {elsewhere.name}")
    only(problems, "leader", "warning", f"no controller serves the ImageStreams in {elsewhere.name}")
    only(problems, "registry", "warning", "no cluster registry")
    only(problems, "gateway", "warning", "does not serve v1.apps.openshift.io")
    only(problems, "gateway", "warning", "`oc rollout latest` prints")
    follow_advice(ns, only(problems, "finalizers", "warning", "web-1-hook-pre"))
    eventually(lambda: not elsewhere.find("pod", "web-1-hook-pre"))

    controller.stop()
    client.request("DELETE", "/apis/rbac.authorization.k8s.io/v1/clusterroles/rollkeeper-controller")
    field = "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/rolloutRequest"
    outdate = [{"op": "remove", "path": field}]
    client.request(
        "PATCH", f"{DEFINITIONS}/deploymentconfigs.{names.APPS_GROUP}", outdate, content_type=JSON_PATCH
    )
    # No such Service exists, so the API server calls nobody.
    foreign = {
        "metadata": {"labels": {"kube-aggregator.kubernetes.io/automanaged": "false"}},
        "spec": {"service": {"namespace": "openshift-apiserver", "name": "api", "port": 443}},
    }
    path = f"/apis/apiregistration.k8s.io/v1/apiservices/v1.{names.IMAGE_GROUP}"
    client.request("PATCH", path, foreign, content_type="application/merge-patch+json")

    code, problems = diagnose(ns)
    assert code == 1
    only(problems, "leader", "error", "no controller leads")
    only(problems, "leader", "warning", "nobody renews")
    only(problems, "rbac", "error", f"{SYSTEM_NAMESPACE}/rollkeeper-controller may not get deploymentconfigs")
    only(problems, "crds", "error", "lacks spec.rolloutRequest")
    only(problems, "openshift", "error", "openshift-apiserver/api")


def test_a_healthy_release_does_not_hide_what_ails_a_leaderless_one(private_ns):
    ns, team = private_ns, private_ns.cluster.namespace()
    healthy = ns.start_controller()
    ailing = ns.start_controller(f"--lease-namespace={team.name}", f"--namespaces={team.name},deleted")
    team.grant("rollkeeper-controller", rules=[LEASE_RULE], account_namespace=SYSTEM_NAMESPACE)
    for controller in (healthy, ailing):
        eventually(lambda c=controller: c.metrics().total("rollkeeper_leader"))
    ailing.stop()
    assert not [finding for finding in diagnose(ns)[1] if finding["check"] == "rbac"], "as if uninstalled"

    team.create({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "rollkeeper-controller"}})
    _, problems = diagnose(ns)
    only(problems, "rbac", "warning", "serve deleted, which does not exist")
    only(problems, "rbac", "error", f"{team.name}/rollkeeper-controller may not")
