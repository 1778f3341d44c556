"""A blue-green cut-over, as the application's clients see it."""

from tests.e2e.harness import eventually, stream
from tests.e2e.harness.builders import policy
from tests.e2e.realnode.apps import expose, push_app, web_dc
from tests.e2e.realnode.load import Load


def test_a_cut_over_loses_no_request_and_shows_nothing_new_before_the_switch(ns):
    push_app(ns, "one")
    live, preview = expose(ns), expose(ns, "web-preview", {"app": "web"})
    cutover = {"services": ["web"], "previewServices": ["web-preview"], "approval": True, "keepOldSeconds": 4}
    ns.create(policy("web", cutover=cutover))
    ns.create(stream("web"))
    ns.create(web_dc(replicas=2))
    ns.wait_complete("web", 1)

    with Load(live) as load:
        push_app(ns, "two")
        ns.wait_condition("web", "Progressing", containing="waiting for approval")
        with Load(preview) as tester:
            tester.wait_for_only("two")
        load.wait_for_only("one")
        assert set(load.bodies) == {"one"}

        ns.rollkeeper("promote", "web")
        ns.wait_complete("web", 2)
        eventually(lambda: ns.pods("web", 1), "the old pods to go", equals=[])
        load.wait_for_only("two")

    print(f"{len(load.answers)} requests")
    assert load.failures == []
