"""Canary steps, metric checks and Service cut-over."""

import json
import threading
from pathlib import Path
from urllib.parse import parse_qs
from wsgiref.simple_server import make_server

import prometheus_client
import pytest

from rollkeeper.sandbox.ports import free_port
from tests.e2e.harness import condition, dc, eventually, image_of, is_ready, stream
from tests.e2e.harness.builders import policy, service
from tests.e2e.harness.prometheus import prometheus

POLICY = ("rollkeeper.io/v1", "RolloutPolicy")
EXAMPLES = Path(__file__).parents[2] / "examples"
ERRORS = {
    "name": "errors",
    "query": 'max(app_error_ratio{namespace="$namespace", deployment="$revision"})',
    "max": 0.01,
    "intervalSeconds": 1,
    "failureLimit": 1,
}


def pinned(ns, name):
    return ns.get("service", name)["spec"]["selector"].get("deployment")


def status(ns, name="web"):
    return json.loads(ns.rollkeeper("status", name, "-o", "json").stdout)


@pytest.fixture
def error_ratio():
    """Stands for the app's own metrics, since the simulated node runs no container."""
    registry, port = prometheus_client.CollectorRegistry(), free_port()
    gauge = prometheus_client.Gauge("app_error_ratio", "", ["namespace", "deployment"], registry=registry)
    server, _ = prometheus_client.start_http_server(port, "127.0.0.1", registry)
    yield gauge, f"http://127.0.0.1:{port}"
    server.shutdown()
    server.server_close()


def test_prometheus_decides_which_release_is_promoted(bare_ns, error_ratio, tmp_path):
    ns, (gauge, app_url) = bare_ns, error_ratio
    with prometheus(tmp_path, {"app": [app_url]}) as server:
        controller = ns.start_controller(f"--prometheus-url={server.url.replace('//', '//reader:hunter2@')}")
        steps = [{"percent": 20, "holdSeconds": 2}, {"percent": 50}]
        ns.create(policy("web", steps=steps, checks=[ERRORS]))
        ns.create(dc("web", replicas=5))
        ns.wait_complete("web", 1)

        gauge.labels(ns.name, "web-2").set(0.25)
        ns.set_env("web", V="ready but failing")
        ns.wait_failed("web", 2)
        ns.wait_condition(
            "web", "Progressing", containing="errors failed 2 times: 0.25 is above the maximum of 0.01"
        )
        eventually(lambda: ns.sizes("web"), equals={1: 5, 2: 0})
        changes = ns.recorder.history().changes
        assert max(c.obj["spec"]["replicas"] for c in changes if c.obj["metadata"]["name"] == "web-2") == 1

        ns.set_env("web", V="good")
        ns.wait_condition("web", "Progressing", containing="step 1 of 2 (20%): check errors: no data")
        gauge.labels(ns.name, "web-3").set(float("nan"))
        ns.wait_condition("web", "Progressing", containing="check errors: the value is NaN")
        (check,) = status(ns)["gate"]["checks"]
        assert (check["name"], check["result"], ns.sizes("web")) == ("errors", "Unknown", {1: 4, 2: 0, 3: 1})
        gauge.labels(ns.name, "web-3").set(0)
        ns.wait_complete("web", 3)
        total = controller.metrics().total
        assert total("rollkeeper_checks_total", result="failed") == 2
        assert [total("rollkeeper_gates_total", event=event) for event in ("reached", "passed")] == [3, 2]

    ns.patch("dc", "web", {"spec": dc("web", replicas=5, params={"timeoutSeconds": 8})["spec"]})
    ns.wait_failed("web", 4)
    message = ns.wait_condition("web", "Progressing", containing="Prometheus cannot be reached")["message"]
    assert "hunter2" not in message + controller.log()


