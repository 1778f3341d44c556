"""Streams that follow registries outside the cluster, and a cluster registry that has a password."""

import json
import time

from tests.e2e.harness import dc, eventually, image_of, stream
from tests.e2e.images.registries import (
    PASSWORD,
    basic,
    digests,
    docker_tag,
    notify,
    pull_secret,
    tag_status,
    wait_failure,
    wait_head,
    wait_lookups,
)

INTERVAL = "rollkeeper.io/import-interval-seconds"


def allow(*servers):
    return "--allowed-registries=" + ",".join(server.host for server in servers)


def test_a_registry_with_tls_and_a_password_rolls_out_through_its_own_notifications(bare_ns, distribution):
    ns, neighbour = bare_ns, bare_ns.cluster.namespace()
    registry = distribution(secure=True)
    controller = ns.cluster.start_controller(
        allow(registry), f"--registry-ca-file={registry.ca_file}", "--import-seconds=1e8", "--log-level=debug"
    )
    registry.start(controller.webhook_url, ns.sandbox.token("webhook"))
    first = registry.push(ns, "shop/web:stable")
    follows = stream("web", tags=[docker_tag("stable", f"{registry.host}/shop/web:stable", scheduled=True)])
    ns.create(pull_secret(registry.host, password="outdated", name="a-stale-one"))
    ns.create(pull_secret(registry.host))
    ns.create(follows)
    ns.create(dc("web", tag="web:stable"))
    assert image_of(ns.wait_complete("web", 1)) == f"{registry.host}/shop/web@{first}"

    # Neither the first tenant's secret nor its answer serves the second.
    neighbour.create(follows)
    assert "add a pull secret" in wait_failure(neighbour, "web:stable", "Unauthorized")
    second = registry.push(ns, "shop/web:stable")
    assert image_of(ns.wait_complete("web", 2)) == f"{registry.host}/shop/web@{second}"
    assert digests(neighbour, "web:stable") == []
    neighbour.create(pull_secret(registry.host, legacy=True))
    wait_head(neighbour, "web:stable", second)

    visible = controller.log() + json.dumps(
        [neighbour.events(), ns.events(), ns.list("is"), controller.metrics()]
    )
    for secret in (PASSWORD, basic().removeprefix("Basic "), ns.sandbox.token("webhook")):
        assert secret not in visible


def test_our_credential_for_the_cluster_registry_serves_each_namespace_only_its_own(bare_ns, distribution):
    ns = bare_ns
    registry = distribution(secure=True).start()
    ns.start_controller(
        f"--registry={registry.host}",
        f"--registry-ca-file={registry.ca_file}",
        f"--registry-auth-file={registry.auth_file}",
    )
    own = registry.push(ns, f"{ns.name}/web:latest")
    registry.push(ns, f"{ns.name}-private/web:latest")
    ns.create(stream("web", tags=[docker_tag("other", f"{registry.host}/{ns.name}-private/web:latest")]))
    ns.create(dc("web", tag="web:latest", replicas=0))
    wait_head(ns, "web:latest", own)
    wait_failure(ns, "web:other", "Unauthorized")

    registry.stop()
    assert registry.host in wait_failure(ns, "web:latest", "Unreachable")
    assert digests(ns, "web:latest") == [own]
    registry.start()
    eventually(lambda: "conditions" not in tag_status(ns, "web:latest"))


