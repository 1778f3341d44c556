"""The listener's TLS settings, which change while it serves."""

import ssl
import time

from controller.gateway import authorities, metrics
from controller.gateway.authorities import KeyPair
from controller.gateway.identity import FrontProxy
from controller.kube import trust


class Tls:
    def __init__(self, host: str) -> None:
        self.front_proxy = FrontProxy()
        self._host = host
        self._signer: KeyPair | None = None
        self._current = _context()
        self.listener = _context()
        # A context cannot forget an authority, so each handshake moves to the newest context.
        self.listener.sni_callback = lambda connection, *_: setattr(connection, "context", self._current)

    def update(self, signer: KeyPair, front_proxy: FrontProxy) -> None:
        if self._signer and (self._signer.certificate, self.front_proxy) == (signer.certificate, front_proxy):
            return
        context = _context()
        context.load_verify_locations(cadata=front_proxy.authorities_pem)
        pair = authorities.serving_pair(signer, self._host, time.time())
        trust.present(context, pair.pem)
        self._current, self._signer, self.front_proxy = context, signer, front_proxy
        metrics.CERTIFICATE_EXPIRY.set(pair.expires_at)


def _context() -> ssl.SSLContext:
    context = trust.like_go(ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER))
    # Optional, so that a caller without a certificate gets a 401 that says why.
    context.verify_mode = ssl.CERT_OPTIONAL
    # A resumed session would skip the check against today's authorities.
    context.options |= ssl.OP_NO_TICKET
    context.num_tickets = 0
    return context
