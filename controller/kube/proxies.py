"""Which proxy a request takes. The rule is that of Go's httpproxy, and so of kubectl and containerd."""

import ipaddress
import os
from collections.abc import Mapping

from yarl import URL

_Address = ipaddress.IPv4Address | ipaddress.IPv6Address


def proxy_for(url: str, environ: Mapping[str, str] = os.environ) -> str | None:
    """The proxy's URL, with a scheme, or None to connect directly. It may hold a password."""
    target = URL(url)
    if target.scheme not in ("http", "https"):
        return None
    proxy = _variable(f"{target.scheme}_proxy", environ)
    if not proxy or is_loopback(url) or is_exempt(url, _variable("no_proxy", environ)):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def is_loopback(url: str) -> bool:
    host = _host(url)
    return host == "localhost" if isinstance(host, str) else host.is_loopback


def is_exempt(url: str, no_proxy: str) -> bool:
    host, port = _host(url), str(URL(url).port)
    return any(_exempts(entry.strip().lower(), host, port) for entry in no_proxy.split(","))


def _host(url: str) -> _Address | str:
    name = (URL(url).raw_host or "").lower()
    return _address(name) or name


def _variable(name: str, environ: Mapping[str, str]) -> str:
    return environ.get(name.upper()) or environ.get(name) or ""


def _exempts(entry: str, host: _Address | str, port: str) -> bool:
    """Names are never resolved: an address matches only addresses, and a name only names."""
    if entry == "*":
        return True
    if "/" in entry:
        try:
            return not isinstance(host, str) and host in ipaddress.ip_network(entry, strict=False)
        except ValueError:
            return False
    name, only_port = _split_port(entry)
    if not name or only_port not in ("", port):
        return False
    if not isinstance(host, str):
        return host == _address(name)
    below_only = name.startswith((".", "*."))
    domain = _ascii(name.partition(".")[2] if below_only else name)
    return host.endswith(f".{domain}") or (host == domain and not below_only)


def _split_port(entry: str) -> tuple[str, str]:
    name, _, port = entry.rpartition(":")
    if name.startswith("[") and name.endswith("]"):
        return name[1:-1], port
    return (name, port) if entry.count(":") == 1 else (entry, "")


def _address(host: str) -> _Address | None:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return None
    return (address.ipv4_mapped or address) if address.version == 6 else address


def _ascii(domain: str) -> str:
    try:
        return URL.build(host=domain).raw_host or domain
    except ValueError:
        return domain
