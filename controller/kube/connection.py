"""The way to the API server: its address, TLS, any proxy, and our credentials.

The client, the watchers and the gateway's relay all get their connections here.
"""

import asyncio
import os
import ssl
import time
import weakref
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from typing import Any
from urllib.parse import quote, urlencode

import aiohttp
import msgspec
import urllib3
from kubernetes import client

from controller.kube import kubeconfig as kubeconfigs
from controller.kube import logins, proxies, transports, trust
from controller.kube.credentials import Credentials, Proof
from controller.kube.errors import ConnectionSettingsError, NoCredentials, Unavailable


@dataclass(frozen=True)
class Connection:
    configuration: Any
    """The Kubernetes library's settings."""
    namespace: str
    """The context's namespace, or the pod's."""
    read_login: Callable[[], logins.Login] | None = field(default=None, repr=False)
    """By default, the credentials are those of `configuration`."""
    impersonation: tuple[tuple[str, str], ...] = ()
    """The headers for the kubeconfig's `as`."""

    @property
    def host(self) -> str:
        return str(self.configuration.host).rstrip("/")

    @property
    def proxy(self) -> str | None:
        bypass = proxies.is_exempt(self.host, self.configuration.no_proxy or "")
        return None if bypass else self.configuration.proxy or None

    @cached_property
    def credentials(self) -> Credentials:
        configuration = self.configuration
        return Credentials(
            self.read_login or partial(logins.of_configuration, configuration),
            verify=configuration.verify_ssl,
            server_name=configuration.tls_server_name if transports.is_socks(self.proxy) else None,
        )

    def url(self, path: str, params: Mapping[str, str] | None = None) -> str:
        return self.host + path + (f"?{urlencode(list(params.items()))}" if params else "")

    def auth_headers(self) -> dict[str, str]:
        """Ask for each request, because tokens rotate. It may block."""
        return self.credentials.blocking().headers

    def tls(self) -> ssl.SSLContext:
        return self.credentials.blocking().tls

    def blocking_pool(self) -> urllib3.PoolManager:
        """With today's certificates. `BlockingPool` follows them as they rotate."""
        return transports.blocking_pool(self.proxy, self.tls(), self.configuration.tls_server_name)

    def no_answer(self, error: BaseException) -> Unavailable:
        where = self.host + transports.route(self.proxy)
        return Unavailable(0, f"no answer from {where}: {transports.cause_of(error)}")


