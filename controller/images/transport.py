"""HTTP for the registry client. Every request and redirect passes the address rule here."""

import asyncio
import contextlib
import os
import socket
import ssl
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, partial

import aiohttp
import msgspec
from aiohttp.abc import ResolveResult
from aiohttp.helpers import is_ip_address
from multidict import CIMultiDictProxy
from yarl import URL

from apis import imageref
from apis.meta import Json
from controller.images import metrics
from controller.images.errors import RegistryError
from controller.kube import proxies, transports, trust
from controller.serving import StartupError
from controller.settings import RegistrySettings
from triggers.addresses import HostList, address_refusal
from triggers.clusterregistry import ClusterRegistry

MAX_BODY_BYTES = 4 << 20
MAX_REDIRECTS = 5
CONNECT_SECONDS = 5


class NoConnection(RegistryError):
    """Nothing was sent, so another scheme may be worth a try."""

    host = ""


@dataclass(frozen=True)
class Reply:
    url: URL
    status: int
    headers: CIMultiDictProxy[str]
    body: bytes
    next_page: URL | None

    def json(self) -> Json:
        """The body as an object, or an empty one."""
        try:
            return msgspec.json.decode(self.body, type=dict)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            return {}


class CheckedResolver(aiohttp.ThreadedResolver):
    """Checks the very addresses that are then connected to, so a name cannot change in between."""

    def __init__(self, check: Callable[[str, str], None]) -> None:
        """`check` takes a `host:port` and one of its addresses, and raises to refuse them."""
        super().__init__()
        self._check = check

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_UNSPEC
    ) -> list[ResolveResult]:
        found = await super().resolve(host, port, family)
        for result in found:
            self._check(f"{host}:{port}", result["host"])
        return found


def _check_address(host: str, address: str, allowed: HostList) -> None:
    if refusal := address_refusal(address, named=allowed.names(host)):
        raise RegistryError("Forbidden", f"{host} may not be called: {refusal}")


def host_list(entries: tuple[str, ...], flag: str, *, any_port: bool = False) -> HostList:
    try:
        return HostList.parse(entries, any_port=any_port)
    except ValueError as error:
        raise StartupError(f"{flag}: {error}") from None


def cluster_registry(text: str) -> ClusterRegistry:
    try:
        return ClusterRegistry.parse(text)
    except ValueError as error:
        raise StartupError(f"--registry: {error}") from None