def test_promote_approves_one_step_and_a_rollback_skips_them(ns):
    ns.create(stream("web"))
    ns.create(policy("web", steps=[{"percent": 25, "approval": True}, {"percent": 50, "holdSeconds": 3000}]))
    first = ns.push("web:latest")
    ns.create(dc("web", replicas=4, tag="web:latest"))
    ns.wait_complete("web", 1)
    assert "nothing to approve" in ns.rollkeeper("promote", "web", check=False).stderr

    ns.push("web:latest")
    ns.wait_condition("web", "Progressing", containing="waiting for approval")
    eventually(lambda: ns.sizes("web"), equals={1: 3, 2: 1})
    ns.rollkeeper("promote", "web")
    ns.wait_condition("web", "Progressing", containing="step 2 of 2 (50%): holding until")
    assert ns.sizes("web") == {1: 2, 2: 2}
    assert 2000 < status(ns)["gate"]["secondsLeft"] <= 3000
    assert "needs no approval" in ns.rollkeeper("promote", "web", check=False).stderr

    ns.rollkeeper("rollback", "web")
    assert image_of(ns.wait_complete("web", 3)) == first.reference


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("crash", "CrashLoopBackOff"), ("image", "ImagePullBackOff"), ("secret", "CreateContainerConfigError")],
)
def test_fail_fast_does_not_wait_for_the_timeout(ns, fault, cause):
    ns.create(policy("web", failFast=True))
    ns.create(dc("web"))
    ns.wait_complete("web", 1)
    change = {
        "crash": {"env": [{"name": "SANDBOX_BEHAVIOR", "value": "crash"}]},
        "image": {"image": f"{ns.sandbox.registry}/{ns.name}/absent:1"},
        "secret": {"envFrom": [{"secretRef": {"name": "absent"}}]},
    }[fault]
    ns.edit("dc", "web", lambda obj: obj["spec"]["template"]["spec"]["containers"][0].update(change))
    ns.wait_condition("web", "Progressing", status="False", containing=f"failFast: 1 of 1 pods: {cause}")
    eventually(lambda: ns.sizes("web"), equals={1: 1, 2: 0})


def test_an_invalid_policy_holds_rollouts_back_until_it_is_mended(ns):
    ns.create(dc("web"))
    ns.wait_complete("web", 1)
    ns.create(policy("web", steps=[{"percent": 50, "holdSecond": 5}]))
    ns.wait_condition("web", "PolicyValid", status="False", containing="holdSecond")
    ns.wait_condition("web", "Valid", kind=POLICY, reason="InvalidPolicy")
    ns.set_env("web", A="1")
    ns.scale("web", 2)
    ns.wait_condition("web", "Progressing", reason="InvalidPolicy")
    waited = ns.rollkeeper("status", "web", "--wait", check=False)
    assert waited.returncode != 0 and "holdSecond" in waited.stdout + waited.stderr
    ns.settle("web")
    assert ns.sizes("web") == {1: 2}

    ns.patch(POLICY, "web", {"spec": {"steps": [{"percent": 50}], "checks": [ERRORS]}})
    ns.wait_condition("web", "Progressing", containing="--prometheus-url")
    ns.patch(POLICY, "web", {"spec": {"checks": None}})
    ns.wait_complete("web", 2)


def test_a_policy_that_the_watch_has_not_delivered_still_guards(bare_ns):
    ns, proxy = bare_ns, bare_ns.cluster.proxy()
    controller = ns.start_controller(proxy=proxy)
    ns.create(dc("web", replicas=2))
    ns.wait_complete("web", 1)
    eventually(lambda: proxy.open_watches("rolloutpolicies"))
    proxy.stall_watches("rolloutpolicies")
    ns.create(policy("web", steps=[{"percent": 50, "approval": True}]))
    ns.set_env("web", A="1")
    ns.wait_condition("web", "Progressing", containing="waiting for approval")
    eventually(
        lambda: controller.metrics().total("rollkeeper_held_rollouts", waiting_for="approval"), equals=1
    )


def test_the_example_cuts_over_and_a_rollback_is_one_service_write(ns):
    ns.kubectl("apply", "-f", EXAMPLES / "web.yaml", "-f", EXAMPLES / "cutover.yaml")
    ns.push("web:latest")
    replicas = ns.wait_complete("web", 1)["spec"]["replicas"]
    assert (pinned(ns, "web"), pinned(ns, "web-preview")) == ("web-1", "web-1")
    old_pods = {pod["metadata"]["name"] for pod in ns.pods("web")}

    ns.push("web:latest")
    ns.wait_condition("web", "Progressing", containing="waiting for approval")
    assert (pinned(ns, "web"), pinned(ns, "web-preview")) == ("web-1", "web-2")
    assert ns.sizes("web") == {1: replicas, 2: replicas}
    ns.patch("service", "web", {"spec": {"selector": {"deployment": None}}})
    eventually(lambda: pinned(ns, "web"), equals="web-1")
    ns.rollkeeper("promote", "web")
    eventually(lambda: pinned(ns, "web"), equals="web-2")

    ns.rollkeeper("rollback", "web")
    eventually(lambda: pinned(ns, "web"), equals="web-3")
    assert {pod["metadata"]["name"] for pod in ns.pods("web", 1) if is_ready(pod)} == old_pods

    def switches():
        messages = (event["message"] for event in ns.events("web", reason="ServiceSwitched"))
        return sorted(
            message.split('"')[1] for message in messages if message.startswith("Pointed Service web ")
        )

    eventually(switches, equals=["web-1", "web-1", "web-1", "web-2", "web-3"])
    ns.delete("dc", "web")
    eventually(lambda: (pinned(ns, "web"), pinned(ns, "web-preview")), equals=(None, None))
    ns.kubectl("apply", "-f", EXAMPLES / "canary.yaml")
    ns.wait_condition("web", "Valid", kind=POLICY, reason="NoDeploymentConfig")


