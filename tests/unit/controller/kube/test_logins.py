"""The old `auth-provider: oidc`, against an identity provider on loopback."""

import base64
import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from controller.kube.errors import NoCredentials
from controller.kube.kubeconfig import AuthInfo, Cluster
from controller.kube.logins import Logins
from rollkeeper.sandbox import certificates


def token(expires_at):
    return f"e30.{base64.urlsafe_b64encode(json.dumps({'exp': expires_at}).encode()).decode().rstrip('=')}.x"


EXPIRED, FRESH = token(1), token(2**32)


class Provider(BaseHTTPRequestHandler):
    def do_GET(self):
        self.reply(token_endpoint=f"{self.server.url}/token")

    def do_POST(self):
        self.server.refreshes.append(self.rfile.read(int(self.headers["Content-Length"])))
        self.reply(id_token=FRESH, refresh_token="second", access_token="unused", token_type="Bearer")

    def reply(self, **fields):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(fields).encode())


@pytest.fixture
def provider(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    with HTTPServer(("127.0.0.1", 0), Provider) as server:
        certificates.write_all(tmp_path / "pki")
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(tmp_path / "pki" / "serving.crt", tmp_path / "pki" / "serving.key")
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.url, server.refreshes = f"https://127.0.0.1:{server.server_port}", []
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.shutdown()


def logins(provider, **more):
    settings = {"id-token": EXPIRED, "refresh-token": "first", "client-id": "a", "client-secret": "b"}
    settings |= {"idp-issuer-url": provider.url, **more}
    return Logins(Cluster(), AuthInfo(auth_provider={"name": "oidc", "config": settings}))


def test_an_expired_token_is_refreshed_once(provider, tmp_path):
    source = logins(provider, **{"idp-certificate-authority": str(tmp_path / "pki" / "ca.crt")})
    assert source.read().authorization == source.read().authorization == f"Bearer {FRESH}"
    assert len(provider.refreshes) == 1


def test_the_refresh_token_goes_to_no_server_that_is_not_trusted(provider):
    with pytest.raises(NoCredentials, match="'oidc' gave no token"):
        logins(provider).read()
    assert provider.refreshes == []
