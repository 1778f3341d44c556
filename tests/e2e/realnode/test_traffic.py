"""Push, webhook, rollout: what the application's clients see."""

import socket

import pytest

from tests.e2e.harness import condition, eventually, image_of, stream
from tests.e2e.realnode.apps import expose, push_app, web_dc
from tests.e2e.realnode.load import Load


def test_no_request_fails_during_a_good_rollout_or_a_failed_one(ns):
    push_app(ns, "one")
    ns.create(stream("web"))
    ns.create(web_dc(replicas=3))
    address = expose(ns)
    ns.wait_complete("web", 1)

    with Load(address) as load:
        load.wait_for_only("one")
        # The controller polls once an hour here, so this rollout comes from the registry's webhook.
        second = push_app(ns, "two")
        assert image_of(ns.wait_complete("web", 2)) == second
        load.wait_for_only("two")

        ns.patch("dc", "web", {"spec": {"strategy": {"rollingParams": {"timeoutSeconds": 10}}}})
        push_app(ns, "three", broken=True)
        ns.wait_failed("web", 3)
        eventually(ns.sizes, equals={1: 0, 2: 3, 3: 0})
        eventually(lambda: ns.pods("web", 1), "the first revision's pods to go", equals=[])
        load.wait_for_only("two")

    print(f"{len(load.answers)} requests")
    assert load.failures == []
    assert set(load.bodies) == {"one", "two"}
    assert condition(ns.get("dc", "web"), "Available")["status"] == "True"

    # The control: an outage would have been seen.
    with Load(address) as load:
        ns.patch("service", "web", {"spec": {"selector": {"app": "none"}}})
        eventually(lambda: load.failures, "a refused request")


def test_a_request_sent_before_its_service_exists_spoils_no_later_one(ns):
    """`Load` asks until the Service answers, and the kernel may give a later request the same port."""
    push_app(ns, "one")
    ns.create(stream("web"))
    ns.create(web_dc(replicas=1))
    ns.wait_complete("web", 1)
    address, source = ("10.96.0.11", 80), ("", 20080)
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(address, timeout=1, source_address=source)

    with (
        Load(expose(ns, clusterIP=address[0])),
        socket.create_connection(address, timeout=20, source_address=source) as again,
    ):
        again.sendall(b"GET / HTTP/1.0\r\n\r\n")
        assert again.makefile("rb").read().endswith(b"one")
