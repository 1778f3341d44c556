import json

import pytest

from rollkeeper.assess import judgement
from rollkeeper.assess.inventory import Inventory
from rollkeeper.manifests import convert
from rollkeeper.manifests.sources import InputFile
from tests.e2e.harness import pki
from tests.unit.sample_manifests import changed, config, route, service

PAIR = pki.issue("shop.example.com")
LISTED = {"haproxy.router.openshift.io/ip_allowlist": "10.0.0.0/8"}
MOVES, DNS = "check moves as it is", "check custom host"


def hostless(name="web", **changes):
    return route(name, spec__host="", **changes)


def template(*objects):
    parameters = [{"name": name, "required": True} for name in ("A", "B")]
    return {"apiVersion": "v1", "kind": "Template", "objects": objects, "parameters": parameters}


def said(files, live=False):
    inputs = [InputFile(name, json.dumps(objects).encode()) for name, objects in files.items()]
    found = judgement.assess(Inventory(convert.survey(inputs, convert.Options()).sightings, live=live))
    concerns = [c for row in (*found.apps, *found.others) for c in row.concerns]
    return [c for c in concerns if c.object == "Route/web" and c.topic != "parameters"]


CASES = {
    "plain": ([hostless()], [MOVES]),
    "edge": ([hostless(spec__tls={"insecureEdgeTerminationPolicy": "Redirect"})], [MOVES]),
    "a custom host": ([route()], [DNS, MOVES]),
    "a generated host": (
        [route(spec__host="web-a.old.test", metadata__annotations={"openshift.io/host.generated": "true"})],
        [MOVES],
    ),
    "a certificate for the old host": (
        [hostless(spec__tls={"certificate": PAIR.certificate, "key": PAIR.key})],
        [MOVES, "check does not name its new host"],
    ),
    "passthrough": ([hostless(spec__tls__termination="passthrough")], ["check needs Gateway API"]),
    "weights": (
        [hostless(spec__alternateBackends=[{"name": "b"}]), service("b")],
        ["check an Ingress has no weights", MOVES],
    ),
    "an allow-list": ([hostless(metadata__annotations=LISTED)], ["work ip_allowlist"]),
    "a bypass": (
        [route(), route("admin", spec__path="/a", metadata__annotations=LISTED)],
        ["work let anyone"],
    ),
    "a taken path": ([route("first"), route()], ["work Route/first already holds"]),
    "a wildcard": ([route(spec__wildcardPolicy="Subdomain")], ["work wildcard"]),
    "reencrypt with no CA": ([hostless(spec__tls__termination="reencrypt")], ["work service CA"]),
    "bad PEM": ([hostless(spec__tls__certificate="x")], ["work holds no certificate"]),
    "a port that reaches nothing": ([hostless(spec__port__targetPort=80)], ["work has no port"]),
    "a Service kept elsewhere": ([hostless(spec__to__name="b")], ["check not in the input", MOVES]),
    "an invalid one": ([hostless(spec__path="a")], ["blocker spec.path"]),
    "unset parameters": (
        [
            template(
                route(
                    spec={"host": "${A}", "path": "${B}", "to": {"name": "web", "weight": "${{B}}"}},
                    spec__port__targetPort="${B}",
                    spec__tls={"certificate": "${A}", "key": "${B}"},
                )
            )
        ],
        [DNS, MOVES],
    ),
    "an unset CA": (
        [template(hostless(spec__tls={"termination": "reencrypt", "destinationCACertificate": "${A}"}))],
        ["check needs Gateway API"],
    ),
    "an allow-list behind them": (
        [template(route(spec__host="${A}", spec__path="${B}", metadata__annotations=LISTED))],
        ["work ip_allowlist"],
    ),
}


@pytest.mark.parametrize(("objects", "expected"), CASES.values(), ids=CASES)
def test_what_a_route_needs(objects, expected):
    found = said({"file": [config(), service(), *objects]})
    for concern, (level, words) in zip(found, (each.split(" ", 1) for each in expected), strict=True):
        assert (concern.level, words in concern.cause, bool(concern.fix)) == (level, True, True), concern


def test_in_a_cluster_a_missing_service_is_work():
    assert [c.level for c in said({"": [hostless()]}, live=True)] == ["work"]


def test_other_versions_of_a_route_are_no_rivals():
    files = {"a/dev": [service(), route()], "a/prod": [service(), route()], "b/old": [route("first")]}
    assert {c.level for c in said(files)} == {"check"}


def test_a_role_for_routes_moves_and_gets_their_group():
    role = changed(service(), {"kind": "Role", "rules": [{"resources": ["routes"], "verbs": ["get"]}]})
    [sighting] = convert.survey([InputFile("a", json.dumps(role).encode())], convert.Options()).sightings
    assert [rule["apiGroups"] for rule in sighting.obj["rules"]] == [[""], ["route.openshift.io"]]
    assert judgement.assess(Inventory([sighting], live=False)).others[0].concerns == []
