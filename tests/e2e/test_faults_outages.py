"""The API server and the registry go away and come back."""

import os

import pytest

from rollkeeper.sandbox import lifecycle
from tests.e2e.harness import dc, eventually, image_of, stream
from tests.e2e.harness.exactness import assert_rolled_out_once, hooked_dc


@pytest.fixture(scope="module")
def private_sandbox(tmp_path_factory):
    """One for the module: each test mends what it breaks."""
    directory = tmp_path_factory.mktemp("sandbox")
    yield lifecycle.up(directory, controller=False, gateway=False, owner_pid=os.getpid())
    lifecycle.down(directory)


def test_the_leader_sits_out_an_api_server_crash_and_finishes_the_rollout(private_ns):
    ns, proxy, server = private_ns, private_ns.cluster.proxy(), private_ns.sandbox.process("apiserver")
    controller = ns.start_controller("--lease-seconds=3", proxy=proxy)
    ns.create(hooked_dc(replicas=2))
    ns.wait_complete("web", 1)

    proxy.after(lambda _: server.kill(), method="POST", path="/pods$")
    ns.set_env(RELEASE="2")
    eventually(lambda: not server.running)
    eventually(lambda: controller.metrics().total("rollkeeper_leader"), "the lease to lapse", equals=0)
    server.start()
    assert_rolled_out_once(ns, "web", 2)
    assert controller.metrics().total("rollkeeper_leader") == 1


def test_a_tag_that_moves_while_the_watch_is_cut_and_etcd_compacted_rolls_out_once(private_ns):
    ns, proxy, server = private_ns, private_ns.cluster.proxy(), private_ns.sandbox.process("apiserver")
    first, second = ns.push("source:1"), ns.push("source:2")
    ns.create(stream(tags=[{"name": "live", "from": {"kind": "DockerImage", "name": first.reference}}]))
    ns.create(dc(tag="web:live"))
    controller = ns.start_controller("--no-leader-elect", proxy=proxy)
    ns.wait_complete("web", 1)

    outage = proxy.refuse(path="imagestreams")
    proxy.cut_watches("imagestreams")
    ns.patch("is", "web", [{"op": "replace", "path": "/spec/tags/0/from/name", "value": second.reference}])
    ns.cluster.compact_etcd()
    server.kill()
    server.start()
    assert ns.phases() == {1: "Complete"}
    outage.remove()

    assert_rolled_out_once(ns, "web", 2)
    assert image_of(ns.get("rc", "web-2")) == second.reference
    restarts = controller.metrics().total
    assert restarts("rollkeeper_watch_restarts_total", resource="imagestreams", reason="expired") >= 1


def test_a_registry_outage_keeps_the_image_and_the_next_push_rolls_out_once(private_ns):
    ns, registry = private_ns, private_ns.sandbox.process("registry")
    first = ns.push()
    ns.create(stream())
    ns.create(hooked_dc(tag="web:latest"))
    controller = ns.start_controller("--no-leader-elect")
    ns.wait_complete("web", 1)

    registry.kill()
    try:
        eventually(
            lambda: controller.metrics().total("rollkeeper_registry_requests_total", code="error") >= 2
        )
        ns.create(dc("unrelated"))
        ns.wait_complete("unrelated", 1)
        assert image_of(ns.settle()) == first.reference
        ns.wait_tag("web:latest", first)
        assert ns.sizes() == {1: 1}
    finally:
        registry.start()

    second = ns.push()
    assert_rolled_out_once(ns, "web", 2)
    assert image_of(ns.get("rc", "web-2")) == second.reference