def test_several_cut_over_at_once_while_their_services_are_edited(ns):
    apps = [f"app{number}" for number in range(4)]
    ns.create(stream("web"))
    for name in apps:
        ns.create(service(name))
        ns.create(policy(name, cutover={"services": [name], "keepOldSeconds": 0}))
        ns.create(dc(name, replicas=2, tag="web:latest"))
    done, edits = threading.Event(), {name: [] for name in apps}

    def keep_editing():
        while not done.is_set():
            for name, made in edits.items():
                made.append(f"example.com/edit-{len(made)}")
                patch = {
                    "metadata": {"annotations": {made[-1]: "x"}},
                    "spec": {"ports": [{"port": 1 + len(made)}]},
                }
                ns.patch("service", name, patch)

    editor = threading.Thread(target=keep_editing)
    editor.start()
    try:
        for version in (1, 2, 3):
            ns.push("web:latest")
            for name in apps:
                ns.wait_complete(name, version)
    finally:
        done.set()
        editor.join()
    for name, made in edits.items():
        found = ns.get("service", name)
        assert found["spec"]["selector"] == {"app": name, "deployment": f"{name}-3"}
        assert (set(found["metadata"]["annotations"]), found["spec"]["ports"][0]["port"]) == (
            set(made),
            1 + len(made),
        )
        assert ns.sizes(name) == {1: 0, 2: 0, 3: 2}
        assert [event for event in ns.events(name) if event["type"] == "Warning"] == []


def test_two_claims_on_one_service_are_reported_and_removing_the_policy_unpins(ns):
    ns.create(service("web"))
    for name in ("web", "rival"):
        ns.create(dc(name))
        ns.wait_complete(name, 1)
    ns.create(policy("web", cutover={"services": ["web"]}))
    eventually(lambda: pinned(ns, "web"), equals="web-1")
    ns.create(policy("rival", cutover={"services": ["web"]}))
    for name, other in (("web", "rival"), ("rival", "web")):
        ns.wait_condition(
            name, "PolicyValid", reason="ServiceConflict", containing=f"by RolloutPolicy {other}"
        )
    assert pinned(ns, "web") == "web-1"

    ns.delete(POLICY, "rival")
    ns.wait_condition("web", "PolicyValid", status="True")
    ns.delete(POLICY, "web")
    eventually(lambda: ns.list(POLICY), equals=[])
    assert ns.get("service", "web")["spec"]["selector"] == {"app": "web"}
    assert condition(ns.settle("web"), "PolicyValid") == {}


def test_an_answer_with_warnings_is_no_pass(bare_ns):
    asked = []

    def thanos(environ, start_response):
        asked.append(parse_qs(environ["wsgi.input"].read(int(environ["CONTENT_LENGTH"])).decode()))
        start_response("200 OK", [("Content-Type", "application/json")])
        data = {"resultType": "scalar", "result": [0, "0"]}
        return [json.dumps({"status": "success", "data": data, "warnings": ["a store is down"]}).encode()]

    ns = bare_ns
    with make_server("127.0.0.1", 0, thanos) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            ns.start_controller(f"--prometheus-url=http://127.0.0.1:{server.server_port}")
            ns.create(policy("web", steps=[{"percent": 50}], checks=[ERRORS]))
            ns.create(dc("web", replicas=2))
            ns.wait_complete("web", 1)
            ns.set_env("web", V="2")
            ns.wait_condition("web", "Progressing", containing="may be incomplete: a store is down")
        finally:
            server.shutdown()
    assert (ns.sizes("web"), asked[0]["partial_response"]) == ({1: 1, 2: 1}, ["false"])
