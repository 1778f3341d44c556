import pytest
from hypothesis import given

from apis import routerules
from tests.unit.json_values import values

THROUGH = {"termination": "passthrough"}


def route(**spec):
    return {"metadata": {"name": "web"}, "spec": {"to": {"name": "web"}, **spec}}


def request(*headers):
    actions = [{"name": name, "action": action} for name, action in headers]
    return {"httpHeaders": {"actions": {"request": actions}}}


DELETE = {"type": "Delete"}


@pytest.mark.parametrize(
    ("spec", "field"),
    [
        ({"host": "Shop.test"}, "host"),
        ({"host": "https://shop.test"}, "host"),
        ({"host": "shop.test\n"}, "host"),
        ({"host": "a" * 64 + ".test"}, "host"),
        ({"host": "a." * 127 + "a"}, "host"),
        ({"subdomain": "a_b"}, "subdomain"),
        ({"wildcardPolicy": "Subdomain"}, "host"),
        ({"wildcardPolicy": "All"}, "wildcardPolicy"),
        ({"path": "api"}, "path"),
        ({"path": "/a b"}, "path"),
        ({"to": {}}, "to.name"),
        ({"to": {"name": "web", "kind": "Pod"}}, "to.kind"),
        ({"to": {"name": "web", "weight": "100"}}, "to.weight"),
        ({"alternateBackends": [{"name": "a", "weight": -1}]}, "alternateBackends[0].weight"),
        ({"alternateBackends": [{"name": "a"}] * 4}, "alternateBackends"),
        ({"port": {"targetPort": 0}}, "port.targetPort"),
        ({"tls": {"termination": "ssl"}}, "tls.termination"),
        ({"tls": {"destinationCACertificate": "x"}}, "tls.termination"),
        ({"tls": {"termination": "edge", "destinationCACertificate": "x"}}, "tls.destinationCACertificate"),
        ({"tls": {"insecureEdgeTerminationPolicy": "redirect"}}, "tls.insecureEdgeTerminationPolicy"),
        ({"tls": {"certificate": "x", "externalCertificate": {"name": "a"}}}, "tls.externalCertificate"),
        ({"tls": THROUGH, "path": "/"}, "path"),
        ({"tls": THROUGH | {"key": "x"}}, "tls.key"),
        ({"tls": THROUGH | {"insecureEdgeTerminationPolicy": "Allow"}}, "tls.insecureEdgeTerminationPolicy"),
        (request(("cookie", DELETE)), "httpHeaders.actions.request[0].name"),
        (request(("X-A", DELETE), ("x-a", DELETE)), "httpHeaders.actions.request[1].name"),
        (request(("X-A", {"type": "Set"})), "httpHeaders.actions.request[0].action"),
        (
            request(("X-A", {"type": "Set", "set": {"value": "a\r\nb"}})),
            "httpHeaders.actions.request[0].action.set.value",
        ),
        (request(*((f"X-{n}", DELETE) for n in range(21))), "httpHeaders.actions.request"),
    ],
)
def test_each_fault_names_its_field(spec, field):
    assert [error.field for error in routerules.errors(route(**spec))] == [f"spec.{field}"]


def test_what_oc_and_templates_leave_blank_is_no_fault():
    tls = {"termination": "Reencrypt", "certificate": "", "insecureEdgeTerminationPolicy": ""}
    assert routerules.errors(route(host="", to={"kind": "", "name": "a", "weight": None}, tls=tls)) == []


def test_the_wildcard_policy_cannot_change():
    (error,) = routerules.errors(route(host="a.test", wildcardPolicy="Subdomain"), route())
    assert error.field == "spec.wildcardPolicy"


@given(values, values)
def test_any_value_is_judged_without_a_crash(tls, to):
    obj = routerules.normalised(route(tls=tls, to=to))
    routerules.fill_host(obj, "shop", "apps.test", None)
    assert obj["spec"]["host"] == "web-shop.apps.test"
    assert all(error.field.startswith("spec.") for error in routerules.errors(obj))
