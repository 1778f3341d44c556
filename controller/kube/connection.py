"""The way to the API server: its address, TLS, any proxy, and our credentials.

The client, the watchers and the gateway's relay all get their connections here.
"""

import os
import ssl
from collections.abc import Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import aiohttp
import msgspec
import urllib3
import yaml
from cachetools import TTLCache
from kubernetes import client, config
from kubernetes.client.rest import should_bypass_proxies

from controller.kube.errors import ConnectionSettingsError

_POD_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
# The library's token refresh rereads all its settings. It renews well ahead of an expiry.
_CREDENTIAL_SECONDS = 5


@dataclass(frozen=True)
class Connection:
    configuration: Any
    namespace: str
    """The context's namespace, or the pod's."""

    @property
    def host(self) -> str:
        return str(self.configuration.host).rstrip("/")

    @property
    def proxy(self) -> str | None:
        bypass = should_bypass_proxies(self.host, self.configuration.no_proxy or "")
        return None if bypass else self.configuration.proxy or None

    def url(self, path: str, params: Mapping[str, str] | None = None) -> str:
        return self.host + path + (f"?{urlencode(list(params.items()))}" if params else "")

    def auth_headers(self) -> dict[str, str]:
        """Read afresh, because tokens rotate."""
        bearer = self.configuration.auth_settings().get("BearerToken")
        return {"Authorization": bearer["value"].strip()} if bearer and bearer["value"] else {}

    def tls(self) -> ssl.SSLContext:
        configuration = self.configuration
        context = ssl.create_default_context(cafile=configuration.ssl_ca_cert)
        if configuration.cert_file:
            context.load_cert_chain(configuration.cert_file, configuration.key_file)
        if not configuration.verify_ssl:
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        return context

    def blocking_pool(self) -> urllib3.PoolManager:
        """For a thread. It never retries."""
        tls = self.tls()
        options: dict[str, Any] = {"ssl_context": tls, "cert_reqs": tls.verify_mode, "retries": False}
        if self.configuration.tls_server_name:
            options["server_hostname"] = self.configuration.tls_server_name
        return urllib3.ProxyManager(self.proxy, **options) if self.proxy else urllib3.PoolManager(**options)


class Pool:
    """Connections for the event loop. A `limit` of 0 is none."""

    def __init__(self, connection: Connection, *, limit: int, compress: bool = True) -> None:
        self._connection = connection
        self._credentials: TTLCache[None, dict[str, str]] = TTLCache(1, _CREDENTIAL_SECONDS)
        tls = connection.tls()
        # At first use, since a session needs a running loop.
        self._session = cache(
            lambda: aiohttp.ClientSession(
                connector=aiohttp.TCPConnector(limit=limit, ssl=tls),
                cookie_jar=aiohttp.DummyCookieJar(),
                proxy=connection.proxy,
                skip_auto_headers=[] if compress else ["Accept-Encoding"],
            )
        )

    async def aclose(self) -> None:
        await self._session().close()

    def request(
        self,
        method: str,
        path: str,
        *,
        params: Mapping[str, str] | None,
        headers: Sequence[tuple[str, str]],
        body: Any,
        timeout: aiohttp.ClientTimeout,
        redirects: bool = False,
    ) -> AbstractAsyncContextManager[aiohttp.ClientResponse]:
        if (credentials := self._credentials.get(None)) is None:
            credentials = self._credentials[None] = self._connection.auth_headers()
        own = () if any(name == "Authorization" for name, _ in headers) else credentials.items()
        return self._session().request(
            method,
            self._connection.url(path, params),
            headers=[*own, *headers],
            data=body if body is None or isinstance(body, bytes) else msgspec.json.encode(body),
            timeout=timeout,
            allow_redirects=redirects,
            server_hostname=self._connection.configuration.tls_server_name,
        )


def connect(kubeconfig: str = "", context: str = "") -> Connection:
    configuration = client.Configuration()
    configuration.retries = False
    kubeconfig = kubeconfig or os.environ.get("KUBECONFIG", "")
    in_cluster = not kubeconfig and not context and _POD_NAMESPACE.exists()
    source = "the pod's service account" if in_cluster else kubeconfig or "~/.kube/config"
    try:
        if in_cluster:
            config.load_incluster_config(configuration)
            return Connection(configuration, _POD_NAMESPACE.read_text().strip())
        config.load_kube_config(source, context or None, configuration, persist_config=False)
        contexts, current = config.list_kube_config_contexts(source) if not context else _contexts(source)
    except (config.ConfigException, OSError) as error:
        cause = str(error).split("\n")[0].rstrip(".")
    except (yaml.YAMLError, TypeError, AttributeError, ValueError):
        # The parser's own message quotes the file, which holds credentials.
        cause = "it is not a valid kubeconfig"
    else:
        chosen: Any = next((c for c in contexts if c["name"] == context), current)
        return Connection(configuration, chosen["context"].get("namespace") or "default")
    raise ConnectionSettingsError(
        f"cannot load the cluster's address from {source}: {cause}; set KUBECONFIG, or check --context"
    )


def _contexts(source: str) -> tuple[list[Any], None]:
    """The contexts of a kubeconfig that need not name a current one."""
    merged = config.kube_config.KubeConfigMerger(source).config
    return [entry.value for entry in merged["contexts"]], None
