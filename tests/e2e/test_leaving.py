"""`rollkeeper to-deployment` and `convert --deployments`, as a user with the role `edit`."""

import json
import threading
from functools import partial

from apis import names
from rollkeeper.errors import UserError
from rollkeeper.leaving import files
from tests.e2e.harness import dc, eventually, image_of, is_ready, stream
from tests.e2e.harness.builders import notifier, policy, quota, service
from tests.unit import corpus
from triggers.annotation import ANNOTATION

POLICY = ("rollkeeper.io/v1", "RolloutPolicy")
HOOK = {"failurePolicy": "Abort", "execNewPod": {"containerName": "app", "command": ["true"]}}
CONFIG = {"apiVersion": "apps.openshift.io/v1", "kind": "DeploymentConfig", "name": "web"}
AUTOSCALER = {
    "apiVersion": "autoscaling/v2",
    "kind": "HorizontalPodAutoscaler",
    "metadata": {"name": "web"},
    "spec": {"scaleTargetRef": CONFIG, "minReplicas": 1, "maxReplicas": 5},
}


class Editor:
    """Runs the command through a fault proxy."""

    def __init__(self, ns):
        self.ns, self.proxy = ns, ns.cluster.proxy()
        token = ns.as_account("editor", cluster_role="edit").client.token
        self.env = {"KUBECONFIG": str(ns.cluster.kubeconfig(token, server=self.proxy.url, namespace=ns.name))}

    def run(self, *flags, **options):
        return self.ns.rollkeeper("to-deployment", "dc/web", *flags, env=self.env, **options)

    def refusal(self, *flags):
        result = self.run(*flags, check=False)
        assert result.returncode == 1, result.stdout + result.stderr
        return result.stderr

    def killed_after(self, *flags, **match):
        """Whether it made such a write. If it made none, it must have succeeded."""
        started, children = threading.Event(), []

        def kill(_):
            started.wait()
            children[0].kill()

        rule = self.proxy.after(kill, where=changes, **match)
        children.append(self.run(*flags, background=True))
        started.set()
        output = children[0].communicate()
        rule.remove()
        assert rule.hits or children[0].returncode == 0, output
        return bool(rule.hits)

    @property
    def changes(self):
        return [request for request in self.proxy.requests if changes(request)]


def changes(request):
    return request.is_write and "dryRun" not in request.query


def uids(ns):
    return {pod["metadata"]["uid"] for pod in ns.pods() if "deletionTimestamp" not in pod["metadata"]}


def every_uid(ns):
    """Of each application pod that has ever existed."""
    pods = (change.obj["metadata"] for change in ns.recorder.history().changes if change.kind == "pod")
    return {pod["uid"] for pod in pods if names.CONFIG_LABEL in pod.get("labels", {})}


def selected(ns, name):
    selector = ns.get("service", name)["spec"]["selector"]
    pods = ns.list("pod", ",".join(f"{key}={value}" for key, value in selector.items()))
    return {pod["metadata"]["uid"] for pod in pods if is_ready(pod)} & uids(ns)


def selecting(name, **selector):
    obj = service(name)
    obj["spec"]["selector"] = selector
    return obj


def rolled_out(ns, image):
    def state():
        deployment = ns.get("deployment", "web")
        status, size = deployment["status"], deployment["spec"]["replicas"]
        assert status["observedGeneration"] == deployment["metadata"]["generation"]
        assert status["replicas"] == status["updatedReplicas"] == status["availableReplicas"] == size
        return image_of(deployment)

    eventually(state, "the Deployment to roll out", equals=image.reference)


def running(ns, **options):
    image = ns.push("web:latest")
    ns.create(stream("web"))
    ns.create(dc("web", replicas=2, tag="web:latest", **options))
    ns.wait_complete("web", 1)
    return image


