"""Bad releases under load: a late crash, and Recreate to pods that cannot start."""

from apis import names
from tests.e2e.harness import container, dc, eventually, stream
from tests.e2e.realnode.apps import PORT, busybox_dc, expose, push_app, web_dc
from tests.e2e.realnode.load import Load


def test_a_container_with_no_probe_that_exits_after_two_seconds_gives_way(ns):
    good = container(image=push_app(ns, "good"))
    ns.create(dc(replicas=2, containers=[good], pod_spec={"terminationGracePeriodSeconds": 1}))
    ns.wait_complete("web", 1)
    with Load(expose(ns)) as load:
        bad = container(
            image=push_app(ns, "bad"), command=["sh", "-c", f"httpd -p {PORT} -h /www; sleep 2; exit 1"]
        )
        ns.patch("dc", "web", {"spec": {"template": {"spec": {"containers": [bad]}}}})
        ns.wait_condition("web", "Progressing", status="False", containing="crashed")
        eventually(ns.sizes, equals={1: 2, 2: 0})
        load.wait_for_only("good")
    assert ns.phases() == {1: "Complete", 2: "Failed"}
    assert ns.rollkeeper("status", "web", "--wait", check=False).returncode == 3
    lost = [answer.sent_at for answer in load.failures]
    seconds = max(lost, default=0) - min(lost, default=0)
    print(f"{len(lost)} of {len(load.answers)} requests failed, over {seconds:.1f}s")


def test_recreate_to_a_missing_image_loses_no_request(ns):
    push_app(ns, "one")
    ns.create(stream("web"))
    ns.create(web_dc(replicas=2, strategy="Recreate"))
    ns.wait_complete("web", 1)

    def mistype(config):
        config["spec"]["triggers"] = [{"type": "ConfigChange"}]
        config["spec"]["strategy"]["recreateParams"]["timeoutSeconds"] = 15
        config["spec"]["template"]["spec"]["containers"][0]["image"] = (
            f"{ns.sandbox.registry}/{ns.name}/wbe:1"
        )

    with Load(expose(ns)) as load:
        ns.edit("dc", "web", mistype)
        ns.wait_failed("web", 2)
        ns.wait_condition("web", "Progressing", containing="rehearsal: ImagePullBackOff")
        eventually(lambda: ns.list("pod", names.REHEARSAL_FOR), equals=[])
        load.wait_for_only("one")
    print(f"{len(load.answers)} requests")
    assert load.failures == []


def test_a_rehearsal_runs_no_user_code_and_is_restricted_if_the_template_is(cluster):
    ns = cluster.namespace(labels={"pod-security.kubernetes.io/enforce": "restricted"})
    pod_context = {"runAsNonRoot": True, "runAsUser": 1000, "seccompProfile": {"type": "RuntimeDefault"}}
    fields = {
        "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
        "resources": {"limits": {"memory": "128Mi"}},
    }
    ns.create(busybox_dc(ns, strategy="Recreate", fields=fields, pod_spec={"securityContext": pod_context}))
    ns.wait_complete("web", 1)

    def add_an_init_container_and_a_secret(config):
        pod = config["spec"]["template"]["spec"]
        pod["initContainers"] = [container("init", push_app(ns, "init"), command=["true"], **fields)]
        pod["containers"][0]["envFrom"] = [{"secretRef": {"name": "keys"}}]

    ns.edit("dc", "web", add_an_init_container_and_a_secret)
    ns.wait_condition("web", "Progressing", containing='rehearsal: CreateContainerConfigError, secret "keys"')
    assert ns.sizes() == {1: 1, 2: 0}
    ns.create({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "keys"}})
    ns.wait_complete("web", 2)

    seen = [change.obj for change in ns.recorder.history().changes]
    reports = [
        pod["status"].get("containerStatuses", [])
        for pod in seen
        if pod["metadata"]["name"] == "web-2-rehearsal"
    ]
    states = [(status["name"], status["state"]) for report in reports for status in report]
    assert not [state for _, state in states if "running" in state]
    ends = {name: state["terminated"]["reason"] for name, state in states if "terminated" in state}
    assert ends == {"init": "StartError", "app": "StartError"}
    assert ns.events("web", reason="RehearsalSkipped") == []
