"""What the gateway asks of the API server, and whom a request holds up: by order and counts, never time."""

import fcntl
import sys
from concurrent.futures import ThreadPoolExecutor

import msgspec
import pytest
import urllib3

from apis import kubeyaml, names
from controller.gateway.bodies import MAX_YAML_BYTES
from controller.gateway.relay import CALLS_AT_ONCE
from controller.gateway.tenants import LARGE_AT_ONCE
from rollkeeper.sandbox import bootstrap, components
from rollkeeper.sandbox.state import GATEWAY_ACCOUNT
from tests.e2e.harness import ApiError, dc, eventually

FOLLOWERS = 100

# The real gateway, but whichever thread reads YAML with a "# held" comment signs the gate and waits at it.
GATED_GATEWAY = """
import fcntl, sys
from apis import kubeyaml
from rollkeeper.cli import main

def load_all(text, *rest, real=kubeyaml.load_all, gate=sys.argv.pop(1)):
    if text.startswith("# held"):
        with open(gate, "a") as file:
            print("waiting", file=file, flush=True)
            fcntl.flock(file, fcntl.LOCK_SH)
    return real(text, *rest)

kubeyaml.load_all = load_all
main()
"""


@pytest.fixture
def gate(tmp_path):
    return tmp_path / "gate"


@pytest.fixture
def proxy(private_cluster, private_ns, gate):
    """Between the API server and a gateway of this test's own."""
    sandbox, proxy = private_cluster.sandbox, private_cluster.proxy()
    kubeconfig = private_cluster.kubeconfig(sandbox.token(GATEWAY_ACCOUNT), server=proxy.url)
    command = components.gateway(sandbox, f"--kubeconfig={kubeconfig}")
    argv = [sys.executable, "-c", GATED_GATEWAY, str(gate), *command.argv[command.argv.index("gateway") :]]
    sandbox.process("gateway").define(msgspec.structs.replace(command, argv=argv)).start()
    bootstrap.wait_for_gateway(private_ns.client)
    return proxy


@pytest.fixture
def http(private_sandbox):
    with urllib3.PoolManager(ca_certs=str(private_sandbox.ca_file), timeout=90, retries=False) as pool:
        yield pool


def annotate(ns, value):
    return ns.v1.patch("dc", "web", {"spec": {"template": {"metadata": {"annotations": {"change": value}}}}})


def calls(proxy, ns):
    return [(r.method, r.path.split("/")[-1]) for r in proxy.requests if f"/{ns.name}/" in r.path]


def test_large_yaml_bodies_hold_up_no_other_request(proxy, private_ns, http, gate):
    sender, neighbour = private_ns, private_ns.cluster.namespace()
    env = {f"VARIABLE_{number:04}": "x" * 40 for number in range(2900)}

    def send(ns, name, comment):
        body = f"# {comment}\n{kubeyaml.dump_all([dc(name, env=env)])}"
        assert 250_000 < len(body) <= MAX_YAML_BYTES
        headers = {"Authorization": f"Bearer {ns.client.token}", "Content-Type": "application/yaml"}
        return http.request("POST", ns.sandbox.server + ns.v1.path("dc"), body=body, headers=headers).status

    count = LARGE_AT_ONCE + 2
    with ThreadPoolExecutor(count) as pool:
        with gate.open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            held = [pool.submit(send, sender, f"large-{number}", "held") for number in range(count)]
            eventually(gate.read_text)
            for ns in (sender, neighbour):
                ns.v1.create(dc())
                annotate(ns, "1")
                assert [config["metadata"]["name"] for config in ns.v1.list("dc")] == ["web"]
            assert send(neighbour, "large", "free") == 201
            assert gate.read_text().split() == ["waiting"], "a namespace gets one thread"
            assert not any(request.done() for request in held)
        assert [request.result() for request in held] == [201] * count


