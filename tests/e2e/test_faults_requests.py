"""Requests that are refused or lose their reply, and a watch that goes silent."""

import itertools
import time
from collections import Counter

import pytest

from tests.e2e.harness import dc, eventually, image_of, stream
from tests.e2e.harness.exactness import HOOK_POINTS, assert_rolled_out_once, hooked_dc


def lose_every_reply(proxy):
    return [proxy.lose_reply(write=True, times=None)]


def refuse_each_once(proxy):
    """Every write fails before it succeeds, and so does the first read, list and watch of each path."""
    attempts, turn = Counter(), itertools.cycle((429, 500, 503))
    verdicts = {}

    def status_for(request):
        if id(request) not in verdicts:
            key = request.method, request.path, request.is_watch
            attempts[key] += 1
            fails = attempts[key] % 2 if request.is_write else attempts[key] == 1
            verdicts[id(request)] = fails and next(turn)
        return verdicts[id(request)]

    return [
        proxy.answer(status, where=lambda request, status=status: status_for(request) == status, times=None)
        for status in (429, 500, 503)
    ]


@pytest.mark.parametrize("fault", [lose_every_reply, refuse_each_once])
def test_rollouts_are_exact_through_failing_requests(bare_ns, fault):
    ns, proxy = bare_ns, bare_ns.cluster.proxy()
    rules = fault(proxy)
    ns.push()
    ns.create(stream())
    for strategy in HOOK_POINTS:
        ns.create(hooked_dc(strategy.lower(), strategy=strategy, tag="web:latest", replicas=2))
    controller = ns.start_controller("--no-leader-elect", proxy=proxy)
    for strategy in HOOK_POINTS:
        ns.wait_complete(strategy.lower(), 1)
    image = ns.push()
    for name in map(str.lower, HOOK_POINTS):
        assert_rolled_out_once(ns, name, 2)
        assert image_of(ns.get("rc", f"{name}-2")) == image.reference
    assert all(rule.hits >= 5 for rule in rules)
    assert controller.metrics().total("rollkeeper_reconciles_total", result="error") == 0


def test_retry_after_is_honoured(bare_ns):
    proxy, times = bare_ns.cluster.proxy(), []
    proxy.before(lambda _: times.append(time.monotonic()), write=True, times=2)
    refusal = proxy.answer(429, headers={"Retry-After": "2"}, write=True)
    bare_ns.create(dc())
    bare_ns.start_controller("--no-leader-elect", proxy=proxy)
    eventually(lambda: refusal.hits)
    bare_ns.scale("web", 2)
    assert_rolled_out_once(bare_ns, "web", 1)
    assert times[1] - times[0] > 1.9


def test_a_silent_watch_is_noticed_and_the_tag_that_moved_rolls_out(bare_ns):
    ns, proxy = bare_ns, bare_ns.cluster.proxy()
    first, second = ns.push("source:1"), ns.push("source:2")
    ns.create(stream(tags=[{"name": "live", "from": {"kind": "DockerImage", "name": first.reference}}]))
    ns.create(dc(tag="web:live"))
    controller = ns.start_controller("--no-leader-elect", "--watch-timeout-seconds=2", proxy=proxy)
    ns.wait_complete("web", 1)

    # A spec tag, because the controller hears of its own writes to a stream without the watch.
    eventually(lambda: proxy.stall_watches("imagestreams"))
    ns.patch("is", "web", [{"op": "replace", "path": "/spec/tags/0/from/name", "value": second.reference}])
    assert_rolled_out_once(ns, "web", 2)
    assert image_of(ns.get("rc", "web-2")) == second.reference
    restarts = controller.metrics().total
    assert restarts("rollkeeper_watch_restarts_total", resource="imagestreams", reason="silent") >= 1
