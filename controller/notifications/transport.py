"""HTTP to receivers. Every request passes the address rule, and no redirect is followed."""

import asyncio
import contextlib
import os
import ssl
import time
from datetime import UTC, datetime
from functools import cache, partial

import aiohttp
import msgspec
from standardwebhooks import Webhook
from yarl import URL

from apis.meta import Json
from apis.notices import DeliveryReason
from controller.images.headers import retry_after_seconds
from controller.images.transport import CheckedResolver
from controller.kube import proxies, transports
from controller.notifications import endpoints, failures
from controller.notifications.endpoints import WebhookTarget
from controller.notifications.failures import DeliveryFailure
from controller.notifications.flags import NotifierFlags


class Poster:
    def __init__(self, flags: NotifierFlags) -> None:
        self._flags = flags
        self._tls = cache(flags.tls)
        self._resolver = CheckedResolver(partial(endpoints.check_address, allowed=flags.allowed))

    async def post(self, destination: WebhookTarget, message_id: str, body: Json) -> None:
        """Returns once the receiver has accepted it, and raises `DeliveryFailure` otherwise."""
        endpoints.check_host(destination.url, self._flags.allowed)
        data, now = msgspec.json.encode(body), datetime.now(UTC)
        headers = {
            "Content-Type": "application/json",
            "User-Agent": "rollkeeper",
            "webhook-id": message_id,
            "webhook-timestamp": str(int(now.timestamp())),
        }
        if destination.signing_key:
            headers["webhook-signature"] = Webhook(destination.signing_key).sign(message_id, now, data)
        if destination.authorization:
            headers["Authorization"] = destination.authorization
        try:
            async with asyncio.timeout(self._flags.timeout_seconds):
                failure = await self._send(destination.url.with_user(None), headers, data)
        except DeliveryFailure:
            raise
        except Exception as error:
            # Whatever it is, its text may hold the URL, so it must not reach a log as a traceback.
            raise _explain(error, self._flags.timeout_seconds) from None
        if failure:
            raise failure

    async def check_addresses(self, url: URL) -> None:
        """Raises `DeliveryFailure` if the host resolves to an address that we may not call."""
        with contextlib.suppress(OSError, UnicodeError):
            async with asyncio.timeout(self._flags.timeout_seconds):
                await self._resolver.resolve(url.raw_host or "", url.port or 0)

    async def _send(self, url: URL, headers: dict[str, str], data: bytes) -> DeliveryFailure | None:
        proxy = await self._proxy_for(url)
        # The operator chose the proxy, so its own address is not checked. No connection outlives its
        # message: tenants choose the hosts, and idle connections to them would have no bound.
        resolver = aiohttp.ThreadedResolver() if proxy else self._resolver
        tls = self._tls() if url.scheme == "https" else True
        connector = aiohttp.TCPConnector(resolver=resolver, force_close=True)
        async with (
            aiohttp.ClientSession(connector=connector, cookie_jar=aiohttp.DummyCookieJar()) as session,
            session.post(
                url, data=data, headers=headers, allow_redirects=False, proxy=proxy, ssl=tls
            ) as answer,
        ):
            pause = retry_after_seconds(answer.headers.get("Retry-After", ""), time.time())
            return failures.of_answer(answer.status, pause)

    async def _proxy_for(self, url: URL) -> str | None:
        if not (proxy := proxies.proxy_for(str(url))):
            return None
        if transports.proxy_fault(proxy) or transports.is_socks(proxy):
            fix = "make it an http:// or https:// proxy, or add the host to NO_PROXY"
            raise _unreachable(f"the controller's {url.scheme.upper()}_PROXY cannot be used; {fix}")
        # The proxy resolves the name for itself. Where we can resolve it too, the rule still applies.
        await self.check_addresses(url)
        return proxy


def _unreachable(message: str) -> DeliveryFailure:
    return DeliveryFailure(DeliveryReason.UNREACHABLE, message)


def _explain(error: Exception, timeout_seconds: float) -> DeliveryFailure:
    if isinstance(error, TimeoutError):
        fix = "check the receiver, and that the controller's network may reach it"
        return DeliveryFailure(DeliveryReason.TIMEOUT, f"no answer came within {timeout_seconds:g}s; {fix}")
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        fix = "check its name and expiry, or have an operator add its CA to --notifier-ca-file"
        return _unreachable(f"the receiver's certificate is not trusted; {fix}")
    if isinstance(error, aiohttp.ClientSSLError | ssl.SSLError):
        return _unreachable("the receiver does not speak TLS; check the scheme and port of the Secret's url")
    if isinstance(error, aiohttp.ClientProxyConnectionError | aiohttp.ClientHttpProxyError):
        return _unreachable("the proxy did not connect us; check the controller's HTTPS_PROXY")
    if isinstance(error, aiohttp.ClientConnectorDNSError):
        return _unreachable("the host of the Secret's url does not resolve; check its spelling")
    if isinstance(error, aiohttp.ClientConnectorError):
        cause = os.strerror(error.errno) if error.errno else "no answer"
        return _unreachable(f"cannot connect to the receiver ({cause}); check it, and the Secret's url")
    fix = "check it, and the Secret's url"
    return _unreachable(f"the receiver broke off or did not answer in HTTP ({type(error).__name__}); {fix}")
