"""HTTP clients that go directly, through an HTTP or HTTPS proxy, or through SOCKS5."""

import socket
import ssl
from typing import Any

import aiohttp
import aiohttp_socks
import python_socks
import urllib3
from python_socks.sync import Proxy
from urllib3.connection import HTTPConnection, HTTPSConnection
from yarl import URL

# As in Go, the proxy resolves names under either spelling.
_SOCKS = ("socks5", "socks5h")
_SOCKS_PORT = 1080
_SOCKS_FAILURES = (
    aiohttp_socks.ProxyError,
    aiohttp_socks.ProxyConnectionError,
    aiohttp_socks.ProxyTimeoutError,
)

FAILURES = (aiohttp.ClientError, TimeoutError, ssl.SSLError, *_SOCKS_FAILURES)
"""What a request of a `session` raises when it gets no answer."""


def proxy_fault(proxy: str) -> str:
    """The address is never quoted, since it may hold a password."""
    try:
        url = URL(proxy)
    except ValueError:
        url = URL()
    if "@" in proxy and not url.user:
        return "has a login with a special character; percent-encode it, as %23 for #"
    usable = url.scheme in ("http", "https", *_SOCKS) and url.host
    return "" if usable else "is not a proxy's URL; write it like http://HOST:3128, https://… or socks5://…"


def is_socks(proxy: str | None) -> bool:
    return proxy is not None and URL(proxy).scheme in _SOCKS


def route(proxy: str | None) -> str:
    """For a message, to follow the server's name."""
    return f" through the proxy {URL(proxy).origin()}" if proxy else ""


def cause_of(error: BaseException) -> str:
    """Only connection errors are quoted: the others can print the request's headers."""
    if isinstance(error, aiohttp.ClientHttpProxyError):
        return f"the proxy answered {error.status}"
    if isinstance(error, aiohttp.ClientConnectorError):
        # Its own text prints the TLS context as an object.
        inner = getattr(error, "certificate_error", None) or error.os_error
        return f"cannot connect: {str(inner) or type(inner).__name__}"
    quotable = isinstance(error, (aiohttp.ClientOSError, ssl.SSLError, *_SOCKS_FAILURES))
    return (quotable and str(error)) or type(error).__name__


def session(proxy: str | None, *, limit: int, **options: Any) -> aiohttp.ClientSession:
    """A `limit` of 0 connections is none."""
    if proxy and is_socks(proxy):
        connector = aiohttp_socks.ProxyConnector(**_socks_options(proxy), limit=limit)
        return aiohttp.ClientSession(connector=connector, **options)
    return aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=limit), proxy=proxy, **options)


def blocking_pool(proxy: str | None, tls: ssl.SSLContext, server_name: str | None) -> urllib3.PoolManager:
    """It never retries."""
    options: dict[str, Any] = {"ssl_context": tls, "cert_reqs": tls.verify_mode, "retries": False}
    if server_name:
        options["server_hostname"] = server_name
    if not proxy:
        return urllib3.PoolManager(**options)
    if is_socks(proxy):
        return _through_socks(urllib3.PoolManager(**options), Proxy(**_socks_options(proxy)))
    url = URL(proxy)
    login = f"{url.user}:{url.password or ''}" if url.user else None
    headers = urllib3.make_headers(proxy_basic_auth=login)
    return urllib3.ProxyManager(str(url.origin()), proxy_headers=headers, proxy_ssl_context=tls, **options)


def _socks_options(proxy: str) -> dict[str, Any]:
    url = URL(proxy)
    return {
        "proxy_type": python_socks.ProxyType.SOCKS5,
        "host": url.host,
        "port": url.explicit_port or _SOCKS_PORT,
        "username": url.user,
        "password": url.password,
        "rdns": True,
    }


def _through_socks(manager: urllib3.PoolManager, proxy: Proxy) -> urllib3.PoolManager:
    """urllib3's own SOCKS support needs PySocks, which has had no release since 2019."""

    class Plain(HTTPConnection):
        def _new_conn(self) -> socket.socket:
            seconds = self.timeout if isinstance(self.timeout, int | float) else None
            try:
                return proxy.connect(self.host.strip("[]"), self.port, seconds)
            except (python_socks.ProxyError, OSError) as error:
                raise urllib3.exceptions.NewConnectionError(
                    self, f"the SOCKS proxy failed: {error}"
                ) from None

    class Secure(Plain, HTTPSConnection):
        pass

    manager.pool_classes_by_scheme = {
        "http": type("SocksPool", (urllib3.HTTPConnectionPool,), {"ConnectionCls": Plain}),
        "https": type("SocksPool", (urllib3.HTTPSConnectionPool,), {"ConnectionCls": Secure}),
    }
    return manager
