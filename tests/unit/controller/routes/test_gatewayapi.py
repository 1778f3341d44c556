from dataclasses import replace

import pytest

from apis import names
from controller.routes.targets import listener_name, listener_patch
from tests.unit.routes import GATEWAY, HOST, LISTENERS, ROOT, objects, one, outcomes, own, route

OWN = listener_name(HOST)
THROUGH = {"termination": "passthrough"}
AGAIN = {"termination": "reencrypt", "destinationCACertificate": ROOT.certificate}
PASSING = {"name": "tls", "protocol": "TLS", "port": 443, "tls": {"mode": "Passthrough"}}


def attachments(outcome):
    found = {label: obj["spec"].get("parentRefs") for label, obj in objects(outcome).items() if "spec" in obj}
    return {
        label: [p.get("sectionName", p["name"]) for p in parents]
        for label, parents in found.items()
        if parents
    }


def rule(target=GATEWAY, **options):
    outcome = one(target, **options)
    return objects(outcome)["HTTPRoute/web"]["spec"]["rules"][0], outcome.warnings


def header(name, value):
    return {"name": name, "action": {"type": "Set", "set": {"value": value}}}


def with_listeners(*listeners):
    return replace(GATEWAY, listeners=listeners)


@pytest.mark.parametrize(
    ("tls", "expected"),
    [
        (None, {"HTTPRoute/web": ["http"]}),
        ({}, {"HTTPRoute/web": ["https"]}),
        ({"insecureEdgeTerminationPolicy": "Allow"}, {"HTTPRoute/web": ["http", "https"]}),
        (
            {"insecureEdgeTerminationPolicy": "Redirect"},
            {"HTTPRoute/web": ["https"], "HTTPRoute/web-route-redirect": ["http"]},
        ),
        (own(), {"HTTPRoute/web": [OWN]}),
        (AGAIN, {"HTTPRoute/web": ["https"]}),
        (
            THROUGH | {"insecureEdgeTerminationPolicy": "Redirect"},
            {"TLSRoute/web": [OWN], "HTTPRoute/web-route-redirect": ["http"]},
        ),
    ],
)
def test_which_listeners_a_route_attaches_to(tls, expected):
    assert attachments(one(GATEWAY, tls=tls)) == expected


@pytest.mark.parametrize(
    ("listener", "name"),
    [
        pytest.param(PASSING, OWN, id="HTTPS has the closer name on that port"),
        pytest.param(PASSING | {"port": 8443}, "tls", id="a port of its own"),
        pytest.param(PASSING | {"hostname": HOST}, "tls", id="the very host"),
        pytest.param(PASSING | {"port": 8443, "tls": {"mode": "Terminate"}}, OWN, id="it would terminate"),
    ],
)
def test_passthrough_takes_the_operators_listener_if_that_gets_the_connections(listener, name):
    outcome = one(with_listeners(*LISTENERS, listener), tls=THROUGH)
    assert (attachments(outcome), bool(outcome.listener)) == ({"TLSRoute/web": [name]}, name == OWN)


@pytest.mark.parametrize(("takes_sets", "parent"), [(False, OWN), (True, "own-route-listener")])
def test_every_secure_route_follows_the_host_to_its_own_listener(takes_sets, parent):
    target = replace(GATEWAY, takes_listener_sets=takes_sets)
    bare, supplier = outcomes(target, route(path="/a", tls={}), route("own", tls=own()))
    assert attachments(bare) | attachments(supplier) == {"HTTPRoute/web": [parent], "HTTPRoute/own": [parent]}
    assert ("ListenerSet/own-route-listener" in objects(supplier), not supplier.listener) == (takes_sets,) * 2


FULL = (*LISTENERS, *({"name": f"l{n}", "protocol": "TCP", "port": n} for n in range(62)))


