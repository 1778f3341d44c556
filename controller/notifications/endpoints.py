"""Where a Notifier's messages go, read from its Secret, and whether we may call that. Pure."""

import base64
import contextlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import unquote_to_bytes

from yarl import URL

from apis import imageref
from apis.notices import DeliveryReason
from apis.notifier import Notifier, NotifierFormat
from controller.notifications.failures import HOSTS_FLAG, DeliveryFailure
from triggers.addresses import HostList, address_refusal

MAX_URL_CHARS = 4096


@dataclass(frozen=True)
class WebhookTarget:
    url: URL = field(repr=False)
    signing_key: bytes = field(default=b"", repr=False)

    @property
    def authorization(self) -> str:
        """For a login in the URL, byte for byte as curl sends it. The HTTP client knows only Latin-1."""
        if not (self.url.raw_user or self.url.raw_password):
            return ""
        login = unquote_to_bytes(f"{self.url.raw_user or ''}:{self.url.raw_password or ''}")
        return f"Basic {base64.b64encode(login).decode()}"


def read(notifier: Notifier, data: Mapping[str, str]) -> WebhookTarget:
    """`data` is the Secret's, in base64, and is empty if there is none. Raises `DeliveryFailure`."""

    def bad(what: str) -> DeliveryFailure:
        return DeliveryFailure(DeliveryReason.BAD_SECRET, what.format(f"Secret {notifier.secret}"))

    # One sentence for both, so that a Notifier does not tell which Secrets exist.
    if not (written := _text(data, "url")):
        raise bad("{} does not exist or has no key url; create it in the Notifier's namespace")
    if not (url := _url(written)):
        raise bad(f"the url in {{}} is not an HTTP or HTTPS URL; {_url_fix(written)}")
    if notifier.format is not NotifierFormat.JSON or "signingKey" not in data:
        return WebhookTarget(url)
    if not (key := _key(_text(data, "signingKey"))):
        raise bad("the signingKey in {} is not base64; make one with `echo whsec_$(openssl rand -base64 32)`")
    return WebhookTarget(url, key)


def check_host(url: URL, allowed: HostList) -> None:
    """All of the address rule that needs no DNS. Raises `DeliveryFailure`."""
    host, name = url.host_port_subcomponent or "", url.raw_host or ""
    if not allowed.allows(host):
        raise _refusal(f"an operator can add it, with its port, to {HOSTS_FLAG}")
    # What the HTTP client takes for an address, and so never asks the resolver about.
    if ":" in name or name.replace(".", "").isdigit():
        check_address(host, name, allowed)
    if url.scheme == "http" and not allowed.names(host):
        raise _refusal(f"use HTTPS, since plain HTTP is only for hosts that are named in {HOSTS_FLAG}")


def check_address(host: str, address: str, allowed: HostList) -> None:
    if refusal := address_refusal(address, named=allowed.names(host), flag=HOSTS_FLAG):
        raise _refusal(refusal if HOSTS_FLAG in refusal else f"{refusal}, whatever {HOSTS_FLAG} says")


def _refusal(why: str) -> DeliveryFailure:
    return DeliveryFailure(
        DeliveryReason.NOT_ALLOWED, f"the host of the Secret's url may not be called: {why}"
    )


def _text(data: Mapping[str, str], key: str) -> str:
    """Without the newline, spaces or byte order mark that pasting or an editor adds."""
    return base64.b64decode(data.get(key, "")).decode("utf-8-sig", errors="replace").strip()


def _url(text: str) -> URL | None:
    if len(text) <= MAX_URL_CHARS and text.isascii() and text.isprintable() and " " not in text:
        with contextlib.suppress(ValueError, IndexError):
            # As it is written: a signature in the query covers the very spelling of the rest.
            url = URL(text, encoded=True)
            if url.scheme in ("http", "https") and imageref.is_host(url.host_port_subcomponent or ""):
                return url
    return None


def _url_fix(text: str) -> str:
    if "://" not in text:
        return "it must begin with https:// or http://"
    if not text.lower().startswith(("http://", "https://")) or "\n" in text:
        return "paste it again from https:// or http:// on, on one line and without quotes"
    return "check its host and port, and percent-encode spaces, accents, and any / ? or # in a password"


def _key(text: str) -> bytes:
    # `openssl rand -base64 64` and `base64` break a long key into lines.
    encoded = "".join(text.removeprefix("whsec_").splitlines()).rstrip("=")
    try:
        return base64.b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)
    except ValueError:
        return b""
