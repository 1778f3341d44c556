import pytest

from controller.routes.backends import KnownService, ServicePort, ServicePorts
from tests.unit.routes import GATEWAY, SERVICE, objects, one

PORTS = (
    ServicePort("dns", 53, 53, "UDP"),
    ServicePort("main", 80, 8080),
    ServicePort("admin", 81, "admin-port"),
    ServicePort("same", 9000),
)
EMPTY = KnownService(SERVICE.spec, is_ready=False)


def refs(outcome):
    return objects(outcome)["HTTPRoute/web"]["spec"]["rules"][0].get("backendRefs", [])


@pytest.mark.parametrize(
    ("target_port", "port"),
    [
        pytest.param("main", 80, id="the port's name"),
        pytest.param(8080, 80, id="the pod's number"),
        pytest.param("8080", 80, id="that as text, from a Template"),
        pytest.param(9090, 81, id="the number behind a named targetPort"),
        pytest.param(9000, 9000, id="no targetPort"),
        pytest.param(80, None, id="never the Service's own number"),
        pytest.param("admin-port", None, id="never the container port's name"),
        pytest.param("dns", None, id="never UDP"),
    ],
)
def test_target_port(target_port, port):
    service = KnownService(ServicePorts(ports=PORTS), {"admin": {9090}})
    outcome = one(GATEWAY, {"web": service}, port={"targetPort": target_port})
    assert [ref["port"] for ref in refs(outcome)] == [port] * bool(port)
    assert (bool(outcome.unreachable), outcome.warnings) == (not port, [])


def test_with_no_port_the_first_is_taken_and_the_others_are_a_warning():
    outcome = one(GATEWAY, {"web": KnownService(ServicePorts(ports=PORTS))})
    assert refs(outcome)[0]["port"] == 80 and "only port 80" in outcome.warnings[0]


@pytest.mark.parametrize(
    ("services", "weight", "shares"),
    [
        pytest.param({"web": SERVICE, "next": SERVICE}, 25, {"web": 100, "next": 25}, id="copied"),
        pytest.param({"web": SERVICE, "next": SERVICE}, 0, {"web": 100}, id="0 gets nothing"),
        pytest.param({"web": EMPTY, "next": SERVICE}, 25, {"next": 25}, id="one with no pod drops out"),
        pytest.param({"web": EMPTY, "next": SERVICE}, 0, {"web": 100}, id="0 gets nothing even then"),
        pytest.param({"web": EMPTY, "next": EMPTY}, 25, {"web": 100, "next": 25}, id="no pods at all"),
        pytest.param({"next": SERVICE}, 25, {"next": 25}, id="a missing one drops out"),
        pytest.param({"web": KnownService(ServicePorts("ExternalName", PORTS))}, 0, {}, id="ExternalName"),
    ],
)
def test_weights(services, weight, shares):
    outcome = one(GATEWAY, services, alternateBackends=[{"name": "next", "weight": weight}])
    assert {ref["name"]: ref["weight"] for ref in refs(outcome)} == shares
