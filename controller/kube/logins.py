"""Reads a kubeconfig's user, and its cluster's authority, into what a request presents. It blocks."""

import base64
import math
import ssl
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import certifi
from kubernetes import client, config

from apis.loose import Json, mapping
from controller.kube import plugins
from controller.kube.errors import NoCredentials
from controller.kube.kubeconfig import AuthInfo, Cluster

REREAD_SECONDS = 5
# A request must not set out with a token that expires on the way.
EXPIRY_MARGIN_SECONDS = 10


@dataclass(frozen=True)
class Login:
    authorization: str = field(default="", repr=False)
    key_pair: bytes = field(default=b"", repr=False)
    """PEM of the client certificate and its key."""
    authority: bytes = b""
    """PEM of whom to trust. Empty means the system's authorities."""
    renew_at: float = math.inf
    expires_at: float = math.inf


class Logins:
    def __init__(self, cluster: Cluster, user: AuthInfo) -> None:
        self._cluster = cluster
        self._user = user

    def read(self) -> Login:
        """As in kubectl, a token, a password or a certificate in the kubeconfig makes its plugin idle."""
        cluster, user = self._cluster, self._user
        authority = _bytes(
            "certificate-authority", cluster.certificate_authority, cluster.certificate_authority_data
        )
        key_pair = b""
        if user.client_certificate or user.client_certificate_data:
            key_pair = b"\n".join(
                (
                    _bytes("client-certificate", user.client_certificate, user.client_certificate_data),
                    _bytes("client-key", user.client_key, user.client_key_data),
                )
            )
        authorization = self._authorization()
        if not user.plugin or authorization or key_pair:
            changing = (
                cluster.certificate_authority,
                user.client_certificate,
                user.token_file,
                user.auth_provider,
            )
            return Login(
                authorization,
                key_pair,
                authority,
                time.time() + REREAD_SECONDS if any(changing) else math.inf,
            )
        issued = plugins.run(user.plugin, cluster, authority)
        if issued.client_certificate_data:
            key_pair = f"{issued.client_certificate_data}\n{issued.client_key_data}".encode()
        expires_at = issued.expiration_timestamp.timestamp() if issued.expiration_timestamp else math.inf
        authorization = _bearer(issued.token, "the credential plugin's token") if issued.token else ""
        return Login(authorization, key_pair, authority, expires_at - EXPIRY_MARGIN_SECONDS, expires_at)

    def _authorization(self) -> str:
        user = self._user
        if user.token_file:
            try:
                return _bearer(_bytes("tokenFile", user.token_file).decode("latin-1"), user.token_file)
            except NoCredentials:
                if not user.token:
                    raise
        if user.token:
            return _bearer(user.token, "the kubeconfig's token")
        if user.username:
            return "Basic " + base64.b64encode(f"{user.username}:{user.password}".encode()).decode()
        return _provided(user.auth_provider) if user.auth_provider else ""


def of_configuration(configuration: Any) -> Login:
    """From the Kubernetes library's own settings, for a program that made them itself."""
    bearer = configuration.auth_settings().get("BearerToken") or {}
    files = filter(None, (configuration.cert_file, configuration.cert_file and configuration.key_file))
    return Login(
        (bearer.get("value") or "").strip(),
        b"\n".join(_bytes("client certificate", path) for path in files),
        _bytes("certificate authority", configuration.ssl_ca_cert or ""),
        time.time() + REREAD_SECONDS,
    )


def _bytes(name: str, path: str, data: str = "") -> bytes:
    if not path:
        try:
            return base64.b64decode("".join(data.split()), validate=True)
        except ValueError:
            raise NoCredentials(f"the kubeconfig's {name}-data is not base64; encode it") from None
    try:
        content = Path(path).read_bytes()
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", "it is no valid path")
        raise NoCredentials(f"cannot read the {name} {path}: {cause}; check the kubeconfig") from None
    if not content.strip():
        raise NoCredentials(f"the {name} {path} is empty; check what writes it")
    return content


def _bearer(token: str, subject: str) -> str:
    token = token.strip()
    # The HTTP libraries would refuse it with a message that quotes it.
    if not (token and token.isascii() and token.isprintable()):
        raise NoCredentials(f"{subject} is not one line of ASCII text; check what writes it")
    return f"Bearer {token}"


def _provided(provider: Json) -> str:
    """The library renews an `auth-provider`'s token, and keeps the new one in `provider`."""
    settings = mapping(provider.get("config"))
    if not settings.get("idp-certificate-authority-data"):
        # Without one, the library would trust any server with the refresh token.
        system = ssl.get_default_verify_paths().cafile or certifi.where()
        settings.setdefault("idp-certificate-authority", system)
    document = {
        "clusters": [{"name": "only", "cluster": {"server": "http://unused.invalid"}}],
        "users": [{"name": "only", "user": {"auth-provider": provider}}],
        "contexts": [{"name": "only", "context": {"cluster": "only", "user": "only"}}],
    }
    configuration = client.Configuration()
    try:
        config.load_kube_config_from_dict(document, "only", configuration, persist_config=False)
        authorization = of_configuration(configuration).authorization
    except Exception:
        # Its errors have many types, and can quote a token.
        authorization = ""
    if not authorization:
        raise NoCredentials(
            f"the kubeconfig's auth-provider {provider.get('name')!r} gave no token; "
            "log in again, or move to its credential plugin"
        )
    return _bearer(authorization.removeprefix("Bearer "), "the auth-provider's token")
