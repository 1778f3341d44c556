"""Push, webhook, rollout: what the application's clients see."""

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
