"""`history` and `status` show the version and commit that an image's labels give."""

import json

from tests.e2e.harness import dc, stream

COMMIT = "3f9a1c2d4e5f" + "0" * 28
OCI = "org.opencontainers.image"


def test_versions_are_shown_to_those_who_may_read_them(ns):
    ns.create(stream())
    ns.create(dc(tag="web:latest"))
    ns.push("web:latest", labels={f"{OCI}.version": "1.4.2", f"{OCI}.revision": COMMIT})
    ns.wait_complete("web", 1)
    odd = "2\x1b[2J\x9b\u202e"
    ns.push("web:latest", labels={"version": odd})
    ns.wait_complete("web", 2)

    table = ns.rollkeeper("history", "web").stdout
    assert "(1.4.2, commit 3f9a1c2d4e5f)" in table and table.replace("\n", "").isprintable()
    printed = ns.rollkeeper("status", "web", "-o", "json").stdout
    assert printed.isascii()
    assert json.loads(printed)["revisions"][-1]["imageVersions"] == {"app": {"version": odd, "commit": ""}}

    kinds = {
        "apiGroups": ["apps.openshift.io", ""],
        "resources": ["deploymentconfigs", "replicationcontrollers"],
    }
    viewer = ns.as_account("viewer", rules=[kinds | {"verbs": ["get", "list"]}])
    plain = viewer.rollkeeper("history", "web", "-o", "json")
    assert ([item["imageVersions"] for item in json.loads(plain.stdout)["items"]], plain.stderr) == (
        [{}, {}],
        "",
    )

    proxy = ns.cluster.proxy()
    hanging = proxy.hang(path="imagestreamimages")
    kubeconfig = ns.cluster.kubeconfig(ns.client.token, server=proxy.url, namespace=ns.name)
    unanswered = ns.rollkeeper("history", "web", env={"KUBECONFIG": str(kubeconfig)})
    assert (hanging.hits, unanswered.stderr) == (2, "")
    assert "Complete" in unanswered.stdout and "1.4.2" not in unanswered.stdout
