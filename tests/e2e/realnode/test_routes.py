"""Real requests through Traefik to real pods, for both targets."""

from collections import Counter

import pytest

from apis import names
from tests.e2e.harness import container, dc, eventually, pki, routes, stream
from tests.e2e.harness.routes import Traefik, backend, own_certificate, route, wait_verdict
from tests.e2e.realnode.apps import push_app, web_dc
from tests.e2e.realnode.load import Load

pytestmark = pytest.mark.alone

DOMAIN = "apps.node.test"
ROUTES_ON = ("routes.enabled=true", f"routes.domain={DOMAIN}")
# Answers with the path and one header, plainly on 8080 and over TLS on 8443.
ECHO = """
import http.server as h, os, ssl, threading
class Echo(h.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(f"{self.server.server_port} {self.path} {self.headers['X-Team']}".encode())
class Server(h.ThreadingHTTPServer):
    def server_bind(self):
        self.socket.bind(self.server_address)
        self.server_port = self.server_address[1]
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain("/tls/tls.crt", "/tls/tls.key")
secure = Server(("", 8443), Echo)
secure.socket = context.wrap_socket(secure.socket, server_side=True, do_handshake_on_connect=False)
threading.Thread(target=secure.serve_forever).start()
Server(("", 8080), Echo).serve_forever()
"""


@pytest.fixture
def release(session_release):
    """Each test installs its own values, so the standard ones need not come back in between."""
    if not session_release.pods():
        session_release.ensure_standard()
    return session_release


def start_apps(ns, pods_pair):
    """`web` answers "one", and `echo` is the program above."""
    push_app(ns, "one")
    ns.create(routes.tls_secret("pods", pods_pair))
    echo = container(
        image=f"{ns.sandbox.registry}/rollkeeper:test",
        command=["python3", "-c", ECHO],
        readinessProbe={"tcpSocket": {"port": 8080}, "periodSeconds": 1},
        volumeMounts=[{"name": "tls", "mountPath": "/tls"}],
    )
    pod = {"volumes": [{"name": "tls", "secret": {"secretName": "pods"}}], "terminationGracePeriodSeconds": 1}
    for obj in (stream("web"), web_dc(replicas=2), dc("echo", containers=[echo], pod_spec=pod)):
        ns.create(obj)
    for name in ("web", "echo"):
        ns.create(backend(name))


def install(ns, release, *overrides):
    """Returns once no pod with the former values is left."""
    release.install(*ROUTES_ON, *overrides)
    eventually(lambda: len(release.pods()), "the old pods to go", equals=4)


def check_what_both_targets_keep(ns, traefik):
    ns.oc("expose", "service", "web")
    host = ns.get("route", "web")["spec"]["host"]
    assert host == f"web-{ns.name}.{DOMAIN}"
    ns.v1.create(route("api", to="echo", host=host, path="/api", port={"targetPort": 8080}))
    traefik.wait_for(f"http://{host}/", "one")
    traefik.wait_for(f"http://{host}/api/x?y=1", "8080 /api/x?y=1 None")
    # The first is `web`'s answer, and the second Traefik's.
    assert "<TITLE>404" in traefik.ask(f"http://{host}/apix").body
    assert traefik.ask(f"http://other.{DOMAIN}/").status == 404

    # `web` would answer 404 here.
    ns.v1.create(route("closed", host=host, path="/closed", tls={"termination": "reencrypt"}))
    eventually(lambda: traefik.ask(f"http://{host}/closed/x").status in (500, 503), "the path to be closed")

    ns.oc("create", "route", "edge", "secure", "--service=web", "--insecure-policy=Redirect")
    secure = f"secure-{ns.name}.{DOMAIN}"
    traefik.wait_for(f"https://{secure}/", "one")
    eventually(lambda: traefik.ask(f"http://{secure}/a?b=c").status, "the redirect", equals=302)
    assert traefik.ask(f"http://{secure}/a?b=c").headers["Location"] == f"https://{secure}/a?b=c"

    root = pki.issue("shop-root")
    middle = pki.issue("shop-middle", root, authority=True)
    tls = own_certificate(pki.issue("shop.test", middle), caCertificate=middle.certificate)
    ns.v1.create(route("own", host="shop.test", tls=tls))
    ns.v1.create(route("own-api", to="echo", host="shop.test", path="/api", tls={"termination": "edge"}))
    traefik.wait_for("https://shop.test/", "one", trust=root)
    traefik.wait_for("https://shop.test/api", "8080 /api None", trust=root)
    assert traefik.ask("http://shop.test/").status == 404
    for name in ("web", "api", "secure", "own", "own-api"):
        wait_verdict(ns, name)

    with Load(traefik.http, host=host) as load:
        load.wait_for_only("one")
        push_app(ns, "two")
        ns.wait_complete("web", 2)
        eventually(lambda: ns.pods("web", 1), "the old pods to go", equals=[])
        load.wait_for_only("two")
    print(f"{len(load.answers)} requests")
    assert load.failures == []
    return host


