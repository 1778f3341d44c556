"""The handover to a Deployment, as the application's clients see it."""

from tests.e2e.harness import eventually, stream
from tests.e2e.harness.builders import policy
from tests.e2e.realnode.apps import expose, push_app, web_dc
from tests.e2e.realnode.load import Load


def containers(ns):
    return {pod["metadata"]["uid"]: pod["status"]["containerStatuses"][0]["containerID"] for pod in ns.pods()}


def test_the_handover_loses_no_request_and_restarts_no_container(ns):
    push_app(ns, "one")
    address = expose(ns, selector={"deploymentconfig": "web"})
    ns.create(policy("web", cutover={"services": ["web"]}))
    ns.create(stream("web"))
    ns.create(web_dc(replicas=2))
    ns.wait_complete("web", 1)
    eventually(lambda: ns.get("service", "web")["spec"]["selector"]["deployment"], equals="web-1")
    before = containers(ns)

    with Load(address) as load:
        load.wait_for_only("one")
        ns.rollkeeper("to-deployment", "web", "--accept-losses")
        load.wait_for_only("one")
        assert containers(ns) == before
        assert (ns.list("dc"), ns.list("rc")) == ([], [])

        push_app(ns, "two")
        load.wait_for_only("two")

    print(f"{len(load.answers)} requests")
    assert load.failures == []
