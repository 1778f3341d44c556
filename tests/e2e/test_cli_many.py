"""`status`, `pause` and `resume` for many DCs at once."""

import json

from apis import names
from rollkeeper.rollouts.watching import MAX_ROWS_WITH_LABELS
from tests.e2e.harness import dc, eventually, stream
from tests.e2e.harness.builders import policy


def labelled(config, **labels):
    config["metadata"]["labels"] = labels
    return config


def proxied(ns):
    proxy = ns.cluster.proxy()
    kubeconfig = ns.cluster.kubeconfig(ns.client.token, server=proxy.url, namespace=ns.name)
    return proxy, {"KUBECONFIG": str(kubeconfig)}


def rows(result):
    return [line.split()[:6] for line in result.stdout.splitlines()[1:]]


def test_the_table_shows_images_and_picks_out_those_that_need_a_person(ns):
    ns.create(stream())
    ns.create(policy("web", steps=[{"percent": 50, "approval": True}]))
    image = ns.push("web:latest", labels={"org.opencontainers.image.version": "1.4.2"})
    ns.create(labelled(dc("web", replicas=2, tag="web:latest"), of=ns.name, tier="front"))
    ns.create(labelled(dc("api", tag="api:latest"), of=ns.name))
    ns.create(dc("unlabelled", tag="api:latest"))
    ns.wait_complete("web", 1)
    ns.wait_condition("api", "Progressing", containing="api:latest")

    table = [
        [ns.name, "api", "0", "0/1", "Waiting", "-"],
        [ns.name, "web", "1", "2/2", "Complete", f"web@{image.digest[:19]}(1.4.2)"],
    ]
    # The command does not wait long for a version that the gateway has yet to fetch.
    eventually(lambda: rows(ns.rollkeeper("status", "-A", "-l", f"of={ns.name}")), equals=table)
    listed = json.loads(ns.rollkeeper("status", "-l", "of", "--trouble", "-o=json").stdout)["items"]
    assert [each["name"] for each in listed] == ["api"]
    calm = ns.rollkeeper("status", "-l=tier=front", "--trouble")
    assert calm.stdout == "" and "(1 checked)" in calm.stderr

    watching = ns.rollkeeper("status", "-w", "--trouble", "-l", "tier", "--timeout=90s", background=True)
    assert watching.stdout.readline().startswith("NAME")
    ns.set_env(COLOUR="blue")
    line = watching.stdout.readline()
    assert line.startswith("web ") and "waiting for approval" in line
    assert "approved revision 2" in ns.rollkeeper("approve", "web").stdout
    assert next(line for line in watching.stdout if "waiting for approval" not in line).startswith("web ")
    ns.wait_complete("web", 2)


def test_only_a_short_table_asks_for_the_labels_of_images(bare_ns):
    """With no controller, so that many DCs cost nothing."""
    ns, image = bare_ns, f"registry.invalid/{bare_ns.name}/web@sha256:{'a' * 64}"
    config = ns.create(labelled(dc(replicas=0, image=image), tier="front"))
    ns.patch("dc", "web", {"status": {"latestVersion": 1}}, subresource="status")
    annotations = {names.VERSION: "1", names.PHASE: "Complete", names.SNAPSHOT: json.dumps(config)}
    meta = {"name": "web-1", "labels": {names.CONFIG_NAME: "web"}, "annotations": annotations}
    spec = {"replicas": 0, "template": config["spec"]["template"]}
    ns.create({"apiVersion": "v1", "kind": "ReplicationController", "metadata": meta, "spec": spec})
    for number in range(MAX_ROWS_WITH_LABELS):
        ns.create(dc(f"app{number}"))

    def asks(*flags):
        proxy, env = proxied(ns)
        assert f"web@sha256:{'a' * 12}" in ns.rollkeeper("status", *flags, env=env).stdout
        return sum("imagestreamimages" in request.path for request in proxy.requests)

    assert (asks(), asks("-l", "tier"), asks("-l", "tier", "-o=json")) == (0, 1, 0)


def test_many_are_paused_and_resumed_and_one_failure_stops_no_other(bare_ns):
    ns, other = bare_ns, bare_ns.cluster.namespace()
    for where, name in ((ns, "api"), (ns, "web"), (other, "web")):
        where.create(labelled(dc(name), of=ns.name))
    ns.create(dc("db"))

    def paused(where):
        return [each["metadata"]["name"] for each in where.list("dc") if each["spec"].get("paused")]

    nothing = ns.rollkeeper("pause", "-l", "of=nobody", check=False)
    assert nothing.returncode == 1 and f"in namespace {ns.name} match -l 'of=nobody'" in nothing.stderr
    assert ns.rollkeeper("pause", "-l", "of").stdout == "dc/api: paused\ndc/web: paused\n"
    assert (paused(ns), paused(other)) == (["api", "web"], [])

    everywhere = ns.rollkeeper("pause", "-A", "-l", f"of={ns.name}").stdout.splitlines()
    assert set(everywhere) == {
        f"dc/api in {ns.name}: already paused",
        f"dc/web in {ns.name}: already paused",
        f"dc/web in {other.name}: paused",
    }

    proxy, env = proxied(ns)
    proxy.answer(403, method="PATCH", path="/api$")
    result = ns.rollkeeper("resume", "--all", "-o=json", env=env, check=False)
    outcomes = [(each["name"], each["failed"]) for each in json.loads(result.stdout)["items"]]
    assert (result.returncode, outcomes) == (1, [("api", True), ("db", False), ("web", False)])
    assert result.stderr.startswith("error: dc/api: ") and "could not resume 1 of 3" in result.stderr
    assert (paused(ns), paused(other)) == (["api"], ["web"])
