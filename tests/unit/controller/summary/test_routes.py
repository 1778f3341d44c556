import msgspec
import pytest

from apis.core import Service
from controller.summary.routes import RouteIndex, of_route
from tests.unit.observations import rc, route, seen, stored


def service(selector, namespace="shop"):
    body = {"metadata": {"name": "web", "namespace": namespace}, "spec": {"selector": selector}}
    return msgspec.convert(body, Service)


SELECTORS = {
    "a label of the template": ({"app": "web"}, True),
    "the label that every DC's pods get": ({"deploymentconfig": "web"}, True),
    "pinned by a cut-over": ({"app": "web", "deployment": "web-7"}, True),
    "nothing but the pin": ({"deployment": "web-1"}, True),
    "pinned to another DC with the same labels": ({"app": "web", "deployment": "web-2-1"}, False),
    "a pin that contradicts the rest": ({"deploymentconfig": "api", "deployment": "web-1"}, False),
    "a Deployment's, from oc new-app": ({"app": "web", "deployment": "web"}, False),
    "one label too many": ({"app": "web", "tier": "db"}, False),
    "no selector": ({}, False),
}


@pytest.mark.parametrize(("selector", "reaches"), SELECTORS.values(), ids=SELECTORS)
def test_a_service_must_select_the_pods(selector, reaches):
    assert bool(RouteIndex([route()], [service(selector)]).reaching(seen(stored(), rc()))) == reaches


BACKENDS = {
    "an alternate": (route(to={"name": "api"}, alternateBackends=[{"name": "web", "weight": 1}]), 1),
    "twice": (route(alternateBackends=[{"name": "web"}]), 1),
    "weight 0": (route(to={"name": "web", "weight": 0}), 0),
    "a missing Service": (route(to={"name": "api"}), 0),
    "another namespace": (route(namespace="blog"), 0),
}


@pytest.mark.parametrize(("found", "count"), BACKENDS.values(), ids=BACKENDS)
def test_a_route_must_send_requests_to_that_service(found, count):
    services = [service({"app": "web"}, namespace) for namespace in ("shop", "blog")]
    assert len(RouteIndex([found], services).reaching(seen(stored()))) == count


@pytest.mark.parametrize(("replicas", "reaches"), [(2, True), (0, False)])
def test_running_pods_count_when_the_spec_has_become_invalid(replicas, reaches):
    broken = seen(stored(template=7), rc(replicas=replicas))
    assert bool(RouteIndex([route()], [service({"app": "web"})]).reaching(broken)) == reaches


STATES = {
    "plain": (route(path="/api"), "admitted", "http://web.test/api"),
    "with TLS": (route(tls={"termination": "edge"}), "admitted", "https://web.test"),
    "a subdomain": (route(host="", subdomain="a", judged="a.apps.test"), "admitted", "http://a.apps.test"),
    "a warning": (route(message="no cookies"), "warned", "http://web.test"),
    "refused": (route(status="False"), "refused", None),
    "unanswered": (route(status="Unknown"), "pending", None),
    "new": (route(status=None), "pending", None),
    "admitted for its former host": (route(judged="old.test"), "pending", None),
}


@pytest.mark.parametrize(("found", "state", "url"), STATES.values(), ids=STATES)
def test_only_an_admitted_route_has_a_url(found, state, url):
    report = of_route(found)
    assert (report.state, report.url) == (state, url)