def test_killed_after_each_of_its_writes_it_resumes_and_ends_with_the_same_pods(ns):
    services = ["web", "by-config", "by-revision"]
    ns.create(service("web"))
    ns.create(selecting("by-config", deploymentconfig="web"))
    ns.create(selecting("by-revision", deployment="web-2"))
    ns.create(policy("web", cutover={"services": ["web"], "keepOldSeconds": 0}))
    running(ns, params={"pre": HOOK})
    image = ns.push("web:latest")
    ns.wait_complete("web", 2)
    ns.create(AUTOSCALER)
    eventually(lambda: ns.pods("web", 1), "the old pods to go", equals=[])
    assert ns.get("service", "web")["spec"]["selector"]["deployment"] == "web-2"
    editor, before, ever = Editor(ns), uids(ns), every_uid(ns)

    # Each run makes one write and dies, so each state between two writes is resumed from.
    kills, flags = 0, ["--accept-losses"]
    while editor.killed_after(*flags):
        kills += 1
        if ns.find("configmap", "web-to-deployment"):
            flags = []
        assert [selected(ns, name) for name in services] == [before] * 3
        assert kills < 30
    assert kills >= 13

    rolled_out(ns, image)
    [replica_set] = ns.list("replicaset")
    assert (uids(ns), every_uid(ns)) == (before, ever)
    owners = [pod["metadata"]["ownerReferences"][0]["uid"] for pod in ns.list("pod")]
    assert owners == [replica_set["metadata"]["uid"]] * 2
    assert [ns.list(kind) for kind in ("dc", "rc", POLICY)] == [[], [], []]
    assert ns.find("configmap", "web-to-deployment") is None
    assert ns.get("hpa", "web")["spec"]["scaleTargetRef"]["kind"] == "Deployment"
    assert ns.get("service", "web")["spec"]["selector"] == {"app": "web"}

    ns.kubectl("rollout", "restart", "deployment/web")
    rolled_out(ns, image)
    assert len(uids(ns) - before) == 2
    assert [selected(ns, name) for name in services] == [uids(ns)] * 3


def test_a_push_during_the_handover_waits_for_the_deployment(ns):
    running(ns)
    editor, before, pushed = Editor(ns), uids(ns), []

    def push(_):
        pushed.append(ns.push("web:latest"))
        eventually(lambda: image_of(ns.get("dc", "web")), equals=pushed[0].reference)
        ns.settle("web")

    def check(_):
        assert (uids(ns), every_uid(ns)) == (before, before)

    editor.proxy.before(push, where=changes, path="/configmaps$")
    last = editor.proxy.before(check, where=changes, method="PATCH", path="/deployments/web")
    # A reply that is lost is no reason to stop.
    editor.proxy.lose_reply(where=changes, method="POST", path="/replicasets")
    result = editor.run()
    assert "handed 2 pods" in result.stdout and "has moved since" in result.stderr and last.hits
    rolled_out(ns, pushed[0])


def test_an_image_that_was_rolled_back_stays_out_and_the_next_goes_in(ns):
    good = running(ns)
    bad = ns.push("web:latest")
    ns.wait_complete("web", 2)
    ns.rollkeeper("rollback", "web")
    ns.wait_complete("web", 3)
    before = uids(ns)
    Editor(ns).run()

    [entry] = json.loads(ns.get("deployment", "web")["metadata"]["annotations"][ANNOTATION])
    assert (uids(ns), entry["pausedFor"]) == (before, [bad.reference])
    manifest = dc("web", replicas=2, tag="web:latest")
    ns.rollkeeper(
        "apply", "-f", "-", input=ns.rollkeeper("convert", "--deployments", "-f", "-", input=manifest).stdout
    )
    rolled_out(ns, good)
    fixed = ns.push("web:latest")
    rolled_out(ns, fixed)
    assert names.REJECTED_IMAGES not in ns.get("deployment", "web")["metadata"]["annotations"]
    assert {image_of(replica_set) for replica_set in ns.list("replicaset")} == {
        good.reference,
        fixed.reference,
    }


def test_a_notifier_is_a_loss_for_those_who_can_list_it(ns):
    ns.create(dc("web"))
    ns.wait_complete("web", 1)
    ns.create(notifier())
    editor = Editor(ns)
    assert "the messages of Notifier team" in editor.refusal("--dry-run")
    for status in (403, 404):
        rule = editor.proxy.answer(status, path="/notifiers$", times=None)
        assert "Notifier" not in editor.run("--dry-run").stderr and rule.hits
        rule.remove()


