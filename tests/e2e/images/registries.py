"""Registries for image tests: Debian's own, and a scripted one for what that cannot be made to do."""

import base64
import contextlib
import hashlib
import json
import shutil
import socket
import ssl
import subprocess
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

import urllib3

from rollkeeper.sandbox import certificates, images, processes
from rollkeeper.sandbox.ports import free_port
from tests.e2e.harness import eventually, require

USER, PASSWORD = "robot", "s3cret:pa55-word"


def basic(user=USER, password=PASSWORD):
    return "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()


def docker_config(host, password=PASSWORD, user=USER):
    return {"auths": {host: {"auth": basic(user, password).removeprefix("Basic ")}}}


def pull_secret(host, *, password=PASSWORD, legacy=False, name="pull", user=USER):
    kind = "dockercfg" if legacy else "dockerconfigjson"
    content = {f"https://{host}": {"username": user, "password": password}}
    return {
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": name},
        "type": f"kubernetes.io/{kind}",
        "stringData": {f".{kind}": json.dumps(content if legacy else docker_config(host, password, user))},
    }


def docker_tag(name, image, **policy):
    return {"name": name, "from": {"kind": "DockerImage", "name": image}, "importPolicy": policy}


def stream_tag(name, source, *, kind="ImageStreamTag", **fields):
    return {"name": name, "from": {"kind": kind, "name": source, **fields}}


def tag_status(ns, name):
    stream, _, tag = name.partition(":")
    entries = ns.get("is", stream).get("status", {}).get("tags", [])
    return next((entry for entry in entries if entry["tag"] == tag), {})


def digests(ns, name):
    """The tag's history, newest first."""
    return [item.get("image", "") for item in tag_status(ns, name).get("items", [])]


def wait_head(ns, name, digest):
    eventually(lambda: digests(ns, name)[0], f"the head of {name}", equals=digest)


def wait_failure(ns, name, reason):
    def failure():
        condition = tag_status(ns, name)["conditions"][0]
        assert (condition["type"], condition["status"], condition["reason"]) == (
            "ImportSuccess",
            "False",
            reason,
        )
        return condition["message"]

    return eventually(failure, f"{name} to fail with {reason}")


def wait_lookups(controller, source, count):
    """Return once the controller has had `count` more answers of that kind."""

    def total():
        return controller.metrics().total("rollkeeper_image_lookups_total", source=source)

    wanted = total() + count
    eventually(lambda: total() >= wanted, f"{count} more look-ups")


def notify(url, token, *names, digest="sha256:" + "0" * 64):
    """Send what distribution sends for a push of each `host/repository:tag`."""
    events = []
    for name in names:
        host, _, rest = name.partition("/")
        repository, _, tag = rest.partition(":")
        target = {"repository": repository, "tag": tag, "digest": digest}
        events.append({"action": "push", "request": {"host": host}, "target": target})
    headers = {"Authorization": f"Bearer {token}"}
    return urllib3.request("POST", url, json={"events": events}, headers=headers, timeout=60, retries=False)


class Distribution:
    """`docker-registry` on a loopback port. With `secure`, it has TLS and a password."""

    def __init__(self, directory, *, secure=False):
        require(shutil.which("docker-registry") and shutil.which("htpasswd"), "docker-registry and htpasswd")
        self.directory = directory / uuid.uuid4().hex[:8]
        self.directory.mkdir()
        self.host = f"127.0.0.1:{free_port()}"
        self.ca_file = self.directory / "pki" / "ca.crt"
        self.auth_file = self.directory / "config.json"
        self.auth_file.write_text(json.dumps(docker_config(self.host)))
        self._process = None
        self._config = {
            "version": "0.1",
            "log": {"level": "error", "accesslog": {"disabled": True}},
            "storage": {"filesystem": {"rootdirectory": str(self.directory / "data")}},
            "http": {"addr": self.host},
        }
        certificates.write_all(pki := self.ca_file.parent)
        if secure:
            passwords = self.directory / "htpasswd"
            subprocess.run(["htpasswd", "-Bbc", passwords, USER, PASSWORD], check=True, capture_output=True)
            self._config["auth"] = {"htpasswd": {"realm": "test", "path": str(passwords)}}
            self._config["http"]["tls"] = {"certificate": f"{pki}/serving.crt", "key": f"{pki}/serving.key"}

    def start(self, webhook_url=None, token=None):
        if webhook_url:
            headers = {"Authorization": [f"Bearer {token}"]}
            endpoint = {
                "name": "e2e",
                "url": webhook_url,
                "headers": headers,
                "timeout": "30s",
                "backoff": "1s",
            }
            self._config["notifications"] = {"endpoints": [endpoint]}
        (file := self.directory / "registry.yaml").write_text(json.dumps(self._config))
        self._process = subprocess.Popen(
            ["docker-registry", "serve", file], env=processes.clean_environment(), stderr=subprocess.DEVNULL
        )

        def listening():
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", int(self.host.partition(":")[2]))) == 0

        eventually(listening, "the registry to listen")
        return self

    def stop(self):
        if self._process:
            self._process.kill()
            self._process.wait()

    def push(self, ns, name):
        """Push a new image to `repository:tag` with crane, and return its digest."""
        (layer := self.directory / "layer.tar").write_bytes(images.unique_layer())
        env = {"DOCKER_CONFIG": str(self.directory), "SSL_CERT_FILE": str(self.ca_file)}
        return (
            ns.crane("append", "-f", layer, "-t", f"{self.host}/{name}", env=env).stdout.strip().split("@")[1]
        )


class Scripted(ThreadingHTTPServer):
    """Serves its tags in every repository, unless `script(request)` gives (status, headers, body)."""

    # With the default of 5, the kernel drops connections that arrive together, and some time out.
    request_queue_size = socket.SOMAXCONN

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        self.host = f"127.0.0.1:{self.server_port}"
        self.manifests = {}
        self.requests = []
        self.script = lambda request: None
        self.released = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def push(self, tag="latest"):
        body = json.dumps({"schemaVersion": 2, "annotations": {"build": uuid.uuid4().hex}}).encode()
        self.manifests[tag] = body
        return _digest(body)

    def stall(self, request):
        """A script that answers only once `released` is set."""
        self.released.wait()

    def stop(self):
        self.released.set()
        self.shutdown()
        self.server_close()


def _digest(body):
    return f"sha256:{hashlib.sha256(body).hexdigest()}"


class _Handler(BaseHTTPRequestHandler):
    def handle(self):
        with contextlib.suppress(ConnectionError, ssl.SSLError):
            # Hang up on a TLS handshake, which might otherwise wait for a line end that never comes.
            if self.rfile.peek(1)[:1] != b"\x16":
                super().handle()

    def do_GET(self):
        url = urlsplit(self.path)
        request = SimpleNamespace(
            method=self.command,
            url=self.path,
            path=url.path,
            query=dict(parse_qsl(url.query)),
            scopes=[value for name, value in parse_qsl(url.query) if name == "scope"],
            headers=self.headers,
        )
        self.server.requests.append(request)
        status, headers, body = self.server.script(request) or self._manifest(url.path.rpartition("/")[2])
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_CONNECT = do_GET

    def _manifest(self, tag):
        body = self.server.manifests.get(tag)
        return (200, {"Docker-Content-Digest": _digest(body)}, body) if body else (404, {}, b"")

    def log_message(self, *_):
        pass