def test_a_template_change_is_tried_while_its_config_is_read(proxy, private_ns):
    ns = private_ns
    ns.v1.create(dc())
    proxy.requests.clear()
    dry_run = ("POST", "replicationcontrollers")
    # The read is held until the dry run has begun, so one after the other would never end.
    proxy.before(lambda _: eventually(lambda: dry_run in calls(proxy, ns)), method="GET", path="configs/web$")
    annotate(ns, "1")
    *together, write = calls(proxy, ns)
    assert (sorted(together), write) == ([("GET", "web"), dry_run], ("PATCH", "web"))

    # The template that the gateway last saw would pass with this patch. The stored one does not.
    pod = {"hostPID": False, "shareProcessNamespace": True}
    ns.patch("dc", "web", {"spec": {"template": {"spec": pod}}})
    with pytest.raises(ApiError, match="shareProcessNamespace"):
        ns.v1.patch("dc", "web", {"spec": {"template": {"spec": {"hostPID": True}}}})


def test_a_lone_namespace_gets_every_call_and_a_neighbour_still_passes(proxy, private_ns):
    """In both pools: a get goes as the user, and a patch begins with a read under the gateway's account."""
    flooder, neighbour = private_ns, private_ns.cluster.namespace()
    flooder.create(dc())
    neighbour.create(dc())
    for request in (lambda: flooder.v1.get("dc", "web"), lambda: flooder.v1.patch("dc", "web", {})):
        proxy.requests.clear()
        hang = proxy.hang(path=f"/{flooder.name}/", times=None)
        with ThreadPoolExecutor(CALLS_AT_ONCE + 10) as pool:
            try:
                for _ in range(CALLS_AT_ONCE + 10):
                    pool.submit(request)
                eventually(lambda: len(calls(proxy, flooder)), equals=CALLS_AT_ONCE)
                annotate(neighbour, neighbour.v1.get("dc", "web")["metadata"]["resourceVersion"])
                assert len(calls(proxy, flooder)) == CALLS_AT_ONCE
            finally:
                hang.remove()


def test_idle_log_followers_watch_and_do_not_poll(proxy, private_ns, http):
    ns, controller = private_ns, private_ns.start_controller()
    for name in ("web", "clock"):
        ns.create(dc(name, behavior="never-ready"))
        eventually(lambda name=name: ns.get("rc", f"{name}-1")["status"].get("fullyLabeledReplicas"))
    only_logs = [{"apiGroups": [names.APPS_GROUP], "resources": ["deploymentconfigs/log"], "verbs": ["get"]}]
    stranger = ns.as_account("stranger", rules=only_logs)
    controller.stop()
    generation = ns.get("rc", "web-1")["metadata"]["generation"]
    eventually(lambda: ns.get("rc", "web-1")["status"]["observedGeneration"], equals=generation)
    proxy.requests.clear()

    def follow(user, name):
        url = f"{ns.sandbox.server}{ns.v1.path('dc', name, 'log')}?follow=true"
        headers = {"Authorization": f"Bearer {user.client.token}"}
        return http.request("GET", url, headers=headers, preload_content=False)

    followers = [follow(ns, "web") for _ in range(FOLLOWERS)]
    eventually(lambda: len(proxy.open_watches("replicationcontrollers")), equals=FOLLOWERS)
    # Who may not watch is served by polling, and so shows how many reads the others have saved.
    followers.append(follow(stranger, "clock"))
    eventually(lambda: calls(proxy, ns).count(("GET", "clock-1")) > 12)
    # One to begin with, one when the watch opens, and one for its first event.
    assert calls(proxy, ns).count(("GET", "web-1")) <= 3 * FOLLOWERS
    assert len(proxy.open_watches("replicationcontrollers")) == FOLLOWERS

    proxy.cut_watches("replicationcontrollers")
    controller.start()
    for name in ("web", "clock"):
        ns.set_behavior(ns.pods(name)[0], "ok")
    assert all(follower.read().endswith(b"--> Success\n") for follower in followers)
    eventually(lambda: not proxy.open_watches("replicationcontrollers"))
