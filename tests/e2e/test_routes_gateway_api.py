"""Routes as Gateway API objects, with Traefik's answers, across shards and through crashes.

Whoever serves Routes serves the whole cluster's, so each test has its own.
"""

import itertools

from apis import names
from tests.e2e.harness import eventually, pki, routes
from tests.e2e.harness.routes import GATEWAY_API, Traefik, backend, own_certificate, route, wait_verdict

DOMAIN = "apps.sandbox.test"
HAPROXY = "haproxy.router.openshift.io"
KINDS = ["ingress", "secret", "configmap", "httproute", (f"{GATEWAY_API}beta1", "ReferenceGrant")] + [
    (GATEWAY_API, kind) for kind in ("TLSRoute", "BackendTLSPolicy", "ListenerSet")
]


def start(cluster, *flags, **options):
    """Its shard has no namespace."""
    flags = ("--no-leader-elect", "--shard-selector=shard=none", f"--route-domain={DOMAIN}", *flags)
    return cluster.start_controller(*flags, namespaces=[], **options)


def may_add_listeners(edge):
    rule = {"apiGroups": ["gateway.networking.k8s.io"], "resources": ["gateways"], "verbs": ["patch"]}
    edge.grant("rollkeeper-controller", rules=[rule], account_namespace="rollkeeper-system")


def made(ns):
    return {
        f"{o['kind']}/{o['metadata']['name']}" for kind in KINDS for o in ns.list(kind, names.MADE_FROM_ROUTE)
    }


def listeners(edge):
    return [each.get("hostname") for each in edge.get("gateway", "public")["spec"]["listeners"][2:]]


def test_routes_move_to_a_gateway_and_report_its_answers(private_cluster):
    cluster = private_cluster
    edge, ns = cluster.namespace(), cluster.namespace(labels={"public": "yes"})
    outsider = cluster.namespace()
    routes.install_gateway_api(edge)
    for each in (ns, outsider):
        each.create(backend())
    ns.create(route())
    controller = start(cluster)
    wait_verdict(ns)
    assert made(ns) == {"Ingress/web"}
    ns.create(route("edge", tls={"termination": "edge"}))
    assert "--route-https-only-annotations" in wait_verdict(ns, "edge", "TLSUnsupported")

    controller.stop()
    proxy = cluster.proxy()
    controller = start(cluster, f"--route-gateway={edge.name}/public", proxy=proxy)
    assert f"{edge.name}/public does not exist" in wait_verdict(ns, reason="NoListener")
    traefik = Traefik(edge, "gateway", DOMAIN)
    traefik.create_gateway(allowed={"from": "Selector", "selector": {"matchLabels": {"public": "yes"}}})
    wait_verdict(ns, reason="Pending")
    assert "HTTPRoute/web" in made(ns) and "Ingress/web" not in made(ns)

    with traefik:
        wait_verdict(ns)
        wait_verdict(ns, "edge")
        tls = own_certificate(pki.issue("shop.test"))
        ns.create(route("own", host="shop.test", tls=tls))
        assert "refused a listener on the Gateway" in wait_verdict(ns, "own", "NotAccepted")
        may_add_listeners(edge)
        ns.patch("route", "own", {"spec": {"tls": {"insecureEdgeTerminationPolicy": "Redirect"}}})
        wait_verdict(ns, "own")
        assert listeners(edge) == ["shop.test"]

        # Its own certificate gets it no further.
        outsider.create(route())
        outsider.create(route("own", host="outsider.test", tls=tls))
        assert "NotAllowedByListeners" in wait_verdict(outsider, "web", "NotAccepted")
        assert "takes no routes from the namespace" in wait_verdict(outsider, "own", "NoListener")
        assert listeners(edge) == ["shop.test"]
        outsider.kubectl("label", "namespace", outsider.name, "public=yes")
        wait_verdict(outsider, "own", "WithWarnings")

        # The status tells the truth even while the listener cannot be removed.
        stuck = proxy.answer(500, method="PATCH", path="/gateways/", times=None)
        outsider.annotate("route", "own", {f"{HAPROXY}/ip_allowlist": "192.0.2.1"})
        wait_verdict(outsider, "own", "AllowListUnsupported")
        stuck.remove()
        outsider.delete("route")

        again = {"termination": "reencrypt", "destinationCACertificate": pki.issue("root").certificate}
        ns.create(route("again", tls=again, annotations={f"{HAPROXY}/timeout": "90s"}))
        warnings = wait_verdict(ns, "again", "WithWarnings")
        assert f"must name web.{ns.name}.svc" in warnings and "has no timeouts" in warnings
        ns.create(route("through", tls={"termination": "passthrough"}))
        wait_verdict(ns, "through")

        # The operator writes the Gateway again, as Helm would.
        edge.edit(
            "gateway",
            "public",
            lambda gateway: gateway["spec"].update(listeners=gateway["spec"]["listeners"][:2]),
        )
        eventually(lambda: sorted(listeners(edge)), equals=["shop.test", f"through-{ns.name}.{DOMAIN}"])
        for name in ("own", "through"):
            wait_verdict(ns, name)

    # A new leader removes what went meanwhile, and rewrites no object. Traefik may have changed a verdict.
    controller.kill()
    ns.delete("route", "through")
    proxy.requests.clear()
    controller.start()
    eventually(lambda: listeners(edge), equals=["shop.test"])
    eventually(lambda: controller.metrics().total("rollkeeper_queue_depth", queue="routes"), equals=0)
    changed = [write.path for write in proxy.writes if write.method != "DELETE"]
    assert [path for path in changed if not path.endswith("/status")] == [edge.path("gateway", "public")]

    edge.patch("gateway", "public", {"spec": {"allowedListeners": {"namespaces": {"from": "All"}}}})
    eventually(lambda: listeners(edge), equals=[])
    own = {
        "Secret/own-route-tls",
        "HTTPRoute/own",
        "HTTPRoute/own-route-redirect",
        "ListenerSet/own-route-listener",
    }
    eventually(lambda: {name for name in made(ns) if "/own" in name}, equals=own)
    ns.delete("route")
    eventually(lambda: made(ns), equals=set())


