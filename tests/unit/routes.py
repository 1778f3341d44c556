"""Routes, their surroundings, and the CRDs that judge what is made of them."""

import itertools
from functools import cache

import jsonschema
import msgspec

from apis import kubeyaml
from apis.route import Route
from controller.routes.backends import KnownService, ServicePort, ServicePorts
from controller.routes.targets import GatewayTarget, IngressTarget
from controller.routes.translation import RouteSurroundings, translate
from tests.e2e.harness import pki, require
from tests.e2e.harness.routes import CRDS

HOST = "shop.apps.test"
HAPROXY = "haproxy.router.openshift.io/"
ROOT = pki.issue("root")
PAIR, OTHER_PAIR = pki.issue(HOST, ROOT), pki.issue(HOST, ROOT)
OPEN = {"allowedRoutes": {"namespaces": {"from": "All"}}}
LISTENERS = (
    {"name": "http", "protocol": "HTTP", "port": 80},
    {"name": "https", "protocol": "HTTPS", "port": 443, "hostname": "*.apps.test", **OPEN},
)
GATEWAY = GatewayTarget("edge", "public", LISTENERS)
INGRESS = IngressTarget("public", {"https": "only"}, {"redirect": "on"})
SERVICE = KnownService(ServicePorts(ports=(ServicePort("main", 80, 8080),)))

_serial = itertools.count(1)


def route(name="web", namespace="shop", *, second=None, annotations=None, status=None, **spec):
    """Each is younger than the one before, unless `second` says when it was made."""
    serial = next(_serial)
    metadata = {
        "name": name,
        "namespace": namespace,
        "uid": f"{namespace}/{name}",
        "resourceVersion": str(serial),
        "creationTimestamp": f"{serial if second is None else second:012}",
        "annotations": {(k if "/" in k else HAPROXY + k): value for k, value in (annotations or {}).items()},
    }
    spec = {"host": HOST, "to": {"name": "web"}, **spec}
    return msgspec.convert({"metadata": metadata, "spec": spec, "status": status or {}}, Route)


def own(pair=PAIR, **tls):
    return {"termination": "edge", "certificate": pair.certificate, "key": pair.key, **tls}


def outcomes(target, *routes, services=None, **more):
    services = {"web": SERVICE, "next": SERVICE} if services is None else services
    around = RouteSurroundings({each.metadata.namespace: services for each in routes}, **more)
    found = translate(routes[0].spec.host, routes, target, around)
    return sorted(found, key=lambda outcome: [id(each) for each in routes].index(id(outcome.route)))


def one(target, services=None, **options):
    return outcomes(target, route(**options), services=services)[0]


def objects(outcome):
    assert outcome.refusal is None, outcome.refusal
    return {f"{obj['kind']}/{obj['metadata']['name']}": obj for obj in outcome.objects}


def reasons(found):
    return [outcome.refusal and outcome.refusal.reason.value for outcome in found]


@cache
def validator(kind):
    require(CRDS.is_dir(), "Gateway API's CRDs beside the repository")
    (file,) = CRDS.glob(f"*_{kind.lower().removesuffix('y')}*s.yaml")
    (definition,) = kubeyaml.load_all(file.read_text())
    (version,) = (each for each in definition["spec"]["versions"] if each["name"] == "v1")
    return jsonschema.Draft4Validator(version["schema"]["openAPIV3Schema"])
