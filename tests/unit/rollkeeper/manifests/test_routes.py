import json

import pytest
from typer.testing import CliRunner

from rollkeeper.cli import app
from rollkeeper.errors import UserError
from rollkeeper.manifests import kinds, routes, routetargets
from tests.e2e.harness import pki
from tests.unit import corpus
from tests.unit.sample_manifests import WRONG_VALUES, changed, config, paths, route, service

HAPROXY = "haproxy.router.openshift.io"
PAIR = pki.issue("shop.example.com")
EDGE = {"termination": "edge"}
OWN = EDGE | {"certificate": PAIR.certificate, "key": PAIR.key}
REENCRYPT = {"termination": "reencrypt", "destinationCACertificate": PAIR.certificate}
GUARDED = route("admin", spec__path="/admin", metadata__annotations={f"{HAPROXY}/ip_whitelist": "10.0.0.1"})
NAMED = service(spec__ports__0__targetPort="app")
LISTENING = config(container__ports=[{"name": "app", "containerPort": 9000}])


def convert(flags, *objects):
    arguments = ["convert", "-f", "-", "-o", "json", *flags.split()]
    result = CliRunner().invoke(app, arguments, input=json.dumps(objects))
    assert result.exception is None or (isinstance(result.exception, UserError) and not result.stdout)
    assert PAIR.key.splitlines()[1] not in f"{result.stderr}{result.exception}"
    return result


def printed(result):
    assert result.exception is None
    return {kinds.label(obj): obj for obj in json.loads(result.stdout)["items"]}


MADE = {
    "plain, as an Ingress": ("ingress", [route()], ["Ingress/web"]),
    "plain, for a Gateway": ("gateway", [route()], ["HTTPRoute/web"]),
    "kept": ("keep", [route()], ["Route/web"]),
    "a certificate, as an Ingress": (
        "ingress",
        [route(spec__tls=OWN)],
        ["Secret/web-route-tls", "Ingress/web"],
    ),
    "a certificate, for a Gateway": (
        "gateway",
        [route(spec__tls=OWN)],
        ["Secret/web-route-tls", "ListenerSet/web-route-listener", "HTTPRoute/web"],
    ),
    "passthrough on a given listener": (
        "gateway --route-listener TLS=tls:8443",
        [route(spec__tls__termination="passthrough")],
        ["TLSRoute/web"],
    ),
    "reencrypt": (
        "gateway -n shop",
        [route(spec__tls=REENCRYPT)],
        ["ConfigMap/web-route-ca", "BackendTLSPolicy/web-route-web", "HTTPRoute/web"],
    ),
    "a loss that is accepted takes its bypass along": ("ingress --accept-losses", [route(), GUARDED], []),
    "one that is left out supplies no certificate": (
        "ingress --accept-losses",
        [route("a", spec__tls=OWN, spec__to__name="gone"), route("b", spec__tls=OWN, spec__path="/b")],
        ["Secret/b-route-tls", "Ingress/b"],
    ),
    "the earlier claim wins": ("ingress --accept-losses", [route("b"), route("a")], ["Ingress/b"]),
}


@pytest.mark.parametrize(("flags", "given", "made"), MADE.values(), ids=MADE)
def test_what_a_route_becomes(flags, given, made):
    assert list(printed(convert(f"--routes {flags}", service(), *given))) == ["Service/web", *made]


PORTS = {
    "the pod's number": ([service(), route(spec__port__targetPort=8080)], {"number": 80}),
    "the number behind a name": ([NAMED, LISTENING, route(spec__port__targetPort=9000)], {"number": 80}),
    "a name, with no Service": ([route(spec__port__targetPort="8080-tcp")], {"name": "8080-tcp"}),
    "its own namespace's Service": (
        [
            service(metadata__namespace="a"),
            service(metadata__namespace="b", spec__ports__0__port=81),
            route(metadata__namespace="a"),
        ],
        {"number": 80},
    ),
}