class Transport:
    def __init__(self, settings: RegistrySettings) -> None:
        cluster = (cluster_registry(settings.registry).host,) if settings.registry else ()
        self._allowed = host_list(settings.allowed_registries + cluster, "--allowed-registries")
        self._cluster = HostList.parse(cluster)
        self._tls = trust.like_go(ssl.create_default_context())
        if settings.registry_ca_file:
            try:
                self._tls.load_verify_locations(settings.registry_ca_file)
            except OSError as error:
                raise StartupError(f"--registry-ca-file must be a PEM file: {error.strerror}") from None
        self._timeout = aiohttp.ClientTimeout(
            total=settings.registry_timeout_seconds,
            sock_connect=min(CONNECT_SECONDS, settings.registry_timeout_seconds / 2),
        )
        self._resolver = CheckedResolver(partial(_check_address, allowed=self._allowed))
        # At first use, so that a start that fails leaves none open.
        self._direct = cache(lambda: self._session(self._resolver))
        # The operator chose the proxy, so its own address is not checked.
        self._proxied = cache(lambda: self._session(aiohttp.ThreadedResolver()))

    def _session(self, resolver: aiohttp.ThreadedResolver) -> aiohttp.ClientSession:
        return aiohttp.ClientSession(
            # A limit across hosts would let one slow registry hold every connection.
            connector=aiohttp.TCPConnector(limit=0, resolver=resolver),
            cookie_jar=aiohttp.DummyCookieJar(),
            headers={"User-Agent": "rollkeeper"},
            timeout=self._timeout,
        )

    async def close(self) -> None:
        await asyncio.gather(self._direct().close(), self._proxied().close())

    async def send(
        self,
        method: str,
        url: URL,
        headers: Mapping[str, str],
        *,
        insecure: bool,
        authorization: Callable[[URL], str] | None = None,
    ) -> Reply:
        """The final reply, after any redirects. `authorization` gives that header for each URL on the way.

        One in `headers` stays with the origin it was meant for.
        """
        first = url
        for _ in range(MAX_REDIRECTS + 1):
            host = self._check(url, insecure)
            given = {"Authorization": value} if authorization and (value := authorization(url)) else {}
            reply = await self._send(method, url, host, {**headers, **given}, insecure)
            if reply.status not in (301, 302, 303, 307, 308) or "Location" not in reply.headers:
                return reply
            url = join(url, reply.headers["Location"])
            if not same_origin(url, first):
                headers = {name: value for name, value in headers.items() if name != "Authorization"}
        raise RegistryError("InternalError", f"{first.host_port_subcomponent} redirects without end")

    async def _send(
        self, method: str, url: URL, host: str, headers: Mapping[str, str], insecure: bool
    ) -> Reply:
        label = "cluster" if self._cluster.names(host) else "external"
        started, code = time.monotonic(), "error"
        try:
            proxy = await self._proxy_for(url)
            async with (self._proxied if proxy else self._direct)().request(
                method,
                url,
                headers=headers,
                allow_redirects=False,
                proxy=proxy,
                ssl=False if insecure else self._tls,
            ) as response:
                if proxy and response.status == 407:
                    variable = f"{url.scheme.upper()}_PROXY"
                    raise RegistryError("Unreachable", f"the proxy refused our login (407); check {variable}")
                body = bytearray()
                async for chunk in response.content.iter_chunked(1 << 16):
                    body += chunk
                    if len(body) > MAX_BODY_BYTES:
                        raise RegistryError("InternalError", f"{host} sent an answer of more than 4 MiB")
                status = response.status
                code = str(status) if status in (401, 403, 404, 429) else f"{status // 100}xx"
                link = response.links["next"]["url"] if "next" in response.links else None
                return Reply(url, status, response.headers, bytes(body), URL(link) if link else None)
        except (aiohttp.ClientError, TimeoutError, ValueError) as error:
            explained = _explain(error, host)
            if isinstance(explained, NoConnection):
                explained.host = host
            raise explained from None
        finally:
            metrics.REGISTRY_REQUESTS.labels(label, method, code).inc()
            metrics.REGISTRY_SECONDS.labels(label).observe(time.monotonic() - started)

    def _check(self, url: URL, insecure: bool) -> str:
        host = url.host_port_subcomponent or ""
        if url.scheme not in ("http", "https") or not imageref.is_host(host):
            raise RegistryError("InternalError", "the registry pointed us at something that is no HTTP URL")
        if not self._allowed.allows(host):
            raise RegistryError(
                "Forbidden", f"{host} may not be called; an operator can add it to --allowed-registries"
            )
        if url.scheme == "http" and not insecure:
            raise RegistryError(
                "Forbidden", f"the registry pointed us at {host} over plain HTTP; use HTTPS, or set insecure"
            )
        if url.raw_host and is_ip_address(url.raw_host):
            _check_address(host, url.raw_host, self._allowed)
        return host

    async def _proxy_for(self, url: URL) -> str | None:
        proxy = proxies.proxy_for(str(url))
        if not proxy:
            return None
        if fault := transports.proxy_fault(proxy):
            raise RegistryError("Unreachable", f"{url.scheme.upper()}_PROXY {fault}")
        if not proxy.lower().startswith(("http://", "https://")):
            raise RegistryError(
                "Unreachable",
                f"{url.scheme.upper()}_PROXY must be an http:// or https:// proxy for registries; "
                f"change it, or add {url.raw_host} to NO_PROXY",
            )
        # The proxy resolves the name for itself. Where we can resolve it too, the rule still applies.
        with contextlib.suppress(OSError):
            await self._resolver.resolve(url.raw_host or "", url.port or 0)
        return proxy


def join(base: URL, reference: str) -> URL:
    """A URL that a server sent us, less any user name and password in it."""
    try:
        return base.join(URL(reference, encoded=True)).with_user(None)
    except ValueError:
        raise RegistryError("InternalError", f"{base.host_port_subcomponent} sent a malformed URL") from None


def same_origin(a: URL, b: URL) -> bool:
    return (a.scheme, a.host_port_subcomponent) == (b.scheme, b.host_port_subcomponent)


def _explain(error: Exception, host: str) -> RegistryError:
    # aiohttp's own messages can hold headers, or a proxy's password.
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        cause = getattr(error.certificate_error, "verify_message", "verification failed")
        return RegistryError(
            "Unreachable", f"the certificate of {host} is not trusted ({cause}); see --registry-ca-file"
        )
    if isinstance(error, aiohttp.ClientSSLError):
        return NoConnection("Unreachable", f"{host} does not speak TLS; if it is plain HTTP, set insecure")
    if isinstance(error, aiohttp.ClientProxyConnectionError | aiohttp.ClientHttpProxyError):
        return NoConnection("Unreachable", f"the proxy did not connect us to {host}; check HTTPS_PROXY")
    if isinstance(error, aiohttp.ClientConnectorDNSError):
        return RegistryError("Unreachable", f"the name {host} does not resolve; check its spelling")
    if isinstance(error, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError):
        cause = os.strerror(error.errno) if error.errno else "no answer"
        return NoConnection("Unreachable", f"cannot connect to {host}: {cause}")
    if isinstance(error, TimeoutError):
        return RegistryError("Timeout", f"{host} did not answer in time")
    return RegistryError("Unreachable", f"{host} broke the connection off or did not answer in HTTP")
