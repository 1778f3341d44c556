"""The advice of docs/clusters.md, and what `doctor` says about the same subjects."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import msgspec
import pytest

from apis import names
from hack.generate_manifest import CHART
from rollkeeper.cluster import with_cluster
from rollkeeper.doctor.checks import Checks
from rollkeeper.sandbox import bootstrap, components
from rollkeeper.sandbox.state import SYSTEM_NAMESPACE
from tests.e2e.harness import dc, eventually, pages
from tests.e2e.harness.kubeconfigs import document, write

POD = """
apiVersion: v1
kind: PodTemplate
metadata: {name: db}
template:
  spec:
    containers: [{name: db, image: registry.invalid/db:1}]
    securityContext:
      runAsNonRoot: true
      {{- if .Values.securityContext.runAsUser }}
      runAsUser: {{ .Values.securityContext.runAsUser }}
      {{- else if not (.Capabilities.APIVersions.Has "apps.openshift.io/v1") }}
      runAsUser: 1001
      {{- end }}
"""


def findings(ns, check, kubeconfig=""):
    """In this process, which saves a second each time. test_doctor.py runs the command."""

    async def work(client, _):
        return await Checks(client, namespace=ns.name, controller_namespace=SYSTEM_NAMESPACE).run()

    found = with_cluster(work, kubeconfig=kubeconfig or str(ns.kubeconfig))
    return [msgspec.to_builtins(finding) for finding in found if finding.check == check]


def test_a_chart_that_looks_for_openshift_is_found_and_mended(bare_ns, tmp_path):
    ns, env = bare_ns, {"CHART": str(tmp_path), "RELEASE": "db"}
    write(tmp_path / "Chart.yaml", {"apiVersion": "v2", "name": "db", "version": "1.0.0"})
    write(tmp_path / "values.yaml", {"securityContext": {}})
    write(tmp_path / "templates" / "pod.yaml", POD)
    compare, mend = pages.blocks("clusters", "Charts that look for OpenShift", "sh")

    def user():
        return ns.get(("v1", "PodTemplate"), "db")["template"]["spec"]["securityContext"].get("runAsUser")

    assert "<       runAsUser: 1001" in ns.shell(compare, env=env, check=False).stdout
    ns.helm("install", "db", tmp_path)
    assert user() is None
    [finding] = findings(ns, "charts")
    assert finding["level"] == "warning" and f"{ns.name}/db" in finding["message"]
    assert "templates/pod.yaml" in finding["message"]

    ns.shell(mend, env=env)
    ns.helm("upgrade", "db", tmp_path)
    assert user() == 1001
    assert [finding["level"] for finding in findings(ns, "charts")] == ["ok"]


def test_without_the_gateway_oc_rollout_latest_misleads_and_even_a_tenant_is_told(bare_ns):
    ns = bare_ns
    ns.start_controller()
    ns.create(dc())
    ns.wait_complete("web", 1)
    tenant = ns.as_account("tenant", cluster_role="edit")

    # If this ever fails or starts a rollout, the warnings are out of date.
    assert "rolled out" in tenant.oc("rollout", "latest", "dc/web").stdout
    assert ns.settle("web")["status"]["latestVersion"] == 1
    [finding] = findings(tenant, "gateway")
    assert finding["level"] == "warning" and "`oc rollout latest` prints" in finding["message"]
    assert "`rollkeeper rollout`" in finding["fix"]
    tenant.rollkeeper("rollout", "web")
    ns.wait_complete("web", 2)

    failing = (
        "rollout undo dc/web",
        "rollout pause dc/web",
        "set env dc/web A=1",
        "logs dc/web",
        "apply -f-",
    )
    images = ("tag --source=docker a.invalid/b:1 b:1", "import-image b:1 --from=a.invalid/b:1 --confirm")
    for command in (*failing, *images):
        assert tenant.oc(*command.split(), input=dc(replicas=2), check=False).returncode, command
    for command in ("get dc", "rollout status dc/web", "rollout history dc/web", "scale dc/web --replicas=2"):
        tenant.oc(*command.split())
    tenant.kubectl("apply", "-f-", input=dc(replicas=3))
    assert ns.get("dc", "web")["spec"]["replicas"] == 3


class AccessPolicy(BaseHTTPRequestHandler):
    """An authorizer that knows its user by what the login itself adds, and impersonation loses."""

    def do_POST(self):
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        review["status"] = {"allowed": review["spec"].get("uid") == "from-the-cloud"}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(review).encode())


@pytest.fixture
def authorizer_url():
    with ThreadingHTTPServer(("127.0.0.1", 0), AccessPolicy) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_doctor_finds_rights_that_do_not_survive_the_gateway(authorizer_url, private_ns, tmp_path):
    ns, sandbox = private_ns, private_ns.sandbox
    with sandbox.secret("tokens.csv").open("a") as tokens:
        tokens.write("alices-token,alice,from-the-cloud,shop-developers\n")
    webhook = write(tmp_path / "webhook", document({"server": authorizer_url}, {}))
    command, server = components.apiserver(sandbox), sandbox.process("apiserver")
    argv = [part.replace("mode=RBAC", "mode=RBAC,Webhook") for part in command.argv]
    server.kill()
    server.define(
        msgspec.structs.replace(command, argv=[*argv, f"--authorization-webhook-config-file={webhook}"])
    ).start()
    sandbox.process("gateway").define(components.gateway(sandbox, "--refresh-seconds=0.2")).start()
    bootstrap.wait_for_gateway(ns.client)
    alice = {"KUBECONFIG": str(ns.cluster.kubeconfig("alices-token", namespace=ns.name))}

    def can_list():
        return not ns.kubectl(
            "get", f"deploymentconfigs.{names.APPS_GROUP}", env=alice, check=False
        ).returncode

    def verdicts():
        return [
            (found["level"], found["fix"]) for found in findings(ns, "impersonation", alice["KUBECONFIG"])
        ]

    assert not can_list()
    assert [(level, "RoleBinding" in fix) for level, fix in verdicts()] == [("error", True)] * 2

    [bind] = pages.blocks("clusters", "Rights from outside RBAC", "sh")
    ns.shell(bind)
    eventually(can_list)
    assert verdicts() == [("ok", "")] * 2

    ns.kubectl(
        "patch",
        "clusterrole",
        "rollkeeper-gateway",
        "--type=json",
        "-p",
        json.dumps(without_impersonation(ns)),
    )
    eventually(lambda: not can_list())
    assert [(level, "may not impersonate" in fix) for level, fix in verdicts()] == [("error", True)] * 2


def without_impersonation(ns):
    rules = json.loads(ns.kubectl("get", "clusterrole", "rollkeeper-gateway", "-o=json").stdout)["rules"]
    return [{"op": "add", "path": "/rules", "value": [r for r in rules if "impersonate" not in r["verbs"]]}]


@pytest.mark.parametrize("gateway", [True, False])
def test_the_charts_notes_warn_and_name_the_registrys_prefix(bare_ns, gateway):
    values = f"gateway.enabled={str(gateway).lower()},controller.flags.registry=https://ghcr.io/acme/"
    flags = "--dry-run=client", "--set", values, "-o=json"
    notes = json.loads(bare_ns.helm("install", "any", CHART, *flags).stdout)["info"]["notes"]
    assert "to ghcr.io/acme/NAMESPACE/STREAM:TAG" in notes and "drop runAsUser" in notes
    assert ("oc rollout latest" in notes) != gateway
