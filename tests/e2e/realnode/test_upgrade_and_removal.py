"""Changing and removing the installation under running applications."""

import re

import pytest
import urllib3

from apis import kubeyaml, names
from tests.e2e.harness import eventually, is_ready, stream
from tests.e2e.realnode.apps import busybox_dc, expose, held_hook, push_app, release_hook, web_dc
from tests.e2e.realnode.load import Load
from tests.e2e.realnode.node.host import ROOT

pytestmark = pytest.mark.alone


def pod_names(pods):
    return {pod["metadata"]["name"] for pod in pods}


def wait_running(ns, pod):
    eventually(lambda: ns.get("pod", pod)["status"]["phase"], f"pod {pod}", equals="Running")
    return ns.get("pod", pod)


def documented_release_command():
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs" / "operating.md").read_text(), re.DOTALL)
    (command,) = [block for block in blocks if names.OUTCOME_FINALIZER in block]
    return command


def assert_the_console_shows(ns, release):
    """With the chart's own account, image and arguments."""
    address = release.objects.get("service", "rollkeeper-console")["spec"]["clusterIP"]

    def ask(path, method="GET", host="console.test"):
        try:
            return urllib3.request(method, f"http://{address}{path}", headers={"Host": host}, timeout=5)
        except urllib3.exceptions.HTTPError as error:
            raise AssertionError(error) from None

    app = f"/apps/{ns.name}/web"
    for path, wanted in (("/", app[1:]), (app, "2 of 2 available"), (f"/streams/{ns.name}/web", app[1:])):
        text = eventually(lambda p=path, w=wanted: w in (page := ask(p).data.decode()) and page, path)
        assert "may not" not in text.lower() and "data-ask" not in text
    assert ask(f"{app}?action=pause", "POST").status == ask("/", host="other.test").status == 403


def test_an_upgrade_in_the_middle_of_a_rollout_loses_nothing(ns, release):
    push_app(ns, "one")
    ns.create(stream("web"))
    ns.create(web_dc(replicas=2))
    address = expose(ns)
    ns.wait_complete("web", 1)
    ns.patch("dc", "web", {"spec": {"strategy": {"rollingParams": {"pre": held_hook()}}}})
    eventually(lambda: len(release.pods()), "the pods of an earlier test's values to go", equals=4)
    old_pods = pod_names(release.pods())
    eventually(lambda: release.leader() in old_pods, "a leader")

    with Load(address) as load:
        push_app(ns, "two")
        hook_pod = wait_running(ns, "web-2-hook-pre")
        assert "unreadable object" not in release.log_tails(10000, "controller")
        release.replace_pods()
        eventually(lambda: not old_pods & pod_names(release.pods()), "the old pods to go")
        eventually(lambda: release.leader() in pod_names(release.pods()), "a new leader")
        assert ns.phases("web")[2] == "Running"
        release_hook(ns, "web-2-hook-pre")
        ns.wait_complete("web", 2)
        load.wait_for_only("two")

    assert load.failures == []
    assert ns.get("pod", "web-2-hook-pre")["metadata"]["uid"] == hook_pod["metadata"]["uid"]
    assert ns.sizes("web") == {1: 0, 2: 2}
    assert "successfully rolled out" in ns.oc("rollout", "status", "dc/web").stdout
    assert release.api_servers() == {"gateway"}
    assert {pod["status"]["containerStatuses"][0]["restartCount"] for pod in release.pods()} == {0}


def test_turning_the_gateway_off_and_then_uninstalling_leave_the_cluster_healthy(ns, release):
    push_app(ns, "one")
    ns.v1.create(stream("web"))
    ns.v1.create(web_dc(replicas=2))
    address = expose(ns)
    ns.wait_complete("web", 1)

    console = (
        "console.enabled=true",
        "console.hosts={console.test}",
        "console.from[0].ipBlock.cidr=0.0.0.0/0",
    )
    release.install("templates.enabled=true", "projects.enabled=true", *console)
    assert_the_console_shows(ns, release)
    eventually(lambda: ns.name in ns.oc("get", "projects").stdout, "the gateway to serve projects")
    template = ROOT / "examples" / "legacy-template.yaml"
    stored = kubeyaml.load_all(template.read_text())[0] | {"apiVersion": "template.openshift.io/v1"}
    eventually(lambda: ns.oc("apply", "-n", "openshift", "-f", "-", input=stored), "Templates to be served")
    shared = f"openshift//{stored['metadata']['name']}"
    assert "apps.openshift.io/v1" in eventually(lambda: ns.oc("process", shared, "-p", "NAME=shop").stdout)
    assert "amd64" in ns.oc("describe", "istag/web:latest").stdout

    release.install("gateway.enabled=false")
    eventually(lambda: "project" not in ns.kubectl("api-versions").stdout, "projects to go")
    eventually(lambda: ns.kubectl("get", "templates", "-n", "openshift", "-o", "name").stdout, "the Template")
    eventually(release.api_servers, "the plain CRDs to serve", equals={"crd"})
    eventually(lambda: release.pods("gateway"), "the gateway's pods to go", equals=[])
    ns.kubectl("api-resources")
    push_app(ns, "two")
    ns.v1.wait_complete("web", 2)

    # Back on, since removing the gateway with everything else is the harder case.
    release.ensure_standard()
    doomed = ns.cluster.namespace()
    doomed.create(busybox_dc(doomed, params={"pre": held_hook()}))
    wait_running(doomed, "web-1-hook-pre")
    serving = pod_names(ns.pods("web", 2))
    with Load(address) as load:
        load.wait_for_only("two")
        release.uninstall()
        eventually(release.api_servers, "the plain CRDs to serve", equals={"crd"})
        load.wait_for_only("two")
    assert load.failures == []
    assert pod_names(filter(is_ready, ns.pods("web", 2))) == serving
    assert ns.kubectl("get", "dc,is", "-o", "name").stdout.count("/web") == 2
    ns.kubectl("api-resources")

    assert doomed.get("pod", "web-1-hook-pre")["metadata"]["finalizers"] == [names.OUTCOME_FINALIZER]
    ns.run("sh", "-c", documented_release_command())
    ns.kubectl("delete", "namespace", doomed.name, "--timeout=120s")