def test_no_crash_lets_a_host_answer_for_two_namespaces(private_cluster):
    """One namespace lets a host go and another gets it. The controller dies after each write of that."""
    cluster = private_cluster
    edge, old, new = (cluster.namespace() for _ in range(3))
    routes.install_gateway_api(edge)
    Traefik(edge, "gateway", DOMAIN).create_gateway()
    may_add_listeners(edge)
    tls = own_certificate(pki.issue("shop.test"), insecureEdgeTerminationPolicy="Redirect")
    proxy = cluster.proxy()
    controller = start(cluster, f"--route-gateway={edge.name}/public", proxy=proxy)
    for ns, reason in ((old, "Pending"), (new, "HostAlreadyClaimed")):
        ns.create(backend())
        ns.create(route(host="shop.test", tls=tls))
        wait_verdict(ns, reason=reason)
    wanted = made(old)
    controller.kill()
    # The collector would hide a fault of ours. Asked to orphan, it misses kinds that are new to it.
    for kind in KINDS:
        for obj in old.list(kind, names.MADE_FROM_ROUTE):
            old.patch(kind, obj["metadata"]["name"], {"metadata": {"ownerReferences": None}})
    old.delete("route", "web")

    for deaths in itertools.count(1):
        proxy.clear()
        cut = proxy.after(lambda _: controller.kill(), write=True)
        controller.start(wait=False)
        eventually(lambda cut=cut: cut.hits and not controller.running, f"write {deaths}")
        assert not (old.list("httproute") and new.list("httproute"))
        if "/status" in proxy.writes[-1].path:
            break
    wait_verdict(new, reason="Pending")
    assert (made(old), made(new), deaths) == (set(), wanted, 10)
    (listener,) = edge.get("gateway", "public")["spec"]["listeners"][2:]
    assert listener["tls"]["certificateRefs"][0]["namespace"] == new.name
