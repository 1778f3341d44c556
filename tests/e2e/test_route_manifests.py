"""Routes in `apply`, `export`, `assess` and `convert`, against a real API server."""

import json

from apis.route import API_VERSION, HOST_GENERATED
from rollkeeper.manifests import kinds, routes, routetargets
from rollkeeper.sandbox import bootstrap
from tests.e2e.harness import dc, eventually, pki
from tests.e2e.harness.builders import service
from tests.e2e.harness.routes import wait_verdict
from tests.unit import corpus
from tests.unit.sample_manifests import route

ROUTE = (API_VERSION, "Route")
INGRESS = ("networking.k8s.io/v1", "Ingress")


def apply(ns, *objects, flags=(), **options):
    return ns.rollkeeper("apply", "-f", "-", *flags, input=json.dumps(objects), **options)


def outcomes(result):
    return [line.split()[1] for line in result.stdout.splitlines()]


def test_a_route_gets_its_host_and_keeps_it(ns):
    listed = {"haproxy.router.openshift.io/ip_allowlist": "10.0.0.0/8"}
    objects = [
        route(apiVersion="v1", spec__host="", spec__misspelt=1, spec__alternateBackends=[{"name": "b"}]),
        route("secret", spec__host=f"${{WORD}}.{ns.name}.test", metadata__annotations=listed),
    ]
    parameters = [{"name": "WORD", "generate": "expression", "from": "[a-z]{12}"}]
    template = {"apiVersion": "v1", "kind": "Template", "objects": objects, "parameters": parameters}
    first = apply(ns, template)
    assert outcomes(first) == ["created"] * 2
    assert "spec.misspelt" in first.stderr
    assert first.stderr.count("Route/secret: it will not be served: neither Ingress nor Gateway API") == 1
    host = f"web-{ns.name}.apps.sandbox.test"
    assert ns.v1.get(ROUTE, "web")["spec"]["host"] == host
    assert outcomes(apply(ns, template)) == ["unchanged"] * 2

    exported = ns.oc("get", "route/web", "-o", "json").stdout
    ns.oc("apply", "set-last-applied", "-f", "-", input=exported)
    assert outcomes(apply(ns, template)) == ["unchanged"] * 2
    stored = ns.v1.get(ROUTE, "web")
    assert (stored["spec"]["host"], stored["metadata"]["annotations"][HOST_GENERATED]) == (host, "true")


def test_an_export_moves_routes_and_nothing_that_was_made_from_them(ns):
    new, pair = ns.cluster.namespace(), pki.issue("shop.example.com")
    tls = {"termination": "edge", "certificate": pair.certificate, "key": pair.key}
    volumes = [{"name": "v", "secret": {"secretName": "web-route-tls"}}]
    ns.create(dc(replicas=0, triggers=[], pod_spec={"volumes": volumes}))
    ns.create(service())
    ns.v1.create(route(spec__host="", spec__tls=tls))
    eventually(lambda: ns.get(INGRESS, "web"))

    [app] = (found := json.loads(ns.rollkeeper("assess", "-o", "json").stdout))["apps"]
    assert (app["moves"], found["others"]) == (["DeploymentConfig/web", "Route/web", "Service/web"], [])

    plain = ns.rollkeeper("export")
    assert "PRIVATE KEY" not in plain.stdout + plain.stderr
    assert "Route/web" in plain.stderr
    everything = json.loads(ns.rollkeeper("export", "--with-secrets", "-o", "json").stdout)["items"]
    assert [obj["kind"] for obj in everything] == ["Service", "DeploymentConfig", "Route"]
    assert ("status" in everything[-1], "host" in everything[-1]["spec"]) == (False, False)

    apply(new, *everything, flags=("-n", new.name))
    rule = eventually(lambda: new.get(INGRESS, "web"))["spec"]["rules"][0]
    assert rule["host"] == f"web-{new.name}.apps.sandbox.test"
    assert (
        "Route/web unchanged" in new.rollkeeper("apply", "-f", "-", "-n", new.name, input=plain.stdout).stdout
    )
    assert new.v1.get(ROUTE, "web")["spec"]["tls"] == tls


def test_apply_says_which_routes_are_not_served(ns):
    ns.create(service())
    keyless = route(spec__host="", spec__tls={"certificate": pki.issue("shop.test").certificate})
    result = apply(ns, keyless, flags=("--strict",), check=False)
    assert result.returncode == 1 and "holds no private key" in result.stderr and not ns.list(ROUTE)

    # Only the controller knows that its target is Ingress.
    through = route(spec__host="", spec__tls__termination="passthrough")
    apply(ns, through)
    wait_verdict(ns, reason="TLSUnsupported")
    result = apply(ns, through, flags=("--strict",), check=False)
    assert result.returncode == 1 and "Route/web: is refused: an Ingress cannot do" in result.stderr


def test_a_cluster_without_routes_gets_the_rest(private_ns):
    # A gateway that is down does not stop a Route.
    gateway = private_ns.sandbox.process("gateway").start()
    bootstrap.wait_for_gateway(private_ns.client)
    gateway.kill()
    result = apply(private_ns, route(spec__host=""))
    assert result.stdout == "Route/web created\n" and "no controller has looked at it" in result.stderr
    private_ns.kubectl("delete", "apiservice", "-l", "app.kubernetes.io/name=rollkeeper")

    private_ns.kubectl("delete", "crd", "routes.route.openshift.io", "--ignore-not-found")
    eventually(lambda: "route.openshift.io" not in private_ns.kubectl("api-versions").stdout)
    result = apply(private_ns, dc(), route(spec__path="invalid"))
    assert result.stdout == "DeploymentConfig/web created\n"
    assert "Route/web: left out, because this cluster serves no Routes" in result.stderr
    assert private_ns.rollkeeper("export").stderr == ""


@corpus.needed
def test_the_api_server_takes_the_routes_of_the_corpus_and_their_ingresses(ns):
    target, objects = routetargets.ingress("apps.test"), []
    for given in corpus.with_routes():
        made = routes.translate(given, target, namespace=ns.name, accept_losses=True, warn=lambda _: None)
        objects += [*filter(kinds.is_route, given), *(obj for obj in made if obj["kind"] == "Ingress")]
    listing = {"apiVersion": "v1", "kind": "List", "items": objects}
    created = ns.kubectl("create", "--dry-run=server", "-f", "-", input=listing).stdout
    assert (created.count("route.route.openshift.io/"), created.count("ingress.networking")) == (12, 10)
