"""What the gateway asks of the API server, seen through a proxy between the two."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import urllib3

from apis import names
from controller.gateway.relay import CALLS_AT_ONCE
from rollkeeper.sandbox import bootstrap, components
from rollkeeper.sandbox.state import GATEWAY_ACCOUNT
from tests.e2e.harness import ApiError, dc, eventually

FOLLOWERS = 5


def annotate(ns, value):
    return ns.v1.patch("dc", "web", {"spec": {"template": {"metadata": {"annotations": {"change": value}}}}})


def calls(proxy, ns):
    return [(r.method, r.path.split("/")[-1]) for r in proxy.requests if f"/{ns.name}/" in r.path]


def test_what_each_request_costs_and_whom_it_holds_up(private_cluster):
    """One test, since a gateway behind a proxy needs a sandbox of its own."""
    cluster, sandbox = private_cluster, private_cluster.sandbox
    proxy = cluster.proxy()
    kubeconfig = cluster.kubeconfig(sandbox.token(GATEWAY_ACCOUNT), server=proxy.url)
    sandbox.process("gateway").define(components.gateway(sandbox, f"--kubeconfig={kubeconfig}")).start()
    writer, flooder, follower = (cluster.namespace() for _ in range(3))
    controller = cluster.start_controller(namespaces=[follower])
    bootstrap.wait_for_gateway(writer.client)

    check_a_template_change(proxy, writer)
    check_a_flood(proxy, flooder, writer)
    check_followers(proxy, follower, controller)


def check_a_template_change(proxy, ns):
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


def check_a_flood(proxy, flooder, neighbour):
    """In both pools: a get goes as the user, and a patch begins with a read under the gateway's account."""
    flooder.create(dc())
    for request in (lambda: flooder.v1.get("dc", "web"), lambda: flooder.v1.patch("dc", "web", {})):
        proxy.requests.clear()
        hang = proxy.hang(path=f"/{flooder.name}/", times=None)
        with ThreadPoolExecutor(CALLS_AT_ONCE + 10) as pool:
            try:
                for _ in range(CALLS_AT_ONCE + 10):
                    pool.submit(request)
                eventually(lambda: len(calls(proxy, flooder)), equals=CALLS_AT_ONCE)
                annotate(neighbour, "2")
                assert len(calls(proxy, flooder)) == CALLS_AT_ONCE
            finally:
                hang.remove()


def check_followers(proxy, ns, controller):
    for name in ("web", "clock"):
        ns.create(dc(name, behavior="never-ready"))
        eventually(lambda name=name: ns.get("rc", f"{name}-1")["status"].get("fullyLabeledReplicas"))
    only_logs = [{"apiGroups": [names.APPS_GROUP], "resources": ["deploymentconfigs/log"], "verbs": ["get"]}]
    stranger = ns.as_account("stranger", rules=only_logs)
    controller.freeze()
    proxy.requests.clear()

    with urllib3.PoolManager(ca_certs=str(ns.sandbox.ca_file), timeout=90) as http:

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
        controller.thaw()
        for name in ("web", "clock"):
            ns.set_behavior(ns.pods(name)[0], "ok")
        assert all(follower.read().endswith(b"--> Success\n") for follower in followers)
    eventually(lambda: not proxy.open_watches("replicationcontrollers"))