def test_it_refuses_before_any_write_and_needs_neither_direct_nor_policies(ns):
    ns.create(dc("web", replicas=2, strategy="Recreate", params={"post": HOOK}))
    ns.wait_complete("web", 1)
    editor, before = Editor(ns), uids(ns)
    # As on OpenShift.
    editor.proxy.answer(404, path=r"^/apis/[^/]+/direct$|^/apis/rollkeeper\.io/v1$", times=None)
    editor.proxy.answer(403, path=r"/direct/|rollkeeper\.io/v1/", times=None)

    assert "the post hook" in editor.refusal()
    plan = editor.run("--dry-run", "--accept-losses").stdout
    assert "would delete dc/web" in plan and "would delete pod/web-1-hook-post" in plan
    viewer = ns.as_account("viewer", cluster_role="view")
    denied = viewer.rollkeeper("to-deployment", "web", "--accept-losses", check=False)
    assert denied.returncode == 1 and "ask for the role `edit`" in denied.stderr
    ns.create(quota("full", **{"count/configmaps": "0"}))
    probe = partial(ns.kubectl, "create", "configmap", "probe", "--dry-run=server", check=False)
    eventually(lambda: "exceeded quota" in probe().stderr, "the quota to apply")
    assert "exceeded quota" in editor.refusal("--accept-losses")
    ns.delete("quota", "full")
    eventually(lambda: probe().returncode, "the quota to end", equals=0)
    assert editor.changes == []

    assert "loses the post hook" in editor.run("--accept-losses").stderr
    assert (uids(ns), ns.get("deployment", "web")["spec"]["strategy"]) == (before, {"type": "Recreate"})
    ns.kubectl("set", "image", "deployment/web", "app=registry.invalid/app:2")
    eventually(lambda: [image_of(pod) for pod in ns.pods()], equals=["registry.invalid/app:2"] * 2)


def test_an_edit_after_an_interruption_takes_the_handover_back(ns):
    running(ns)
    ns.create(AUTOSCALER)
    editor = Editor(ns)
    editor.proxy.answer(503, path=r"apps\.openshift\.io/v1/")
    assert "bring the gateway back" in editor.refusal() and editor.changes == []
    assert editor.killed_after(path="/horizontalpodautoscalers/")
    ns.set_env("web", LATE="edit")

    error = editor.refusal()
    assert "a change that web-1 does not run" in error and "is taken back" in error
    assert ns.get("hpa", "web")["spec"]["scaleTargetRef"] == CONFIG
    assert ns.find("configmap", "web-to-deployment") is None
    ns.wait_complete("web", 2)


def test_converted_files_follow_their_tag_and_fit_a_deployment_that_was_handed_over(ns):
    manifest = dc("web", replicas=2, tag="web:latest")
    converted = ns.rollkeeper("convert", "--deployments", "--strict", "-f", "-", input=manifest).stdout
    image = running(ns)
    before = uids(ns)
    early = ns.rollkeeper("apply", "--strict", "-f", "-", input=converted, check=False)
    assert early.returncode and "`rollkeeper to-deployment web` first" in early.stderr
    ns.rollkeeper("to-deployment", "web")
    ns.rollkeeper("apply", "-f", "-", input=converted)
    rolled_out(ns, image)
    assert every_uid(ns) == before

    fresh = ns.cluster.namespace()
    fresh.kubectl("apply", "-f", "-", input=converted)
    fresh.create(stream("web"))
    rolled_out(fresh, fresh.push("web:latest"))


def test_a_short_name_is_handed_over_as_the_image_that_runs(ns):
    image = ns.push("web:latest")
    ns.create(stream("web", lookupPolicy={"local": True}))
    ns.create(dc("web", replicas=2, image="web"))
    ns.wait_complete("web", 1)
    before = uids(ns)
    ns.rollkeeper("to-deployment", "web")
    assert (uids(ns), image_of(ns.get("deployment", "web"))) == (before, image.reference)


def test_a_strict_conversion_does_not_make_up_the_password_of_a_running_app(bare_ns):
    parameter = {"name": "PASSWORD", "generate": "expression", "from": "[a-z]{8}"}
    template = {"apiVersion": "template.openshift.io/v1", "kind": "Template", "metadata": {"name": "web"}}
    template |= {"parameters": [parameter], "objects": [dc(env={"PASSWORD": "${PASSWORD}"})]}
    convert = partial(bare_ns.rollkeeper, "convert", "--deployments", "--strict", "-f", "-", input=template)
    refused = convert(check=False)
    assert (refused.returncode, refused.stdout) == (1, "") and "already runs" in refused.stderr
    assert "value: same" in convert("-p", "PASSWORD=same").stdout


@corpus.needed
def test_the_api_server_takes_a_deployment_for_every_config_of_the_corpus(ns):
    made = []
    for file in corpus.files():
        try:
            objects = corpus.converted(file).objects
        except UserError:
            continue
        result = files.to_deployments(objects, accept_losses=True, strict=False, warn=lambda _: None)
        assert "DeploymentConfig" not in [obj["kind"] for obj in result]
        made += (obj for obj in result if obj["kind"] in ("Deployment", "HorizontalPodAutoscaler"))
    for obj in made:
        ns.create(obj, dryRun="All")
    assert len(made) > 30
