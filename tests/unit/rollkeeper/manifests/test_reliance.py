import json

import pytest
from typer.testing import CliRunner

from rollkeeper.cli import app
from rollkeeper.errors import UserError
from rollkeeper.manifests import reliance
from tests.unit.sample_manifests import changed, config, stream
from triggers import shortnames

RBAC = "rbac.authorization.k8s.io/v1"
ROUTER = {"namespaceSelector": {"matchLabels": {"network.openshift.io/policy-group": "ingress"}}}
NEIGHBOURS = {"podSelector": {}}
INJECT = "service.beta.openshift.io/inject-cabundle"


def named(kind, version="v1", **changes):
    return changed({"apiVersion": version, "kind": kind, "metadata": {"name": "web"}}, changes)


def namespace(name):
    return {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": name}}}


def policy(**spec):
    return named("NetworkPolicy", "networking.k8s.io/v1", spec=spec)


def admits(*peers):
    return policy(ingress=[{"from": list(peers)}])


def binding(role, kind="ClusterRole"):
    return named("RoleBinding", RBAC, roleRef={"kind": kind, "name": role})


def serving(stage):
    return named(
        "Service", metadata__annotations={f"service.{stage}.openshift.io/serving-cert-secret-name": "tls"}
    )


CASES = {
    "serving certificate": (serving("beta"), ["serving-certificate"]),
    "its older name": (serving("alpha"), ["serving-certificate"]),
    "CA injection": (named("ConfigMap", metadata__annotations={INJECT: "true"}), ["ca-bundle"]),
    "CA injection turned off": (named("ConfigMap", metadata__annotations={INJECT: "false"}), []),
    "trusted bundle": (
        named("ConfigMap", metadata__labels={"config.openshift.io/inject-trusted-cabundle": "true"}),
        ["ca-bundle"],
    ),
    "the service CA as a volume": (
        config(pod__volumes=[{"name": "ca", "configMap": {"name": "openshift-service-ca.crt"}}]),
        ["ca-bundle"],
    ),
    "the service CA as a file": (
        config(container__args=["--ca=/var/run/secrets/kubernetes.io/serviceaccount/service-ca.crt"]),
        ["ca-bundle"],
    ),
    "OAuth client": (
        named(
            "ServiceAccount", metadata__annotations={"serviceaccounts.openshift.io/oauth-redirecturi.a": "/"}
        ),
        ["oauth"],
    ),
    "OAuth proxy": (config(container__args=["-provider=openshift"]), ["oauth"]),
    "another proxy": (config(container__image="reg.example/oauth2-proxy/oauth2-proxy"), []),
    "SCC binding": (binding("system:openshift:scc:anyuid"), ["scc"]),
    "SCC role": (named("Role", RBAC, rules=[{"resources": ["securitycontextconstraints"]}]), ["scc"]),
    "required SCC": (
        config(spec__template__metadata__annotations={"openshift.io/required-scc": "nonroot"}),
        ["scc"],
    ),
    "OpenShift's role": (binding("cluster-reader"), ["role"]),
    "an own role of that name": (binding("cluster-reader", "Role"), []),
    **{
        role: (binding(role), [])
        for role in ("view", "system:image-puller", "system:deployer", "registry-admin")
    },
    "the router": (admits(ROUTER), ["network"]),
    "the router and neighbours": (admits(NEIGHBOURS, namespace("openshift-ingress")), ["network"]),
    "the router's newer label": (
        admits({"namespaceSelector": {"matchLabels": {"policy-group.network.openshift.io/ingress": ""}}}),
        ["network"],
    ),
    "the router and another": (admits(ROUTER, namespace("ingress-nginx")), []),
    "the router and everyone": (policy(ingress=[{"from": [ROUTER]}, {}]), []),
    "only neighbours": (admits(NEIGHBOURS), []),
    "monitoring": (admits(namespace("openshift-monitoring")), ["network"]),
    "DNS": (policy(egress=[{"to": [namespace("openshift-dns")]}, {"ports": [{"port": 443}]}]), ["network"]),
    "either DNS": (
        policy(egress=[{"to": [namespace(name)]} for name in ("openshift-dns", "kube-system")]),
        [],
    ),
    "local lookup": (stream(lookupPolicy={"local": True}), ["image-lookup"]),
    "no local lookup": (stream(lookupPolicy={"local": False}), []),
    "resolve-names": (named("Pod", metadata__annotations={shortnames.ANNOTATION: "*"}), ["image-lookup"]),
    "resolve-names on a config": (config(metadata__annotations={shortnames.ANNOTATION: "*"}), []),
    "a plain config": (config(), []),
}


@pytest.mark.parametrize(("obj", "topics"), CASES.values(), ids=CASES)
def test_what_only_openshift_does_is_found_and_stops_a_strict_run(obj, topics):
    found = list(reliance.of(obj))
    assert [each.topic for each in found] == topics

    result = CliRunner().invoke(app, ["convert", "--strict", "-f", "-"], input=json.dumps(obj))
    assert isinstance(result.exception, UserError) == bool(topics)
    assert result.stderr.splitlines() == [
        f"warning: standard input: {obj['kind']}/web: {each.cause}; {each.fix}" for each in found
    ]
