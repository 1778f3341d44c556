import base64
import dataclasses
import json
import re
import shutil
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from apis.route import RouteReason, RouteTls
from controller.routes import annotations, claims, made
from controller.routes.outcomes import Refused
from controller.routes.targets import IngressTarget
from tests.e2e.harness import pki, require
from tests.unit.routes import (
    GATEWAY,
    HOST,
    INGRESS,
    OTHER_PAIR,
    PAIR,
    ROOT,
    SERVICE,
    objects,
    one,
    outcomes,
    own,
    reasons,
    route,
    validator,
)

both = pytest.mark.parametrize("target", [INGRESS, GATEWAY], ids=["ingress", "gateway"])
LIST = {"ip_allowlist": "192.0.2.0/24"}


@both
@pytest.mark.parametrize(
    ("options", "reason", "words"),
    [
        ({"annotations": LIST}, "AllowListUnsupported", "ip_allowlist"),
        ({"annotations": {"ip_whitelist": "192.0.2.1,typo"}}, "AllowListUnsupported", "ip_whitelist"),
        (
            {"annotations": {"ip_allowlist": "0.0.0.0/0", "ip_whitelist": "::1"}},
            "AllowListUnsupported",
            "white",
        ),
        ({"wildcardPolicy": "Subdomain"}, "RouteNotAdmitted", "wildcard"),
        ({"host": "192.0.2.1"}, "InvalidHost", "is an address"),
        ({"host": "*.apps.test"}, "InvalidHost", "not a DNS name"),
        ({"to": {"name": "web", "weight": 300}}, "ExtendedValidationFailed", "spec.to.weight"),
        ({"tls": {"termination": "none"}}, "ExtendedValidationFailed", "spec.tls.termination"),
        ({"path": "/a//b"}, "Unsupported", "spec.path"),
        ({"path": "/a/../b"}, "Unsupported", "spec.path"),
        ({"path": "/a`)||Host(`b"}, "Unsupported", "percent-encode"),
        ({"tls": own(key=OTHER_PAIR.key)}, "ExtendedValidationFailed", "is not the key of"),
        ({"tls": own(key="")}, "ExtendedValidationFailed", "spec.tls.key holds no private key"),
        ({"tls": own(certificate="")}, "ExtendedValidationFailed", "spec.tls.certificate holds no"),
        ({"tls": own(certificate=PAIR.key)}, "ExtendedValidationFailed", "spec.tls.certificate holds no"),
        ({"tls": own(caCertificate="ca.crt")}, "ExtendedValidationFailed", "spec.tls.caCertificate"),
    ],
)
def test_what_no_target_serves(target, options, reason, words):
    outcome = one(target, **options)
    assert (outcome.refusal.reason, outcome.objects) == (reason, [])
    assert words in str(outcome.refusal)


@both
@pytest.mark.parametrize(
    ("given_annotations", "words"),
    [
        ({"ip_allowlist": " "}, ""),
        ({"ip_allowlist": "192.0.2.1 0.0.0.0/0"}, ""),
        ({"disable_cookies": "true", "rate-limit-connections": "false", "timeout": "soon"}, ""),
        ({"router.openshift.io/cookie_name": "id"}, "no longer sticks"),
        ({"balance": "source"}, "no longer sticks"),
        ({"balance": "leastconn", "timeout-tunnel": "1h"}, "timeout-tunnel: no effect"),
        ({"timeout": "5m"}, "timeout"),
    ],
)
def test_lost_tuning_is_a_warning(target, given_annotations, words):
    outcome = one(target, annotations=given_annotations)
    assert objects(outcome) and len(outcome.warnings) == bool(words)
    assert words in "".join(outcome.warnings)