def test_through_ingresses(ns, release, node):
    start_apps(ns, pki.issue("unused"))
    settings = {"httpsOnlyAnnotations": routes.HTTPS_ONLY, "redirectAnnotations": routes.REDIRECT}
    overrides = [
        f"routes.ingress.{name}." + key.replace(".", r"\.") + f"={value}"
        for name, annotations in settings.items()
        for key, value in annotations.items()
    ]
    install(ns, release, *overrides)
    with Traefik(ns, "ingress", DOMAIN, node.traefik) as traefik:
        host = check_what_both_targets_keep(ns, traefik)

        # A second namespace gets no path of the host, until the first has let it go.
        rival = ns.cluster.namespace()
        rival.create(backend())
        rival.v1.create(route(host=host, path="/api/deeper"))
        wait_verdict(rival, reason="HostAlreadyClaimed")
        assert traefik.ask(f"http://{host}/api/deeper").body == "8080 /api/deeper None"
        ns.oc("delete", "route", "--all")
        wait_verdict(rival)
        eventually(lambda: traefik.ask(f"http://{host}/").status, equals=404)
        rival.oc("delete", "route", "--all")


def test_through_gateway_api(ns, release, node):
    authority = pki.issue("pods-root")
    start_apps(ns, pki.issue("pods.test", authority))
    routes.install_gateway_api(ns)
    edge = ns.cluster.namespace()
    install(ns, release, f"routes.gateway={edge.name}/public")
    with Traefik(edge, "gateway", DOMAIN, node.traefik) as traefik:
        traefik.create_gateway()
        host = check_what_both_targets_keep(ns, traefik)

        ns.create(backend("echo-tls", port=9000, target=8443, selector={"app": "echo"}))
        ns.oc("create", "route", "passthrough", "through", "--service=echo-tls", "--hostname=pods.test")
        traefik.wait_for("https://pods.test/x", "8443 /x None", trust=authority)

        tls = {"termination": "reencrypt", "destinationCACertificate": authority.certificate}
        again = route("again", to="echo-tls", tls=tls, annotations={names.BACKEND_HOSTNAME: "pods.test"})
        url = f"https://{ns.v1.create(again)['spec']['host']}/y"
        traefik.wait_for(url, "8443 /y None")
        # The pods' certificate is really checked.
        stranger = pki.issue("another-root").certificate
        ns.v1.patch("route", "again", {"spec": {"tls": {"destinationCACertificate": stranger}}})
        eventually(lambda: traefik.ask(url).status >= 500, "the backend to be turned down")

        header = {"name": "X-Team", "action": {"type": "Set", "set": {"value": "shop"}}}
        annotations = {
            "haproxy.router.openshift.io/rewrite-target": "/v2",
            "haproxy.router.openshift.io/hsts_header": "max-age=60",
        }
        spec = {"path": "/old", "tls": {}, "httpHeaders": {"actions": {"request": [header]}}}
        ns.v1.create(route("new", to="echo", annotations=annotations, **spec))
        url = f"https://new-{ns.name}.{DOMAIN}"
        traefik.wait_for(f"{url}/old/x", "8080 /v2/x shop", headers={"X-Team": "forged"})
        assert traefik.ask(f"{url}/old").headers["Strict-Transport-Security"] == "max-age=60"

        def shares():
            return Counter(traefik.ask(f"http://{host}/").body for _ in range(40))

        ns.oc("set", "route-backends", "web", "web=75", "echo=25")
        eventually(shares, equals={"two": 30, "8080 / None": 10})
        ns.scale("echo", 0)
        eventually(shares, "web to take the share of a Service with no pod", equals={"two": 40})
        for name in ("web", "through", "new"):
            wait_verdict(ns, name)
        ns.oc("delete", "route", "--all")
        eventually(lambda: len(edge.get("gateway", "public")["spec"]["listeners"]), equals=2)
