"""Verdicts, causes and warnings as a user meets them, and records that someone has damaged."""

import json

import urllib3

from apis import names
from tests.e2e.harness import annotation, container, dc, eventually
from tests.e2e.harness.builders import quota
from tests.e2e.harness.exactness import hooked_dc


def test_status_doctor_and_the_metrics_agree_across_a_restart(bare_ns):
    ns = bare_ns
    controller = ns.start_controller()
    ns.create(dc("crashing", behavior="crash"))
    ns.create(dc("deferred", tag="absent:latest"))
    ns.create(dc("slow", pod_spec={"initContainers": [container("db", behavior="never-ready")]}))
    ns.wait_condition("crashing", "Progressing", containing="CrashLoopBackOff")
    ns.wait_condition("slow", "Progressing", containing="init container db still running")
    ns.create(quota("rcs", replicationcontrollers="2"))
    eventually(lambda: ns.get("quota", "rcs")["status"]["used"])
    ns.create(dc("refused"))
    ns.wait_condition("refused", "Progressing", containing="exceeded quota")
    ns.wait_condition("slow", "Progressing", containing="still running after 60s", timeout=150)
    controller.restart()

    expected = {
        "crashing": ("Running", "stuck", "crash_loop"),
        "deferred": ("Waiting", "deferred", "no_image"),
        "refused": ("Failed", "stuck", "refused"),
        "slow": ("Running", "stuck", "init_container"),
    }
    reports = {r["name"]: r for r in json.loads(ns.rollkeeper("status", "-o", "json").stdout)["items"]}
    doctor = ns.rollkeeper("doctor", "-n", ns.name, check=False).stdout
    for name, (state, label, cause) in expected.items():
        assert [reports[name][key] for key in ("state", "stuck", "cause")] == [state, label == "stuck", cause]
        assert ns.get("dc", name)["status"]["rollout"]["cause"] == cause
        assert f"{ns.name}/{name} is {label}" in doctor
        labels = {"name": name, "state": label, "cause": cause}
        eventually(lambda k=labels: controller.metrics().total("rollkeeper_deploymentconfig_state", **k))


def test_what_a_deployer_prints_is_not_taken_for_its_fate(ns):
    ns.create({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "deployer"}})
    environment = container(behavior="crash", env={"SANDBOX_OUTPUT": "table was deleted"})["env"]
    ns.create(
        dc(strategy="Custom", params={"image": "registry.invalid/deployer", "environment": environment})
    )
    assert annotation(ns.wait_failed("web", 1), names.STATUS_REASON) == "config change"
    rollout = ns.get("dc", "web")["status"]["rollout"]
    assert (
        rollout["cause"] == "deployer" and "exit code 1, last output: table was deleted" in rollout["message"]
    )


def test_damaged_records_cost_neither_the_log_nor_the_timeout_nor_the_good_revision(ns):
    ns.create(hooked_dc(params={"timeoutSeconds": 10}))
    ns.wait_complete("web", 1)
    ns.annotate("rc", "web-1", {names.SCALED_DOWN_AT: "inf", names.PHASE: None})
    ns.patch(
        "dc",
        "web",
        {"spec": {"template": {"spec": {"containers": [container(), container("bad", behavior="crash")]}}}},
    )
    progress = json.loads(annotation(ns.wait_failed("web", 2), names.PROGRESS))
    progress["journal"][0][0] = 1e308
    ns.annotate("rc", "web-2", {names.PROGRESS: json.dumps(progress)})
    told = ns.oc("logs", "dc/web", "--timestamps").stdout
    assert "pre: Running hook pod" in told and "simulated" in told and "error: no progress in 10s" in told
    ns.scale("web", 3)
    eventually(lambda: (ns.phases(), ns.sizes()), equals=({1: "Complete", 2: "Failed"}, {1: 3, 2: 0}))


def test_the_gateway_reads_yaml_as_the_api_server_does(ns):
    def applied(version, name):
        body = f"""
            apiVersion: apps.openshift.io/{version}
            kind: DeploymentConfig
            metadata: {{name: {name}, annotations: {{at: 1:30 }}}}
            spec:
              paused: y
              revisionHistoryLimit: 1e3
              template: {json.dumps(dc()["spec"]["template"])}
        """
        url = (
            f"/apis/apps.openshift.io/{version}/namespaces/{ns.name}/deploymentconfigs/{name}?fieldManager=m"
        )
        headers = {
            "Authorization": f"Bearer {ns.client.token}",
            "Content-Type": "application/apply-patch+yaml",
        }
        with urllib3.PoolManager(ca_certs=str(ns.sandbox.ca_file), retries=False) as http:
            assert http.request("PATCH", ns.sandbox.server + url, body=body, headers=headers).status == 201
        stored = ns.get("dc", name)
        return annotation(stored, "at"), stored["spec"]["paused"], stored["spec"]["revisionHistoryLimit"]

    assert applied("v1", "gateway") == applied("direct", "server") == ("1:30", True, 1000)


def test_a_name_with_little_room_for_versions_is_warned_of_everywhere(ns):
    name, warning = "n" * 61, "no revision after 9 can be created"
    manifest = dc(name, tag="absent:latest")
    assert warning in ns.rollkeeper("convert", "-f", "-", input=manifest).stderr
    assert warning in ns.oc("create", "-f", "-", input=manifest).stderr
    assert warning in eventually(lambda: ns.events(name, reason="NameTooLong"))[0]["message"]
    assert warning in ns.rollkeeper("status", name).stdout
    assert warning in ns.rollkeeper("doctor", "-n", ns.name).stdout