@pytest.mark.parametrize(
    "tls",
    [
        pytest.param({key: value.replace("\n", "\r\n") for key, value in own().items()}, id="CRLF"),
        pytest.param({key: value.strip() for key, value in own().items()}, id="no last line break"),
        pytest.param(own(certificate=f"Bag Attributes\n{PAIR.certificate}\n\n"), id="text around it"),
        pytest.param(own(certificate=PAIR.key + PAIR.certificate, key=""), id="one file for both"),
        pytest.param(own(key=PAIR.certificate + PAIR.key), id="both as the key"),
        pytest.param(own(certificate=PAIR.certificate.replace("\n", "\n    ")), id="indented"),
        pytest.param(own(certificate="\ufeff" + PAIR.certificate, key="\ufeff" + PAIR.key), id="BOM"),
        pytest.param(own(certificate=PAIR.certificate + ROOT.certificate), id="the CA twice"),
    ],
)
def test_pem_as_people_paste_it_gives_the_same_secret(tls):
    secret = objects(one(INGRESS, tls=tls | {"caCertificate": ROOT.certificate}))["Secret/web-route-tls"]
    data = {key: base64.b64decode(value).decode() for key, value in secret["data"].items()}
    assert data == {"tls.crt": PAIR.certificate + ROOT.certificate, "tls.key": PAIR.key}


@pytest.mark.parametrize(("name", "warns"), [(HOST, False), ("*.apps.test", False), ("*.test", True)])
def test_a_certificate_for_another_host_is_a_warning(name, warns):
    assert bool(one(INGRESS, tls=own(pki.issue(name))).warnings) is warns


def test_the_oldest_certificate_that_can_be_served_is_the_hosts():
    found = outcomes(
        INGRESS,
        route("bare", path="/a", tls={}),
        route("broken", path="/b", tls=own(key="x")),
        route("good", path="/c", tls=own()),
        route("same", path="/d", tls=own()),
        route("other", path="/e", tls=own(OTHER_PAIR)),
    )
    assert reasons(found) == [None, "ExtendedValidationFailed", None, None, None]
    assert {o.objects[-1]["spec"]["tls"][0]["secretName"] for o in found if o.objects} == {"good-route-tls"}
    assert [len(o.objects) for o in found] == [1, 0, 2, 1, 1]
    assert [bool(o.warnings) for o in found] == [False, False, False, False, True]


@pytest.mark.parametrize(
    ("secrets", "reason"),
    [
        pytest.param({}, None, id="not looked up"),
        pytest.param({"theirs": RouteTls(certificate=PAIR.certificate, key=PAIR.key)}, None, id="good"),
        pytest.param(
            {"theirs": RouteTls(certificate=PAIR.certificate)}, "ExtendedValidationFailed", id="no key"
        ),
        pytest.param(
            {"theirs": RouteTls(certificate=f"  {PAIR.certificate}", key=PAIR.key)},
            "ExtendedValidationFailed",
            id="indented",
        ),
        pytest.param({"theirs": None}, "ExtendedValidationFailed", id="missing"),
    ],
)
def test_an_external_certificate_is_checked_and_not_copied(secrets, reason):
    found = outcomes(
        INGRESS, route(tls={"externalCertificate": {"name": "theirs"}}), secrets={"shop": secrets}
    )
    assert reasons(found) == [reason]
    assert [obj["kind"] for obj in found[0].objects] == ["Ingress"] * (not reason)


def test_a_route_that_the_server_turned_down_supplies_no_certificate():
    refused = {"shop/first": Refused(RouteReason.NOT_ACCEPTED, "no")}
    found = outcomes(
        INGRESS, route("first", tls=own()), route("second", path="/a", tls=own()), refused=refused
    )
    assert reasons(found) == ["NotAccepted", None] and "Secret/second-route-tls" in objects(found[1])


@both
@pytest.mark.parametrize(
    "options",
    [
        pytest.param({"tls": {"termination": "reencrypt"}}, id="refused"),
        pytest.param({"to": {"name": "gone"}}, id="no Service"),
        pytest.param({"to": {"name": "web", "weight": 0}}, id="no weight"),
    ],
)
def test_the_path_of_a_route_that_is_not_served_stays_closed(target, options):
    root, login = outcomes(target, route(), route("login", path="/login", **options))
    assert (root.refusal, root.warnings) == (None, [])
    closed = json.dumps(login.entrance)
    assert '"/login"' in closed and '"web"' not in closed
    if target is INGRESS:
        assert login.objects[0]["metadata"]["name"] in closed and "selector" not in login.objects[0]["spec"]
    else:
        assert login.entrance["spec"]["parentRefs"] == root.entrance["spec"]["parentRefs"]


