"""Our entry in an RC's `managedFields` is cut short, and nobody else's is touched."""

from tests.e2e.harness import dc, eventually


def entries(ns, name):
    return {entry["manager"]: entry["fieldsV1"] for entry in ns.get("rc", name)["metadata"]["managedFields"]}


def test_our_entry_does_not_list_the_template(ns):
    ns.create(dc(replicas=3))
    ns.wait_complete("web", 1)
    ns.set_env("web", A="1")
    ns.wait_complete("web", 2)
    for name in ("web-1", "web-2"):
        assert entries(ns, name)["rollkeeper"]["f:spec"] == {"f:replicas": {}}


def test_another_writers_entry_stays(ns):
    ns.create(dc(behavior="never-ready"))
    pod = eventually(lambda: ns.pods("web", 1))[0]["metadata"]["name"]
    ns.kubectl("label", "rc/web-1", "team=shop", "--field-manager=other")
    ns.set_behavior(pod, "ok")
    ns.wait_complete("web", 1)
    assert entries(ns, "web-1")["other"] == {"f:metadata": {"f:labels": {"f:team": {}}}}