@pytest.mark.parametrize(("objects", "port"), PORTS.values(), ids=PORTS)
def test_the_port_comes_from_the_input(objects, port):
    ingress = printed(convert("--routes ingress --deployments", *objects))["Ingress/web"]
    assert ingress["spec"]["rules"][0]["http"]["paths"][0]["backend"]["service"]["port"] == port


def test_a_kept_route_that_no_cluster_will_serve_stops_strict():
    result = convert("--routes keep --strict", GUARDED)
    assert result.exception and "Route/admin: it will not be served" in result.stderr


def test_the_path_of_a_route_that_is_left_out_stays_closed():
    objects = service(), route(), route("login", spec__path="/login", spec__tls={"termination": "reencrypt"})
    made = printed(convert("--routes gateway --accept-losses -n shop", *objects))
    assert "backendRefs" not in made["HTTPRoute/login"]["spec"]["rules"][0]


def test_the_flags_and_the_routes_labels_reach_the_result():
    metadata = {"name": "web", "namespace": "shop", "labels": {"team": "a"}}
    tls = EDGE | {"insecureEdgeTerminationPolicy": "Redirect"}
    objects = service(), route(metadata=metadata, spec__host="", spec__tls=tls)
    flags = "--routes ingress --route-ingress-class c --route-redirect-annotations a=1,b=2"
    flags += " --route-redirect-annotations c=3"
    ingress = printed(convert(f"{flags} --route-domain apps.test", *objects))["Ingress/web"]
    assert ingress["metadata"] == metadata | {"annotations": {"a": "1,b=2", "c": "3"}}
    assert (ingress["spec"]["ingressClassName"], ingress["spec"]["tls"]) == (
        "c",
        [{"hosts": ["web-shop.apps.test"]}],
    )
    flags = "--routes gateway --route-gateway edge/main --route-listener HTTPS=secure:8443"
    made = printed(convert(f"{flags} --route-domain apps.test", *objects))
    assert [made[f"HTTPRoute/{name}"]["spec"]["parentRefs"] for name in ("web", "web-route-redirect")] == [
        [{"name": "main", "namespace": "edge", "sectionName": listener}] for listener in ("secure", "http")
    ]


LOOSE = {"metadata__annotations": {f"{HAPROXY}/disable_cookies": "true"}}
WARNED = {
    "stickiness": ("ingress", {}, ["on one pod"]),
    "nothing": ("ingress", LOOSE, []),
    "assumed annotations": ("ingress", LOOSE | {"spec__tls": EDGE}, ["would serve it"]),
    "given annotations": ("ingress --route-https-only-annotations a=b", LOOSE | {"spec__tls": EDGE}, []),
    "an assumed Gateway": ("gateway", LOOSE, ["default/gateway"]),
    "a ListenerSet": ("gateway --route-gateway a/b", LOOSE | {"spec__tls": OWN}, ["allowedListeners"]),
}


@pytest.mark.parametrize(("flags", "changes", "expected"), WARNED.values(), ids=WARNED)
def test_what_holds_for_all_routes_is_said_once_and_stops_strict(flags, changes, expected):
    objects = service(), route(**changes), route("api", spec__path="/api", **changes)
    warnings = convert(f"--routes {flags}", *objects).stderr.splitlines()
    assert all(part in warning for part, warning in zip(expected, warnings, strict=True))
    assert bool(convert(f"--routes {flags} --strict", *objects).exception) == bool(expected)


