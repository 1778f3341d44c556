"""Keeps a login fresh for the event loop and the watchers' threads alike.

A renewal runs on a thread of its own, one at a time, and every request that needs it shares its outcome.
"""

import asyncio
import ssl
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass

from controller.kube import trust
from controller.kube.errors import NoCredentials
from controller.kube.logins import Login

# However often it fails or is refused, a plugin runs no more often than this.
MIN_RENEWAL_SECONDS = 1.0


class ClientContext(ssl.SSLContext):
    server_name: str | None = None
    """Replaces the name that an event loop's connection expects. aiohttp-socks has no setting for it."""

    def wrap_bio(
        self,
        incoming: ssl.MemoryBIO,
        outgoing: ssl.MemoryBIO,
        server_side: bool = False,
        server_hostname: str | bytes | None = None,
        session: ssl.SSLSession | None = None,
    ) -> ssl.SSLObject:
        return super().wrap_bio(incoming, outgoing, server_side, self.server_name or server_hostname, session)


@dataclass(frozen=True)
class Proof:
    login: Login
    tls: ssl.SSLContext
    """The same object until a certificate changes, so that connections are reused just that long."""

    @property
    def headers(self) -> dict[str, str]:
        return {"Authorization": self.login.authorization} if self.login.authorization else {}


class Credentials:
    def __init__(
        self,
        read: Callable[[], Login],
        *,
        verify: bool = True,
        server_name: str | None = None,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._read = read
        self._verify = verify
        self._server_name = server_name
        self._clock = clock
        self._lock = threading.Lock()
        self._outcome: Future[Proof] | None = None
        self._last: Proof | None = None
        self._last_refused = False
        self._renewed_at = self._renew_at = 0.0

    def blocking(self) -> Proof:
        return self._current().result()

    def ready(self) -> Proof | None:
        """None while a renewal runs."""
        outcome = self._current()
        return outcome.result() if outcome.done() else None

    async def get(self) -> Proof:
        return await asyncio.wrap_future(self._current())

    def refused(self, credential: Proof) -> None:
        """The server answered 401, so the token may have been revoked before its time."""
        with self._lock:
            if credential is self._last:
                self._last_refused, self._renew_at = True, 0.0

    def _current(self) -> Future[Proof]:
        with self._lock:
            now = self._clock()
            due = now >= self._renew_at and not 0 <= now - self._renewed_at < MIN_RENEWAL_SECONDS
            if self._outcome is None or (self._outcome.done() and due):
                self._outcome = Future()
                # So that a caller who gives up does not cancel it for the others.
                self._outcome.set_running_or_notify_cancel()
                threading.Thread(target=self._renew, args=[self._outcome], daemon=True).start()
            return self._outcome

    def _renew(self, outcome: Future[Proof]) -> None:
        try:
            login = self._read()
            fresh = Proof(login, self._tls(login))
        except Exception as error:
            with self._lock:
                self._renewed_at, self._renew_at = self._clock(), 0.0
                # A file that is being replaced is missing or mismatched for a moment.
                if self._last and not self._last_refused and self._renewed_at < self._last.login.expires_at:
                    outcome.set_result(self._last)
                else:
                    outcome.set_exception(error)
        else:
            with self._lock:
                self._last, self._last_refused = fresh, False
                self._renewed_at, self._renew_at = self._clock(), login.renew_at
                outcome.set_result(fresh)

    def _tls(self, login: Login) -> ssl.SSLContext:
        last = self._last
        if last and (last.login.authority, last.login.key_pair) == (login.authority, login.key_pair):
            return last.tls
        context = ClientContext(ssl.PROTOCOL_TLS_CLIENT)
        context.server_name = self._server_name
        if not self._verify:
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        try:
            if login.authority:
                context.load_verify_locations(cadata=login.authority.decode("ascii", "ignore"))
            else:
                context.load_default_certs()
        except (ssl.SSLError, ValueError):
            raise NoCredentials(
                "the cluster's certificate authority holds no PEM certificate; check the kubeconfig"
            ) from None
        try:
            if login.key_pair:
                trust.present(context, login.key_pair)
        except OSError as error:
            raise NoCredentials(
                f"cannot use the client certificate: {error}; give it with its own key, in unencrypted PEM"
            ) from None
        return trust.like_go(context)
