"""Who may reach the console.

Browsers send a cookie to every port of its host, so another program on this machine could be handed ours.
The cookie therefore holds a key that only reads. A change needs the token itself, which the page keeps in
storage that belongs to our port alone.
"""

import hashlib
import hmac
import ipaddress
import re
import secrets
from dataclasses import dataclass, field
from urllib.parse import urlsplit


def is_loopback(host: str) -> bool:
    address = _address(host)
    return address.is_loopback if address else host == "localhost"


def is_host_name(text: str) -> bool:
    """With no scheme, port, path or wildcard."""
    return re.fullmatch(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,253}", text) is not None


@dataclass
class Entrance:
    token: str = field(repr=False)
    """Empty if something in front of the console signs people in."""
    hosts: tuple[str, ...] = ()
    """Names that it answers to, besides those of loopback."""
    exposed: bool = False
    """Whether it listens beyond loopback."""
    _ticket: str = field(default="", repr=False)

    @property
    def reading_key(self) -> str:
        return hmac.new(self.token.encode(), b"read", hashlib.sha256).hexdigest()

    def stranger(self, host: str, origin: str | None) -> str:
        """Why a request with these headers is not one of our pages', or ""."""
        name = _hostname(f"//{host}")
        # Rebinding needs a name, so an address is safe.
        if not (is_loopback(name) or name in self.hosts or (self.exposed and _address(name))):
            return "The console does not answer to this host name. If it should, add it with --allowed-host."
        if origin is None or origin.lower() in (f"http://{host.lower()}", f"https://{host.lower()}"):
            return ""
        # A proxy may have put its own Host in.
        return "" if _hostname(origin) in self.hosts else "The console does not answer pages of other sites."

    def may_change(self, token: str) -> bool:
        return _same(token, self.token)

    def may_read(self, token: str, cookie: str) -> bool:
        return not self.token or _same(token, self.token) or _same(cookie, self.reading_key)

    def issue_ticket(self) -> str:
        """For a browser's command line, which every user of the machine can read."""
        self._ticket = secrets.token_urlsafe(24)
        return self._ticket

    def redeem(self, ticket: str) -> bool:
        """True only once."""
        if valid := _same(ticket, self._ticket):
            self._ticket = ""
        return valid


def _same(given: str, secret: str) -> bool:
    return bool(secret) and hmac.compare_digest(given.encode(errors="replace"), secret.encode())


def _hostname(url: str) -> str:
    try:
        parts = urlsplit(url)
    except ValueError:
        return ""
    return "" if parts.username is not None or parts.path else (parts.hostname or "").removesuffix(".")


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None