TAKEN = {"apiVersion": "networking.k8s.io/v1", "kind": "Ingress", "metadata": {"name": "web"}}
REFUSED = {
    "an allow-list, and its bypass": (
        "ingress",
        [service(), route(), GUARDED],
        ["let anyone", "ip_whitelist"],
    ),
    "no host": ("ingress", [service(), route(spec__host="")], ["--route-domain", "pass -n"]),
    "every cause": (
        "gateway -n a",
        [changed(GUARDED, {"spec__host": ""})],
        ["whitelist", "no host", "input"],
    ),
    "reencrypt with no namespace": ("gateway", [service(), route(spec__tls=REENCRYPT)], ["pass -n"]),
    "a key that fits nothing": ("ingress", [service(), route(spec__tls__key=PAIR.key)], ["no certificate"]),
    "no Service": ("gateway", [route(spec__port__targetPort="http")], ["Service/web is not in the input"]),
    "no Service, and a number": ("ingress", [route(spec__port__targetPort=80)], ["not in the input"]),
    "no Service, beside a named port": (
        "ingress",
        [route(), route("api", spec__path="/api", spec__port__targetPort="http")],
        ["Route/web: Service/web is not in the input"],
    ),
    "one backend of two": (
        "gateway",
        [service(), route(spec__alternateBackends=[{"name": "b"}])],
        ["Service/b"],
    ),
    "the Service's own number": ("ingress", [service(), route(spec__port__targetPort=80)], ["has no port"]),
    "no workload": ("ingress", [NAMED, route(spec__port__targetPort=9000)], ["no workload in the input"]),
    "a name in the input": ("ingress --accept-losses", [service(), route(), TAKEN], ["is in the input too"]),
    "a name made twice": (
        "gateway",
        [
            service(),
            route(spec__tls=EDGE | {"insecureEdgeTerminationPolicy": "Redirect"}),
            route("web-route-redirect", spec__host="b.test"),
        ],
        ["comes from Route/web too"],
    ),
    "the other target's flag": ("ingress --route-gateway a/b", [], ["belongs to --routes gateway"]),
    "a bad listener": ("gateway --route-listener HTTP=a:70000", [], ["PROTOCOL=NAME[:PORT]"]),
    "a bad domain": ("gateway --route-domain *.test", [], ["--route-domain"]),
    "a bad annotation": ("ingress --route-redirect-annotations a", [], ["KEY=VALUE"]),
}


@pytest.mark.parametrize(("flags", "objects", "causes"), REFUSED.values(), ids=REFUSED)
def test_a_refusal_lists_each_cause_and_prints_nothing(flags, objects, causes):
    lines = str(convert(f"--routes {flags}", *objects).exception).removeprefix(routes.HEADING).strip()
    assert all(cause in line for cause, line in zip(causes, lines.splitlines(), strict=True)), lines


def test_no_misplaced_value_gives_a_traceback():
    full = route(spec__tls=OWN, spec__port__targetPort=9000, spec__alternateBackends=[{"name": "web"}])
    for sample, other in ((full, NAMED), (NAMED, full)):
        for path in paths(sample):
            for value in WRONG_VALUES[::2]:
                convert("--routes gateway", changed(sample, {path: value}), other, LISTENING)


ALLOW_LIST = {"Route/angular-scaffold-siteminder-route": "ip_whitelist"}
CORPUS = {
    "ingress": (routetargets.ingress, ALLOW_LIST | {"Route/gitlab-ce": "cannot do passthrough"}),
    "gateway": (
        routetargets.gateway,
        ALLOW_LIST | {"Route/minio-route": "Service/minio is not in the input"},
    ),
}


@corpus.needed
@pytest.mark.parametrize(("target", "real_causes"), CORPUS.values(), ids=CORPUS)
def test_every_route_of_the_corpus_is_translated_or_refused_with_its_real_cause(target, real_causes):
    translated, warnings = 0, []
    for objects in corpus.with_routes():
        made = routes.translate(
            objects, target("apps.test"), namespace="shop", accept_losses=True, warn=warnings.append
        )
        entrances = {o["metadata"]["name"] for o in made if o["kind"] in ("Ingress", "HTTPRoute", "TLSRoute")}
        translated += sum(obj["metadata"]["name"] in entrances for obj in filter(kinds.is_route, objects))
    refused = dict(each.split(": left out: ") for each in warnings if ": left out: " in each)
    assert (translated, refused.keys()) == (10, real_causes.keys())
    assert all(cause in refused[label] for label, cause in real_causes.items())