def test_a_path_that_cannot_be_closed_is_a_warning_on_the_route_that_gets_it():
    root, odd = outcomes(GATEWAY, route(), route("odd", path="/a//b"))
    assert odd.objects == [] and "gets the requests of Route/odd" in root.warnings[0]


@pytest.mark.parametrize(
    ("key", "is_served"),
    [
        ("rsa:2048", True),
        ("ed25519", True),
        ("ec -pkeyopt ec_paramgen_curve:P-384", True),
        ("rsa:1024", False),
        ("rsa-pss", False),
        ("ed448", False),
        ("ec -pkeyopt ec_paramgen_curve:secp256k1", False),
        ("ec -pkeyopt ec_paramgen_curve:P-256 -pkeyopt ec_param_enc:explicit", False),
    ],
)
def test_only_keys_that_an_ingress_controller_can_use_are_served(key, is_served):
    require(shutil.which("openssl"), "openssl")
    command = f"openssl req -x509 -nodes -subj /CN={HOST} -keyout /dev/stdout -newkey {key}"
    both_parts = subprocess.run(command.split(), capture_output=True, text=True, check=True).stdout
    outcome = one(INGRESS, tls={"certificate": both_parts})
    assert (outcome.refusal is None, outcome.warnings) == (is_served, [])


def test_an_expired_certificate_is_a_warning():
    (outcome,) = outcomes(INGRESS, route(tls=own()), now=2**33)
    assert "the certificate expired at" in outcome.warnings[0]


def test_the_longest_name_leaves_room_for_what_is_made():
    first, second = (objects(one(INGRESS, name="a" * 252 + end, tls=own())) for end in "bc")
    assert not first.keys() & second.keys()
    assert max(len(obj["metadata"]["name"]) for obj in first.values()) == 253


_PEM = st.sampled_from(["", "junk", PAIR.certificate, PAIR.key, PAIR.certificate + PAIR.key, PAIR.key[:-40]])
_TLS = st.builds(
    lambda base, more: base | more,
    st.sampled_from(
        [
            {},
            own(),
            own(OTHER_PAIR),
            {"termination": "passthrough"},
            {"termination": "reencrypt", "destinationCACertificate": ROOT.certificate + ROOT.key},
            own(termination="reencrypt", destinationCACertificate=ROOT.certificate),
        ]
    ),
    st.fixed_dictionaries(
        {"insecureEdgeTerminationPolicy": st.sampled_from(["", "None", "Allow", "Redirect"])}
    )
    | st.dictionaries(st.sampled_from(["certificate", "key", "caCertificate"]), _PEM, max_size=1),
)
_BACKEND = st.fixed_dictionaries(
    {"name": st.sampled_from(["web", "next", "gone"]), "weight": st.integers(0, 256)}
)
_HEADER = st.builds(
    lambda name, value: {
        "name": name,
        "action": {"type": "Set", "set": {"value": value}} if value else {"type": "Delete"},
    },
    st.sampled_from(["X-A", "X-B"]),
    st.text(max_size=4),
)
_ANNOTATIONS = st.dictionaries(
    st.sampled_from(["ip_allowlist", "timeout", "rewrite-target", "hsts_header", "balance"]),
    st.sampled_from(["192.0.2.1", "/", "/v2/", "max-age=5"])
    | st.from_regex(r"[0-9]{1,20}(us|ms|s|m|h|d)?")
    | st.text(max_size=4),
    max_size=2,
)
_OPTIONS = st.fixed_dictionaries(
    {"namespace": st.sampled_from(["shop", "shop", "shop", "blog"]), "second": st.integers(0, 2)},
    optional={
        "path": st.sampled_from(["/", "/a", "/a/", "/a/b", "/ab"]) | st.text(max_size=4).map("/{}".format),
        "tls": _TLS,
        "to": _BACKEND,
        "alternateBackends": st.lists(_BACKEND, max_size=3),
        "annotations": _ANNOTATIONS,
        "httpHeaders": st.fixed_dictionaries(
            {
                "actions": st.dictionaries(
                    st.sampled_from(["request", "response"]), st.lists(_HEADER, max_size=2)
                )
            }
        ),
    },
)
ROUTES = st.lists(_OPTIONS, min_size=1, max_size=5).map(
    lambda found: [route(f"r{index}", **options) for index, options in enumerate(found)]
)
TARGETS = st.sampled_from(
    [INGRESS, IngressTarget(), GATEWAY, dataclasses.replace(GATEWAY, takes_listener_sets=True)]
)
thorough = settings(max_examples=200)


