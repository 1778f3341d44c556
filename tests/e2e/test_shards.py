"""`--namespaces` and `--shard-selector`: several controllers, each with its own namespaces and Lease."""

import time
import uuid

import pytest
import urllib3

from rollkeeper.sandbox.state import SYSTEM_NAMESPACE
from tests.e2e.harness import config_trigger, dc, eventually, image_of, image_trigger, stream
from tests.e2e.harness.exactness import assert_rolled_out_once, hooked_dc
from tests.e2e.harness.objects import Objects

OWN_LEASE = {"ROLLKEEPER_LEASE_NAME": ""}


@pytest.fixture
def label():
    """Tests share the cluster, so each has a label of its own."""
    return f"shard-{uuid.uuid4().hex[:8]}"


def start_shard(cluster, selector, **options):
    return cluster.start_controller(f"--shard-selector={selector}", namespaces=[], env=OWN_LEASE, **options)


def cached(controller, resource="deploymentconfigs"):
    return controller.metrics().total("rollkeeper_cached_objects", resource=resource)


def lease_name(controller):
    (sample,) = [sample for sample in controller.metrics() if sample.name == "rollkeeper_leader"]
    return sample.labels["lease"]


def test_namespaces_are_served_with_no_cluster_wide_request(bare_cluster):
    first, second, other = (bare_cluster.namespace() for _ in range(3))
    proxy = bare_cluster.proxy()
    for ns in (other, first, second):
        ns.create(dc())
    controller = bare_cluster.start_controller(namespaces=[first, second], proxy=proxy, env=OWN_LEASE)
    for ns in (first, second):
        assert_rolled_out_once(ns, "web", 1)
    assert other.get("dc", "web")["status"] == {"observedGeneration": 0}
    assert cached(controller) == 2
    assert lease_name(controller).startswith("rollkeeper-")
    asked = {request.path.partition("/namespaces/")[2].partition("/")[0] for request in proxy.requests}
    assert asked == {first.name, second.name, SYSTEM_NAMESPACE}


def test_a_closed_namespace_waits_by_itself_and_shows_as_silent(bare_cluster):
    served, closed = (bare_cluster.namespace() for _ in range(2))
    proxy = bare_cluster.proxy()
    refusal = proxy.answer(403, path=f"/namespaces/{closed.name}/pods$", times=None)
    for ns in (closed, served):
        ns.create(dc())
    controller = bare_cluster.start_controller("--watch-timeout-seconds=1", proxy=proxy)
    assert_rolled_out_once(served, "web", 1)
    assert closed.get("dc", "web")["status"] == {"observedGeneration": 0}

    def contact(resource):
        return controller.metrics().total(
            "rollkeeper_watch_last_contact_timestamp_seconds", resource=resource
        )

    mark = time.time()
    eventually(lambda: contact("deploymentconfigs") > mark + 2, "every other watch to be renewed")
    assert contact("hookpods") < mark

    refusal.remove()
    assert_rolled_out_once(closed, "web", 1)


def test_a_controller_with_every_namespace_closed_is_not_ready(bare_ns):
    proxy = bare_ns.cluster.proxy()
    refusal = proxy.answer(403, path="/replicationcontrollers$", times=None)
    controller = bare_ns.start_controller(proxy=proxy, wait=False)
    eventually(lambda: refusal.hits >= 5)
    assert urllib3.request("GET", f"{controller.url}/readyz").status == 503
    refusal.remove()
    controller.wait_ready()


def test_shards_lead_side_by_side_and_a_trigger_crosses_them(bare_cluster, label):
    apps, builds = (bare_cluster.namespace(labels={label: value}) for value in "ab")
    shards = [start_shard(bare_cluster, f"{label}={value}", wait=False) for value in "ab"]
    builds.grant("default", cluster_role="system:image-puller", account_namespace=apps.name)
    builds.push()
    builds.create(stream())
    builds.create(dc(tag="web:latest"))
    apps.create(
        dc(image=" ", triggers=[config_trigger(), image_trigger("web:latest", namespace=builds.name)])
    )
    for ns in (apps, builds):
        ns.wait_complete("web", 1)

    image = builds.push()
    for ns in (apps, builds):
        assert_rolled_out_once(ns, "web", 2)
        assert image_of(ns.get("rc", "web-2")) == image.reference
    assert [(cached(shard), cached(shard, "imagestreams")) for shard in shards] == [(1, 0), (1, 1)]
    leases = Objects(bare_cluster.client, SYSTEM_NAMESPACE)
    assert len({leases.get("lease", lease_name(shard))["spec"]["holderIdentity"] for shard in shards}) == 2


def test_a_namespace_changes_shard_in_the_middle_of_a_hook(bare_cluster, label):
    ns, proxy = bare_cluster.namespace(labels={label: "a"}), bare_cluster.proxy()
    old = start_shard(bare_cluster, f"{label}=a", wait=False)
    new = start_shard(bare_cluster, f"{label}=b", proxy=proxy)
    config = hooked_dc(replicas=2)
    params = config["spec"]["strategy"]["rollingParams"]
    never_ends = {"env": [{"name": "SANDBOX_BEHAVIOR", "value": "never-ready"}]}
    params["pre"] = params["pre"] | {"execNewPod": params["pre"]["execNewPod"] | never_ends}
    ns.create(config)
    ns.wait_condition("web", "Progressing", containing="waiting for the pre hook")

    # The new shard gets the DC and its RC, but not yet the pods. It must not take the hook for deleted.
    outage = proxy.answer(503, path="/pods$", times=None)
    ns.client.request(
        "PATCH",
        f"/api/v1/namespaces/{ns.name}",
        {"metadata": {"labels": {label: "b"}}},
        content_type="application/merge-patch+json",
    )
    eventually(lambda: [cached(old, kind) for kind in ("deploymentconfigs", "hookpods")], equals=[0, 0])
    eventually(lambda: cached(new) and cached(new, "replicationcontrollers") and outage.hits >= 6)
    assert proxy.writes == []
    outage.remove()

    writes_before = old.metrics().total("rollkeeper_api_requests_total", resource="replicationcontrollers")
    ns.set_behavior("web-1-hook-pre", "ok")
    assert_rolled_out_once(ns, "web", 1)
    assert (
        old.metrics().total("rollkeeper_api_requests_total", resource="replicationcontrollers")
        == writes_before
    )


@pytest.mark.parametrize(
    ("flag", "error"),
    [
        ("--shard-selector=shard in (a", "error: --shard-selector 'shard in (a' is not a label selector"),
        ("--namespaces=Team A", "error: --namespaces: 'Team A' is not a valid name"),
    ],
    ids=["selector", "namespace"],
)
def test_a_malformed_scope_stops_the_start_with_a_clear_error(bare_cluster, flag, error):
    controller = bare_cluster.start_controller(flag, namespaces=[], wait=False)
    eventually(lambda: not controller.running)
    assert controller.exit_code == 1
    assert error in controller.log()
    assert "Traceback" not in controller.log()
