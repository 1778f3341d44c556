"""Routes, a Gateway, and a real Traefik that reads the cluster from outside and listens on loopback."""

import contextlib
import http.client
import json
import socket
import ssl
from dataclasses import dataclass
from pathlib import Path

from apis import route as api
from rollkeeper.sandbox.ports import free_port
from rollkeeper.sandbox.processes import Command, Process
from tests.e2e.harness import pki, tools
from tests.e2e.harness.waiting import eventually, require

CRDS = Path(__file__).parents[4] / "shared" / "gateway-api"
GATEWAY_API = "gateway.networking.k8s.io/v1"
HTTPS_ONLY = {"traefik.ingress.kubernetes.io/router.entrypoints": "websecure"}
REDIRECT = {"traefik.ingress.kubernetes.io/router.middlewares": "to-https@file"}


def route(name="web", *, to="web", annotations=None, **spec):
    metadata = {"name": name, "annotations": annotations or {}}
    backend = to if isinstance(to, dict) else {"name": to}
    return {
        "apiVersion": api.API_VERSION,
        "kind": "Route",
        "metadata": metadata,
        "spec": {"to": backend, **spec},
    }


def backend(name="web", *, port=80, target=8080, **spec):
    ports = [{"name": "main", "port": port, "targetPort": target}]
    spec = {"selector": {"app": name}, "ports": ports, **spec}
    return {"apiVersion": "v1", "kind": "Service", "metadata": {"name": name}, "spec": spec}


def own_certificate(pair, **tls):
    return {"termination": "edge", "certificate": pair.certificate, "key": pair.key, **tls}


def wait_verdict(ns, name="web", reason=""):
    """The message of `Admitted`, once it has that reason. "" is admitted with no warning."""
    __tracebackhide__ = True
    status = {"": "True", "WithWarnings": "True", "Pending": "Unknown"}.get(reason, "False")

    def message():
        found = ns.get("route", name)["status"]["ingress"][0]["conditions"][0]
        assert (found["status"], found.get("reason", "")) == (status, reason), found
        return [found.get("message", "")]

    return eventually(message, f"Route/{name}")[0]


def install_gateway_api(ns):
    require(CRDS.is_dir(), "Gateway API's CRDs beside the repository")
    ns.kubectl("apply", "--server-side", "-f", CRDS)
    # `kubectl wait` reads the server's cache, and fails at once if that lacks the object as yet.
    eventually(lambda: ns.kubectl("wait", "--for=condition=Established", "-f", CRDS))


@dataclass(frozen=True)
class Reply:
    status: int
    headers: dict
    body: str


class Traefik(contextlib.AbstractContextManager):
    """`provider` is "ingress" or "gateway". Its default certificate, from `authority`, names `*.<domain>`."""

    def __init__(self, ns, provider, domain, program=None):
        self.http, self.https = (("127.0.0.1", free_port()) for _ in range(2))
        self.authority = pki.issue("test-authority")
        self._ns, self._domain = ns, domain
        self._wildcard = pki.issue(f"*.{domain}", self.authority)
        directory, ping = ns.cluster.directory, f"127.0.0.1:{free_port()}"
        certificate = dict(
            zip(("certFile", "keyFile"), self._wildcard.write(directory / "wildcard"), strict=True)
        )
        extras = {
            "http": {"middlewares": {"to-https": {"redirectScheme": {"scheme": "https"}}}},
            "tls": {"stores": {"default": {"defaultCertificate": certificate}}},
        }
        (directory / "traefik-extras.yaml").write_text(json.dumps(extras))
        argv = [
            str(program or tools.traefik()),
            # It would call its maker.
            "--global.checknewversion=false",
            "--global.sendanonymoususage=false",
            f"--entrypoints.web.address=127.0.0.1:{self.http[1]}",
            f"--entrypoints.websecure.address=127.0.0.1:{self.https[1]}",
            f"--entrypoints.traefik.address={ping}",
            "--ping",
            "--providers.providersthrottleduration=50ms",
            f"--providers.kubernetes{provider}",
        ]
        if provider == "ingress":
            argv += [
                "--entrypoints.websecure.http.tls",
                "--providers.kubernetesingress.strictprefixmatching",
                "--providers.kubernetesingress.allowemptyservices",
                f"--providers.file.filename={directory / 'traefik-extras.yaml'}",
            ]
        command = Command(argv, {"KUBECONFIG": str(ns.sandbox.kubeconfig)}, f"http://{ping}/ping")
        self._process = Process(directory, "traefik").define(command)

    def __enter__(self):
        self._process.start()
        return self

    def __exit__(self, *_):
        self._process.kill()
        print(self._process.log_file.read_text()[-3000:])

    def create_gateway(self, name="public", allowed=None):
        """With the listeners `http` and `https`, in the namespace that was given."""
        ns, allowed = self._ns, {"allowedRoutes": {"namespaces": allowed or {"from": "All"}}}
        ns.create(tls_secret("wildcard", self._wildcard))
        its_class = {
            "metadata": {"name": "traefik"},
            "spec": {"controllerName": "traefik.io/gateway-controller"},
        }
        ns.client.apply({"apiVersion": GATEWAY_API, "kind": "GatewayClass", **its_class})
        secure = {"hostname": f"*.{self._domain}", "tls": {"certificateRefs": [{"name": "wildcard"}]}}
        listeners = [
            {"name": "http", "protocol": "HTTP", "port": self.http[1], **allowed},
            {"name": "https", "protocol": "HTTPS", "port": self.https[1], **secure, **allowed},
        ]
        spec = {"gatewayClassName": "traefik", "listeners": listeners}
        return ns.create(
            {"apiVersion": GATEWAY_API, "kind": "Gateway", "metadata": {"name": name}, "spec": spec}
        )

    def ask(self, url, *, trust=None, headers=None):
        """One request. Over HTTPS, the certificate must be for the host, and from `trust` or `authority`."""
        scheme, _, rest = url.partition("://")
        host, _, path = rest.partition("/")
        connection = http.client.HTTPConnection(host)
        with contextlib.closing(connection):
            try:
                connection.sock = socket.create_connection(getattr(self, scheme), timeout=20)
                if scheme == "https":
                    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
                    context.load_verify_locations(cadata=(trust or self.authority).certificate)
                    connection.sock = context.wrap_socket(connection.sock, server_hostname=host)
                connection.request("GET", f"/{path}", headers=headers or {})
                response = connection.getresponse()
                return Reply(response.status, dict(response.headers), response.read().decode())
            except (OSError, http.client.HTTPException) as error:
                return Reply(0, {}, repr(error))

    def wait_for(self, url, body, **options):
        __tracebackhide__ = True
        eventually(lambda: self.ask(url, **options).body, url, equals=body)


def tls_secret(name, pair):
    data = {"tls.crt": pair.certificate, "tls.key": pair.key}
    header = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}}
    return header | {"type": "kubernetes.io/tls", "stringData": data}