def plain_http_reaches_a_pod(obj):
    if obj["kind"] == "Ingress":
        return not obj["metadata"].get("annotations")
    spec = obj.get("spec", {})
    on_http = any(parent.get("sectionName") == "http" for parent in spec.get("parentRefs", ()))
    return on_http and "backendRefs" in spec["rules"][0]


@thorough
@given(ROUTES, TARGETS)
def test_it_fails_closed(routes, target):
    found = outcomes(target, *routes)
    admitted = [outcome for outcome in found if not outcome.refusal]
    for outcome in (outcome for outcome in found if outcome.refusal):
        assert not (outcome.listener or re.search('"(web|next|gone)"', json.dumps(outcome.objects)))
    assert len({outcome.route.metadata.namespace for outcome in admitted}) <= 1
    assert len({claims.prefix(outcome.route) for outcome in admitted}) == len(admitted)
    guarded = [o.route.spec.path for o in found if o.refusal and o.refusal.reason == "AllowListUnsupported"]
    for outcome in admitted:
        spec, kinds = outcome.route.spec, [obj["kind"] for obj in outcome.objects]
        assert not annotations.allow_list(outcome.route)
        assert not [path for path in guarded if f"{path}/".startswith(f"{spec.path.rstrip('/')}/")]
        assert spec.insecure == "Allow" or not any(map(plain_http_reaches_a_pod, outcome.objects))
        if spec.termination == "reencrypt":
            verified = {
                o["spec"]["targetRefs"][0]["name"]
                for o in outcome.objects
                if "targetRefs" in o.get("spec", {})
            }
            rule = objects(outcome)[f"HTTPRoute/{outcome.name()}"]["spec"]["rules"][0]
            assert {ref["name"] for ref in rule.get("backendRefs", ())} <= verified
        if spec.termination == "passthrough":
            assert "Ingress" not in kinds and f"HTTPRoute/{outcome.name()}" not in objects(outcome)


@thorough
@given(ROUTES, TARGETS)
def test_a_private_key_goes_only_into_a_secret(routes, target):
    found = outcomes(target, *routes)
    public = [made.marked(obj, o) for o in found for obj in o.objects if obj["kind"] != "Secret"]
    said = json.dumps(public) + "".join(f"{o!r} {o.refusal}" for o in found)
    assert not [
        line for pair in (PAIR, OTHER_PAIR, ROOT) for line in pair.key.splitlines()[1:2] if line in said
    ]


@thorough
@given(ROUTES, TARGETS, st.randoms())
def test_results_are_valid_whole_and_the_same_in_any_order(routes, target, random):
    found = outcomes(target, *routes)
    results = [obj for outcome in found for obj in outcome.objects]
    labels = {(obj["kind"], obj["metadata"]["name"]) for obj in results}
    assert len(labels) == len(results) and sum(bool(outcome.listener) for outcome in found) <= 1
    for obj in (obj for obj in results if obj["apiVersion"].startswith("gateway.")):
        validator(obj["kind"]).validate(obj)
    text = json.dumps([results, [outcome.listener for outcome in found]])
    assert {*re.findall(r'"(r\d-route-(?:tls|ca|listener))"', text)} <= {name for _, name in labels}

    again = {o.route.metadata.name: o for o in outcomes(target, *random.sample(routes, len(routes)))}
    for outcome in found:
        twin = again[outcome.route.metadata.name]
        assert (twin.objects, str(twin.refusal)) == (outcome.objects, str(outcome.refusal))


def test_a_service_is_looked_for_in_the_routes_own_namespace():
    assert one(GATEWAY, services={"next": SERVICE}).unreachable == [
        "Service/web does not exist; create it, or name another"
    ]
