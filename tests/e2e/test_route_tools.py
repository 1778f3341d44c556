"""What `rollkeeper status` and `doctor` say about Routes."""

import json

from rollkeeper.cluster import with_cluster
from rollkeeper.doctor.checks import Checks
from rollkeeper.sandbox.state import CONTROLLER_ACCOUNT, SYSTEM_NAMESPACE
from tests.e2e.harness import dc, eventually
from tests.e2e.harness.builders import service
from tests.e2e.harness.routes import route

ADMISSION = "/apis/admissionregistration.k8s.io/v1"
KEY = "not-a-real-private-key"


def findings(ns):
    checks = {"namespace": ns.name, "controller_namespace": SYSTEM_NAMESPACE}
    return with_cluster(lambda client, _: Checks(client, **checks).run(), kubeconfig=str(ns.kubeconfig))


def test_status_shows_urls_and_doctor_the_refused_route(ns):
    ns.create(dc())
    ns.create(service())
    ns.create(route("web", path="/shop"))
    ns.create(route("secure", tls={"termination": "edge", "certificate": "none", "key": KEY}))
    ns.wait_complete("web", 1)
    eventually(lambda: all(found["status"]["ingress"] for found in ns.list("route")))
    url = f"http://web-{ns.name}.{ns.sandbox.route_domain}/shop"

    text = ns.rollkeeper("status", "web").stdout
    assert f"URL: {url} (route/web)" in text and "route/secure is refused (ExtendedValidationFailed)" in text
    assert "https://" not in text
    data = ns.rollkeeper("status", "-o=json").stdout
    [app] = json.loads(data)["items"]
    assert {found["name"]: found["url"] for found in app["routes"]} == {"secure": None, "web": url}

    [refused] = (found for found in findings(ns) if found.check == "routes")
    assert refused.level == "warning" and f"{ns.name}/secure is refused" in refused.message
    assert KEY not in f"{text} {data} {refused}"


def test_status_does_without_routes_and_a_wait_never_asks_for_them(ns):
    ns.create(dc())
    ns.create(route("web"))
    ns.wait_complete("web", 1)
    rule = {
        "apiGroups": ["", "apps.openshift.io", "route.openshift.io"],
        "resources": ["deploymentconfigs", "replicationcontrollers", "routes"],
        "verbs": ["get", "list"],
    }
    result = ns.as_account("no-services", rules=[rule]).rollkeeper("status", "web", "-o=json")
    assert (json.loads(result.stdout)["routes"], result.stderr) == (None, "")

    proxy = ns.cluster.proxy()
    token = ns.sandbox.token(CONTROLLER_ACCOUNT)
    env = {"KUBECONFIG": str(ns.cluster.kubeconfig(token, server=proxy.url, namespace=ns.name))}
    ns.rollkeeper("status", "web", "--wait", "--timeout=1s", env=env)
    assert proxy.requests and not [request for request in proxy.requests if "/routes" in request.path]

    proxy.answer(500, path="/routes")
    result = ns.rollkeeper("status", "web", env=env)
    assert "dc/web  Complete" in result.stdout and "Routes are not shown" in result.stderr


def test_doctor_finds_what_keeps_routes_from_working(private_ns):
    ns = private_ns

    def said(level):
        return "\n".join(f.message for f in findings(ns) if f.level == level)

    warnings = said("warning")
    assert "no leading controller serves Routes" in warnings
    assert "does not serve v1.route.openshift.io" in warnings

    flags = "--route-domain=apps.test", "--route-gateway=edge/main"
    controller = ns.cluster.start_controller(*flags, namespaces=[])
    eventually(lambda: controller.metrics().total("rollkeeper_leader"))
    ns.client.request("DELETE", f"{ADMISSION}/validatingadmissionpolicybindings/rollkeeper-routes")
    ns.client.request(
        "DELETE", "/apis/rbac.authorization.k8s.io/v1/clusterroles/rollkeeper-controller-routes"
    )
    eventually(lambda: "rollkeeper-controller may not get routes" in said("error"))
    errors = said("error")
    assert "Gateway edge/main, but the cluster serves no gatewayclasses" in errors
    assert "Binding rollkeeper-routes is missing" in errors

    ns.client.request(
        "DELETE", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/routes.route.openshift.io"
    )
    eventually(lambda: [f for f in findings(ns) if f.level == "error" and "routes.route" in f.message])
    controller.stop()
    eventually(lambda: [f for f in findings(ns) if f.check.startswith("route")], equals=[])
    ns.create(dc())
    result = ns.rollkeeper("status", "web", "-o=json")
    assert (json.loads(result.stdout)["routes"], result.stderr) == (None, "")
