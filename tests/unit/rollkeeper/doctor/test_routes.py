import pytest

from apis.meta import Object, ObjectMeta
from controller.kube.leader import Scope
from rollkeeper.doctor import routes
from rollkeeper.doctor.installation import Controller
from tests.unit.observations import route

LEADER = Controller("ops", "a", Scope(route_domain="apps.test"), "pod", None)
SERVED = {"gateways", "gatewayclasses", "httproutes"}
PLAIN = Object(ObjectMeta(name="traefik"))
DEFAULT = Object(ObjectMeta(name="alb", annotations={"ingressclass.kubernetes.io/is-default-class": "true"}))


def gateway(status="True", listeners=({"name": "http"},)):
    condition = {"type": "Programmed", "status": status, "message": "no address"}
    found = {"spec": {"listeners": list(listeners)}, "status": {"conditions": [condition]}}
    return routes.gateway("edge/main", SERVED, found)


def bound(action):
    return routes.admission({}, {"spec": {"policyName": routes.POLICY, "validationActions": [action]}})


INSTALLATIONS = {
    "one leader": (routes.routers([LEADER]), "ok", "under apps.test"),
    "no leader": (routes.routers([]), "warning", "no leading controller"),
    "two leaders": (routes.routers([LEADER, LEADER]), "warning", "several controllers"),
    "a sound Gateway": (gateway(), "ok", "edge/main"),
    "a missing CRD": (routes.gateway("a/b", SERVED - {"httproutes"}, None), "error", "no httproutes"),
    "no Gateway": (routes.gateway("a/b", SERVED, None), "error", "does not exist"),
    "no listeners": (gateway(listeners=()), "error", "no listeners"),
    "not programmed": (gateway("False"), "error", "no address"),
    "a named class": (routes.ingress_class("traefik", [PLAIN, DEFAULT]), "ok", "class traefik"),
    "a missing class": (routes.ingress_class("nginx", [DEFAULT]), "warning", "no such IngressClass"),
    "the default class": (routes.ingress_class("", [PLAIN, DEFAULT]), "ok", "class alb"),
    "no class": (routes.ingress_class("", [PLAIN]), "ok", "with no class"),
    "a bound policy": (bound("Deny"), "ok", "guards"),
    "no policy": (routes.admission(None, {}), "error", "Policy rollkeeper-routes is missing"),
    "no binding": (routes.admission({}, None), "error", "Binding rollkeeper-routes is missing"),
    "a binding that only warns": (bound("Warn"), "error", "does not enforce"),
}


@pytest.mark.parametrize(("finding", "level", "text"), INSTALLATIONS.values(), ids=INSTALLATIONS)
def test_the_installation(finding, level, text):
    assert finding.level == level and text in finding.message


ROUTES = {
    "warned": (route(message="no cookies"), 999, None, None),
    "refused": (
        route("web", "False", "NoListener", "a; b; ask"),
        0,
        "is refused (NoListener): a; b",
        "ask (",
    ),
    "with no fix of its own": (route("web", "False", "X", "bad"), 0, "bad", "kubectl edit route web -n shop"),
    "just created": (route(status=None), 5, None, None),
    "never looked at": (route(status=None), 999, "is pending: no controller", "read its log"),
    "unanswered": (route("web", "Unknown", "Pending", "silence; check"), 999, "pending: silence", "check ("),
}


@pytest.mark.parametrize(("found", "age_seconds", "cause", "fix"), ROUTES.values(), ids=ROUTES)
def test_a_route(found, age_seconds, cause, fix):
    finding = routes.route(found, 1000 + age_seconds)
    assert (finding is None) == (cause is None)
    assert finding is None or (finding.level == "warning" and cause in finding.message and fix in finding.fix)
