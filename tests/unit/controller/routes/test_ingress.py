import pytest

from controller.routes.targets import IngressTarget
from tests.unit.routes import HOST, INGRESS, ROOT, objects, one

DELETE = [{"name": "X-User", "action": {"type": "Delete"}}]
ONLY, REDIRECT = INGRESS.https_only, INGRESS.redirect


def test_a_plain_route():
    path = {
        "path": "/api",
        "pathType": "Prefix",
        "backend": {"service": {"name": "web", "port": {"number": 80}}},
    }
    spec = {"ingressClassName": "public", "rules": [{"host": HOST, "http": {"paths": [path]}}]}
    assert one(INGRESS, path="/api/").objects == [
        {"apiVersion": "networking.k8s.io/v1", "kind": "Ingress", "metadata": {"name": "web"}, "spec": spec}
    ]


@pytest.mark.parametrize(
    ("target", "policy", "annotations", "warning"),
    [
        (INGRESS, "", ONLY, ""),
        (INGRESS, "Redirect", REDIRECT, ""),
        (INGRESS, "Allow", None, ""),
        (IngressTarget(), "Allow", None, ""),
        (IngressTarget(https_only=ONLY), "Redirect", ONLY, "refused, not redirected"),
        (IngressTarget(redirect=REDIRECT), "None", REDIRECT, "redirected, not refused"),
    ],
)
def test_plain_http_on_an_edge_route(target, policy, annotations, warning):
    outcome = one(target, tls={"insecureEdgeTerminationPolicy": policy})
    ingress = objects(outcome)["Ingress/web"]
    assert (ingress["metadata"].get("annotations"), ingress["spec"]["tls"]) == (
        annotations,
        [{"hosts": [HOST]}],
    )
    assert len(outcome.warnings) == bool(warning) and warning in "".join(outcome.warnings)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"tls": {}}, "TLSUnsupported"),
        ({"tls": {"insecureEdgeTerminationPolicy": "Redirect"}}, "TLSUnsupported"),
        ({"tls": {"termination": "passthrough"}}, "TLSUnsupported"),
        (
            {"tls": {"termination": "reencrypt", "destinationCACertificate": ROOT.certificate}},
            "TLSUnsupported",
        ),
        ({"annotations": {"rewrite-target": "/public"}}, "Unsupported"),
        ({"httpHeaders": {"actions": {"request": DELETE}}}, "Unsupported"),
    ],
)
def test_what_an_ingress_cannot_honour(options, reason):
    assert one(IngressTarget(), **options).refusal.reason == reason


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"httpHeaders": {"actions": {"response": DELETE}}}, "actions.response"),
        ({"tls": {}, "annotations": {"hsts_header": "max-age=60;preload"}}, "hsts_header"),
        ({"alternateBackends": [{"name": "next", "weight": 101}]}, "Service/next gets every request"),
    ],
)
def test_what_an_ingress_loses(options, words):
    (warning,) = one(INGRESS, **options).warnings
    assert words in warning


def test_a_rewrite_that_changes_nothing_is_no_obstacle():
    assert objects(one(INGRESS, path="/a", annotations={"rewrite-target": "/a/"}))
