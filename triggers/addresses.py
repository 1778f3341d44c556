"""The address rule: which hosts, and which addresses behind them, we may call on a tenant's behalf."""

import ipaddress
import re
from collections.abc import Iterable
from dataclasses import dataclass

from apis import imageref
from triggers.hosts import DOCKER_HUB, Hosts

ANY_PUBLIC = "*"
ANY_PORT = ":*"
_NAT64 = ipaddress.ip_network("64:ff9b::/96")
# Clouds' metadata services that lie outside the link-local ranges.
_METADATA = frozenset(map(ipaddress.ip_address, ("fd00:ec2::254", "fd20:ce::254", "100.100.100.200")))
_PLAIN = Hosts()
_PORT = re.compile(r":[0-9]+$")


@dataclass(frozen=True)
class HostList:
    """Entries are `host[:port]`, `*.domain[:port]` or `*`. No port means the scheme's own."""

    entries: frozenset[str] = frozenset()

    @classmethod
    def parse(cls, entries: Iterable[str], *, any_port: bool = False) -> "HostList":
        """With `any_port`, an entry may end in `:*`."""
        found = set()
        for entry in entries:
            name = entry.removesuffix(ANY_PORT)
            if any_port and name != entry and imageref.is_host(f"{name.removeprefix('*.')}:1"):
                found.add(_spelling(name) + ANY_PORT)
                continue
            if entry != ANY_PUBLIC and not imageref.is_host(entry.removeprefix("*.")):
                raise ValueError("each entry must be HOST[:PORT] or *.DOMAIN, with no scheme or path")
            found.add(_spelling(entry))
        if found & {DOCKER_HUB, f"*.{DOCKER_HUB}"}:
            found |= {DOCKER_HUB, "auth.docker.io"}
        return cls(frozenset(found))

    def names(self, host: str) -> bool:
        """Whether an entry other than `*` covers the host."""
        host = _spelling(host)
        suffixes = tuple(entry[1:] for entry in self.entries if entry.startswith("*."))
        spellings = (host, _PORT.sub("", host) + ANY_PORT)
        return any(each in self.entries or each.endswith(suffixes) for each in spellings)

    def allows(self, host: str) -> bool:
        return ANY_PUBLIC in self.entries or self.names(host)


def _spelling(host: str) -> str:
    return _PLAIN.normalise_host(host.removesuffix(":80"))


def address_refusal(address: str, *, named: bool, flag: str = "--allowed-registries") -> str:
    """Why we may not connect to an IP address, or "". `named` says that the operator listed its host."""
    try:
        ip = ipaddress.ip_address(address.partition("%")[0])
    except ValueError:
        return "its address is not a valid IP address"
    if isinstance(ip, ipaddress.IPv6Address):
        embedded = ipaddress.IPv4Address(int(ip) & 0xFFFFFFFF) if ip in _NAT64 else None
        ip = ip.ipv4_mapped or ip.sixtofour or embedded or ip
    if ip.is_link_local or ip.is_multicast or ip.is_unspecified or ip in _METADATA:
        return "link-local, metadata, multicast and unspecified addresses are never called"
    if not named and (not ip.is_global or ip.is_reserved or getattr(ip, "is_site_local", False)):
        return f"its address is not public; an operator can name the host in {flag}"
    return ""