def test_case_14_fifty_streams_share_one_look_up_and_obey_a_429(bare_ns, scripted):
    ns, server = bare_ns, scripted()
    digest = server.push()
    ns.start_controller(allow(server), "--registry=", "--import-seconds=1")
    names = [f"s{number}" for number in range(50)]
    for name in names:
        ns.create(
            stream(name, tags=[docker_tag("latest", f"{server.host}/app", scheduled=True, insecure=True)])
        )

    def heads():
        tags = [found["status"]["tags"][0] for found in ns.list("is")]
        return {(tag["items"][0]["image"], *(c["reason"] for c in tag.get("conditions", []))) for tag in tags}

    eventually(heads, equals={(digest,)})
    began, seen = time.monotonic(), len(server.requests)
    eventually(lambda: len(server.requests) >= seen + 3)
    assert len(server.requests) - seen <= time.monotonic() - began + 2
    assert {request.method for request in server.requests} == {"HEAD"}

    refused_at = []
    server.script = lambda request: refused_at.append(time.monotonic()) or (429, {"Retry-After": "2"}, b"")
    eventually(heads, equals={(digest, "TooManyRequests")})
    eventually(lambda: len(refused_at) >= 2)
    server.script = lambda request: None
    assert refused_at[1] - refused_at[0] >= 2
    eventually(heads, equals={(server.push(),)})


def test_case_15_a_stream_that_becomes_scheduled_is_polled_also_after_a_restart(bare_ns, distribution):
    ns, registry = bare_ns, distribution().start()
    controller = ns.start_controller(allow(registry), "--import-seconds=1e8", "--min-import-seconds=0.2")
    first = registry.push(ns, "app:v1")
    ns.create(stream("web", tags=[docker_tag("v1", f"{registry.host}/app:v1")]))
    assert "set insecure" in wait_failure(ns, "web:v1", "Unreachable")
    ns.patch("is", "web", [{"op": "add", "path": "/spec/tags/0/importPolicy/insecure", "value": True}])
    wait_head(ns, "web:v1", first)

    ns.annotate("is", "web", {INTERVAL: "soon"})
    ns.wait_condition("web", "ImportSuccess", kind="is", reason="Invalid", containing=INTERVAL)
    ns.annotate("is", "web", {INTERVAL: "0.2"})
    ns.patch("is", "web", [{"op": "add", "path": "/spec/tags/0/importPolicy/scheduled", "value": True}])
    wait_lookups(controller, "image", 1)
    wait_head(ns, "web:v1", registry.push(ns, "app:v1"))
    controller.restart()
    wait_lookups(controller, "image", 1)
    wait_head(ns, "web:v1", registry.push(ns, "app:v1"))
    assert "conditions" not in ns.get("is", "web")["status"]


def test_a_push_that_is_announced_before_it_is_served_is_not_lost(bare_ns, scripted):
    ns, server = bare_ns, scripted()
    old = server.push()
    controller = ns.start_controller(allow(server), "--registry=", "--import-seconds=1e8")
    policies = {"follows": True, "once": False}
    tags = [
        docker_tag(tag, f"{server.host}/app", insecure=True, scheduled=on) for tag, on in policies.items()
    ]
    ns.create(stream("web", tags=tags))
    eventually(lambda: ns.get("is", "web")["status"]["observedGeneration"])
    stale = [(200, {"Docker-Content-Digest": old}, b""), (404, {}, b"")]
    server.script = lambda request: stale.pop() if stale else None
    new = server.push()
    notify(controller.webhook_url, ns.sandbox.token("webhook"), f"{server.host}/app:latest", digest=new)
    wait_head(ns, "web:follows", new)
    assert digests(ns, "web:once") == [old]


def test_a_stalled_registry_delays_no_other_even_within_one_stream(bare_ns, scripted):
    ns, slow, quick = bare_ns, scripted(), scripted()
    slow.script = slow.stall
    ns.start_controller(allow(slow, quick), "--registry=", "--registry-timeout-seconds=3600")
    for number in range(24):
        ns.create(stream(f"s{number}", tags=[docker_tag("a", f"{slow.host}/app{number}", insecure=True)]))
    eventually(lambda: len(slow.requests) >= 16)
    late, prompt = slow.push(), quick.push()
    tags = [
        docker_tag(tag, f"{server.host}/app", insecure=True) for tag, server in (("a", slow), ("b", quick))
    ]
    ns.create(stream("web", tags=tags))
    wait_head(ns, "web:b", prompt)
    assert not ns.get("is", "web")["status"].get("observedGeneration")
    slow.released.set()
    wait_head(ns, "web:a", late)
    assert ns.get("is", "web")["status"]["observedGeneration"] == 1
