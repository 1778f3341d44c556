"""Leader election, probes and stopping. benchmarks/takeover.py measures how long a takeover takes."""

import itertools

import urllib3

from apis.meta import parse_time
from rollkeeper.sandbox.state import SYSTEM_NAMESPACE
from tests.e2e.harness import dc, eventually
from tests.e2e.harness.exactness import assert_rolled_out_once, hooked_dc
from tests.e2e.harness.objects import Objects

STRATEGIES = "openshift_apps_deploymentconfigs_strategy_total"
# Longer than any wait, so that only a release can explain a takeover.
ENDLESS_LEASE = "--lease-seconds=3600"


def leads(controller):
    return controller.metrics().total("rollkeeper_leader") == 1


def lease_of(ns, controller):
    return Objects(ns.client, SYSTEM_NAMESPACE).get("lease", controller.settings["ROLLKEEPER_LEASE_NAME"])


def start_noting_writes(ns, writers, name, *flags):
    proxy = ns.cluster.proxy()
    proxy.before(lambda _: writers.append(name), write=True, times=None)
    return ns.start_controller(*flags, proxy=proxy), proxy


def turns(writers):
    return [name for name, _ in itertools.groupby(writers)]


def test_a_clean_stop_hands_a_running_rollout_to_the_warm_standby(bare_ns):
    ns, writers = bare_ns, []
    leader, proxy = start_noting_writes(ns, writers, "leader", ENDLESS_LEASE)
    eventually(lambda: leads(leader))
    standby, _ = start_noting_writes(ns, writers, "standby", ENDLESS_LEASE)
    held = proxy.hang(write=True, nth=5)
    ns.create(hooked_dc(replicas=2))
    eventually(lambda: held.hits)

    cached = "rollkeeper_cached_objects"
    eventually(lambda: standby.metrics().total(cached, resource="replicationcontrollers"), equals=1)
    assert [controller.metrics().total(STRATEGIES) for controller in (leader, standby)] == [1, 0]

    leader.stop(grace_seconds=60)
    assert leader.exit_code == 0
    assert "Traceback" not in leader.log()
    assert_rolled_out_once(ns, "web", 1)
    assert turns(writers) == ["leader", "standby"]
    assert standby.metrics().total(STRATEGIES) == 1


def test_a_successor_waits_out_the_lease_of_a_crashed_leader(bare_ns):
    ns, writers = bare_ns, []
    leader, proxy = start_noting_writes(ns, writers, "leader", "--lease-seconds=4")
    proxy.after(lambda _: leader.kill(), method="POST", path="/pods$")
    ns.create(hooked_dc(replicas=2))
    eventually(lambda: not leader.running)
    last = lease_of(ns, leader)["spec"]

    standby, _ = start_noting_writes(ns, writers, "standby", "--lease-seconds=4")
    assert_rolled_out_once(ns, "web", 1)
    assert turns(writers) == ["leader", "standby"]
    taken = lease_of(ns, standby)["spec"]
    assert parse_time(taken["acquireTime"]) - parse_time(last["renewTime"]) >= 4
    assert taken["leaseTransitions"] == 1


def test_a_leader_frozen_past_its_lease_wakes_writes_nothing_and_exits(bare_ns):
    ns, writers = bare_ns, []
    leader, proxy = start_noting_writes(ns, writers, "leader", "--lease-seconds=3")
    # Frozen between recording the hook's start and creating its pod: on waking, that is its next write.
    frozen = proxy.after(lambda _: leader.freeze(), method="GET", path="/replicationcontrollers/web-1$")
    ns.create(hooked_dc(replicas=2))
    eventually(lambda: frozen.hits)
    # Otherwise its caches might catch up first, and it would have no wish to write.
    proxy.stall_watches()

    start_noting_writes(ns, writers, "standby", "--lease-seconds=3")
    ns.wait_complete("web", 1)
    ns.delete("pod", "web-1-hook-pre")
    leader.thaw()
    eventually(lambda: not leader.running)
    assert leader.exit_code == 1
    assert "has passed to" in leader.log()
    assert_rolled_out_once(ns, "web", 1)
    assert turns(writers) == ["leader", "standby"]


def test_a_leader_that_cannot_renew_stops_writing_until_it_can(bare_ns):
    ns, proxy = bare_ns, bare_ns.cluster.proxy()
    leader = ns.start_controller("--lease-seconds=2", proxy=proxy)
    eventually(lambda: leads(leader))
    outage = proxy.hang(path="/leases")
    eventually(lambda: not leads(leader))
    ns.create(dc())
    eventually(lambda: leader.metrics().total("rollkeeper_reconciles_total", result="retry") >= 2)
    assert proxy.writes == []
    assert leader.metrics().total(STRATEGIES) == 0
    outage.remove()
    assert_rolled_out_once(ns, "web", 1)


def test_deleting_the_lease_does_not_make_a_second_leader(bare_ns):
    ns, proxy = bare_ns, bare_ns.cluster.proxy()
    leader = ns.start_controller(ENDLESS_LEASE)
    eventually(lambda: leads(leader))
    standby = ns.start_controller(ENDLESS_LEASE, proxy=proxy)

    def looks(status):
        return sum("/leases/" in request.path and request.status == status for request in proxy.requests)

    eventually(lambda: looks(200))
    Objects(ns.client, SYSTEM_NAMESPACE).delete("lease", leader.settings["ROLLKEEPER_LEASE_NAME"])
    eventually(lambda: looks(404) >= 2 or leads(standby))
    assert leads(leader) and not leads(standby)


def test_it_is_alive_but_neither_ready_nor_leading_until_its_caches_are_full(bare_ns):
    proxy = bare_ns.cluster.proxy()
    outage = proxy.answer(503, path="/replicationcontrollers$", times=None)
    controller = bare_ns.start_controller(proxy=proxy, wait=False)
    eventually(lambda: outage.hits >= 3)

    def probes():
        return [urllib3.request("GET", f"{controller.url}/{path}").status for path in ("healthz", "readyz")]

    assert probes() == [200, 503]
    assert not [request for request in proxy.requests if "/leases" in request.path]
    outage.remove()
    eventually(probes, equals=[200, 200])
    eventually(lambda: leads(controller))

    proxy.hang()
    proxy.stall_watches()
    controller.stop(grace_seconds=60)
    assert controller.exit_code == 0, "a server that does not answer must not hold up a stop"