class Pool:
    """Connections for the event loop. A `limit` of 0 is none."""

    def __init__(self, connection: Connection, *, limit: int, compress: bool = True) -> None:
        self._connection = connection
        # At first use, since a session needs a running loop.
        self._session = cache(
            lambda: transports.session(
                connection.proxy,
                limit=limit,
                cookie_jar=aiohttp.DummyCookieJar(),
                skip_auto_headers=[] if compress else ["Accept-Encoding"],
            )
        )

    async def aclose(self) -> None:
        await self._session().close()

    @asynccontextmanager
    async def request(
        self,
        method: str,
        path: str,
        *,
        params: Mapping[str, str] | None,
        headers: Sequence[tuple[str, str]],
        body: Any,
        timeout: aiohttp.ClientTimeout,
        redirects: bool = False,
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        connection = self._connection
        if (credential := connection.credentials.ready()) is None:
            credential, timeout = await self._renewed(timeout)
        as_us = not any(name == "Authorization" for name, _ in headers)
        own = [*credential.headers.items(), *connection.impersonation] if as_us else []
        async with self._session().request(
            method,
            connection.url(path, params),
            headers=[*own, *headers],
            data=body if body is None or isinstance(body, bytes) else msgspec.json.encode(body),
            timeout=timeout,
            allow_redirects=redirects,
            ssl=credential.tls,
            server_hostname=connection.configuration.tls_server_name,
        ) as response:
            if response.status == 401 and as_us:
                connection.credentials.refused(credential)
            yield response

    async def _renewed(self, timeout: aiohttp.ClientTimeout) -> tuple[Proof, aiohttp.ClientTimeout]:
        """The wait counts towards the request's time, or a write could outlast the lease that allows it."""
        started, seconds = time.monotonic(), timeout.total or timeout.connect
        try:
            credential = await asyncio.wait_for(self._connection.credentials.get(), seconds)
            if not timeout.total:
                return credential, timeout
            if (left := timeout.total - (time.monotonic() - started)) <= 0:
                raise TimeoutError
        except TimeoutError:
            raise NoCredentials(
                "the kubeconfig's credentials were not renewed in time; check its plugin"
            ) from None
        return credential, aiohttp.ClientTimeout(
            total=left,
            connect=timeout.connect,
            sock_read=timeout.sock_read,
            sock_connect=timeout.sock_connect,
        )


class BlockingPool:
    """Connections for one thread. It never retries."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._tls: ssl.SSLContext | None = None
        self._manager = urllib3.PoolManager()

    def get(
        self, path: str, params: Mapping[str, str], headers: Mapping[str, str], timeout: urllib3.Timeout
    ) -> urllib3.BaseHTTPResponse:
        """The response, with its body unread."""
        connection = self._connection
        credential = connection.credentials.blocking()
        if credential.tls is not self._tls:
            self._manager.clear()
            self._tls, server_name = credential.tls, connection.configuration.tls_server_name
            self._manager = transports.blocking_pool(connection.proxy, self._tls, server_name)
        sent = urllib3.HTTPHeaderDict({**headers, **credential.headers})
        for name, value in connection.impersonation:
            # `http.client` writes Latin-1, and the server reads UTF-8.
            sent.add(name, value.encode().decode("latin-1"))
        url = connection.url(path, params)
        response = self._manager.request("GET", url, headers=sent, timeout=timeout, preload_content=False)
        if response.status == 401:
            connection.credentials.refused(credential)
        return response


def connect(kubeconfig: str = "", context: str = "", *, command: bool = False) -> Connection:
    """Logs in once, so that a fault in the settings shows at the start.

    In a pod, a `command` whose context names no namespace takes the pod's, as kubectl does. A server does
    so only under the pod's account, so that its Lease stays where it is.
    """
    choice = kubeconfigs.choose(kubeconfig, context)
    cluster, user, namespace = choice.cluster, choice.user, choice.namespace
    if command and kubeconfigs.in_pod():
        namespace = namespace or os.environ.get("POD_NAMESPACE") or kubeconfigs.pod_namespace()
    elif choice.source == kubeconfigs.POD_SOURCE:
        namespace = namespace or kubeconfigs.pod_namespace()
    # As in kubectl, no credential crosses a network in the clear.
    in_the_clear = cluster.server.lower().startswith("http://") and not proxies.is_loopback(cluster.server)
    read_login = logins.Logins(cluster, kubeconfigs.AuthInfo() if in_the_clear else user).read
    connection = Connection(_configuration(choice), namespace or "default", read_login, _impersonation(user))
    try:
        _lend(connection, connection.credentials.blocking().login)
    except NoCredentials as error:
        raise ConnectionSettingsError(f"cannot log in with {choice.source}: {error}") from None
    return connection


def _configuration(choice: kubeconfigs.Choice) -> Any:
    cluster = choice.cluster
    # `proxy-url` holds for loopback too, and whatever NO_PROXY says.
    proxy = cluster.proxy_url or proxies.proxy_for(cluster.server) or ""
    if proxy and (fault := transports.proxy_fault(proxy)):
        variable = f"{cluster.server.partition(':')[0].upper()}_PROXY"
        subject = f"proxy-url in {choice.source}" if cluster.proxy_url else variable
        raise ConnectionSettingsError(f"{subject} {fault}")
    configuration = client.Configuration(cluster.server, proxy=proxy, no_proxy="")
    configuration.retries = False
    configuration.verify_ssl = not cluster.insecure_skip_tls_verify
    configuration.tls_server_name = cluster.tls_server_name or None
    return configuration


def _lend(connection: Connection, login: logins.Login) -> None:
    """Lets a program hand `configuration` to the Kubernetes library's own client."""
    configuration = connection.configuration
    configuration.ca_cert_data = login.authority.decode("ascii", "ignore") or None
    if login.key_pair:
        file = trust.key_file(login.key_pair)
        weakref.finalize(configuration, file.close)
        configuration.cert_file = configuration.key_file = file.name
    if login.authorization:
        configuration.api_key["BearerToken"] = login.authorization
        configuration.refresh_api_key_hook = lambda settings: settings.api_key.update(
            BearerToken=connection.credentials.blocking().login.authorization
        )


def _impersonation(user: kubeconfigs.AuthInfo) -> tuple[tuple[str, str], ...]:
    extra = user.as_user_extra.items()
    headers = (
        ("Impersonate-User", user.as_user),
        ("Impersonate-Uid", user.as_uid),
        *(("Impersonate-Group", group) for group in user.as_groups),
        *((f"Impersonate-Extra-{quote(key, safe='')}", value) for key, values in extra for value in values),
    )
    return tuple((name, value) for name, value in headers if value)