@pytest.mark.parametrize(
    ("target", "options", "reason", "words"),
    [
        (with_listeners(), {}, "NoListener", "does not exist"),
        (replace(GATEWAY, kinds=set()), {}, "NoListener", "serves no HTTPRoute"),
        (GATEWAY, {"host": "shop.test", "tls": {}}, "NoListener", "give the Route a certificate"),
        (with_listeners(LISTENERS[0]), {"tls": own()}, "NoListener", "no HTTPS listener"),
        (with_listeners(LISTENERS[1]), {}, "NoListener", "no HTTP listener"),
        (with_listeners(*FULL), {"tls": own()}, "NoListener", "has 64 listeners"),
        (
            with_listeners(LISTENERS[1] | {"hostname": HOST}),
            {"tls": own()},
            "TLSUnsupported",
            "its own certificate",
        ),
        (replace(GATEWAY, kinds={"HTTPRoute"}), {"tls": THROUGH}, "TLSUnsupported", "serves no TLSRoute"),
        (replace(GATEWAY, features={"HTTPRoute"}), {"tls": AGAIN}, "TLSUnsupported", "BackendTLSPolicy"),
        (GATEWAY, {"tls": {"termination": "reencrypt"}}, "TLSUnsupported", "service CA"),
        (
            replace(GATEWAY, features={"HTTPRoute"}),
            {"annotations": {"rewrite-target": "/a"}},
            "Unsupported",
            "rewrite",
        ),
        (
            GATEWAY,
            {"httpHeaders": {"actions": {"request": [header(f"X-{n}", "1") for n in range(17)]}}},
            "Unsupported",
            "up to 16 headers",
        ),
    ],
)
def test_what_a_gateway_cannot_serve(target, options, reason, words):
    refusal = one(target, **options).refusal
    assert refusal.reason == reason and words in str(refusal)


@pytest.mark.parametrize(
    ("allowed", "is_let_in"),
    [
        ({"from": "Same"}, False),
        ({"from": "Selector", "selector": {"matchLabels": {"team": "shop"}}}, True),
        (
            {"from": "Selector", "selector": {"matchExpressions": [{"key": "public", "operator": "Exists"}]}},
            False,
        ),
    ],
)
@pytest.mark.parametrize("tls", [own(), THROUGH], ids=["certificate", "passthrough"])
def test_a_namespace_that_is_kept_off_the_gateway_gets_no_listener(allowed, is_let_in, tls):
    target = with_listeners(LISTENERS[1] | {"allowedRoutes": {"namespaces": allowed}})
    outcome = one(replace(target, namespace_labels=lambda name: {"team": name}), tls=tls)
    assert (bool(outcome.listener), outcome.refusal is None) == (is_let_in, is_let_in)


def test_a_host_keeps_its_listener_on_a_full_gateway():
    listener = one(GATEWAY, tls=own()).listener
    target = with_listeners(*FULL[:-1], listener)
    assert listener_patch(target.listeners, HOST, one(target, tls=own()).listener) is None
    assert listener_patch(target.listeners, HOST, None) == {"op": "remove", "path": "/spec/listeners/63"}
    assert listener_patch(target.listeners, "other.test", None) is None


def test_reencrypt_verifies_the_name_that_the_route_states():
    outcome = one(GATEWAY, tls=AGAIN, annotations={names.BACKEND_HOSTNAME: "pods.test"})
    policy = objects(outcome)["BackendTLSPolicy/web-route-web"]["spec"]
    assert (policy["validation"]["hostname"], policy["targetRefs"][0]["sectionName"]) == ("pods.test", "main")
    assert outcome.warnings == []


@pytest.mark.parametrize(
    ("given", "spelt"),
    [
        ("90s", "1m30s"),
        ("1500", "1s500ms"),
        ("2d", "48h"),
        ("10us", "1ms"),
        ("999999d", "99999h"),
        ("0", None),
    ],
)
def test_timeouts(given, spelt):
    assert rule(annotations={"timeout": given})[0].get("timeouts", {}).get("request") == spelt


def test_a_header_that_only_haproxy_could_fill_is_removed():
    request = [header("X-Cert", "%{+Q}[ssl_c_der,base64]"), header("X-Share", "5%%[a]")]
    found, (warning,) = rule(httpHeaders={"actions": {"request": request}})
    modifier = {"set": [{"name": "X-Share", "value": "5%[a]"}], "remove": ["X-Cert"]}
    assert found["filters"] == [{"type": "RequestHeaderModifier", "requestHeaderModifier": modifier}]
    assert "X-Cert is removed" in warning
